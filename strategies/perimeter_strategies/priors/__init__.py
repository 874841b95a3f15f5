"""What is known of thresholds before a test: the normal hill of vision, and the spread of healthy and damaged eyes."""
