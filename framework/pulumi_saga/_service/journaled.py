"""A run's hold on its journal entry, from the lock and any recovery to its last word."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path

from pulumi_saga._causes import ANOTHER_RUN, UNSAVED_WORK
from pulumi_saga._errors import Abandoned, JournalError, with_cause
from pulumi_saga._journal.entry import CREATE, REPORT, About, Entry, Name
from pulumi_saga._journal.journal import Journal, resource_digest
from pulumi_saga._ledger.ledger import Ledger
from pulumi_saga._ledger.steps import upgrade_records
from pulumi_saga._model.context import Settings
from pulumi_saga._runner.host import Host
from pulumi_saga._runner.operations import distrust_after_crash
from pulumi_saga._service.project import backend_in_release_1
from pulumi_saga._service.renames import hand_over, new_revision
from pulumi_saga._service.secrecy import learn_from_ledger, record_for_journal


def prepare_for_use(ledger: Ledger, settings: Settings) -> Ledger:
    """For every ledger that comes from state or from the journal."""
    learn_from_ledger(ledger, settings)
    upgrade_records(ledger)
    return ledger


@contextlib.contextmanager
def journaled(journal: Journal, host: Host, about: About, ledger: Ledger) -> Iterator[tuple[Entry, Ledger]]:
    """Gives the entry, and the ledger to work on: that of an interrupted run, or else the one from state."""
    name = Name(resource_digest(about.urn, about.backend), ledger.revision or CREATE, new_revision(about))
    if name.base == CREATE:
        _take_over_from_release_1(journal, about, ledger.organization)
    waited = False

    def on_wait() -> None:
        nonlocal waited
        waited = True
        host.log("info", "Waiting for another run to let go of this resource.")

    with journal.lock(name, on_wait) as lock_lost:
        names = journal.tidy(ledger.revision, [name.resource])
        for other in names:
            if other.resource == name.resource and other.base not in (name.base, REPORT):
                host.log(
                    "warn",
                    "The journal has an entry from a run that started from another state of this resource. This run "
                    "does not use it, so the objects that it lists may be untracked. See them with "
                    f"`pulumi-saga journal show {other}`.",
                )
        entry = journal.entry(_interrupted_run(name, names) or name)
        if waited and (entry.replied or not entry.exists):
            message = "Another run has just worked on this resource, so this one is out of date. Run again."
            raise with_cause(ANOTHER_RUN, JournalError(message))
        if entry.replied and name.base == CREATE:
            raise undecided(entry.name)
        if entry.ledger:
            host.log("info", "Picking up an interrupted run from the journal.")
            ledger = prepare_for_use(entry.ledger, host.settings)
            distrust_after_crash(ledger)
        entry.follow(about, ledger, record_for_journal)
        engine_is_alive = host.alive
        host.alive = lambda: engine_is_alive() and not lock_lost.is_set()
        try:
            yield entry, ledger
        except Abandoned:
            if not lock_lost.is_set():
                with contextlib.suppress(JournalError):
                    entry.sync()
            raise
        finally:
            entry.close()  # the lock is about to go
        with contextlib.suppress(JournalError):
            journal.drop_reports(name.resource, names)


def _take_over_from_release_1(journal: Journal, about: About, organization: str) -> None:
    """The name of a create's entry depends on the backend, which that release may have called otherwise."""
    if not journal.had_creates():
        return
    former = backend_in_release_1(Path.cwd(), organization)
    if former == about.backend:
        return
    for name in journal.current([resource_digest(about.urn, former)]):
        if name.base == CREATE and journal.is_from_release_1(name):
            hand_over(journal, name, about)


def _interrupted_run(name: Name, names: list[Name]) -> Name | None:
    for other in names:
        if other.base != name.base:
            continue
        # A revision is unique, so its entry is found even when the resource has been renamed.
        if name.base != CREATE or other.resource == name.resource:
            return other
    return None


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
    entry.close()
    return True


def undecided(name: Name) -> JournalError:
    error = JournalError(
        "An earlier create of this resource finished, but the state does not show it. Either Pulumi was stopped "
        "before it saved the reply, or the resource was since retained, removed from state or is being replaced. "
        f"See what exists with `pulumi-saga journal show {name}`. Then `pulumi-saga journal resume {name}` takes it "
        f"over at the next `up`, `pulumi-saga journal undo {name}` deletes it, and "
        f"`pulumi-saga journal forget {name}` leaves it alone."
    )
    return with_cause(UNSAVED_WORK, error)
