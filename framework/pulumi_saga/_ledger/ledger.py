"""The ledger: the records of one resource, and the log that takes back an uncommitted run."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from pulumi_saga._ledger.record import Origin, Record, Role, new_token
from pulumi_saga._ledger.remote import Remote


class LogEntry(NamedTuple):
    """How a record was before the run touched it."""

    id: str
    before: Record | None
    """`None` for a record that the run added."""
    suspect: bool = False
    """Another object's removal may take this one with it, so rollback must look."""
    relabelled: bool = False
    """Another step took the record over. That made no call, so taking it back makes none."""


class Ledger:
    """Every change is one small edit, which `apply` can replay. That is what the journal appends."""

    def __init__(self, records: Iterable[Record] = ()) -> None:
        self.revision = ""
        self.records: dict[str, Record] = {}
        self.log: dict[int, LogEntry] = {}
        """By position, oldest first."""
        self.unfinished = False
        self.organization = ""
        self.remotes: dict[str, Remote] = {}
        """By an id that never changes, in the order of the `Args`."""
        self.recent: set[str] = set()
        """The ids of the records that were adopted or written blind since the last run that finished."""
        # The engine hands everything back in clear, so what is secret is recorded here, by `_service.secrecy`.
        self.secrets: list[str] = []
        """The values of the secret Outputs among the arguments."""
        self.secret_values: set[str] = set()
        self.secret_words: set[str] = set()
        """They are secret only as a whole value or key."""
        self.secret_config: list[str] = []
        self.secret_outputs: list[str] = []
        self.always_secret: list[str] = []
        """The outputs that were secret in format 1, which did not say why."""

        self.lock = threading.RLock()
        self.edits: list[tuple[Any, ...]] = []
        """Those that the journal has not taken yet."""
        self.changed: list[str] = []
        """The id of each record as it is put or dropped, so that an index can catch up."""
        self._ever_within: defaultdict[str, set[str]] = defaultdict(set)
        self._ever_pending: set[str] = set()
        self._ever_openings: set[str] = set()
        for record in records:
            self._put(record)

    def with_records(self, records: Iterable[Record]) -> "Ledger":
        """A ledger on the same remotes, for a plan to change or for the children of a draft."""
        other = Ledger(records)
        other.remotes = self.remotes
        other.recent = self.recent & other.records.keys()
        return other

    def current_remotes(self) -> dict[str, str]:
        """The ids of the remotes that new objects go to, by path."""
        return {remote.path: id for id, remote in self.remotes.items() if not remote.left}

    def new_remote_id(self, path: str) -> str:
        return f"{path}-{new_token()[:8]}" if path in self.remotes else path

    def remotes_of(self, record: Record) -> list[Remote]:
        return [self.remotes[id] for id in record.remotes.values() if id in self.remotes]

    def left_remotes_of(self, record: Record) -> list[Remote]:
        return [remote for remote in self.remotes_of(record) if remote.left]

    def uncommitted(self) -> set[str]:
        """The ids of the records that a run has added and not committed."""
        return {entry.id for entry in self.log.values() if entry.before is None}

    def rewrite(self, change: Callable[[Record], Record]) -> None:
        """Restate every record, those of the log too. It is no edit, so it must come before the journal's snapshot."""
        self.records = {id: change(record) for id, record in self.records.items()}
        self.changed += self.records
        for position, entry in self.log.items():
            if entry.before:
                self.log[position] = entry._replace(before=change(entry.before))

    def ordered(self) -> list[Record]:
        with self.lock:
            return sorted(self.records.values(), key=lambda record: record.rank)

    def pending_adoptions(self) -> list[Record]:
        with self.lock:
            records = [self.records[id] for id in self._ever_pending if id in self.records]
            pending = [record for record in records if record.adoption_pending]
            self._ever_pending = {record.id for record in pending}
        return pending

    def openings(self) -> list[Record]:
        """An inner one comes after the one that it needs."""
        with self.lock:
            self._ever_openings = {id for id in self._ever_openings if id in self.records}
            openings = [self.records[id] for id in self._ever_openings]
        return sorted(openings, key=lambda opening: (len(opening.needs), opening.rank))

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

    def relabel(self, record: Record) -> Record:
        """Put a record as another step has it, and log how it was."""
        self.apply("remember", record.id, False, True)
        return self.put(record)

    def learn_fingerprint(self, remote_id: str, fingerprint: str) -> None:
        self.apply("fingerprint", remote_id, fingerprint)

    def learn_secrets(self, values: list[str], words: list[str]) -> None:
        self.apply("secrets", values, words)

    def restored(self, position: int) -> None:
        self.apply("restored", position)

    def commit(self) -> None:
        self.apply("commit")

    def apply(self, *edit: Any) -> None:
        with self.lock:
            self.edits.append(edit)
            match edit:
                case "put", record:
                    if record.id not in self.records and record.origin in (Origin.ADOPTED, Origin.BLIND):
                        self.recent.add(record.id)
                    self._put(record)
                case "drop", id:
                    self._drop(id)
                case "remember", id, *flags:
                    last = next(reversed(self.log), -1)
                    self.log[last + 1] = LogEntry(id, self.records.get(id), *flags)
                case "fingerprint", id, fingerprint:
                    self.remotes[id] = self.remotes[id]._replace(fingerprint=fingerprint)
                case "secrets", values, words:
                    self.secret_values.update(values)
                    self.secret_words.update(words)
                case "restored", position:
                    del self.log[position]
                case ("commit",):
                    self.log.clear()
                case _:
                    raise ValueError(f"unknown edit {edit[0]!r}")

    def _put(self, record: Record) -> None:
        self.records[record.id] = record
        self.changed.append(record.id)
        if record.within:
            self._ever_within[record.within].add(record.id)
        if record.adoption_pending:
            self._ever_pending.add(record.id)
        if record.role is Role.OPENING:
            self._ever_openings.add(record.id)

    def _drop(self, id: str) -> None:
        for dropped in [id, *(record.id for record in self.all_within(id))]:
            self.records.pop(dropped, None)
            self.changed.append(dropped)
            self._ever_within.pop(dropped, None)
