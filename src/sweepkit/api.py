"""Running sweeps, and reading them, from Python."""

import functools
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sweepkit.analysis import summary
from sweepkit.cli.watch import Lines
from sweepkit.errors import SweepError
from sweepkit.home import Home
from sweepkit.ledger.records import Sweep, Trial
from sweepkit.pool.local import LocalPool
from sweepkit.running import run_sweep
from sweepkit.spec.load import Overrides, load_spec

if TYPE_CHECKING:
    import pandas as pd


class Result:
    """A sweep as it stood when it was read."""

    def __init__(self, sweep: Sweep, trials: list[Trial]) -> None:
        self.name = sweep.name
        self.revision = sweep.revision
        self.state = sweep.state
        self.test = sweep.test
        """The winner's scores on the test rows, where there are any."""
        self._sweep = sweep
        self._trials = trials

    @functools.cached_property
    def trials(self) -> "pd.DataFrame":
        """A row for each trial: its outcome, its parameters and the scores of its best epoch."""
        import pandas as pd

        return pd.DataFrame(summary.rows(self._sweep, self._trials))

    @functools.cached_property
    def history(self) -> "pd.DataFrame":
        """A row for each epoch of each trial."""
        import pandas as pd

        return pd.DataFrame(
            {"number": one.number, **row} for one in self._trials for row in summary.epoch_rows(one)
        )

    @property
    def best(self) -> dict[str, Any] | None:
        """The winner as `show --json` gives it: `number`, `params`, `value`, `best_epoch` and more."""
        shown = self.to_dict()
        return None if shown["best"] is None else dict(shown["trials"][shown["best"]])

    def to_dict(self) -> dict[str, Any]:
        """What `sweep show --json` prints."""
        return summary.as_json(self._sweep, self._trials)

    def __repr__(self) -> str:
        return (
            f"<Result {self._sweep.title}: {self.state}, {len(self._trials)} trials, best {self._sweep.best}>"
        )


def run(
    spec: str | Path | Mapping[str, Any],
    overrides: Overrides = (),
    *,
    workers: int | None = None,
    home: str | Path | None = None,
    fresh: bool = False,
    retry: bool = False,
    quiet: bool = False,
) -> Result:
    """Run a sweep to its end, as `sweep run` does. `overrides` sets values by dotted path.

    Raises `InputError` for a bad spec or bad data, and `SweepError` if no trial completed.
    """
    if workers is not None and workers < 1:
        raise ValueError(f"workers must be at least 1, not {workers}")
    checked, place = load_spec(spec, overrides), Home.find(home)
    sweep, trials = run_sweep(checked, place, LocalPool(place, workers), Lines(quiet), fresh, retry)
    if sweep.state == "interrupted":
        raise KeyboardInterrupt(f"{sweep.title} is saved. The same call goes on from here.")
    if sweep.error:
        raise SweepError(sweep.error)
    return Result(sweep, trials)


def results(name: str, *, home: str | Path | None = None) -> Result:
    """Read a sweep from the ledger, whether or not it has ended."""
    from sweepkit.ledger.view import LedgerView

    with closing(LedgerView(Home.find(home))) as ledger:
        sweep = ledger.find(name)
        return Result(sweep, ledger.trials(sweep.id))
