import keras
import numpy as np
import pytest

from sweepkit.data.prepared import DataInfo
from sweepkit.errors import InvalidTrial
from sweepkit.models.build import build, outline
from tests.training import kit

PICTURES = DataInfo("image", "classification", (28, 28, 1), {}, list(range(10)))
WORDS = DataInfo("tokens", "classification", (8,), {}, ["bad", "good"], vocab_size=20)
PRICES = DataInfo("features", "regression", (4,), {}, target_mean=500_000, target_scale=80_000)


def built(section, info, seed=0, **options):
    return build(kit.settings(section, seed=seed), info, **options)


def types(model):
    return " ".join(layer["type"] for layer in outline(model)[1:])


def listed(*layers):
    return {"type": "layers", "layers": [{"type": name, **arguments} for name, arguments in layers]}


@pytest.mark.parametrize(
    ("section", "info", "expected", "parameters"),
    [
        ({"type": "mlp", "dense_layers": 0}, PICTURES, "Flatten Dense", 7850),
        ({"type": "mlp", "dense_units": 2, "batch_norm": True}, PRICES,
         "Dense BatchNormalization Dropout Dense Rescaling", 21),
        ({"type": "cnn", "filters": [32, 64]}, PICTURES,
         "Conv2D Conv2D MaxPooling2D Dropout Flatten Dense Dropout Dense", 1_199_882),
        ({"type": "cnn", "embedding_size": 2, "filters": 4, "dense_layers": 0}, WORDS,
         "Embedding Conv1D MaxPooling1D Dropout GlobalMaxPooling1D Dense", 73),
        ({"type": "gru", "embedding_size": 2, "gru_size": 3, "bidirectional": True, "dense_layers": 0}, WORDS,
         "Embedding Bidirectional Dense", 173),
        (listed(("Conv2D", {"filters": 1, "kernel_size": [3, 3], "repeat": 2})), PICTURES,
         "Conv2D Conv2D Flatten Dense", 5790),
        (listed(("Flatten", {}), ("Dense", {"units": 10, "activation": "softmax"})), PICTURES, "Flatten Dense", 7850),
        (listed(("Flatten", {}), ("Dense", {"units": 10})), PICTURES, "Flatten Dense Activation", 7850),
        (listed(("Flatten", {}), ("Dense", {"units": 10, "activation": "relu"})), PICTURES,
         "Flatten Dense Dense", 7960),
        (listed(("Dense", {"units": 1, "kernel_regularizer": {"l2": 0.1}})), PRICES, "Dense Rescaling", 5),
        (listed(("Embedding", {"output_dim": 2}), ("Bidirectional", {"layer": {"type": "GRU", "units": 3}})), WORDS,
         "Embedding Bidirectional Dense", 173),
    ],
)  # fmt: skip
def test_a_section_gives_its_layers(section, info, expected, parameters):
    model = built(section, info)
    assert (types(model), model.count_params()) == (expected, parameters)


@pytest.mark.parametrize(
    ("section", "info", "words"),
    [
        ({"type": "cnn", "blocks": 4}, PICTURES, "nothing is left to pool in block 4"),
        (listed(("MaxPooling2D", {"pool_size": 2, "repeat": 5})), PICTURES, "MaxPooling2D .* does not fit"),
        (listed(("conv2d", {})), PICTURES, "no layer 'conv2d'. Did you mean `Conv2D`"),
        (listed(("Dense", {"unit": 3})), PRICES, "no argument 'unit'. Did you mean `units`"),
        (listed(("Dense", {})), PRICES, "Dense: .*units"),
        (listed(("Dropout", {"rate": 2})), PRICES, "Dropout: .*rate"),
        (listed(("LSTM", {"units": 2})), PRICES, r"does not fit its input of shape \(4,\)"),
    ],
)
def test_settings_that_make_no_model_say_why(section, info, words):
    with pytest.raises(InvalidTrial, match=words):
        built(section, info)


def test_the_seed_alone_settles_the_starting_weights():
    def start(seed, **section):
        return built({"type": "mlp", "dense_layers": 2, **section}, PRICES, seed).get_weights()[-2].tolist()

    assert start(1) == start(1, dropout=0.5, l2=0.1) != start(2)


@pytest.mark.parametrize("bidirectional", [False, True])
def test_stacked_recurrent_layers_ignore_padding_also_once_saved(bidirectional, tmp_path):
    section = {"type": "lstm", "lstm_size": 3, "recurrent_layers": 2, "bidirectional": bidirectional}
    model = built(section, WORDS)
    model.save(tmp_path / "model.keras")
    texts = np.array([[5, 6, 7, 0, 0, 0, 0, 0], [0, 0, 5, 0, 6, 0, 0, 7]])
    answers = np.concatenate([model(texts), keras.saving.load_model(tmp_path / "model.keras")(texts)])
    np.testing.assert_allclose(answers, answers[0, 0], atol=1e-7)


def test_pretrained_vectors_start_the_embedding_and_set_its_size():
    vectors = np.arange(60, dtype=np.float32).reshape(20, 3)
    np.testing.assert_array_equal(built({"type": "lstm"}, WORDS, vectors=vectors).get_weights()[0], vectors)
