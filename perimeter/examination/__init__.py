"""The live test: it alone owns time, catch trials, pauses and faults."""
