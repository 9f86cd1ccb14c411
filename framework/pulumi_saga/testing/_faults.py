"""Faults around the calls of a step's hooks."""

import threading
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from pulumi_saga._errors import RefusedError, UncertainError
from pulumi_saga._runner.host import CHANGING_HOOKS, BoundStep

REFUSAL, LOST_REPLY, BUG, KILL_BEFORE, KILL_AFTER = "refusal", "lost reply", "bug after", "kill before", "kill after"

_ERRORS = {REFUSAL: RefusedError, LOST_REPLY: UncertainError, BUG: RuntimeError}


class HookCall(NamedTuple):
    hook: str
    key: str
    number: int
    """Counts the calls of this hook with this key."""

    def __str__(self) -> str:
        return f"{self.hook} {self.key} #{self.number}" if self.number > 1 else f"{self.hook} {self.key}"


class Fault(NamedTuple):
    kind: str
    call: HookCall

    def __str__(self) -> str:
        return f"{self.kind} at {self.call}" if self.kind in (REFUSAL, LOST_REPLY) else f"{self.kind} {self.call}"


class Injector:
    def __init__(self, faults: Sequence[Fault], kill: Callable[[], None]) -> None:
        self.calls: dict[HookCall, BoundStep] = {}
        """Every call so far, in order."""
        self.fired: list[Fault] = []
        self.raised: dict[HookCall, BaseException] = {}
        """What the hooks themselves raised."""
        self.returned: dict[HookCall, Any] = {}
        self._faults = {fault.call: fault for fault in faults}
        self._kill = kill
        self._counts: Counter[tuple[str, str]] = Counter()
        self._lock = threading.Lock()

    def __call__(self, bound: BoundStep, hook: str, run: Callable[[], Any]) -> Any:
        with self._lock:
            self._counts[hook, bound.key] += 1
            call = HookCall(hook, bound.key, self._counts[hook, bound.key])
            self.calls[call] = bound
        fault = self._faults.get(call)
        if fault is None:
            return self._run(call, run)
        if fault.kind not in (REFUSAL, KILL_BEFORE):
            self._run(call, run)
        self.fired.append(fault)
        if fault.kind in (KILL_BEFORE, KILL_AFTER):
            self._kill()
        raise _ERRORS[fault.kind](f"injected {fault}")

    def disarm(self) -> None:
        """It goes on noting the calls."""
        self._faults = {}

    def _run(self, call: HookCall, run: Callable[[], Any]) -> Any:
        try:
            self.returned[call] = run()
        except Exception as error:
            self.raised[call] = error
            raise
        return self.returned[call]

    def class_name(self, call: HookCall) -> str:
        return type(self.calls[call].step).__name__

    def possible_faults(self, after: HookCall | None = None) -> list[Fault]:
        calls = list(self.calls)
        if after:
            calls = calls[calls.index(after) + 1 :]
        faults = []
        for call in calls:
            can = self.calls[call].can
            kinds = [REFUSAL]
            if can.is_probe or call.hook == "wait":
                kinds += [KILL_AFTER]
            elif call.hook in CHANGING_HOOKS:
                kinds += [LOST_REPLY, BUG, KILL_BEFORE, KILL_AFTER]
            is_resend = after is not None and (call.hook, call.key) == (after.hook, after.key)
            if is_resend and call.hook == "do" and can.idempotent and not can.find:
                # If the resend fails for good too, the step is in doubt, and no author could do better.
                kinds = [kind for kind in kinds if kind not in (REFUSAL, BUG)]
            faults += [Fault(kind, call) for kind in kinds]
        return faults
