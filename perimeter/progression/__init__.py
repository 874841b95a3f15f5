"""One eye's fields over time."""
