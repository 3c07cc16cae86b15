"""Which trial comes next, and which to stop."""
