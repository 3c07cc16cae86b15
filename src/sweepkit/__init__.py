"""Hyperparameter sweeps for Keras. Names load on first use, so that importing this costs nothing."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sweepkit.api import Result, results, run
    from sweepkit.errors import InputError, SweepError
    from sweepkit.reporting import SweepCallback, report
    from sweepkit.serving.export import load

__all__ = ["InputError", "Result", "SweepCallback", "SweepError", "load", "report", "results", "run"]

_MODULES = {
    "api": ("Result", "results", "run"),
    "errors": ("InputError", "SweepError"),
    "reporting": ("SweepCallback", "report"),
    "serving.export": ("load",),
}


def __getattr__(name: str) -> object:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(importlib.import_module(f"sweepkit.{module}"), name)
    raise AttributeError(f"module 'sweepkit' has no attribute {name!r}")
