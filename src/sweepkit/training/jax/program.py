"""The compiled computations of a stack: many optimizer steps in one loop, and the scoring of rows."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from sweepkit.spec.settings import Family
from sweepkit.training.jax import layers
from sweepkit.training.jax.recent import Recent
from sweepkit.training.jax.resident import Rows
from sweepkit.training.learner import Learner

Values = dict[str, Any]
"""By name. Outside a single member's step, each array's first axis is over the members."""


class Block(NamedTuple):
    """Steps to take in one call. It has room for a fixed number, so that one compilation serves any."""

    rows: Any
    """(steps, members, batch size)."""
    transforms: Any
    count: Any
    """How many of each member's rows are real."""


class Program:
    """Traces one learner's model for every member, so that model must not be used for anything else."""

    def __init__(self, learner: Learner, width: int) -> None:
        self._learner, self._model, self._width = learner, learner.model, width
        family = learner.settings.model
        self.pads = isinstance(family, Family) and not family.batch_norm
        """Whether a short batch may be filled up with rows of no weight, which saves compiling for its size."""
        if isinstance(family, Family):
            layers.adapt(self._model, stacked=width > 1)
        model, names = self._model, {id(variable): name for name, variable in learner.variables().items()}
        groups = model.trainable_variables, model.non_trainable_variables, model.optimizer.variables
        self._groups = [[names[id(variable)] for variable in group] for group in groups]
        self.names = [name for group in self._groups for name in group]
        self.weights = [names[id(weight)] for weight in model.weights]
        self._rate = None if learner.precompiled else names[id(model.optimizer.learning_rate)]
        self.train = jax.jit(self._train, donate_argnums=0)
        self.score = jax.jit(self._score)

    def _train(
        self, state: Values, knobs: Values, rates: Any, data: Rows, block: Block
    ) -> tuple[Values, Any]:
        size = block.rows.shape[2]

        def step(i: Any, carried: tuple[Values, Any]) -> tuple[Values, Any]:
            real = i * size + jnp.arange(size) < block.count
            batch = jax.tree.map(lambda steps: steps[i], (block.rows, block.transforms))
            state, found = self._for_each(
                lambda *own: self._step(data, real, *own), carried[0], knobs, *batch
            )
            return state, carried[1].at[i].set(found)

        if self._rate:
            state = state | {self._rate: rates}
        found = jnp.zeros((*block.rows.shape, 1 + self._learner.info.outputs), jnp.float32)
        state, found = jax.lax.fori_loop(0, -(-block.count // size), step, (state, found))
        return state, found.swapaxes(0, 1).reshape(self._width, -1, found.shape[-1])

    def _step(self, data: Rows, real: Any, state: Values, knobs: Values, rows: Any, transforms: Any) -> Any:
        learner, model = self._learner, self._model
        layers.turn(model, knobs)
        x, y = data.take(rows)
        weights = learner.row_weights(y)
        if self.pads:
            weights = real * (len(real) / real.sum()) * (1 if weights is None else weights)
        trainable, fixed, optimizer = ([state[name] for name in group] for group in self._groups)
        metrics = [jnp.zeros(variable.shape, variable.dtype) for variable in model.metrics_variables]
        batch = learner.inputs(x, transforms), learner.targets(y), weights
        gradients, (_, outputs, fixed, _) = jax.grad(model.compute_loss_and_updates, has_aux=True)(
            trainable, fixed, metrics, *batch, training=True, optimizer_variables=optimizer
        )
        trainable, optimizer = model.optimizer.stateless_apply(optimizer, gradients, trainable)
        return dict(zip(self.names, (*trainable, *fixed, *optimizer), strict=True)), self._found(y, outputs)

    def _score(self, state: Values, x: Any, y: Any) -> Any:
        def score(own: Values) -> Any:
            trainable, fixed, _ = ([own[name] for name in group] for group in self._groups)
            return self._found(y, self._model.stateless_call(trainable, fixed, self._learner.inputs(x))[0])

        return self._for_each(score, state)

    def _found(self, y: Any, outputs: Any) -> Any:
        """For each row, its loss and then its predictions."""
        return jnp.column_stack([self._learner.row_losses(y, outputs), self._learner.predictions(outputs)])

    def _for_each(self, function: Callable[..., Any], *arguments: Any) -> Any:
        if self._width > 1:
            return jax.vmap(function)(*arguments)
        # A user's layers, and cuDNN's, may have no rule for `vmap`.
        return jax.tree.map(lambda one: one[None], function(*jax.tree.map(lambda one: one[0], arguments)))


_programs: Recent[Program] = Recent(4)


def program_for(learner: Learner, width: int, knobs: Values) -> Program:
    """A family's program serves later jobs of its shape. Other models can differ in ways that settings hide."""
    if not isinstance(learner.settings.model, Family):
        return Program(learner, width)
    key = learner.settings.shape_key(), repr(learner.info), repr(learner.class_weights), width, tuple(knobs)
    return _programs.get(key, lambda: Program(learner, width))
