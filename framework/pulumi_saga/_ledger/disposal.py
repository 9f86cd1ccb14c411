"""Decides what becomes of the object of a record that leaves the ledger. It makes no call.

A record leaves for one of three reasons, and the plan and the run ask here for each:

- Cleanup: `steps` has returned without declaring it. In a destroy, that is every record.
- Rollback: the failed run had added it.
- `delete_first`: its fields changed, and its object must make way for the new one.

The only other objects that the runner deletes are those that it has just made and can never use. The three kinds are
listed in `Transitions.delete_unusable`.
"""

import enum
import graphlib
from collections.abc import Collection, Iterable
from typing import NamedTuple

from pulumi_saga._ledger.record import Record
from pulumi_saga._ledger.steps import abilities_of_record
from pulumi_saga._model.abilities import Abilities


class Fate(enum.Enum):
    DELETED = enum.auto()
    """Its `undo` is called. No other fate makes a changing call."""
    GONE_WITH_PARENT = enum.auto()
    """The deletion of what it is `within` takes it along."""

    # In all the rest, the record is forgotten and the object stays.
    STAYS_WITH_PARENT = enum.auto()
    RETAINED = enum.auto()
    GIVEN_BACK = enum.auto()
    """Its adoption never committed, so it is still someone else's."""
    ADOPTED_ELSEWHERE = enum.auto()
    STILL_DECLARED = enum.auto()
    NO_UNDO = enum.auto()

    @property
    def follows_parent(self) -> bool:
        """Whether its record leaves when its parent's does."""
        return self in (Fate.GONE_WITH_PARENT, Fate.STAYS_WITH_PARENT)

    @property
    def loses_object(self) -> bool:
        return self in (Fate.DELETED, Fate.GONE_WITH_PARENT)


class Circumstances(NamedTuple):
    rolling_back: bool = False
    still_declared: Collection[str] = ()
    """The ids of the records whose object the run declares under another record."""
    adopted_elsewhere: Collection[str] = ()
    """The ids of the records whose object another resource has just adopted."""


def fates_of(leaving: Iterable[Record], circumstances: Circumstances) -> dict[str, Fate]:
    """The fate of each of these records, by id. They leave together, and all others stay."""
    records = {record.id: record for record in leaving}
    fates: dict[str, Fate] = {}
    handed_down: dict[str | None, Fate | None] = {}
    for record in _parents_first(records):
        can = abilities_of_record(record)
        fate = handed_down.get(record.within) or _own_fate(record, can, circumstances)
        fates[record.id] = fate
        handed_down[record.id] = _fate_of_children(fate, can, circumstances)
    return fates


def _own_fate(record: Record, can: Abilities, circumstances: Circumstances) -> Fate:
    if record.retain and not circumstances.rolling_back:  # it counts once the object is committed
        return Fate.RETAINED
    if record.id in circumstances.adopted_elsewhere:
        return Fate.ADOPTED_ELSEWHERE
    if record.adoption_pending:
        return Fate.GIVEN_BACK
    if record.id in circumstances.still_declared:
        return Fate.STILL_DECLARED
    if not can.undo:
        return Fate.NO_UNDO
    return Fate.DELETED


def _fate_of_children(parent: Fate, can: Abilities, circumstances: Circumstances) -> Fate | None:
    """For the records that leave with this parent. `None` when each has a fate of its own."""
    if parent.loses_object:
        return Fate.GONE_WITH_PARENT
    if parent in (Fate.STAYS_WITH_PARENT, Fate.RETAINED, Fate.ADOPTED_ELSEWHERE):
        return Fate.STAYS_WITH_PARENT
    if parent is Fate.STILL_DECLARED and can.undo:
        return Fate.STAYS_WITH_PARENT
    if parent is Fate.NO_UNDO and can.is_draft and not circumstances.rolling_back:
        return Fate.STAYS_WITH_PARENT  # a draft that was in use is left whole
    return None


def _parents_first(records: dict[str, Record]) -> list[Record]:
    order = graphlib.TopologicalSorter[str]()
    for record in records.values():
        order.add(record.id)
        if record.within in records:
            order.add(record.id, record.within)
    return [records[id] for id in order.static_order()]
