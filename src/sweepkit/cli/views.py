"""Results in the terminal."""

import re
import shlex
import shutil
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from sweepkit.analysis import comparison, wording
from sweepkit.analysis.comparison import Entry
from sweepkit.analysis.conclusion import conclude, mean
from sweepkit.analysis.review import Review
from sweepkit.analysis.verdict import Reading, judge
from sweepkit.analysis.wording import number
from sweepkit.ledger.records import UNFINISHED, Sweep, Trial
from sweepkit.phrases import printable

STYLES = {
    "good_fit": "green",
    "overfit": "yellow",
    "still_improving": "cyan",
    "not_learning": "magenta",
    "diverged": "red",
    "failed": "red",
    "invalid": "red",
}
WIDEST_SETTING = 14


def plain(text: str, style: str = "") -> Text:
    """Users' text, with no markup read."""
    return Text(printable(text), style)


@dataclass
class Column:
    header: str
    cells: Sequence[str | Text]
    left: bool = False

    @property
    def width(self) -> int:
        return max(cell_len(str(cell)) for cell in (*self.header.split("\n"), *self.cells))


def build_table(columns: Iterable[Column], caption: str = "", gutter: int = 2) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, padding=(0, gutter - 1, 0, 0), pad_edge=False)
    table.caption, table.caption_justify = plain(caption, "dim") if caption else None, "left"
    columns = list(columns)
    for column in columns:
        header = Text("\n").join(plain(line) for line in column.header.split("\n"))
        table.add_column(header, justify="left" if column.left else "right", overflow="fold")
    for row in zip(*(column.cells for column in columns), strict=True):
        table.add_row(*(plain(cell) if isinstance(cell, str) else cell for cell in row))
    return table


def trial_table(sweep: Sweep, trials: Iterable[Trial], limit: int, width: int | None = None) -> Table:
    """Running trials, then the best, with as many parameters as fit."""
    return _trial_table(Review(sweep, trials), limit, width or shutil.get_terminal_size().columns)


def trial_line(sweep: Sweep, trial: Trial) -> str:
    """A finished trial, for a log."""
    kind, verdict = wording.status(trial, judge(trial))
    parts: list[str] = [trial.state]
    if trial.value is not None and trial.state in ("complete", "pruned"):
        parts.append(f"{sweep.objective} {number(trial.value)} at epoch {trial.best_epoch}")
    if kind != trial.state and not (trial.reason or "").startswith(verdict):
        parts.append(verdict)
    outcome = "; ".join(filter(None, [", ".join(parts), trial.reason]))
    described = wording.describe(trial)
    return printable(f"trial {trial.number}{f' ({described})' if described else ''}: {outcome}")


def print_summary(console: Console, sweep: Sweep, trials: Iterable[Trial], limit: int = 12) -> None:
    review = Review(sweep, trials)
    conclusion = conclude(review)
    states = wording.tally(Counter(trial.state for trial in review.trials)) or "no trials"
    status = f"  {sweep.state}, {wording.duration(sweep.seconds)}: {states}"
    console.print(plain(sweep.title, "bold") + plain(status))
    if sweep.error:
        console.print(plain(sweep.error, "red"))
    if review.trials:
        console.print()
        console.print(_trial_table(review, limit, console.width))
    print_section(console, conclusion.headline, conclusion.scores)
    for title, lines in (
        ("Verdicts", conclusion.curves),
        ("What each setting did (medians, worst value → best)", conclusion.findings),
        ("What to try next", conclusion.advice),
    ):
        if lines:
            print_section(console, title, lines)
    console.print()
    for command, purpose in _commands(review):
        console.print(plain(f"  {command}", "bold") + plain(f"  # {purpose}", "dim"), soft_wrap=True)


def print_trial(console: Console, sweep: Sweep, trial: Trial) -> None:
    """Its scores at every epoch, as many as fit: the objective and the losses first."""
    console.print(plain(f"{sweep.title}, {trial_line(sweep, trial)}", "bold"))
    facts = [f"{number(trial.facts['parameters'])} parameters"] if "parameters" in trial.facts else []
    for name in ("baseline", "untrained"):
        if trial.facts.get(name):
            facts.append(f"{name}: {wording.scores(trial.facts[name])}")
    if (gap := judge(trial).gap) is not None:
        facts.append(f"gap {wording.gap(gap)}")
    console.print(plain("; ".join(facts)))
    if not trial.history:
        return
    recorded = dict.fromkeys(name for epoch in trial.history for name in epoch.scores)
    names = sorted(
        recorded, key=lambda name: (name != sweep.objective, not name.endswith("loss"), name[-4:] == "_sem")
    )
    marks = [f"{'* ' if epoch.epoch == trial.best_epoch else ''}{epoch.epoch}" for epoch in trial.history]
    first = Column("epoch", marks)
    columns = {
        name: Column(stacked(name), [number(e.scores.get(name)) for e in trial.history]) for name in names
    }
    fitted, note = _fit(columns, console.width - first.width)
    console.print()
    console.print(build_table([first, *fitted], f"* best. {note}"))


def print_comparison(console: Console, entries: list[Entry]) -> None:
    """In as many tables as the terminal's width calls for."""
    headings, *cells = zip(*comparison.table(entries), strict=True)
    first = Column("", headings, left=True)
    headers = [f"{entry.review.sweep.title}\ntrial {entry.trial.number}" for entry in entries]
    waiting = list(map(Column, headers, cells))
    while waiting:
        edges = accumulate(column.width + 2 for column in waiting)
        at_once = max(1, sum(first.width + edge <= console.width for edge in edges))
        console.print(build_table([first, *waiting[:at_once]]))
        console.print()
        del waiting[:at_once]
    console.print(plain(comparison.outcome(entries)))


def sweep_table(sweeps: list[dict[str, Any]]) -> Table:
    """From `summary.overview`."""

    def progress(sweep: dict[str, Any]) -> str:
        done = sum(amount for state, amount in sweep["trials"].items() if state not in UNFINISHED)
        return f"{done}/{sweep['planned']}" if done < (sweep["planned"] or 0) else str(done)

    return build_table(
        [
            Column("sweep", [sweep["title"] for sweep in sweeps], left=True),
            Column("state", [sweep["state"] for sweep in sweeps], left=True),
            Column("trials", [progress(sweep) for sweep in sweeps]),
            Column("objective", [sweep["objective"] for sweep in sweeps], left=True),
            Column("best", [number(sweep["value"]) for sweep in sweeps]),
            Column(
                "started",
                [time.strftime("%Y-%m-%d %H:%M", time.localtime(s["created"])) for s in sweeps],
                left=True,
            ),
        ]
    )


def print_section(console: Console, title: str, lines: Iterable[str]) -> None:
    console.print()
    console.print(plain(title, "bold"))
    for line in lines:
        for index, part in enumerate(plain(line).wrap(console, console.width - 4)):
            part.rstrip()
            console.print(Text("    " if index else "  ") + part)


def status(trial: Trial, reading: Reading) -> Text:
    kind, words = wording.status(trial, reading)
    return plain(words, STYLES.get(kind, "dim"))


def _trial_table(review: Review, limit: int, width: int) -> Table:
    running = [trial for trial in review.trials if trial.state == "running"]
    finished = [trial for trial in review.ordered if trial.state not in UNFINISHED]
    if review.repeated and len(running) + len(finished) > limit:
        leaders = {standing.trials[0].number for standing in review.standings}
        finished = [t for t in finished if t.number in leaders or t.number not in review.places]
    shown = (running + finished)[:limit]
    first = Column("trial", [_mark(review, trial) + str(trial.number) for trial in shown])
    every = _result_columns(review, shown)
    # The verdict sums up the gap, so that column gives way before a parameter does.
    for gutter, results in ((2, every), (1, every), (1, [one for one in every if one.header != "gap"])):
        room = width - first.width - sum(column.width + gutter for column in results)
        settings, left_out = _fit(_setting_columns(review, shown), room, gutter)
        if not left_out:
            break
    notes = []
    if any(str(cell).startswith("=") for cell in first.cells):
        notes.append("= tied with the winner.")
    if len(shown) < len(review.trials):
        notes.append(f"{len(shown)} of {len(review.trials):,} trials.")
    return build_table([first, *settings, *results], " ".join([*notes, left_out]).strip(), gutter)


def _fit(columns: dict[str, Column], room: int, gutter: int = 2) -> tuple[list[Column], str]:
    """Those that fit, and a sentence that names the rest."""
    fitted, left_out = [], []
    for name, column in columns.items():
        if column.width + gutter <= room:
            fitted.append(column)
            room -= column.width + gutter
        else:
            left_out.append(name)
    return fitted, f"No room for {wording.listing(left_out)}." if left_out else ""


def _mark(review: Review, trial: Trial) -> str:
    standing = review.standing(trial)
    if trial.state == "running":
        return "> "
    return "* " if trial is review.winner else "= " if standing and standing.tied else ""


def _setting_columns(review: Review, shown: list[Trial]) -> dict[str, Column]:
    def cut(text: str) -> str:
        return text if len(text) <= WIDEST_SETTING else text[: WIDEST_SETTING - 1] + "…"

    columns = {}
    if any(trial.label for trial in shown):
        columns["labels"] = Column("label", [cut(trial.label or "") for trial in shown], left=True)
    for path, name in wording.short_names(review.parameters).items():
        cells = [cut(wording.setting(t.params[path])) if path in t.params else "" for t in shown]
        columns[name] = Column(stacked(name), cells)
    return columns


def stacked(name: str) -> str:
    """A long header on two lines, broken at the separator nearest its middle."""
    breaks = [match.end() for match in re.finditer(r"[_.]", name[:-1])]
    if len(name) <= 7 or not breaks:
        return name
    at = min(breaks, key=lambda end: max(end, len(name) - end))
    return f"{name[:at]}\n{name[at:]}"


def _result_columns(review: Review, shown: list[Trial]) -> list[Column]:
    readings = [judge(trial) for trial in shown]
    values = [number(None if trial.error else trial.value) for trial in shown]
    columns = [Column(stacked(review.sweep.objective), values)]
    for name, _ in review.sweep.objectives[1:]:
        columns.append(Column(stacked(name), [number(trial.measure(name)) for trial in shown]))
    if review.repeated:
        standings = [review.standing(trial) for trial in shown]
        columns.append(
            Column(
                "mean of\nseeds",
                [mean(s).replace(" ", "") if s and len(s.values) > 1 else "" for s in standings],
            )
        )
    columns.append(Column("best\nepoch", [wording.best_epoch(trial) for trial in shown]))
    if any(reading.gap is not None for reading in readings):
        columns.append(Column("gap", [wording.gap(reading.gap) for reading in readings]))
    return [*columns, Column("verdict", list(map(status, shown, readings)), left=True)]


def _commands(review: Review) -> list[tuple[str, str]]:
    name = shlex.quote(review.sweep.title)
    commands = []
    if failed := [trial for trial in review.trials if trial.state == "failed"]:
        commands.append((f"sweep logs {name} --trial {failed[0].number}", "why it failed"))
    if review.winner:
        commands.append((f"sweep report {name}", "the curves side by side"))
        # A service's sweep has an owner, and its charts are linked from the service's page.
        if not review.sweep.owner:
            commands.append(("sweep ui", "MLflow and TensorBoard"))
        if "data" in review.sweep.facts:
            commands.append((f"sweep predict {name} FILE", "use the winner"))
    width = max((len(command) for command, _ in commands), default=0)
    return [(command.ljust(width), purpose) for command, purpose in commands]
