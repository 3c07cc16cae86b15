"""`sweep ui` and `sweep sync`."""

import signal
import time
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING, Annotated

import typer

from sweepkit.cli.common import local_results
from sweepkit.errors import InputError, SweepError

if TYPE_CHECKING:
    from sweepkit.ledger.records import Sweep
    from sweepkit.ledger.store import Ledger

_SYNC_PATIENCE = 30


def ui(
    name: Annotated[str | None, typer.Argument(help="The sweep to open on; by default the latest.")] = None,
) -> None:
    """Serve MLflow and TensorBoard, with links to the best curves."""
    from sweepkit.tracking import servers
    from sweepkit.tracking.mirroring import Mirroring
    from sweepkit.tracking.mlflow.address import address, embedded_uri
    from sweepkit.tracking.mlflow.embedded import EmbeddedStore, artifact_root

    ledger = local_results()
    home, sweep = ledger.home, _chosen(ledger, name)[-1]
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        EmbeddedStore(home).create_database()
        home.tensorboard.mkdir(exist_ok=True)
        mlflow = servers.mlflow_server(
            embedded_uri(home), artifact_root(home), servers.free_port(servers.MLFLOW_PORT)
        )
        tensorboard = servers.tensorboard_server(
            home.tensorboard, servers.free_port(servers.TENSORBOARD_PORT)
        )
        running = [stack.enter_context(servers.serving(server)) for server in (mlflow, tensorboard)]
        # The sweep is shown from this home even if it was sent to a server, which may be down.
        mirroring = Mirroring(home)
        stack.callback(mirroring.stop)
        mirroring.follow(sweep.id, embedded_uri(home))
        if pending := mirroring.finish(_SYNC_PATIENCE):
            print(pending)
        if address(home, sweep):
            mirroring.follow(sweep.id, embedded_uri(home))
        for server in running:
            server.wait_until_ready()
        _print_links(ledger, sweep, mlflow.url, tensorboard.url)
        while True:
            time.sleep(1)
            for server in running:
                server.check()


def sync(
    name: Annotated[str | None, typer.Argument(help="One sweep; by default all of them.")] = None,
    to: Annotated[
        str | None, typer.Option(metavar="URI", help="Copy to this MLflow, in place of the sweep's own.")
    ] = None,
) -> None:
    """Complete or rebuild MLflow and TensorBoard from the ledger."""
    from sweepkit.credentials import redact
    from sweepkit.tracking.mirroring import Mirroring

    if to is not None and "://" not in to and to != "databricks":
        raise InputError(f"--to {redact(to)} is not a URI. Write it like http://HOST:5000 or sqlite:///FILE.")
    ledger = local_results()
    sweeps = _chosen(ledger, name)
    mirroring = Mirroring(ledger.home)
    for sweep in sweeps:
        mirroring.follow(sweep.id, to)
    if pending := mirroring.finish(_SYNC_PATIENCE):
        raise SweepError(pending)
    subject = sweeps[0].title if len(sweeps) == 1 else f"all {len(sweeps)} sweeps"
    print(f"MLflow{f' at {redact(to)}' if to else ''} and TensorBoard are up to date with {subject}.")


def _chosen(ledger: "Ledger", name: str | None) -> "list[Sweep]":
    sweeps = [ledger.find(name)] if name else ledger.sweeps()
    if not sweeps:
        raise InputError(f"No sweeps in {ledger.home.root} yet. Start one with `sweep run`.")
    return sweeps


def _print_links(ledger: "Ledger", sweep: "Sweep", mlflow: str, tensorboard: str) -> None:
    from sweepkit.tracking.links import mlflow_link, tensorboard_link
    from sweepkit.tracking.mlflow.address import address, embedded_uri, is_web, public

    home = ledger.home
    links = {
        "MLflow": mlflow_link(mlflow, ledger, sweep, embedded_uri(home)),
        "TensorBoard": tensorboard_link(tensorboard, home, sweep, ledger.trials(sweep.id)),
    }
    if (uri := address(home, sweep)) and is_web(uri):
        links["The MLflow server it was sent to"] = mlflow_link(public(uri), ledger, sweep)
    print(f"Train and validation curves of the top trials of {sweep.title}\n")
    for title, link in links.items():
        print(f"{title}\n  {link}\n")
    print("Press Ctrl-C to stop both.", flush=True)
