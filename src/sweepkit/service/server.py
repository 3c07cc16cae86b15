"""`sweep serve`: the scheduler on the main thread, and the API beside it."""

import logging
import os
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace

import uvicorn

from sweepkit.errors import InputError, SweepError
from sweepkit.home import Home
from sweepkit.ledger.lease import Lease
from sweepkit.ledger.store import Ledger
from sweepkit.running import on_signals, open_pool
from sweepkit.service.access import service_token
from sweepkit.service.app import make_app
from sweepkit.service.core import Service
from sweepkit.service.dispatcher import log
from sweepkit.service.options import Options
from sweepkit.tracking.mirroring import Mirroring
from sweepkit.tracking.mlflow.address import is_web, public


def serve(
    home: Home, address: tuple[str, int], options: Options, ray: str | None, head: bool, workers: int | None
) -> None:
    """Returns after Ctrl-C or SIGTERM."""
    log.addHandler(handler := logging.StreamHandler())
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    log.setLevel(logging.INFO)
    log.propagate = False
    if not options.mlflow_url and is_web(uri := os.environ.get("MLFLOW_TRACKING_URI", "")):
        options = replace(options, mlflow_url=public(uri))
    stop = threading.Event()
    with ExitStack() as stack:
        stack.enter_context(on_signals(lambda *_: stop.set()))
        ledger = stack.enter_context(closing(Ledger(home)))
        lease = Lease(ledger.database)
        lease.acquire()
        stack.callback(lease.release)
        listener = stack.enter_context(listen(*address))
        token, token_file = service_token(home)
        head_ended = stack.enter_context(_head(ray, stop)) if ray and head else threading.Event()
        mirroring = Mirroring(home)
        stack.callback(mirroring.finish, 3)
        pool = stack.enter_context(closing(open_pool(home, workers, ray)))
        service = Service(ledger, lease, pool, mirroring, token, options)
        stack.enter_context(answering(service, listener))
        host = f"[{address[0]}]" if ":" in address[0] else address[0]
        log.info("Serving %s at http://%s:%d", home.root, host, listener.getsockname()[1])
        log.info(
            "The token is %s. Its holder can run code here.",
            f"in {token_file}" if token_file else "SWEEP_TOKEN",
        )
        service.run(stop)
        if head_ended.is_set():
            raise SweepError("The Ray head stopped. Start the service again, and the sweeps go on.")


def listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise InputError(
            f"Cannot listen on {host}:{port}: {cause}. Choose another --port or --host."
        ) from error
    # Connections inherit this. Without it, each small answer waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


@contextmanager
def answering(service: Service, listener: socket.socket) -> Iterator[None]:
    # A request changes threads many times, and must not wait long for a busy scheduler at each.
    sys.setswitchinterval(0.001)
    config = uvicorn.Config(
        make_app(service),
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        timeout_graceful_shutdown=2,
    )
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    try:
        yield
    finally:
        server.should_exit = True
        thread.join()


@contextmanager
def _head(address: str, stop: threading.Event) -> Iterator[threading.Event]:
    from sweepkit.pool.ray.node import head

    ended = threading.Event()
    with head(address) as process:

        def watch() -> None:
            process.wait()
            ended.set()
            stop.set()

        threading.Thread(target=watch, daemon=True).start()
        yield ended
