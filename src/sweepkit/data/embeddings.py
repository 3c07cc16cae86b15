"""Starting vectors for a vocabulary, from a GloVe or word2vec text file."""

from itertools import chain
from pathlib import Path

import numpy as np

from sweepkit.data.decoding import unpacked
from sweepkit.data.prepared import Array
from sweepkit.data.rows import Progress
from sweepkit.data.vocabulary import FIRST_WORD
from sweepkit.errors import InputError

_FIX = "Give a GloVe or word2vec text file: on each line a word, then its numbers."


def starting_vectors(path: Path, words: list[str], progress: Progress, notes: list[str]) -> Array:
    """A row for each token id. A word that the file lacks starts at random, on the scale of the others."""
    progress("Reading word vectors", 0)
    found = _read(path, set(words))
    if not found:
        raise InputError(f"{path} has a vector for none of the training words. {_FIX}")
    known = np.array(list(found.values()))
    table = np.random.default_rng(0).normal(0, known.std(), (FIRST_WORD + len(words), known.shape[1]))
    table[[FIRST_WORD + place for place, word in enumerate(words) if word in found]] = [
        found[word] for word in words if word in found
    ]
    table[0] = 0
    notes.append(f"{path.name} has vectors for {len(found):,} of the {len(words):,} words.")
    return table.astype(np.float32)


def _read(path: Path, wanted: set[str]) -> dict[str, Array]:
    found: dict[str, Array] = {}
    with unpacked(path) as file:
        first = file.readline().removeprefix(b"\xef\xbb\xbf")
        cells = first.split()
        counts_first = len(cells) == 2 and all(map(bytes.isdigit, cells))
        size = int(cells[1]) if counts_first else len(cells) - 1
        for number, line in enumerate(chain([b"" if counts_first else first], file), 1):
            spelled = (line.split(maxsplit=1) or [b""])[0].decode(errors="replace")
            word = spelled.lower()
            # In a file with capitals, `apple` is a better start than `Apple`.
            if word in wanted and (word not in found or word == spelled):
                vector = _vector(line.split()[1:], size, f"{path}, line {number}")
                if vector is not None:
                    found[word] = vector
    return found


def _vector(cells: list[bytes], size: int, where: str) -> Array | None:
    """None for an entry of several words, as GloVe's largest file has."""
    try:
        vector = np.array(cells[-size:], np.float32)
    except ValueError:
        vector = np.zeros(0, np.float32)
    if not size or len(vector) != size or not np.isfinite(vector).all():
        raise InputError(f"{where} does not hold {size} numbers. {_FIX}")
    return vector if len(cells) == size else None
