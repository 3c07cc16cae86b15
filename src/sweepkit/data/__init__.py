"""A source to split, encoded arrays and the fitted encoder."""
