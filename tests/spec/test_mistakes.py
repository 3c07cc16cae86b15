import pytest


def test_all_mistakes_are_reported_at_once_with_line_and_likely_key(mistakes_in):
    assert mistakes_in("""
        data: mnist_sample
        train:
          learning_rat: 0.01
          epochs: 3
          optimizer: adamm
        search:
          objective: val_acuracy
    """) == [
        "s.yaml:3: train.learning_rat: unknown key. Did you mean `learning_rate`?",
        "s.yaml:5: train.optimizer: 'adamm' is not known. Did you mean `adam`?",
        "s.yaml:7: search.objective: 'val_acuracy' is not a score that trials record. "
        "Did you mean `val_accuracy`?",
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("model: {dropout: {min: 0, max: 1}}", "model.dropout: 1 is not allowed: it must be less than 1"),
        ("model: {dropout: {min: 0.5, max: 0.1}}", "must be below `max`"),
        ("model: {dropout: {min: 0, max: 0.5, log: true}}", "needs a `min` above 0"),
        ("model: {dropout: {min: 0, maximum: 0.5}}", "a range has no `maximum`. Did you mean `max`?"),
        ("model: {dropout: []}", "nothing to choose from"),
        ("model:\n  dropout: 0,5", "Decimals take a point"),
        ("model: {dropout: .nan}", "finite"),
        ("model: {dense_units: 1.5}", "1.5 is not allowed"),
        ("model: {lstm_size: 8}", "It belongs under `model`, with `type: lstm`"),
        ("model: {epochs: 8}", "It belongs under `train`"),
        ("model: {type: lsmt}", "Did you mean `lstm`?"),
        ("model: {dense_units: {same_as: model.units}}", "there is no `model.units`"),
        ("model: {dense_units: {same_as: model.dropout}, dropout: 0.5}", "from `model.dropout`"),
        ("model: {l2: {same_as: model.dropout}, dropout: {same_as: model.l2}}", "circle"),
        ("train: {epochs: true}", "true does not fit here. Write a whole number"),
        ("train: {metrics: [aucc]}", "Did you mean `auc`?"),
        ("train:\n  epochs: 1\n  epochs: 2", "s.yaml:3: train.epochs: this key is also on line 2"),
        ("train:\n\tepochs: 1", "s.yaml:2: this is not valid YAML"),
        ("train: 3", "expected `key: value` lines"),
        ("data: mnst", "Did you mean `mnist`?"),
        ("data: {source: gone.csv}", "'gone.csv' was not found"),
        ("data: {source: [mnist, cifar10]}", "cannot be searched"),
        ("data: {target: y}", "`source` is missing"),
        ("data: {source: mnist, validation: 1.5}", "must be less than 1"),
        ("name: ../../etc", "name: '../../etc' does not have the right form"),
        ("search: {sampler: grid}\nmodel: {dropout: {min: 0, max: 0.5}}", "Give it a `step`"),
        ("search: {constraints: ['model.widht < 3']}", "there is no `model.widht`"),
        ("search: {constraints: [\"__import__('os').getcwd() == 1\"]}", "there is no"),
        ("search: {constraints: [train.epochs + 1]}", "is not a comparison"),
        ("search: {constraints: [train.epochs > 99]}", "no point of the space meets them"),
        ("search: {points: [{dropout: 0.1}]}", "give the whole path"),
        ("search:\n  points:\n    - {model.dropout: 2}", "s.yaml:3: model.dropout: 2 is not allowed"),
        ("script: x\nsearch: {objective: bleu}", "Add `direction: maximize`"),
        ("script: {command: 'x {lr}'}", "{lr} is not under `params`"),
        ("script: {command: x, params: {p: {min: 0, max: 1}}}", "0 to 1 is ambiguous"),
        ("search: {sampler: cmaes, objective: [val_loss, seconds]}", "follows one objective"),
        ("script: x\nmodel: mlp", "Remove one of the two"),
        ("model: {type: cnn, filters: {min: 16, max: 64}}", "as in [[16], [32]]"),
        ("search: {direction: up}", "'up' is not known. Use 'minimize' or 'maximize'"),
        ("tracking: {mlflow: off}", "does not have the right form"),
        ("train: {class_weight: auto}", "'auto' is not known"),
        ("resources: {gpus: 2}", "less than or equal to 1"),
    ],
)
def test_a_mistake_is_named_with_its_fix(mistakes_in, text, expected):
    assert expected in mistakes_in(text)[0]


def test_a_mistake_in_an_override_is_not_blamed_on_the_file(mistakes_in):
    assert mistakes_in("train: {epochs: 1}", "train.epochs=0")[0].startswith("--set: train.epochs: 0 is not")


BOMB = "a0: &a0 [1]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}]\n" for n in range(1, 12))
WIDE = "script:\n  command: x\n  params:\n" + "".join(f"    p{n}: [1, 2, 3]\n" for n in range(40))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (BOMB, "at most 100,000 values"),
        ("a: " + "[" * 5000 + "]" * 5000, "at most 32 levels"),
        ("a: &a [*a]", "at most 32 levels"),
        ("# " + "x" * 300_000, "at most 256 kB"),
        (WIDE, "the limit is 100,000"),
    ],
    ids=["aliases", "nesting", "cycle", "size", "grid"],
)
def test_a_spec_past_a_limit_is_refused(mistakes_in, text, expected):
    assert expected in mistakes_in(text)[0]
