"""A script's printed lines -> epochs. Each report of the objective is one epoch, counted from 1."""

import contextlib
import json
import math
import re
import time

from sweepkit.jobs import Scores

# As an f-string or `print(dict)` spells them.
PYTHON_NUMBERS = {"nan": "NaN", "inf": "Infinity"}
PYTHON_NUMBER = re.compile(r"\b(nan|inf)(?=\s*[,}])")


def parse_scores(line: str) -> Scores:
    """The numbers in the JSON object that ends the line; a progress bar may come before it."""
    start, line = line.find("{"), line.rstrip()
    if start < 0 or not line.endswith("}"):
        return {}
    text = PYTHON_NUMBER.sub(lambda match: PYTHON_NUMBERS[match[1]], line[start:])
    try:
        values = json.loads(text if '"' in text else text.replace("'", '"'))
    except (ValueError, RecursionError):
        return {}
    scores = {}
    for name, value in values.items():
        with contextlib.suppress(TypeError, ValueError, OverflowError):
            if not isinstance(value, bool):
                scores[name] = float(value)
    return scores


class Epochs:
    """Gathers lines into epochs: one may be spread over several lines, before or after its objective."""

    def __init__(self, objective: str) -> None:
        self.objective = objective
        self.names: dict[str, None] = {}
        """Every score reported, in order."""
        self._ready: list[Scores] = []
        self._open: Scores = {}
        self._last: Scores = {}
        self._clock = time.monotonic()

    def add(self, scores: Scores) -> None:
        self.names |= dict.fromkeys(name for name in scores if name != "epoch")
        if self.objective not in scores and "epoch" not in scores and not any("loss" in n for n in scores):
            return  # Such as a script's settings, or a structured log.
        if "epoch" in scores and scores == self._last:
            return
        self._last = scores
        same = "epoch" in scores and scores["epoch"] == self._open.get("epoch")
        if self.objective in self._open and (self.objective in scores or not same):
            self.close()
        elif "epoch" in scores and "epoch" in self._open and not same:
            self._open = {}
        self._open |= scores
        if self.diverged(scores):
            self.close()

    def close(self) -> None:
        """No more lines are coming for now."""
        if self.objective in self._open or self.diverged(self._open):
            now = time.monotonic()
            self._open.pop("epoch", None)
            self._open.setdefault("seconds", now - self._clock)
            self._ready.append(self._open)
            self._open, self._clock = {}, now

    def take(self) -> list[Scores]:
        ready, self._ready = self._ready, []
        return ready

    def diverged(self, scores: Scores) -> str | None:
        """The name of a loss that is not finite."""
        losses = (name for name in ("loss", "train_loss", "val_loss", self.objective) if "loss" in name)
        return next((name for name in losses if not math.isfinite(scores.get(name, 0))), None)
