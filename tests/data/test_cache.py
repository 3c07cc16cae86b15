import errno
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from sweepkit.data import build
from sweepkit.data.cache import preparation_key, prepare, source_fingerprint
from sweepkit.errors import InputError, SweepError
from tests.data.preparing import contents, csv, npz, picture, reviews, settings


@pytest.fixture
def texts(tmp_path):
    return csv(tmp_path / "reviews.csv", reviews())


@pytest.fixture
def arrays(tmp_path):
    x = np.random.default_rng(0).integers(0, 256, (40, 6, 6), np.uint8)
    return npz(tmp_path / "digits.npz", x_train=x, y_train=np.arange(40) % 2)


def key(source, **options):
    return preparation_key(settings(source, **options))


def test_the_key_follows_content_and_not_path_or_time(texts, tmp_path):
    before = key(texts)
    assert key(shutil.copy(texts, tmp_path / "copy.csv")) == before
    times = texts.stat()
    texts.write_bytes(texts.read_bytes().replace(b"fine", b"good"))
    os.utime(texts, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert key(texts) != before


def test_only_settings_that_shape_the_arrays_are_in_the_key(texts, arrays):
    assert key(texts) == key(texts, max_length=7) == key(texts, weighting="binary", train={"epochs": 3})
    assert key(texts, model="lstm") == key(texts, model="cnn", ngrams=2, weighting="tfidf")
    assert key(arrays) == key(arrays, model="cnn", augment={"flip": True})
    changes = [
        {}, {"ngrams": 2}, {"model": "lstm"}, {"model": "lstm", "max_length": 7}, {"split_seed": 1},
        {"train_size": 2}, {"train_size": 0.5}, {"validation": 5}, {"test": texts}, {"stopwords": True},
    ]  # fmt: skip
    assert len({key(texts, **change) for change in changes}) == len(changes)


def test_the_fingerprint_covers_every_source_file_and_no_setting(texts, tmp_path):
    vectors, test = tmp_path / "vectors.txt", csv(tmp_path / "test.csv", reviews(4))
    vectors.write_text("fine 1 2\n")
    options = {"model": {"type": "lstm", "embeddings": str(vectors)}, "test": test}
    seen = [source_fingerprint(settings(texts, **options))]
    assert source_fingerprint(settings(texts, vocab_size=5, **options)) == seen[0]
    for file in (texts, test, vectors):
        file.write_bytes(file.read_bytes() + b"\n")
        seen.append(source_fingerprint(settings(texts, **options)))
    assert len(set(seen)) == 4


def test_moving_a_picture_to_another_class_changes_the_key(tmp_path):
    file = picture(tmp_path / "pets/cat/1.png", np.zeros((4, 4), np.uint8))
    before = key(tmp_path / "pets")
    (tmp_path / "pets/.DS_Store").write_text("hidden")
    assert key(tmp_path / "pets") == before
    file.parent.rename(tmp_path / "pets/dog")
    assert key(tmp_path / "pets") != before


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"no file or folder .*absent\.csv.*mnist_sample"):
        key(tmp_path / "absent.csv")


def test_a_sweep_over_preprocessing_reads_the_source_once(texts, tmp_path):
    stages = []
    build._latest.clear()
    for options in ({}, {}, {"ngrams": 2}, {"train_size": 10}, {"model": "lstm"}):
        prepare(
            settings(texts, **options), tmp_path / "cache", lambda stage, share: stages.append((stage, share))
        )
    assert stages.count(("Reading words", 0)) == 1
    assert stages.count(("Encoding train rows", 1)) == 4


@pytest.mark.parametrize("name", ["train.x.npy", "validation.y.npy", "info.json", "checksums.json"])
@pytest.mark.parametrize("damage", ["truncate", "flip", "delete"])
def test_a_damaged_cache_is_rebuilt(arrays, tmp_path, name, damage):
    data = prepare(settings(arrays), tmp_path)
    expected, file = contents(data), data.path / name
    content = file.read_bytes()
    file.unlink()
    if damage != "delete":
        file.write_bytes(
            content[:-9] + (b"" if damage == "truncate" else bytes([content[-9] ^ 1]) + content[-8:])
        )
    assert contents(prepare(settings(arrays), tmp_path)) == expected
    assert file.read_bytes() == content


def test_a_full_disk_gives_a_message_and_leaves_nothing_behind(arrays, tmp_path, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(np, "save", full)
        with pytest.raises(SweepError, match=r"No space left on device\. Make room"):
            prepare(settings(arrays), tmp_path / "cache")
    assert not [entry for entry in (tmp_path / "cache").iterdir() if entry.is_dir()]
    assert prepare(settings(arrays), tmp_path / "cache").info.rows["train"] == 32


def test_a_source_that_changes_while_it_is_read_is_not_cached(texts, tmp_path):
    def rewrite(stage, share):
        if stage == "Reading":
            csv(texts, reviews(50))

    with pytest.raises(InputError, match="changed while it was being read"):
        prepare(settings(texts, split_seed=7), tmp_path, rewrite)
    csv(texts, reviews())
    assert prepare(settings(texts, split_seed=7), tmp_path).info.rows["train"] == 32


RUN = """
import sys, pathlib
from sweepkit.data.cache import prepare
from sweepkit.spec.settings import Settings
stages = set()
prepare(Settings.model_validate_json(sys.argv[1]), pathlib.Path(sys.argv[2]), lambda stage, _: stages.add(stage))
print("built" if stages else "hit", *{"pandas", "pyarrow", "scipy", "keras", "tensorflow", "PIL"} & set(sys.modules))
"""


def in_new_process(trial, cache):
    command = [sys.executable, "-c", RUN, trial.model_dump_json(), str(cache)]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()


def test_racing_processes_build_once_and_import_nothing_heavy(arrays, tmp_path):
    with ThreadPoolExecutor() as threads:
        outcomes = threads.map(in_new_process, [settings(arrays)] * 3, [tmp_path] * 3)
    assert sorted(outcomes) == ["built", "hit", "hit"]


def test_a_hit_on_a_table_imports_nothing_heavy(texts, tmp_path):
    prepare(settings(texts), tmp_path)
    assert in_new_process(settings(texts), tmp_path) == "hit"
