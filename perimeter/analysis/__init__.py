"""One field against normal values."""
