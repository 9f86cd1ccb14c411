"""Matches the declared steps to the records that exist, and says what each needs. The plan and the run both ask."""

import enum
from collections import defaultdict
from collections.abc import Hashable, Iterable
from datetime import datetime

from pulumi_saga._causes import WayOut
from pulumi_saga._codec.values import same
from pulumi_saga._errors import E, ProgramError, with_ways_out
from pulumi_saga._ledger.disposal import Circumstances, Fate, fates_of
from pulumi_saga._ledger.ledger import Ledger
from pulumi_saga._ledger.record import Origin, Record, Role
from pulumi_saga._ledger.steps import abilities_of_record, differing_fields
from pulumi_saga._model.abilities import Abilities
from pulumi_saga._runner.declarations import MAX_STEPS, Declarations, Declared, Progress, identity_of
from pulumi_saga._runner.expiry import expiry_of


class Action(enum.Enum):
    KEEP = enum.auto()
    CREATE = enum.auto()
    UPDATE = enum.auto()
    """In place. A probe runs again, and a draft is forked."""
    RECORD = enum.auto()
    """Store the new fields, with no call: see `Abilities.only_records`."""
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
        self.forked: set[str] = set()
        """The ids of the drafts whose children live on in a fork."""
        self.unchanged_but_for_parent: list[tuple[Record, str]] = []
        """Each with the id of the parent that it was within."""
        self._ledger = ledger
        self._progress = progress
        self._of_draft = of_draft
        self._temporaries: dict[str, str] = {}  # by key, the ids of the declarations
        self._claiming_keys: dict[str, str] = {}  # by the id of the record
        self._strays: defaultdict[str | None, list[str]] = defaultdict(list)  # by group
        self._by_identity: defaultdict[Hashable, list[str]] = defaultdict(list)
        self._by_key: defaultdict[str, list[str]] = defaultdict(list)
        self._current_remotes = ledger.current_remotes()
        self._is_moving = any(remote.left for remote in ledger.remotes.values())
        records = ledger.ordered()
        for record in records:
            if self._is_left_behind(record) or record.role is Role.OPENING:
                continue
            if record.role is Role.TEMPORARY:
                self._temporaries.setdefault(record.key, record.id)
            else:
                self._by_identity[identity_of(record)].append(record.id)
                self._by_key[record.key].append(record.id)
            if record.role is Role.STRAY:
                self._strays[record.group].append(record.id)
        # What is claimed goes ahead of what is not, so the order is right wherever the run stops.
        lowest_rank = records[0].rank if records else 0
        self._last_rank = lowest_rank - MAX_STEPS

    def match(self, declared: Declared, *, any_parent: bool = False) -> Record | None:
        """The unclaimed record of the step's object, under whichever key."""
        wanted = declared.wanted
        if declared.identity is None or not declared.can.has_name:
            candidates = self._tracked_by_key(declared, any_parent)  # for an unknown name, a preview's best guess
        else:
            candidates = self._free(self._by_identity.get(declared.identity, []), declared, any_parent)
        # After an unfinished replacement there are two, and one may already have the wanted fields.
        if len(candidates) > 1 and declared.can.expires:
            candidates.sort(key=lambda record: self.expired_at(declared, record) is not None)
        if len(candidates) > 1 and declared.is_known and not declared.can.is_draft:
            for record in candidates:
                if same(record.fields, wanted.fields):
                    return record
        return candidates[0] if candidates else None

    def under_its_key(self, declared: Declared) -> list[Record]:
        """The unclaimed records, of any class, that have the step's key or had it before its scope was renamed."""
        keys = (declared.wanted.key, *declared.formerly)
        return [record for key in keys for record in self._free(self._by_key.get(key, []), declared)]

    def named_by_was(self, declared: Declared) -> Record | None:
        """`was=` has done its job once the step has a record of its own, and can then stay in the program."""
        if not declared.was:
            return None
        if any(record.key not in declared.was for record in self.under_its_key(declared)):
            return None
        for key in declared.was:
            if records := self._free_under_old_key(key, declared):
                return records[0]
        return None

    def action(self, declared: Declared, record: Record | None) -> Action:
        action = self.action_for_fields(declared, record)
        if record and declared.can.expires and self.expired_at(declared, record):
            return _renewal(declared, record)
        if record and record.redo and action in (Action.KEEP, Action.RECORD):
            action = redo_action(declared.can)
            if action is Action.RECREATE:
                _require_deletable(record, declared.wanted)
        return action

    def expired_at(self, declared: Declared, record: Record) -> datetime | None:
        """`None` unless it is due. The step's fields as they are now decide, so a new lifetime counts at once."""
        now = self._progress.options.now
        if now is None or record.adoption_pending:
            return None
        expiry = expiry_of(declared.step, declared.can, record, self._progress.warn)
        return expiry if expiry and expiry <= now else None

    def action_for_fields(self, declared: Declared, record: Record | None) -> Action:
        can = declared.can
        if record is None:
            return Action.CREATE
        if not declared.is_known:
            return Action.UNKNOWN
        if record.other_fields is None and same(record.fields, declared.wanted.fields):
            return Action.KEEP
        if can.is_probe or can.is_draft:
            return Action.UPDATE
        differing = differing_fields(declared.wanted, record)
        if record.other_fields is None and can.only_records(differing):
            return Action.RECORD
        if can.can_replace and can.replace_on:
            if set(can.replace_on).isdisjoint(differing) and can.change_in_place:
                return Action.UPDATE
            if not can.delete_first:
                return Action.REPLACE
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
        can = declared.can
        return self._claim(
            declared.wanted._replace(
                rank=self._next_rank(),
                origin=Origin.BLIND if can.writes_blind else Origin.MADE,
                marked=can.may_have_mark and not self._of_draft,
                remotes=self._current_remotes,
                remotes_guessed=bool(self._current_remotes),
            )
        )

    def claim_listing(self, declared: Declared, record: Record | None) -> Record:
        """One that has changed gets a new record, so that what the old one found is no longer pruned."""
        if record and declared.is_known and same(record.fields, declared.wanted.fields):
            return self.claim(declared, record)._replace(redo=False)
        return self.claim_new(declared).created(None)

    def claim_temporary(self, declared: Declared) -> Record:
        """It keeps the id that its key had, whatever its class, so the steps that leave use it as it is now."""
        wanted, remotes = declared.wanted, self._current_remotes
        for id in self._by_identity.get(declared.identity, []) if declared.can.has_name else []:
            if self.is_free(id) and self._ledger.records[id].retain:
                raise ProgramError(
                    f"{wanted.key} cannot become temporary, since its object is retained and would stay. First remove "
                    "retain=True, in a `pulumi up` of its own."
                )
        old_keys = [key for key in (wanted.key, *declared.formerly) if key in self._temporaries]
        id = self._temporaries.pop(old_keys[0]) if old_keys else wanted.id
        self._claiming_keys[id] = wanted.key
        self._progress.temporaries[wanted.key] = id
        return wanted._replace(id=id, rank=self._next_rank(), remotes=remotes, remotes_guessed=True).created(None)

    def spare_strays(self, declared: Declared) -> list[Record]:
        """For a new step that adopts or overwrites. Its object may be a stray of its set, spelled another way.

        Returns those that no locator can tell from it, as records that no listing has found.
        """
        if declared.wanted.group not in self._strays:
            return []
        strays = [self._ledger.records[id] for id in self._strays.pop(declared.wanted.group) if self.is_free(id)]
        return [stray._replace(source=None) for stray in strays if not (stray.locator and declared.can.locate)]

    def claim(self, declared: Declared, record: Record, *, instead_of: Record | None = None) -> Record:
        """The existing record, with the key, the place and the options that the step has now.

        `instead_of` is the new record that the step had claimed, before it found this one's object.
        """
        wanted = declared.wanted
        claimed = record._replace(
            key=wanted.key,
            rank=instead_of.rank if instead_of else self._next_rank(),
            retain=wanted.retain,
            protect=wanted.protect,
            within=wanted.within,
            group=wanted.group,
            parallel=wanted.parallel,
            needs=wanted.needs,
            role=Role.STEP,
            source=None,
        )
        has_other_parent = record.within != wanted.within
        if record.within and has_other_parent and declared.is_known and same(record.fields, wanted.fields):
            self.unchanged_but_for_parent.append((claimed, record.within))
        return self._claim(claimed)

    def is_claimed(self, record: Record) -> bool:
        return record.id in self._claiming_keys

    def has_key(self, *keys: str) -> bool:
        """Whether any of these was the key of a record when the run began."""
        return any(key in self._by_key for key in keys)

    def is_free(self, id: str) -> bool:
        """Whether a step could still claim it."""
        record = self._ledger.records.get(id)
        return record is not None and id not in self._claiming_keys and not self._is_left_behind(record)

    def claimed_ids(self) -> set[str]:
        return set(self._claiming_keys)

    def unclaimed(self) -> list[Record]:
        records = self._ledger.ordered()
        return [record for record in records if not self.is_claimed(record) and record.role is not Role.OPENING]

    def circumstances_of(self, unclaimed: list[Record]) -> Circumstances:
        # A delete has no program, so there the last one's word holds.
        listings = self._ledger.records if self._progress.options.is_deleted else self._claiming_keys
        strays = [record for record in unclaimed if record.role is Role.STRAY]
        no_longer_pruned = {stray.id for stray in strays if stray.source not in listings or self._is_stale(stray)}
        return Circumstances(still_declared=self._still_declared(unclaimed), no_longer_pruned=no_longer_pruned)

    def _is_stale(self, stray: Record) -> bool:
        """Whether its listing has been renamed, or has moved into or out of a block, since it found the object."""
        listing = self._ledger.records.get(stray.source or "")
        if listing is None or listing.group != stray.group:
            return True
        return listing.needs != stray.needs and not self._of_draft  # a draft's children follow it

    def _still_declared(self, unclaimed: list[Record]) -> set[str]:
        """The ids of those whose object a step names, though under another record."""
        ids = set()
        for record in unclaimed:
            if self.declarations.has_identity(identity_of(record)) and not self._is_left_behind(record):
                can = abilities_of_record(record)
                # Without a name, an equal key says nothing of the object. And each fork is an object of its own.
                if can.has_name and not can.is_draft:
                    ids.add(record.id)
        return ids

    def _tracked_by_key(self, declared: Declared, any_parent: bool) -> list[Record]:
        wanted = declared.wanted
        records = self._free(self._by_key.get(wanted.key, []), declared, any_parent)
        for key in declared.formerly:
            records = records or self._free_under_old_key(key, declared, any_parent)
        return [record for record in records if record.step == wanted.step]

    def _free_under_old_key(self, key: str, declared: Declared, any_parent: bool = False) -> list[Record]:
        if key in self._by_key and key != declared.wanted.key:
            self.declarations.give_up(key, to=declared.wanted.key)
        return self._free(self._by_key.get(key, []), declared, any_parent)

    def _free(self, ids: list[str], declared: Declared, any_parent: bool = False) -> list[Record]:
        records = []
        for id in ids:
            record = self._ledger.records.get(id)
            if record is None or id in self._claiming_keys:
                continue
            if any_parent or not self._is_within_replaced_parent(record, declared.wanted):
                records.append(record)
        return records

    def _claim(self, record: Record) -> Record:
        self.declarations.ids[record.key] = record.id
        self._claiming_keys[record.id] = record.key
        return record

    def _next_rank(self) -> int:
        self._last_rank += 1
        return self._last_rank

    def _is_left_behind(self, record: Record) -> bool:
        """Its connection has moved, so its step is made again on the new remote."""
        return self._is_moving and bool(self._ledger.left_remotes_of(record))

    def _is_within_replaced_parent(self, record: Record, wanted: Record) -> bool:
        if record.within is None or wanted.within is None:
            return False
        if record.within == wanted.within or record.within in self._claiming_keys:
            return False  # its parent stays
        old_parent = self._ledger.records.get(record.within)
        if old_parent is None:
            return True
        return self.declarations.key_now(old_parent.key) == self._claiming_keys[wanted.within]


def _renewal(declared: Declared, record: Record) -> Action:
    """Where it can be, the new object is made beside the old one, which then goes on working if the run fails."""
    can = declared.can
    if can.is_probe or not can.can_replace:
        return Action.UPDATE
    if can.delete_first:
        _require_deletable(record, declared.wanted)
        return Action.RECREATE
    return Action.REPLACE


def redo_action(can: Abilities) -> Action:
    """After `state redo`. The step is sent again if it can be, and its object is replaced otherwise."""
    any_change_deletes = can.delete_first and not can.replace_on
    if can.is_probe or can.is_draft or (can.change_in_place and can.can_resend and not any_change_deletes):
        return Action.UPDATE
    return Action.RECREATE if can.has_name or can.delete_first else Action.REPLACE


def taking_redo_back(error: E, records: Iterable[Record]) -> E:
    """For a refusal that `state redo` may have led to."""
    keys = [record.key for record in records if record.redo]
    return with_ways_out(error, WayOut("To take the redo back", "redo", keys, ["--cancel"])) if keys else error


def _require_deletable(record: Record, wanted: Record) -> None:
    # `retain` counts whether it is stored or is being added by this very change.
    record = record._replace(retain=record.retain or wanted.retain)
    fate = fates_of([record], Circumstances())[record.id]
    is_adopted = record.adoption_pending or record.role is Role.STRAY  # declaring a stray adopts it
    if fate in (Fate.DELETED, Fate.NO_UNDO) and not is_adopted:
        return
    problem = f"{record.key} can change only by being deleted first"
    if is_adopted:
        raise ProgramError(
            f"{problem}, but it is being adopted. Adopt it with the fields that it has, then change them."
        )
    error = ProgramError(
        f"{problem}, but it is retained. Leave its fields as they are, or first remove retain=True in a `pulumi up` of "
        "its own."
    )
    raise taking_redo_back(error, [record])
