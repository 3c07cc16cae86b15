"""What the commands share: their usual arguments, the console and the results."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TextIO

import typer

from sweepkit.errors import InputError
from sweepkit.phrases import printable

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


def say(line: str) -> None:
    """On standard error, which leaves standard output to the result."""
    print(printable(line), file=sys.stderr, flush=True)


@contextmanager
def written(path: Path) -> Iterator[TextIO]:
    """A file that the user named; `-` is standard output."""
    if path == Path("-"):
        yield sys.stdout
        return
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
            yield file
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another file.") from error
    say(f"Wrote {path.resolve()}")


def results() -> "Ledger":
    """The ledger that reading commands answer from, which may be a service's; its files are under `.home`."""
    if not os.environ.get("SWEEP_SERVER"):
        return local_results()
    from sweepkit.service.client import Client
    from sweepkit.service.remote import RemoteLedger

    return RemoteLedger(Client.from_environment())


def local_results() -> "Ledger":
    from sweepkit.home import Home
    from sweepkit.ledger.view import LedgerView

    return LedgerView(Home.find())
