"""Runs two sides in turn, so that the machine's mood touches both alike."""

import itertools
import statistics
import time
from collections.abc import Callable
from typing import NamedTuple


class Row(NamedTuple):
    work: str
    against: str
    our_rounds: list[float]
    their_rounds: list[float]
    """As many as ours, or one that stands for all."""
    unit: str
    limit: float
    """The target: `ours / theirs` must not be above it."""

    @property
    def ours(self) -> float:
        return statistics.median(self.our_rounds)

    @property
    def theirs(self) -> float:
        return statistics.median(self.their_rounds)

    @property
    def ratio(self) -> float:
        return self.ours / self.theirs

    @property
    def round_ratios(self) -> list[float]:
        return [ours / theirs for ours, theirs in zip(self.our_rounds, itertools.cycle(self.their_rounds))]


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def in_turn(rounds: int, *sides: Callable[[], float]) -> list[list[float]]:
    """For each side, its figure in each round."""
    samples: list[list[float]] = [[] for _ in sides]
    for round_ in range(rounds):
        for index in sorted(range(len(sides)), reverse=bool(round_ % 2)):
            samples[index].append(sides[index]())
    return samples
