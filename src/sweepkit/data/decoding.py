"""From a file to its text."""

import bz2
import codecs
import gzip
import lzma
import math
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from charset_normalizer import from_bytes

from sweepkit.data.sources import is_hidden
from sweepkit.errors import InputError

UNICODE = ["utf_8", "utf_16", "utf_32"]
WESTERN = ["cp1252", "latin_1"]


def _only_member(path: Path, _mode: str) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if name[-1] != "/" and not is_hidden(Path(name).name)]
        if len(names) != 1:
            raise InputError(
                f"{path} holds {len(names)} files. Unpack it, and name the file or folder to use."
            )
        return archive.open(names[0])


OPENERS: dict[str, Callable[[Path, str], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _only_member,
}


def inner_suffix(path: Path) -> str:
    """`.csv` for both `a.csv` and `a.CSV.gz`."""
    return (path.with_suffix("") if path.suffix.lower() in OPENERS else path).suffix.lower()


@contextmanager
def unpacked(path: Path) -> Iterator[IO[bytes]]:
    try:
        with OPENERS.get(path.suffix.lower(), open)(path, "rb") as file:
            yield file
    except (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from error


def read_text(path: Path, encoding: str | None = None, notes: list[str] | None = None) -> str:
    """Unicode is recognised; anything else is taken to be in `encoding`, by default a Western European one."""
    with unpacked(path) as file:
        content = file.read()
    given = [_codec(encoding)] if encoding else WESTERN
    candidates = given if given[0].startswith("utf") else UNICODE + given
    # No limit on how odd the text may look: valid UTF-8 is UTF-8, however messy.
    matches = from_bytes(content, threshold=math.inf, cp_isolation=candidates, preemptive_behaviour=False)
    if not matches:
        raise InputError(f"{path} is not text in {encoding}. Save it as UTF-8, or correct `data.encoding`.")
    best = min(matches, key=lambda match: (match.encoding not in UNICODE, match.encoding))
    if notes is not None and not encoding and best.encoding in WESTERN:
        notes.append(f"{path.name} is not UTF-8, and was read as Latin-1; `data.encoding` changes that.")
    return str(best)


def text_lines(text: str) -> Iterator[str]:
    """Lines with their ends, whichever system wrote them; `str.splitlines` would also cut at form feeds."""
    return (line[0] for line in re.finditer(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text))


def _codec(encoding: str) -> str:
    try:
        return codecs.lookup(encoding).name.removesuffix("-sig")
    except LookupError as error:
        raise InputError(
            f"`encoding: {encoding}` is not known. Try utf-8, latin-1, cp1251 or shift_jis."
        ) from error
