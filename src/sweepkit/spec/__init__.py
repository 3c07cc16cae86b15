"""YAML to a validated spec and its search space."""
