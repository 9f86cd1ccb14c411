"""The operations on one composite resource. Every host is a thin caller of these."""

import contextlib
import dataclasses
import hashlib
from collections.abc import Callable
from contextlib import AbstractContextManager
from datetime import UTC, datetime

from pulumi_saga._codec.secrets import own_secrets
from pulumi_saga._codec.unknowns import has_pending
from pulumi_saga._codec.values import Json, same
from pulumi_saga._codec.wire import as_json, from_wire
from pulumi_saga._errors import JournalError, StateError
from pulumi_saga._journal.entry import CREATE, About, Entry, Name
from pulumi_saga._journal.journal import Journal, resource_digest
from pulumi_saga._ledger.formats import Contents, ledger_text, load_ledger
from pulumi_saga._ledger.ledger import Ledger
from pulumi_saga._ledger.record import Role, new_token
from pulumi_saga._ledger.steps import abilities_of_record
from pulumi_saga._model.saga import Saga
from pulumi_saga._runner import operations
from pulumi_saga._runner.calls import Caller
from pulumi_saga._runner.host import Host
from pulumi_saga._runner.outcome import Outcome
from pulumi_saga._runner.planned import Plan
from pulumi_saga._service import preview as previews
from pulumi_saga._service import remotes, renames, secrecy
from pulumi_saga._service.clients import Clients
from pulumi_saga._service.failure import OperationError, reported
from pulumi_saga._service.journaled import close, journaled, prepare_for_use, undecided
from pulumi_saga._service.plan_text import drift_text
from pulumi_saga._service.program import Program
from pulumi_saga._service.report import Effect, drift_between, failure_report
from pulumi_saga._service.requests import UNFINISHED_ID, Desired, Diff, Saved


@dataclasses.dataclass
class Service:
    """Each method raises `OperationError` for a failure, and `Abandoned` when nobody waits for it any more."""

    host: Host
    journal: Callable[[], Journal]
    backend: Callable[[str], str]
    """Given the organization."""
    save_partial: Callable[[Saved, OperationError], bool]
    """Hands the engine state to save though the operation fails, and says whether it could."""
    stack_id: Callable[[str], str] = lambda stack: ""
    """Given a stack's name, what tells it from others after a rename. Empty for one that is not known."""
    is_in_state: Callable[[str], bool] = lambda revision: False
    """For a host with no program to remove the journal's entry once the state shows what it led to."""

    def check(self, desired: Desired, *, preview: bool, show_replacement: bool = False) -> None:
        """Plan a create."""
        with own_secrets(), reported("plan"):
            program = Program(desired, self.host)
            journal = self.journal()  # a wrong setting for it fails here, before any change
            if replaced := self.host.stack.diffed.pop(self.host.urn, None):
                previews.show_replacement(self.host, replaced, program.options, show=preview or show_replacement)
            if preview:
                self._show_plan(program, Ledger(), self._interrupted_create(journal, desired, preview=True))
            else:
                previews.outputs_of(previews.quiet_plan(program, Ledger()), program)

    def preview(self, saved: Saved | None, desired: Desired) -> dict[str, Json]:
        """Show the plan of a create or an update. Returns the outputs that the run is sure to give."""
        with own_secrets(), reported("plan", self.host.urn if saved else ""):
            program = Program(desired, self.host, was_protected=bool(saved and saved.was_protected))
            if saved:
                ledger = self._ledger(saved, program)
                interrupted = self._interrupted(ledger)
            else:
                ledger = Ledger()
                interrupted = self._interrupted_create(self.journal(), desired, preview=True)
            plan, outputs = self._show_plan(program, ledger, interrupted)
            if interrupted or ledger.unfinished or plan.may_move:
                return {}  # even a step that looks unchanged may have to be made again
            return secrecy.protected(outputs, ledger, program.secrets.outputs)

    def diff(self, saved: Saved, desired: Desired, *, preview: bool, show: bool = True) -> Diff:
        """A preview shows its plan, unless the host has `preview` called next."""
        with own_secrets(), reported("plan", self.host.urn):
            program = Program(desired, self.host, was_protected=saved.was_protected)
            ledger = self._ledger(saved, program)
            self.host.stack.hold(self.host.urn, ledger)
            differing, unknown = remotes.readdressed(ledger, program.connections, self.host.settings)
            if unknown and not preview:
                # The engine asks so when the remote itself is about to be deleted and made again.
                previews.show_replacement(self.host, ledger, program.options, show=True)
                return Diff(changes=True, replaces=sorted({path.partition(".")[0] for path in unknown}))
            self.host.stack.diffed[self.host.urn] = ledger

            interrupted = self._interrupted(ledger)
            stored = {path: ledger.remotes[id].connection for path, id in ledger.current_remotes().items()}
            has_work_left = (
                interrupted is not None
                or ledger.unfinished
                or saved.ledger is None
                or not all(record.is_certain for record in ledger.records.values())
                or remotes.awaits_rebinding(ledger, program.connections)
            )
            has_other_settings = bool(differing) or _differ(
                program.connections, {path: stored.get(path) for path in program.connections}
            )
            if preview and show:
                plan, outputs = self._show_plan(program, ledger, interrupted)
            else:
                plan = previews.quiet_plan(program, ledger)
                outputs = previews.outputs_of(plan, program)
            # An output that the composite has gained since the last update is no change while it is None.
            gained = {name for name in outputs.keys() - saved.outputs.keys() if from_wire(outputs[name]) is None}
            outputs = {name: value for name, value in outputs.items() if name not in gained}
            secrets = program.secrets._replace(outputs=program.secrets.outputs - gained)
            has_other_outputs = _differ(outputs, saved.outputs) or secrecy.has_more_to_protect(ledger, secrets, outputs)
            return Diff(plan.changes or has_work_left or has_other_settings or has_other_outputs, replaces=[])

    def apply(self, saved: Saved | None, desired: Desired) -> Saved:
        """Create, or update."""
        operation = "update" if saved else "create"
        with own_secrets(), reported(operation, self.host.urn if saved else ""):
            program = Program(desired, self.host, was_protected=bool(saved and saved.was_protected))
            ledger = self._ledger(saved, program) if saved else Ledger()
            in_state, was_unfinished = Contents(ledger), ledger.unfinished
            outputs = secrecy.protected_again(saved, ledger) if saved else {}
            new_outputs: dict[str, Json] | None = None

            def steps(saga: Saga) -> None:
                nonlocal new_outputs
                new_outputs = program.outputs(program.steps(saga))

            if saved is None:
                self._take_over_interrupted_create(desired)
            with self._journaled(operation, ledger, desired.organization) as (entry, ledger):
                caller = self._prepared_for_program(entry, ledger, program)
                outcome = operations.reconcile(ledger, caller, steps, program.options)
                if outcome.committed and new_outputs is not None:
                    outputs = secrecy.protected(new_outputs, ledger, program.secrets.outputs)

                if not outcome.failures:
                    self._tell_the_stack(ledger, entry)
                    remotes.forget_unused(ledger, program.connections)
                    secrecy.forget_earlier_programs(ledger, program.secrets)
                    ledger.recent.clear()
                    new_state = _new_state(saved, outputs, ledger, entry, unfinished=False)
                    close(self.host, entry, entry.reply)
                    return new_state

                if saved is None:
                    previews.wish(self.host, program)
                now = Contents(ledger)
                state_is_true = not outcome.committed and now.same_objects(in_state)
                if outcome.committed or was_unfinished or not now.same_but_for_results(in_state):
                    effect = Effect.CHANGES_LEFT
                elif state_is_true:
                    effect = Effect.NONE
                else:
                    effect = Effect.NEW_RESULTS
                report = failure_report(operation, outcome, ledger, effect, urn=self.host.urn)
                report = report._replace(original_is_gone=saved is None and self.host.urn in self.host.stack.deleted)
                error = OperationError(report)
                # An entry that cannot be removed is out of date. A new revision in state keeps it from applying.
                nothing_to_save = state_is_true and close(self.host, entry, entry.remove)
                if not nothing_to_save:
                    self._tell_the_stack(ledger, entry)
                    is_saved = self.save_partial(_new_state(saved, outputs, ledger, entry, unfinished=True), error)
                    close(self.host, entry, entry.reply if is_saved else entry.sync)
                    if not is_saved and saved is None:
                        error = OperationError(report._replace(only_in_journal=str(entry.name), urn=""))
                self._keep_report(entry, error)
                raise error

    def delete(self, saved: Saved) -> None:
        with own_secrets(), reported("delete", self.host.urn):
            ledger = self._ledger(saved)
            in_state = Contents(ledger)
            # Of two resources that hold one object and both go, the second deletes it.
            self.host.stack.release(ledger.revision)
            self.host.stack.diffed.pop(self.host.urn, None)
            try:
                with self._journaled("delete", ledger, ledger.organization) as (entry, ledger):
                    outcome = operations.delete(ledger, self._confirmed_caller(ledger, entry.sync))
                    self._end_delete(entry, ledger, outcome, in_state)
            except Exception:
                self.host.stack.hold(self.host.urn, ledger)
                raise
            self.host.stack.deleted.add(self.host.urn)

    def undo(self, name: Name) -> None:
        """Remove what an interrupted create left, but for what the resources in `host.stack` hold."""
        with own_secrets(), reported("delete"), self.journal().lock(name):
            entry = self.journal().entry(name)
            if entry.ledger is None:
                return  # another run has finished it meanwhile
            assert entry.about
            ledger = self._prepared(entry.ledger)
            entry.follow(entry.about, ledger, secrecy.record_for_journal)
            operations.distrust_after_crash(ledger)
            outcome = operations.delete(ledger, self._confirmed_caller(ledger, entry.sync), roll_back_first=True)
            something_is_left = bool(outcome.failures and ledger.records)
            close(self.host, entry, entry.sync if something_is_left else entry.remove)
            if outcome.failures:
                raise OperationError(failure_report("delete", outcome, ledger, Effect.CHANGES_LEFT))

    def read(self, saved: Saved) -> Saved | None:
        """Refresh. Returns `None` when the resource is gone."""
        with own_secrets(), reported("refresh", self.host.urn):
            ledger = self._ledger(saved)
            before = ledger.ordered()
            interrupted = self._interrupted_now(ledger)
            if interrupted and self._undo_temporaries_of(interrupted, ledger):
                interrupted = None
            self._refresh(ledger, is_interrupted=interrupted is not None)
            if drift := drift_between(before, ledger.ordered()):
                self.host.log("info", drift_text(drift))
                is_any_gone = any(change.new is None for change in drift)
                if is_any_gone and not _holds_an_object(ledger) and not interrupted:
                    return None
            outputs = secrecy.protected_again(saved, ledger)
            secrecy.record_for_state(ledger, outputs)
            return Saved(saved.id, outputs, ledger_text(ledger, ledger.revision))

    def _refresh(self, ledger: Ledger, *, is_interrupted: bool) -> None:
        """Only a refresh that makes temporary objects has anything to write to the journal."""
        if is_interrupted or all(record.role in (Role.STEP, Role.STRAY) for record in ledger.ordered()):
            caller = self._confirmed_caller(ledger, write_journal=lambda: None)
            self._raise_for_refresh(operations.refresh(ledger, caller, is_interrupted=is_interrupted), ledger)
            return
        with self._journaled("refresh", ledger, ledger.organization) as (entry, _):
            outcome = operations.refresh(ledger, self._confirmed_caller(ledger, entry.sync), is_interrupted=False)
            # Pulumi saves nothing of a failed refresh, so then the entry is the only record of what is still open.
            close(self.host, entry, entry.sync if ledger.openings() else entry.remove)
            self._raise_for_refresh(outcome, ledger, entry)

    def _undo_temporaries_of(self, interrupted: Name, stored: Ledger) -> bool:
        """Returns whether that was all that was left of the run."""
        left = self.journal().entry(interrupted)
        if left.ledger is None or left.about is None:
            return False
        was_refresh = left.about.operation == "refresh"
        if not was_refresh and not left.ledger.openings():
            return False
        with self._journaled(left.about.operation, stored, stored.organization) as (entry, ledger):
            outcome = operations.undo_temporaries(ledger, self._confirmed_caller(ledger, entry.sync))
            is_done = was_refresh and not ledger.openings()
            is_closed = close(self.host, entry, entry.remove if is_done else entry.sync)
            self._raise_for_refresh(outcome, ledger, entry)
        return is_done and is_closed

    def _raise_for_refresh(self, outcome: Outcome, ledger: Ledger, entry: Entry | None = None) -> None:
        if not outcome.failures:
            return
        held = ledger.with_records(ledger.ordered())  # an earlier run's rollback is no part of this report
        error = OperationError(failure_report("refresh", outcome, held, urn=self.host.urn))
        if entry and ledger.openings():
            self._keep_report(entry, error)  # which tells the `state` commands that the run has ended
        raise error

    def hold(self, ledger: Ledger, revision: str) -> None:
        """Tell the stack's other resources what this one holds, under the revision that state will show."""
        held = ledger.with_records(ledger.ordered())
        held.revision = revision
        self.host.stack.hold(self.host.urn, held)

    def _show_plan(self, program: Program, ledger: Ledger, interrupted: Name | None) -> tuple[Plan, dict[str, Json]]:
        """Also gives the outputs, as far as they are known."""
        ledger = self._ledger_of_interrupted_run(interrupted, program) or ledger
        plan = previews.shown_plan(self.host, program, ledger, interrupted=interrupted is not None)
        return plan, previews.outputs_of(plan, program)

    def _ledger(self, saved: Saved, program: Program | None = None) -> Ledger:
        if saved.ledger is not None:
            ledger = load_ledger(saved.ledger)
            secrecy.learn_from_state(saved, ledger, self.host.settings)
            return self._prepared(ledger, program)
        if program is None:
            raise StateError("This state has no ledger, and a composite cannot be imported. Create it with adopt=True.")
        ledger = program.migrated(saved)
        ledger.revision = hashlib.sha256(f"{self.host.urn}\n{saved.id}".encode()).hexdigest()[:32]
        return ledger

    def _prepared(self, ledger: Ledger, program: Program | None = None) -> Ledger:
        prepare_for_use(ledger, self.host.settings)
        remotes.learn_identities(ledger, program.connections if program else {}, self.host.settings)
        return ledger

    def _confirmed_caller(self, ledger: Ledger, write_journal: Callable[[], None]) -> Caller:
        clients = Clients(ledger, self.host)
        remotes.learn_identities(ledger, {}, self.host.settings)  # it may have come from the journal
        remotes.confirm(ledger, clients, self.host)
        return Caller(self.host, ledger, clients, write_journal)

    def _prepared_for_program(self, entry: Entry, ledger: Ledger, program: Program) -> Caller:
        """Give the ledger the program's connections and secrets, and keep the old ones that its cleanup may need."""
        secrecy.record_program(ledger, program.secrets)
        clients = Clients(ledger, self.host)
        remotes.learn_identities(ledger, program.connections, self.host.settings)  # it may have come from the journal
        remotes.follow_program(ledger, clients, self.host, program.connections, preview=False, interrupted=entry.exists)
        previews.refuse_before_any_change(self.host, program, ledger, clients)
        return Caller(self.host, ledger, clients, entry.sync)

    def _tell_the_stack(self, ledger: Ledger, entry: Entry) -> None:
        self.hold(ledger, entry.name.revision)
        self.host.stack.release(ledger.revision)

    def _end_delete(self, entry: Entry, ledger: Ledger, outcome: Outcome, in_state: Contents) -> None:
        if not outcome.failures:
            close(self.host, entry, entry.remove)
            return
        # Pulumi saves nothing of a failed delete, so the entry stays as the only record of it.
        state_is_true = Contents(ledger).same_objects(in_state)
        close(self.host, entry, entry.remove if state_is_true else entry.sync)
        error = OperationError(failure_report("delete", outcome, ledger, Effect.CHANGES_LEFT, urn=self.host.urn))
        self._keep_report(entry, error)
        raise error

    def _interrupted(self, ledger: Ledger) -> Name | None:
        """For a plan. It asks the journal nothing more about a resource that had no entry when the command began."""
        return self._interrupted_now(ledger) if self.journal().surveyed([ledger.revision]) else None

    def _interrupted_now(self, ledger: Ledger) -> Name | None:
        resource = resource_digest(self.host.urn, self.backend(ledger.organization))
        names = self.journal().tidy(ledger.revision, [resource])
        return next((name for name in names if name.base == ledger.revision), None)

    def _interrupted_create(self, journal: Journal, desired: Desired, *, preview: bool) -> Name | None:
        if preview and not journal.had_creates():
            return None  # and the backend need not be looked up
        about = self._about("create", desired.organization)
        name = renames.interrupted_create(
            journal, about, desired.aliases, self.stack_id, self.host.log, preview=preview
        )
        if name and self.is_in_state(name.revision):
            journal.remove(name)  # it made the resource that is now being replaced
            return None
        return name

    def _take_over_interrupted_create(self, desired: Desired) -> None:
        name = self._interrupted_create(self.journal(), desired, preview=False)
        about = self._about("create", desired.organization)
        if name and name.resource != resource_digest(about.urn, about.backend):
            renames.hand_over(self.journal(), name, about)

    def _ledger_of_interrupted_run(self, name: Name | None, program: Program) -> Ledger | None:
        entry = self.journal().entry(name) if name else None
        if entry is None or entry.ledger is None:
            return None
        if entry.replied and entry.name.base == CREATE:
            raise undecided(entry.name)
        entry.ledger.unfinished = True
        return self._prepared(entry.ledger, program)

    def _journaled(
        self, operation: str, ledger: Ledger, organization: str
    ) -> AbstractContextManager[tuple[Entry, Ledger]]:
        ledger.organization = organization
        return journaled(self.journal(), self.host, self._about(operation, organization), ledger)

    def _about(self, operation: str, organization: str) -> About:
        urn, started = self.host.urn, f"{datetime.now(UTC):%FT%TZ}"
        return About(urn, self.backend(organization), operation, started, self.stack_id(renames.stack_of(urn)))

    def _keep_report(self, entry: Entry, error: OperationError) -> None:
        assert entry.about
        with contextlib.suppress(JournalError):
            self.journal().keep_report(entry.about, {"text": str(error)})


def _new_state(old: Saved | None, outputs: dict[str, Json], ledger: Ledger, entry: Entry, *, unfinished: bool) -> Saved:
    ledger.unfinished = unfinished
    secrecy.record_for_state(ledger, outputs)
    id = old.id if old else _new_id(outputs, unfinished=unfinished)
    return Saved(id, outputs, ledger_text(ledger, entry.name.revision))


def declared_id(outputs: dict[str, Json]) -> str | None:
    declared = from_wire(outputs.get("id"))
    return declared if isinstance(declared, str) and not secrecy.holds_secret(declared) else None  # an id is not secret


def _new_id(outputs: dict[str, Json], *, unfinished: bool) -> str:
    if declared := declared_id(outputs):
        return declared
    random = new_token()[:16]
    if unfinished or "id" in outputs:
        return UNFINISHED_ID + random
    return random


def _holds_an_object(ledger: Ledger) -> bool:
    return any(can.undo or can.read for can in map(abilities_of_record, ledger.ordered()))


def _differ(one: dict[str, Json], other: dict[str, Json]) -> bool:
    one, other = as_json(one), as_json(other)
    return has_pending(one) or has_pending(other) or not same(one, other)
