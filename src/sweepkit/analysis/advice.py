"""What to try next, from this sweep's own evidence."""

import math
from typing import Any

from sweepkit.analysis.effects import POINTS, Effect, is_number
from sweepkit.analysis.ranking import sign
from sweepkit.analysis.review import Review
from sweepkit.analysis.wording import gap, number, setting
from sweepkit.ledger.records import Trial

TRAIN_SIZE = "data.train_size"
# The share of a range, at either end, that counts as its edge.
EDGE = 0.1
# A gap counts as closed once it is down to this share of the widest.
CLOSED = 0.75


def advice(review: Review, effects: list[Effect]) -> list[str]:
    winner = review.winner
    if winner is None:
        return (
            ["Lower `train.learning_rate`: the loss overflowed."] if review.with_verdict("diverged") else []
        )
    if review.readings[winner.number].verdict == "not_learning":
        return [
            "Even the winner is no better than the baseline. Sweep `train.learning_rate` over several powers"
            " of ten, weaken any regularisation, and check `data.target`."
        ]
    if _only_memorised(review, winner):
        return [
            "The winner fits its training rows, yet on validation it never beats the baseline. Check that the"
            " labels belong to their rows; if they do, it needs more data."
        ]
    lines = [
        _more_epochs(review, winner),
        _closing_the_gap(review, winner, effects),
        *(_more_data(review, effect) for effect in effects if effect.path == TRAIN_SIZE),
        *(_edge(review, winner, effect) for effect in effects if effect.path != TRAIN_SIZE),
    ]
    return [line for line in lines if line]


def _only_memorised(review: Review, winner: Trial) -> bool:
    baseline = winner.facts.get("baseline", {}).get(review.sweep.objective.removeprefix("val_"))
    if baseline is None or winner.value is None or review.readings[winner.number].verdict != "overfit":
        return False
    return bool(sign(review.sweep.direction) * (baseline - winner.value) <= 2 * review.noise)


def _more_epochs(review: Review, winner: Trial) -> str:
    if review.readings[winner.number].verdict != "still_improving":
        return ""
    name = "val_loss" if "val_loss" in winner.history[-1].scores else review.sweep.objective
    start, end = winner.history[-1 - math.ceil(len(winner.history) / 4)], winner.history[-1]
    return (
        f"Train for longer: the winner's {name} was still improving, from {number(start.scores[name])} at"
        f" epoch {start.epoch} to {number(end.scores[name])} at epoch {end.epoch}."
    )


def _closing_the_gap(review: Review, winner: Trial, effects: list[Effect]) -> str:
    """The setting that narrowed the gap most, at no cost to the score."""
    if not review.with_verdict("overfit"):
        return ""
    way, noise = sign(review.sweep.direction), review.noise
    cures = []
    for effect in effects:
        rows = [(level.gap, score, level) for score, level in effect.scored if level.gap is not None]
        if not rows:
            continue
        wide, wide_score, ill = max(rows, key=lambda row: row[0])
        better = [row for row in rows if row[0] < CLOSED * wide and way * (row[1] - wide_score) <= noise]
        if ill.overfit and better:
            narrow, _, cured = min(better, key=lambda row: way * row[1])
            name = "the point" if effect.path == POINTS else f"`{effect.path}`"
            line = (
                f"Against overfitting, prefer {name} {cured.label}: it closed the gap"
                f" from {gap(wide)} (at {ill.label}) to {gap(narrow)}."
            )
            cures.append((wide - narrow, line))
    if cures:
        return max(cures)[1]
    reading = review.readings[winner.number]
    if reading.verdict != "overfit":
        return ""
    return (
        f"The winner overfits from epoch {reading.onset} (gap {gap(reading.gap)}), and nothing swept"
        " closed the gap. Try more dropout or L2, a smaller model or more data, or stop sooner."
    )


def _more_data(review: Review, effect: Effect) -> str:
    if len(effect.scored) < 2:
        return ""
    (before, smaller), (after, larger) = effect.scored[-2:]
    change = (
        f"{review.sweep.objective} went from {number(before)} at `train_size` {smaller.label}"
        f" to {number(after)} at {larger.label}"
    )
    if sign(review.sweep.direction) * (before - after) > review.noise:
        return f"More data should help: {change}."
    return f"More data may not help: {change}."


def _edge(review: Review, winner: Trial, effect: Effect) -> str:
    """The winner's value is at an end of its range, and the other trials lean the same way."""
    value = winner.params.get(effect.path)
    # Zero turns a setting off, so there is nothing beyond it.
    if not effect.numeric or not is_number(value) or value == 0 or len(effect.scored) < 2:
        return ""
    side = _side(value, review.sweep.space.get(effect.path, {}))
    if side is None:
        return ""
    way = sign(review.sweep.direction)
    scored = effect.scored if side == "top" else effect.scored[::-1]
    (far, far_level), (near, near_level) = scored[0], scored[-1]
    at_floor = side == "bottom" and isinstance(value, int) and value == 1
    if at_floor or way * near > min(way * score for score, _ in scored) or way * (far - near) <= review.noise:
        return ""
    return (
        f"Try {'higher' if side == 'top' else 'lower'} `{effect.path}`: the winner's {setting(value)} is"
        f" at the {side} of its range, and {review.sweep.objective} went from {number(far)} at"
        f" {far_level.label} to {number(near)} at {near_level.label}."
    )


def _side(value: Any, space: dict[str, Any]) -> str | None:
    ends = space.get("values") or [space.get("min"), space.get("max")]
    if not all(map(is_number, ends)) or min(ends) == max(ends):
        return None
    scale = math.log if space.get("log") and value > 0 else float
    position = (scale(value) - scale(min(ends))) / (scale(max(ends)) - scale(min(ends)))
    edge = 0 if "values" in space else EDGE
    return "top" if position >= 1 - edge else "bottom" if position <= edge else None
