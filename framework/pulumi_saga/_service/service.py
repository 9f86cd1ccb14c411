"""The operations on one composite resource. Every host is a thin caller of these."""

import contextlib
import dataclasses
import hashlib
from collections.abc import Callable
from contextlib import AbstractContextManager
from datetime import UTC, datetime

from pulumi_saga._causes import UNSAVED_WORK
from pulumi_saga._codec.unknowns import has_pending
from pulumi_saga._codec.values import Json, same
from pulumi_saga._codec.wire import as_json, from_wire
from pulumi_saga._errors import JournalError, StateError, with_cause
from pulumi_saga._journal.entry import CREATE, About, Entry, Name
from pulumi_saga._journal.journal import Journal, resource_digest
from pulumi_saga._ledger.formats import Contents, ledger_text, load_ledger
from pulumi_saga._ledger.ledger import Ledger
from pulumi_saga._ledger.record import new_token
from pulumi_saga._ledger.steps import abilities_of_record
from pulumi_saga._model.saga import Saga
from pulumi_saga._runner import operations
from pulumi_saga._runner.calls import Caller
from pulumi_saga._runner.declarations import Progress
from pulumi_saga._runner.host import Host
from pulumi_saga._runner.plan import Plan, make_plan
from pulumi_saga._service import render, secrecy
from pulumi_saga._service.connections import Clients, moved
from pulumi_saga._service.failure import OperationError, reported
from pulumi_saga._service.journaled import close, journaled, prepare_for_use, undecided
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

    def check(self, desired: Desired, *, preview: bool) -> None:
        """Plan a create."""
        with reported("plan"):
            program = Program(desired, self.host.settings)
            journal = self.journal()  # a wrong setting for it fails here, before any change
            interrupted = self._interrupted_create(journal, desired) if preview else None
            self._plan(program, Ledger(), interrupted, show=preview)

    def diff(self, saved: Saved, desired: Desired, *, preview: bool) -> Diff:
        with reported("plan"):
            program = Program(desired, self.host.settings)
            ledger = self._ledger(saved, program)
            if paths := moved(ledger.connections, program.connections, self.host.settings):
                arguments = {path.partition(".")[0] for path in paths}
                return Diff(changes=True, replaces=sorted(arguments))
            interrupted = self._interrupted(ledger)
            plan, outputs = self._plan(program, ledger, interrupted, show=preview)
            changes = (
                plan.changes
                or interrupted is not None
                or ledger.unfinished
                or saved.ledger is None
                or not all(record.is_certain for record in ledger.records.values())
                or _differ(outputs, saved.outputs)
                or _differ(program.connections, ledger.connections)
                or not program.secret_outputs.issubset(ledger.secret_outputs)
                or program.secrets != ledger.secrets
            )
            return Diff(changes, replaces=[])

    def apply(self, saved: Saved | None, desired: Desired) -> Saved:
        """Create, or update."""
        operation = "update" if saved else "create"
        with reported(operation):
            program = Program(desired, self.host.settings)
            ledger = self._ledger(saved, program) if saved else Ledger()
            in_state, was_unfinished = Contents(ledger), ledger.unfinished
            outputs = secrecy.outputs_protected_again(saved, ledger) if saved else {}
            new_outputs: dict[str, Json] | None = None

            def steps(saga: Saga) -> None:
                nonlocal new_outputs
                new_outputs = program.outputs(program.steps(saga))

            with self._journaled(operation, ledger, desired.organization) as (entry, ledger):
                self._take_connections_and_secrets(entry, ledger, program)
                caller = self._caller(ledger, entry.sync)
                outcome = operations.reconcile(ledger, caller, steps, create_first=program.create_first)
                if outcome.committed and new_outputs is not None:
                    outputs = new_outputs

                if not outcome.failures:
                    ledger.connections, ledger.secrets = program.connections, program.secrets
                    new_state = _new_state(saved, outputs, ledger, entry, unfinished=False)
                    close(self.host, entry, entry.reply)
                    return new_state

                now = Contents(ledger)
                state_is_true = not outcome.committed and now.same_objects(in_state)
                if outcome.committed or was_unfinished or not now.same_but_for_results(in_state):
                    effect = Effect.CHANGES_LEFT
                elif state_is_true:
                    effect = Effect.NONE
                else:
                    effect = Effect.NEW_RESULTS
                error = OperationError(failure_report(operation, outcome, ledger, effect))
                # An entry that cannot be removed is out of date. A new revision in state keeps it from applying.
                nothing_to_save = state_is_true and close(self.host, entry, entry.remove)
                if not nothing_to_save:
                    is_saved = self.save_partial(_new_state(saved, outputs, ledger, entry, unfinished=True), error)
                    close(self.host, entry, entry.reply if is_saved else entry.sync)
                self._keep_report(entry, error)
                raise error

    def delete(self, saved: Saved) -> None:
        with reported("delete"):
            ledger = self._ledger(saved)
            in_state = Contents(ledger)
            with self._journaled("delete", ledger, ledger.organization) as (entry, ledger):
                outcome = operations.delete(ledger, self._caller(ledger, entry.sync))
                if not outcome.failures:
                    close(self.host, entry, entry.remove)
                    return
                # Pulumi saves nothing of a failed delete, so the entry stays as the only record of it.
                state_is_true = Contents(ledger).same_objects(in_state)
                close(self.host, entry, entry.remove if state_is_true else entry.sync)
                error = OperationError(failure_report("delete", outcome, ledger, Effect.CHANGES_LEFT))
                self._keep_report(entry, error)
                raise error

    def undo(self, name: Name) -> None:
        """Remove what an interrupted create left."""
        with reported("delete"), self.journal().lock(name):
            entry = self.journal().entry(name)
            if entry.ledger is None:
                return  # another run has finished it meanwhile
            ledger = prepare_for_use(entry.ledger, self.host.settings)
            operations.distrust_after_crash(ledger)
            outcome = operations.delete(ledger, self._caller(ledger, entry.sync), roll_back_first=True)
            something_is_left = bool(outcome.failures and ledger.records)
            close(self.host, entry, entry.sync if something_is_left else entry.remove)
            if outcome.failures:
                raise OperationError(failure_report("delete", outcome, ledger, Effect.CHANGES_LEFT))

    def read(self, saved: Saved) -> Saved | None:
        """Refresh. Returns `None` when the resource is gone."""
        with reported("refresh"):
            ledger = self._ledger(saved)
            before = ledger.ordered()
            interrupted = self._interrupted(ledger)
            outcome = operations.refresh(ledger, self._caller(ledger, write_journal=lambda: None))
            if outcome.failures:
                raise OperationError(failure_report("refresh", outcome))
            if drift := drift_between(before, ledger.ordered()):
                self.host.log("info", render.drift_text(drift))
                if not _holds_an_object(ledger) and not interrupted:
                    return None
            outputs = secrecy.outputs_protected_again(saved, ledger)
            return Saved(saved.id, outputs, ledger_text(ledger, ledger.revision))

    def _ledger(self, saved: Saved, program: Program | None = None) -> Ledger:
        if saved.ledger is not None:
            return prepare_for_use(load_ledger(saved.ledger), self.host.settings)
        if program is None:
            raise StateError("This state has no ledger, and a composite cannot be imported. Create it with adopt=True.")
        ledger = program.migrated(saved)
        ledger.revision = hashlib.sha256(f"{self.host.urn}\n{saved.id}".encode()).hexdigest()[:32]
        return ledger

    def _caller(self, ledger: Ledger, write_journal: Callable[[], None]) -> Caller:
        return Caller(self.host, ledger, Clients(ledger.connections, self.host.settings), write_journal)

    def _interrupted(self, ledger: Ledger) -> Name | None:
        names = self.journal().tidy(ledger.revision)
        return next((name for name in names if name.base == ledger.revision), None)

    def _interrupted_create(self, journal: Journal, desired: Desired) -> Name | None:
        creates = [name for name in journal.names() if name.base == CREATE]
        if not creates:
            return None  # and the backend need not be looked up
        resource = resource_digest(self.host.urn, self.backend(desired.organization))
        return next((name for name in creates if name.resource == resource), None)

    def _plan(
        self, program: Program, ledger: Ledger, interrupted: Name | None, *, show: bool
    ) -> tuple[Plan, dict[str, Json]]:
        """Returns the outputs too, as far as they are known."""
        if show and interrupted:
            ledger = self._ledger_of_interrupted_run(interrupted) or ledger
        if show and ledger.unfinished:
            self.host.log("info", "An earlier run did not finish. This one checks what exists and carries on.")
        progress = Progress(create_first=program.create_first, changed=ledger.unfinished)
        plan = make_plan(ledger, program.steps, progress, unknown_arguments=program.has_unknowns)
        outputs = program.outputs(plan.returned) if plan.complete else {}
        if show and (text := render.plan_text(plan)):
            self.host.log("info", text)
        if show and plan.deleted_first:
            self.host.log("warn", render.deleted_first_warning(plan))
        return plan, outputs

    def _ledger_of_interrupted_run(self, name: Name) -> Ledger | None:
        entry = self.journal().entry(name)
        if entry.ledger is None:
            return None
        if entry.replied and name.base == CREATE:
            raise undecided(name)
        entry.ledger.unfinished = True
        return prepare_for_use(entry.ledger, self.host.settings)

    def _journaled(
        self, operation: str, ledger: Ledger, organization: str
    ) -> AbstractContextManager[tuple[Entry, Ledger]]:
        about = About(self.host.urn, self.backend(organization), operation, f"{datetime.now(UTC):%FT%TZ}")
        ledger.organization = organization
        return journaled(self.journal(), self.host, about, ledger)

    def _take_connections_and_secrets(self, entry: Entry, ledger: Ledger, program: Program) -> None:
        """Give the ledger the program's, and keep the old ones that its cleanup may need."""
        if entry.exists and (paths := moved(ledger.connections, program.connections, self.host.settings)):
            error = JournalError(
                f"An interrupted run left objects behind, and the connection {paths[0]} now names another remote. "
                f"Put it back, or first remove them with `pulumi-saga journal undo {entry.name}`."
            )
            raise with_cause(UNSAVED_WORK, error)
        dropped = {path: stored for path, stored in ledger.connections.items() if path not in program.connections}
        ledger.connections = {**program.connections, **dropped}
        ledger.secrets = sorted({*ledger.secrets, *program.secrets})
        ledger.secret_config = program.secret_config

    def _keep_report(self, entry: Entry, error: OperationError) -> None:
        assert entry.about
        with contextlib.suppress(JournalError):
            self.journal().keep_report(entry.about, {"text": str(error)})


def _new_state(old: Saved | None, outputs: dict[str, Json], ledger: Ledger, entry: Entry, *, unfinished: bool) -> Saved:
    ledger.unfinished = unfinished
    ledger.secret_outputs = secrecy.secret_output_names(outputs)
    id = old.id if old else _new_id(outputs, unfinished=unfinished)
    return Saved(id, outputs, ledger_text(ledger, entry.name.revision))


def _new_id(outputs: dict[str, Json], *, unfinished: bool) -> str:
    declared = from_wire(outputs.get("id"))
    if isinstance(declared, str) and declared and not secrecy.holds_known_secret(declared):  # an id is never secret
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
