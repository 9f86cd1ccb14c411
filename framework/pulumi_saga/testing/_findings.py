"""What a sweep finds, and whose fault it likely is."""

from collections.abc import Iterable
from dataclasses import dataclass

from pulumi_saga._codec.secrets import one_line
from pulumi_saga._errors import SagaError
from pulumi_saga.testing._faults import KILL_BEFORE, REFUSAL, HookCall, Injector

_NO_FIND = "{} has no find. Add one or, if do is safe to resend, set `idempotent = True`."
_NOT_THE_AUTHORS = "No hook failed or was called twice, so this may be a fault of pulumi-saga. Please report it."


@dataclass(frozen=True)
class Finding:
    """One case of a sweep in which a guarantee did not hold."""

    case: str
    """The operation and its faults, each with its step. Pass it as `only=` to replay it alone."""
    problem: str
    """What went wrong."""
    leaked: list[str]
    """The objects that the remote holds and should not."""
    lost: list[str]
    """The objects that the remote should hold and does not."""
    fix: str
    """The change that is most likely to fix it."""

    def __str__(self) -> str:
        objects = [*(f"leaked: {name}" for name in self.leaked), *(f"lost: {name}" for name in self.lost)]
        lines = [self.problem, *objects[:10], f"likely fix: {self.fix}", f"replay: sweep(..., only={self.case!r})"]
        return "\n  ".join([self.case, *lines])


class SweepError(SagaError, AssertionError):
    """A sweep found cases in which a guarantee does not hold. The message describes each."""

    def __init__(self, findings: list[Finding]) -> None:
        super().__init__("\n\n".join(["The sweep found:", *map(str, findings)]))
        self.findings = findings
        """One `Finding` for each case that failed."""


class Broken(BaseException):
    """Ends a case. With no `fix`, the calls of the case suggest one."""

    def __init__(self, problem: str, fix: str = "", leaked: Iterable[str] = (), lost: Iterable[str] = ()) -> None:
        self.problem, self.fix, self.leaked, self.lost = problem, fix, sorted(leaked), sorted(lost)


def likely_fix(injector: Injector) -> str:
    """It names a hook only for what that hook was seen to do."""
    for call, error in injector.raised.items():
        if call.hook == "undo":
            return _fix_for_undo(injector, call, error)
    for kind, call in injector.fired:
        can, name = injector.calls[call].can, injector.class_name(call)
        if kind in (REFUSAL, KILL_BEFORE) or can.is_probe:
            continue
        if call.hook in ("do", "fork") and not can.idempotent:
            if not can.find:
                return _NO_FIND.format(name)
            if not _was_found_after(injector, call):
                return f"{name}.find must see what do has just made, and say whether it has ctx.idempotency_key."
        elif call._replace(number=call.number + 1) in injector.calls:
            return f"{name}.{call.hook} must be safe to repeat."
    for call, error in injector.raised.items():
        return f"{injector.class_name(call)}.{call.hook} failed by itself: {one_line(repr(error))}"
    for _, call in injector.fired:
        can = injector.calls[call].can
        if call.hook in ("do", "fork") and not (can.find or can.resend_blindly or can.is_probe):
            return _NO_FIND.format(injector.class_name(call))
    changed = {injector.class_name(call) for call in injector.calls if call.hook in ("undo", "update")}
    if changed:
        return f"An undo or update does not take back all of its change: {', '.join(sorted(changed))}."
    return _NOT_THE_AUTHORS


def _fix_for_undo(injector: Injector, call: HookCall, error: BaseException) -> str:
    name = injector.class_name(call)
    had_worked = any((earlier.hook, earlier.key) == ("undo", call.key) for earlier in injector.returned)
    if had_worked:
        return f"{name}.undo must succeed when the object is already gone."
    return (
        f"{name}.undo failed: {one_line(repr(error))}. If another object still used it, declare that step after this "
        "one. If it is so already, this is a fault of pulumi-saga. Please report it."
    )


def _was_found_after(injector: Injector, do: HookCall) -> bool:
    calls = list(injector.calls)
    looks = [call for call in calls[calls.index(do) :] if (call.hook, call.key) == ("find", do.key)]
    answers = [injector.returned[call] for call in looks if call in injector.returned]
    return not answers or (answers[0] is not None and answers[0].ours is not False)
