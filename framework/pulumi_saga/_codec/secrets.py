"""The secrets that are known, and text without them. `_service.secrecy` says what makes a value secret."""

import contextlib
import contextvars
import re
from collections.abc import Iterator, Mapping
from typing import TypeVar

from pulumi_saga._codec.redactor import Redactor

T = TypeVar("T")

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")

_of_the_process = Redactor()
# The engine starts a new process for each command. The test harness cannot, so it gives each operation its own memory.
_of_the_operation = contextvars.ContextVar[Redactor | None]("the secrets of this operation", default=None)


def mark_secret(value: T) -> T:
    """Hide a value from everything the library prints from now on, and return it.

    For secrets that turn up at run time, such as an access token. `Secret[T]` fields and secret Outputs need no call.
    """
    known = _of_the_operation.get() or _of_the_process
    for leaf in secret_leaves(value):
        known.add(leaf)
    return value


@contextlib.contextmanager
def secrets_kept_in(memory: Redactor | None) -> Iterator[None]:
    """Keep what is marked in the block in this memory alone or, with `None`, for the life of the process."""
    token = _of_the_operation.set(memory)
    try:
        yield
    finally:
        _of_the_operation.reset(token)


def secrets_in(text: str) -> set[str]:
    """The known secrets that it holds, each in the form that it has there."""
    return {text[start:end] for start, end in _spans(text)}


def _spans(text: str) -> list[tuple[int, int]]:
    spans = _of_the_process.spans(text)
    if operation := _of_the_operation.get():
        spans += operation.spans(text)
    return spans


def redact(text: str) -> str:
    pieces: list[str] = []
    hidden_until = 0
    for start, end in sorted(_spans(text)):
        if start >= hidden_until:
            pieces += text[hidden_until:start], "[secret]"
        hidden_until = max(hidden_until, end)
    return "".join(pieces) + text[hidden_until:]


def printable(text: str) -> str:
    """Redacted, with nothing left that a terminal or Pulumi's colour markup would act on."""
    text = redact(text).replace("\r\n", "\n")
    text = _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)
    return text.replace("<{%", "<{ %")


def one_line(text: str, width: int = 300) -> str:
    # Redact first: a secret that was cut or rewrapped is no longer recognised.
    line = " ".join(printable(text).split())
    return line if len(line) <= width else line[: width - 3] + "..."


def secret_leaves(value: object) -> Iterator[bytes]:
    if isinstance(value, bytes):
        yield value
    elif isinstance(value, str | int | float) and not isinstance(value, bool):
        yield str(value).encode(errors="backslashreplace")
    elif isinstance(value, Mapping):
        for item in value.values():
            yield from secret_leaves(item)
    elif isinstance(value, list | tuple | set | frozenset):
        for item in value:
            yield from secret_leaves(item)
