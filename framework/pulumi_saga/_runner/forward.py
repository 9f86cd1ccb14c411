"""Gives each step its record and its work, as the steps are declared."""

from functools import partial
from typing import Any

from pulumi_saga._codec.secrets import one_line
from pulumi_saga._ledger.departure import Departure, departure_of
from pulumi_saga._ledger.disposal import Fate
from pulumi_saga._ledger.record import Record, Role
from pulumi_saga._ledger.steps import result_of
from pulumi_saga._model.saga import Options
from pulumi_saga._model.step import Draft, Found, Step
from pulumi_saga._runner import guards
from pulumi_saga._runner.cleanup import clean_up
from pulumi_saga._runner.declarations import Declared, Progress
from pulumi_saga._runner.expiry import time_text
from pulumi_saga._runner.jobs import Job, Stop, run_siblings
from pulumi_saga._runner.match import Action, Matcher
from pulumi_saga._runner.recovery import Recovery
from pulumi_saga._runner.temporaries import Temporaries
from pulumi_saga._runner.transitions import Transitions
from pulumi_saga._runner.work import Work

_NO_CALL = (Action.KEEP, Action.RECORD)


class _Run:
    """Brings one list of records to its steps: the resource's ledger, or the children of a draft."""

    def __init__(self, transitions: Transitions, progress: Progress, *, resumed: bool, of_draft: bool) -> None:
        self._transitions = transitions
        self._lookups = transitions.lookups
        self._ledger = transitions.ledger
        self._outcome = transitions.outcome
        self._progress = progress
        self._matcher = Matcher(self._ledger, progress, of_draft=of_draft)
        self._stack = None if of_draft else transitions.caller.host.stack
        self._resumed = resumed
        self._work = Work(transitions, self._matcher, progress, self._stack)

    def declare(self, steps: dict[str, Step[Any]], options: Options) -> list[Any]:
        self._stop_after_failure()
        with self._work.claiming:
            siblings = self._matcher.declarations.add(steps, options)
            jobs = self._jobs_for(siblings)
        run_siblings(self._outcome, jobs, options.parallel)

        ids = self._matcher.declarations.ids
        records = [self._ledger.records[ids[key]] for key in steps]
        self._progress.count(size=len(repr([record.result for record in records])))
        for declared, record in zip(siblings, records, strict=True):
            if declared.can.expires and (expiry := self._matcher.expired_at(declared, record)):
                self._progress.warn(f"{record.key} is due since {time_text(expiry)}, so the next `up` renews it.")
        return [result_of(record) for record in records]

    def _jobs_for(self, siblings: list[Declared]) -> list[Job]:
        matches = [self._verified_match(declared) for declared in siblings]
        matched = {record.id for record in matches if record}
        decisions = []
        will_change = False
        for declared, match in zip(siblings, matches, strict=True):
            record = match or self._taken_over(declared, matched)
            action = self._matcher.action(declared, record)
            decisions.append((declared, record, action))
            if action not in _NO_CALL and not declared.can.is_probe:
                will_change = True

        if will_change:
            self._before_change()
            self._progress.changed = True
        jobs = []
        for declared, record, action in decisions:
            if job := self._claim(declared, record, action):
                jobs.append(job)
        return jobs

    def _before_change(self) -> None:
        """A draft forks here."""

    def _stop_after_failure(self) -> None:
        """In case `steps` has caught the exception."""
        if self._outcome.failures:
            raise Stop

    def _verified_match(self, declared: Declared) -> Record | None:
        any_parent = self._has_moved_to_new_parent(declared)
        while True:
            record = self._matcher.match(declared, any_parent=any_parent)
            if record and record.needs != declared.wanted.needs:  # even a look at it may need them
                record = self._work.note(record._replace(needs=declared.wanted.needs))
            if record is None or record.is_usable:
                return record
            # This makes the record usable or drops it, so the loop ends.
            run_siblings(self._outcome, [Job("check", record, partial(self._transitions.verify, record.id))])

    def _taken_over(self, declared: Declared, matched: set[str]) -> Record | None:
        """The record of another class or name that is known to be the step's before `find` is called."""
        if not declared.was and not declared.can.respell:
            return None
        record: Record | None = None

        def look() -> None:
            nonlocal record
            record = self._work.takeovers.by_was(declared, matched)
            record = record or self._work.takeovers.by_respelling(declared, self._lookups, matched)
            if record:
                record = self._work.relabel(record)

        run_siblings(self._outcome, [Job("check", declared.wanted, look)])
        return record

    def _has_moved_to_new_parent(self, declared: Declared) -> bool:
        """A step within a replaced parent is done again, unless its name finds the very object that it has."""
        can_tell = declared.can.has_name and declared.can.find
        if declared.wanted.within is None or not can_tell or self._matcher.match(declared):
            return False
        record = self._matcher.match(declared, any_parent=True)
        if record is None:
            return False
        found: Found[Any] | None = None

        def look() -> None:
            nonlocal found
            found = self._lookups.find(self._work.bind(declared, record._replace(needs=declared.wanted.needs)))

        run_siblings(self._outcome, [Job("check", record, look)])
        return found is not None and found.ours is not False

    def _claim(self, declared: Declared, record: Record | None, action: Action) -> Job | None:
        """Give the step its record, and return the work that it needs."""
        if declared.can.is_listing:
            self._work.note(self._matcher.claim_listing(declared, record))
            return None
        if declared.can.is_probe:
            claimed = self._work.keep(declared, record) if record else self._matcher.claim_new(declared)
            if action is Action.KEEP and not self._progress.changed:
                return None
            return Job("run", claimed, partial(self._work.probe, declared, claimed))
        if record is None or action is Action.REPLACE:
            new = self._matcher.claim_new(declared)
            return Job("create", new, partial(self._work.create, declared, new))
        if action is Action.RECREATE:
            new = self._matcher.claim_new(declared)
            return Job("recreate", new, partial(self._work.recreate, declared, new, record), alone=True)
        if action is Action.UPDATE:
            claimed = self._matcher.claim(declared, record)
            return Job("update", claimed, partial(self._work.update, declared, claimed))
        kept = self._work.keep(declared, record, action)
        if self._resumed:  # the last run may have stopped while waiting
            return Job("wait for", kept, partial(self._work.wait, declared, kept))
        return None

    def decide_cleanup(self) -> Departure:
        """What becomes of the records that no step claimed. Raises for a deletion that must not happen."""
        self._stop_after_failure()
        unclaimed = self._matcher.unclaimed()
        if self._stack and any(record.role is Role.STRAY for record in unclaimed):
            self._stack.read_state()  # one may belong to a resource that the engine has not shown
        departure = departure_of(unclaimed, self._ledger, self._stack, self._matcher.circumstances_of(unclaimed))
        guards.refuse_losses(departure, self._ledger, self._matcher, self._progress)
        if self._stack:
            guards.refuse_if_wished_for(departure, self._ledger, self._stack)
        return departure


class SagaRun(_Run):
    def __init__(
        self, transitions: Transitions, progress: Progress, temporaries: Temporaries, recovery: Recovery | None = None
    ) -> None:
        """A delete has no `recovery`, since it verifies each record as its turn comes."""
        resumed = recovery is not None and transitions.ledger.unfinished
        super().__init__(transitions, progress, resumed=resumed, of_draft=False)
        self._temporaries = temporaries
        self._recovery = recovery

    def begin_temporary(self, key: str, step: Step[Any], options: Options) -> None:
        self._stop_after_failure()
        with self._work.claiming:
            record = self._matcher.claim_temporary(self._matcher.declarations.add_temporary(key, step, options))
            self._work.note(record)
        self._temporaries.block_begins(record.id)
        if self._recovery:
            self._recovery.inside(record.id)

    def end_temporary(self, key: str) -> None:
        self._stop_after_failure()
        self._temporaries.block_ends(self._progress.temporaries.pop(key))

    def open_draft(self, key: str, draft: Draft[Any], options: Options) -> "_DraftRun":
        self._stop_after_failure()
        self._progress.open_draft(draft)
        (declared,) = self._matcher.declarations.add({key: draft}, options, as_draft=True)
        base = self._verified_match(declared) or self._taken_over(declared, set())
        children = _DraftRun(self, declared, base)
        if self._matcher.action(declared, base) is not Action.KEEP:
            children.fork()
        return children

    def commit(self) -> None:
        self._stop_after_failure()
        self._progress.commit()
        for record in self._ledger.pending_adoptions():
            if self._matcher.is_claimed(record):
                self._ledger.put(record._replace(adoption_pending=False))
        self._ledger.commit()
        self._outcome.committed = True
        while self._work.postponed:
            declared, record = self._work.postponed.pop(0)
            update = partial(self._work.update_postponed, declared, record.id)
            run_siblings(self._outcome, [Job("update", record, update)])

    def clean_up(self, departure: Departure) -> None:
        if self._work.adopted:
            keys = ", ".join(record.key for record in self._work.adopted)
            self._transitions.caller.log("info", one_line(f"Adopted: {keys}"))
        clean_up(self._transitions, departure)

    def claimed_ids(self) -> set[str]:
        return self._matcher.claimed_ids()

    # For the run of a draft, whose own record is one of the saga's.

    def make_draft(self, declared: Declared, base: Record | None) -> Record:
        record = self._matcher.claim_new(declared)
        bound = self._work.bind(declared, record)
        self._work.remember(record.id)
        if base is None:
            return self._transitions.create(record, bound)
        self._matcher.forked.add(base.id)
        return self._transitions.create(record, bound, "fork", result_of(base))


class _DraftRun(_Run):
    """Runs the children of a draft. They stay out of the ledger until the block ends, and are never rolled back."""

    def __init__(self, saga: SagaRun, draft: Declared, base: Record | None) -> None:
        stored = base.children if base else ()
        children = saga._ledger.with_records(child._replace(needs=draft.wanted.needs) for child in stored)
        transitions = Transitions(children, saga._transitions.caller, saga._outcome, self._current_draft)
        super().__init__(transitions, saga._progress, resumed=False, of_draft=True)
        self._saga = saga
        self._draft = draft
        self._record = base
        """The draft that the children are read from and written to: the stored one, until it is forked."""
        self._forked = False

    def fork(self) -> None:
        def work() -> None:
            self._record = self._saga.make_draft(self._draft, self._record)
            self._forked = True
            self._saga._work.wait(self._draft, self._record)

        self._progress.changed = True
        run_siblings(self._outcome, [Job("fork" if self._record else "create", self._draft.wanted, work)])

    def close(self) -> Any:
        departure = self.decide_cleanup()
        if Fate.DELETED in departure.fates.values():
            self._before_change()
        clean_up(self._transitions, departure)
        self._progress.close_draft()
        assert self._record  # a draft that did not exist was made when its block opened
        record = self._record.draft_closed() if self._forked else self._saga._work.keep(self._draft, self._record)
        record = record._replace(children=tuple(self._ledger.renumbered()))
        return result_of(self._saga._ledger.put(record))

    def _before_change(self) -> None:
        if not self._forked:
            self.fork()

    def _current_draft(self) -> tuple[Step[Any], Any]:
        assert self._record
        return self._draft.step, result_of(self._record)
