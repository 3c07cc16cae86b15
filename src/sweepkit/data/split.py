"""Which rows train and which are held out. Copies, and the rows of a group, stay on one side."""

from dataclasses import dataclass

import numpy as np

from sweepkit.data.prepared import Array, Part
from sweepkit.data.rows import Dataset, Rows
from sweepkit.data.sources import HELD_OUT
from sweepkit.errors import InputError
from sweepkit.phrases import counted
from sweepkit.spec.settings import Data

DEFAULT_VALIDATION = 0.2


@dataclass(frozen=True)
class Selection:
    rows: Rows
    chosen: Array


def split(dataset: Dataset, strata: Array, data: Data, seed: int, notes: list[str]) -> dict[Part, Selection]:
    """The three parts. Training rows are shuffled so that every prefix is a stratified sample."""
    source, random = dataset.parts["train"], np.random.default_rng(seed % 2**64)
    copies = _equal_rows_are_copies(dataset)
    pool = np.arange(len(source))
    parts: dict[Part, Selection] = {}
    for part in HELD_OUT:
        if given := dataset.parts.get(part):
            parts[part] = Selection(given, np.arange(len(given)))
            pool = _without(source, pool, given, part, copies, bool(data.group), notes)
    # Equal measurements of two patients are no copies, and would chain all the groups into one.
    linked = copies and not (dataset.kind == "features" and source.groups is not None)
    units, total = _units(source, linked), len(pool)
    for part in HELD_OUT:
        if part not in parts:
            count = _row_count(part, getattr(data, part), total, len(pool))
            order = None if source.order is None else source.order[pool]
            held = _hold_out(units[pool], strata[pool], order, count, random)
            if abs(held.sum() - count) > count / 4:
                notes.append(
                    f"The {part} set has {counted(int(held.sum()))}, not {count:,}, "
                    "because copies and groups stay whole."
                )
            parts[part], pool = Selection(source, pool[held]), pool[~held]
    shuffled = _interleave(strata[pool], np.ones(len(pool), int), random, keep_one=False)
    return {
        "train": Selection(source, pool[shuffled]),
        "validation": parts["validation"],
        "test": parts["test"],
    }


def training_rows(train: Array, size: float | str) -> Array:
    """The subset for a `train_size`."""
    if isinstance(size, str):
        return train
    count = size if isinstance(size, int) else max(1, round(size * len(train)))
    if count > len(train):
        raise InputError(
            f"`data.train_size` is {count:,}, but there are {counted(len(train), 'training row')}. "
            "Lower it, or write `all`."
        )
    return train[:count]


def _row_count(part: Part, amount: float | None, total: int, left: int) -> int:
    amount = amount or (DEFAULT_VALIDATION if part == "validation" else 0)
    count = amount if isinstance(amount, int) else max(1, round(amount * total))
    if count >= left:
        raise InputError(
            f"`data.{part}` holds out {counted(count)} of {left:,}, which leaves none to train on. "
            "Lower it, or give more rows."
        )
    return count


def _equal_rows_are_copies(dataset: Dataset) -> bool:
    """Where a few columns can take only a few values, equal rows are separate observations, not copies."""
    identity = dataset.parts["train"].identity
    return dataset.kind != "features" or len(np.unique(identity)) > len(identity) / 4


def _without(
    source: Rows, pool: Array, given: Rows, part: Part, copies: bool, groups: bool, notes: list[str]
) -> Array:
    """The pool less the rows that would give away a supplied part."""
    rules = [(source.identity, given.identity, f"also in the {part} set")] if copies else []
    if groups and source.groups is not None and given.groups is not None:
        rules.append((source.groups, given.groups, f"of a group that is in the {part} set"))
    for ours, theirs, reason in rules:
        shared = np.isin(ours[pool], theirs)
        if shared.all():
            raise InputError(f"Every training row is {reason}. Give `data.{part}` other rows, or a fraction.")
        if shared.any():
            notes.append(f"Removed {counted(int(shared.sum()), 'training row')} {reason}.")
        pool = pool[~shared]
    return pool


def _units(rows: Rows, copies: bool) -> Array:
    """A number for each row, shared by rows that must not be parted."""
    if rows.groups is None:
        return _numbered(rows.identity) if copies else np.arange(len(rows))
    groups = _numbered(rows.groups)
    if not copies:
        return groups
    from scipy.sparse import coo_array, csgraph

    links = coo_array(
        (np.ones(len(rows)), (groups, _numbered(rows.identity) + len(rows))), (2 * len(rows),) * 2
    )
    units: Array = csgraph.connected_components(links, directed=False)[1][groups]
    return units


def _numbered(keys: Array) -> Array:
    """Numbers from 0 in order of first appearance, so that a split does not depend on the hashes."""
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[inverse]


def _hold_out(
    units: Array, strata: Array, order: Array | None, count: int, random: np.random.Generator
) -> Array:
    """A mask of whole units with as nearly `count` rows as they allow."""
    if not count:
        return np.zeros(len(units), bool)
    _, units, sizes = np.unique(units, return_inverse=True, return_counts=True)
    if len(sizes) < 2:
        raise InputError(
            "The rows cannot be split: all are copies of each other or belong to one group. "
            "Give more varied rows, or set `data.group: none`."
        )
    if order is None:
        # A unit of mixed labels counts towards its rarest, which is the hardest to spread.
        rarity = np.argsort(np.argsort(np.bincount(strata), kind="stable"))
        rarest = np.full(len(sizes), len(rarity))
        np.minimum.at(rarest, units, rarity[strata])
        taken = _fill(_interleave(rarest, sizes, random, keep_one=True)[:-1], sizes, count)
    else:
        latest = np.zeros(len(sizes), int)
        np.maximum.at(latest, units, np.argsort(np.argsort(order, kind="stable")))
        queue = np.argsort(-latest)[:-1]
        taken = queue[: np.searchsorted(np.cumsum(sizes[queue]), count) + 1]
    return np.isin(units, taken)


def _interleave(strata: Array, sizes: Array, random: np.random.Generator, keep_one: bool) -> Array:
    """A random order in which each stratum is spread evenly, and has a member at the very front.

    With `keep_one` it has one at the very end too, so that taking a prefix leaves some of every stratum.
    """
    shuffled = random.permutation(len(strata))
    grouped = shuffled[np.argsort(strata[shuffled], kind="stable")]
    _, first, members = np.unique(strata[grouped], return_index=True, return_counts=True)
    before = np.cumsum(sizes[grouped]) - sizes[grouped]
    totals = np.add.reduceat(sizes[grouped], first)
    place = (before - np.repeat(before[first], members) + sizes[grouped] / 2) / np.repeat(totals, members)
    place[first] -= 1
    if keep_one:
        place[first + members - 1] = 1
    return grouped[np.lexsort((random.random(len(place)), place))]


def _fill(queue: Array, sizes: Array, count: int) -> Array:
    """Units from the front of the queue, passing over those too large for the room that is left."""
    smallest, taken = queue[[np.argmin(sizes[queue])]], []
    while len(queue := queue[sizes[queue] <= count]):
        fitting = np.searchsorted(np.cumsum(sizes[queue]), count, side="right")
        taken.append(queue[:fitting])
        count, queue = count - sizes[queue[:fitting]].sum(), queue[fitting:]
    return np.concatenate(taken) if taken else smallest
