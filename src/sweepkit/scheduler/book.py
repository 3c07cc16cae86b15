"""A running sweep's records and files, and the order in which they reach the disk."""

import time
from collections import defaultdict
from pathlib import Path

from sweepkit.analysis.ranking import best_trials
from sweepkit.credentials import redact
from sweepkit.errors import SweepError
from sweepkit.files import write_atomically
from sweepkit.jobs import Checkpoint, EpochDone
from sweepkit.ledger.records import UNFINISHED, Epoch, Sweep, Trial, TrialState
from sweepkit.ledger.store import Ledger
from sweepkit.search.best import best_epoch
from sweepkit.spec.scores import improves
from sweepkit.training.state import DamagedState, covered_epochs


class Book:
    """Changes gather in memory; `commit` makes them durable."""

    def __init__(self, ledger: Ledger, sweep: Sweep, keep: int) -> None:
        self.sweep = sweep
        self.trials = ledger.trials(sweep.id)
        self.ended: list[Trial] = []
        """Trials that this process has seen end, once that is committed."""
        self._ledger = ledger
        self._home = ledger.home
        self._keep = keep
        self._changed: dict[int, Trial] = {}
        self._checkpoints: dict[int, Checkpoint] = {}
        self._files: dict[Path, bytes] = {}
        self._logs: defaultdict[int, list[str]] = defaultdict(list)
        self._stale: set[Path] = set()
        self._seeds: defaultdict[str, list[Trial]] = defaultdict(list)
        for trial in self.trials:
            self._seeds[trial.point].append(trial)
        self._kept = self._tidy()

    @property
    def dirty(self) -> bool:
        return bool(self._changed or self._logs or self._files)

    def add(self, trial: Trial) -> None:
        self.trials.append(trial)
        self._seeds[trial.point].append(trial)
        self.touch(trial)

    def touch(self, trial: Trial) -> None:
        self._changed[trial.number] = trial

    def log(self, trial: Trial, text: str) -> None:
        self._logs[trial.number].append(text)

    def add_epoch(self, trial: Trial, done: EpochDone) -> None:
        trial.history.append(Epoch(done.epoch, time.time(), done.scores, done.steps))
        if improves(value := done.scores.get(self.sweep.objective), trial.value, self.sweep.direction):
            trial.value, trial.best_epoch = value, done.epoch
        if trial.settings.get("script"):
            # No checkpoint will ever cover a script's epochs, and its curve should show while it runs.
            trial.covered = len(trial.history)
        self.touch(trial)

    def add_checkpoint(self, trial: Trial, checkpoint: Checkpoint) -> None:
        self._checkpoints[trial.number] = checkpoint
        self.touch(trial)

    def add_encoder(self, key: str, source: Path) -> None:
        path = self._home.encoder(self.sweep.uid, key)
        if path not in self._files and not path.exists():
            self._files[path] = source.read_bytes()

    def checkpoint_of(self, trial: Trial) -> bytes | None:
        """Also rewinds the trial to what the checkpoint covers: to its start, if there is no sound one."""
        state, epochs = None, 0
        if pending := self._checkpoints.get(trial.number):
            state, epochs = pending.state, pending.epochs
        elif trial.attempts and (path := self._checkpoint(trial.number)).exists():
            try:
                state = path.read_bytes()
                epochs = covered_epochs(state)
            except DamagedState:
                epochs = -1
            if not trial.covered <= epochs <= len(trial.history):
                self.log(trial, "Its checkpoint is damaged, so it starts again.\n")
                path.unlink()
                state, epochs = None, 0
        covered = trial.covered if pending else epochs
        trial.rewind(epochs)
        trial.covered = covered
        best = best_epoch(trial.history, self.sweep.objective, self.sweep.direction)
        trial.value, trial.best_epoch = (
            (best.scores[self.sweep.objective], best.epoch) if best else (None, None)
        )
        return state

    def requeue(self, trial: Trial) -> None:
        self.checkpoint_of(trial)
        trial.state, trial.reason, trial.finished = "queued", None, None
        self.touch(trial)

    def end(self, trial: Trial, state: TrialState, reason: str | None, weights: bytes | None = None) -> None:
        trial.state, trial.finished = state, time.time()
        trial.reason = reason and redact(reason).replace("\0", "").encode(errors="replace").decode()
        if state not in ("complete", "pruned"):
            trial.value = trial.best_epoch = None
        # A cancelled trial may yet be resumed, so it keeps its checkpoint.
        if state != "cancelled":
            trial.covered = len(trial.history)
            self._checkpoints.pop(trial.number, None)
            self._stale.add(self._checkpoint(trial.number))
        self.touch(trial)
        if weights and trial.value is not None:
            self.keep_if_good(trial, weights)

    def keep_if_good(self, trial: Trial, weights: bytes, always: bool = False) -> None:
        """Ranks only the kept trials against the new one, so that the cost stays flat as a sweep grows."""
        candidates = {*self._kept, trial.number}
        points = {self.trials[number].point for number in candidates}
        ranked = best_trials(self.sweep, [seed for point in points for seed in self._seeds[point]])
        order = [one.number for one in ranked if one.number in candidates]
        self._kept = set(list(dict.fromkeys([trial.number] * always + order))[: self._keep])
        if trial.number in self._kept:
            self._files[self._weights(trial.number)] = weights
            self._stale.discard(self._weights(trial.number))
        for number in candidates - self._kept:
            self._files.pop(self._weights(number), None)
            self._stale.add(self._weights(number))

    def weights_of(self, trial: Trial) -> bytes | None:
        return self._files.get(self._weights(trial.number)) or sound_weights(self._weights(trial.number))

    def commit(self) -> None:
        """Weights go before the `complete` that promises them, and epochs before the checkpoint that covers them."""
        try:
            for path, content in self._files.items():
                write_atomically(path, content)
            self._write_logs()
            self._ledger.save(self.sweep, self._changed.values())
            for number, checkpoint in self._checkpoints.items():
                write_atomically(self._checkpoint(number), checkpoint.state)
                self.trials[number].covered = checkpoint.epochs
            if self._checkpoints:
                self._ledger.save(self.sweep, [self.trials[number] for number in self._checkpoints])
            for path in self._stale:
                path.unlink(missing_ok=True)
        except OSError as error:
            raise SweepError(
                f"Cannot write in {self._home.root}: {error.strerror}. What was recorded is safe: "
                "mend that, and the same command goes on."
            ) from error
        self.ended += [trial for trial in self._changed.values() if trial.state not in UNFINISHED]
        self._changed, self._checkpoints, self._files, self._stale = {}, {}, {}, set()

    def _write_logs(self) -> None:
        while self._logs:
            number, texts = self._logs.popitem()
            path = self._home.log(self.sweep.uid, number)
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("a", encoding="utf-8", errors="replace") as file:
                file.write(redact("".join(texts)))

    def _tidy(self) -> set[int]:
        """Clear what a crash left between a file and its record. Returns the trials whose weights are kept."""
        wanted = {self._checkpoint(t.number) for t in self.trials if t.state in (*UNFINISHED, "cancelled")}
        kept = {self._weights(t.number): t.number for t in self.trials if t.state in ("complete", "pruned")}
        folders = (self._checkpoint(0).parent, self._weights(0).parent)
        found = {path for folder in folders for path in folder.glob("*")}
        for path in found - wanted - kept.keys():
            path.unlink()
        return {kept[path] for path in found & kept.keys()}

    def _checkpoint(self, number: int) -> Path:
        return self._home.checkpoint(self.sweep.uid, number)

    def _weights(self, number: int) -> Path:
        return self._home.weights(self.sweep.uid, number)


def sound_weights(path: Path) -> bytes | None:
    try:
        content = path.read_bytes()
        covered_epochs(content)
    except (FileNotFoundError, DamagedState):
        return None
    return content
