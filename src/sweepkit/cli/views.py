"""Results in the terminal."""

import re
import shlex
import shutil
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from sweepkit.analysis import wording
from sweepkit.analysis.conclusion import conclude, mean
from sweepkit.analysis.review import Review
from sweepkit.analysis.verdict import Reading, judge
from sweepkit.analysis.wording import number
from sweepkit.ledger.records import Sweep, Trial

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
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def plain(text: str, style: str = "") -> Text:
    """Users' text, with no markup read and nothing in it that a terminal would obey."""
    return Text(_CONTROL.sub(" ", text), style)


@dataclass
class Column:
    header: str
    cells: Sequence[str | Text]
    left: bool = False

    @property
    def width(self) -> int:
        return max(cell_len(str(cell)) for cell in (*self.header.split("\n"), *self.cells))


def build_table(columns: Iterable[Column], caption: str = "") -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 1, 0, 0), pad_edge=False)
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
    reading = judge(trial)
    parts = []
    if trial.value is not None and trial.state in ("complete", "pruned"):
        parts.append(f"{sweep.objective} {number(trial.value)} at epoch {trial.best_epoch}")
    if reading.verdict not in (None, trial.state):
        parts.append(wording.verdict(reading))
    outcome = ", ".join(filter(None, [trial.state, *parts, trial.reason]))
    described = wording.describe(trial)
    return plain(f"trial {trial.number}{f' ({described})' if described else ''}: {outcome}").plain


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
        ("Curves", conclusion.curves),
        ("What each setting did (medians, worst value → best)", conclusion.findings),
        ("What to try next", conclusion.advice),
    ):
        if lines:
            print_section(console, title, lines)
    console.print()
    for command, purpose in _commands(review):
        console.print(plain(f"  {command}", "bold") + plain(f"  # {purpose}", "dim"), soft_wrap=True)


def print_section(console: Console, title: str, lines: Iterable[str]) -> None:
    console.print()
    console.print(plain(title, "bold"))
    for line in lines:
        for index, part in enumerate(plain(line).wrap(console, console.width - 4)):
            part.rstrip()
            console.print(Text("    " if index else "  ") + part)


def status(trial: Trial, reading: Reading) -> Text:
    """The verdict, or the state where that says more."""
    if trial.state == "pruned" and reading.verdict != "not_learning":
        return plain("pruned", "dim")
    if trial.state in ("complete", "running", "pruned") and reading.verdict:
        return plain(wording.verdict(reading), STYLES[reading.verdict])
    return plain(trial.state, STYLES.get(trial.state, "dim"))


def _trial_table(review: Review, limit: int, width: int) -> Table:
    running = [trial for trial in review.trials if trial.state == "running"]
    finished = [trial for trial in review.ordered if trial.state not in ("running", "queued")]
    if review.repeated and len(running) + len(finished) > limit:
        leaders = {standing.trials[0].number for standing in review.standings}
        finished = [t for t in finished if t.number in leaders or t.number not in review.places]
    shown = (running + finished)[:limit]
    first = Column("trial", [_mark(review, trial) + str(trial.number) for trial in shown])
    results = _result_columns(review, shown)
    room = width - sum(column.width + 2 for column in (first, *results)) + 2
    settings, left_out = [], []
    for name, column in _setting_columns(review, shown).items():
        if column.width + 2 <= room:
            settings.append(column)
            room -= column.width + 2
        else:
            left_out.append(name)
    notes = []
    if any(str(cell).startswith("=") for cell in first.cells):
        notes.append("= tied with the winner.")
    if len(shown) < len(review.trials):
        notes.append(f"{len(shown)} of {len(review.trials):,} trials.")
    if left_out:
        notes.append(f"No room for {wording.listing(left_out)}.")
    return build_table([first, *settings, *results], " ".join(notes))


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
        columns.append(Column("mean of\nseeds", [mean(s).replace(" ", "") if s else "" for s in standings]))
    epochs = [f"{t.best_epoch or '-'}/{t.history[-1].epoch}" if t.history else "" for t in shown]
    columns.append(Column("best\nepoch", epochs))
    if any(reading.gap is not None for reading in readings):
        columns.append(Column("gap", [number(reading.gap) for reading in readings]))
    return [*columns, Column("verdict", list(map(status, shown, readings)), left=True)]


def _commands(review: Review) -> list[tuple[str, str]]:
    name = shlex.quote(review.sweep.title)
    commands = []
    if failed := [trial for trial in review.trials if trial.state == "failed"]:
        commands.append((f"sweep logs {name} --trial {failed[0].number}", "why it failed"))
    if review.winner:
        commands += [
            (f"sweep report {name}", "the curves side by side"),
            ("sweep ui", "MLflow and TensorBoard"),
        ]
        if "data" in review.sweep.facts:
            commands.append((f"sweep predict {name} FILE", "use the winner"))
    width = max((len(command) for command, _ in commands), default=0)
    return [(command.ljust(width), purpose) for command, purpose in commands]
