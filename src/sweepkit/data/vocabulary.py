"""From words to what a model reads: token ids, or a sparse bag of words and n-grams."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np

from sweepkit.data.prepared import Array, Bag
from sweepkit.data.rows import chunks
from sweepkit.data.stopwords import STOPWORDS
from sweepkit.data.words import Corpus
from sweepkit.errors import InputError
from sweepkit.spec.settings import Data

UNKNOWN, FIRST_WORD = 1, 2
"""Token ids; 0 is padding."""
_ABSENT, _STOPPED = -1, -2


@dataclass
class Vocabulary:
    terms: list[str]
    """The commonest first. The words of an n-gram have spaces between them."""
    stopwords: list[str]
    lemmas: str | None
    """The language whose lemmas replace the words."""
    length: int = 0
    """Of a row of token ids; 0 for a bag."""
    weighting: str = "binary"
    idf: list[float] = field(default_factory=list)

    @classmethod
    def fit(cls, corpus: Corpus, rows: Array, data: Data, bag: bool) -> Self:
        self = cls([], _stopwords(data), data.language if data.lemmatize else None)
        terms = self._terms_of(corpus)
        self.terms = sorted({term for term in terms if term})
        lookup, counts, longest = self._lookup(terms), np.zeros(len(self.terms), int), 0
        for piece in _pieces(corpus, rows):
            ids, owners = _kept(piece, lookup)
            counts += np.bincount(ids, minlength=len(counts))
            longest = max(longest, np.bincount(owners).max(initial=0))
        counts = self._keep_commonest(counts, data.vocab_size - (0 if bag else FIRST_WORD), data.min_count)
        if not self.terms:
            raise InputError(
                "No word is left in the training texts. Check `data.text`, or lower `data.min_count`."
            )
        if not bag:
            self.length = min(data.max_length, int(longest))
            return self
        for size in range(2, data.ngrams + 1):
            more = self._add_ngrams(corpus, rows, self._lookup(terms), size, data.vocab_size)
            counts = self._keep_commonest(np.concatenate([counts, more]), data.vocab_size, data.min_count)
        if data.weighting == "tfidf":
            lookup = self._lookup(terms)
            bags = (self._bag(*_kept(piece, lookup), len(piece)) for piece in _pieces(corpus, rows))
            texts = np.sum([np.bincount(one.columns, minlength=one.width) for one in bags], axis=0)
            self.idf = (np.log((1 + len(rows)) / (1 + texts)) + 1).tolist()
        self.weighting = data.weighting or "binary"
        return self

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.length or len(self.terms),)

    def encode(self, corpus: Corpus, rows: Array) -> Iterator[Array | Bag]:
        lookup = self._lookup(self._terms_of(corpus))
        for piece in _pieces(corpus, rows):
            ids, owners = _kept(piece, lookup)
            yield (self._tokens if self.length else self._bag)(ids, owners, len(piece))

    def _terms_of(self, corpus: Corpus) -> list[str]:
        """What each of the corpus's words counts as: empty for a stop word."""
        stopwords = set(self.stopwords)
        words = ["" if word in stopwords else word for word in corpus.words]
        return _lemmas(words, self.lemmas) if self.lemmas else words

    @cached_property
    def _places(self) -> dict[str, int]:
        return {term: place for place, term in enumerate(self.terms)}

    def _lookup(self, terms: list[str]) -> Array:
        places = self._places
        return np.array([places.get(term, _ABSENT) if term else _STOPPED for term in terms], np.int64)

    def _keep_commonest(self, counts: Array, most: int, min_count: int) -> Array:
        """Ties keep their order, so an n-gram never outlasts its own words or its prefix."""
        best = np.argsort(-counts, kind="stable")[:most]
        best = best[counts[best] >= min_count]
        self.terms = [self.terms[place] for place in best]
        for stale in ("_places", "_ngrams"):
            vars(self).pop(stale, None)
        kept: Array = counts[best]
        return kept

    def _add_ngrams(self, corpus: Corpus, rows: Array, lookup: Array, size: int, most: int) -> Array:
        """Append the commonest runs of `size` words, and return their counts."""
        found = []
        for piece in _pieces(corpus, rows):
            ids, owners = _kept(piece, lookup)
            *_, prefixes = self._runs(ids, owners, size - 1)
            keys = self._extended(prefixes, ids, owners, size)
            found.append(np.unique(keys[keys >= 0], return_counts=True))
        keys, inverse = np.unique(np.concatenate([keys for keys, _ in found]), return_inverse=True)
        counts = np.bincount(inverse, np.concatenate([counts for _, counts in found])).astype(int)
        best = np.argsort(-counts, kind="stable")[:most]
        pairs = zip(*np.divmod(keys[best], len(self.terms)), strict=True)
        self.terms = self.terms + [f"{self.terms[prefix]} {self.terms[word]}" for prefix, word in pairs]
        return counts[best]

    @cached_property
    def _ngrams(self) -> tuple[Array, Array, int]:
        """The n-grams' keys in order, their places among the terms, and the most words in one."""
        parts = [(term.rpartition(" "), place) for place, term in enumerate(self.terms) if " " in term]
        keyed = [(self._places[a] * len(self.terms) + self._places[b], place) for (a, _, b), place in parts]
        keys, places = np.array(sorted([*keyed, (len(self.terms) ** 2, _ABSENT)])).T.copy()
        return keys, places, 1 + max(term.count(" ") for term in self.terms)

    def _extended(self, prefixes: Array, ids: Array, owners: Array, size: int) -> Array:
        """For each position, a key for the run of `size` words that starts there; negative if none can be a term."""
        prefixes, last = prefixes[:-1], ids[size - 1 :]
        whole = (prefixes >= 0) & (last >= 0) & (owners[: len(last)] == owners[size - 1 :])
        return np.where(whole, prefixes * len(self.terms) + last, _ABSENT)

    def _runs(self, ids: Array, owners: Array, longest: int) -> Iterator[Array]:
        """For each size of run, the term that starts at each position."""
        keys, places, _ = self._ngrams
        yield (runs := ids)
        for size in range(2, longest + 1):
            wanted = self._extended(runs, ids, owners, size)
            nearest = np.searchsorted(keys, wanted)
            yield (runs := np.where(keys[nearest] == wanted, places[nearest], _ABSENT))

    def _tokens(self, ids: Array, owners: Array, count: int) -> Array:
        tokens = np.zeros((count, self.length), np.int32)
        tokens[:, 0] = UNKNOWN
        lengths = np.bincount(owners, minlength=count)
        places = np.arange(len(ids)) - (np.cumsum(lengths) - lengths)[owners]
        fits = places < self.length
        tokens[owners[fits], places[fits]] = np.where(ids < 0, UNKNOWN, ids + FIRST_WORD)[fits]
        return tokens

    def _bag(self, ids: Array, owners: Array, count: int) -> Bag:
        width = len(self.terms)
        found = [
            (owners[: len(run)] * width + run)[run >= 0] for run in self._runs(ids, owners, self._ngrams[2])
        ]
        cells, counts = np.unique(np.concatenate(found), return_counts=True)
        rows, columns = np.divmod(cells, width)
        values = np.ones(len(cells)) if self.weighting == "binary" else counts.astype(float)
        if self.weighting == "tfidf":
            values *= np.array(self.idf)[columns]
            values /= np.sqrt(np.bincount(rows, values**2))[rows]
        offsets = np.searchsorted(rows, np.arange(count + 1))
        return Bag(offsets, columns.astype(np.int32), values.astype(np.float32), width)


def _pieces(corpus: Corpus, rows: Array) -> Iterator[Corpus]:
    words_a_row = 1 + len(corpus.ids) // max(1, len(corpus))
    return map(corpus.take, chunks(rows, 32 * words_a_row))


def _kept(corpus: Corpus, lookup: Array) -> tuple[Array, Array]:
    """The term and the row of every word but the stop words."""
    ids, owners = lookup[corpus.ids], np.repeat(np.arange(len(corpus)), np.diff(corpus.offsets))
    kept = ids != _STOPPED
    return ids[kept], owners[kept]


def _stopwords(data: Data) -> list[str]:
    if data.stopwords and data.language not in STOPWORDS:
        raise InputError(
            f"There are no stop words for `language: {data.language}`, only for {', '.join(STOPWORDS)}. "
            "Choose one of those, or remove `data.stopwords`."
        )
    return STOPWORDS[data.language].split() if data.stopwords else []


def _lemmas(words: list[str], language: str) -> list[str]:
    import simplemma

    try:
        # The lemma of "didn't" would be "do", which loses the negation.
        lemmas = [simplemma.lemmatize(word, language) if word and "'" not in word else word for word in words]
    except ValueError as error:
        raise InputError(
            f"There are no lemmas for `language: {language}`. Give a two-letter code such as en, de or fr."
        ) from error
    return [lemma.lower().replace(" ", "_") for lemma in lemmas]
