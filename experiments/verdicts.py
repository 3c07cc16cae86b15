"""How often verdicts are right, on real trainings whose state is known by construction.

    python -m experiments.verdicts DATA [--set tuning|held_out] [--home FOLDER]

DATA is a folder with adult.csv, winequality-red.csv and polarity.csv; the digits and the reviews are the
embedded samples. Curves stay in the home, so a second run reads them again and trains nothing.
The rule's thresholds were chosen on `tuning` alone.
"""

import argparse
import random
from collections import Counter
from importlib.resources import files
from pathlib import Path

import numpy as np

import sweepkit

ADULT = [
    "age", "workclass", "weight", "education", "years", "marital", "occupation", "relationship", "race", "sex",
    "gain", "loss", "hours", "country", "income",
]  # fmt: skip
SECTIONS = {
    "train_size": "data",
    "vocab_size": "data",
    "dense_layers": "model",
    "dense_units": "model",
    "dropout": "model",
    "l2": "model",
}

# What each construction must lead to, whatever the data.
EXPECTED = {
    "healthy": "good_fit",
    "cut short": "still_improving",
    "tiny training set": "overfit",
    "memorised noise": "overfit",
    "unlearnable noise": "not_learning",
    "rate far too low": "not_learning",
    "rate far too high": "not_learning",
    "crushing l2": "not_learning",
    "overflow": "diverged",
}


def case(construction, epochs, rate, **settings):
    values = {"epochs": epochs, "learning_rate": rate, **settings}
    return construction, {f"{SECTIONS.get(key, 'train')}.{key}": value for key, value in values.items()}


def healthy(epochs, rate, **settings):
    """Far fewer free weights than the rows can pin down, trained until the rate has run out."""
    return case("healthy", epochs, rate, **{"schedule": "cosine", **settings})


def broken(epochs, **settings):
    return [
        case("rate far too low", epochs, 1e-8, **settings),
        case("rate far too high", epochs, 30, dense_layers=3, **settings),
        case("crushing l2", epochs, 3e-3, l2=30, **settings),
    ]


def tuning(sources):
    """(data, model, cases) for each sweep."""
    mlp = {"type": "mlp"}
    return [
        (sources["digits"], mlp, [
            healthy(15, 3e-3, dense_layers=0, l2=1e-3),
            healthy(15, 3e-3, dense_units=64, dropout=0.4, l2=1e-3),
            healthy(20, 3e-3, dense_units=32, l2=3e-3, schedule=None),
            case("cut short", 4, 1e-4),
            case("cut short", 8, 2e-5),
            case("tiny training set", 40, 3e-3, train_size=100),
            case("tiny training set", 25, 3e-3, train_size=500, dense_units=256),
            case("overflow", 3, 1e30, optimizer="sgd"),
            *broken(5),
        ]),
        (sources["shuffled digits"], mlp, [
            case("memorised noise", 20, 1e-3, train_size=1000, dense_units=256),
            case("unlearnable noise", 5, 1e-3, dense_units=2),
        ]),
        (sources["reviews"], mlp, [
            healthy(15, 1e-2, dense_layers=0, vocab_size=100),
            healthy(12, 3e-3, dense_layers=0, vocab_size=1000, l2=0.03),
            case("cut short", 4, 1e-4, dense_units=16, vocab_size=2000),
            case("tiny training set", 15, 3e-3, train_size=150, dense_units=32, vocab_size=3000),
            case("tiny training set", 8, 3e-3, train_size=800, dense_units=32, vocab_size=3000),
            *broken(4, dense_units=16, vocab_size=1000),
        ]),
        (sources["income"], mlp, [
            healthy(10, 1e-2, dense_layers=0, batch_size=128),
            healthy(15, 3e-3, dense_units=8, batch_size=128, schedule=None),
            case("cut short", 5, 1e-4, dense_units=32, batch_size=256),
            case("tiny training set", 40, 3e-3, train_size=200, dense_layers=2),
            *broken(4, batch_size=256, dense_units=32),
        ]),
        (sources["age"], mlp, [
            healthy(12, 1e-2, dense_units=8, batch_size=128),
            case("tiny training set", 50, 3e-3, train_size=150, dense_layers=2),
            case("rate far too low", 4, 1e-8, batch_size=256),
        ]),
    ]  # fmt: skip


def held_out(sources):
    """Other models, sizes, rates and seeds; the sentences and the wines are not in `tuning` at all."""
    mlp, cnn = {"type": "mlp"}, {"type": "cnn", "filters": [8], "blocks": 2}
    lstm = {"type": "lstm", "embedding_size": 16, "lstm_size": 16, "dense_units": 16}
    return [
        (sources["digits"], mlp, [
            healthy(20, 1e-2, dense_layers=0, l2=3e-3, batch_size=64),
            healthy(18, 2e-3, dense_units=48, dropout=0.3, l2=2e-3),
            healthy(25, 2e-3, dense_units=24, l2=5e-3, schedule=None, batch_size=64),
            case("cut short", 6, 5e-3, optimizer="sgd"),
            case("tiny training set", 50, 2e-3, train_size=60, dense_layers=2),
            case("tiny training set", 30, 2e-3, train_size=300, dense_layers=2, dense_units=200),
            case("overflow", 4, 1e25, optimizer="sgd", dense_layers=2),
        ]),
        (sources["digits"], cnn, [
            healthy(10, 5e-3, dense_layers=0, l2=3e-3),
            case("cut short", 3, 2e-4, dense_units=32),
            case("tiny training set", 40, 5e-3, train_size=150, dense_units=64),
            *broken(3, dense_units=32, train_size=2000),
        ]),
        (sources["shuffled digits"], mlp, [
            case("memorised noise", 30, 2e-3, train_size=400, dense_layers=2),
            case("unlearnable noise", 6, 5e-4, dense_units=3, dropout=0.3),
        ]),
        (sources["sentences"], mlp, [
            healthy(12, 1e-2, dense_layers=0, vocab_size=150, batch_size=64),
            healthy(15, 3e-3, dense_layers=0, vocab_size=1000, l2=5e-3, batch_size=64, schedule=None),
            case("cut short", 5, 2e-4, dense_units=16, vocab_size=3000, batch_size=128),
            case("tiny training set", 20, 3e-3, train_size=300, dense_units=64),
            case("tiny training set", 10, 2e-3, train_size=2000, dense_units=32, vocab_size=3000),
            *broken(5, dense_units=24, vocab_size=1000, batch_size=128),
        ]),
        ({**sources["sentences"], "max_length": 30}, lstm, [
            case("tiny training set", 12, 5e-3, train_size=600),
            case("rate far too low", 3, 1e-7, train_size=2000),
        ]),
        (sources["shuffled sentences"], mlp, [
            case("memorised noise", 10, 3e-3, train_size=1500, dense_units=32, vocab_size=3000),
            case("unlearnable noise", 6, 1e-3, dense_layers=0, vocab_size=20, batch_size=64),
        ]),
        (sources["income"], mlp, [
            healthy(12, 5e-3, dense_units=16, dropout=0.2, batch_size=256),
            healthy(20, 5e-3, dense_layers=0, batch_size=256, schedule=None),
            case("cut short", 6, 3e-4, dense_layers=0, batch_size=128),
            case("tiny training set", 30, 5e-3, train_size=500, dense_layers=3, dense_units=64),
        ]),
        (sources["wines"], mlp, [
            healthy(30, 2e-2, dense_layers=0),
            healthy(40, 1e-2, dense_units=6, l2=1e-2),
            healthy(40, 5e-3, dense_layers=0, schedule=None),
            case("cut short", 6, 1e-4, dense_units=64),
            case("tiny training set", 80, 5e-3, train_size=80, dense_layers=3),
            case("overflow", 5, 100, optimizer="sgd"),
            *broken(8, dense_units=32),
        ]),
    ]  # fmt: skip


def data_sections(folder, scratch):
    """Also writes the copies with shuffled labels."""
    with np.load(str(files("sweepkit.data") / "samples" / "mnist_sample.npz")) as digits:
        labels = np.random.default_rng(0).permutation(digits["y_train"])
        np.savez(scratch / "shuffled.npz", x_train=digits["x_train"], y_train=labels)
    header, *lines = (folder / "polarity.csv").read_text(encoding="utf-8").strip().split("\n")
    coin = random.Random(0)
    tossed = [f"{line.rpartition(',')[0]},{coin.randrange(2)}" for line in lines]
    (scratch / "shuffled.csv").write_text("\n".join([header, *tossed]), encoding="utf-8")
    adult = {"source": str(folder / "adult.csv"), "columns": ADULT}
    text = {"text": "text", "target": "label"}
    return {
        "digits": {"source": "mnist_sample"},
        "shuffled digits": {"source": str(scratch / "shuffled.npz")},
        "reviews": {"source": "imdb_sample"},
        "sentences": {"source": str(folder / "polarity.csv"), **text},
        "shuffled sentences": {"source": str(scratch / "shuffled.csv"), **text},
        "income": {**adult, "target": "income"},
        "age": {**adult, "target": "age", "task": "regression"},
        "wines": {"source": str(folder / "winequality-red.csv"), "target": "quality", "task": "regression"},
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--set", choices=["tuning", "held_out"], default="held_out")
    parser.add_argument("--home", type=Path, default=Path("sweep-runs/verdicts"))
    options = parser.parse_args()
    options.home.mkdir(parents=True, exist_ok=True)
    sources = data_sections(options.data.resolve(), options.home.resolve())
    seed, plan = (1, tuning) if options.set == "tuning" else (2, held_out)
    tally = Counter()
    for index, (data, model, cases) in enumerate(plan(sources)):
        name, points = f"{options.set}_{index}", [{"name": label, **point} for label, point in cases]
        spec = {"name": name, "seed": seed, "data": data, "model": model, "resources": {"cpus": 1}}
        result = sweepkit.run({**spec, "search": {"points": points}}, home=options.home, quiet=True)
        for trial in result.to_dict()["trials"]:
            expected, verdict = EXPECTED[trial["label"]], trial["verdict"]
            tally[trial["label"], verdict] += 1
            if verdict != expected:
                print(f"wrong: {name}:{trial['number']}, {trial['label']}, is {expected}, read as {verdict}")
    for construction, expected in EXPECTED.items():
        runs = sum(count for (label, _), count in tally.items() if label == construction)
        print(f"{construction:20}{expected:18}{tally[construction, expected]} of {runs}")
    right = sum(tally[pair] for pair in EXPECTED.items())
    print(f"{right} of {tally.total()} right ({right / tally.total():.0%})")
    print(f"healthy runs called overfit: {tally['healthy', 'overfit'] + tally['cut short', 'overfit']}")


if __name__ == "__main__":
    main()
