"""For hand-written providers: tracebacks in Pulumi's log, and rollback in memory."""

import contextlib
import contextvars
import functools
import inspect
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import pulumi
from pulumi import dynamic

from pulumi_saga._codec.secrets import one_line
from pulumi_saga._dynamic.sdk import Rpc
from pulumi_saga._errors import ProgramError
from pulumi_saga._service.tracebacks import headline, traceback_of

T = TypeVar("T")

_inside = contextvars.ContextVar("inside a call that logs its failure", default=False)


class TracedProvider(dynamic.ResourceProvider):
    """A dynamic provider whose methods log their traceback through `pulumi.error`, once, and raise again."""

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        for name in ("check", "configure", "create", "delete", "diff", "read", "update"):
            if inspect.iscoroutinefunction(getattr(cls, name)):
                raise ProgramError(f"{cls.__name__}.{name} is async, and Pulumi would not await it. Use asyncio.run.")

    # Wrapped when looked up, not when defined: a class in `__main__.py` is pickled whole, wrappers included.
    def __getattribute__(self, name: str) -> Any:
        found = super().__getattribute__(name)
        is_method = inspect.isroutine(getattr(type(self), name, None))
        if name.startswith("__") or not is_method or _inside.get():
            return found

        @functools.wraps(found)
        def traced(*args: Any, **kwargs: Any) -> Any:
            with _logged(f"{type(self).__name__}.{name}"):
                return found(*args, **kwargs)

        return traced


class Transaction:
    """The changes made inside one `with transaction()` block."""

    def __init__(self) -> None:
        self._done: list[tuple[str, Any, Callable[[Any], object]]] = []

    def run(self, key: str, do: Callable[[], T], *, undo: Callable[[T], object]) -> T:
        """Call `do` and return its result. If the block fails later, `undo` is called with that result."""
        if inspect.iscoroutinefunction(do) or inspect.iscoroutinefunction(undo):
            raise ProgramError(f"{key}: do and undo must be plain functions. Run async code inside with asyncio.run.")
        try:
            result = do()
        except BaseException as error:
            error.add_note(f"\nThe step that failed: {key}")
            raise
        self._done.append((key, result, undo))
        return result

    def _roll_back(self) -> str:
        lines = ["Rollback:"]
        while self._done:
            key, result, undo = self._done[-1]
            try:
                undo(result)
            except (Exception, SystemExit) as error:
                # What came earlier may be in use by what is left, so it stays too.
                left = (f"  {key} = {one_line(repr(result))}" for key, result, _ in self._done)
                return "\n".join([*lines, f"  {key}: FAILED", traceback_of(error), "Still exists, untracked:", *left])
            self._done.pop()
            lines.append(f"  {key}: undone")
        return "\n".join(lines)


@contextlib.contextmanager
def transaction() -> Iterator[Transaction]:
    """If the block raises, undo what `run` did in it, last first; log how that went; and raise again."""
    tx = Transaction()
    with _logged("The transaction"):
        try:
            yield tx
        except BaseException as error:
            failure = error
        else:
            return
        # Outside the handler, or an undo's traceback would repeat this one as its context.
        if tx._done:
            failure.add_note(tx._roll_back())
        raise failure


@contextlib.contextmanager
def _logged(what: str) -> Iterator[None]:
    if _inside.get():
        yield
        return
    rpc, token = Rpc(), _inside.set(True)
    try:
        yield
    except (Exception, SystemExit) as error:
        summary = f"{what} failed: {headline(error)}"
        if not getattr(error, "_saga_logged", False):
            pulumi.error(f"{summary}\n\n{traceback_of(error)}")
            error._saga_logged = True  # type: ignore[union-attr]
        rpc.fail_briefly(summary)
        if isinstance(error, SystemExit) and rpc.urn:
            raise RuntimeError(summary) from None  # the host would never answer the engine
        raise
    finally:
        _inside.reset(token)
