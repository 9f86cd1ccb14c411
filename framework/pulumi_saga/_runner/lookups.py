"""Asks the remote about one record. Nothing here changes the remote."""

from collections.abc import Callable
from typing import Any

from pulumi_saga._errors import ProgramError
from pulumi_saga._ledger.ledger import Ledger
from pulumi_saga._ledger.record import Fields, Record
from pulumi_saga._ledger.steps import encode_fields, encode_result, result_of, step_of
from pulumi_saga._model.abilities import Abilities, abilities_of
from pulumi_saga._model.step import Found, Step
from pulumi_saga._runner.calls import Caller
from pulumi_saga._runner.host import BoundStep

CurrentDraft = Callable[[], tuple[Step[Any], Any] | None]
"""Gives the draft that the records are children of, and its result, which changes when it is forked."""


class Lookups:
    def __init__(self, caller: Caller, draft: CurrentDraft = lambda: None) -> None:
        self._caller = caller
        self._draft = draft

    def bind(self, record: Record, fields: Fields | None = None) -> BoundStep:
        step = step_of(record, fields)
        return self.bind_step(record, step, abilities_of(step))

    def bind_step(self, record: Record, step: Step[Any], can: Abilities) -> BoundStep:
        return BoundStep(record.key, step, can, record.idempotency_key, self._draft())

    def find(self, bound: BoundStep) -> Found[Any] | None:
        """`None` also when the step cannot look."""
        if not bound.can.find:
            return None
        return self._caller.retry(bound, lambda: self.find_once(bound), after_lost_reply=True)

    def find_once(self, bound: BoundStep) -> Found[Any] | None:
        found = self._caller.call_once(bound, "find")
        if found is not None and not isinstance(found, Found):
            raise ProgramError(f"{type(bound.step).__name__}.find must return Found(result) or None.")
        return found

    def read(self, record: Record, fields: Fields | None = None, *, adopting: bool = False) -> Record | None:
        """The record with its live fields, result and children, or `None` when its object is gone."""
        bound = self.bind(record, fields)
        bound.adopting = adopting
        if bound.can.read:
            answer = self._caller.call(bound, "read", result_of(record))
            if answer is None:
                return None
            if not (isinstance(answer, tuple) and len(answer) == 2 and type(answer[0]) is type(bound.step)):
                raise ProgramError(f"{type(bound.step).__name__}.read must return (the live step, its result) or None.")
            live_step, live_result = answer
            record = record._replace(
                fields=encode_fields(record.key, live_step), result=encode_result(record.key, bound.step, live_result)
            )
        if record.children:
            record = record._replace(children=self._read_children(record, bound.step))
        return record

    def refresh(self, ledger: Ledger, record: Record) -> None:
        """Bring one record to what the remote holds."""
        if record.id not in ledger.records:
            return  # its parent is gone
        if live := self.read(record):
            ledger.put(live)
        else:
            ledger.drop(record)

    def _read_children(self, draft: Record, step: Step[Any]) -> tuple[Record, ...]:
        result = result_of(draft)
        in_the_draft = Lookups(self._caller, lambda: (step, result))
        children = Ledger(draft.children)
        for child in draft.children:
            in_the_draft.refresh(children, child)
        return tuple(children.ordered())
