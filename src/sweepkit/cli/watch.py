"""What a running sweep shows: plain lines in a log, and a live table on a terminal."""

import time
from collections import Counter

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table

from sweepkit.analysis import wording
from sweepkit.cli import views
from sweepkit.cli.common import say
from sweepkit.ledger.records import UNFINISHED, Sweep, Trial
from sweepkit.phrases import counted

_REFRESH_SECONDS = 0.5
_LINE_SECONDS = 5


class Lines:
    """On standard error, which leaves standard output to the result."""

    def __init__(self, quiet: bool = False) -> None:
        self._quiet = quiet
        self._sweep: Sweep | None = None
        self._trials: list[Trial] = []
        self._spoke = time.monotonic()

    def say(self, line: str) -> None:
        self._spoke = time.monotonic()
        if not self._quiet:
            say(line)

    def preparing(self, stage: str, share: float) -> None:
        if time.monotonic() - self._spoke > _LINE_SECONDS:
            self.say(f"Preparing the data: {stage}, {share:.0%}")

    def began(self, sweep: Sweep, trials: list[Trial]) -> None:
        self._sweep, self._trials = sweep, trials
        for line in _opening(sweep, trials):
            self.say(line)

    def turned(self, ended: list[Trial]) -> None:
        assert self._sweep
        for trial in ended:
            if not self._quiet and trial.state != "cancelled":
                reused = f" (from {source})" if (source := trial.facts.get("reused_from")) else ""
                self.say(views.trial_line(self._sweep, trial) + reused)

    def close(self) -> None:
        pass


class LiveTable(Lines):
    def __init__(self, console: Console) -> None:
        super().__init__()
        self._console = console
        self._live = Live(console=console, auto_refresh=False, transient=True, redirect_stdout=False)
        self._preparation: tuple[str, float] | None = None
        self._due = time.monotonic() + _REFRESH_SECONDS

    def say(self, line: str) -> None:
        self._console.print(views.plain(line))

    def preparing(self, stage: str, share: float) -> None:
        self._preparation = stage, share
        self._draw()

    def turned(self, ended: list[Trial]) -> None:
        self._draw()
        self._preparation = None

    def close(self) -> None:
        self._live.stop()

    def _draw(self) -> None:
        if (start := time.monotonic()) < self._due:
            return
        parts: list[RenderableType] = []
        if self._sweep and self._trials:
            rows = max(3, min(20, self._console.height - 10))
            parts += ["", views.trial_table(self._sweep, self._trials, rows, self._console.width)]
        if self._sweep:
            parts.append(_status(self._sweep, self._trials))
        if self._preparation:
            parts.append(_bar(self._preparation[1], f"Preparing the data: {self._preparation[0]}"))
        self._live.start()
        self._live.update(Group(*parts), refresh=True)
        # A large sweep is drawn less often, so that drawing never takes much from the workers.
        self._due = start + max(_REFRESH_SECONDS, 50 * (time.monotonic() - start))


def watcher(console: Console) -> Lines:
    return LiveTable(console) if console.is_terminal and not console.is_dumb_terminal else Lines()


def _opening(sweep: Sweep, trials: list[Trial]) -> list[str]:
    if sweep.state == "complete":
        return [
            f"{sweep.title} is complete already. --retry reruns its failed trials, and --fresh all of them."
        ]
    count = "trials" if sweep.planned is None else counted(sweep.planned, "trial")
    search = ", ".join(name for name in (sweep.facts["sampler"], sweep.facts["pruner"]) if name != "none")
    lines = [f"{sweep.title}: {count} ({search}) on {sweep.facts['device']}."]
    if trials:
        done = sum(trial.state not in UNFINISHED for trial in trials)
        return [*lines, f"Going on from before, with {done:,} done."]
    changes = [f"  changed: {change}" for change in sweep.facts["changes"]]
    return [*lines, *changes, *sweep.facts.get("data", {}).get("notes", [])]


def _status(sweep: Sweep, trials: list[Trial]) -> RenderableType:
    states: Counter[str] = Counter(trial.state for trial in trials)
    done = len(trials) - sum(states[state] for state in UNFINISHED)
    total = max(sweep.planned or 0, len(trials))
    text = f"{done:,}{f' of {total:,}' if sweep.planned else ''} done, {states['running']} running"
    return _bar(
        done / total if total else 0, f"{text}, {wording.duration(sweep.seconds)}. Ctrl-C keeps it all."
    )


def _bar(share: float, text: str) -> RenderableType:
    line = Table.grid(padding=(0, 1))
    line.add_row(ProgressBar(total=1, completed=share, width=20), views.plain(text))
    return line
