"""Names for data by its content: never by a path or a time."""

import time
from pathlib import Path
from typing import Any

from sweepkit.data.sources import HELD_OUT, array_kind, data_of, files_under, form, supplied
from sweepkit.errors import InputError
from sweepkit.files import digest, file_digest
from sweepkit.spec.settings import NAMED_SETS, Settings, Source

FORMAT = 1
"""Raise this whenever the same settings would give other arrays, or an embedded sample changes."""

READING = {"target", "text", "columns", "delimiter", "encoding"}
WORDS = {"vocab_size", "min_count", "stopwords", "lemmatize", "language"}
MANY_FILES = 100
SECONDS_BETWEEN_WALKS = 10

_files: dict[Path, tuple[tuple[int, ...], str]] = {}
_large_folders: dict[Path, tuple[float, str]] = {}


def preparation_key(settings: Settings) -> str:
    """Equal for settings that are prepared into the same arrays."""
    data = data_of(settings)
    content = fingerprint(data.source)
    shaping: dict[str, Any] = {"rows": rows_key(settings), "train_size": repr(data.train_size)}
    source_form = form(data.source, content)
    if source_form in ("texts", "table"):
        own = {"max_length"} if settings.text_as == "tokens" else {"ngrams"}
        shaping |= data.model_dump(include=WORDS | own)
        shaping["weighting"] = settings.text_as == "bag" and (data.weighting or "binary")
    if source_form != "pictures" and (vectors := embeddings_file(settings)):
        shaping["embeddings"] = fingerprint(vectors)
    return digest(shaping)


def rows_key(settings: Settings) -> str:
    """Equal for settings that read the same rows and split them the same way."""
    data = data_of(settings)
    content = fingerprint(data.source)
    reading = data.model_dump(
        include={"task", "positive", "group", "order_by", "features", "ignore", "image_size"}
    )
    reading |= {part: repr(getattr(data, part)) for part in HELD_OUT}
    for part, source in {"train": data, **supplied(data)}.items():
        reading[part] = _described(source)
    if form(data.source, content) == "arrays":
        reading["kind"] = array_kind(settings, content)
    return digest([FORMAT, settings.split_seed, reading])


def source_fingerprint(settings: Settings) -> str:
    """Changes when any file that the data is made from changes."""
    data = data_of(settings)
    sources = [data.source, *(source.source for source in supplied(data).values()), embeddings_file(settings)]
    return digest([fingerprint(source) for source in sources if source])


def embeddings_file(settings: Settings) -> str | None:
    return getattr(settings.model, "embeddings", None)


def fingerprint(source: str) -> str:
    if source in NAMED_SETS:
        return source
    path = Path(source)
    try:
        return _folder_digest(path) if path.is_dir() else remembered_digest(path)
    except FileNotFoundError as error:
        raise InputError(
            f"There is no file or folder {error.filename}. Give a path relative to the spec, "
            f"or one of the named sets: {', '.join(NAMED_SETS)}."
        ) from error
    except OSError as error:
        raise InputError(f"Cannot read {error.filename or path}: {error.strerror}.") from error


def remembered_digest(path: Path) -> str:
    """A file's hash, computed again only after the file was touched."""
    stat = path.stat()
    state = (stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
    if path not in _files or _files[path][0] != state:
        _files[path] = state, file_digest(path)
    return _files[path][1]


def _described(source: Source) -> dict[str, Any]:
    return {**source.model_dump(include=READING), "content": fingerprint(source.source)}


def _folder_digest(folder: Path) -> str:
    # Walking thousands of files for each of thousands of trials would take longer than training them.
    expires, content = _large_folders.get(folder, (0.0, ""))
    if time.monotonic() < expires:
        return content
    files = files_under(folder)
    content = digest([(file.relative_to(folder).as_posix(), remembered_digest(file)) for file in files])
    if len(files) > MANY_FILES:
        _large_folders[folder] = time.monotonic() + SECONDS_BETWEEN_WALKS, content
    return content
