"""What the commands share: their usual arguments, the console and the results."""

import json
import os
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from rich.console import Console

    from sweepkit.ledger.store import Ledger

Name = Annotated[str, typer.Argument(help="A sweep's name; NAME@2 for one revision.", show_default=False)]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, and nothing else, on standard output.")]


def console(stderr: bool = False) -> "Console":
    """Markup is off, so that users' text stays text. Style with `rich.text.Text`."""
    from rich.console import Console

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def print_json(value: object) -> None:
    print(json.dumps(value, allow_nan=False))


def results() -> "Ledger":
    """The ledger that reading commands answer from, which may be a service's; its files are under `.home`."""
    if not os.environ.get("SWEEP_SERVER"):
        return local_results()
    from sweepkit.service.client import Client
    from sweepkit.service.remote import RemoteLedger

    return RemoteLedger(Client.from_environment())


def local_results() -> "Ledger":
    from sweepkit.home import Home
    from sweepkit.ledger.reading import Reading

    return Reading(Home.find())
