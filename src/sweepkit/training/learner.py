"""A trial's model, with what every engine must know to train and score it. The tensor code suits any backend."""

from functools import cached_property
from typing import Any

import keras
import numpy as np
from keras import ops
from keras.src.random.seed_generator import global_seed_generator

from sweepkit.data.prepared import Array, DataInfo
from sweepkit.data.target import label_key
from sweepkit.errors import InvalidTrial
from sweepkit.models.builder import ends_linear, has_own_loss, has_own_steps, output_shape
from sweepkit.spec.settings import Augment, Settings
from sweepkit.training.feed import Examples

UNIT_POWERS = {"mean_squared_error": 2, "mean_absolute_error": 1, "huber": 1, "log_cosh": 1}
"""How these losses grow with the target's unit."""
ACCURACIES = ("accuracy", "acc")


class Learner:
    def __init__(
        self, model: keras.Model, settings: Settings, info: DataInfo, examples: Examples | None = None
    ):
        """`examples`, the training rows, are needed only by an engine."""
        self.model, self.settings, self.info, self.examples = model, settings, info, examples
        self.precompiled: bool = model.compiled
        self.own_steps, self.own_loss = has_own_steps(model), has_own_loss(model)
        self.own_metrics = self.precompiled and _has_own_metrics(model)
        self.width = output_shape(model, info)[-1]
        self.loss = self._loss()
        self.class_weights = None if examples is None else _class_weights(settings, info, examples.y)

    def compile(self, **options: Any) -> None:
        """Compile from `train`, unless the builder did, and create the optimizer's variables."""
        if not self.model.compiled:
            train = self.settings.train
            optimizer = keras.optimizers.get(
                {"class_name": train.optimizer, "config": {"learning_rate": train.learning_rate}}
            )
            weight = None if self.loss_weight == 1 else self.loss_weight
            self.model.compile(optimizer, self.loss, loss_weights=weight, **options)
        if self.model.optimizer and not self.model.optimizer.built:
            self.model.optimizer.build(self.model.trainable_variables)

    def variables(self) -> dict[str, keras.Variable]:
        """Everything that training changes, under the names that a checkpoint uses."""
        model = self.model
        groups = {
            "model": model.variables,
            "optimizer": model.optimizer.variables if model.optimizer else [],
            "metrics": model.metrics_variables,
            "random": [global_seed_generator().state],
        }
        return {f"{name}/{i}": variable for name, group in groups.items() for i, variable in enumerate(group)}

    def inputs(self, x: Any, transforms: Any = None) -> Any:
        """Stored rows as the model takes them."""
        if keras.backend.standardize_dtype(x.dtype) == "uint8":
            x = ops.cast(x, "float32") * np.float32(1 / 255)
        if transforms is not None:
            x = ops.image.affine_transform(x, transforms, fill_mode="nearest")
        return x

    def targets(self, y: Any) -> Any:
        """Stored targets as the loss takes them."""
        if self.width == 1:
            return ops.expand_dims(ops.cast(y, "float32"), -1)
        stock = _function(self.loss).__module__.startswith("keras.")
        wants_one_hot = stock and self.info.task == "classification" and "sparse" not in self._loss_name
        return ops.one_hot(y, self.width) if wants_one_hot else y

    def row_weights(self, y: Any) -> Any:
        return None if self.class_weights is None else ops.take(self.class_weights, y)

    def row_losses(self, y: Any, outputs: Any) -> Any:
        """Each row's loss, with no penalty and no class weight."""
        function = self.loss.call if isinstance(self.loss, keras.Loss) else self.loss
        if keras.backend.standardize_dtype(outputs.dtype) != "float32":
            outputs = ops.cast(outputs, "float32")
        losses = function(self.targets(y), outputs)
        if len(losses.shape) > 1:
            return ops.mean(losses, axis=tuple(range(1, len(losses.shape))))
        return losses if len(losses.shape) else losses + ops.zeros_like(y, "float32")

    def predictions(self, outputs: Any) -> Any:
        """The model's outputs in the form that `scores` takes."""
        outputs = ops.cast(outputs, "float32")
        if self._gives_logits:
            outputs = ops.softmax(outputs) if self.width > 1 else ops.sigmoid(outputs)
        return outputs[:, 1:] if self.width == 2 else outputs

    def trivial_outputs(self, targets: Array) -> Array:
        """One row of the best answer that ignores the input: the classes' shares, or the mean."""
        if self.info.task == "regression":
            return np.array([[self.info.target_mean]], np.float32)
        shares = np.maximum(np.bincount(targets, minlength=len(self.info.classes)) / len(targets), 1e-7)
        if self._gives_logits:
            shares = np.log(shares / shares[0])
        return shares[None, -self.width :].astype(np.float32)

    @cached_property
    def loss_weight(self) -> float:
        """Gives a regression's gradients, against penalties and epsilons, the size they have at unit variance."""
        if self.model.layers and self.model.layers[-1].name == "target_units":
            return float(self.info.target_scale ** -UNIT_POWERS.get(self._loss_name, 0))
        return 1.0

    @property
    def augment(self) -> Augment | None:
        data = self.settings.data
        return data.augment if data and self.info.kind == "image" and data.augment != Augment() else None

    @property
    def parameters(self) -> int:
        return sum(int(np.prod(weight.shape)) for weight in self.model.weights)

    @property
    def _loss_name(self) -> str:
        return str(getattr(_function(self.loss), "__name__", ""))

    @cached_property
    def _gives_logits(self) -> bool:
        declared = getattr(self.loss, "from_logits", False)
        return self.info.task == "classification" and (declared or ends_linear(self.model))

    def _loss(self) -> Any:
        if self.precompiled and self.model.loss:
            return keras.losses.get(keras.tree.flatten(self.model.loss)[0])
        entropy = "binary_crossentropy" if self.width == 1 else "sparse_categorical_crossentropy"
        name = self.settings.train.loss or (entropy if self.info.task == "classification" else "mse")
        try:
            loss = keras.losses.get(name)
        except ValueError as error:
            raise InvalidTrial(f"train.loss: Keras has no loss {name!r}") from error
        if getattr(_function(loss), "__name__", "").endswith("categorical_crossentropy"):
            if self.info.task == "regression":
                raise InvalidTrial(f"train.loss: {name} is for classes, and the target is a number")
            # Over the one output of two classes, a categorical loss would be constant.
            loss = keras.losses.get(entropy)
        if loss is keras.losses.get(entropy) and ends_linear(self.model):
            kind = (
                keras.losses.BinaryCrossentropy
                if self.width == 1
                else keras.losses.SparseCategoricalCrossentropy
            )
            return kind(from_logits=True)
        return loss


def _function(loss: Any) -> Any:
    return getattr(loss, "fn", loss)


def _has_own_metrics(model: keras.Model) -> bool:
    """Accuracy is recorded anyway."""
    compiled = model._compile_metrics
    listed = keras.tree.flatten([compiled._user_metrics, compiled._user_weighted_metrics]) if compiled else []
    return any(metric is not None and metric not in ACCURACIES for metric in listed)


def _class_weights(settings: Settings, info: DataInfo, targets: Array) -> Array | None:
    asked = settings.train.class_weight
    if asked is None:
        return None
    if asked == "balanced":
        counts = np.bincount(targets, minlength=len(info.classes))
        balanced: Array = len(targets) / (np.count_nonzero(counts) * np.maximum(counts, 1))
        return balanced.astype(np.float32)
    weights = {label_key(label): weight for label, weight in asked.items()}
    return np.array([weights.get(label_key(label), 1) for label in info.classes], np.float32)
