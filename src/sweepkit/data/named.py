"""The named sets: two embedded samples, and public sets that are downloaded once."""

import hashlib
import http.client
import json
import lzma
import os
import re
import subprocess
import sys
import tarfile
import urllib.request
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

from filelock import FileLock

from sweepkit.data.arrays import read_npz
from sweepkit.data.folders import text_rows
from sweepkit.data.prepared import Part
from sweepkit.data.rows import Reader, Rows
from sweepkit.errors import SweepError
from sweepkit.files import write_atomically

SAMPLES = Path(__file__).parent / "samples"
ARCHIVES = {
    "imdb": (
        "https://ai.stanford.edu/~amaas/data/sentiment/aclImdb_v1.tar.gz",
        "7c2ac02c03563afcf9b574c7e56c153a",
    ),
    "polarity": (
        "http://www.cs.cornell.edu/people/pabo/movie-review-data/rt-polaritydata.tar.gz",
        "50c1c2c047b4225e148e97aa7708c34e",
    ),
}
"""Each set's address, and the MD5 of what it serves."""

_LABELS = {"neg": "negative", "pos": "positive"}
_KERAS_TO_NPZ = """
import sys, keras, numpy
(x_train, y_train), (x_test, y_test) = getattr(keras.datasets, sys.argv[1]).load_data()
numpy.savez(sys.argv[2], x_train=x_train, y_train=y_train, x_test=x_test, y_test=y_test)
"""
Texts = dict[Part, dict[str, list[str]]]


def read_named(name: str, reader: Reader) -> dict[Part, Rows]:
    if name == "mnist_sample":
        return read_npz(SAMPLES / "mnist_sample.npz", reader.scratch)
    if name == "imdb_sample":
        texts: Texts = json.loads(lzma.decompress((SAMPLES / "imdb_sample.json.xz").read_bytes()))
    elif name in ARCHIVES:
        texts = {}
        for part, label, text in _archived_texts(_downloaded(name, reader)):
            texts.setdefault(part, {}).setdefault(label, []).append(text)
    else:
        return read_npz(_from_keras(name, reader), reader.scratch)
    return {
        part: text_rows(
            (text for group in by_label.values() for text in group),
            [label for label, group in by_label.items() for _ in group],
            reader,
        )
        for part, by_label in texts.items()
    }


def _downloads() -> Path:
    """Beside Keras's own downloads, so that every project on the machine shares them."""
    folder = Path(os.environ.get("KERAS_HOME") or "~/.keras").expanduser() / "datasets" / "sweepkit"
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def _from_keras(name: str, reader: Reader) -> Path:
    """Keras loads the set in another process, because importing it here would cost seconds and memory for good."""
    path = _downloads() / f"{name}.npz"
    with FileLock(path.with_suffix(".lock")):
        if not path.exists():
            reader.progress(f"Downloading {name}", 0)
            partial = path.with_suffix(".partial.npz")
            command = [sys.executable, "-P", "-c", _KERAS_TO_NPZ, name, str(partial)]
            env = {**os.environ, "KERAS_BACKEND": "tensorflow" if find_spec("tensorflow") else "jax"}
            done = subprocess.run(command, env=env, capture_output=True, text=True, errors="replace")
            if done.returncode:
                raise _failure(name, done.stderr.strip().rpartition("\n")[2], "an .npz file of it")
            partial.replace(path)
    return path


def _downloaded(name: str, reader: Reader) -> Path:
    url, md5 = ARCHIVES[name]
    path = _downloads() / url.rpartition("/")[2]
    if path.exists() and _md5(path.read_bytes()) == md5:
        return path
    content, instead = bytearray(), f"your own copy; or save {url} as {path}"
    try:
        with urllib.request.urlopen(url, timeout=30) as response:
            size = int(response.headers.get("Content-Length") or 0)
            while block := response.read(1 << 18):
                content += block
                reader.progress(f"Downloading {name}", len(content) / size if size else 0)
    except (OSError, http.client.HTTPException) as error:
        raise _failure(name, str(error), instead) from error
    if _md5(content) != md5:
        raise _failure(name, "what arrived is not the published file", instead)
    write_atomically(path, bytes(content))
    return path


def _md5(content: bytes | bytearray) -> str:
    return hashlib.md5(content, usedforsecurity=False).hexdigest()


def _failure(name: str, reason: str, instead: str) -> SweepError:
    return SweepError(
        f"Cannot download {name} ({reason}). Check the network, or set `data.source` to {instead}."
    )


def _archived_texts(path: Path) -> Iterator[tuple[Part, str, str]]:
    """IMDB has a file for each review; polarity has one for each label, with a sentence a line."""
    with tarfile.open(path, "r|gz") as archive:
        for member in archive:
            review = re.search(r"/(train|test)/(neg|pos)/[^/.]+\.txt$", member.name)
            sentences = re.search(r"/rt-polarity\.(neg|pos)$", member.name)
            if review and (file := archive.extractfile(member)):
                yield "train" if review[1] == "train" else "test", _LABELS[review[2]], file.read().decode()
            elif sentences and (file := archive.extractfile(member)):
                for line in file.read().splitlines():
                    yield "train", _LABELS[sentences[1]], line.decode("cp1252", "replace")
