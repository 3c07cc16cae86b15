"""The one record of what happened."""
