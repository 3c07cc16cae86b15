"""From texts to words. This depends on no setting, so one pass serves every preparation of a source."""

import html
import re
import unicodedata
from array import array
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count

import numpy as np
import xxhash

from sweepkit.data.prepared import Array, ragged_rows
from sweepkit.data.rows import Progress

_TAG = re.compile(
    r"</?(?:br|p|div|span|hr|li|ul|ol|[abiu]|em|strong|h[1-6])(?:\s+[\w-]+=[^<>]*)?\s*/?>", re.I
)
_LONE_APOSTROPHE = re.compile(r"'(?:(?!\w)|(?<!\w'))")
_UNSPACED_SCRIPTS = ("CJK", "HIRAGANA", "KATAKANA", "THAI", "LAO", "KHMER", "MYANMAR")


class _Spacing(dict[int, str]):
    """A `str.translate` table that leaves only words, with spaces between them."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        category, name = unicodedata.category(character), unicodedata.name(character, "")
        if character in "'\N{RIGHT SINGLE QUOTATION MARK}":
            spaced = "'"
        elif category == "So" or (category[0] == "L" and name.startswith(_UNSPACED_SCRIPTS)):
            spaced = f" {character} "
        elif category == "Cf" or name.startswith("VARIATION SELECTOR"):
            spaced = ""
        else:
            spaced = character if category[0] in "LMN" else " "
        self[code] = spaced
        return spaced


_SPACING = _Spacing()


def split_words(text: str) -> list[str]:
    """Lower-case words. An emoji is a word, and so is each letter of a script written without spaces."""
    if "<" in text:
        text = _TAG.sub(" ", text)
    text = unicodedata.normalize("NFKC", html.unescape(text)).lower().translate(_SPACING)
    return (_LONE_APOSTROPHE.sub(" ", text) if "'" in text else text).split()


@dataclass(frozen=True)
class Corpus:
    """Texts as positions in `words`; text `i` is `ids[offsets[i]:offsets[i + 1]]`."""

    words: list[str]
    ids: Array
    offsets: Array

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def take(self, rows: Array) -> "Corpus":
        offsets, cells = ragged_rows(self.offsets, rows)
        return Corpus(self.words, self.ids[cells], offsets)


def tokenise(texts: Iterable[str], total: int, progress: Progress | None = None) -> tuple[Corpus, Array]:
    """The corpus, and a hash of each text that is equal for texts of the same words."""
    known: defaultdict[str, int] = defaultdict(count().__next__)
    ids, offsets, identity = array("i"), array("q", [0]), array("Q")
    for done, text in enumerate(texts):
        words = split_words(text)
        ids.extend(map(known.__getitem__, words))
        offsets.append(len(ids))
        identity.append(xxhash.xxh3_64_intdigest(" ".join(words).encode()))
        if progress and not done % 4096:
            progress("Reading words", done / total)
    return Corpus(list(known), np.asarray(ids), np.asarray(offsets)), np.asarray(identity)
