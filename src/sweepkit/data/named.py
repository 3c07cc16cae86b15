"""The named sets: two embedded samples, and public sets that are downloaded once."""

import json
import lzma
from pathlib import Path

from sweepkit.data.arrays import read_npz
from sweepkit.data.prepared import Part
from sweepkit.data.rows import Labels, Reading, Rows
from sweepkit.data.words import tokenise

SAMPLES = Path(__file__).parent / "samples"


def read_named(name: str, reading: Reading) -> dict[Part, Rows]:
    if name == "mnist_sample":
        return read_npz(SAMPLES / "mnist_sample.npz", reading.scratch)
    texts = json.loads(lzma.decompress((SAMPLES / "imdb_sample.json.xz").read_bytes()))
    return {part: text_rows(by_label, reading) for part, by_label in texts.items()}


def text_rows(by_label: dict[str, list[str]], reading: Reading) -> Rows:
    texts = [text for texts in by_label.values() for text in texts]
    corpus, identity = tokenise(texts, len(texts), reading.progress)
    return Rows(corpus, Labels.of([label for label, texts in by_label.items() for _ in texts]), identity)
