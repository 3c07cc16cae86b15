"""One trial: epochs, checkpoints and the tuned paths."""
