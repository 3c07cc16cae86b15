"""Epochs, per-step logging, checkpoints and stopping, written once above every engine."""

import math
from contextlib import suppress
from dataclasses import asdict, dataclass
from time import monotonic
from typing import Any

import numpy as np

from sweepkit.data.prepared import Prepared
from sweepkit.jobs import Checkpoint, Ended, EpochDone, Progress, Scores, Started
from sweepkit.models.build import outline
from sweepkit.training import feed, state
from sweepkit.training.engine import Batches, Engine, Outputs
from sweepkit.training.feed import Examples
from sweepkit.training.member import Member
from sweepkit.training.outbox import Outbox
from sweepkit.training.state import State
from sweepkit.training.tally import Tally

CHUNK_SECONDS = 0.25
CHUNK_BYTES = 2**25
PROGRESS_SECONDS = 1.0
CHECKPOINT_SECONDS = 4.0
"""The most finished work to leave unsaved; a little under the 5 s that a crash may cost."""
PART_WAY_SECONDS = 30.0
STACK_PARAMETERS_PER_SECOND = 2e6
"""A large stack saves more rarely, or writing its checkpoints would take longer than its training."""


@dataclass
class Position:
    epochs: int = 0
    """Whole epochs done."""
    rows: int = 0
    """Rows done of the next one."""
    seconds: float = 0
    """Spent on the next one. Members share a stack's time equally, so trials' seconds add up to the time spent."""
    training_seconds: float = 0
    """The part of `seconds` spent on steps."""
    earlier_seconds: float = 0


class _AllStopped(Exception):
    """Breaks off an evaluation that no member wants any more."""


class Loop:
    """Trains members of one shape and position until each has ended."""

    def __init__(
        self, members: list[Member], engine: Engine, prepared: Prepared, outbox: Outbox, supervised: bool
    ) -> None:
        self.members, self.engine, self.outbox, self.supervised = members, engine, outbox, supervised
        self.train = members[0].settings.train
        self.examples, self.validation = Examples.of(prepared, "train"), Examples.of(prepared, "validation")
        self.sample = feed.sample(self.examples, members[0].settings.split_seed)
        self.at = Position()
        self.steps_per_epoch = math.ceil(len(self.examples) / self.train.batch_size)
        self.chunk_steps = 2
        self.saved_epochs = 0
        self.parameters = members[0].learner.parameters
        self.clock = self.saved_at = self.heard_at = monotonic()

    def run(self, checkpoints: list[State]) -> None:
        """Start afresh, or from a checkpoint for each member."""
        with suppress(_AllStopped):
            if checkpoints:
                self._resume(checkpoints)
            if not (self.at.epochs or self.at.rows):
                self._start()
            while self.members:
                self._epoch()
        self._obey()

    def _resume(self, checkpoints: list[State]) -> None:
        for place, (member, saved) in enumerate(zip(self.members, checkpoints, strict=True)):
            member.resume(saved)
            self.engine.load(place, saved.arrays)
        self.at = Position(**checkpoints[0].notes["position"])
        self.saved_epochs = self.at.epochs

    def _start(self) -> None:
        if not math.isnan(self.members[0].record.baseline_loss):
            return
        first, targets = self.members[0], self.validation.y
        untrained = self.engine.evaluate(self.validation, self._tick)
        trivial = first.learner.trivial_outputs(self.examples.y)
        on_sample, baseline = (_constant(first, trivial, rows) for rows in (self.sample, self.validation))
        rows = {"train": len(self.examples), "validation": len(targets), "sample": len(self.sample)}
        for member, outputs in zip(self.members, untrained, strict=True):
            member.record.baseline_loss = on_sample["loss"]
            facts = {
                "parameters": member.learner.parameters,
                "layers": outline(member.learner.model),
                "rows": rows,
                "untrained": member.scores(outputs, targets),
                "baseline": baseline,
            }
            self.outbox.send(Started(member.trial, facts))

    def _epoch(self) -> None:
        self.clock = monotonic()
        for member in self.members:
            member.plan(self.examples, self.at.epochs)
        while self.members and self.at.rows < len(self.examples):
            self._chunk()
            self._progress()
            self._obey()
            self._mind_time()
        if self.members:
            self._finish_epoch()

    def _chunk(self) -> None:
        size, members, steps = self.train.batch_size, self.members, self._steps_to_take()
        places = slice(self.at.rows, self.at.rows + steps * size)
        rows = np.stack([member.order[places] for member in members])
        changes = [member.transforms[places] for member in members if member.transforms is not None]
        batches = Batches(
            self.examples, rows, size, [m.rate for m in members], np.stack(changes) if changes else None
        )
        began = monotonic()
        results = self.engine.train(batches)
        took = monotonic() - began
        self.chunk_steps = max(1, min(32 * self.chunk_steps, int(steps * CHUNK_SECONDS / took)))
        self.at.rows += rows.shape[1]
        self.at.training_seconds += took / len(members)
        for member, outputs in list(zip(members, results, strict=True)):
            member.tally.add(outputs)
            if not np.isfinite(
                outputs.logs.get("loss", 0) if outputs.losses is None else outputs.losses
            ).all():
                self._end(member, "diverged", f"the loss was not finite in epoch {self.at.epochs + 1}")
            elif self.train.log_every and self._step % self.train.log_every == 0:
                targets = self.examples.y[member.order[member.tally.logged_rows : self.at.rows]]
                member.record.steps.append((self._step, member.tally.stretch(targets)))

    @property
    def _step(self) -> int:
        return self.at.epochs * self.steps_per_epoch + math.ceil(self.at.rows / self.train.batch_size)

    def _steps_to_take(self) -> int:
        size, every = self.train.batch_size, self.train.log_every
        left = math.ceil((len(self.examples) - self.at.rows) / size)
        fitting = max(1, CHUNK_BYTES // (size * self.examples.row_bytes))
        return min(self.chunk_steps, left, fitting, every - self._step % every if every else left)

    def _finish_epoch(self) -> None:
        validated = self.engine.evaluate(self.validation, self._tick)
        sampled = self.engine.evaluate(self.sample, self._tick)
        self._count_time()
        done, epoch = self.at, self.at.epochs + 1
        self.at = Position(epoch, earlier_seconds=done.earlier_seconds + done.seconds)
        timing = {"seconds": done.seconds, "examples_per_second": done.rows / done.training_seconds}
        results = zip(self.members, validated, sampled, strict=True)
        scored = [(member, self._record(member, first, second, timing)) for member, first, second in results]
        for member, found in scored:
            self._judge(member, found)
        self._obey(wait=self.supervised)
        # Save now if the next epoch would take the unsaved work past the limit.
        if monotonic() - self.saved_at + done.seconds * len(scored) >= self._save_seconds:
            self._save_all()

    def _record(self, member: Member, validated: Outputs, sampled: Outputs, timing: Scores) -> Scores:
        epoch, threshold = self.at.epochs, member.threshold(validated, self.validation.y)
        sample = member.scores(sampled, self.sample.y, threshold)
        running = member.tally.total(self.examples.y[member.order], threshold)
        validation = member.scores(validated, self.validation.y, threshold)
        assert validated.losses is not None
        found = {
            # A custom step may report less than is asked for; the sample's score stands in.
            **(sample | running),
            **{f"val_{name}": value for name, value in validation.items()},
            **{f"train_{name}": value for name, value in sample.items()},
            "val_loss_sem": float(validated.losses.std(dtype=np.float64))
            / math.sqrt(max(1, len(self.validation) - 1)),
            **timing,
        }
        if member.is_best(epoch, found):
            member.best = State(epoch, self.engine.weights(self.members.index(member)), threshold)
        if self.train.stop_stuck:
            member.note_chance(validated, self.validation.y)
        self.outbox.send(EpochDone(member.trial, epoch, found, member.record.steps))
        member.tally, member.record.steps = Tally(member.names), []
        return found

    def _judge(self, member: Member, found: Scores) -> None:
        epoch = self.at.epochs
        if not (math.isfinite(found["loss"]) and math.isfinite(found["val_loss"])):
            self._end(member, "diverged", f"the loss was not finite after epoch {epoch}")
        elif epoch >= self.train.epochs:
            self._end(member, "complete")
        elif self.train.stop_stuck and (reason := member.stuck(epoch)):
            self._end(member, "pruned", reason)
        elif reason := member.out_of_patience(epoch):
            self._end(member, "complete", reason)

    def _obey(self, wait: bool = False) -> None:
        stops = self.outbox.stops(wait) if self.members else {}
        for member in [member for member in self.members if member.trial in stops]:
            if stops[member.trial] == "pause":
                self._save(member)
            self._end(member, "paused" if stops[member.trial] == "pause" else "pruned")

    def _tick(self) -> None:
        self._progress()
        if self.outbox.stops().keys() >= {member.trial for member in self.members}:
            raise _AllStopped

    def _progress(self) -> None:
        if monotonic() - self.heard_at >= PROGRESS_SECONDS:
            self.heard_at = monotonic()
            for member in self.members:
                self.outbox.send(Progress(member.trial, self.at.rows / len(self.examples)))

    def _count_time(self) -> None:
        before, self.clock = self.clock, monotonic()
        self.at.seconds += (self.clock - before) / max(1, len(self.members))

    def _mind_time(self) -> None:
        self._count_time()
        limit = self.train.timeout
        if limit and self.at.earlier_seconds + self.at.seconds > limit:
            for member in list(self.members):
                self._end(member, "failed", f"timed out: still training after {limit:g} s (train.timeout)")
        allowed = max(self._save_seconds, 0 if self.at.epochs > self.saved_epochs else PART_WAY_SECONDS)
        if self.clock - self.saved_at >= allowed:
            self._save_all()

    @property
    def _save_seconds(self) -> float:
        others = (len(self.members) - 1) * self.parameters
        return max(CHECKPOINT_SECONDS, others / STACK_PARAMETERS_PER_SECOND)

    def _save_all(self) -> None:
        for member in self.members:
            self._save(member)
        self.saved_at, self.saved_epochs = monotonic(), self.at.epochs

    def _save(self, member: Member) -> None:
        place = self.members.index(member)
        best = member.best or State(0, self.engine.weights(place))
        saved = member.checkpoint(self.at.epochs, asdict(self.at), self.engine.state(place), best)
        self.outbox.send_later(lambda: Checkpoint(member.trial, saved.epochs, state.write(saved)))

    def _end(self, member: Member, how: Any, reason: str | None = None) -> None:
        self.engine.drop(self.members.index(member))
        self.members = [other for other in self.members if other is not member]
        best = member.best if how in ("complete", "pruned") else None
        self.outbox.end(
            member.trial, lambda: Ended(member.trial, how, reason, state.write(best) if best else None)
        )


def _constant(member: Member, outputs: Any, examples: Examples) -> Scores:
    """The scores of giving every row the same answer."""
    learner, answers = member.learner, np.repeat(outputs, len(examples), axis=0)
    predictions, losses = learner.predictions(answers), learner.row_losses(examples.y, answers)
    return member.scores(Outputs(np.asarray(predictions), np.asarray(losses)), examples.y)
