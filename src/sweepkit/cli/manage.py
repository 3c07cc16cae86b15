"""The small commands: `logs`, `delete`, `init` and `schema`."""

import json
import shutil
import sys
from pathlib import Path
from typing import Annotated

import typer

from sweepkit.cli.common import Name, console, results
from sweepkit.errors import InputError
from sweepkit.phrases import counted, printable

_STARTER = """\
# Check it with `sweep check {name}`, then start it with `sweep run {name}`.
data:
  source: mnist_sample        # or a CSV, Parquet or .npz file, or a folder per class
  # target: label             # for a table: the column to predict
  # text: review              # for text: the column that holds it
model:
  type: mlp                   # or cnn, lstm, gru, layers, python
  dense_layers: [1, 2]        # a list where one value belongs: try each
  dense_units: [64, 256]
  dropout: [0, 0.3]           # or a range, such as {{min: 0, max: 0.5}}
train:
  epochs: 10
  batch_size: 32
  learning_rate: 1e-3
search:
  objective: val_loss
"""


def logs(
    name: Name,
    number: Annotated[int | None, typer.Argument(metavar="[TRIAL]", help="Default: every trial.")] = None,
    trial: Annotated[int | None, typer.Option(help="The same as TRIAL.")] = None,
) -> None:
    """Show what a sweep's trials printed, and why any of them failed."""
    from sweepkit.cli import views
    from sweepkit.ledger.records import numbered

    ledger, wanted = results(), trial if number is None else number
    sweep = ledger.find(name)
    trials = ledger.trials(sweep.id)
    screen = console()
    for one in trials if wanted is None else [numbered(sweep, trials, wanted)]:
        screen.print(views.plain(views.trial_line(sweep, one), "bold"), soft_wrap=True)
        path = ledger.home.log(sweep.uid, one.number)
        for line in path.read_text(encoding="utf-8").splitlines() if path.exists() else []:
            print("  " + printable(line.expandtabs()))
    if sweep.error:
        screen.print(views.plain(sweep.error, "red"), soft_wrap=True)


def delete(
    name: Annotated[str, typer.Argument(help="A sweep, with all its revisions; NAME@2 for that one alone.")],
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
) -> None:
    """Delete a sweep: its results, models, logs and mirrors."""
    from filelock import Timeout

    from sweepkit.tracking.forgetting import forget

    ledger = results()
    found = ledger.find(name)
    try:
        lock = ledger.home.sweep_lock(found.owner, found.name).acquire(blocking=False)
    except Timeout:
        raise InputError(f"{found.name} is running. Stop it first.") from None
    with lock:
        doomed = [found] if "@" in name else ledger.sweeps(found.owner, found.name)
        titles, tally = ", ".join(sweep.title for sweep in doomed), ledger.tally()
        count = sum(tally[sweep.id].total() for sweep in doomed)
        if not yes and not typer.confirm(
            f"Delete {titles}, with {counted(count, 'trial')} and their models?"
        ):
            raise typer.Abort
        for sweep in doomed:
            ledger.delete(sweep)
            shutil.rmtree(ledger.home.sweep(sweep.uid), ignore_errors=True)
            if not (ledger.remote or forget(ledger.home, sweep)):
                print(
                    f"MLflow did not answer, so the runs of {sweep.title} are still there.", file=sys.stderr
                )
    print(f"Deleted {titles}.")


def init(
    file: Annotated[Path, typer.Argument(help="The spec to write.")] = Path("sweep.yaml"),
    example: Annotated[str | None, typer.Option(help="Copy this example, such as lstm_sentiment.")] = None,
) -> None:
    """Write a spec to start from."""
    from sweepkit.spec.find import find_spec

    file = file if file.suffix else file.with_suffix(".yaml")
    text = find_spec(example).read_text(encoding="utf-8") if example else _STARTER.format(name=file)
    try:
        with file.open("x", encoding="utf-8") as written:
            written.write(text)
    except OSError as error:
        raise InputError(f"Cannot write {file}: {error.strerror}. Give another name.") from error
    print(f"Wrote {file}. Next: sweep run {file}")


def schema() -> None:
    """Print the JSON Schema of a spec, for editors."""
    from sweepkit.spec.schema import json_schema

    print(json.dumps(json_schema(), indent=2))
