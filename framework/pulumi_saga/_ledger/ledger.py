"""The ledger: the records of one resource, and the log that takes back an uncommitted run."""

import threading
from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

from pulumi_saga._codec.values import Json
from pulumi_saga._ledger.record import Record


class LogEntry(NamedTuple):
    """How a record was before the run touched it."""

    id: str
    before: Record | None
    """`None` for a record that the run added."""
    suspect: bool = False
    """Another object's removal may take this one with it, so rollback must look."""


class Ledger:
    """Every change is one small edit, which `apply` can replay. That is what the journal appends."""

    def __init__(self, records: Iterable[Record] = ()) -> None:
        self.revision = ""
        self.records: dict[str, Record] = {}
        self.log: dict[int, LogEntry] = {}
        """By position, oldest first."""
        self.unfinished = False
        self.organization = ""
        self.connections: dict[str, Json] = {}
        # The engine hands everything back in clear, so what was secret is remembered here.
        self.secrets: list[str] = []
        self.secret_config: list[str] = []
        self.secret_outputs: list[str] = []

        self.lock = threading.RLock()
        self.edits: list[tuple[Any, ...]] = []
        """Those that the journal has not taken yet."""
        self._ever_within: defaultdict[str, set[str]] = defaultdict(set)
        for record in records:
            self._put(record)

    def ordered(self) -> list[Record]:
        with self.lock:
            return sorted(self.records.values(), key=lambda record: record.rank)

    def renumbered(self) -> list[Record]:
        """In order, with ranks from zero. Each run ranks its records below the others, so ranks would drift."""
        if self.log:
            return self.ordered()  # the log holds ranks too
        return [record._replace(rank=rank) for rank, record in enumerate(self.ordered())]

    def all_within(self, id: str) -> list[Record]:
        """The children of a record, their children, and so on."""
        found: dict[str, Record] = {}
        parents = [id]
        while parents:
            parent = parents.pop()
            for child_id in self._ever_within.get(parent, ()):
                child = self.records.get(child_id)
                if child and child.within == parent and child_id not in found:
                    found[child_id] = child
                    parents.append(child_id)
        return sorted(found.values(), key=lambda record: record.rank)

    def put(self, record: Record) -> Record:
        self.apply("put", record)
        return record

    def drop(self, record: Record) -> None:
        """Forget a record and everything within it. This changes nothing on the remote."""
        self.apply("drop", record.id)

    def distrust(self, id: str) -> None:
        """Have a record verified before it is next used."""
        record = self.records.get(id)
        if record and record.is_certain:
            self.put(record.distrusted())

    def remember(self, id: str, *, suspect: bool = False) -> None:
        """Log how a record is now, for rollback."""
        self.apply("remember", id, suspect)

    def restored(self, position: int) -> None:
        self.apply("restored", position)

    def commit(self) -> None:
        self.apply("commit")

    def apply(self, *edit: Any) -> None:
        with self.lock:
            self.edits.append(edit)
            match edit:
                case "put", record:
                    self._put(record)
                case "drop", id:
                    self._drop(id)
                case "remember", id, suspect:
                    last = next(reversed(self.log), -1)
                    self.log[last + 1] = LogEntry(id, self.records.get(id), suspect)
                case "restored", position:
                    del self.log[position]
                case ("commit",):
                    self.log.clear()
                case _:
                    raise ValueError(f"unknown edit {edit[0]!r}")

    def _put(self, record: Record) -> None:
        self.records[record.id] = record
        if record.within:
            self._ever_within[record.within].add(record.id)

    def _drop(self, id: str) -> None:
        for dropped in [id, *(record.id for record in self.all_within(id))]:
            self.records.pop(dropped, None)
            self._ever_within.pop(dropped, None)
