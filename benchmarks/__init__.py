"""Run one with `python -m benchmarks.NAME`. Each gives a ratio to a baseline timed in the same run."""
