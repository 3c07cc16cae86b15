"""Trained models at work: predictions on raw input, and exports that outlive the sweep."""
