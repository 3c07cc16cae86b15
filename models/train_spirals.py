"""A training script that knows nothing of sweepkit or Keras: it prints one JSON line after each epoch.

It tells two noisy spirals apart with one hidden layer. sweeps/spirals_script.yaml runs it.
"""

import argparse
import json

import numpy as np


def spirals(rows: int, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    labels = random.integers(2, size=rows)
    radius = random.uniform(0.3, 3, rows)
    angle = 2 * radius + np.pi * labels
    points = np.stack([radius * np.cos(angle), radius * np.sin(angle)], axis=1)
    return points + random.normal(0, 0.3, points.shape), labels


class Network:
    def __init__(self, units: int, random: np.random.Generator) -> None:
        self.inner = random.normal(0, 1, (2, units))
        self.bias = random.normal(0, 1, units)
        self.outer = np.zeros(units)

    def step(self, x: np.ndarray, y: np.ndarray, rate: float) -> None:
        hidden = np.tanh(x @ self.inner + self.bias)
        error = (0.5 + 0.5 * np.tanh(hidden @ self.outer / 2) - y) / len(y)
        hidden_error = np.outer(error, self.outer) * (1 - hidden**2)
        self.outer -= rate * hidden.T @ error
        self.inner -= rate * x.T @ hidden_error
        self.bias -= rate * hidden_error.sum(axis=0)

    def scores(self, x: np.ndarray, y: np.ndarray, prefix: str = "") -> dict[str, float]:
        margin = np.tanh(x @ self.inner + self.bias) @ self.outer * (2 * y - 1)
        return {f"{prefix}loss": np.logaddexp(0, -margin).mean(), f"{prefix}accuracy": (margin > 0).mean()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--units", type=int, default=32)
    parser.add_argument("--rate", type=float, default=0.3)
    parser.add_argument("--epochs", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    # The data has a seed of its own, so that every trial is scored on the same rows.
    x, y = spirals(1500, np.random.default_rng(0))
    random = np.random.default_rng(options.seed)
    network = Network(options.units, random)
    for epoch in range(1, options.epochs + 1):
        for rows in random.permutation(1000).reshape(-1, 20):
            network.step(x[rows], y[rows], options.rate)
        scores = network.scores(x[:1000], y[:1000]) | network.scores(x[1000:], y[1000:], "val_")
        print(json.dumps({"epoch": epoch, **scores}))


if __name__ == "__main__":
    main()
