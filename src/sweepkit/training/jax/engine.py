"""The engine: a stack's variables live on the device, with one lane of each array for each member."""

import math
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from time import monotonic
from typing import Any

import jax
import numpy as np

from sweepkit.data.prepared import Array
from sweepkit.spec.settings import Family
from sweepkit.training import inference
from sweepkit.training.engine import Batches, Outputs
from sweepkit.training.feed import Examples
from sweepkit.training.jax import layers
from sweepkit.training.jax.devices import upload
from sweepkit.training.jax.program import Block, program_for
from sweepkit.training.jax.resident import Rows, dense_pieces, fetched, resident
from sweepkit.training.learner import Learner

BLOCK_STEPS = 128
BLOCK_BYTES = 2**25
NARROWING_SECONDS = 5.0
"""About what it costs to compile for a narrower stack. Idle lanes are given up once they have wasted as much."""

_COMPILER = ThreadPoolExecutor(1)


class StackEngine:
    def __init__(self, learners: list[Learner], trains: bool = True) -> None:
        for learner in learners:
            learner.compile()
        self._learners = list(learners)
        self._info = learners[0].info
        tunable = isinstance(learners[0].settings.model, Family)
        knobs = layers.knobs([learner.model for learner in learners]) if tunable else {}
        self._arrange([learner.variables() for learner in learners], knobs)
        self._compiling: Future[Any] | None = None
        if trains:
            self._compile_ahead()

    def _compile_ahead(self) -> None:
        """Compile the steps in another thread, while the untrained models are scored."""
        first, members = self._learners[0], len(self._learners)
        assert first.examples is not None
        size = first.settings.train.batch_size
        rows = np.zeros((members, min(size, len(first.examples))), np.int32)
        transforms = np.zeros((*rows.shape, 8), np.float32) if first.augment else None
        data, block = next(self._blocks(Batches(first.examples, rows, size, [], transforms)))
        rates = np.zeros(members, np.float32)
        lowered = self._program.train.lower(self._on_device(), self._knobs, rates, data, block)
        self._compiling = _COMPILER.submit(lowered.compile)

    def _arrange(self, states: list[dict[str, Any]], knobs: dict[str, Array]) -> None:
        """Give each member a lane. Its values wait on the host until a computation needs them."""
        self._width = len(states)
        self._program = program_for(self._learners[0], self._width, knobs)
        self._knobs = upload(knobs)
        self._lanes = list(range(self._width))
        self._host = {
            name: np.stack([np.asarray(one[name]) for one in states]) for name in self._program.names
        }
        self._device: dict[str, Any] = {}
        self._wasted = 0.0

    def train(self, batches: Batches) -> list[Outputs]:
        if self._compiling:
            self._compiling.result()
        if self._wasted > NARROWING_SECONDS:
            knobs = {name: np.asarray(values)[self._lanes] for name, values in self._knobs.items()}
            self._arrange([self.state(member) for member in range(len(self._lanes))], knobs)
        began, state, pieces = monotonic(), self._on_device(), []
        rates = self._by_lane(np.array(batches.rates, np.float32))
        for data, block in self._blocks(batches):
            state, found = self._program.train(state, self._knobs, rates, data, block)
            found.copy_to_host_async()
            pieces.append((found, block.count))
            # Streamed blocks must not pile up on the card.
            pieces[max(0, len(pieces) - 3)][0].block_until_ready()
        self._device, self._host = state, {}
        outputs = self._outputs([np.asarray(found)[:, :count] for found, count in pieces])
        self._wasted += (monotonic() - began) * (1 - len(self._lanes) / self._width)
        return outputs

    def _blocks(self, batches: Batches) -> Iterator[tuple[Rows, Block]]:
        examples, lanes = batches.examples, self._by_lane(batches.rows)
        transforms = None if batches.transforms is None else self._by_lane(batches.transforms)
        for span, steps, size in self._spans(batches):
            rows, count = _filled(lanes[:, span], steps, size), span.stop - span.start
            changes = None if transforms is None else _filled(transforms[:, span], steps, size)
            if examples.key:
                yield resident(examples), Block(rows, changes, count)
            else:
                places = np.arange(rows.size, dtype=np.int32).reshape(rows.shape)
                yield fetched(examples, rows.ravel()), Block(places, changes, count)

    def _spans(self, batches: Batches) -> Iterator[tuple[slice, int, int]]:
        """Each block's part of the rows, with the steps that it has room for and their size."""
        examples, size, total = batches.examples, batches.size, batches.rows.shape[1]
        row_values = self._info.outputs + (0 if examples.key else math.prod(self._info.input_shape))
        fitting = max(1, BLOCK_BYTES // (4 * row_values * size * self._width))
        steps = min(BLOCK_STEPS, fitting, math.ceil(len(examples) / size))
        whole = total if self._program.pads else total - total % size
        for start in range(0, whole, steps * size):
            yield slice(start, min(start + steps * size, whole)), steps, size
        if whole < total:
            yield slice(whole, total), 1, total - whole

    def evaluate(self, examples: Examples, tick: Callable[[], None]) -> list[Outputs]:
        most = inference.batch_rows(self._info) // math.ceil(self._width / 4)
        size, pieces = max(1, min(most, self._info.rows["validation"])), []
        for x, y in dense_pieces(examples, size):
            pieces.append(self._program.score(self._on_device(), x, y))
            # The card works on one piece while the next is read, and never falls further behind.
            pieces[max(0, len(pieces) - 2)].block_until_ready()
            tick()
        return self._outputs([np.concatenate(jax.device_get(pieces), 1)[:, : len(examples)]])

    def weights(self, member: int) -> list[Array]:
        return [self._on_host(name)[self._lanes[member]].copy() for name in self._program.weights]

    def state(self, member: int) -> dict[str, Array]:
        return {name: np.array(self._on_host(name)[self._lanes[member]]) for name in self._program.names}

    def load(self, member: int, state: dict[str, Array]) -> None:
        for name in self._program.names:
            self._host[name] = np.require(self._on_host(name), requirements="W")
            self._host[name][self._lanes[member]] = state[name]
        self._device = {}

    def drop(self, member: int) -> None:
        del self._lanes[member], self._learners[member]

    def _on_device(self) -> dict[str, Any]:
        self._device = self._device or upload(self._host)
        return self._device

    def _on_host(self, name: str) -> Array:
        """One transfer serves every member."""
        if name not in self._host:
            self._host[name] = np.asarray(self._device[name])
        return self._host[name]

    def _by_lane(self, values: Array) -> Array:
        """An idle lane follows the first member, and nobody looks at what comes of it."""
        members = np.zeros(self._width, int)
        members[self._lanes] = range(len(self._lanes))
        return values[members]

    def _outputs(self, pieces: list[Array]) -> list[Outputs]:
        found = np.concatenate(pieces, 1)
        return [Outputs(found[lane, :, 1:], found[lane, :, 0].copy()) for lane in self._lanes]


def _filled(values: Array, steps: int, size: int) -> Array:
    """From (members, rows, ...) to (steps, members, size, ...), the last row repeated to fill the room."""
    places = np.minimum(np.arange(steps * size), values.shape[1] - 1).reshape(steps, size)
    return values[:, places].swapaxes(0, 1)
