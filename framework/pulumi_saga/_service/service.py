"""A composite's operations on the engine's properties. The dynamic provider and the test kit both call these."""

import contextlib
import dataclasses
import hashlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from datetime import UTC, datetime
from typing import Any, NamedTuple

from pulumi_saga._codec.secrets import one_line, redact
from pulumi_saga._codec.unknowns import has_pending
from pulumi_saga._codec.wire import ID, LEDGER, META, PROVIDER, as_json, from_wire, is_secret, secret
from pulumi_saga._dynamic.composite import UNFINISHED
from pulumi_saga._errors import Abandoned, JournalError, SagaError, StateError
from pulumi_saga._journal.entry import CREATE, About, Entry, Name
from pulumi_saga._journal.journal import Journal, resource_digest
from pulumi_saga._ledger.ledger import Ledger, new_token
from pulumi_saga._model.saga import Saga
from pulumi_saga._runner import operations
from pulumi_saga._runner.calls import Caller, Host
from pulumi_saga._runner.claims import Rules
from pulumi_saga._runner.outcome import Failure, Outcome
from pulumi_saga._runner.plan import Plan, plan
from pulumi_saga._runner.stored import opened, same, step_of
from pulumi_saga._service.connections import moved
from pulumi_saga._service.journaled import close, journaled, undecided
from pulumi_saga._service.program import Declared, visible
from pulumi_saga._service.report import Report, drift_text, failure_report, plan_text

Properties = dict[str, Any]


class State(NamedTuple):
    id: str
    outputs: Properties


class Diff(NamedTuple):
    inputs_changed: bool
    steps_changed: bool
    replaces: list[str]


class OperationError(SagaError):
    """A create, update, refresh or delete failed. The message is the report that Pulumi shows."""

    def __init__(self, report: Report) -> None:
        super().__init__(report.text)
        self._report = report


@dataclasses.dataclass
class Lifecycle:
    host: Host
    journal: Callable[[], Journal]
    backend: Callable[[str], str]
    """Given the organization."""
    save_partial: Callable[[State, Report], bool]
    """Hands the engine state to save though the operation fails, and says whether it could."""

    def check(self, news: Properties, *, preview: bool) -> None:
        """Plan a create."""
        with self._reported("plan"):
            declared = Declared(news, self.host.settings)
            journal, interrupted = self.journal(), None
            if preview and (names := [name for name in journal.names() if name.base == CREATE]):
                resource = resource_digest(self.host.urn, self.backend(declared.organization))
                interrupted = next((name for name in names if name.resource == resource), None)
            self._plan(declared, Ledger(), interrupted, show=preview)

    def diff(self, state: State, old_inputs: Properties | None, news: Properties, *, preview: bool) -> Diff:
        with self._reported("plan"):
            declared = Declared(news, self.host.settings)
            ledger = self._ledger(state, declared)
            inputs_changed = old_inputs is not None and _differ(visible(old_inputs), visible(news))
            if replaces := moved(ledger.connections, declared.connections, self.host.settings):
                return Diff(inputs_changed, True, sorted({path.partition(".")[0] for path in replaces}))
            interrupted = self._interrupted(ledger)
            found = self._plan(declared, ledger, interrupted, show=preview)
            changed = (
                found.changes
                or interrupted is not None
                or ledger.unfinished
                or LEDGER not in state.outputs
                or any(record.mark for record in ledger.records.values())
                or _differ(found.outputs, _declared_outputs(state.outputs))
                or _differ(declared.connections, ledger.connections)
                or not set(ledger.secret_outputs).issuperset(declared.secret_outputs)
                or ledger.secrets != declared.secrets
            )
            return Diff(inputs_changed, changed, [])

    def apply(self, state: State | None, news: Properties) -> State:
        """Create, or update."""
        operation = "update" if state else "create"
        with self._reported(operation):
            declared = Declared(news, self.host.settings)
            ledger = self._ledger(state, declared) if state else Ledger()
            before, steps_before, was_unfinished = ledger.contents(), ledger.contents(results=False), ledger.unfinished
            outputs = _rewrapped(state.outputs, ledger) if state else {}

            returned: Properties | None = None

            def steps(saga: Saga) -> None:
                nonlocal returned
                returned = declared.outputs(declared.steps(saga))

            with self._journaled(operation, ledger, declared.organization) as (entry, ledger):
                self._admit(entry, ledger, declared)
                caller = Caller(self.host, ledger, entry.sync)
                outcome = operations.reconcile(ledger, caller, steps, create_first=declared.create_first)
                if returned is not None and outcome.committed:
                    outputs = returned
                if not outcome.failures:
                    ledger.connections, ledger.secrets = declared.connections, declared.secrets
                    new_state = self._new_state(state, outputs, ledger, entry, unfinished=False)
                    close(self.host, entry, entry.reply)
                    return new_state

                changed = outcome.committed or ledger.contents() != before
                restored = not (was_unfinished or outcome.committed) and ledger.contents(results=False) == steps_before
                report = failure_report(
                    operation, outcome, ledger, changed=not restored, new_results=changed and restored
                )
                # An entry that cannot be removed is out of date. A new revision in state keeps it from applying.
                if changed or not close(self.host, entry, entry.remove):
                    partial = self._new_state(state, outputs, ledger, entry, unfinished=True)
                    saved = self.save_partial(
                        partial._replace(outputs={**partial.outputs, PROVIDER: news[PROVIDER]}), report
                    )
                    close(self.host, entry, entry.reply if saved else entry.sync)
                raise self._failed(entry, report)

    def delete(self, state: State) -> None:
        with self._reported("delete"):
            ledger = self._ledger(state)
            before = ledger.contents()
            with self._journaled("delete", ledger, ledger.organization) as (entry, ledger):
                outcome = operations.delete(ledger, Caller(self.host, ledger, entry.sync))
                # Pulumi saves nothing of a failed delete, so the entry stays as the only record of it.
                unsaved = outcome.failures and ledger.contents() != before
                close(self.host, entry, entry.sync if unsaved else entry.remove)
                if outcome.failures:
                    raise self._failed(entry, failure_report("delete", outcome, ledger, changed=True))

    def undo(self, name: Name) -> None:
        """Remove what an interrupted create left."""
        with self._reported("delete"), self.journal().lock(name):
            entry = self.journal().entry(name)
            if entry.about and entry.ledger:
                ledger = opened(entry.ledger, self.host.settings)
                operations.distrust(ledger)
                outcome = operations.delete(ledger, Caller(self.host, ledger, entry.sync), roll_back_first=True)
                close(self.host, entry, entry.sync if outcome.failures and ledger.records else entry.remove)
                if outcome.failures:
                    raise OperationError(failure_report("delete", outcome, ledger, changed=True))

    def read(self, state: State) -> State | None:
        with self._reported("refresh"):
            ledger = self._ledger(state)
            before = ledger.ordered()
            interrupted = self._interrupted(ledger)
            outcome = operations.refresh(ledger, Caller(self.host, ledger))
            if outcome.failures:
                raise OperationError(failure_report("refresh", outcome))
            if drift := drift_text(before, ledger.ordered()):
                self.host.log("info", drift)
                left = any(step.supports("undo") or step.supports("read") for step in map(step_of, ledger.ordered()))
                if not left and not interrupted:
                    return None
            return State(state.id, {**_rewrapped(state.outputs, ledger), LEDGER: secret(ledger.text())})

    def _ledger(self, state: State, declared: Declared | None = None) -> Ledger:
        if LEDGER in state.outputs:
            return opened(Ledger.load(state.outputs[LEDGER]), self.host.settings)
        if declared is None:
            raise StateError("This state has no ledger, and a composite cannot be imported. Create it with adopt=True.")
        ledger = declared.migrated(state.id, state.outputs)
        ledger.revision = hashlib.sha256(f"{self.host.urn}\n{state.id}".encode()).hexdigest()[:32]
        return ledger

    def _interrupted(self, ledger: Ledger) -> Name | None:
        return next((name for name in self.journal().tidy(ledger.revision) if name.base == ledger.revision), None)

    def _plan(self, declared: Declared, ledger: Ledger, interrupted: Name | None, *, show: bool) -> Plan:
        if show and interrupted and (entry := self.journal().entry(interrupted)).ledger:
            if entry.replied and interrupted.base == CREATE:
                raise undecided(interrupted)
            ledger = opened(entry.ledger, self.host.settings)
            ledger.unfinished = True
        if show and ledger.unfinished:
            self.host.log("info", "An earlier run did not finish. This one checks what exists and carries on.")
        rules = Rules(create_first=declared.create_first, changed=ledger.unfinished)
        found = plan(ledger, declared.steps, rules, unknowns=declared.unknowns)
        found.outputs = declared.outputs(found.outputs) if found.complete else {}
        if show and (text := plan_text(found)):
            self.host.log("info", text)
        if show and found.deleted_first:
            keys = one_line(", ".join(found.deleted_first))
            self.host.log("warn", f"Deleted before being made again, which can lose data: {keys}")
        return found

    def _journaled(
        self, operation: str, ledger: Ledger, organization: str
    ) -> AbstractContextManager[tuple[Entry, Ledger]]:
        about = About(self.host.urn, self.backend(organization), operation, f"{datetime.now(UTC):%FT%TZ}")
        ledger.organization = organization
        return journaled(self.journal(), self.host, about, ledger)

    def _admit(self, entry: Entry, ledger: Ledger, declared: Declared) -> None:
        """Give the ledger the newest connections, keeping the old ones that its clean-up may need."""
        if entry.exists and (paths := moved(ledger.connections, declared.connections, self.host.settings)):
            raise JournalError(
                f"An interrupted run left objects behind, and the connection {paths[0]} now names another remote. "
                f"Put it back, or first remove them with `pulumi-saga journal undo {entry.name}`."
            )
        old = {path: stored for path, stored in ledger.connections.items() if path not in declared.connections}
        ledger.connections = {**declared.connections, **old}
        ledger.secrets = sorted({*ledger.secrets, *declared.secrets})
        ledger.secret_config = declared.secret_config

    def _new_state(
        self, old: State | None, outputs: Properties, ledger: Ledger, entry: Entry, *, unfinished: bool
    ) -> State:
        if old is None:
            id = from_wire(outputs.get(ID))
            if not id or not isinstance(id, str) or redact(id) != id:  # an id is never secret
                id = UNFINISHED * (unfinished or ID in outputs) + new_token()[:16]
        ledger.unfinished, ledger.secret_outputs = unfinished, _secret_names(outputs)
        return State(old.id if old else id, {**outputs, LEDGER: secret(ledger.text(entry.name.revision))})

    def _failed(self, entry: Entry, report: Report) -> OperationError:
        assert entry.about
        with contextlib.suppress(JournalError):
            self.journal().keep_report(entry.about, {"text": report.text})
        return OperationError(report)

    @contextlib.contextmanager
    def _reported(self, operation: str) -> Iterator[None]:
        try:
            yield
        except (OperationError, Abandoned):
            raise
        except BaseException as error:
            raise OperationError(failure_report(operation, Outcome([Failure(operation, None, error)]))) from None


def _differ(a: Properties, b: Properties) -> bool:
    left, right = as_json(a), as_json(b)
    return has_pending(left) or has_pending(right) or not same(left, right)


def _declared_outputs(outputs: Properties) -> Properties:
    return {name: value for name, value in outputs.items() if name not in (LEDGER, META, PROVIDER)}


def _secret_names(outputs: Properties) -> list[str]:
    return sorted(name for name, value in outputs.items() if is_secret(value))


def _rewrapped(outputs: Properties, ledger: Ledger) -> Properties:
    """Outputs from state, secret again where they were. Those of a hand-written provider could be anything."""
    hidden = ledger.secret_outputs if LEDGER in outputs else outputs
    return {name: secret(value) if name in hidden else value for name, value in _declared_outputs(outputs).items()}
