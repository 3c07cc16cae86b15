"""Read a spec's sources, whatever their form, into one dataset."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from sweepkit.data.arrays import read_npz, unpadded_hashes
from sweepkit.data.folders import read_pictures, read_texts
from sweepkit.data.keys import fingerprint
from sweepkit.data.prepared import Kind, Part
from sweepkit.data.rows import Dataset, Reader, Rows
from sweepkit.data.sources import HELD_OUT, array_kind, data_of, form, supplied
from sweepkit.errors import InputError
from sweepkit.spec.settings import NAMED_SETS, Data, Settings, Source


def load(settings: Settings, reader: Reader) -> Dataset:
    data = data_of(settings)
    dataset = _main(settings, reader)
    if "train" not in dataset.parts:
        raise InputError(f"{data.source} has no training rows.")
    for part in HELD_OUT:
        if getattr(data, part) is not None and part in dataset.parts:
            del dataset.parts[part]
            reader.notes.append(f"The source's own {part} part is not used, because `data.{part}` is set.")
    for part, source in supplied(data).items():
        dataset.parts[part] = _held_out(part, source, data, dataset, reader)
    if dataset.layout and dataset.kind:
        from sweepkit.data.tables import identify_copies

        identify_copies(dataset, dataset.layout)
    return dataset


def _main(settings: Settings, reader: Reader) -> Dataset:
    data = data_of(settings)
    content = fingerprint(data.source)
    source_form = form(data.source, content)
    if source_form == "table":
        from sweepkit.data.tables import table_dataset

        return table_dataset(data, reader)
    for key in ("target", "text", "columns", "delimiter", "group", "order_by", "features", "ignore"):
        if getattr(data, key):
            raise InputError(f"`data.{key}` is for tables, but {data.source} has no columns. Remove it.")
    kind: Kind | None = "image" if source_form == "pictures" else None
    if source_form == "arrays":
        kind = array_kind(settings, content)
    return Dataset(kind, _parts(data, data, kind, None, reader))


def _held_out(part: Part, source: Source, data: Data, main: Dataset, reader: Reader) -> Rows:
    source_form = form(source.source, fingerprint(source.source))
    if source_form == "table" and (main.layout or main.kind is None):
        from sweepkit.data.tables import held_out_table

        return held_out_table(source, main.layout, reader)
    if (
        source_form == "table"
        or (source_form == "texts") != (main.kind is None)
        or (main.layout and main.kind)
    ):
        raise InputError(f"`data.{part}` ({source.source}) must hold the same kind of rows as `data.source`.")
    parts = _parts(source, data, main.kind, main.parts["train"], reader)
    for name in (part, *HELD_OUT, "train"):
        if name in parts:
            return parts[name]
    raise InputError(f"{source.source} has no rows. An .npz file needs arrays named x_test and y_test.")


def _parts(
    source: Source, data: Data, kind: Kind | None, like: Rows | None, reader: Reader
) -> dict[Part, Rows]:
    path, source_form = Path(source.source), form(source.source, fingerprint(source.source))
    if source.source in NAMED_SETS:
        from sweepkit.data.named import read_named

        parts = read_named(source.source, reader)
    elif source_form == "arrays":
        parts = read_npz(path, reader.scratch)
        if kind == "tokens":
            return {part: replace(rows, identity=unpadded_hashes(rows.x)) for part, rows in parts.items()}
    elif source_form == "texts":
        return read_texts(source, reader)
    elif kind == "image" and (like is None or like.x.dtype == np.uint8):
        return read_pictures(path, data.image_size, like, reader)
    else:
        raise InputError(f"{path} holds pictures, but the training rows are not uint8 pictures.")
    if kind == "image" and data.image_size:
        return {part: _resized(rows, data.image_size, reader) for part, rows in parts.items()}
    return parts


def _resized(rows: Rows, size: list[int], reader: Reader) -> Rows:
    from sweepkit.data.pictures import decode_all

    channels = (*rows.x.shape, 1)[3]
    if rows.x.dtype != np.uint8 or channels > 4:
        raise InputError(
            "`data.image_size` needs uint8 pictures, channels last. Resize these before saving them."
        )
    return replace(rows, x=decode_all(rows.x, (size[0], size[-1], channels), reader))
