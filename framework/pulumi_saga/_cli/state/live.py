"""Asks the steps about their objects. Nothing here changes the remote, the state or the journal."""

from typing import Any, NamedTuple

from pulumi_saga._cli.state.resource import usable
from pulumi_saga._codec.secrets import one_line
from pulumi_saga._errors import RemoteError, TransientError, UncertainError
from pulumi_saga._ledger.ledger import Ledger
from pulumi_saga._ledger.record import Record
from pulumi_saga._ledger.steps import abilities_of_record, result_of, step_of
from pulumi_saga._runner.calls import Caller
from pulumi_saga._runner.host import Host
from pulumi_saga._runner.lookups import Lookups
from pulumi_saga._runner.retry import kind_of
from pulumi_saga._service import remotes
from pulumi_saga._service.changes import field_changes, result_changes
from pulumi_saga._service.clients import Clients
from pulumi_saga._service.report import drift_between
from pulumi_saga._service.tracebacks import headline
from pulumi_saga._service.ways_out import carried_by, sentence

SAME, DRIFTED, GONE, NOT_READ, FAILED = "same", "drifted", "gone", "not read", "failed"


class Live(NamedTuple):
    status: str
    details: tuple[str, ...] = ()


def read_live(ledger: Ledger, host: Host) -> dict[str, Live]:
    """By the id of the record. Unlike a refresh, it goes on after a failure, so one dead remote hides no other."""
    copy = _usable_copy(ledger)
    try:
        remotes.confirm(copy, Clients(copy, host), host)
    except RemoteError:
        copy = _usable_copy(ledger)  # each step on that connection gets the same refusal
    lookups = Lookups(Caller(host, copy, Clients(copy, host), write_journal=lambda: None))
    found: dict[str, Live] = {}
    unreachable: set[frozenset[str]] = set()
    for record in copy.ordered():
        place = frozenset(record.remotes.values())
        if record.id in copy.records and (record.needs or not record.is_certain):  # no temporary object is made here
            found[record.id] = Live(NOT_READ)
        elif place in unreachable:
            found[record.id] = Live(FAILED, ("Its remote did not answer for an earlier step.",))
        else:
            try:
                lookups.refresh(copy, record)
            except Exception as error:
                found[record.id] = _failed(error, host.urn)
                is_silent = isinstance(kind_of(error, step_of(record)), TransientError | UncertainError)
                if is_silent and place and not record.remotes_guessed:
                    unreachable.add(place)  # each further step would take as long to fail
            else:
                found |= _compared(record, copy.records.get(record.id))
    return found


def remotes_used_by(record: Record, ledger: Ledger, host: Host) -> set[str] | None:
    """Their ids, or `None` if nothing tells. Format 1 did not record them, so its steps are asked, with no client."""
    candidates = set(record.remotes.values())
    if not record.remotes_guessed:
        return candidates
    if (today := usable(record)) and not record.needs:
        caller = Caller(host, ledger, _NoClients(ledger, host), write_journal=lambda: None)
        bound = Lookups(caller).bind(today)
        try:
            if bound.can.read and today.is_certain:
                caller.call_once(bound, "read", result_of(today))
                return set()
            if bound.can.find:
                caller.call_once(bound, "find")
                return set()
        except Exception:
            if bound.used_remotes:
                return set(bound.used_remotes.values())
    return candidates if len(candidates) == 1 else None


class _NoClients(Clients):
    def client(self, remote_id: str) -> Any:
        raise RemoteError("No connection is opened here.")


def _usable_copy(ledger: Ledger) -> Ledger:
    records = []
    for record in ledger.ordered():
        if today := usable(record):
            records.append(today._replace(children=tuple(filter(None, map(usable, record.children)))))
    copy = ledger.with_records(records)
    copy.remotes = dict(ledger.remotes)
    return copy


def _failed(error: Exception, urn: str) -> Live:
    return Live(FAILED, (one_line(headline(error), 1000), *(sentence(way, urn) for way in carried_by(error))))


def _compared(record: Record, live: Record | None) -> dict[str, Live]:
    everything = (record, *record.children)
    if live is None:
        return {each.id: Live(GONE) for each in everything}
    found = {each.id: Live(SAME if abilities_of_record(each).read else NOT_READ) for each in everything}
    for old, new in drift_between([record], [live]):
        assert old
        found[old.id] = Live(DRIFTED, tuple(field_changes(old, new) or result_changes(old, new))) if new else Live(GONE)
    return found
