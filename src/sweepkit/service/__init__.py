"""The team's service and its client."""

import importlib.util

from sweepkit.errors import InputError

if not all(
    map(importlib.util.find_spec, ("cronsim", "fastapi", "httpx", "prometheus_client", "tzlocal", "uvicorn"))
):
    raise InputError('The service and its commands need an extra. In the clone: `pip install ".[service]"`.')

PORT = 8765
