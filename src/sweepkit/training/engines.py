"""Which engine trains which learners."""

from contextlib import AbstractContextManager, nullcontext

import keras

from sweepkit.data.prepared import Prepared
from sweepkit.spec.settings import Settings
from sweepkit.training.engine import Engine
from sweepkit.training.learner import Learner
from sweepkit.training.reference import FitEngine


def staging(settings: Settings, prepared: Prepared) -> AbstractContextManager[None]:
    """What the backend wants around a whole job."""
    if keras.backend.backend() != "jax":
        return nullcontext()
    from sweepkit.training.jax import devices

    return devices.staging(settings, prepared.path.parent / "compiled")


def open_engine(learners: list[Learner], trains: bool = True) -> Engine:
    """Only the model families, under JAX, come more than one at a time. Without `trains`, it will only score."""
    learner = learners[0]
    if keras.backend.backend() == "jax" and not (
        learner.model.run_eagerly or learner.own_steps or learner.own_metrics
    ):
        from sweepkit.training.jax.engine import StackEngine

        return StackEngine(learners, trains)
    if keras.backend.backend() == "tensorflow" and not learner.model.run_eagerly:
        from sweepkit.training.tensorflow.engine import TracedEngine

        return TracedEngine(learner)
    return FitEngine(learner)
