"""What a threshold strategy is, and how one is found by name."""
