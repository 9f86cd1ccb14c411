"""Verifies what an earlier run left uncertain, before a create or an update relies on it."""

from functools import partial

from pulumi_saga._ledger.record import Record, Role
from pulumi_saga._runner.jobs import Job, run_in_order
from pulumi_saga._runner.transitions import Transitions


class Recovery:
    """A record inside a temporary step waits until that is declared, since the stored one may be what went wrong."""

    def __init__(self, transitions: Transitions) -> None:
        self._transitions = transitions
        self._waiting: dict[str, list[str]] = {}  # by the id of a temporary step, those of the records

    def at_start(self) -> None:
        ready = []
        waits_for: dict[str | None, str] = {}
        for record in self._transitions.ledger.ordered():
            if record.is_certain or record.role is Role.OPENING:
                continue
            if record.needs and record.role is not Role.TEMPORARY:
                waits_for[record.id] = record.needs[-1]
            elif record.within in waits_for:
                waits_for[record.id] = waits_for[record.within]
            else:
                ready.append(record)
                continue
            self._waiting.setdefault(waits_for[record.id], []).append(record.id)
        self._recover(ready)

    def inside(self, temporary_id: str) -> None:
        self._recover_waiting(self._waiting.pop(temporary_id, []))

    def the_rest(self) -> None:
        self._recover_waiting([id for ids in self._waiting.values() for id in ids])

    def _recover_waiting(self, ids: list[str]) -> None:
        records = self._transitions.ledger.records
        self._recover(sorted((records[id] for id in ids if id in records), key=lambda record: record.rank))

    def _recover(self, records: list[Record]) -> None:
        transitions = self._transitions
        jobs = [Job("check", record, partial(transitions.recover, record.id)) for record in records]
        run_in_order(transitions.outcome, jobs, transitions.caller.temporaries)
