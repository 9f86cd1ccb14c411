"""A journal store in memory."""

import contextlib
import threading
from collections.abc import Collection, Iterator

from pulumi_saga._errors import Abandoned


class Memory:
    location = "memory"

    def __init__(self) -> None:
        self.killed = False
        """A killed process gets no last write."""
        self._entries: dict[str, list[bytes]] = {}

    def names(self) -> list[str]:
        return sorted(self._entries)

    def names_starting(self, prefixes: Collection[str]) -> list[str]:
        return list(self._entries)

    def read(self, name: str) -> list[bytes]:
        return list(self._entries.get(name, ()))

    def append(self, name: str, index: int, chunk: bytes) -> None:
        if self.killed:
            raise Abandoned
        self._entries.setdefault(name, [])[index:] = [chunk]

    def remove(self, name: str) -> None:
        self._entries.pop(name, None)

    @contextlib.contextmanager
    def lock(self, name: str, timeout: float) -> Iterator[threading.Event]:
        yield threading.Event()  # a harness runs one operation at a time

    def default_key(self) -> bytes:
        return b"memory"
