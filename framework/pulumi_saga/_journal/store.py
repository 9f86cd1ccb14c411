"""Where entries are kept."""

import threading
from collections.abc import Collection
from contextlib import AbstractContextManager
from typing import Protocol


class BusyError(Exception):
    """Another writer holds the lock."""


class Store(Protocol):
    """Named lists of chunks. A chunk is one line of ASCII. Failures are `OSError`s."""

    location: str

    def names(self) -> list[str]: ...

    def names_starting(self, prefixes: Collection[str]) -> list[str]:
        """At least those, in any order. A store that cannot ask for fewer gives all its names."""

    def read(self, name: str) -> list[bytes]:
        """The chunks that were written whole; none when the name is not there. One that has gone missing is empty."""

    def append(self, name: str, index: int, chunk: bytes) -> None:
        """Write the chunk that follows `index` others. It is durable on return. After a failure, it may be resent."""

    def remove(self, name: str) -> None: ...

    def lock(self, name: str, timeout: float) -> AbstractContextManager[threading.Event]:
        """Exclude other writers until the block or the process ends, or raise `BusyError`. The event means "lost"."""

    def default_key(self) -> bytes | None:
        """The key to use when none is configured, if the store can keep one private."""
