"""Stands in for the engine: keeps one resource's state, and calls the service as the provider does."""

import contextlib
import time
from collections.abc import Callable, Iterator, Mapping
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple, NoReturn, get_args

from pulumi_saga._codec.names import name_of
from pulumi_saga._codec.natural import notes_of
from pulumi_saga._codec.secrets import as_in_a_new_process, printable
from pulumi_saga._codec.wire import from_wire, is_secret, secret, unmarked
from pulumi_saga._dynamic import properties
from pulumi_saga._dynamic.arguments import encode_arguments, secret_fields, shown
from pulumi_saga._dynamic.composite import Composite, definition_of
from pulumi_saga._dynamic.properties import META, Meta, Properties
from pulumi_saga._dynamic.sdk import without_pulumi_calls
from pulumi_saga._errors import Abandoned, ProgramError, ProtectedError, SagaError
from pulumi_saga._journal.entry import CREATE
from pulumi_saga._journal.journal import Journal
from pulumi_saga._ledger.formats import load_ledger, revision_in
from pulumi_saga._ledger.labels import every_record
from pulumi_saga._ledger.ledger import Ledger
from pulumi_saga._ledger.stack import Stack
from pulumi_saga._ledger.steps import abilities_of_record, step_of
from pulumi_saga._model.args import Args
from pulumi_saga._runner.expiry import expiry_of
from pulumi_saga._runner.host import BoundStep, Hook, Host
from pulumi_saga._service.failure import OperationError, reported
from pulumi_saga._service.importing import imported
from pulumi_saga._service.requests import Desired, Diff, Saved
from pulumi_saga._service.service import Service
from pulumi_saga.testing import _clock
from pulumi_saga.testing._memory import Memory

Arguments = Args | Mapping[str, object] | None


class KilledError(SagaError):
    """The operation reached the call that `Harness.kill_at` named, and stopped as a killed process does."""


class EngineState(NamedTuple):
    """A resource as the engine stores it: secrets are marked."""

    id: str
    outputs: Properties


class _KillPoint(NamedTuple):
    hook: str
    key: str
    after: bool


class Harness:
    """One resource, run in process through the provider's own encoding, runner and journal. Waits take no time.

    Arguments are an `Args`, a dict or keywords, with plain values. A failure raises `OperationError`. As each `pulumi`
    command is a new process, each operation starts without the secrets that earlier ones learnt.
    """

    def __init__(
        self,
        composite: type[Composite[Any]],
        *,
        name: str = "test",
        config: Mapping[str, str] | None = None,
        timeout: float | None = None,
        protect: bool = False,
    ) -> None:
        self.config = dict(config or {})
        """The stack's configuration, by key. You can change it between operations."""
        self.timeout = timeout
        """The seconds that one operation may take, as the resource option `custom_timeouts` sets them."""
        self.protect = protect
        """Whether the resource has the option `protect`."""
        self.messages: list[str] = []
        """What the last operation logged: its plan, the drift it found, warnings, `ctx.log`."""
        self.waited = 0.0
        """The seconds that the last operation would have slept."""
        self._composite = composite
        self._urn = f"urn:pulumi:test::test::{composite._type_token}::{name}"
        self._state: EngineState | None = None
        self._inputs: Properties = {}
        self._was_protected = False
        self._ahead = timedelta()
        self._shared_stack: Stack | None = None  # for the operations of several resources in one Pulumi command
        self._store = Memory()
        self._journal = Journal(self._store)
        self._kill_point: _KillPoint | None = None
        self._intercept: Callable[[BoundStep, Hook, Callable[[], Any]], Any] = lambda bound, hook, call: call()

    @property
    def exists(self) -> bool:
        """Whether the resource is in state."""
        return self._state is not None

    @property
    def outputs(self) -> dict[str, Any]:
        """The outputs in state, with the secret ones in clear."""
        if self._state is None:
            return {}
        stored = properties.decode(_saved(self._state).outputs)
        shapes = definition_of(self._composite).outputs
        with as_in_a_new_process():  # looking must not teach the next operation
            return {name: shape.load(stored[name], name) for name, shape in shapes.items() if name in stored}

    @property
    def secret_outputs(self) -> set[str]:
        """The names of the outputs that state holds as secrets."""
        if self._state is None:
            return set()
        outputs = properties.saved_in(*self._state).outputs
        return {name for name, value in outputs.items() if is_secret(value)}

    def up(self, args: Arguments = None, /, **kwargs: object) -> dict[str, Any]:
        """Create, update or replace as needed, and return the outputs."""
        with self._operation() as service:
            inputs = self._encode(args, kwargs)
            diff = self._diff(service, inputs, preview=False)
            if diff.replaces and self._state:
                service.delete(self._saved(self._state))
                self._state = None
            if diff.changes:
                saved = service.apply(self._saved(self._state) if self._state else None, self._desired(inputs))
                self._save(saved)
                assert saved.ledger
                self._journal.tidy(revision_in(saved.ledger))
            self._inputs, self._was_protected = inputs, self.protect
        return self.outputs

    def preview(self, args: Arguments = None, /, **kwargs: object) -> bool:
        """Whether `up` would change the resource. The plan is in `messages`."""
        with self._operation() as service:
            return self._diff(service, self._encode(args, kwargs), preview=True).changes

    def import_(self, id: str) -> dict[str, Any]:
        """Import through `from_id`, and return the arguments that a program would declare, without their defaults."""
        if self._state:
            raise ProgramError("The resource is in state already. Import it with a new Harness.")
        with self._operation() as service:
            desired, saved = imported(service, definition_of(self._composite), id, organization="")
            arguments: dict[str, Any] = from_wire(desired.arguments)
            self._inputs = self._encode(arguments, {})
            self._save(saved)
        return arguments

    def refresh(self) -> None:
        """Read the remote, as `pulumi refresh` does. The drift is in `messages`."""
        with self._operation() as service:
            if self._state is None:
                return
            if saved := service.read(_saved(self._state)):
                self._save(saved)
            else:
                self._state = None

    def destroy(self, *, undo_interrupted: bool = True) -> None:
        """Delete the resource, and then what a killed create left, as `pulumi-saga journal undo` does.

        Pulumi itself never knew of a killed create, and leaves its objects. `undo_interrupted=False` does the same.
        """
        with self._operation() as service:
            if self._state:
                with reported("delete"):
                    if self._was_protected:
                        raise ProtectedError("The resource is protected. Set protect to False, and run `up` first.")
                service.delete(_saved(self._state))
                self._state = None
            if undo_interrupted:
                for name in self._journal.names():
                    if name.base == CREATE:
                        service.undo(name)

    def now(self) -> datetime:
        """The time by which this resource's objects expire, and which `ctx.now()` gives."""
        return datetime.now(UTC) + self._ahead

    def advance(self, time: timedelta | float) -> None:
        """Move this harness's clock ahead. A number is in seconds."""
        passed = time if isinstance(time, timedelta) else timedelta(seconds=time)
        if passed < timedelta():
            raise ProgramError("The clock only moves ahead. Give advance a time that is not negative.")
        self._ahead += passed
        _clock.skip(passed.total_seconds())

    def kill_at(self, hook: str, key: str, *, after: bool = False) -> None:
        """Kill the next operation just before it first calls this hook of the step with this key, or just `after`.

        That operation then raises `KilledError`. State stays as it was, and the journal keeps what was written to it.
        """
        if hook not in get_args(Hook):
            raise ProgramError(f"kill_at takes one of the hooks {', '.join(get_args(Hook))}, and not {hook!r}.")
        self._kill_point = _KillPoint(hook, key, after)

    def _kill(self) -> NoReturn:
        self._store.killed = True
        raise Abandoned

    def _diff(self, service: Service, inputs: Properties, *, preview: bool) -> Diff:
        if self._state is None:
            service.check(self._desired(inputs), preview=preview)
            return Diff(changes=True, replaces=[])
        desired = self._desired(inputs)
        diff = service.diff(self._saved(self._state), desired, preview=preview)
        old_arguments = properties.arguments_in(self._inputs)
        return diff._replace(changes=diff.changes or properties.arguments_differ(old_arguments, desired))

    def _encode(self, args: Arguments, kwargs: dict[str, object]) -> Properties:
        given = dict(vars(args) if isinstance(args, Args) else args or {})
        shape = definition_of(self._composite).arguments
        encoded = encode_arguments(given | kwargs, shape)
        meta = Meta(
            name_of(self._composite),
            secret_fields=secret_fields(encoded, shape),
            protect=self.protect,
            notes=notes_of(encoded),
        )
        inputs: Properties = _through_the_engine({**shown(encoded), META: meta.as_property()})
        return inputs

    def _desired(self, inputs: Properties) -> Desired:
        return properties.desired_in(inputs, Meta.of(inputs), definition_of(self._composite))

    def _stored_ledgers(self) -> list[tuple[str, Ledger]]:
        stored = _saved(self._state).ledger if self._state else None
        return [(self._urn, load_ledger(stored))] if stored else []

    def _last_expiry(self) -> datetime | None:
        records = [record for _, ledger in self._stored_ledgers() for record in every_record(ledger).values()]
        with as_in_a_new_process():
            expiries = [expiry_of(step_of(record), abilities_of_record(record), record) for record in records]
        return max(filter(None, expiries), default=None)

    def _saved(self, state: EngineState) -> Saved:
        return _saved(state)._replace(was_protected=self._was_protected)

    def _save(self, saved: Saved) -> None:
        self._state = EngineState(saved.id, _through_the_engine(properties.properties_of(saved)))

    @contextlib.contextmanager
    def _operation(self) -> Iterator[Service]:
        with without_pulumi_calls(), self._service() as service:
            yield service

    @contextlib.contextmanager
    def _service(self) -> Iterator[Service]:
        self.messages = []
        self.waited = 0.0
        self._store.killed = False

        def sleep(seconds: float) -> None:
            self.waited += seconds
            _clock.skip(seconds)

        def save_partial(saved: Saved, error: OperationError) -> bool:
            self._save(saved)
            return True

        host = Host(
            urn=self._urn,
            settings=lambda key: self.config.get(key, self.config.get(f"test:{key}")),
            log=lambda level, message: self.messages.append(printable(message)),
            alive=lambda: not self._store.killed,
            timeout=self.timeout,
            now=lambda: time.monotonic() + self.waited,
            time_of_day=_clock.now,
            utc_now=self.now,
            sleep=sleep,
            stack=self._shared_stack or Stack(),
            intercept=self._call_unless_killed,
        )
        try:
            with as_in_a_new_process():
                yield Service(host, lambda: self._journal, lambda organization: "memory", save_partial)
        except Abandoned:
            raise KilledError("The operation was killed.") from None
        finally:
            self._kill_point = None

    def _call_unless_killed(self, bound: BoundStep, hook: Hook, call: Callable[[], Any]) -> Any:
        point = self._kill_point
        if point is None or (point.hook, point.key) != (hook, bound.key):
            return self._intercept(bound, hook, call)
        if point.after:
            with contextlib.suppress(Exception):  # the process does not live to see how it went
                self._intercept(bound, hook, call)
        return self._kill()


def _saved(state: EngineState) -> Saved:
    return properties.saved_in(state.id, unmarked(state.outputs))


def _through_the_engine(value: Any) -> Any:
    """The engine drops `None` from objects, forgets their order, and makes every number a float."""
    if is_secret(value):
        return secret(_through_the_engine(value["value"]))
    if isinstance(value, dict):
        return {key: _through_the_engine(item) for key, item in reversed(value.items()) if item is not None}
    if isinstance(value, list):
        return [_through_the_engine(item) for item in value]
    return float(value) if type(value) is int else value
