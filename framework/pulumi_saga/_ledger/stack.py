"""What the resources of one stack know of each other, for the length of one Pulumi command.

The engine diffs every resource that stays before it deletes one that goes, so by then their ledgers are all here.
"""

import threading

from pulumi_saga._ledger.holders import Clues, Hold, Holders
from pulumi_saga._ledger.ledger import Ledger


class Stack:
    def __init__(self) -> None:
        self.diffed: dict[str, Ledger] = {}
        """By URN. When Pulumi then asks to create the same URN, it is replacing the resource."""
        self.deleted: set[str] = set()
        """URNs. A create of one of these is the second half of a replacement."""
        self._lock = threading.Lock()
        self._holders = Holders()
        self._waiting: dict[str, tuple[str, Ledger]] = {}  # most commands delete nothing, and need no index
        self._indexed: dict[str, list[Clues]] = {}

    def hold(self, revision: str, urn: str, ledger: Ledger) -> None:
        """A ledger goes by its revision, since a resource and its replacement share a URN."""
        self.release(revision)
        with self._lock:
            self._waiting[revision] = urn, ledger

    def release(self, revision: str) -> None:
        with self._lock:
            self._waiting.pop(revision, None)
            for clues in self._indexed.pop(revision, []):
                self._holders.remove(clues)

    def has_others(self, ledger: Ledger) -> bool:
        with self._lock:
            return any(revision != ledger.revision for held in (self._waiting, self._indexed) for revision in held)

    def hold_on(self, leaving: Clues, *, parent_is_held: bool) -> Hold | None:
        with self._lock:
            while self._waiting:
                revision, (urn, ledger) = self._waiting.popitem()
                self._indexed[revision] = [Clues(record, ledger, urn) for record in ledger.ordered()]
                for clues in self._indexed[revision]:
                    self._holders.add(clues)
            return self._holders.hold_on(leaving, parent_is_held=parent_is_held)
