"""Pages for the ophthalmologist."""
