"""Verifies what an earlier run left uncertain, before a create or an update relies on it."""

from functools import partial

from pulumi_saga._ledger.record import Record, Role
from pulumi_saga._runner.jobs import Job, run_in_order
from pulumi_saga._runner.transitions import Transitions


class Recovery:
    """A record inside a temporary step waits until that is declared, since the stored one may be what went wrong."""

    def __init__(self, transitions: Transitions) -> None:
        self._transitions = transitions
        self._waiting: dict[str, str] = {}  # by the id of the record, that of the temporary step

    def at_start(self) -> None:
        ready = []
        for record in self._transitions.ledger.ordered():
            if record.is_certain or record.role is Role.OPENING:
                continue
            if record.needs and record.role is not Role.TEMPORARY:
                self._waiting[record.id] = record.needs[-1]
            elif record.within in self._waiting:
                self._waiting[record.id] = self._waiting[record.within]
            else:
                ready.append(record)
        self._recover(ready)

    def inside(self, temporary_id: str) -> None:
        self._recover_waiting([id for id, waits_for in self._waiting.items() if waits_for == temporary_id])

    def the_rest(self) -> None:
        self._recover_waiting(list(self._waiting))

    def _recover_waiting(self, ids: list[str]) -> None:
        records = self._transitions.ledger.records
        for id in ids:
            del self._waiting[id]
        self._recover([records[id] for id in ids if id in records])

    def _recover(self, records: list[Record]) -> None:
        transitions = self._transitions
        jobs = [Job("check", record, partial(transitions.recover, record.id)) for record in records]
        run_in_order(transitions.outcome, jobs, transitions.caller.temporaries)
