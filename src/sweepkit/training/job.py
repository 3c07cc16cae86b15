"""A job on Keras models: build each task's model, then train or score it."""

from collections.abc import Callable

import numpy as np

from sweepkit.data.prepared import Prepared
from sweepkit.errors import InvalidTrial
from sweepkit.jobs import Ended, Job, Progress, Task
from sweepkit.models.build import build
from sweepkit.models.user_code import importable
from sweepkit.training import state
from sweepkit.training.engines import open_engine, staging
from sweepkit.training.feed import Examples
from sweepkit.training.learner import Learner
from sweepkit.training.loop import Loop
from sweepkit.training.member import Member
from sweepkit.training.outbox import Outbox
from sweepkit.training.scoring import score


def run(job: Job, outbox: Outbox, fail: Callable[[int, BaseException], None]) -> None:
    """`fail` ends one trial, and the others go on. What is raised concerns all that are unfinished."""
    assert job.data is not None
    prepared, settings = Prepared(job.data), job.tasks[0].settings
    # A diverging trial's overflow is reported as such, not as numpy's warnings.
    with importable(settings, job.code), staging(settings, prepared), np.errstate(all="ignore"):
        if job.kind == "score":
            for task in job.tasks:
                _score(task, job, prepared, outbox)
            return
        members, checkpoints = [], []
        for task in job.tasks:
            try:
                saved = [state.read(task.state)] if task.state else []
                members.append(Member(task.trial, _learner(task, job, prepared)))
                checkpoints += saved
            except Exception as error:
                fail(task.trial, error)
        if members:
            engine = open_engine([member.learner for member in members])
            Loop(members, engine, prepared, outbox, job.supervised).run(checkpoints)


def _learner(task: Task, job: Job, prepared: Prepared) -> Learner:
    model = build(task.settings, prepared.info, job.code, prepared.embeddings())
    learner = Learner(model, task.settings, prepared.info, Examples.of(prepared, "train"))
    if job.constraints:
        from sweepkit.spec.constraints import broken

        if constraint := broken(job.constraints, task.settings, learner.parameters):
            raise InvalidTrial(
                f"with {learner.parameters:,} parameters it breaks the constraint {constraint}"
            )
    return learner


def _score(task: Task, job: Job, prepared: Prepared, outbox: Outbox) -> None:
    outbox.send(score(task, prepared, job.code, lambda: outbox.send(Progress(task.trial))))
    outbox.end(task.trial, lambda: Ended(task.trial, "complete"))
