"""Gathers the circumstances of records that leave together, and asks `disposal` for their fates. It makes no call."""

from collections.abc import Callable, Collection
from typing import NamedTuple

from pulumi_saga._ledger.disposal import Circumstances, Fate, fates_of, parents_first, postponed
from pulumi_saga._ledger.holders import Clues, Hold, Holders
from pulumi_saga._ledger.ledger import Ledger
from pulumi_saga._ledger.record import Record
from pulumi_saga._ledger.stack import Stack
from pulumi_saga._ledger.steps import abilities_of_record


class Departure(NamedTuple):
    records: list[Record]
    fates: dict[str, Fate]
    holds: dict[str, Hold]
    """What keeps the object of each record that is still held."""
    postponed: dict[str, str]


def departure_of(
    leaving: list[Record],
    ledger: Ledger,
    stack: Stack | None,
    circumstances: Circumstances,
    known_as_others: Callable[[], Collection[str]] = frozenset,
) -> Departure:
    """`known_as_others` gives the ids of records that the program declares beside these, and so as other objects."""
    not_seen = set()
    for record in leaving:
        left = [] if circumstances.rolling_back else ledger.left_remotes_of(record)
        if any(record.id not in remote.seen for remote in left):
            not_seen.add(record.id)
    holds = _holds(leaving, ledger, stack, circumstances, ())
    if any(not hold.is_certain and hold.urn is None for hold in holds.values()):
        holds = _holds(
            leaving, ledger, stack, circumstances, known_as_others()
        )  # which may take a walk through `steps`
    fates = fates_of(leaving, circumstances._replace(still_held=holds, not_seen=not_seen))
    return Departure(leaving, fates, holds, postponed(leaving, fates))


def _holds(
    leaving: list[Record], ledger: Ledger, stack: Stack | None, circumstances: Circumstances, others: Collection[str]
) -> dict[str, Hold]:
    if stack and not stack.has_others(ledger):
        stack = None
    has_own_evidence = bool(ledger.recent) or any(record.locator for record in leaving)
    if not leaving or not (has_own_evidence or stack):
        return {}

    by_id = {record.id: record for record in leaving}
    staying = Holders()
    for record in ledger.ordered():
        is_retained = record.retain and not circumstances.rolling_back
        # The program's word that they are two is not enough for an object that must not be lost.
        is_other = record.id in others and not (record.protect or abilities_of_record(record).holds_data)
        if (record.id not in by_id or is_retained) and not is_other:
            staying.add(Clues(record, ledger))

    holds: dict[str, Hold] = {}
    for record in parents_first(leaving):
        is_retained = record.retain and not circumstances.rolling_back
        is_given_back = record.adoption_pending and circumstances.rolling_back
        if is_retained or is_given_back or record.id in circumstances.still_declared:
            continue
        clues, parent_is_held = Clues(record, ledger), record.within in holds
        hold = staying.hold_on(clues, parent_is_held=parent_is_held)
        if hold is None and stack:
            hold = stack.hold_on(clues, parent_is_held=parent_is_held)
        if hold is None:
            continue
        holds[record.id] = hold
        # A holder that is within a parent of its own says where the object is now. Otherwise it may still be here.
        parent = by_id.get(record.within or "") if hold.holder.within is None else None
        while parent:
            holds.setdefault(parent.id, hold._replace(is_certain=False))
            parent = by_id.get(parent.within or "")
    return holds
