"""The secrets that this process knows, and their removal from text."""

import base64
import json
import re
import threading
from collections.abc import Iterator, Mapping
from typing import TypeVar
from urllib.parse import quote, quote_plus

T = TypeVar("T")

# Hiding anything shorter would shred the text, and give the value away by its gaps.
_SHORTEST = 4
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")

_lock = threading.Lock()
_seen: set[bytes] = set()
_by_start: dict[str, set[str]] = {}  # so that a text is scanned once, however many secrets there are


def mark_secret(value: T) -> T:
    """Hide a value from everything the library prints from now on, and return it.

    For secrets that turn up at run time, such as an access token. `Secret[T]` fields and secret Outputs need no call.
    """
    for raw in secret_leaves(value):
        with _lock:
            if raw not in _seen:
                _seen.add(raw)
                for form in _forms(raw):
                    if len(form) >= _SHORTEST:
                        _by_start.setdefault(form[:_SHORTEST], set()).add(form)
    return value


def redact(text: str) -> str:
    pieces: list[str] = []
    hidden_until = 0
    with _lock:
        for start in range(len(text) if _by_start else 0):
            for form in _by_start.get(text[start : start + _SHORTEST], ()):
                if text.startswith(form, start):
                    if start >= hidden_until:
                        pieces += text[hidden_until:start], "[secret]"
                    hidden_until = max(hidden_until, start + len(form))
    return "".join(pieces) + text[hidden_until:]


def printable(text: str) -> str:
    """Redacted, with nothing left that a terminal or Pulumi's colour markup would act on."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], redact(text).replace("\r\n", "\n")).replace("<{%", "<{ %")


def one_line(text: str, width: int = 300) -> str:
    # Redact first: a secret that was cut or rewrapped is no longer recognised.
    line = " ".join(printable(text).split())
    return line if len(line) <= width else line[: width - 3] + "..."


def secret_leaves(value: object) -> Iterator[bytes]:
    if isinstance(value, bytes):
        yield value
    elif isinstance(value, str | int | float) and not isinstance(value, bool):
        yield str(value).encode(errors="backslashreplace")
    elif isinstance(value, Mapping | list | tuple | set | frozenset):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from secret_leaves(item)


def _forms(raw: bytes) -> Iterator[str]:
    text = raw.decode(errors="backslashreplace")
    if len(raw) < _SHORTEST:
        return
    yield from (text, text.strip(), repr(text)[1:-1], repr(text + '"')[1:-2], repr(raw)[2:-1])
    yield from (json.dumps(text)[1:-1], json.dumps(text, ensure_ascii=False)[1:-1])
    yield from (quote(raw), quote(raw, safe=""), quote_plus(raw))
    yield from (line.strip() for line in text.splitlines() if len(line.strip()) >= 16)
    for encode in base64.b64encode, base64.urlsafe_b64encode:
        yield encode(raw).decode()
        # Inside a longer text, such as `user:password`, a secret starts at any of three offsets.
        for offset, skip in enumerate((0, 2, 3)):
            if len(part := encode(bytes(offset) + raw)[skip : (offset + len(raw)) * 4 // 3]) >= 6:
                yield part.decode()
