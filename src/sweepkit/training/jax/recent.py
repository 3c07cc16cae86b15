"""What a worker keeps from one job for the next."""

from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

T = TypeVar("T")


class Recent(Generic[T]):
    """The few things last asked for."""

    def __init__(self, count: int) -> None:
        self._count = count
        self._kept: dict[Hashable, T] = {}

    def get(self, key: Hashable, make: Callable[[], T]) -> T:
        self._kept[key] = self._kept.pop(key) if key in self._kept else make()
        if len(self._kept) > self._count:
            del self._kept[next(iter(self._kept))]
        return self._kept[key]
