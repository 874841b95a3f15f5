"""Fields to and from other systems."""
