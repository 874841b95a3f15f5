"""The vocabulary that every layer shares: units, patterns, readings and users' files."""
