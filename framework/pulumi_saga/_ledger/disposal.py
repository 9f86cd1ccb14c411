"""Decides what becomes of the object of a record that leaves the ledger. It makes no call.

A record leaves for one of three reasons, and the plan and the run ask here for each:

- Cleanup: `steps` has returned without declaring it. In a destroy, that is every record.
- Rollback: the failed run had added it.
- `delete_first`: its fields changed, and its object must make way for the new one.

The only other objects that the runner deletes are those that it has just made and can never use. The three kinds are
listed in `Transitions.delete_unusable`. And it undoes the object of a temporary step, in `_runner/temporaries.py`.
"""

import enum
import graphlib
from collections.abc import Collection, Iterable
from typing import NamedTuple

from pulumi_saga._ledger.links import words_for, words_in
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
    STILL_HELD = enum.auto()
    """Another record, of this resource or another, stands for the same object, or may."""
    STILL_DECLARED = enum.auto()
    NOT_SEEN = enum.auto()
    """It is on a remote that was left, and nothing showed that it is not the very object on the new one."""
    NO_LONGER_PRUNED = enum.auto()
    """It is a stray, and either the listing that found it has changed or gone, or a new step may be it."""
    NO_UNDO = enum.auto()

    @property
    def follows_parent(self) -> bool:
        """Whether its record leaves when its parent's does."""
        return self in (Fate.GONE_WITH_PARENT, Fate.STAYS_WITH_PARENT)

    @property
    def loses_object(self) -> bool:
        return self in (Fate.DELETED, Fate.GONE_WITH_PARENT)


class Circumstances(NamedTuple):
    """Each collection has the ids of records."""

    rolling_back: bool = False
    still_declared: Collection[str] = ()
    """The run declares a step of the same class and name, under another record."""
    still_held: Collection[str] = ()
    not_seen: Collection[str] = ()
    no_longer_pruned: Collection[str] = ()


def fates_of(leaving: Iterable[Record], circumstances: Circumstances) -> dict[str, Fate]:
    """The fate of each of these records, by id. They leave together, and all others stay."""
    records = {record.id: record for record in leaving}
    fates: dict[str, Fate] = {}
    handed_down: dict[str | None, Fate | None] = {}
    for record in parents_first(records.values()):
        can = abilities_of_record(record)
        fate = handed_down.get(record.within) or _own_fate(record, can, circumstances)
        fates[record.id] = fate
        handed_down[record.id] = _fate_of_children(fate, can, circumstances)
    if Fate.GONE_WITH_PARENT in fates.values():
        _delete_children_that_use_a_later_step(records, fates, circumstances)
    return fates


def _own_fate(record: Record, can: Abilities, circumstances: Circumstances) -> Fate:
    if record.retain and not circumstances.rolling_back:  # it counts once the object is committed
        return Fate.RETAINED
    if record.id in circumstances.still_held:
        return Fate.STILL_HELD
    if record.adoption_pending:
        return Fate.GIVEN_BACK
    if record.id in circumstances.still_declared:
        return Fate.STILL_DECLARED
    if record.id in circumstances.not_seen:
        return Fate.NOT_SEEN
    if record.id in circumstances.no_longer_pruned:
        return Fate.NO_LONGER_PRUNED
    if not can.undo:
        return Fate.NO_UNDO
    return Fate.DELETED


def _fate_of_children(parent: Fate, can: Abilities, circumstances: Circumstances) -> Fate | None:
    """For the records that leave with this parent. `None` when each has a fate of its own."""
    if parent.loses_object:
        return Fate.GONE_WITH_PARENT
    if circumstances.rolling_back:
        return None  # what the run added to a parent that stays is taken back
    if parent in (Fate.STAYS_WITH_PARENT, Fate.RETAINED, Fate.STILL_HELD, Fate.NOT_SEEN):
        return Fate.STAYS_WITH_PARENT
    if parent is Fate.STILL_DECLARED and can.undo:
        return Fate.STAYS_WITH_PARENT
    if parent is Fate.NO_UNDO and can.is_draft:
        return Fate.STAYS_WITH_PARENT  # a draft that was in use is left whole
    return None


def _delete_children_that_use_a_later_step(
    records: dict[str, Record], fates: dict[str, Fate], circumstances: Circumstances
) -> None:
    """That step is deleted before their parent, so they cannot wait for it. They would be lost with it anyway."""
    last_deleted: dict[str, int] = {}  # by word, the highest rank at which an object that is called so goes
    for record in sorted(records.values(), key=lambda record: record.rank):
        if fates[record.id] is Fate.GONE_WITH_PARENT:
            parent = _deleted_ancestor(record, records, fates)
            named = words_in(record) - words_for(parent)
            uses_later_step = any(last_deleted.get(word, parent.rank) > parent.rank for word in named)
            can = abilities_of_record(record)
            if uses_later_step and not can.is_draft and _own_fate(record, can, circumstances) is Fate.DELETED:
                fates[record.id] = Fate.DELETED
        if fates[record.id].loses_object:
            goes_at = _deleted_ancestor(record, records, fates).rank
            for word in words_for(record):
                last_deleted[word] = max(goes_at, last_deleted.get(word, goes_at))


def postponed(leaving: Iterable[Record], fates: dict[str, Fate]) -> dict[str, str]:
    """The deletions that wait for a parent's, since a child that cannot be deleted by itself uses their object.

    It maps the id of each to the id of that parent.
    """
    if Fate.GONE_WITH_PARENT not in fates.values():
        return {}
    records = {record.id: record for record in leaving}
    waits: dict[str, str] = {}
    in_use_until: dict[str, Record] = {}  # by word
    taken_along: dict[str, set[str]] = {}  # by the id of a deleted record, the words for its children
    for record in sorted(records.values(), key=lambda record: record.rank, reverse=True):
        if fates[record.id] is Fate.GONE_WITH_PARENT:
            parent = _deleted_ancestor(record, records, fates)
            taken_along.setdefault(parent.id, set()).update(words_for(record))
        elif fates[record.id] is Fate.DELETED:
            going = words_for(record) | taken_along.get(record.id, set())
            parents = [in_use_until[word] for word in going if word in in_use_until]
            parent = min(parents, key=lambda parent: parent.rank, default=record)
            # A step that names the parent lives in it or guards it, and keeps its place.
            if parent.rank >= record.rank or words_for(parent) & words_in(record):
                continue
            waits[record.id] = parent.id
        else:
            continue
        for word in words_in(record):
            if word not in in_use_until or parent.rank < in_use_until[word].rank:
                in_use_until[word] = parent
    return waits


def _deleted_ancestor(child: Record, records: dict[str, Record], fates: dict[str, Fate]) -> Record:
    """The record whose deletion takes this one along, or this one if it is deleted by itself."""
    while fates[child.id] is Fate.GONE_WITH_PARENT:
        assert child.within
        child = records[child.within]
    return child


def parents_first(leaving: Iterable[Record]) -> list[Record]:
    records = {record.id: record for record in leaving}
    order = graphlib.TopologicalSorter[str]()
    for record in records.values():
        order.add(record.id)
        if record.within in records:
            order.add(record.id, record.within)
    return [records[id] for id in order.static_order()]
