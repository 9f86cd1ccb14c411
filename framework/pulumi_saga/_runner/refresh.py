"""Brings the ledger to what the remote holds. It changes nothing there, except for temporary steps."""

import functools
from collections.abc import Iterator
from functools import partial

from pulumi_saga._ledger.ledger import Ledger
from pulumi_saga._ledger.record import Origin, Record, Role
from pulumi_saga._ledger.steps import abilities_of_record, encode_result, result_of, step_of
from pulumi_saga._runner.calls import Caller
from pulumi_saga._runner.jobs import Job
from pulumi_saga._runner.lookups import Lookups, with_used_remotes
from pulumi_saga._runner.pruning import Pruning


class Refresh:
    """Of one list of records: the resource's ledger, or the children of a draft."""

    def __init__(self, ledger: Ledger, caller: Caller, lookups: Lookups, *, prunes: bool) -> None:
        """A ledger that an unfinished run left may lack objects of ours, so it `prunes` nothing new."""
        self._ledger = ledger
        self._caller = caller
        self._lookups = lookups
        self._prunes = prunes

    def reads(self, records: list[Record]) -> Iterator[Job]:
        for record in records:
            if record.role is not Role.STRAY or not self._prunes:  # or else its listing tells
                yield Job("read", record, partial(self._read, record))

    def listings(self, records: list[Record]) -> Iterator[Job]:
        """They follow the reads, so that our own objects are known as they are now."""
        for record in records:
            if self._prunes and record.group and abilities_of_record(record).is_listing:
                yield Job("list", record, partial(self._list, record.id), alone=True)

    def _read(self, record: Record) -> None:
        self._lookups.refresh(self._ledger, record)
        live = self._ledger.records.get(record.id)
        if live and live.origin is Origin.UNKNOWN:
            live = self._ledger.put(self._lookups.with_mark_checked(live))
        if live and live.children:
            self._ledger.put(live._replace(children=self._children_of(live)))
        elif live:
            self._ask_again(live)

    def _ask_again(self, record: Record) -> None:
        if abilities_of_record(record).refreshes:
            bound = self._lookups.bind(record)
            result = encode_result(record.key, bound.step, self._caller.call(bound, "do"))
            self._ledger.put(with_used_remotes(record, bound)._replace(result=result))

    def _list(self, id: str) -> None:
        if listing := self._ledger.records.get(id):  # its parent may be gone
            self._pruning.record_strays(listing)

    @functools.cached_property
    def _pruning(self) -> Pruning:
        return Pruning(self._ledger, self._lookups, self._caller)

    def _children_of(self, draft: Record) -> tuple[Record, ...]:
        """They have been read with their draft."""
        step, result = step_of(draft), result_of(draft)
        children = self._ledger.with_records(draft.children)
        inside = Refresh(children, self._caller, Lookups(self._caller, lambda: (step, result)), prunes=self._prunes)
        for child in draft.children:
            inside._ask_again(child)
        for job in inside.listings(children.ordered()):
            job.work()
        return tuple(children.ordered())
