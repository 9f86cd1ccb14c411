"""Matches the declared steps to the records that exist, and says what each needs. The plan and the run both ask."""

import enum
from collections import defaultdict
from collections.abc import Hashable

from pulumi_saga._codec.values import same
from pulumi_saga._errors import ProgramError
from pulumi_saga._ledger.disposal import Circumstances, Fate, fates_of
from pulumi_saga._ledger.ledger import Ledger
from pulumi_saga._ledger.record import Record
from pulumi_saga._ledger.steps import abilities_of_record
from pulumi_saga._runner.declarations import MAX_STEPS, Declarations, Declared, Progress, identity_of


class Action(enum.Enum):
    KEEP = enum.auto()
    CREATE = enum.auto()
    UPDATE = enum.auto()
    """In place. A probe runs again, and a draft is forked."""
    REPLACE = enum.auto()
    """Make a new object now. The old one goes in the cleanup."""
    RECREATE = enum.auto()
    """Delete the old object, then make the new one."""
    UNKNOWN = enum.auto()
    """Only in a preview."""


class Matcher:
    """Each record is claimed by at most one declared step. What is unclaimed at the end leaves the ledger."""

    def __init__(self, ledger: Ledger, progress: Progress, *, of_draft: bool = False) -> None:
        self.declarations = Declarations(progress, of_draft=of_draft)
        self._ledger = ledger
        self._claiming_keys: dict[str, str] = {}  # by the id of the record
        self._by_identity: defaultdict[Hashable, list[str]] = defaultdict(list)
        self._by_key: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
        records = ledger.ordered()
        for record in records:
            self._by_identity[identity_of(record)].append(record.id)
            self._by_key[record.step, record.key].append(record.id)
        # What is claimed goes ahead of what is not, so the order is right wherever the run stops.
        lowest_rank = records[0].rank if records else 0
        self._last_rank = lowest_rank - MAX_STEPS

    def match(self, declared: Declared, *, any_parent: bool = False) -> Record | None:
        """The unclaimed record of the step's object, under whichever key."""
        wanted = declared.wanted
        if declared.identity is None:
            ids = self._by_key.get((wanted.step, wanted.key), [])  # a preview's best guess
        else:
            ids = self._by_identity.get(declared.identity, [])
        candidates = []
        for id in ids:
            record = self._ledger.records.get(id)
            if record is None or self.is_claimed(record):
                continue
            if any_parent or not self._is_within_replaced_parent(record, wanted):
                candidates.append(record)
        # After an unfinished replacement there are two, and one may already have the wanted fields.
        if len(candidates) > 1 and declared.is_known and not declared.can.is_draft:
            for record in candidates:
                if same(record.fields, wanted.fields):
                    return record
        return candidates[0] if candidates else None

    def action(self, declared: Declared, record: Record | None) -> Action:
        can = declared.can
        if record is None:
            return Action.CREATE
        if not declared.is_known:
            return Action.UNKNOWN
        if record.other_fields is None and same(record.fields, declared.wanted.fields):
            return Action.KEEP
        if can.is_probe or can.is_draft:
            return Action.UPDATE
        if can.delete_first:
            _require_deletable(record, declared.wanted)
            return Action.RECREATE
        if can.change_in_place:
            return Action.UPDATE
        if can.has_name:
            raise ProgramError(f"{record.key} cannot be changed in place. Give it a way to update, or another name.")
        return Action.REPLACE

    def claim_new(self, declared: Declared) -> Record:
        """The record for a new object. It is not in the ledger yet."""
        return self._claim(declared.wanted._replace(rank=self._next_rank()))

    def claim(self, declared: Declared, record: Record) -> Record:
        """The existing record, with the key, the place and the options that the step has now."""
        wanted = declared.wanted
        return self._claim(
            record._replace(
                key=wanted.key,
                rank=self._next_rank(),
                retain=wanted.retain,
                within=wanted.within,
                group=wanted.group,
                parallel=wanted.parallel,
            )
        )

    def is_claimed(self, record: Record) -> bool:
        return record.id in self._claiming_keys

    def unclaimed(self) -> list[Record]:
        return [record for record in self._ledger.ordered() if not self.is_claimed(record)]

    def still_declared(self, unclaimed: list[Record]) -> set[str]:
        """The ids of those whose object a step names, though under another record."""
        ids = set()
        for record in unclaimed:
            if self.declarations.has_identity(identity_of(record)):
                can = abilities_of_record(record)
                # Without a name, an equal key says nothing of the object. And each fork is an object of its own.
                if can.has_name and not can.is_draft:
                    ids.add(record.id)
        return ids

    def _claim(self, record: Record) -> Record:
        self.declarations.ids[record.key] = record.id
        self._claiming_keys[record.id] = record.key
        return record

    def _next_rank(self) -> int:
        self._last_rank += 1
        return self._last_rank

    def _is_within_replaced_parent(self, record: Record, wanted: Record) -> bool:
        if record.within is None or wanted.within is None:
            return False
        if record.within == wanted.within or record.within in self._claiming_keys:
            return False  # its parent stays
        old_parent = self._ledger.records.get(record.within)
        if old_parent is None:
            return True
        return old_parent.key == self._claiming_keys[wanted.within]


def _require_deletable(record: Record, wanted: Record) -> None:
    # `retain` counts whether it is stored or is being added by this very change.
    record = record._replace(retain=record.retain or wanted.retain)
    fate = fates_of([record], Circumstances())[record.id]
    if fate in (Fate.DELETED, Fate.NO_UNDO):
        return
    why = "being adopted" if record.adoption_pending else "retained"
    raise ProgramError(
        f"{record.key} can change only by being deleted first, but it is {why}. Leave its fields as they are."
    )
