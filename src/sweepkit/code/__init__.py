"""The user's source files."""
