"""Stock `model.fit` as an engine: the measure of the tuned ones, and the path for models that they cannot run."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import keras
import numpy as np

from sweepkit.data.prepared import Array
from sweepkit.jobs import Scores
from sweepkit.training import inference
from sweepkit.training.engine import Batches, Outputs
from sweepkit.training.feed import Examples
from sweepkit.training.learner import Learner

PLAIN_LOSS = "plain_loss"


class FitEngine:
    """A stack of one."""

    def __init__(self, learner: Learner) -> None:
        self.learner, self.model = learner, learner.model
        learner.compile(metrics=_metrics(learner))
        # `fit` resets the metrics at each call, and an epoch here is many calls.
        self._reset_metrics = self.model.reset_metrics
        self.model.reset_metrics = lambda: None

    def train(self, batches: Batches) -> list[Outputs]:
        if not self.learner.precompiled:
            self.model.optimizer.learning_rate = batches.rates[0]
        transforms = None if batches.transforms is None else batches.transforms[0]
        dataset = _Dataset(self.learner, batches.examples.take(batches.rows[0]), batches.size, transforms)
        history = self.model.fit(dataset, shuffle=False, verbose=0).history
        return [Outputs(logs=_scores({name: values[-1] for name, values in history.items()}))]

    def evaluate(self, examples: Examples, tick: Callable[[], None]) -> list[Outputs]:
        self._reset_metrics()
        outputs = inference.evaluate(self.learner, examples, tick)
        if self.learner.own_metrics or self.learner.own_loss:
            dataset = _Dataset(
                self.learner, examples, inference.batch_rows(self.learner.info), weighted=False
            )
            logs = _scores(self.model.evaluate(dataset, verbose=0, return_dict=True))
            self._reset_metrics()
            outputs = replace(outputs, logs=logs)
        return [outputs]

    def weights(self, member: int) -> list[Array]:
        return list(self.model.get_weights())

    def state(self, member: int) -> dict[str, Array]:
        return {
            name: np.asarray(variable.value).copy() for name, variable in self.learner.variables().items()
        }

    def load(self, member: int, state: dict[str, Array]) -> None:
        # Metrics, and the optimizer of a custom step, get their variables from a first step.
        info = self.learner.info
        x = np.ones((1, *info.input_shape), np.int32 if info.kind == "tokens" else np.float32)
        self.train(Batches(Examples(x, np.zeros(1, np.int32)), np.zeros((1, 1), np.int32), 1, [0.0]))
        for name, variable in self.learner.variables().items():
            variable.assign(state.get(name, np.zeros(variable.shape, variable.dtype)))

    def drop(self, member: int) -> None:
        """Nothing is left to train."""


class _Dataset(keras.utils.PyDataset):  # type: ignore[misc]
    def __init__(
        self,
        learner: Learner,
        examples: Examples,
        size: int,
        transforms: Array | None = None,
        weighted: bool = True,
    ) -> None:
        super().__init__()
        self.learner, self.examples, self.size = learner, examples, size
        self.transforms, self.weighted = transforms, weighted

    def __len__(self) -> int:
        return -(-len(self.examples) // self.size)

    def __getitem__(self, step: int) -> tuple[Array, ...]:
        rows = np.arange(step * self.size, min((step + 1) * self.size, len(self.examples)))
        batch, learner = self.examples.take(rows), self.learner
        x = learner.inputs(
            inference.dense(batch.x), None if self.transforms is None else self.transforms[rows]
        )
        weights = learner.row_weights(batch.y) if self.weighted else None
        return tuple(np.asarray(part) for part in (x, learner.targets(batch.y), weights) if part is not None)


def _metrics(learner: Learner) -> list[Any]:
    """Keras's own `loss` includes penalties and class weights, and these do not."""
    loss = learner.loss.call if isinstance(learner.loss, keras.Loss) else learner.loss
    plain = keras.metrics.MeanMetricWrapper(lambda y, outputs: loss(y, outputs), name=PLAIN_LOSS)
    if learner.info.task == "regression":
        return [plain, "mae", keras.metrics.RootMeanSquaredError("rmse")]
    return [plain, "accuracy"]


def _scores(logs: dict[str, Any]) -> Scores:
    scores = {name: float(value) for name, value in logs.items() if np.ndim(value) == 0}
    if PLAIN_LOSS in scores:
        scores["loss"] = scores.pop(PLAIN_LOSS)
    return scores
