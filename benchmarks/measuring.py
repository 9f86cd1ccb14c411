"""Runs two sides in turn, so that the machine's mood touches both alike."""

import statistics
import time
from collections.abc import Callable
from typing import NamedTuple


class Row(NamedTuple):
    work: str
    against: str
    ours: float
    theirs: float
    unit: str
    limit: float
    """The target: `ours / theirs` must not be above it."""

    @property
    def ratio(self) -> float:
        return self.ours / self.theirs


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def medians(rounds: int, *sides: Callable[[], float]) -> list[float]:
    samples: list[list[float]] = [[] for _ in sides]
    for round_ in range(rounds):
        for index in sorted(range(len(sides)), reverse=bool(round_ % 2)):
            samples[index].append(sides[index]())
    return list(map(statistics.median, samples))
