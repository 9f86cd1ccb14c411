"""Asks the remote about one record. Nothing here changes the remote."""

from collections.abc import Callable
from typing import Any, TypeVar

from pulumi_saga._codec.names import class_named
from pulumi_saga._codec.secrets import one_line
from pulumi_saga._codec.values import same
from pulumi_saga._errors import DeadlineError, JournalError, ProgramError, TransientError, UncertainError
from pulumi_saga._ledger.holders import Clues
from pulumi_saga._ledger.ledger import Ledger
from pulumi_saga._ledger.record import Fields, Origin, Record, Role
from pulumi_saga._ledger.steps import describe, encode_fields, encode_result, result_of, step_of
from pulumi_saga._model.abilities import NO_OBJECT, Abilities, abilities_of, has_locate
from pulumi_saga._model.step import Found, Step
from pulumi_saga._runner.calls import Caller
from pulumi_saga._runner.host import BoundStep
from pulumi_saga._runner.lag import LONGEST_PAUSE_IN_LAG
from pulumi_saga._runner.retry import kind_of

T = TypeVar("T")
CurrentDraft = Callable[[], tuple[Step[Any], Any] | None]
"""Gives the draft that the records are children of, and its result, which changes when it is forked."""


class Lookups:
    def __init__(self, caller: Caller, draft: CurrentDraft = lambda: None) -> None:
        self._caller = caller
        self._draft = draft

    def bind(self, record: Record, fields: Fields | None = None) -> BoundStep:
        step = step_of(record, fields)
        return self.bind_step(record, step, NO_OBJECT if record.role is Role.TEMPORARY else abilities_of(step))

    def bind_step(self, record: Record, step: Step[Any], can: Abilities) -> BoundStep:
        bound = BoundStep(record.key, step, can, record.idempotency_key, self._draft(), record.remotes, record.needs)
        bound.is_temporary = record.role is Role.OPENING
        if can.lag:
            bound.lag_ends = self._caller.lags.write_shows_by(record, can)
        return bound

    def look_until(self, bound: BoundStep, ends: float, look: Callable[[], T], is_final: Callable[[T], bool]) -> T:
        """Look again until the answer is one that no lag could cause, or was asked for after the lag `ends`."""
        clock, pause = self._caller.clock, 0.5
        try:
            while True:
                is_last_look = clock.now() >= ends
                answer = look()
                if is_last_look or is_final(answer):
                    return answer
                left = max(0, ends - clock.now())
                self._caller.host.status(f"{bound.key}: the remote may lag, so looking again for up to {left:.0f}s")
                clock.sleep(min(pause, left))
                pause = min(2 * pause, LONGEST_PAUSE_IN_LAG)
                bound.own_cache = {}
        finally:
            bound.own_cache = None

    def find(self, bound: BoundStep) -> Found[Any] | None:
        """`None` also when the step cannot look."""
        if not bound.can.find:
            return None
        return self._caller.retry(bound, lambda: self.find_once(bound), after_lost_reply=True)

    def find_ours(self, bound: BoundStep) -> Found[Any] | None:
        """For an object that the step wrote, or may have. Its mark can show later than the object does."""
        return self.look_until(bound, bound.lag_ends, lambda: self.find(bound), may_be_ours)

    def find_after_delete(self, bound: BoundStep, ends: float) -> Found[Any] | None:
        return self.look_until(bound, ends, lambda: self.find(bound), lambda found: found is None)

    def find_once(self, bound: BoundStep) -> Found[Any] | None:
        found = self._caller.call_once(bound, "find")
        if found is not None and not isinstance(found, Found):
            raise ProgramError(f"{type(bound.step).__name__}.find must return Found(result) or None.")
        return found

    def read(self, record: Record, fields: Fields | None = None, *, adopting: bool = False) -> Record | None:
        """The record with its live fields, result and children, or `None` when its object is gone."""
        bound = self.bind(record, fields)
        bound.adopting = adopting
        return self._read(record, bound)

    def _read(self, record: Record, bound: BoundStep) -> Record | None:
        if bound.can.read:
            answer = self._caller.call(bound, "read", result_of(record))
            if answer is None:
                return None
            if not (isinstance(answer, tuple) and len(answer) == 2 and type(answer[0]) is type(bound.step)):
                raise ProgramError(f"{type(bound.step).__name__}.read must return (the live step, its result) or None.")
            live_step, live_result = answer
            result = encode_result(record.key, bound.step, live_result)
            is_as_located = record.locator is not None and same(result, record.result)
            record = with_used_remotes(
                record._replace(fields=encode_fields(record.key, live_step), result=result), bound
            )
            if not is_as_located:
                record = self.located(record)
        if record.children:
            record = record._replace(children=self._read_children(record, bound.step))
        return record

    def refresh(self, ledger: Ledger, record: Record) -> None:
        """Bring one record to what the remote holds."""
        if record.id not in ledger.records:
            return  # its parent is gone
        bound = self.bind(record)

        def is_as_written(live: Record | None) -> bool:
            return live is not None and same(live.fields, record.fields)

        live = self.look_until(bound, bound.lag_ends, lambda: self._read(record, bound), is_as_written)
        has_changed = live is not None and not (same(live.fields, record.fields) and same(live.result, record.result))
        if live is None or (has_changed and self.is_strangers(record)):
            ledger.drop(record)
        else:
            ledger.put(live)

    def is_there(self, record: Record) -> bool | None:
        """`None` when the step cannot tell."""
        bound = self.bind(record)
        return self.look_until(
            bound, bound.lag_ends, lambda: self._shows(record, bound), lambda seen: seen is not False
        )

    def has_gone(self, record: Record) -> bool:
        """After a delete whose outcome is unknown. An object that was just made can seem gone, too."""
        bound = self.bind(record)
        ends = self._caller.lags.unanswered_shows_by(record, bound.can)

        def look() -> bool:
            is_past_its_write = not self._caller.just_written(bound)
            return self._shows(record, bound) is False and is_past_its_write

        return self.look_until(bound, max(ends, bound.lag_ends), look, bool)

    def _shows(self, record: Record, bound: BoundStep) -> bool | None:
        if bound.can.read:
            return self._caller.call(bound, "read", result_of(record)) is not None
        if bound.can.find and bound.can.has_name:
            return self.find(bound) is not None
        return None

    # Which object it is

    def located(self, record: Record) -> Record:
        """The record with its locator. Without one, less is deleted, so a failure only warns."""
        bound = self.bind(record)
        if not bound.can.locate:
            return record._replace(locator=None) if record.locator else record
        step: Any = bound.step
        self._caller.make_temporaries(bound)
        try:
            locator = self._caller.run_hook(bound, step.locate, result_of(record))
        except Exception as error:
            self._caller.log("warn", one_line(f"{type(step).__name__}.locate failed for {record.key}: {error!r}"))
            locator = None
        return record._replace(locator=locator if isinstance(locator, str) and locator else None)

    def learn_locators(self, ledger: Ledger) -> None:
        """For the records of format 1, and those whose class has gained `locate` since."""
        for record in ledger.ordered():
            if record.needs:
                continue  # not worth a temporary object. Its next read or update locates it.
            if record.locator is None and record.is_usable and has_locate(class_named(record.step)):
                located = self.located(record)
                if located.locator:
                    ledger.put(located)

    def respell(self, bound: BoundStep, old: Record) -> tuple[Step[Any], Any] | None:
        def ask() -> Any:
            return self._caller.run_hook(bound, bound.step._saga_respell, step_of(old), result_of(old))

        self._caller.make_temporaries(bound)
        answer: tuple[Step[Any], Any] | None = self._caller.retry(bound, ask, after_lost_reply=True)
        return answer

    # Whose object it is

    def is_strangers(self, record: Record) -> bool:
        """Whether our object is gone, and someone else's has its name. If so, it warns."""
        if not record.marked or record.other_fields is not None:
            return False  # an update that may have arrived may have changed the mark too
        bound = self.bind(record)
        try:
            found = self.find(bound)
            if found and found.ours is False and self._caller.just_written(bound):
                found = self.find_ours(bound)
        except Exception as error:
            may_work_later = isinstance(kind_of(error, bound.step), TransientError | UncertainError)
            if may_work_later or isinstance(error, DeadlineError | JournalError):
                raise
            return False  # as where its parent is gone. The change itself will tell.
        if found is None or found.ours is not False:
            return False
        has_same_result = same(encode_result(record.key, bound.step, found.result), record.result)
        if has_same_result and Clues(record, Ledger()).has_own_id:
            return False  # only its mark is gone
        name = one_line(describe(bound.step), 200)
        self._caller.log("warn", f"{record.key}: {name} is not the object that this resource made, and is left alone.")
        return True

    def with_mark_checked(self, record: Record) -> Record:
        """After an update, which may have rewritten the mark, and for a record of format 1."""
        bound = self.bind(record)
        if not bound.can.may_have_mark or not (record.marked or record.origin is Origin.UNKNOWN):
            return record
        if record.marked and Clues(record, Ledger()).has_own_id:
            return record  # its id tells it from a stranger's, whatever became of the mark
        try:
            found = self.find_once(bound)
        except Exception:
            return record._replace(marked=False)
        if found is None and self._caller.just_written(bound):
            return record
        if found and found.ours is None:
            return record  # the step does not tell, so there is nothing new to store
        if found and found.ours:
            return record._replace(
                marked=True, origin=Origin.MADE if record.origin is Origin.UNKNOWN else record.origin
            )
        return record._replace(marked=False)

    def _read_children(self, draft: Record, step: Step[Any]) -> tuple[Record, ...]:
        result = result_of(draft)
        in_the_draft = Lookups(self._caller, lambda: (step, result))
        children = Ledger(draft.children)
        for child in draft.children:
            in_the_draft.refresh(children, child)
        return tuple(children.ordered())


def may_be_ours(found: Found[Any] | None) -> bool:
    return found is not None and found.ours is not False


def with_used_remotes(record: Record, bound: BoundStep) -> Record:
    """A hook that asked for no client may have used a cached reply, so it settles nothing."""
    if not bound.used_remotes:
        return record
    known = {} if record.remotes_guessed else record.remotes
    return record._replace(remotes={**known, **bound.used_remotes}, remotes_guessed=False)
