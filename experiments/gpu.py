"""Run the GPU tests, then time 32 trials each of an MLP, a CNN and an LSTM on one card, in three ways.

    python experiments/gpu.py [--skip-tests] [--only mlp] [--json FILE]

It needs JAX with CUDA and pytest-xdist, and neither TensorFlow nor a network. docs/gpu.md explains the method.
"""

import argparse
import json
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from importlib import resources
from pathlib import Path
from statistics import mean

import numpy as np

from sweepkit.data.cache import prepare
from sweepkit.data.prepared import Prepared
from sweepkit.pool.devices import find_hardware
from sweepkit.spec.load import load_spec

TRIALS = 32
SHARERS = (16, 8, 4)
PROBE_STEPS = {"mlp": 300, "cnn": 200, "lstm": 10}
RATES = [3e-4, 4e-4, 6e-4, 8e-4, 1e-3, 1.5e-3, 2e-3, 3e-3]
DROPOUTS = [0.1, 0.2, 0.3, 0.5]
CASES = {
    "mlp": ({"source": "digits.npz"}, {"dense_units": 128}, 10),
    "cnn": ({"source": "digits.npz"}, {"filters": [16], "blocks": 2, "dense_units": 128}, 5),
    "lstm": ({"source": "imdb_sample", "vocab_size": 5000}, {"embedding_size": 32, "lstm_size": 64}, 4),
}


def document(name):
    data, model, epochs = CASES[name]
    return {
        "name": name,
        "data": data,
        "model": {"type": name, "dropout": DROPOUTS, **model},
        "train": {"backend": "jax", "epochs": epochs, "batch_size": 32, "learning_rate": RATES},
        "search": {"objective": "val_accuracy"},
    }


def write_digits(path):
    """As many digits as MNIST has: ten shifts of each of the sample's, which is split first."""
    with np.load(resources.files("sweepkit.data") / "samples/mnist_sample.npz") as sample:
        x, y = sample["x_train"], sample["y_train"]
    order = np.random.default_rng(0).permutation(len(y))
    shifts = [(down, across) for down in (-1, 0, 1) for across in (-1, 0, 1)] + [(0, 2)]
    arrays = {}
    for part, rows in zip(("val", "train"), np.split(order, [len(y) // 5]), strict=True):
        arrays[f"x_{part}"] = np.concatenate([np.roll(x[rows], shift, (1, 2)) for shift in shifts])
        arrays[f"y_{part}"] = np.tile(y[rows], len(shifts))
    np.savez(path, **arrays)


def start_keras():
    os.environ |= {
        "KERAS_BACKEND": "jax",
        "JAX_DEFAULT_MATMUL_PRECISION": "highest",
        "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
    }
    import keras

    keras.ops.zeros(1).block_until_ready()


def fit(settings, data, steps=None):
    """One trial by stock `model.fit`: its best accuracy, and each epoch's seconds. `steps` makes it a short probe."""
    import keras

    from sweepkit.models.build import build

    def arrays(part, rows):
        x = np.array(prepared.x(part)[:rows])
        return x.astype(np.float32) / 255 if x.dtype == np.uint8 else x, np.array(prepared.y(part)[:rows])

    prepared, train, ends = Prepared(data), settings.train, []
    model = build(settings, prepared.info)
    loss = "binary_crossentropy" if prepared.info.outputs == 1 else "sparse_categorical_crossentropy"
    model.compile(keras.optimizers.Adam(train.learning_rate), loss, metrics=["accuracy"])
    began = time.monotonic()
    history = model.fit(
        *arrays("train", steps and steps * train.batch_size),
        validation_data=arrays("validation", steps and 512),
        validation_batch_size=512,
        batch_size=train.batch_size,
        epochs=2 if steps else train.epochs,
        callbacks=[keras.callbacks.LambdaCallback(on_epoch_end=lambda *_: ends.append(time.monotonic()))],
        verbose=0,
    ).history
    return max(history["val_accuracy"]), np.diff([began, *ends]).tolist()


def timed(function, *arguments):
    began = time.monotonic()
    return function(*arguments), time.monotonic() - began


def wave(pool, trials, data, steps=None):
    """Fit these trials at the same time, one to a process."""
    return [future.result() for future in [pool.submit(fit, one, data, steps) for one in trials]]


def best_count(pool, name, trials, data):
    """How many processes should share the card, going by a short probe of compiling and of steps at each count."""
    train, steps = trials[0].train, PROBE_STEPS[name]
    probes = train.epochs * Prepared(data).info.rows["train"] / train.batch_size / steps
    estimates = {}
    for count in SHARERS:
        first, second = np.mean([seconds for _, seconds in wave(pool, trials[:count], data, steps)], axis=0)
        estimates[count] = TRIALS / count * (first + (probes - 1) * second)
    return min(estimates, key=estimates.get), estimates


def stacked(name, folder):
    """The whole command, in a new home: nothing is prepared or compiled yet."""
    spec = folder / f"{name}.yaml"
    spec.write_text(json.dumps(document(name)))
    command = [sys.executable, "-m", "sweepkit", "run", str(spec), "--json"]
    environment = os.environ | {"SWEEP_HOME": str(folder / f"{name}-home")}
    trials = json.loads(subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True).stdout)[
        "trials"
    ]
    assert {(trial["state"], trial["stack"]) for trial in trials} == {("complete", TRIALS)}
    return [trial["value"] for trial in sorted(trials, key=lambda trial: trial["number"])]


def compare(name, folder, pool, start_up):
    trials = [point.settings for point in load_spec(document(name), (), folder).all_points()]
    data = prepare(trials[0], folder / "data").path
    ours, our_seconds = timed(stacked, name, folder)
    count, estimates = best_count(pool, name, trials, data)
    shared, wave_seconds = timed(wave, pool, trials[:: TRIALS // count], data)
    ((alone, _),), trial_seconds = timed(wave, pool, trials[:1], data)
    return {
        "model": name,
        "stacked_seconds": our_seconds,
        "stock_seconds": start_up + TRIALS * trial_seconds,
        "sharing_seconds": start_up + TRIALS / count * wave_seconds,
        "sharers": count,
        "sharing_estimates": estimates,
        "stock_accuracy": [alone, ours[0]],
        "sharing_accuracy": [mean(accuracy for accuracy, _ in shared), mean(ours[:: TRIALS // count])],
    }


def show(row):
    ours = row["stacked_seconds"]
    print(f"{row['model']}: {TRIALS} trials stacked took {ours:.1f} s")
    for way, timed_on in (("stock", "1 trial"), ("sharing", f"{row['sharers']} trials at once")):
        seconds, (theirs, same) = row[f"{way}_seconds"], row[f"{way}_accuracy"]
        print(
            f"  {way:<8}{seconds:6.0f} s, {seconds / ours:4.1f}x as long (scaled from {timed_on}); "
            f"accuracy {theirs:.4f}, and {same:.4f} for the same stacked",
            flush=True,
        )


def run_tests():
    environment = os.environ | {"KERAS_BACKEND": "jax", "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    command = [sys.executable, "-m", "pytest", "-q", "-n", "12", "--tb=short", "tests/gpu/on_jax"]
    return subprocess.run(command, env=environment, cwd=Path(__file__).parents[1]).returncode


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--skip-tests", action="store_true")
    parser.add_argument("--only", choices=CASES, action="append")
    parser.add_argument("--json", type=Path, help="also write the figures here")
    options, hardware, began = parser.parse_args(), find_hardware(), time.monotonic()
    if "jax" not in hardware.cuda_backends:
        sys.exit("This needs a GPU that JAX can use. `sweep doctor` says what is missing.")
    os.environ["CUDA_VISIBLE_DEVICES"] = hardware.gpus[0].uuid
    print(f"{hardware.gpus[0].name}, {hardware.cores} cores", flush=True)
    failed, rows = 0 if options.skip_tests else run_tests(), []
    with (
        tempfile.TemporaryDirectory() as scratch,
        ProcessPoolExecutor(max(SHARERS), multiprocessing.get_context("spawn"), start_keras) as pool,
    ):
        write_digits(Path(scratch) / "digits.npz")
        _, start_up = timed(lambda: pool.submit(int).result())
        # The other processes start now, so that no later timing includes that.
        list(pool.map(time.sleep, [2 * start_up] * max(SHARERS)))
        for name in options.only or CASES:
            rows.append(compare(name, Path(scratch), pool, start_up))
            show(rows[-1])
            if options.json:
                options.json.write_text(json.dumps(rows, indent=1))
    print(f"All this took {time.monotonic() - began:.0f} s.")
    sys.exit(failed)


if __name__ == "__main__":
    main()
