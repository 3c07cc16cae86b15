"""Student's t distribution for whole degrees of freedom. Importing SciPy would double `sweep show`'s time."""

import math
from functools import cache


def within(t: float, freedom: int) -> float:
    """The chance that |T| < t, by the finite series of Abramowitz and Stegun, 26.7.3 and 26.7.4."""
    angle = math.atan(t / math.sqrt(freedom))
    odd = freedom % 2
    total, term = 0.0, math.cos(angle) if odd else 1.0
    for power in range(odd, freedom - 1, 2):
        total += term
        term *= math.cos(angle) ** 2 * (power + 1) / (power + 2)
    return (angle + math.sin(angle) * total) * 2 / math.pi if odd else math.sin(angle) * total


@cache
def critical(level: float, freedom: int) -> float:
    """The value that |T| exceeds with this chance."""
    low, high = 1e-3, 1e15
    for _ in range(50):
        middle = math.sqrt(low * high)
        low, high = (middle, high) if 1 - within(middle, freedom) > level else (low, middle)
    return high
