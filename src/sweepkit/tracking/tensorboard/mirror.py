"""Keeping a sweep's event files equal to the ledger."""

import shutil
import time
from collections.abc import Iterator
from pathlib import Path

from sweepkit.home import Home
from sweepkit.ledger.records import Sweep, Trial
from sweepkit.tracking.names import trial_name
from sweepkit.tracking.tensorboard.events import event_files
from sweepkit.tracking.tensorboard.folders import sweep_folder

_PREFIX = "events.out.tfevents."


class TensorBoardCopy:
    def __init__(self, home: Home, sweep: Sweep) -> None:
        self._folder = sweep_folder(home, sweep)
        # Writing a trial makes the folders anew, so only a marker shows that they were deleted meanwhile.
        self._marker = self._folder / f".{sweep.uid}"
        if not self.intact():
            shutil.rmtree(self._folder, ignore_errors=True)
            self._folder.mkdir(parents=True, exist_ok=True)
            self._marker.touch()

    def intact(self) -> bool:
        return self._marker.exists()

    def write(self, sweep: Sweep, trials: list[Trial]) -> Iterator[None]:
        for trial in trials:
            name = trial_name(trial)
            files = event_files(sweep, trial, f"{self._folder.name}/{name}")
            for part in ("", "train", "validation"):
                _bring_up(self._folder / name / part, files.get(part, b""))
            yield


def _bring_up(folder: Path, wanted: bytes) -> None:
    """Append what is missing, which also mends a torn write. Any other difference starts a new file."""
    for path in folder.glob(f"{_PREFIX}*"):
        found = path.read_bytes()
        if found == wanted:
            return
        if wanted.startswith(found):
            with path.open("ab") as file:
                file.write(wanted[len(found) :])
            return
        path.unlink()
    if wanted:
        folder.mkdir(parents=True, exist_ok=True)
        # An open TensorBoard moves on only to a file whose name sorts later.
        (folder / f"{_PREFIX}{time.time_ns()}").write_bytes(wanted)
