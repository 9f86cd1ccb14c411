"""Runs the steps as they are declared, and logs each change for rollback."""

from functools import partial
from typing import Any

from pulumi_saga._codec.values import same
from pulumi_saga._errors import ProgramError
from pulumi_saga._ledger.disposal import Circumstances, Fate, fates_of
from pulumi_saga._ledger.ledger import Ledger
from pulumi_saga._ledger.record import Record
from pulumi_saga._ledger.steps import encode_result, result_of
from pulumi_saga._model.saga import Options
from pulumi_saga._model.step import Draft, Found, Step
from pulumi_saga._runner.adoptions import adopted_elsewhere, announce_adoptions
from pulumi_saga._runner.declarations import Declared, Progress
from pulumi_saga._runner.host import BoundStep
from pulumi_saga._runner.jobs import Job, Stop, run_in_order, run_siblings
from pulumi_saga._runner.match import Action, Matcher
from pulumi_saga._runner.transitions import Transitions, conflict


class _Run:
    """Brings one list of records to its steps: the resource's ledger, or the children of a draft."""

    def __init__(self, transitions: Transitions, progress: Progress, *, resumed: bool, of_draft: bool) -> None:
        self._transitions = transitions
        self._lookups = transitions.lookups
        self._ledger = transitions.ledger
        self._outcome = transitions.outcome
        self._progress = progress
        self._matcher = Matcher(self._ledger, progress, of_draft=of_draft)
        self._resumed = resumed
        self._not_yet_suspected = self._ledger.ordered()
        self._adopted: list[Record] = []

    def declare(self, steps: dict[str, Step[Any]], options: Options) -> list[Any]:
        self._stop_after_failure()
        decisions = []
        for declared in self._matcher.declarations.add(steps, options):
            record = self._verified_match(declared)
            decisions.append((declared, record, self._matcher.action(declared, record)))

        if any(action is not Action.KEEP and not declared.can.is_probe for declared, _, action in decisions):
            self._before_change()
            self._progress.changed = True
        jobs = []
        for declared, record, action in decisions:
            if job := self._claim(declared, record, action):
                jobs.append(job)
        run_siblings(self._outcome, jobs, options.parallel)

        ids = self._matcher.declarations.ids
        records = [self._ledger.records[ids[key]] for key in steps]
        self._progress.count(size=len(repr([record.result for record in records])))
        return [result_of(record) for record in records]

    def _before_change(self) -> None:
        """A draft forks here."""

    def _stop_after_failure(self) -> None:
        """In case `steps` has caught the exception."""
        if self._outcome.failures:
            raise Stop

    def _remember(self, id: str, *, suspect: bool = False) -> None:
        if not self._progress.committed:
            self._ledger.remember(id, suspect=suspect)

    def _bind(self, declared: Declared, record: Record) -> BoundStep:
        return self._lookups.bind_step(record, declared.step, declared.can)

    # Deciding

    def _verified_match(self, declared: Declared) -> Record | None:
        any_parent = self._has_moved_to_new_parent(declared)
        while True:
            record = self._matcher.match(declared, any_parent=any_parent)
            if record is None or record.is_usable:
                return record
            # This makes the record usable or drops it, so the loop ends.
            run_siblings(self._outcome, [Job("check", record, partial(self._transitions.verify, record.id))])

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
            found = self._lookups.find(self._bind(declared, record))

        run_siblings(self._outcome, [Job("check", record, look)])
        return found is not None and found.ours is not False

    def _claim(self, declared: Declared, record: Record | None, action: Action) -> Job | None:
        """Give the step its record, and return the work that it needs."""
        if declared.can.is_probe:
            claimed = self._keep(declared, record) if record else self._matcher.claim_new(declared)
            if action is Action.KEEP and not self._progress.changed:
                return None
            return Job("run", claimed, partial(self._probe, declared, claimed))
        if record is None or action is Action.REPLACE:
            new = self._matcher.claim_new(declared)
            return Job("create", new, partial(self._create, declared, new))
        if action is Action.RECREATE:
            new = self._matcher.claim_new(declared)
            return Job("recreate", new, partial(self._recreate, declared, new, record), alone=True)
        kept = self._keep(declared, record)
        if action is Action.UPDATE:
            return Job("update", kept, partial(self._update, declared, kept))
        if self._resumed:  # the last run may have stopped while waiting
            return Job("wait for", kept, partial(self._wait, declared, kept))
        return None

    def _keep(self, declared: Declared, record: Record) -> Record:
        self._remember(record.id)
        return self._ledger.put(self._matcher.claim(declared, record))

    # The work of one step

    def _probe(self, declared: Declared, record: Record) -> None:
        answer = self._transitions.caller.call(self._bind(declared, record), "do")
        result = encode_result(record.key, declared.step, answer)
        if record.id in self._ledger.records:
            self._ledger.put(record._replace(fields=declared.wanted.fields, result=result))
        else:
            self._remember(record.id)
            self._ledger.put(record.created(result))

    def _create(self, declared: Declared, record: Record) -> None:
        bound = self._bind(declared, record)
        # Look before the record enters the ledger: rollback removes whatever a record in the making finds.
        found = self._lookups.find(bound)
        if found and found.ours and found.lost:
            self._transitions.delete_unusable(bound, found.result)
        elif found and (found.ours or declared.adopt):
            self._adopt(declared, record, found)
            return
        elif found:
            raise conflict(declared.step)
        self._remember(record.id)
        self._wait(declared, self._transitions.create(record, bound))

    def _adopt(self, declared: Declared, record: Record, found: Found[Any]) -> None:
        name = type(declared.step).__name__
        if found.lost:
            raise ProgramError(f"{record.key} cannot be adopted: its secret was shown only once. Remove the object.")
        other_fields = record.fields.keys() - set(declared.step.identity)
        if other_fields and not declared.can.read:
            raise ProgramError(f"{record.key} cannot be adopted: {name} has no read, to learn what it holds now.")
        result = encode_result(record.key, declared.step, found.result)
        live = self._lookups.read(record.adopted(result), adopting=True)
        if live is None:
            raise ProgramError(f"{record.key} cannot be adopted: {name}.find sees it, but read says that it is gone.")
        differs = not same(live.fields, record.fields)
        if differs and self._matcher.action(declared, live) is not Action.UPDATE:
            raise ProgramError(
                f"{record.key} cannot be adopted: it differs, and {name} has no update. Make them agree."
            )

        self._remember(record.id)
        live = self._ledger.put(live._replace(adoption_pending=not self._progress.committed))
        if declared.adopt:
            self._adopted.append(live)
        if differs:
            self._remember(record.id)  # so that rollback restores the fields before it gives the object back
            live = self._transitions.update(live, record.fields)
        self._wait(declared, live)

    def _update(self, declared: Declared, record: Record) -> None:
        self._wait(declared, self._transitions.update(record, declared.wanted.fields))

    def _recreate(self, declared: Declared, record: Record, old: Record) -> None:
        # Whatever came after the old object may vanish with it. Logged last first, it is restored after it.
        while self._not_yet_suspected and self._not_yet_suspected[-1].rank > old.rank:
            later = self._not_yet_suspected.pop()
            if later.id in self._ledger.records and not self._matcher.is_claimed(later):
                self._remember(later.id, suspect=True)
                self._ledger.distrust(later.id)
        self._remember(old.id)
        self._transitions.delete(self._ledger.records[old.id])
        self._create(declared, record)

    def _wait(self, declared: Declared, record: Record) -> None:
        if declared.can.wait:
            self._transitions.wait(record, self._bind(declared, record))

    # Cleanup

    def _clean_up(self, unclaimed: list[Record], adopted_by_others: set[str]) -> None:
        """Dispose of the records that no step claimed, last first."""
        circumstances = Circumstances(
            still_declared=self._matcher.still_declared(unclaimed), adopted_elsewhere=adopted_by_others
        )
        fates = fates_of(unclaimed, circumstances)
        if Fate.DELETED in fates.values():
            self._before_change()
        jobs = []
        for record in reversed(unclaimed):
            if not fates[record.id].follows_parent:
                jobs.append(Job("delete", record, partial(self._transitions.dispose, record, fates[record.id])))
        run_in_order(self._outcome, jobs, try_all_siblings=True)


class SagaRun(_Run):
    def __init__(self, transitions: Transitions, progress: Progress, *, resumed: bool = False) -> None:
        super().__init__(transitions, progress, resumed=resumed, of_draft=False)

    def open_draft(self, key: str, draft: Draft[Any], options: Options) -> "_DraftRun":
        self._stop_after_failure()
        self._progress.open_draft(draft)
        (declared,) = self._matcher.declarations.add({key: draft}, options, as_draft=True)
        base = self._verified_match(declared)
        children = _DraftRun(self, declared, base)
        if self._matcher.action(declared, base) is not Action.KEEP:
            children.fork()
        return children

    def commit(self) -> None:
        self._stop_after_failure()
        self._progress.commit()
        for record in self._ledger.ordered():
            if record.adoption_pending and self._matcher.is_claimed(record):
                self._ledger.put(record._replace(adoption_pending=False))
        self._ledger.commit()
        self._outcome.committed = True

    def clean_up(self) -> None:
        caller = self._transitions.caller
        unclaimed = self._matcher.unclaimed()
        adopted_by_others = adopted_elsewhere(caller, unclaimed)
        announce_adoptions(caller, self._adopted)
        self._clean_up(unclaimed, adopted_by_others)

    # For the run of a draft, whose own record is one of the saga's.

    def make_draft(self, declared: Declared, base: Record | None) -> Record:
        record = self._matcher.claim_new(declared)
        bound = self._bind(declared, record)
        self._remember(record.id)
        if base is None:
            return self._transitions.create(record, bound)
        return self._transitions.create(record, bound, "fork", result_of(base))


class _DraftRun(_Run):
    """Runs the children of a draft. They stay out of the ledger until the block ends, and are never rolled back."""

    def __init__(self, saga: SagaRun, draft: Declared, base: Record | None) -> None:
        children = Ledger(base.children if base else ())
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
            self._saga._wait(self._draft, self._record)

        self._progress.changed = True
        run_siblings(self._outcome, [Job("fork" if self._record else "create", self._draft.wanted, work)])

    def close(self) -> Any:
        self._stop_after_failure()
        self._clean_up(self._matcher.unclaimed(), set())
        self._progress.close_draft()
        assert self._record  # a draft that did not exist was made when its block opened
        record = self._record.draft_closed() if self._forked else self._saga._keep(self._draft, self._record)
        record = record._replace(children=tuple(self._ledger.renumbered()))
        return result_of(self._saga._ledger.put(record))

    def _before_change(self) -> None:
        if not self._forked:
            self.fork()

    def _current_draft(self) -> tuple[Step[Any], Any]:
        assert self._record
        return self._draft.step, result_of(self._record)
