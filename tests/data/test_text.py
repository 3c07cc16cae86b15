import gzip
import math
from collections import Counter

import numpy as np
import pytest

from sweepkit.data.vocabulary import Vocabulary
from sweepkit.data.words import split_words, tokenise
from sweepkit.errors import InputError
from sweepkit.spec.settings import Data
from tests.data.preparing import csv, encoder, noted, reviews


def fitted(texts, bag=True, **options):
    return Vocabulary.fit(tokenise(texts, 1)[0], np.arange(len(texts)), Data(source="", **options), bag)


def encoded(vocabulary, texts):
    [inputs] = vocabulary.encode(tokenise(texts, 1)[0], np.arange(len(texts)))
    return inputs


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Great!<br /><br />Isn\N{RIGHT SINGLE QUOTATION MARK}t it 'fun'?", "great isn't it fun"),
        ("Tom &amp; Jerry <3 a<b and c>d", "tom jerry 3 a b and c d"),
        ("Cafe\N{COMBINING ACUTE ACCENT} ÜBER Фильм", "café über фильм"),
        ("यह अच्छी फ़िल्म", "यह अच्छी फ़िल्म"),
        ("好电影ok😀😀", "好 电 影 ok 😀 😀"),
    ],
)
def test_words(text, words):
    assert split_words(text) == words.split()


def test_token_ids_are_padded_on_the_right_and_never_empty():
    vocabulary = fitted(["b a b", "c b a d"], bag=False, vocab_size=4)
    assert vocabulary.terms == ["b", "a"]
    assert encoded(vocabulary, ["a new b", "", "b b b b a"]).tolist() == [
        [3, 1, 2, 0],
        [1, 0, 0, 0],
        [2, 2, 2, 2],
    ]
    assert fitted(["b a b"], bag=False, max_length=2).shape == (2,)


def test_stop_words_and_lemmas_keep_negations():
    terms = fitted(["The mice were not running, and I didn't care"], stopwords=True, lemmatize=True).terms
    assert terms == ["care", "didn't", "mouse", "not", "run"]
    assert fitted(["Das ist nicht gut"], stopwords=True, language="de").terms == ["gut", "nicht"]
    for key in ("stopwords", "lemmatize"):
        with pytest.raises(InputError, match="language: xx"):
            fitted(["a"], language="xx", **{key: True})


@pytest.mark.parametrize("weighting", ["binary", "count", "tfidf"])
@pytest.mark.parametrize(("vocab_size", "min_count"), [(1000, 1), (25, 1), (5, 1), (1000, 4)])
def test_a_bag_equals_counting_by_hand(weighting, vocab_size, min_count):
    random = np.random.default_rng(0)
    rows = [random.choice(list("aaaabbcdefg"), random.integers(0, 9)).tolist() for _ in range(60)]
    grams = [
        Counter(" ".join(row[at : at + n]) for n in (1, 2, 3) for at in range(len(row) - n + 1))
        for row in rows
    ]
    texts, totals = list(map(" ".join, rows)), sum(grams[:40], Counter())
    vocabulary = fitted(texts[:40], ngrams=3, weighting=weighting, vocab_size=vocab_size, min_count=min_count)
    best = [count for _, count in totals.most_common(vocab_size) if count >= min_count]
    assert [totals[term] for term in vocabulary.terms] == best
    expected = np.array([[row[term] for term in vocabulary.terms] for row in grams], float)
    if weighting == "tfidf":
        expected *= [
            math.log(41 / (1 + sum(term in row for row in grams[:40]))) + 1 for term in vocabulary.terms
        ]
        expected /= np.linalg.norm(expected, axis=1, keepdims=True).clip(1e-9)
    assert np.allclose(
        encoded(vocabulary, texts).dense(), expected > 0 if weighting == "binary" else expected
    )


@pytest.mark.parametrize("texts", [[""], ["a"], ["a b"], []])
def test_texts_shorter_than_an_ngram(texts):
    bag = encoded(fitted(["a b c d"], ngrams=4), texts)
    assert bag.values.sum() == {"": 0, "a": 1, "a b": 3}["".join(texts)]


@pytest.mark.parametrize("first_line", ["", "4 2\n"])
def test_pretrained_vectors(prepared, tmp_path, first_line):
    vectors = tmp_path / "vectors.txt.gz"
    vectors.write_bytes(
        gzip.compress(f"{first_line}Fine 9 9\nfine 1 2 \nfine art 7 7\nCafé 3 4\r\n".encode())
    )
    data = prepared(csv(tmp_path / "a.csv", reviews()), model={"type": "lstm", "embeddings": str(vectors)})
    ids = encoder(data).encode(["fine café"])[0, :3]
    assert data.embeddings()[ids].tolist() == [[1, 2], [3, 4], [0, 0]]
    assert data.embeddings().shape == (data.info.vocab_size, 2)
    assert noted(data, "vectors for 2 of the")


@pytest.mark.parametrize(
    ("content", "message"), [("a 1 2\nfine 1\n", "line 2"), ("zzz 1 2\n", "none of the")]
)
def test_unusable_vectors_are_refused(prepared, tmp_path, content, message):
    (tmp_path / "v.txt").write_text(content)
    with pytest.raises(InputError, match=message):
        prepared(
            csv(tmp_path / "a.csv", reviews()), model={"type": "gru", "embeddings": str(tmp_path / "v.txt")}
        )
