"""Stands in for the engine: keeps one resource's state, and calls what the provider calls."""

import json
import time
from collections.abc import Callable, Mapping
from typing import Any

from pulumi_saga._codec.names import name_of
from pulumi_saga._codec.secrets import printable
from pulumi_saga._codec.wire import LEDGER, META, PROVIDER, from_wire, is_secret, to_wire
from pulumi_saga._dynamic.composite import Composite, args_shape, output_shapes, wire_name
from pulumi_saga._journal.entry import CREATE
from pulumi_saga._journal.journal import Journal
from pulumi_saga._model.args import Args
from pulumi_saga._runner.calls import Host, Site
from pulumi_saga._service.report import Report
from pulumi_saga._service.service import Diff, Lifecycle, Properties, State
from pulumi_saga.testing._memory import Memory

Arguments = Args | Mapping[str, object] | None


class Harness:
    """One resource, run in process through the provider's own encoding, runner and journal. Waits take no time.

    Arguments are an `Args`, a dict or keywords, with plain values. A failure raises `OperationError`.
    """

    def __init__(
        self,
        composite: type[Composite[Any]],
        *,
        name: str = "test",
        config: Mapping[str, str] | None = None,
        timeout: float | None = None,
    ) -> None:
        self.config = dict(config or {})
        self.timeout = timeout
        """In seconds, as `custom_timeouts`."""
        self.messages: list[str] = []
        """What the last operation logged: its plan, the drift it found, warnings, `ctx.log`."""
        self.waited = 0.0
        """The seconds that the last operation would have slept."""
        self._composite = composite
        self._urn = f"urn:pulumi:test::test::{composite._type_token}::{name}"
        self._state: State | None = None
        self._inputs: Properties = {}
        self._store = Memory()
        self._journal = Journal(self._store)
        self._intercept: Callable[[Site, str, Callable[[], Any]], Any] = lambda site, hook, call: call()

    @property
    def exists(self) -> bool:
        """Whether the resource is in state."""
        return self._state is not None

    @property
    def outputs(self) -> dict[str, Any]:
        stored = from_wire(self._state.outputs) if self._state else {}
        shapes = output_shapes(self._composite).items()
        return {name: shape.load(stored[key], name) for name, shape in shapes if (key := wire_name(name)) in stored}

    def up(self, args: Arguments = None, /, **kwargs: object) -> dict[str, Any]:
        """Create, update or replace as needed, and return the outputs."""
        lifecycle, inputs = self._begin(), self._encode(args, kwargs)
        diff = self._diff(lifecycle, inputs, preview=False)
        if diff.replaces and self._state:
            lifecycle.delete(self._state)
            self._state = None
        if diff.inputs_changed or diff.steps_changed:
            state = self._state = _as_carried(lifecycle.apply(self._state, inputs))
            self._journal.tidy(json.loads(state.outputs[LEDGER])["revision"])
        self._inputs = inputs
        return self.outputs

    def preview(self, args: Arguments = None, /, **kwargs: object) -> bool:
        """Whether `up` would change the resource. The plan is in `messages`."""
        diff = self._diff(self._begin(), self._encode(args, kwargs), preview=True)
        return diff.inputs_changed or diff.steps_changed

    def refresh(self) -> None:
        lifecycle = self._begin()
        if self._state:
            state = lifecycle.read(self._state)
            self._state = state and _as_carried(state)

    def destroy(self) -> None:
        lifecycle = self._begin()
        if self._state:
            lifecycle.delete(self._state)
            self._state = None
        for name in self._journal.names():
            if name.base == CREATE:
                lifecycle.undo(name)  # as a person would, with the CLI

    def _diff(self, lifecycle: Lifecycle, inputs: Properties, *, preview: bool) -> Diff:
        if self._state is None:
            lifecycle.check(inputs, preview=preview)
            return Diff(True, True, [])
        return lifecycle.diff(self._state, self._inputs, inputs, preview=preview)

    def _encode(self, args: Arguments, kwargs: dict[str, object]) -> Properties:
        given = {**(vars(args) if isinstance(args, Args) else args or {}), **kwargs}
        meta = {"class": name_of(self._composite), "organization": "", "createFirst": False}
        meta |= {"secretConfig": [], "secrets": []}
        inputs: Properties = _carried(
            {**to_wire(given, args_shape(self._composite), ""), META: json.dumps(meta), PROVIDER: ""}
        )
        return inputs

    def _begin(self) -> Lifecycle:
        self.messages, self.waited, self._store.killed = [], 0.0, False

        def sleep(seconds: float) -> None:
            self.waited += seconds

        def save_partial(state: State, report: Report) -> bool:
            self._state = _as_carried(state)
            return True

        host = Host(
            urn=self._urn,
            settings=lambda key: self.config.get(key, self.config.get(f"test:{key}")),
            log=lambda level, message: self.messages.append(printable(message)),
            alive=lambda: not self._store.killed,
            timeout=self.timeout,
            now=lambda: time.monotonic() + self.waited,
            sleep=sleep,
            intercept=self._intercept,
        )
        return Lifecycle(host, lambda: self._journal, lambda organization: "memory", save_partial)


def _as_carried(state: State) -> State:
    return State(state.id, _carried(state.outputs))


def _carried(value: Any) -> Any:
    """What is left of a value after a trip through the engine."""
    if is_secret(value):
        return _carried(value["value"])
    if isinstance(value, dict):
        return {key: _carried(item) for key, item in reversed(value.items()) if item is not None}
    if isinstance(value, list):
        return [_carried(item) for item in value]
    return float(value) if type(value) is int else value
