"""One listing of a whole journal, which the operations of one command share."""

import threading
from collections import defaultdict
from collections.abc import Iterable

from pulumi_saga._journal.store import Store

TAG_LENGTH = 8
"""The start of a revision is a tag, which a resource has in every stack."""


class Survey:
    """It must not outlive its command. It lacks what was written since, so no change may rest on it alone."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._indexes: dict[Store, dict[str, list[str]]] = {}

    def names_with(self, store: Store, parts: Iterable[str]) -> list[str]:
        """Those that have one of these as their resource, base, revision or tag."""
        with self._lock:
            if store not in self._indexes:
                self._indexes[store] = _by_part(store.names())
            index = self._indexes[store]
        return [name for part in parts for name in index.get(part, ())]

    def forget(self) -> None:
        with self._lock:
            self._indexes.clear()


def _by_part(names: list[str]) -> dict[str, list[str]]:
    index = defaultdict(list)
    for name in names:
        parts = name.split("-")
        for part in (*parts, parts[-1][:TAG_LENGTH]):
            index[part].append(name)
    return index
