"""Workers as actors on a Ray cluster. Importing this package, before Ray, keeps Ray from calling out."""

import importlib.util
import os

from sweepkit.errors import InputError

QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # Or Ray asks for a route to a public resolver to learn its own address. Our nodes are told theirs.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    # Or, under `uv run`, it uploads the working directory.
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
}

if importlib.util.find_spec("ray") is None:
    raise InputError('A cluster needs Ray. In the clone of sweepkit: `pip install ".[ray]"`.')
os.environ.update(QUIET)
