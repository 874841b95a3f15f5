"""What a perimeter is, and how one is built from its profile."""
