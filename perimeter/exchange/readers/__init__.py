"""One reader for each format. A reader yields an `Entry` for each test, and touches no database."""
