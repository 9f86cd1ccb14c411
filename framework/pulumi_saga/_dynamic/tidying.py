"""In the program: removes the journal's entries whose work the engine has saved."""

import asyncio
import contextlib
import threading
from typing import TYPE_CHECKING

from pulumi_saga._errors import JournalError
from pulumi_saga._ledger.formats import revision_in
from pulumi_saga._model.context import Settings

if TYPE_CHECKING:
    from pulumi_saga._journal.store import Store

# Mostly those of unchanged resources, which have no entry. A revision stays saved, so any later program may take them.
_not_found: dict["Store", set[str]] = {}
_lock = threading.Lock()


async def tidy_journal(ledger: str | None, settings: Settings) -> None:
    """Outputs resolve only once the engine has saved them, so the entry that led to them has done its job."""
    if isinstance(ledger, str):
        await asyncio.to_thread(_tidy, revision_in(ledger), settings)


def _tidy(revision: str, settings: Settings) -> None:
    from pulumi_saga._journal.journal import Journal  # a preview need not load it

    with contextlib.suppress(JournalError):  # the next run removes it
        journal = Journal.configured(settings)
        if not journal.tidy_by_hint(revision):
            with _lock:
                _not_found.setdefault(journal.store, set()).add(revision)


def tidy_the_rest() -> None:
    """For the end of a program. An entry that release 1 began, or that followed a rename, takes a whole listing."""
    from pulumi_saga._journal.journal import Journal

    with _lock:
        revisions_by_store = dict(_not_found)
        _not_found.clear()
    for store, revisions in revisions_by_store.items():
        with contextlib.suppress(JournalError):
            Journal(store).tidy_all(revisions)
