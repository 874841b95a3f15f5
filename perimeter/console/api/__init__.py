"""What the page can ask for, one module for each part of the operator's work."""
