"""One trial, or a stack of them, from settings to scores and weights."""
