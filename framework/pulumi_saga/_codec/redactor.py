"""Finds secrets in a text, in the forms that clients and servers give them."""

import base64
import threading
from collections.abc import Iterator
from typing import NamedTuple

from pulumi_saga._codec.escapes import BACKSLASH, PERCENT, readings

# Hiding anything shorter would shred the text, and give the value away by its gaps.
SHORTEST = 4


class Sighting(NamedTuple):
    start: int
    end: int
    secrets: tuple[str, ...]
    """Those that look so. A line of a secret stands for itself."""


class Redactor:
    """A search takes time in proportion to the text, however many secrets there are and however alike."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._added: set[str] = set()
        self._secrets_by_form: dict[str, tuple[str, ...]] = {}
        # The first 4, 8, 16 and so on characters of each form. The longest of these has the length of the form.
        self._lengths_by_start: dict[str, tuple[int, ...]] = {}

    def add(self, secret: str) -> None:
        with self._lock:
            if secret in self._added or len(secret) < SHORTEST:
                return
            self._added.add(secret)
            for form in set(_forms(secret)):
                self._index(form, secret)
            for line in lines_of(secret):
                self._index(line, line)
                self._index(line.replace("'", "''"), line)  # YAML

    def find(self, text: str) -> list[Sighting]:
        """They may overlap."""
        found = []
        if self._added and len(text) >= SHORTEST:
            for reading in readings(text):
                for start, form in self._forms_in(reading.text):
                    found.append(Sighting(*reading.place(start, start + len(form)), self._secrets_by_form[form]))
        return found

    def _index(self, form: str, secret: str) -> None:
        others = self._secrets_by_form.get(form, ())
        if len(form) < SHORTEST or secret in others:
            return
        self._secrets_by_form[form] = (*others, secret)
        size = SHORTEST
        while size * 2 <= len(form):
            self._lengths_by_start.setdefault(form[:size], ())
            size *= 2
        lengths = self._lengths_by_start.get(form[:size], ())
        if len(form) not in lengths:
            self._lengths_by_start[form[:size]] = (*lengths, len(form))

    def _forms_in(self, text: str) -> Iterator[tuple[int, str]]:
        starts = self._lengths_by_start
        for start in [start for start in range(len(text)) if text[start : start + SHORTEST] in starts]:
            size = SHORTEST
            while start + size <= len(text) and (lengths := starts.get(text[start : start + size])) is not None:
                for length in lengths:
                    if (form := text[start : start + length]) in self._secrets_by_form:
                        yield start, form
                size *= 2


def lines_of(secret: str) -> list[str]:
    """Of a secret that has several. They are indented, prefixed and quoted one by one."""
    lines = secret.strip().splitlines()
    return [line.strip() for line in lines] if len(lines) > 1 else []


def _forms(secret: str) -> Iterator[str]:
    """What undoing the escapes of a text cannot lead back to the secret."""
    raw = secret.encode(errors="surrogatepass")
    yield secret
    yield secret.strip()
    yield " ".join(secret.split())
    yield secret.replace(" ", "+")  # a form
    for doubled in "'\"$}":  # SQL, CSV, Compose, ODBC
        yield secret.replace(doubled, doubled * 2)
    yield secret.replace("'", "'\"'\"'")  # a shell, as Python quotes for it
    yield secret.replace("'", "'\\''").strip("'")  # and as it quotes itself
    yield PERCENT.undone(secret)  # a URL that leaves its percent signs as they are
    yield BACKSLASH.undone(ascii(secret)[1:-1])  # which can look like the bytes of another character
    yield raw.decode("latin-1")
    yield raw.hex()
    yield raw.hex().upper()
    yield from _base64_forms(raw)


def _base64_forms(raw: bytes) -> Iterator[str]:
    for encode in base64.b64encode, base64.urlsafe_b64encode:
        yield encode(raw).decode()
        # Inside a longer text, such as `user:password`, a secret starts at any of three offsets. The characters at
        # its two ends depend on its neighbours, and are left out.
        for offset, start in (0, 0), (1, 2), (2, 3):
            end = (offset + len(raw)) * 4 // 3
            middle = encode(bytes(offset) + raw)[start:end]
            if len(middle) >= 6:
                yield middle.decode()
