"""Arrays, folders and named sets."""

import hashlib
import io
import tarfile
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest
from PIL import Image

from sweepkit.data import build, named
from sweepkit.data.pictures import decode
from sweepkit.errors import InputError, SweepError
from tests.data.preparing import csv, encoder, noted, npz, picture, reviews

RANDOM = np.random.default_rng(0)
TWO = np.arange(20) % 2


def test_the_embedded_samples(prepared):
    digits, texts = prepared("mnist_sample"), prepared("imdb_sample", model="lstm")
    assert digits.info.rows == {"train": 4800, "validation": 1200, "test": 2000}
    assert (digits.x("test").shape, digits.x("test").dtype) == ((2000, 28, 28, 1), np.uint8)
    assert texts.info.rows == {"train": 8000, "validation": 2000, "test": 2000}
    assert texts.info.classes == ["negative", "positive"]
    worst = (texts.x("train") == encoder(texts).encode(["worst"])[0, 0]).any(axis=1)
    assert texts.y("train")[worst].mean() < 0.15
    assert sum(file.stat().st_size for file in named.SAMPLES.iterdir()) < 5_000_000


def test_floats_are_standardised_and_own_parts_are_used(prepared, tmp_path):
    x = np.array([[1, 0.1], [3, 0.1], [np.nan, 0.1]])
    arrays = {"X_train": x, "y_train": np.eye(3), "x_val": [[4, 1.1]], "y_val": [[2]]}
    data = prepared(npz(tmp_path / "a.npz", **arrays))
    assert sorted(data.x("train").round(6).tolist()) == [[-1, 0], [0, 0], [1, 0]]
    assert (data.x("validation").tolist(), data.y("validation").tolist()) == ([[2, 1]], [2])


def test_token_ids_are_padded_on_the_right(prepared, tmp_path):
    train = {"x_train": [[0, 0, 0, 5, 6], [0, 0, 7, 8, 9], [0, 0, 0, 0, 4]], "y_train": [0, 1, 1]}
    held = {"x_val": [[0, 0, 6], [0, 0, 0], [0, 99, 5], [4, 0, 0]], "y_val": [0, 1, 0, 1]}
    data = prepared(npz(tmp_path / "a.npz", **train, **held), model="lstm")
    assert data.x("validation").tolist() == [[6, 0, 0], [10, 0, 0], [10, 5, 0], [4, 0, 0]]
    assert (data.info.vocab_size, data.info.rows["train"]) == (11, 2)
    assert encoder(data).encode([[5], [7, 8]]).tolist() == [[5, 0, 0], [7, 8, 0]]


@pytest.mark.parametrize(
    ("shape", "dtype", "options", "kind", "input_shape"),
    [
        ((6,), int, {}, "features", (6,)),
        ((6,), int, {"model": "cnn"}, "tokens", (6,)),
        ((6,), int, {"model": {"type": "python", "builder": "a.py:b"}, "token_ids": True}, "tokens", (6,)),
        ((), float, {}, "features", (1,)),
        ((6, 2), float, {"model": "lstm"}, "series", (6, 2)),
        ((6, 2), float, {"model": {"type": "layers", "layers": [{"type": "Conv1D"}]}}, "series", (6, 2)),
        ((6, 6), float, {"model": "cnn"}, "image", (6, 6, 1)),
        ((6, 6), np.uint8, {"image_size": [4, 3]}, "image", (4, 3, 1)),
    ],
)
def test_what_arrays_are_to_a_model(prepared, tmp_path, shape, dtype, options, kind, input_shape):
    x = RANDOM.uniform(1, 99, (20, *shape)).astype(dtype)
    info = prepared(npz(tmp_path / "a.npz", x_train=x, y_train=TWO), **options).info
    assert (info.kind, info.input_shape) == (kind, input_shape)


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"images": TWO}, "needs arrays named x_train and y_train. It holds: images"),
        ({"x_train": TWO}, "y_train is missing"),
        ({"x_train": TWO, "y_train": TWO[1:]}, r"y_train has shape \(19,\)"),
        ({"x_train": np.array([[1], [2, 3]], object), "y_train": [0, 1]}, "all have one length"),
        ({"x_train": ["a", "b"], "y_train": [0, 1]}, "Rows must be numbers"),
        ({"x_train": [1, 2], "y_train": [0, np.nan]}, "NaN or infinite in row 1"),
        ({"x_train": [1, 2], "y_train": np.ones((2, 3))}, "one label or number a row"),
        ({"x_train": np.arange(20) + np.where(TWO, np.inf, 0), "y_train": TWO}, "infinite values"),
        ({"x_train": RANDOM.random((20, 3, 8, 8)), "y_train": TWO}, "channels last"),
    ],
)
def test_arrays_that_cannot_be_used_are_refused(prepared, tmp_path, arrays, message):
    with pytest.raises(InputError, match=message):
        prepared(npz(tmp_path / "a.npz", **arrays))


def test_a_folder_of_pictures(prepared, tmp_path):
    for row in range(12):
        pixels = np.full((6, 8) if row else (12, 16, 3), row * 20, np.uint8)
        picture(
            tmp_path / f"pets/{'train' if row < 10 else 'Test'}/{'dog' if row % 2 else 'cat'}/{row}.PNG",
            pixels,
        )
    (tmp_path / "pets/train/cat/Thumbs.db").write_text("")
    data = prepared(tmp_path / "pets", model="cnn")
    assert (data.info.input_shape, data.info.classes) == ((6, 8, 3), ["cat", "dog"])
    assert (data.x("test").mean(axis=(1, 2, 3)).tolist(), data.y("test").tolist()) == ([200, 220], [0, 1])
    assert noted(data, "Skipped 1 file") and noted(data, "resized to 6 x 8")
    (tmp_path / "pets/train/cat/broken.jpg").write_text("not a picture")
    with pytest.raises(InputError, match=r"broken\.jpg as a picture"):
        prepared(tmp_path / "pets")


def test_pictures_are_upright_opaque_and_eight_bit(tmp_path):
    turned = Image.Exif()
    turned[0x0112] = 3
    Image.fromarray(np.array([[0, 9]], np.uint8)).save(tmp_path / "a.png", exif=turned)
    assert decode(tmp_path / "a.png", (1, 2, 1)).ravel().tolist() == [9, 0]
    assert decode(Image.new("RGBA", (1, 1)), (1, 1, 3)).ravel().tolist() == [255] * 3
    assert decode(picture(tmp_path / "b.png", np.array([[32768]], np.uint16)), (1, 1, 1)).item() == 128


def test_a_folder_of_texts_with_a_table_as_its_test_set(prepared, tmp_path):
    for row, (text, label) in enumerate(reviews()[:30].values):
        (tmp_path / f"notes/{label}").mkdir(parents=True, exist_ok=True)
        (tmp_path / f"notes/{label}/{row}.txt").write_bytes(text.encode("latin-1"))
    data = prepared(tmp_path / "notes", test=csv(tmp_path / "a.csv", reviews()[30:]))
    assert data.info.rows == {"train": 24, "validation": 6, "test": 10}
    assert "café" in encoder(data).transform.terms
    with pytest.raises(InputError, match="a folder for each class"):
        prepared(tmp_path / "notes/0")
    with pytest.raises(InputError, match="same kind of rows"):
        prepared(tmp_path / "notes", test="mnist_sample")


@pytest.fixture
def downloads(tmp_path, monkeypatch):
    monkeypatch.setenv("KERAS_HOME", str(tmp_path / "keras-home"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(build, "_latest", {})


@pytest.fixture
def publish(tmp_path, monkeypatch, downloads):
    """Serve an archive of these files on loopback, in place of a named set's."""
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()

    def serve(name, files):
        path = tmp_path / f"{name}.tar.gz"
        with tarfile.open(path, "w:gz") as archive:
            for member, content in files.items():
                entry = tarfile.TarInfo(member)
                entry.size = len(content)
                archive.addfile(entry, io.BytesIO(content))
        url = f"http://127.0.0.1:{server.server_port}/{path.name}"
        monkeypatch.setattr(named, "ARCHIVES", {name: (url, hashlib.md5(path.read_bytes()).hexdigest())})
        return path

    yield serve
    server.shutdown()
    server.server_close()


def test_imdb_is_downloaded_once(prepared, publish):
    files = {
        f"aclImdb/{part}/{label}/{row}_1.txt": f"{label} {part}{row}".encode()
        for part in ("train", "test")
        for label in ("pos", "neg", "unsup")
        for row in range(5)
    }
    served = publish("imdb", {**files, "aclImdb/train/urls_pos.txt": b"not a review"})
    data = prepared("imdb")
    assert data.info.rows == {"train": 8, "validation": 2, "test": 10}
    assert np.array_equal(
        data.x("test").dense()[:, encoder(data).transform.terms.index("pos")], data.y("test")
    )
    served.unlink()
    assert prepared("imdb", split_seed=1).info.classes == ["negative", "positive"]


def test_polarity(prepared, publish):
    lines = {label: "".join(f"café\x85 {label}{row}\n" for row in range(5)) for label in ("pos", "neg")}
    publish(
        "polarity",
        {f"rt-polaritydata/rt-polarity.{label}": lines[label].encode("latin-1") for label in lines},
    )
    data = prepared("polarity")
    assert data.info.rows == {"train": 8, "validation": 2, "test": 0}
    assert encoder(data).transform.terms[0] == "café"


def test_a_failed_download_gives_a_message(prepared, publish):
    served = publish("imdb", {})
    served.write_bytes(b"a login page")
    with pytest.raises(SweepError, match="not the published file"):
        prepared("imdb")
    served.unlink()
    with pytest.raises(SweepError, match=r"Cannot download imdb \(HTTP Error 404.*`data.source`"):
        prepared("imdb")


STAND_IN_KERAS = """
import numpy as np
class datasets:
    class cifar10:
        def load_data():
            x, y = np.random.default_rng(0).integers(0, 256, (30, 8, 8, 3), np.uint8), np.arange(30)[:, None] % 2
            return (x[:20], y[:20]), (x[20:], y[20:])
    class mnist:
        def load_data():
            raise Exception("URL fetch failure")
"""


def test_keras_sets_come_through_another_process(prepared, tmp_path, monkeypatch, downloads):
    (tmp_path / "keras.py").write_text(STAND_IN_KERAS)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    info = prepared("cifar10").info
    assert (info.input_shape, info.rows) == ((8, 8, 3), {"train": 16, "validation": 4, "test": 10})
    with pytest.raises(SweepError, match=r"Cannot download mnist \(Exception: URL fetch failure\)"):
        prepared("mnist")
