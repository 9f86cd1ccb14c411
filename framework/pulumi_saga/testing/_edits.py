"""The edits that a sweep tries on a resource that exists. Each raises `Broken` only for an object that is lost."""

import contextlib
import copy
from collections import Counter
from collections.abc import Callable
from typing import Any

from pulumi_saga._ledger.stack import Stack
from pulumi_saga._model.context import Context
from pulumi_saga._runner.event_loop import finished
from pulumi_saga._runner.host import BoundStep, Hook
from pulumi_saga._service.failure import OperationError
from pulumi_saga.testing._faults import Injector
from pulumi_saga.testing._findings import Broken
from pulumi_saga.testing._harness import Arguments, Harness

Look = Callable[[], Counter[str]]


def rename(old: Harness, new: Harness, args: Arguments, look: Look) -> None:
    """With no alias, Pulumi creates the new resource and, if that works, deletes the old one."""
    before = look()
    injector = Injector((), old._kill)
    old._intercept = new._intercept = injector
    old._shared_stack = new._shared_stack = stack = Stack()
    stack.stored = old._stored_ledgers
    with contextlib.suppress(OperationError):
        new.up(copy.deepcopy(args))
        old.destroy()
    old._shared_stack = new._shared_stack = None
    if lost := before - look():
        undone = sorted({injector.class_name(call) for call in injector.calls if call.hook == "undo"})
        fix = (
            f"The do of one of these overwrites an object that exists: {', '.join(undone)}. Give it find or locate, or "
            "set `idempotent = True`, so that the runner can tell."
        )
        raise Broken("Renaming the resource loses its objects.", fix, lost=lost)


def replace_by_a_stranger(ours: Harness, stranger: Harness, args: Arguments, look: Look) -> None:
    """Someone removes our objects and makes theirs under the same names, and then we destroy."""
    state = ours._state
    try:
        ours.destroy()
        stranger.up(copy.deepcopy(args))
    except OperationError:
        return  # as where a name cannot be used again at once
    ours._state = state
    theirs = look()
    culprits: list[str] = []

    def undo_only_what_can_tell(bound: BoundStep, hook: Hook, call: Callable[[], Any]) -> Any:
        if hook != "undo" or bound.is_temporary:
            return call()
        step, before = bound.step, look()
        bound.step = _UndoIfMarked(bound)  # type: ignore[assignment]
        try:
            return call()
        finally:
            bound.step = step
            if before - look():
                culprits.append(type(step).__name__)

    ours._intercept = undo_only_what_can_tell
    with contextlib.suppress(OperationError):
        ours.destroy()
    ours._state = None
    if lost := theirs - look():
        names = ", ".join(sorted(set(culprits)))
        fix = f"The undo of {names} must leave an object alone that lacks its mark, as its find can tell."
        raise Broken(
            "A destroy deletes the objects that someone else has put in place of this resource's.", fix, lost=lost
        )


class _UndoIfMarked:
    """Stands in for a step. Where the remote keeps no mark, no author could spare a stranger's object."""

    def __init__(self, bound: BoundStep) -> None:
        self._step = bound.step
        self._can_find = bound.can.find

    def undo(self, ctx: Context, result: object) -> object:
        found = finished(self._step.find(ctx)) if self._can_find else None
        return self._step.undo(ctx, result) if found and found.ours is False else None
