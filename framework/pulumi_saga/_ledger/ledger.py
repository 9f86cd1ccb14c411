"""The ledger: what exists, as pure data."""

import json
import os
import threading
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from pulumi_saga._codec.values import Json, canonical
from pulumi_saga._errors import StateError

FORMAT = 1

Mark = Literal["doing", "undoing", "check", "open"]


def new_token() -> str:
    return os.urandom(16).hex()


class Record(NamedTuple):
    id: str
    key: str
    step: str
    fields: dict[str, Json]
    result: Json = None
    rank: int = 0
    """Its place in the order. A record depends only on records of lower rank."""
    mark: Mark | None = None
    """A call is under way or its outcome is unknown. `open` is a draft whose block has not ended."""
    token: str | None = None
    """The idempotency key that made the object, when that is not `id`."""
    other: dict[str, Json] | None = None
    """During an update, the fields that the remote may hold instead."""
    update_token: str | None = None
    """The idempotency key of that update."""
    borrowed: bool = False
    retain: bool = False
    within: str | None = None
    group: str | None = None
    """The `each` that named it."""
    parallel: int = 1
    children: "tuple[Record, ...]" = ()

    def dump(self) -> Json:
        parts = zip(self._fields, self, _DEFAULTS, strict=True)
        data = {name: value for name, value, default in parts if value is not default and value != default}
        if self.children:
            data["children"] = [child.dump() for child in self.children]
        return data

    @staticmethod
    def load(data: Json) -> "Record":
        return Record(**{**data, "children": tuple(map(Record.load, data.get("children", ())))})


_DEFAULTS = [Record._field_defaults.get(name, ...) for name in Record._fields]


class Change(NamedTuple):
    """An entry of the undo log: how a record was before the run touched it, `None` for a new one."""

    id: str
    before: Record | None
    suspect: bool = False
    """Another object's removal may take this one with it, so rollback must look."""


class Ledger:
    """Every change is one small edit, which `apply` can replay. That is what the journal appends."""

    def __init__(self) -> None:
        self.revision = ""
        self.records: dict[str, Record] = {}
        self.log: dict[int, Change] = {}
        self.unfinished = False
        self.organization = ""
        self.connections: dict[str, Json] = {}
        # The engine hands everything back in clear, so what was secret is remembered here.
        self.secrets: list[str] = []
        self.secret_config: list[str] = []
        self.secret_outputs: list[str] = []

        self.lock = threading.RLock()
        self.edits: list[tuple[Any, ...]] = []
        self._inside: defaultdict[str | None, set[str]] = defaultdict(set)

    def ordered(self) -> list[Record]:
        with self.lock:
            return sorted(self.records.values(), key=lambda record: record.rank)

    def ancestors(self, record: Record) -> Iterator[Record]:
        while record.within in self.records:
            record = self.records[record.within]
            yield record

    def put(self, record: Record) -> Record:
        self.apply("put", record)
        return record

    def drop(self, record: Record) -> None:
        """Forget a record and everything within it."""
        self.apply("drop", record.id)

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
                    self.records[record.id] = record
                    if record.within:
                        self._inside[record.within].add(record.id)
                case "drop", id:
                    doomed = [id]
                    for id in doomed:
                        self.records.pop(id, None)
                        inside = (self.records.get(child) for child in self._inside.pop(id, ()))
                        doomed += [child.id for child in inside if child and child.within == id]
                case "remember", id, suspect:
                    self.log[next(reversed(self.log), -1) + 1] = Change(id, self.records.get(id), suspect)
                case "restored", position:
                    del self.log[position]
                case ("commit",):
                    self.log.clear()
                case _:
                    raise ValueError(f"unknown edit {edit[0]!r}")

    def renumber(self) -> None:
        if not self.log:
            self.records = {record.id: record._replace(rank=rank) for rank, record in enumerate(self.ordered())}

    def contents(self, *, results: bool = True) -> str:
        """Equal for ledgers that say the same of the remote."""
        ignored: dict[str, Any] = {"rank": 0} if results else {"rank": 0, "result": None, "token": None}
        return canonical([[record._replace(**ignored).dump() for record in self.ordered()], len(self.log)])

    def dump(self) -> Json:
        with self.lock:
            return {
                "format": FORMAT,
                **{name: getattr(self, name) for name in _SETTINGS},
                "records": [record.dump() for record in self.ordered()],
                "log": [[n, id, before and before.dump(), suspect] for n, (id, before, suspect) in self.log.items()],
            }

    def text(self, revision: str | None = None) -> str:
        """As state holds it, under a new revision if one is given."""
        data = self.dump()
        data["revision"] = revision or self.revision
        for rank, record in enumerate(() if self.log else data["records"]):
            record["rank"] = rank  # or they would drift with each run
        return json.dumps(data, separators=(",", ":"))

    @staticmethod
    def load(data: Json) -> "Ledger":
        """From the text or the data that `text` or `dump` gave."""
        ledger = Ledger()
        try:
            data = json.loads(data) if isinstance(data, str) else data
            if data["format"] > FORMAT:
                raise StateError(
                    f"The ledger has format {data['format']}, from a newer pulumi-saga; this one reads up to "
                    f"{FORMAT}. Upgrade pulumi-saga."
                )
            for name in _SETTINGS:
                setattr(ledger, name, data[name])
            for record in data["records"]:
                ledger.put(Record.load(record))
            for position, id, before, suspect in data["log"]:
                ledger.log[position] = Change(id, before and Record.load(before), suspect)
        except (KeyError, TypeError, ValueError) as error:
            raise StateError(
                f"The ledger is damaged ({type(error).__name__}). Restore the stack's state from an earlier export."
            ) from None
        ledger.edits.clear()
        return ledger


_SETTINGS = ("revision", "unfinished", "organization", "connections", "secrets", "secret_config", "secret_outputs")
