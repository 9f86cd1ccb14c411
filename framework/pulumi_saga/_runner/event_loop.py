"""The one event loop on which all async hooks of a process run, so that a client bound to a loop keeps working."""

import asyncio
import inspect
import threading
from collections.abc import Coroutine
from typing import Any

from pulumi_saga._errors import ProgramError

_THREAD = "pulumi-saga async hooks"

_lock = threading.Lock()
_loops: list[asyncio.AbstractEventLoop] = []


def finished(value: Any) -> Any:
    """What a hook returned or, for an async one, what its coroutine returns."""
    if not inspect.iscoroutine(value):
        return value
    if threading.current_thread().name == _THREAD:  # the loop would wait for itself
        value.close()
        raise ProgramError("A connection's open or fingerprint returns a coroutine. Define it with `async def`.")
    result, error = asyncio.run_coroutine_threadsafe(_outcome_of(value), _loop()).result()
    if error is not None:
        raise error
    return result


async def _outcome_of(coroutine: Coroutine[Any, Any, Any]) -> tuple[Any, BaseException | None]:
    """An error is handed over as a value, since a `SystemExit` that left a task would end the loop."""
    try:
        return await coroutine, None
    except BaseException as error:
        return None, error


def _loop() -> asyncio.AbstractEventLoop:
    with _lock:
        if not _loops:
            _loops.append(asyncio.new_event_loop())
            threading.Thread(target=_loops[0].run_forever, name=_THREAD, daemon=True).start()
        return _loops[0]
