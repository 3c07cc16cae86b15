"""The commands that read results: `list`, `show`, `report` and `compare`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sweepkit.cli.common import AsJson, Name, console, print_json, results, written
from sweepkit.errors import InputError

if TYPE_CHECKING:
    from sweepkit.analysis.comparison import Entry
    from sweepkit.analysis.review import Review

Output = Annotated[
    Path | None, typer.Option("--output", "-o", metavar="FILE", help="The HTML file to write.")
]
# How many of its best settings `compare` shows when given one sweep alone.
LEADERS = 4


def list_sweeps(as_json: AsJson = False) -> None:
    """List the sweeps, oldest first."""
    from sweepkit.analysis.summary import overview
    from sweepkit.cli.views import sweep_table

    ledger = results()
    tally, values = ledger.tally(), ledger.winning_values()
    sweeps = [overview(sweep, tally.get(sweep.id, {}), values.get(sweep.id)) for sweep in ledger.sweeps("")]
    if as_json:
        print_json(sweeps)
    else:
        console().print(sweep_table(sweeps) if sweeps else "No sweeps yet. Start one with `sweep run`.")


def show(
    name: Name,
    trial: Annotated[int | None, typer.Option(metavar="N", help="Show this trial's epochs.")] = None,
    as_json: AsJson = False,
    csv: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the rows as CSV; - is standard output.")
    ] = None,
    top: Annotated[int, typer.Option(min=1, metavar="N", help="How many trials the table lists.")] = 20,
) -> None:
    """Show a sweep's ranking, its verdicts and what to try next."""
    from sweepkit.analysis import summary
    from sweepkit.analysis.spreadsheet import write_csv
    from sweepkit.cli import views
    from sweepkit.ledger.records import numbered

    if as_json and csv == Path("-"):
        raise InputError("--json and `--csv -` both want standard output. Give --csv a file name.")
    name, number = _split(name)
    number = number if trial is None else trial
    review = _review(name)
    sweep, chosen = review.sweep, None if number is None else numbered(review.sweep, review.trials, number)
    if csv:
        with written(csv) as file:
            write_csv(file, summary.epoch_rows(chosen) if chosen else summary.rows(sweep, review.trials))
    if as_json:
        print_json(
            summary.finite(summary.trial_json(review, chosen))
            if chosen
            else summary.as_json(sweep, review.trials)
        )
    elif chosen and not csv:
        views.print_trial(console(), sweep, chosen)
    elif not csv:
        views.print_summary(console(), sweep, review.trials, top)


def report(name: Name, output: Output = None) -> None:
    """Write a sweep's report: one HTML file that works offline. The default file is NAME.html."""
    from sweepkit.analysis.report import render

    review = _review(name)
    page = render(review.sweep, review.trials)
    with written(output or Path(f"{review.sweep.title}.html")) as file:
        file.write(page)


def compare(
    names: Annotated[list[str], typer.Argument(help="NAME:3 is a trial; NAME is that sweep's winner.")],
    output: Output = None,
) -> None:
    """Set trials, or the winners of sweeps, side by side. One sweep alone gives its best few."""
    from sweepkit.cli.views import print_comparison

    entries = _entries(names)
    if output != Path("-"):
        print_comparison(console(), entries)
    if output:
        from sweepkit.analysis.report import render_comparison

        page = render_comparison(entries)
        with written(output) as file:
            file.write(page)


def _entries(names: list[str]) -> list["Entry"]:
    from sweepkit.analysis.comparison import Entry
    from sweepkit.ledger.records import numbered

    wanted = [_split(name) for name in names]
    reviews = {name: _review(name) for name in dict(wanted)}
    entries = []
    for name, number in wanted:
        review = reviews[name]
        if number is not None:
            trials = [numbered(review.sweep, review.trials, number)]
        elif review.winner is None:
            raise InputError(
                f"{name} has no finished trial to compare. Choose one by number, as in {name}:0."
            )
        else:
            leaders = [standing.trials[0] for standing in review.standings[:LEADERS]]
            trials = leaders if len(names) == 1 else [review.winner]
        entries += [Entry(review, trial) for trial in trials]
    entries = list({entry.name: entry for entry in entries}.values())
    if len(entries) < 2:
        raise InputError(
            f"That is only {entries[0].name}. Name another sweep, or another trial as NAME:NUMBER."
        )
    return entries


def _split(name: str) -> tuple[str, int | None]:
    title, colon, number = name.rpartition(":")
    return (title, int(number)) if colon and number.isdecimal() else (name, None)


def _review(name: str) -> "Review":
    from sweepkit.analysis.review import Review

    ledger = results()
    sweep = ledger.find(name)
    return Review(sweep, ledger.trials(sweep.id))
