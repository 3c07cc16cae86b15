"""Where trials run, and on which devices."""
