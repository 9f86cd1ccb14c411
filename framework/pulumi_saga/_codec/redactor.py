"""Finds secrets in a text, in the forms that clients and servers give them."""

import base64
import json
import threading
from collections.abc import Iterator
from urllib.parse import quote, quote_plus

# Hiding anything shorter would shred the text, and give the value away by its gaps.
_SHORTEST = 4


class Redactor:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._secrets: set[bytes] = set()
        self._forms_by_start: dict[str, set[str]] = {}  # so that a text is scanned once, however many secrets there are

    def add(self, secret: bytes) -> None:
        with self._lock:
            if secret in self._secrets:
                return
            self._secrets.add(secret)
            for form in _forms(secret):
                if len(form) >= _SHORTEST:
                    self._forms_by_start.setdefault(form[:_SHORTEST], set()).add(form)

    def spans(self, text: str) -> list[tuple[int, int]]:
        """The start and the end of each secret in the text. They may overlap."""
        found: list[tuple[int, int]] = []
        with self._lock:
            if not self._forms_by_start:
                return found
            for start in range(len(text)):
                for form in self._forms_by_start.get(text[start : start + _SHORTEST], ()):
                    if text.startswith(form, start):
                        found.append((start, start + len(form)))
        return found


def _forms(secret: bytes) -> Iterator[str]:
    if len(secret) < _SHORTEST:
        return
    text = secret.decode(errors="backslashreplace")
    yield text
    yield text.strip()

    yield repr(text)[1:-1]
    yield repr(text + '"')[1:-2]  # in a text with both kinds of quote, repr escapes the single one
    yield repr(secret)[2:-1]
    yield json.dumps(text)[1:-1]
    yield json.dumps(text, ensure_ascii=False)[1:-1]

    yield quote(secret)
    yield quote(secret, safe="")
    yield quote_plus(secret)

    for line in text.splitlines():
        if len(line.strip()) >= 16:
            yield line.strip()

    for encode in base64.b64encode, base64.urlsafe_b64encode:
        yield encode(secret).decode()
        # Inside a longer text, such as `user:password`, a secret starts at any of three offsets. The characters at
        # its two ends depend on its neighbours, and are left out.
        for offset, start in (0, 0), (1, 2), (2, 3):
            end = (offset + len(secret)) * 4 // 3
            middle = encode(bytes(offset) + secret)[start:end]
            if len(middle) >= 6:
                yield middle.decode()
