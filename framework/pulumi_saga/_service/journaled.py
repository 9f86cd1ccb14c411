"""A run's hold on its journal entry, from the lock and any recovery to its last word."""

import contextlib
from collections.abc import Callable, Iterator

from pulumi_saga._errors import Abandoned, JournalError
from pulumi_saga._journal.entry import CREATE, REPORT, About, Entry, Name
from pulumi_saga._journal.journal import Journal, resource_digest
from pulumi_saga._ledger.ledger import Ledger, new_token
from pulumi_saga._runner.calls import Host
from pulumi_saga._runner.operations import distrust
from pulumi_saga._runner.stored import opened


@contextlib.contextmanager
def journaled(journal: Journal, host: Host, about: About, ledger: Ledger) -> Iterator[tuple[Entry, Ledger]]:
    """Gives the entry, and the ledger to work on: that of an interrupted run, or else the one from state."""
    name = Name(resource_digest(about.urn, about.backend), ledger.revision or CREATE, new_token())
    waited = False

    def on_wait() -> None:
        nonlocal waited
        waited = True
        host.log("info", "Waiting for another run to let go of this resource.")

    with journal.lock(name, on_wait) as lost:
        names = journal.tidy(ledger.revision)
        for other in names:
            if other.resource == name.resource and other.base not in (name.base, REPORT):
                host.log("warn", f"A journal entry of other state is left alone: `pulumi-saga journal show {other}`")
        # A revision is unique, so its entry is found even when the resource has been renamed.
        applying = (n for n in names if n.base == name.base and (ledger.revision or n.resource == name.resource))
        entry = journal.entry(next(applying, name))
        if waited and (entry.replied or not entry.exists):
            raise JournalError("Another run has just worked on this resource, so this one is out of date. Run again.")
        if entry.replied and name.base == CREATE:
            raise undecided(entry.name)
        if entry.ledger:
            host.log("info", "Picking up an interrupted run from the journal.")
            ledger = opened(entry.ledger, host.settings)
            distrust(ledger)
        entry.follow(about, ledger)
        alive = host.alive
        host.alive = lambda: alive() and not lost.is_set()
        try:
            yield entry, ledger
        except Abandoned:
            if not lost.is_set():
                with contextlib.suppress(JournalError):
                    entry.sync()
            raise
        with contextlib.suppress(JournalError):
            journal.drop_reports(name.resource, names)


def close(host: Host, entry: Entry, last_word: Callable[[], None]) -> bool:
    """Returns whether that worked. The remote is settled by now, so a failure here only warns."""
    if not host.alive():
        raise Abandoned
    try:
        if entry.exists:
            last_word()
    except JournalError as error:
        host.log("warn", str(error))
        return False
    return True


def undecided(name: Name) -> JournalError:
    return JournalError(
        "An earlier create of this resource finished, but the state does not show it. Either Pulumi was stopped "
        "before it saved the reply, or the resource was since retained, removed from state or is being replaced. "
        f"See what exists with `pulumi-saga journal show {name}`. Then `pulumi-saga journal resume {name}` takes it "
        f"over at the next `up`, `pulumi-saga journal undo {name}` deletes it, and "
        f"`pulumi-saga journal forget {name}` leaves it alone."
    )
