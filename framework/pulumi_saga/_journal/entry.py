"""One entry: a ledger, then the edits to it. A chunk is a snapshot, a list of edits, or the word `replied`."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from typing import NamedTuple

from pulumi_saga._codec.values import Json
from pulumi_saga._errors import Abandoned, JournalError
from pulumi_saga._journal.store import Store
from pulumi_saga._ledger.formats import dump_edit, dump_ledger, load_edit, load_ledger
from pulumi_saga._ledger.ledger import Ledger

CREATE = "create"
REPORT = "report"


class Name(NamedTuple):
    resource: str
    """A digest of the URN and the backend."""
    base: str
    """The revision that the run started from, `create`, or `report` for a kept failure report."""
    revision: str
    """The revision that the run returns. Once state shows it, the entry has done its job."""

    def __str__(self) -> str:
        return "-".join(self)


class About(NamedTuple):
    urn: str
    backend: str
    operation: str
    started: str
    stack_id: str = ""
    """Tells the stack from others, also after `pulumi stack rename`. Empty where nothing does."""


class Entry:
    def __init__(self, store: Store, name: Name, passphrase: str | None) -> None:
        """Reads the entry, if there is one of this name."""
        from pulumi_saga._journal.cipher import Cipher  # programs and previews never need the cryptography

        self.name = name
        self.about: About | None = None
        self.ledger: Ledger | None = None
        self.report: Json = None
        self.replied = False
        self._store = store
        self._lock = threading.RLock()
        self._closed = False
        self._snapshot_due = True
        self._edits_taken = 0
        self._unsent: bytes | None = None
        self._snapshot: Json = None
        self._before_write: Callable[[Ledger], None] | None = None
        with store_errors(store):
            chunks = store.read(str(name))
            first_chunk = chunks[0] if chunks else None
            self._cipher = Cipher(str(name), passphrase, store.default_key, first_chunk)
        self._length = len(chunks)
        for index, chunk in enumerate(chunks):
            self._replay(self._cipher.open(index, chunk))

    @property
    def exists(self) -> bool:
        return bool(self._length or self._unsent)

    def follow(self, about: About, ledger: Ledger, before_write: Callable[[Ledger], None] | None = None) -> None:
        """`before_write` may add edits, which are written together with those that it sees."""
        self.about, self.ledger, self._before_write = about, ledger, before_write

    def sync(self) -> None:
        """Make every edit so far durable. Threads that wait here share the next write."""
        assert self.ledger
        assert self.about
        with self.ledger.lock:
            needed = self._edits_taken + len(self.ledger.edits)
        with self._lock:
            self._require_open()
            self._send()
            if self._edits_taken >= needed and not self._snapshot_due:
                return
            with self.ledger.lock:
                if self._before_write:
                    self._before_write(self.ledger)
                edits, self.ledger.edits = self.ledger.edits, []
                self._edits_taken += len(edits)
                if self._snapshot_due:
                    chunk: Json = {"about": self.about._asdict(), "ledger": dump_ledger(self.ledger)}
                else:
                    chunk = [dump_edit(edit) for edit in edits]
            self._snapshot_due = False
            self.append(chunk)

    def reply(self) -> None:
        with self._lock:
            self.sync()
            self.append("replied")
            self.close()

    def resume(self) -> None:
        """Make a finished create one that the next run picks up."""
        if self.replied:
            self.append([])  # its last word is then no longer "replied"

    def append(self, data: Json) -> None:
        with self._lock:
            self._require_open()
            self._unsent = self._cipher.seal(self._length, data)
            self._send()

    def remove(self) -> None:
        with self._lock, store_errors(self._store):
            self._store.remove(str(self.name))
            self.close()

    def close(self) -> None:
        """From now on, a write raises `Abandoned`. One that is under way ends first."""
        with self._lock:
            self._closed = True

    def _require_open(self) -> None:
        if self._closed:
            raise Abandoned  # a thread that outlived its run

    def _send(self) -> None:
        # A chunk whose write failed is sent again as it was, since it may have arrived.
        if self._unsent:
            try:
                self._store.append(str(self.name), self._length, self._unsent)
            except OSError as error:
                raise _unusable(self._store, error) from error
            self._length += 1
            self._unsent = None

    def _replay(self, data: Json) -> None:
        self.replied = data == "replied"
        if isinstance(data, dict):
            self.about, self.report = About(**data["about"]), data.get("report")
            self._snapshot = data.get("ledger")
            self.ledger = load_ledger(self._snapshot) if self._snapshot else None
        elif isinstance(data, list) and self.ledger:
            for edit in data:
                self.ledger.apply(*load_edit(edit, self._snapshot))


@contextlib.contextmanager
def store_errors(store: Store) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise _unusable(store, error) from error


def _unusable(store: Store, error: OSError) -> JournalError:
    return JournalError(
        f"The journal at {store.location} cannot be used ({error}). Repair that, or choose another place: "
        "set PULUMI_SAGA_JOURNAL, or saga:journal, to a folder or to s3://bucket/prefix."
    )
