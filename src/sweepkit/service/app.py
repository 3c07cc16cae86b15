"""The HTTP application: routes, errors, health and metrics."""

from collections import Counter
from collections.abc import Iterator
from importlib.metadata import version
from typing import get_args

from fastapi import APIRouter, Depends, FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.security import HTTPBearer
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from starlette.requests import ClientDisconnect

from sweepkit.credentials import redact
from sweepkit.errors import InputError, SweepError
from sweepkit.service import page, results, routes
from sweepkit.service.access import Gate
from sweepkit.service.board import Board
from sweepkit.service.core import Service
from sweepkit.service.dispatcher import log
from sweepkit.service.messages import State
from sweepkit.service.options import TooLarge
from sweepkit.service.routes import Served

monitoring = APIRouter()


def make_app(service: Service) -> FastAPI:
    # The gate does the checking; `HTTPBearer` only says so in the OpenAPI document.
    described = [Depends(HTTPBearer(auto_error=False))]
    # FastAPI's own viewers load their scripts from another site.
    app = FastAPI(
        title="sweepkit", version=version("sweepkit"), docs_url=None, redoc_url=None, dependencies=described
    )
    app.state.service = service
    service.metrics.register(_Gauges(service.board))
    for router in (routes.router, results.router, page.router, monitoring):
        app.include_router(router)
    for kind in (SweepError, OSError, RequestValidationError, ClientDisconnect):
        app.add_exception_handler(kind, _explain)
    app.add_middleware(Gate, tokens=service.tokens)
    return app


@monitoring.get("/healthz")
async def health(service: Served) -> dict[str, str]:
    if service.trouble:
        raise HTTPException(503, service.trouble)
    return {"status": "ok"}


@monitoring.get("/metrics")
async def metrics(service: Served) -> Response:
    return Response(generate_latest(service.metrics), media_type=CONTENT_TYPE_LATEST)


async def _explain(_: Request, error: Exception) -> JSONResponse:
    if isinstance(error, RequestValidationError):
        problems = (f"{'.'.join(map(str, one['loc'][1:]))}: {one['msg']}" for one in error.errors()[:5])
        return JSONResponse({"detail": "; ".join(problems)}, 422)
    if isinstance(error, InputError | ClientDisconnect):
        return JSONResponse({"detail": redact(str(error))}, 413 if isinstance(error, TooLarge) else 400)
    log.error("%s", redact(str(error)))
    return JSONResponse({"detail": "The service cannot use its database or its disk. Its log says why."}, 503)


class _Gauges(Collector):
    def __init__(self, board: Board) -> None:
        self._board = board

    def collect(self) -> Iterator[GaugeMetricFamily]:
        queue, pool = self._board.queue(), self._board.workers
        running: Counter[str] = Counter()
        for entry in queue:
            running[entry.owner] += entry.running
        states = {state: sum(entry.state == state for entry in queue) for state in get_args(State)}
        busy = sum(worker.sweep is not None for worker in pool.workers)
        yield _gauge("sweeps", "Sweeps in the queue.", "state", states)
        yield _gauge("trials_running", "Trials in training.", "owner", running)
        yield _gauge("workers", "Workers.", "state", {"busy": busy, "idle": len(pool.workers) - busy})
        yield _gauge("gpus", "GPUs.", "state", {"busy": pool.gpus_busy, "idle": pool.gpus - pool.gpus_busy})


def _gauge(name: str, meaning: str, label: str, values: dict[str, int]) -> GaugeMetricFamily:
    gauge = GaugeMetricFamily(f"sweepkit_{name}", meaning, labels=[label])
    for key, value in values.items():
        gauge.add_metric([key], value)
    return gauge
