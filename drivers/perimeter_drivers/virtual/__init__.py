"""A simulated patient, and the in-process device that tests one."""
