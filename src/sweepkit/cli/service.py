"""The commands that start a service and its nodes, and that send it sweeps."""

import signal
import time
from contextlib import closing, suppress
from pathlib import Path
from typing import Annotated

import typer

from sweepkit.cli.common import AsJson, print_json, say
from sweepkit.cli.run import INTERRUPTED, Ray, Sets, SpecPath, Workers, conclude, spec_path
from sweepkit.errors import InputError


def serve(
    port: Annotated[int, typer.Option(min=0, max=65535)] = 8765,
    host: Annotated[str, typer.Option(help="The address to listen on. There is no TLS.")] = "127.0.0.1",
    ray: Ray = None,
    head: Annotated[
        bool, typer.Option("--head", help="Start the cluster's head, at the --ray address.")
    ] = False,
    workers: Workers = None,
    data: Annotated[
        Path | None,
        typer.Option(
            envvar="SWEEP_DATA", exists=True, file_okay=False, help="What specs may name as server:PATH."
        ),
    ] = None,
    max_upload: Annotated[
        int,
        typer.Option(envvar="SWEEP_MAX_UPLOAD_MB", min=0, metavar="MB", help="For the files of one sweep."),
    ] = 2000,
    mlflow_url: Annotated[
        str | None, typer.Option(envvar="SWEEP_MLFLOW_URL", help="For the page's links.")
    ] = None,
    tensorboard_url: Annotated[
        str | None, typer.Option(envvar="SWEEP_TENSORBOARD_URL", help="For the page's links.")
    ] = None,
) -> None:
    """Run a team's sweeps on one pool, behind an HTTP API."""
    from sweepkit.home import Home
    from sweepkit.service import server
    from sweepkit.service.options import MEGABYTE, Options

    if head and not ray:
        raise InputError("--head needs the address that the nodes will use, as in --ray 10.0.0.5:6379.")
    options = Options(max_upload * MEGABYTE, data and data.resolve(), mlflow_url, tensorboard_url)
    server.serve(Home.find(), (host, port), options, ray, head, workers)


def node(
    address: Annotated[str, typer.Argument(help="The cluster's head, as HOST:PORT.", show_default=False)],
    cpus: Annotated[int | None, typer.Option(min=0, help="The cores to offer. Default: all.")] = None,
    gpus: Annotated[int | None, typer.Option(min=0, help="The GPUs to offer. Default: all.")] = None,
) -> None:
    """Lend this machine to a service's Ray cluster."""
    from sweepkit.pool.ray.node import stay_joined

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        stay_joined(address, cpus, gpus, say)


def submit(
    spec: SpecPath,
    sets: Sets = None,
    wait: Annotated[bool, typer.Option("--wait", help="Follow it to its end, as `sweep run` would.")] = False,
    priority: Annotated[int, typer.Option(min=-1000, max=1000, help="Higher goes first, and displaces.")] = 0,
    cap: Annotated[int | None, typer.Option(min=1, help="The most workers that it may use at once.")] = None,
    at: Annotated[
        str | None, typer.Option(metavar="TIME", help='Start at 22:30 or "2030-01-31 22:30".')
    ] = None,
    cron: Annotated[
        str | None, typer.Option(metavar="EXPR", help='Run it on a schedule: "0 2 * * *".')
    ] = None,
    timezone: Annotated[
        str | None, typer.Option(metavar="ZONE", help="For --at and --cron. Default: this machine's.")
    ] = None,
    include: Annotated[
        list[Path] | None, typer.Option(exists=True, help="Another file or folder that your code reads.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Send a spec, with its code and data, to SWEEP_SERVER."""
    from sweepkit.service.client import Client
    from sweepkit.service.packing import pack, send

    if cron is not None and (wait or at):
        raise InputError("A schedule has no end to wait for and no one start. Leave out --wait and --at.")
    zone = timezone or (_local_zone() if at or cron else "UTC")
    start = _start(at, cron, zone)
    client, parcel = Client.from_environment(), pack(spec_path(spec), sets or (), include or ())
    for note in parcel.notes:
        say(note)
    status = send(client, parcel, say, priority=priority, cap=cap, at=start, cron=cron, zone=zone)
    if wait and status.run:
        from sweepkit.cli.common import console
        from sweepkit.cli.watch import watcher
        from sweepkit.service.following import follow

        try:
            with closing(watcher(console(stderr=True))) as watching:
                sweep, trials = follow(client, status.run, watching)
        except KeyboardInterrupt:
            say(f"{parcel.name} goes on. `sweep cancel` stops it.")
            raise typer.Exit(INTERRUPTED) from None
        conclude(sweep, trials, as_json)
    elif as_json:
        print_json(status.model_dump())
    elif cron and status.schedule:
        print(f"Scheduled {parcel.name} at {client.url}. It first runs {status.schedule.next} ({zone}).")
    else:
        from sweepkit.scheduler.cron import local_time

        until = f", to start {local_time(start, zone)} ({zone})" if start else ""
        print(f"Queued {parcel.name} at {client.url}{until}. `sweep queue` shows how it stands.")


def _start(at: str | None, cron: str | None, zone: str) -> float | None:
    """Also checks the schedule, so that a slip in it is found before the upload."""
    from sweepkit.scheduler.cron import next_firing, read_moment

    if cron is not None:
        next_firing(cron, zone, time.time())
    return None if at is None else read_moment(at, zone, time.time())


def _local_zone() -> str:
    import tzlocal

    try:
        return tzlocal.get_localzone_name() or "UTC"
    except LookupError as error:
        raise InputError(
            "This machine's time zone has no name. Give one, as in --timezone Europe/Berlin."
        ) from error
