"""One part of a document that others write too, where AWS offers only "get it all" and "put it all".

Writers in this process take turns. Other processes cannot be locked out, so every write is checked a moment later and
made again if it was overwritten.
"""

import threading
from abc import ABC, abstractmethod
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pulumi_saga import Context, SagaError, UncertainError
from pulumi_saga._errors import quoting

Part = dict[str, Any]

_MAX_WRITES = 4
_PAUSE = 2  # seconds


class _Write(NamedTuple):
    before: Part | None
    after: Part | None


@dataclass
class _Writers:
    """What the writers of one document in this process share."""

    lock: threading.Lock = field(default_factory=threading.Lock)
    written: dict[str, _Write] = field(default_factory=dict)


_writers: dict[Hashable, _Writers] = {}


class SharedDocument(ABC):
    key: Hashable
    lag: int
    """The seconds for which a read may still show what was there before a write."""

    @abstractmethod
    def get(self) -> dict[str, Any] | None:
        """`None` when the document's owner is gone."""

    @abstractmethod
    def put(self, document: dict[str, Any]) -> None: ...

    @abstractmethod
    def part(self, document: dict[str, Any], id: str) -> Part | None: ...

    @abstractmethod
    def merged(self, document: dict[str, Any], id: str, part: Part | None) -> dict[str, Any]: ...

    @abstractmethod
    def equal(self, a: Part, b: Part) -> bool: ...

    def look(self, id: str) -> Part | None:
        document = self.get()
        return None if document is None else self.part(document, id)

    def set(self, ctx: Context, id: str, part: Part | None) -> bool:
        """Put the part in, or with `None` take it out. Returns whether the document's owner exists."""
        writers = _writers.setdefault(self.key, _Writers())
        writes = 0
        try:
            while True:
                with writers.lock:
                    document = self._newest(ctx, writers.written)
                    if document is None:
                        return False
                    live = self.part(document, id)
                    # `_newest` forgets a write that was overwritten, so one that is still listed has held.
                    our_write_held = writes > 0 and id in writers.written
                    if self._same(live, part) or our_write_held:
                        return True
                    if writes == _MAX_WRITES:
                        message = f"{id} was written {writes} times, and each time another writer undid it."
                        raise quoting("", SagaError(message))
                    self.put(self.merged(document, id, part))
                    writers.written[id] = _Write(live, part)
                    writes += 1
                ctx.sleep(_PAUSE)
        except Exception as error:
            if writes > 0 and type(error) is not SagaError:  # no longer "nothing happened"
                raise quoting("", UncertainError(str(error))) from error
            raise

    def _newest(self, ctx: Context, written: dict[str, _Write]) -> dict[str, Any] | None:
        """Writing back a stale read would undo this process's own writes, so wait a while for those to show.

        Those that never do were overwritten, and leave `written`.
        """
        waited = 0
        while (document := self.get()) is not None:
            missing = [id for id, write in written.items() if not self._shows(self.part(document, id), write)]
            if not missing or waited >= self.lag:
                for id in missing:
                    del written[id]
                return document
            pause = max(waited, _PAUSE)  # doubles the time waited
            ctx.sleep(pause)
            waited += pause
        written.clear()
        return None

    def _shows(self, live: Part | None, write: _Write) -> bool:
        # AWS may respell what it is given, such as an account id as an ARN.
        respelled = live is not None and write.after is not None and not self._same(live, write.before)
        return respelled or self._same(live, write.after)

    def _same(self, a: Part | None, b: Part | None) -> bool:
        if a is None or b is None:
            return a is None and b is None
        return self.equal(a, b)
