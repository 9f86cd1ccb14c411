"""Makes, adopts, updates or replaces the object of one step, and logs each change for rollback."""

import threading
from typing import Any

from pulumi_saga._codec.secrets import one_line
from pulumi_saga._codec.values import same
from pulumi_saga._errors import ClashError
from pulumi_saga._ledger.record import Origin, Record, Role
from pulumi_saga._ledger.stack import Stack
from pulumi_saga._ledger.steps import abilities_of_record, describe, encode_result
from pulumi_saga._model.step import Found
from pulumi_saga._runner import guards
from pulumi_saga._runner.adoption import live_record
from pulumi_saga._runner.declarations import Declared, Progress, identity_of
from pulumi_saga._runner.host import BoundStep
from pulumi_saga._runner.lookups import with_used_remotes
from pulumi_saga._runner.match import Action, Matcher
from pulumi_saga._runner.takeover import Takeovers
from pulumi_saga._runner.transitions import Transitions, conflict


class Work:
    def __init__(self, transitions: Transitions, matcher: Matcher, progress: Progress, stack: Stack | None) -> None:
        self.takeovers = Takeovers(transitions.ledger, matcher)
        self.adopted: list[Record] = []
        self.postponed: list[tuple[Declared, Record]] = []
        """The updates of adopted objects that no rollback could take back. They wait for the commit."""
        self.claiming = threading.RLock()
        """Held while records are claimed: `steps` may use threads, and the jobs of an `each` do."""
        self._transitions = transitions
        self._lookups = transitions.lookups
        self._ledger = transitions.ledger
        self._matcher = matcher
        self._progress = progress
        self._stack = stack
        self._not_yet_suspected = self._ledger.ordered()

    def keep(
        self, declared: Declared, record: Record, action: Action = Action.KEEP, new: Record | None = None
    ) -> Record:
        self.remember(record.id)
        claimed = self._matcher.claim(declared, record, instead_of=new)
        return self._ledger.put(claimed._replace(fields=declared.wanted.fields) if action is Action.RECORD else claimed)

    def note(self, record: Record) -> Record:
        """Store a record that needs no call."""
        self.remember(record.id)
        return self._ledger.put(record)

    def probe(self, declared: Declared, record: Record) -> None:
        bound = self.bind(declared, record)
        result = encode_result(record.key, declared.step, self._transitions.caller.call(bound, "do"))
        if record.remotes_guessed:
            record = record._replace(remotes={}, remotes_guessed=False)
        record = with_used_remotes(record, bound)
        if record.id in self._ledger.records:
            self._ledger.put(record._replace(fields=declared.wanted.fields, result=result, redo=False))
        else:
            self.remember(record.id)
            self._ledger.put(record.created(result))

    def create(self, declared: Declared, record: Record) -> None:
        bound = self.bind(declared, record)
        # Look before the record enters the ledger: rollback removes whatever a record in the making finds.
        found = self._transitions.find_before_create(record, bound)
        looked = with_used_remotes(record, bound)
        if bound.can.find and self._take_over(declared, looked, found):
            return
        twin = self.takeovers.twin_of(declared) if found else None
        if found and found.ours and found.lost and twin is None:
            self._transitions.delete_unusable(bound, found.result)
            self._transitions.outwait_delete(bound)
        elif found and ((found.ours and not found.lost) or declared.adopt):
            self._adopt(declared, looked, found)
            return
        elif found:
            raise conflict(bound, twin)
        if bound.can.idempotent:
            self._spare_strays(declared)
        if not bound.can.writes_blind and self._may_take_a_twins_place(declared):
            record = record._replace(origin=Origin.BLIND)
        self.remember(record.id)
        self.wait(declared, self._transitions.create(record, bound))

    def _may_take_a_twins_place(self, declared: Declared) -> bool:
        """If a record of the same name has lost its object, its `undo` would hit the one that is about to be made."""
        twin = self.takeovers.twin_of(declared)
        if twin is None or identity_of(twin) == declared.identity:
            return False
        twin = self._ledger.records[twin.id]
        if twin.locator and declared.can.locate:
            return False
        try:
            return not self._lookups.is_there(twin)
        except Exception:
            return True

    def _spare_strays(self, declared: Declared) -> None:
        with self.claiming:
            for stray in self._matcher.spare_strays(declared):
                self.note(stray)

    def _take_over(self, declared: Declared, new: Record, found: Found[Any] | None) -> bool:
        """Go on from one of our own records instead of the new one, if `find` has seen its object."""
        restated = self.takeovers.by_finding(declared, found, self._lookups)
        if restated and not new.remotes_guessed:  # the step may reach the object by another connection
            restated = restated._replace(remotes=new.remotes, remotes_guessed=False)
        with self.claiming:
            record = self.relabel(restated) if restated and self._matcher.is_free(restated.id) else None
            if record is None:
                return False
            action = self._matcher.action(declared, record)
            if action is Action.REPLACE:  # it has expired, and the next run renews it
                action = self._matcher.action_for_fields(declared, record)
            if action in (Action.KEEP, Action.RECORD):
                self.keep(declared, record, action, new)
                return True
            if action is Action.UPDATE:
                record = self._matcher.claim(declared, record, instead_of=new)
        if action is Action.UPDATE:
            self.update(declared, record)
        else:
            self.recreate(declared, new, record)
        return True

    def _adopt(self, declared: Declared, record: Record, found: Found[Any]) -> None:
        live = live_record(declared, record, found, self._lookups, self._matcher)
        self._spare_strays(declared)
        self.remember(record.id)
        live = self._ledger.put(live._replace(adoption_pending=not self._progress.committed))
        if declared.adopt:
            self.adopted.append(live)
        if not same(live.fields, record.fields):
            self.remember(record.id)  # so that rollback restores the fields before it gives the object back
            if self._matcher.action_for_fields(declared, live) is Action.RECORD:
                live = self._ledger.put(live._replace(fields=record.fields))
            elif self._must_wait_for_commit(declared, live):
                self.postponed.append((declared, live))
                return
            else:
                live = self._transitions.update(live, record.fields)
        self.wait(declared, live)

    def update(self, declared: Declared, claimed: Record) -> None:
        stored = self._ledger.records[claimed.id]
        if self._transitions.is_strangers(stored):
            self._make_anew(declared, stored, claimed.rank)
            return
        if self._must_wait_for_commit(declared, stored):  # the run that adopted it was interrupted
            self.remember(claimed.id)
            self.postponed.append((declared, self._ledger.put(claimed)))
            return
        if stored.redo and declared.can.update and self._lookups.is_there(stored) is False:
            self._start_over(declared, stored, claimed.rank)
            return
        # An update can erase what is within the object. Logged first, those are looked at after it is restored.
        for child in reversed(self._ledger.all_within(claimed.id)):
            can = abilities_of_record(child)
            if can.read or (can.find and can.has_name):
                self._suspect(child)
        self.remember(claimed.id)
        # Until the update lands, the object may still use records that are unclaimed. Its old place is after them.
        record = self._ledger.put(claimed._replace(rank=stored.rank))
        record = self._transitions.update(record, declared.wanted.fields)
        self.wait(declared, self._ledger.put(record._replace(rank=claimed.rank)))

    def _must_wait_for_commit(self, declared: Declared, record: Record) -> bool:
        has_a_commit_ahead = self._stack is not None and not self._progress.committed  # a draft's children have none
        is_not_ours_yet = record.adoption_pending or record.role is Role.STRAY
        return is_not_ours_yet and has_a_commit_ahead and declared.step._saga_overwrites_unseen()

    def update_postponed(self, declared: Declared, id: str) -> None:
        self.wait(declared, self._transitions.update(self._ledger.records[id], declared.wanted.fields))

    def _make_anew(self, declared: Declared, replaced: Record, rank: int) -> None:
        """Someone else's object has taken the place of ours, so the step is a new one, which clashes or adopts."""
        if not declared.adopt:
            raise ClashError(
                f"Someone else has replaced {one_line(describe(declared.step), 200)}, or what it is within. Remove "
                "their object and run `pulumi refresh`, or remove this step, which leaves theirs alone. Where the "
                "resource offers that, you can also adopt it (a step does with adopt=True)."
            )
        self._start_over(declared, replaced, rank)

    def _start_over(self, declared: Declared, gone: Record, rank: int) -> None:
        self._ledger.drop(gone)
        with self.claiming:
            new = self._matcher.claim_new(declared)._replace(rank=rank)
        self.create(declared, new)

    def recreate(self, declared: Declared, record: Record, old: Record) -> None:
        lost = [old, *self._ledger.all_within(old.id)]
        guards.refuse_protected(lost, self._progress, self._matcher.declarations.protected_keys)
        if self._stack:
            guards.refuse_if_held(old, self._ledger, self._stack)
        if self._transitions.is_strangers(old):
            self._make_anew(declared, old, record.rank)
            return
        # Whatever came after the old object may vanish with it. Logged last first, it is restored after it.
        with self.claiming:
            while self._not_yet_suspected and self._not_yet_suspected[-1].rank > old.rank:
                later = self._not_yet_suspected.pop()
                if later.id in self._ledger.records and not self._matcher.is_claimed(later):
                    self._suspect(later)
        self.remember(old.id)
        self._transitions.delete(self._ledger.records[old.id])
        self.create(declared, record)

    def _suspect(self, record: Record) -> None:
        self.remember(record.id, suspect=True)
        self._ledger.distrust(record.id)

    def wait(self, declared: Declared, record: Record) -> None:
        if declared.can.wait:
            self._transitions.wait(record, self.bind(declared, record))

    def relabel(self, restated: Record) -> Record | None:
        """Returns `None` if the object turns out to be gone."""
        if restated.is_usable:
            restated = self._lookups.located(restated)
        if self._progress.committed:
            self._ledger.put(restated)
        else:
            self._ledger.relabel(restated)
        return restated if restated.is_usable else self._transitions.verify(restated.id)

    def remember(self, id: str, *, suspect: bool = False) -> None:
        if not self._progress.committed:
            self._ledger.remember(id, suspect=suspect)

    def bind(self, declared: Declared, record: Record) -> BoundStep:
        return self._lookups.bind_step(record, declared.step, declared.can)
