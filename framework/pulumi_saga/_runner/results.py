"""What `ctx.results` gives. Every step of a large composite may ask, so each result is decoded only once."""

import bisect
from collections.abc import Collection
from typing import Any

from pulumi_saga._codec.names import class_named
from pulumi_saga._ledger.ledger import Ledger
from pulumi_saga._ledger.record import Record, Role, State
from pulumi_saga._ledger.steps import result_of


class Results:
    """Of the steps of one class and its subclasses, except those on the hidden remotes."""

    def __init__(self, ledger: Ledger, cls: type, hidden_remotes: Collection[str]) -> None:
        self._ledger = ledger
        self._cls = cls
        self._hidden_remotes = set(hidden_remotes)
        self._changes_seen = 0
        self._place_by_id: dict[str, tuple[int, str]] = {}
        self._places: list[tuple[int, str]] = []  # the rank and the id of each of the results
        self._results: list[Any] = []

    def in_order(self) -> list[Any]:
        with self._ledger.lock:
            for id in dict.fromkeys(self._ledger.changed[self._changes_seen :]):
                self._update(id)
            self._changes_seen = len(self._ledger.changed)
            return list(self._results)

    def _update(self, id: str) -> None:
        if place := self._place_by_id.pop(id, None):
            index = bisect.bisect_left(self._places, place)
            del self._places[index], self._results[index]
        record = self._ledger.records.get(id)
        if record and self._counts(record):
            result = result_of(record)
            place = self._place_by_id[id] = record.rank, id
            index = bisect.bisect_left(self._places, place)
            self._places.insert(index, place)
            self._results.insert(index, result)

    def _counts(self, record: Record) -> bool:
        has_own_result = record.state is not State.CREATING and record.role in (Role.STEP, Role.OPENING)
        is_visible = self._hidden_remotes.isdisjoint(record.remotes.values())
        return has_own_result and is_visible and issubclass(class_named(record.step), self._cls)
