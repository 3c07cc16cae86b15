"""The commands that look at a service and steer its sweeps."""

import sys
from typing import TYPE_CHECKING, Annotated
from urllib.parse import quote

import typer

from sweepkit.cli.common import AsJson, console, print_json
from sweepkit.errors import InputError

if TYPE_CHECKING:
    from rich.text import Text

    from sweepkit.service.client import Client

Queued = Annotated[
    str, typer.Argument(help="Your sweep's name; OWNER/NAME for another's.", show_default=False)
]
_STYLES = {"running": "green", "failed": "red", "complete": "", "cancelled": "dim"}


def queue(as_json: AsJson = False) -> None:
    """Show what runs on the service, and what waits and why."""
    from sweepkit.cli.views import plain
    from sweepkit.service.messages import QueueEntry

    found = _client().get("queue")
    if as_json:
        print_json(found)
        return
    rows: list[list[str | Text]] = [
        [
            *(one.name, one.owner, str(one.priority), str(one.running or ""), one.progress),
            plain(one.state, _STYLES.get(one.state, "yellow"))
            + plain(f": {one.why}" if one.why else "", "dim"),
        ]
        for one in map(QueueEntry.model_validate, found)
    ]
    _print(["sweep", "owner", "priority", "running", "done", "state"], rows, "The queue is empty.")


def schedules(as_json: AsJson = False) -> None:
    """Show the service's schedules."""
    found = _client().get("schedules")
    if as_json:
        print_json(found)
        return
    rows = [[one[key] or "" for key in ("name", "owner", "cron", "zone", "next", "last")] for one in found]
    _print(
        ["sweep", "owner", "cron", "time zone", "next", "last"],
        rows,
        "No schedules. `sweep submit --cron` makes one.",
    )


def workers(as_json: AsJson = False) -> None:
    """Show the service's workers, each with its device and its trial."""
    from sweepkit.service.messages import Workers

    pool = Workers(**_client().get("workers"))
    if as_json:
        print_json(pool.model_dump())
        return
    rows: list[list[str | Text]] = [
        [one.name, one.device, f"{one.owner}/{one.sweep}", ", ".join(map(str, one.trials)), str(one.epoch)]
        if one.sweep
        else [one.name, one.device, "idle", "", ""]
        for one in pool.workers
    ]
    _print(["worker", "device", "sweep", "trial", "epochs"], rows, "No workers are running.", pool.summary)


def pause(name: Queued) -> None:
    """Pause a sweep and its schedule. Trials save their place; a script's running trials finish."""
    _steer(name, "pause")


def resume(name: Queued) -> None:
    """Let a stopped sweep, or a paused schedule, go on."""
    _steer(name, "resume")


def cancel(
    name: Queued,
    keep_schedule: Annotated[
        bool, typer.Option("--keep-schedule", help="Stop only the current run.")
    ] = False,
) -> None:
    """Stop a sweep and remove its schedule. Its results stay."""
    _steer(name, "cancel", keep_schedule=keep_schedule)


def token(
    owner: Annotated[
        str | None, typer.Argument(help="Default: list who has one.", show_default=False)
    ] = None,
    revoke: Annotated[bool, typer.Option("--revoke", help="Take the owner's token away.")] = False,
) -> None:
    """Make a user's token, in place of any earlier one. Needs the service's own token."""
    client = _client()
    if not owner and revoke:
        raise InputError("Say whose token to revoke, as in `sweep token NAME --revoke`.")
    if not owner:
        print("\n".join(client.get("tokens")) or "Nobody has a token yet. `sweep token NAME` makes one.")
    elif revoke:
        client.request("DELETE", f"tokens/{quote(owner, safe='')}")
        print(f"Revoked. {owner}'s sweeps and schedules go on until they are cancelled.")
    else:
        print(client.request("POST", f"tokens/{quote(owner, safe='')}").json()["token"])
        print(f"That is {owner}'s SWEEP_TOKEN. It is not shown again.", file=sys.stderr)


def _client() -> "Client":
    from sweepkit.service.client import Client

    return Client.from_environment()


def _steer(title: str, verb: str, **query: object) -> None:
    from sweepkit.service.remote import split_owner

    client, (owner, name) = _client(), split_owner(title)
    owner, name = owner or client.identity().owner, name.partition("@")[0]
    if not name.strip("."):
        raise InputError(f"{title!r} is not a sweep's name. `sweep queue` shows them.")
    before, after = client.status(owner, name), client.steer(owner, name, verb, **query)
    if after.run and before.run and (after.run.active or before.run.active):
        print(f"{name} is {'back in the queue' if verb == 'resume' else after.run.state}.")
    if after.schedule and verb == "pause":
        print(f"The schedule of {name} is paused.")
    elif after.schedule:
        print(f"Its schedule's next run: {after.schedule.next}.")
    elif before.schedule:
        print(f"The schedule of {name} is removed.")


def _print(headers: list[str], rows: "list[list[str | Text]]", empty: str, caption: str = "") -> None:
    from sweepkit.cli.views import Column, build_table

    columns = [
        Column(header, [row[index] for row in rows], left=True) for index, header in enumerate(headers)
    ]
    console().print(build_table(columns, caption) if rows else empty)
