"""Read a spec's sources, whatever their form, into one dataset."""

from pathlib import Path

from sweepkit.data.arrays import read_npz
from sweepkit.data.keys import fingerprint
from sweepkit.data.prepared import Kind, Part
from sweepkit.data.rows import Dataset, Reading, Rows
from sweepkit.data.sources import HELD_OUT, array_kind, data_of, form, supplied
from sweepkit.errors import InputError
from sweepkit.spec.settings import NAMED_SETS, Data, Settings, Source


def load(settings: Settings, reading: Reading) -> Dataset:
    data = data_of(settings)
    dataset = _main(settings, reading)
    if "train" not in dataset.parts:
        raise InputError(f"{data.source} has no training rows.")
    for part in HELD_OUT:
        if getattr(data, part) is not None and dataset.parts.pop(part, None):
            reading.notes.append(f"The source's own {part} part is not used, because `data.{part}` is set.")
    for part, source in supplied(data).items():
        dataset.parts[part] = _held_out(part, source, data, dataset, reading)
    return dataset


def _main(settings: Settings, reading: Reading) -> Dataset:
    data = data_of(settings)
    content = fingerprint(data.source)
    source_form = form(data.source, content)
    if source_form == "table":
        from sweepkit.data.tables import table_dataset

        return table_dataset(data, reading)
    for key in ("target", "text", "columns", "delimiter", "group", "order_by"):
        if getattr(data, key):
            raise InputError(f"`data.{key}` is for tables, but {data.source} has no columns. Remove it.")
    kind: Kind | None = "image" if source_form == "pictures" else None
    if source_form == "arrays":
        kind = array_kind(settings, content)
    return Dataset(kind, _parts(data, data, kind, None, reading))


def _held_out(part: Part, source: Source, data: Data, main: Dataset, reading: Reading) -> Rows:
    source_form = form(source.source, fingerprint(source.source))
    if source_form == "table" and (main.layout or main.kind is None):
        from sweepkit.data.tables import held_out_table

        return held_out_table(source, data, main, reading)
    if (
        source_form == "table"
        or (source_form == "texts") != (main.kind is None)
        or (main.layout and main.kind)
    ):
        raise InputError(f"`data.{part}` ({source.source}) must hold the same kind of rows as `data.source`.")
    parts = _parts(source, data, main.kind, main.parts["train"], reading)
    for name in (part, *HELD_OUT, "train"):
        if name in parts:
            return parts[name]
    raise InputError(f"{source.source} has no rows. An .npz file needs arrays named x_test and y_test.")


def _parts(
    source: Source, data: Data, kind: Kind | None, like: Rows | None, reading: Reading
) -> dict[Part, Rows]:
    path = Path(source.source)
    if source.source in NAMED_SETS:
        from sweepkit.data.named import read_named

        return read_named(source.source, reading)
    return read_npz(path, reading.scratch)
