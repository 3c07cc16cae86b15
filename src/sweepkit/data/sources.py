"""What a spec's sources are, as far as that can be told without reading their rows."""

import functools
import zipfile
from pathlib import Path
from typing import Any, Literal

import numpy as np

from sweepkit.data.prepared import Kind, Part
from sweepkit.errors import InputError
from sweepkit.spec.settings import NAMED_SETS, Builder, Cnn, Data, Layers, Recurrent, Settings, Source

Form = Literal["arrays", "pictures", "texts", "table"]

TEXT_SETS = ("imdb", "polarity", "imdb_sample")
PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".webp", ".tif", ".tiff", ".pgm", ".ppm")
HELD_OUT: tuple[Part, ...] = ("test", "validation")


def data_of(settings: Settings) -> Data:
    if settings.data is None:
        raise InputError("This spec has no `data` section, so there is nothing to prepare.")
    return settings.data


def supplied(data: Data) -> dict[Part, Source]:
    """The validation and test sets that are sources of their own."""
    given = {part: getattr(data, part) for part in HELD_OUT}
    return {
        part: Source(source=value) if isinstance(value, str) else value
        for part, value in given.items()
        if isinstance(value, str | Source)
    }


def is_hidden(name: str) -> bool:
    return name.startswith(".") or name == "__MACOSX"


def files_under(folder: Path) -> list[Path]:
    """Every file that a person would see, in an order that is the same on every machine."""
    found = []
    for entry in sorted(folder.iterdir()):
        if not is_hidden(entry.name):
            found += files_under(entry) if entry.is_dir() else [entry]
    return found


def folder_form(files: list[Path]) -> Form:
    suffixes = [file.suffix.lower() for file in files]
    pictures = sum(suffix in PICTURE_SUFFIXES for suffix in suffixes)
    return "texts" if suffixes.count(".txt") > pictures else "pictures"


def form(source: str, content: str) -> Form:
    """`content` is the source's fingerprint."""
    if source in NAMED_SETS:
        return "texts" if source in TEXT_SETS else "pictures"
    return _path_form(Path(source), content)


@functools.lru_cache(maxsize=64)
def _path_form(path: Path, _content: str) -> Form:
    if path.is_dir():
        return folder_form(files_under(path))
    return "arrays" if path.suffix.lower() == ".npz" else "table"


def array_kind(settings: Settings, content: str) -> Kind:
    """What the rows of an .npz source are to this trial's model."""
    data, model = data_of(settings), settings.model
    shape, dtype = _first_array(Path(data.source), content)
    layers = [layer.type or "" for layer in model.flattened()] if isinstance(model, Layers) else []
    if len(shape) <= 2:
        embeds = isinstance(model, Recurrent | Cnn) or "Embedding" in layers
        wanted = embeds if data.token_ids is None else data.token_ids
        return "tokens" if wanted and dtype.kind in "iuO" else "features"
    if len(shape) > 3 or dtype == np.uint8:
        return "image"
    steps = any(name.endswith(("1D", "LSTM", "GRU", "RNN", "Bidirectional")) for name in layers)
    oblong = isinstance(model, Builder) and shape[1] != shape[2]
    return "series" if isinstance(model, Recurrent) or steps or oblong else "image"


@functools.lru_cache(maxsize=64)
def _first_array(path: Path, _content: str) -> tuple[tuple[int, ...], np.dtype[Any]]:
    try:
        with zipfile.ZipFile(path) as archive:
            names = {name.lower().removesuffix(".npy"): name for name in archive.namelist()}
            name = names.get("x_train") or names.get("x")
            if name is None:
                raise InputError(
                    f"{path} needs arrays named x_train and y_train. It holds: {', '.join(names)}."
                )
            with archive.open(name) as file:
                old = np.lib.format.read_magic(file) == (1, 0)
                read = np.lib.format.read_array_header_1_0 if old else np.lib.format.read_array_header_2_0
                shape, _, dtype = read(file)
    except (zipfile.BadZipFile, ValueError) as error:
        raise InputError(
            f"{path} is not a whole .npz file ({error}). Save it again with numpy.savez."
        ) from error
    return shape, dtype
