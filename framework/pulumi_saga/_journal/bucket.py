"""A shared journal in S3: an object for each chunk, and a renewed lease for the lock. Both use conditional writes."""

import contextlib
import secrets
import threading
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager

from pulumi_saga._errors import Abandoned, JournalError
from pulumi_saga._journal.lease import Lease
from pulumi_saga._journal.objects import Objects, UnsupportedError

_AT_ONCE = 16


class Bucket:
    def __init__(self, url: str) -> None:
        self.location = url
        self._objects = Objects(url)
        self._checking = threading.Lock()
        self._honours_conditions: bool | None = None

    def names(self) -> list[str]:
        return self._objects.keys("entries/")

    def names_starting(self, prefixes: Collection[str]) -> list[str]:
        return [prefix + rest for prefix in prefixes for rest in self._objects.keys(f"entries/{prefix}")]

    def read(self, name: str) -> list[bytes]:
        def chunk(index: int) -> bytes:
            stored = self._objects.get(_key(name, index))
            return stored.body if stored else b""

        first = chunk(0)
        if not first:
            return []
        count = len(self._objects.keys(f"chunks/{name}/"))
        with ThreadPoolExecutor(_AT_ONCE) as pool:
            rest = list(pool.map(chunk, range(1, count + 1)))
        if not all(rest) and not chunk(0):
            return []  # it was removed meanwhile
        return [first, *rest]

    def append(self, name: str, index: int, chunk: bytes) -> None:
        if not self._objects.put(_key(name, index), chunk, replacing=None):
            raise Abandoned  # another writer has taken the entry over

    def remove(self, name: str) -> None:
        # The first chunk is what makes the entry exist, so it goes first.
        self._objects.delete(_key(name, 0))
        # One by one: DeleteObjects hides failures in a 200 reply, and needs a checksum that stores disagree on.
        keys = [f"chunks/{name}/{index}" for index in self._objects.keys(f"chunks/{name}/")]
        with ThreadPoolExecutor(_AT_ONCE) as pool:
            list(pool.map(self._objects.delete, keys))

    def lock(self, name: str, timeout: float) -> AbstractContextManager[threading.Event]:
        # Every writer comes here before its first change, and no reader does.
        with self._checking:
            if self._honours_conditions is None:
                self._honours_conditions = self._try_conditions()
        if not self._honours_conditions:
            raise JournalError(
                f"The store of the journal at {self.location} does not honour conditional writes (If-None-Match and "
                "If-Match on PutObject), so two runs could overwrite each other's entries. Upgrade the store, or set "
                "PULUMI_SAGA_JOURNAL, or saga:journal, to another bucket or to a folder."
            )
        return Lease(self._objects, f"locks/{name}").held(timeout)

    def default_key(self) -> None:
        return None

    def _try_conditions(self) -> bool:
        key, put = f"locks/check-{secrets.token_hex(16)}", self._objects.put
        try:
            first = put(key, b"first", replacing=None)
            if not first or put(key, b"in spite of the first", replacing=None):
                return False
            if not put(key, b"second", replacing=first):
                return False
            return not put(key, b"in spite of the second", replacing=first)
        except UnsupportedError:
            return False
        finally:
            with contextlib.suppress(OSError):  # it is in nobody's way
                self._objects.delete(key)


def _key(name: str, index: int) -> str:
    return f"chunks/{name}/{index:08}" if index else f"entries/{name}"
