import math

import numpy as np
import pytest

from sweepkit.training import scores


def column(*values):
    return np.array(values, np.float32)[:, None]


def test_scores_of_two_classes():
    predictions, targets = column(0.9, 0.8, 0.8, 0.3, 0.1), np.array([1, 0, 1, 1, 0])
    expected = {
        "accuracy": 3 / 5,
        "balanced_accuracy": (2 / 3 + 1 / 2) / 2,
        "precision": 2 / 3,
        "recall": 2 / 3,
        "f1": 2 / 3,
        "auc": 4.5 / 6,
        "pr_auc": (1 + 2 / 3 + 3 / 4) / 3,
    }
    assert scores.measure(expected, predictions, targets) == pytest.approx(expected)
    threshold = scores.choose_threshold(["f1"], predictions, targets)
    assert threshold == pytest.approx(0.2)
    assert scores.measure(["f1"], predictions, targets, threshold) == {"f1": pytest.approx(6 / 7)}
    assert scores.choose_threshold(["auc"], predictions, targets) is None


def test_auc_is_exact_where_all_probabilities_are_tiny():
    generator = np.random.default_rng(0)
    targets = (generator.uniform(size=2000) < 0.01).astype(int)
    values = (1e-4 * np.exp(generator.normal(size=2000) + 2 * targets)).astype(np.float32)
    pairs = values[targets == 1, None] > values[targets == 0]
    assert scores.measure(["auc"], values[:, None], targets) == {"auc": pytest.approx(pairs.mean())}


def test_scores_of_many_classes_are_means_over_them():
    predictions = np.array([[0.8, 0.1, 0.1], [0.2, 0.7, 0.1], [0.1, 0.6, 0.3], [0.1, 0.1, 0.8]])
    expected = {"accuracy": 3 / 4, "recall": 5 / 6, "precision": 5 / 6, "f1": 7 / 9, "auc": 1}
    assert scores.measure(expected, predictions, np.array([0, 1, 2, 2])) == pytest.approx(expected)


def test_regression_scores():
    expected = {"mae": 1, "mse": 5 / 3, "rmse": math.sqrt(5 / 3), "r2": 1 - 5 / 8}
    assert scores.measure(expected, column(1, 4, 3), np.array([1, 3, 5])) == pytest.approx(expected)


def test_an_undefined_score_is_nan():
    assert math.isnan(scores.measure(["auc"], column(0.1, 0.9), np.array([1, 1]))["auc"])
    assert math.isnan(scores.measure(["r2"], column(1, 2), np.array([3, 3]))["r2"])
