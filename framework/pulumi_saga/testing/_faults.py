"""Faults around the calls of a step's hooks."""

import threading
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from pulumi_saga._errors import Abandoned, RefusedError, UncertainError
from pulumi_saga._model.step import Probe, Step
from pulumi_saga._runner.calls import CHANGING, Site

REFUSAL, LOST_REPLY, BUG, KILL_BEFORE, KILL_AFTER = "refusal", "lost reply", "bug after", "kill before", "kill after"


class Call(NamedTuple):
    hook: str
    key: str
    number: int
    """Counts the calls of this hook with this key."""

    def __str__(self) -> str:
        return f"{self.hook} {self.key}" + (f" #{self.number}" if self.number > 1 else "")


class Fault(NamedTuple):
    kind: str
    call: Call

    def __str__(self) -> str:
        return f"{self.kind} {'' if self.kind in (BUG, KILL_BEFORE, KILL_AFTER) else 'at '}{self.call}"


class Injector:
    def __init__(self, faults: Sequence[Fault], kill: Callable[[], None]) -> None:
        self.steps: dict[Call, Step[Any]] = {}
        """Every call so far, in order."""
        self.fired: list[Fault] = []
        self.raised: dict[Call, BaseException] = {}
        """What the hooks themselves raised."""
        self.returned: dict[Call, Any] = {}
        self._faults = {fault.call: fault for fault in faults}
        self._kill = kill
        self._counts: Counter[tuple[str, str]] = Counter()
        self._lock = threading.Lock()

    def __call__(self, site: Site, hook: str, run: Callable[[], Any]) -> Any:
        with self._lock:
            self._counts[hook, site.key] += 1
            call = Call(hook, site.key, self._counts[hook, site.key])
            self.steps[call] = site.step
        fault = self._faults.get(call)
        if fault is None or fault.kind not in (REFUSAL, KILL_BEFORE):
            try:
                result = self.returned[call] = run()
            except Exception as error:
                self.raised[call] = error
                raise
            if fault is None:
                return result
        self.fired.append(fault)
        if fault.kind in (KILL_BEFORE, KILL_AFTER):
            self._kill()
            raise Abandoned
        raise {REFUSAL: RefusedError, LOST_REPLY: UncertainError, BUG: RuntimeError}[fault.kind](f"injected {fault}")

    def possible_faults(self, after: Call | None = None) -> list[Fault]:
        calls = list(self.steps)
        faults = []
        for call in calls[calls.index(after) + 1 :] if after else calls:
            kinds = [REFUSAL]
            if isinstance(self.steps[call], Probe) or call.hook == "wait":
                kinds += [KILL_AFTER]
            elif call.hook in CHANGING:
                kinds += [LOST_REPLY, BUG, KILL_BEFORE, KILL_AFTER]
            if after and call[:2] == after[:2] and _is_settled_by_resending(call, self.steps[call]):
                # If the resend fails for good too, the step is in doubt, and no author could do better.
                kinds = [kind for kind in kinds if kind not in (REFUSAL, BUG)]
            faults += [Fault(kind, call) for kind in kinds]
        return faults


def _is_settled_by_resending(call: Call, step: Step[Any]) -> bool:
    return call.hook == "do" and step.supports("idempotent") and not step.supports("find")
