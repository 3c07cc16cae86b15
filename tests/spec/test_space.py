import pytest

from sweepkit.spec.load import load_spec


def params(spec):
    return [spec.shown(point).params for point in spec.all_points()]


def test_scientific_notation_is_a_number_in_a_file_and_in_an_override(spec_of):
    assert spec_of("train: {learning_rate: 1e-4}").examples[0].settings.train.learning_rate == 0.0001
    spec = spec_of("script: {command: 'x {rate}', params: {rate: 1}}", "script.params.rate=1e-4")
    assert spec.examples[0].settings.script.params == {"rate": 0.0001}


def test_the_fields_type_says_whether_a_range_is_whole(spec_of):
    spec = spec_of(
        "model: {dropout: {min: 0, max: 0.5}, l2: {min: 0, max: 1}, dense_units: {min: 8, max: 64}}"
    )
    assert [parameter.whole for parameter in spec.space.parameters] == [False, False, True]
    assert (spec.sampler, spec.pruner, spec.planned) == ("tpe", "asha", 20)


def test_the_fields_type_says_what_a_list_means(spec_of):
    assert params(spec_of("model: {type: cnn, filters: [32, 64]}")) == [{}]
    assert params(spec_of("model: {type: cnn, filters: [[16], [32, 64]]}")) == [
        {"model.filters": [16]},
        {"model.filters": [32, 64]},
    ]
    assert params(spec_of("model: {type: cnn, filters: {values: [8, 16]}}")) == [
        {"model.filters": [8]},
        {"model.filters": [16]},
    ]


def test_a_parameter_that_cannot_matter_makes_no_trials(spec_of):
    assert params(spec_of("model: {dense_units: [32, 64], dense_layers: [0, 1]}")) == [
        {"model.dense_layers": 0},
        {"model.dense_units": 32, "model.dense_layers": 1},
        {"model.dense_units": 64, "model.dense_layers": 1},
    ]


def test_same_as_follows_its_target_even_when_that_is_idle_or_default(spec_of):
    spec = spec_of("""
        model: {type: cnn, dense_layers: 0, conv_dropout: {same_as: model.dropout}, dropout: [0.1, 0.2]}
        train: {batch_size: {same_as: model.dense_units}}
    """)
    found = [(p.settings.model.conv_dropout, p.settings.train.batch_size) for p in spec.all_points()]
    assert found == [(0.1, 128), (0.2, 128)]


def test_a_list_of_models_is_a_choice_between_them(spec_of):
    spec = spec_of("""
        data: {source: imdb_sample, ngrams: [1, 2], max_length: [50, 100]}
        model:
          - {type: mlp}
          - {type: lstm, lstm_size: [8]}
    """)
    assert params(spec) == [
        {"data.ngrams": 1, "model.type": "mlp"},
        {"data.ngrams": 2, "model.type": "mlp"},
        {"data.max_length": 50, "model.type": "lstm", "model.lstm_size": 8},
        {"data.max_length": 100, "model.type": "lstm", "model.lstm_size": 8},
    ]


def test_a_list_of_types_shares_the_keys_that_each_knows(spec_of):
    spec = spec_of("model: {type: [lstm, gru], lstm_size: 8, gru_size: 4}")
    first, second = (point.settings.model for point in spec.all_points())
    assert (first.lstm_size, second.gru_size) == (8, 4)


def test_layers_search_their_arguments_and_repeats(spec_of):
    spec = spec_of("""
        model:
          layers:
            - Reshape: {target_shape: [28, 28]}
            - Flatten
            - repeat: [0, 2]
              layers:
                - Dense: {units: [8, 16]}
                - {type: Dropout, rate: 0.1}
    """)
    stacks = [
        [(one.type, one.model_extra) for one in p.settings.model.flattened()] for p in spec.all_points()
    ]
    assert stacks[0] == [("Reshape", {"target_shape": [28, 28]}), ("Flatten", {})]
    assert stacks[2][2:] == [("Dense", {"units": 16}), ("Dropout", {"rate": 0.1})] * 2
    assert params(spec)[1] == {"model.layers.2.repeat": 2, "model.layers.2.layers.0.units": 8}


def test_steps_give_tidy_values(spec_of):
    spec = spec_of("model: {dropout: {min: 0, max: 0.3, step: 0.1}}\nsearch: {sampler: grid}")
    assert [one["model.dropout"] for one in params(spec)] == [0, 0.1, 0.2, 0.3]


def test_constraints_thin_the_grid_and_skip_idle_keys(spec_of):
    spec = spec_of("""
        model: {dense_layers: [0, 1], dense_units: [16, 64]}
        train: {batch_size: 8}
        search: {constraints: [model.dense_units <= 4 * train.batch_size, parameters < 1e6]}
    """)
    assert params(spec) == [{"model.dense_layers": 0}, {"model.dense_layers": 1, "model.dense_units": 16}]


def test_points_run_alone_when_nothing_is_searched(spec_of):
    spec = spec_of("""
        search:
          points:
            - {name: plain}
            - {name: big batch, model.dropout: 0.5, train: {batch_size: 1000}}
    """)
    assert [point.label for point in spec.all_points()] == ["plain", "big batch"]
    assert params(spec) == [
        {"model.dropout": 0, "train.batch_size": 32},
        {"model.dropout": 0.5, "train.batch_size": 1000},
    ]


def test_a_point_on_the_grid_is_not_tried_twice(spec_of):
    spec = spec_of("model: {dropout: [0, 0.5]}\nsearch: {points: [{model.dropout: 0.5}], repeats: 2}")
    assert params(spec) == [{"model.dropout": 0.5}, {"model.dropout": 0}]
    assert spec.planned == 4


def test_off_switches_an_option_off(spec_of):
    spec = spec_of("model: {batch_norm: [off, on]}\ntrain: {patience: off, class_weight: [off, balanced]}")
    assert params(spec)[1] == {"model.batch_norm": False, "train.class_weight": "balanced"}
    assert spec.examples[0].settings.train.patience is None


def test_overrides_reach_every_model_of_a_list(spec_of):
    spec = spec_of(
        "model: [mlp, {type: cnn}]", "model.dropout=0.3", "model.1.blocks=[1, 2]", "data.validation=9"
    )
    assert [(p.settings.model.dropout, p.settings.data.validation) for p in spec.all_points()] == [
        (0.3, 9)
    ] * 3


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, encoding):
    path = tmp_path / "s.yaml"
    path.write_bytes("# Größe\r\nname: café\r\ndata:\xa0mnist_sample\r\n".encode(encoding))
    assert load_spec(path).name == "café"


def test_a_mapping_may_hold_pythons_own_types(tmp_path):
    import numpy as np

    (tmp_path / "d.npz").touch()
    model = {"dense_units": (8, 16), "dense_layers": range(1, 3), "dropout": np.array([0.1, 1e-5])}
    spec = load_spec({"data": {"source": tmp_path / "d.npz"}, "model": model})
    assert spec.planned == 8
    assert spec.describe_space()["model.dropout"] == {"values": [0.1, 1e-5]}


@pytest.mark.parametrize("word", ["off", "false", "none"])
def test_off_never_means_automatic(spec_of, word):
    spec = spec_of(
        f"search: {{trials: 5, pruner: {word}}}\nresources: {{gpus: {word}, stack: {word}, cpus: auto}}"
    )
    assert (spec.pruner, spec.resources.gpus, spec.resources.stack, spec.resources.cpus) == (
        "none",
        0,
        1,
        None,
    )


def test_a_searched_file_is_reported_as_written(spec_of, tmp_path):
    (tmp_path / "glove.txt").touch()
    plain, vectors = spec_of("model: {type: lstm, embeddings: [off, glove.txt]}").all_points()
    assert (plain.settings.model.embeddings, vectors.params) == (None, {"model.embeddings": "glove.txt"})
    assert vectors.settings.model.embeddings == str(tmp_path / "glove.txt")


def test_a_training_size_of_one_is_the_whole_set(spec_of):
    *_, last = spec_of("data: {source: mnist, train_size: [200, 0.5, 1]}").all_points()
    assert repr(last.settings.data.train_size) == "1.0"


def test_every_objective_is_measured(spec_of):
    spec = spec_of("train: {metrics: auc}\nsearch: {objective: [val_accuracy, val_f1, seconds]}")
    assert spec.examples[0].settings.train.metrics == ["auc", "f1"]


def test_short_forms_read_as_meant(spec_of):
    spec = spec_of("""
        model: {layers: [{Dense: 8}, {Dropout: [0.1, 0.5]}]}
        search: {objective: val_accuracy, direction: min, timeout: 30min}
    """)
    assert params(spec) == [{"model.layers.1.rate": 0.1}, {"model.layers.1.rate": 0.5}]
    assert (spec.objectives, spec.search.timeout) == ([("val_accuracy", "minimize")], 1800)


@pytest.mark.parametrize(
    ("constraint", "count"),
    [
        ("train.patience < 3", 8),
        ("model.layers.0.units >= 16", 6),
        ("model.layers[0].units >= 16", 6),
        ("train.optimizer in ('adam', 'lion')", 6),
    ],
)
def test_constraints_can_name_anything_that_is_searched(spec_of, constraint, count):
    spec = spec_of(f"""
        model: {{layers: [{{Dense: [8, 16]}}]}}
        train: {{patience: [off, 2, 5], optimizer: [adam, sgd]}}
        search: {{constraints: ["{constraint}"]}}
    """)
    assert spec.planned == count


def test_a_point_may_be_of_another_family(spec_of):
    spec = spec_of(
        "model: {type: cnn, kernel_size: [3, 5], dropout: 0.2}\nsearch: {points: [{model.type: mlp}]}"
    )
    assert [(p.settings.model.type, p.settings.model.dropout) for p in spec.all_points()] == [
        ("mlp", 0.2), ("cnn", 0.2), ("cnn", 0.2)
    ]  # fmt: skip
