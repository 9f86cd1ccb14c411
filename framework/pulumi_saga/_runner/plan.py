"""Says what a run would do, and changes nothing. tests/core/test_plan.py holds it to what the run then does."""

import contextlib
import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from pulumi_saga._codec.unknowns import PENDING, Inspected, has_pending
from pulumi_saga._errors import ProgramError, ProtectedError
from pulumi_saga._ledger.departure import Departure, departure_of
from pulumi_saga._ledger.disposal import Fate
from pulumi_saga._ledger.ledger import Ledger
from pulumi_saga._ledger.record import Origin, Record, Role, State
from pulumi_saga._ledger.steps import abilities_of_record, differing_fields, name_values, result_of
from pulumi_saga._model.saga import Options, Saga
from pulumi_saga._model.step import Draft, Step
from pulumi_saga._runner import guards
from pulumi_saga._runner.adoption import live_record
from pulumi_saga._runner.declarations import Declared, Progress, ResourceOptions, identity_of
from pulumi_saga._runner.expiry import time_text
from pulumi_saga._runner.lookups import Lookups
from pulumi_saga._runner.match import Action, Matcher, redo_action
from pulumi_saga._runner.plan_temporaries import with_temporaries
from pulumi_saga._runner.planned import Note, Plan, Planned, Verb
from pulumi_saga._runner.takeover import Takeovers

T = TypeVar("T")

_VERBS = {
    Action.UPDATE: Verb.UPDATE,
    Action.RECORD: Verb.RECORD,
    Action.REPLACE: Verb.CREATE,  # the cleanup joins it with the old object's deletion
    Action.RECREATE: Verb.RECREATE,
    Action.UNKNOWN: Verb.MAY_CHANGE,
}


def make_plan(
    ledger: Ledger,
    steps: Callable[[Saga], object],
    options: ResourceOptions,
    *,
    unknown_arguments: bool = False,
    lookups: Lookups | None = None,
) -> Plan:
    """With `lookups`, it reads what a step would adopt or take over. Otherwise it makes no call."""
    plan = Plan(ledger.with_records(ledger.ordered()), has_placeholders=unknown_arguments)
    progress = Progress(options, ledger)
    planner = _SagaPlanner(plan.ledger, progress, plan, lookups, of_draft=False)
    try:
        plan.returned = steps(Saga(planner))
    except ProgramError:
        raise
    except (Inspected, Exception):
        # A placeholder can trip code that a real value would not, as in `json.dumps`. The run itself will tell.
        if not plan.has_placeholders:
            raise
        plan.complete = False
        plan.not_reached = planner.unclaimed()
        # Unless a later step declares one, these go, and nothing in the program would make a reader expect that.
        strays = [record for record in plan.not_reached if record.role is Role.STRAY and record.source]
        plan.steps += [Planned(Verb.DELETE, stray, note=Note.PRUNED) for stray in strays]
    else:
        planner.plan_cleanup()
    plan.steps = with_temporaries(plan.steps, plan.ledger)
    plan.used_threads = progress.used_threads
    plan.warnings = list(progress.warnings)
    return plan


def plan_deletion(ledger: Ledger, options: ResourceOptions) -> Plan:
    return make_plan(ledger, lambda saga: None, options._replace(is_deleted=True))


def claimed_by(ledger: Ledger, steps: Callable[[Saga], object], options: ResourceOptions) -> set[str]:
    """The ids of the records that the steps declare, as far as that can be told with no call."""
    planner = _SagaPlanner(
        ledger.with_records(ledger.ordered()), Progress(options, ledger), Plan(), None, of_draft=False
    )
    with contextlib.suppress(Inspected, Exception):
        steps(Saga(planner))
    return ledger.records.keys() - {record.id for record in planner.unclaimed()}


def temporaries_of(ledger: Ledger, steps: Callable[[Saga], object], options: ResourceOptions) -> list[Record]:
    """The declarations of the temporary steps as the program has them, as far as that can be told with no call."""
    trusted = [record.verified() if record.state is State.UNVERIFIED else record for record in ledger.ordered()]
    copy = ledger.with_records(trusted)
    with contextlib.suppress(Inspected, Exception):
        steps(Saga(_SagaPlanner(copy, Progress(options, copy), Plan(), None, of_draft=False)))
    return [record for record in copy.ordered() if record.role is Role.TEMPORARY and not has_pending(record.fields)]


class _Planner:
    def __init__(
        self, ledger: Ledger, progress: Progress, plan: Plan, lookups: Lookups | None, *, of_draft: bool
    ) -> None:
        self._ledger = ledger  # a copy, which the plan may change
        self._matcher = Matcher(ledger, progress, of_draft=of_draft)
        self._takeovers = Takeovers(ledger, self._matcher)
        self._progress = progress
        self._plan = plan
        self._lookups = lookups
        self._lock = threading.Lock()
        self._had_records = bool(ledger.records)
        self._will_change = False
        self._may_change = False
        self._last_kept_rank = float("-inf")
        self._creates: dict[str, int] = {}  # by key, the line that a deletion of the old object is joined with
        self._gone: set[Hashable] = set()  # the identities of the objects that go with one that is deleted first
        self._expired: dict[str, str] = {}  # by key, since when
        self._blind: set[str] = set()  # the ids of the new records that are certain to be written blind

    def unclaimed(self) -> list[Record]:
        return self._matcher.unclaimed()

    def declare(self, steps: dict[str, Step[Any]], options: Options) -> list[Any]:
        with self._lock:
            siblings = self._matcher.declarations.add(steps, options)
            matches = [self._matcher.match(declared) for declared in siblings]
            if siblings and siblings[0].can.is_listing:
                self._plan_listing(siblings[0], matches[0])
                return [None]
            matched = {record.id for record in matches if record}
            results = []
            for declared, match in zip(siblings, matches, strict=True):
                record = match or self._taken_over(declared, matched)
                results.append(self._plan_existing(declared, record) if record else self._plan_new(declared))
            return results

    def _taken_over(self, declared: Declared, matched: set[str]) -> Record | None:
        record = self._takeovers.by_was(declared, matched)
        if record is None and declared.can.respell:
            record = self._look(declared, lambda lookups: self._takeovers.by_respelling(declared, lookups, matched))
        return record

    def _look(self, declared: Declared, ask: Callable[[Lookups], T]) -> T | None:
        """`None` also when it cannot look."""
        if self._lookups is None or declared.wanted.needs:  # a preview makes no temporary object
            return None
        try:
            return ask(self._lookups)
        except ProgramError:
            raise
        except Exception as error:
            self._lookups = None  # each further try could take as long to fail
            self._plan.cannot_look = f"{type(error).__name__}: {error}"
            return None

    # One step. Each returns its result, or a placeholder for it.

    def _plan_listing(self, declared: Declared, old: Record | None) -> None:
        listing = self._matcher.claim_listing(declared, old)
        if old and old.id == listing.id:
            self._plan_keeping(old, self._ledger.put(listing))
        else:
            self._plan.steps.append(Planned(Verb.RECORD, self._ledger.put(listing), old))

    def _plan_new(self, declared: Declared) -> Any:
        new = self._matcher.claim_new(declared)
        if declared.can.is_probe:
            return self._add(Planned(Verb.PROBE, new))
        if declared.was and self._had_records and not self._matcher.has_key(declared.wanted.key, *declared.was):
            self._plan.idle_was.append(new.key)
        line = Planned(Verb.CREATE, new)
        if declared.adopt and not declared.is_known:
            line = line._replace(note=Note.MAY_ADOPT)
        elif declared.can.find and (
            declared.adopt or (self._had_records and self._takeovers.is_worth_a_look(declared))
        ):
            seen = self._look(declared, lambda lookups: self._what_is_there(declared, new, lookups))
            if isinstance(seen, Record):
                return self._plan_existing(declared, seen, instead_of=new)
            line = seen or line._replace(note=Note.MAY_ADOPT if declared.adopt else Note.NOT_READ)

        if declared.can.idempotent or line.verb is Verb.ADOPT:  # if it only may adopt, the run may prune them
            for stray in self._matcher.spare_strays(declared):
                self._ledger.put(stray)

        # It enters the copy of the ledger, since it may hold the object of a record that leaves.
        if line.verb is Verb.ADOPT and line.old:
            self._ledger.put(line.old)
        elif line.note in (Note.MAY_ADOPT, Note.NOT_READ):
            self._ledger.put(new._replace(origin=Origin.ADOPTED, result=PENDING))
        else:
            self._ledger.put(new._replace(result=PENDING))
        if declared.can.writes_blind and not declared.can.locate:
            self._blind.add(new.id)
        for key in (new.key, *declared.formerly):
            self._creates[key] = len(self._plan.steps)
        return self._add(line, changes=True)

    def _what_is_there(self, declared: Declared, new: Record, lookups: Lookups) -> Record | Planned:
        """The record that the step takes over, or else its line."""
        if declared.identity in self._gone:
            return Planned(Verb.CREATE, new)
        found = lookups.find(lookups.bind_step(new, declared.step, declared.can))
        if restated := self._takeovers.by_finding(declared, found, lookups):
            return restated
        if found is None or (found.ours and found.lost):
            return Planned(Verb.CREATE, new)
        if found.ours or declared.adopt:
            return Planned(Verb.ADOPT, new, live_record(declared, new, found, lookups, self._matcher))
        return Planned(Verb.CREATE, new, note=Note.CLASHES)

    def _plan_existing(
        self, declared: Declared, record: Record, action: Action | None = None, instead_of: Record | None = None
    ) -> Any:
        stored = self._ledger.records[record.id]
        action = action or self._matcher.action(declared, record)
        if declared.can.expires and (expiry := self._matcher.expired_at(declared, record)):
            self._expired[declared.wanted.key] = time_text(expiry)
        if action is Action.KEEP and not record.is_certain:
            action = Action.UNKNOWN  # the run verifies it first
        if action is Action.RECREATE:
            return self._plan_recreation(declared, record)
        if action is Action.REPLACE or (declared.can.is_draft and action is Action.UPDATE):
            new = self._ledger.put(self._matcher.claim_new(declared)._replace(result=PENDING))
            if declared.can.is_draft:
                self._matcher.forked.add(record.id)
            self._creates[record.key] = len(self._plan.steps)
            return self._add(Planned(_VERBS[action], new, record), changes=True)

        claimed = self._ledger.put(self._matcher.claim(declared, record, instead_of=instead_of))
        wanted = claimed._replace(fields=declared.wanted.fields)
        if declared.can.is_probe and (action is not Action.KEEP or self._progress.changed):
            return self._add(Planned(Verb.PROBE, wanted))
        if stored.role is Role.STRAY and action is Action.UPDATE:
            return self._add(Planned(Verb.ADOPT, wanted, record), changes=True)
        if stored.role is Role.STRAY and action in (Action.KEEP, Action.RECORD):
            self._plan.steps.append(Planned(Verb.ADOPT, wanted, record))
            return result_of(record)
        if action is Action.KEEP:
            self._plan_keeping(stored, claimed)
            return result_of(record)
        if action is Action.RECORD:
            self._plan.steps.append(Planned(Verb.RECORD, wanted, record))
            return result_of(record)
        if action is Action.UNKNOWN:
            return self._plan_unknown(declared, wanted, record)
        if declared.was and declared.can.writes_blind and name_values(wanted) != name_values(record):
            self._plan.taken_on_trust.append(record)
        if set(declared.can.replace_on) & set(differing_fields(wanted, record)):
            self._plan.replace_on_unused.append(wanted)
        return self._add(Planned(Verb.UPDATE, wanted, record), changes=True)

    def _plan_keeping(self, stored: Record, claimed: Record) -> None:
        if (stored.key, stored.step) != (claimed.key, claimed.step) or stored.fields is not claimed.fields:
            self._plan.steps.append(Planned(Verb.RENAME, claimed, stored))
        elif (stored.retain, stored.protect) != (claimed.retain, claimed.protect):
            self._plan.steps.append(Planned(Verb.OPTIONS, claimed, stored))
        if claimed._replace(rank=stored.rank) != stored:
            self._plan.bookkeeping = True
        if stored.rank < self._last_kept_rank:
            self._plan.reordered = True
        self._last_kept_rank = stored.rank

    def _plan_recreation(self, declared: Declared, old: Record) -> Any:
        children = self._ledger.all_within(old.id)
        self._refuse(lambda: guards.refuse_protected([old, *children], self._progress, self._protected_keys))
        self._gone.update(map(identity_of, children))
        self._ledger.drop(old)
        new = self._ledger.put(self._matcher.claim_new(declared)._replace(result=PENDING))
        for child in reversed(children):
            if not abilities_of_record(child).is_probe:
                self._plan.steps.append(Planned(Verb.DELETE, child, note=Note.WITH_PARENT, detail=old.key))
        self._plan.lost += [old, *children]
        self._plan.deleted_first.append(new.key)
        if declared.can.update and not declared.can.replace_on:
            self._plan.update_unused.append(new)
        return self._add(Planned(Verb.RECREATE, new, old), changes=True)

    def _plan_unknown(self, declared: Declared, wanted: Record, old: Record) -> Any:
        can = abilities_of_record(old)
        differing = set(differing_fields(wanted, old))
        if can.can_replace and can.replace_on:
            may_be_replaced = not differing.isdisjoint(can.replace_on)
        else:
            may_be_replaced = bool(differing) and (can.delete_first or not (can.has_name or can.change_in_place))
        if old.redo and redo_action(can) is not Action.UPDATE:
            may_be_replaced = True
        if may_be_replaced and (can.delete_first or (old.redo and can.has_name)):
            self._plan.maybe_deleted_first.append(wanted.key)
        note = Note.UNFINISHED if declared.is_known else Note.NONE
        can_be_lost = can.undo and not can.is_draft and not old.retain
        if can_be_lost and (may_be_replaced or name_values(wanted) is None):
            self._plan.maybe_lost += [old, *self._ledger.all_within(old.id)]
            note = Note.MAY_BE_REPLACED
        self._may_change = self._progress.changed = True
        return self._add(Planned(Verb.MAY_CHANGE, wanted, old, note))

    def _add(self, line: Planned, *, changes: bool = False) -> Any:
        if line.record.key in self._expired:
            line = line._replace(note=Note.EXPIRED, detail=self._expired[line.record.key])
        self._plan.steps.append(line)
        self._plan.has_placeholders = True
        if changes:
            self._will_change = self._progress.changed = True
        return PENDING

    @property
    def _protected_keys(self) -> set[str]:
        return self._matcher.declarations.protected_keys

    def _refuse(self, guard: Callable[[], None]) -> None:
        """The plan goes on, so that it can be shown beside the refusal."""
        try:
            guard()
        except (ProtectedError, ProgramError) as error:
            self._plan.refusal = self._plan.refusal or error

    # Cleanup

    def plan_cleanup(self) -> None:
        unclaimed = self._matcher.unclaimed()
        if not unclaimed:
            return
        self._plan.bookkeeping = True
        circumstances = self._matcher.circumstances_of(unclaimed)
        # Other resources are left out: which of them are known by now is a matter of chance.
        departure = departure_of(unclaimed, self._ledger, None, circumstances)
        self._refuse(lambda: guards.refuse_losses(departure, self._ledger, self._matcher, self._progress))
        in_doubt = self._held_in_doubt(departure)
        for record in reversed(unclaimed):
            fate = departure.fates[record.id]
            if fate is Fate.DELETED:
                self._will_change = True
            if abilities_of_record(record).is_probe or record.id in self._matcher.forked:
                continue
            if record.id in in_doubt:
                self._plan.maybe_lost.append(record)
                self._plan.steps.append(Planned(Verb.DELETE, record, note=Note.UNLESS_HELD, detail=in_doubt[record.id]))
            elif fate.loses_object:
                self._plan_loss(record, fate)
            elif fate is Fate.NO_LONGER_PRUNED:
                self._plan.steps.append(Planned(Verb.FORGET, record, note=Note.NO_LONGER_PRUNED))
            elif record.id not in circumstances.still_declared:
                hold = departure.holds.get(record.id) if fate is Fate.STILL_HELD else None
                note, detail = (Note.HELD, hold.holder.key) if hold else (Note.NONE, "")
                self._plan.steps.append(Planned(Verb.FORGET, record, note=note, detail=detail))

    def _held_in_doubt(self, departure: Departure) -> dict[str, str]:
        """The records that only the run can tell to be still held, each with its holder's key."""
        in_doubt: dict[str, str] = {}
        for record in departure.records:
            fate = departure.fates[record.id]
            if fate is Fate.STAYS_WITH_PARENT and record.within in in_doubt:
                in_doubt[record.id] = in_doubt[record.within]
            elif fate is Fate.STILL_HELD and abilities_of_record(record).undo:
                hold = departure.holds[record.id]
                # In a move, only the run shows which remote the holder is on.
                is_sure = hold.by_name and hold.holder.id in self._blind and not self._ledger.left_remotes_of(record)
                if has_pending(hold.holder.result) and not is_sure:
                    in_doubt[record.id] = hold.holder.key
        return in_doubt

    def _plan_loss(self, record: Record, fate: Fate) -> None:
        steps = self._plan.steps
        self._plan.lost += [record, *record.children]
        position = self._creates.pop(record.key, None)
        if position is not None and steps[position].verb is Verb.CREATE:
            line = steps[position]._replace(verb=Verb.REPLACE, old=record)
            if line.note is Note.NONE and self._ledger.left_remotes_of(record):
                line = line._replace(note=Note.MOVED)
            elif line.note is Note.NONE and fate is Fate.GONE_WITH_PARENT:
                line = line._replace(note=Note.WITH_PARENT, detail=self._ledger.records[record.within or ""].key)
            steps[position] = line
        elif fate is Fate.GONE_WITH_PARENT:
            parent = self._ledger.records[record.within or ""]
            steps.append(Planned(Verb.DELETE, record, note=Note.WITH_PARENT, detail=parent.key))
        else:
            steps.append(Planned(Verb.DELETE, record, note=Note.PRUNED if record.role is Role.STRAY else Note.NONE))


class _SagaPlanner(_Planner):
    def open_draft(self, key: str, draft: Draft[Any], options: Options) -> "_DraftPlanner":
        self._progress.open_draft(draft)
        (declared,) = self._matcher.declarations.add({key: draft}, options, as_draft=True)
        return _DraftPlanner(self, declared, self._matcher.match(declared) or self._taken_over(declared, set()))

    def begin_temporary(self, key: str, step: Step[Any], options: Options) -> None:
        with self._lock:
            declared = self._matcher.declarations.add_temporary(key, step, options)
            record = self._matcher.claim_temporary(declared)
            old = self._ledger.records.get(record.id)
            self._ledger.put(record)
            if old is None or old.step != record.step or differing_fields(record, old):
                self._plan.steps.append(Planned(Verb.RECORD, record, old))
            else:
                self._plan_keeping(old, record._replace(fields=old.fields, remotes=old.remotes))

    def end_temporary(self, key: str) -> None:
        del self._progress.temporaries[key]

    def commit(self) -> None:
        self._progress.commit()


class _DraftPlanner(_Planner):
    def __init__(self, saga: _SagaPlanner, draft: Declared, base: Record | None) -> None:
        children = saga._ledger.with_records(base.children if base else ())
        super().__init__(children, saga._progress, saga._plan, None, of_draft=True)
        self._saga = saga
        self._draft = draft
        self._base = base
        self._first_child = len(self._plan.steps)
        self._action = saga._matcher.action(draft, base)
        if self._action is not Action.KEEP:
            self._progress.changed = True  # the run forks at once, so the probes among the children run

    def close(self) -> Any:
        self.plan_cleanup()
        self._progress.close_draft()
        action = self._action
        forks_for_children = self._base is not None and (self._will_change or not self._base.is_certain)
        if forks_for_children:
            action = Action.UPDATE
        elif action is Action.KEEP and self._may_change:
            action = Action.UNKNOWN

        # The draft is made before its children, so it is listed before them.
        steps = self._plan.steps
        children = steps[self._first_child :]
        del steps[self._first_child :]
        if self._base is None:
            result = self._saga._plan_new(self._draft)
        else:
            result = self._saga._plan_existing(self._draft, self._base, action)
            if forks_for_children:
                steps[-1] = steps[-1]._replace(verb=Verb.FORK)
            elif action is Action.UNKNOWN:
                steps[-1] = steps[-1]._replace(note=Note.NONE)
        steps += children
        return result
