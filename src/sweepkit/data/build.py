"""One preparation: read, split, fit on the training rows, and write every part."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from sweepkit.data import target
from sweepkit.data.arrays import Scaler, TokenIds
from sweepkit.data.encoder import Encoder, Transform, joined
from sweepkit.data.keys import embeddings_file, rows_key
from sweepkit.data.load import load
from sweepkit.data.prepared import BAG_ARRAYS, Array, DataInfo, Inputs, Part
from sweepkit.data.rows import Dataset, Progress, Reader
from sweepkit.data.sources import data_of
from sweepkit.data.split import Selection, split, training_rows
from sweepkit.data.vocabulary import FIRST_WORD, Vocabulary
from sweepkit.errors import InputError
from sweepkit.phrases import counted, listed
from sweepkit.spec.settings import Settings

REGRESSION_STRATA = 10


@dataclass(frozen=True)
class Divided:
    """What all the preparations of one source share."""

    dataset: Dataset
    task: target.Task
    classes: list[Any]
    parts: dict[Part, Selection]
    y: dict[Part, Array]
    notes: list[str]


_latest: dict[str, Divided] = {}
"""The source read last, so that a sweep over preprocessing values reads and tokenises it once."""


def build(settings: Settings, folder: Path, progress: Progress) -> None:
    divided = _remembered(settings, Reader(folder, progress))
    train, notes = divided.parts["train"], list(divided.notes)
    train = Selection(train.rows, training_rows(train.chosen, data_of(settings).train_size))
    parts: dict[Part, Selection] = {**divided.parts, "train": train}
    progress("Fitting", 0)
    transform = _fit(divided.dataset, train, settings, notes)
    if (vectors := embeddings_file(settings)) and isinstance(transform, Vocabulary):
        from sweepkit.data.embeddings import starting_vectors

        np.save(folder / "embeddings.npy", starting_vectors(Path(vectors), transform.terms, progress, notes))
    for part, selection in parts.items():
        count = len(selection.chosen)
        rows = selection.rows if count else train.rows
        _write(
            folder, part, _reported(transform.encode(rows.x, selection.chosen), part, count, progress), count
        )
        np.save(folder / f"{part}.y.npy", divided.y[part][:count])
    y = divided.y["train"][: len(train.chosen)].astype(float)
    info = DataInfo(
        kind=divided.dataset.kind or settings.text_as,
        task=divided.task,
        input_shape=transform.shape,
        rows={part: len(selection.chosen) for part, selection in parts.items()},
        classes=divided.classes,
        vocab_size=_vocab_size(transform),
        target_mean=0 if divided.classes else float(y.mean()),
        target_scale=1 if divided.classes else float(y.std()) or 1,
        notes=notes,
    )
    (folder / "info.json").write_text(json.dumps(asdict(info)))
    Encoder(info, transform, divided.dataset.layout).save(folder / "encoder.json")


def _remembered(settings: Settings, reader: Reader) -> Divided:
    key = rows_key(settings)
    if divided := _latest.get(key):
        return divided
    _latest.clear()
    divided = _divide(settings, reader)
    if rows_key(settings) == key:
        _latest[key] = divided
    return divided


def _divide(settings: Settings, reader: Reader) -> Divided:
    data, notes = data_of(settings), reader.notes
    reader.progress("Reading", 0)
    dataset = load(settings, reader)
    labels, task = dataset.parts["train"].labels, target.find_task(dataset, data, notes)
    if task == "regression":
        if data.positive is not None:
            raise InputError(
                f"`data.positive` is for two classes, but `{dataset.target}` is a number. Remove it."
            )
        ranks = np.argsort(np.argsort(target.amounts(labels, dataset.target), kind="stable"))
        strata = ranks * min(REGRESSION_STRATA, 1 + len(ranks) // 20) // len(ranks)
        parts = split(dataset, strata, data, settings.split_seed, notes)
        y = {part: target.amounts(one.rows.labels, dataset.target)[one.chosen] for part, one in parts.items()}
        return Divided(dataset, task, [], parts, y, notes)
    strata = target.positions(
        labels, target.find_classes(labels, np.arange(len(labels.codes)), data.positive)
    )
    parts = split(dataset, strata, data, settings.split_seed, notes)
    classes = target.find_classes(labels, parts["train"].chosen, data.positive)
    if len(classes) < 2:
        raise InputError(f"Every training row has the label {classes[0]}, so there is nothing to learn.")
    if (
        len(classes) == 2
        and data.positive is None
        and isinstance(classes[1], str)
        and not target.is_yes(classes[1])
    ):
        notes.append(f"The positive label is {classes[1]}; `data.positive` changes that.")
    parts = {part: _with_known_labels(part, one, classes, notes) for part, one in parts.items()}
    y = {part: target.positions(one.rows.labels, classes)[one.chosen] for part, one in parts.items()}
    return Divided(dataset, task, classes, parts, y, notes)


def _with_known_labels(part: Part, selection: Selection, classes: list[Any], notes: list[str]) -> Selection:
    labels = selection.rows.labels
    unknown = target.positions(labels, classes)[selection.chosen] < 0
    if unknown.any():
        names = listed(
            (labels.values[code] for code in np.unique(labels.codes[selection.chosen[unknown]])), 5
        )
        if unknown.all():
            raise InputError(
                f"No {part} row can be scored: their labels are {names}, but training has {listed(classes, 5)}. "
                "Spell the labels alike in both."
            )
        rows = counted(int(unknown.sum()), f"{part} row")
        notes.append(f"Left out {rows} whose label ({names}) never occurs in training.")
    return Selection(selection.rows, selection.chosen[~unknown])


def _fit(dataset: Dataset, train: Selection, settings: Settings, notes: list[str]) -> Transform:
    x, data = train.rows.x, data_of(settings)
    if dataset.kind is None:
        return Vocabulary.fit(x, train.chosen, data, bag=settings.text_as == "bag")
    if dataset.layout:
        from sweepkit.data.features import Features

        return Features.fit(x.take(train.chosen), dataset, dataset.layout, data, notes)
    return (
        TokenIds.fit(x, train.chosen)
        if dataset.kind == "tokens"
        else Scaler.fit(x, train.chosen, dataset.kind)
    )


def _vocab_size(transform: Transform) -> int:
    if isinstance(transform, Vocabulary) and transform.length:
        return FIRST_WORD + len(transform.terms)
    return transform.size if isinstance(transform, TokenIds) else 0


def _reported(pieces: Iterable[Inputs], part: Part, count: int, progress: Progress) -> Iterator[Inputs]:
    done = 0
    for piece in pieces:
        yield piece
        done += len(piece)
        progress(f"Encoding {part} rows", done / count if count else 1)


def _write(folder: Path, part: Part, pieces: Iterator[Inputs], count: int) -> None:
    first = next(pieces)
    if not isinstance(first, np.ndarray):
        bag = joined([first, *pieces])
        for name in BAG_ARRAYS:
            np.save(folder / f"{part}.{name}.npy", getattr(bag, name))
        return
    # Plain writes, because a full disk is an exception here but a fatal signal through a memory map.
    with (folder / f"{part}.x.npy").open("wb") as file:
        header = {"descr": first.dtype.str, "fortran_order": False, "shape": (count, *first.shape[1:])}
        np.lib.format.write_array_header_1_0(file, header)
        file.write(first.tobytes())
        file.writelines(np.asarray(piece).tobytes() for piece in pieces)
