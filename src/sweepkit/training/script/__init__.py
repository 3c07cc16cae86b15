"""A trial that is the user's own command. Nothing here imports Keras."""

from sweepkit.training.script.trial import run_script

__all__ = ["run_script"]
