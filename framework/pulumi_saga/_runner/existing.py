"""Walks `steps` for an import, and records the object that each step names as it is now. It only reads."""

import re
import threading
from collections.abc import Callable
from functools import partial
from typing import Any

from pulumi_saga._causes import NAMES_NOTHING, Cause
from pulumi_saga._codec.secrets import one_line
from pulumi_saga._codec.values import same
from pulumi_saga._errors import ClashError, ProgramError, RefusedError, with_cause
from pulumi_saga._ledger.holders import Clues
from pulumi_saga._ledger.ledger import Ledger
from pulumi_saga._ledger.record import Record
from pulumi_saga._ledger.steps import (
    abilities_of_record,
    describe,
    differing_fields,
    encode_result,
    result_of,
    result_shape,
)
from pulumi_saga._model.context import Context
from pulumi_saga._model.members import has_method
from pulumi_saga._model.saga import Options, Saga
from pulumi_saga._model.step import Draft, Found, Step
from pulumi_saga._runner.calls import Caller
from pulumi_saga._runner.declarations import Declared, Progress, ResourceOptions
from pulumi_saga._runner.host import BoundStep
from pulumi_saga._runner.jobs import Job, Stop, run_siblings
from pulumi_saga._runner.lookups import CurrentDraft, Lookups, with_used_remotes
from pulumi_saga._runner.match import Action, Matcher
from pulumi_saga._runner.outcome import FailedJob, Outcome

TAKE_OVER = "take-over:"
"""Before an id, it says that the resource whose marks the objects bear no longer manages them."""

_MARK = re.compile("[0-9a-f]{32}")
_IMPORT_ANEW = "To rename that resource, use `aliases`. To import it anew, first remove it with `pulumi state delete`."
_ANOTHERS = Cause("state", "The object is another resource's", "Do as the message says.")


def record_existing(
    ledger: Ledger, caller: Caller, steps: Callable[[Saga], object], *, take_over: bool
) -> tuple[Outcome, object]:
    """Fills an empty ledger. Also gives what `steps` returned."""
    outcome = Outcome()
    reader = _SagaReader(ledger, caller, outcome, Progress(ResourceOptions(), ledger), take_over=take_over)
    returned = None
    try:
        returned = steps(Saga(reader))
        reader.refuse_what_others_hold()
    except Stop:
        pass
    except Exception as error:
        outcome.failures.append(FailedJob("import", None, error))
    return outcome, returned


class _Reader:
    """For one list of records: the resource's ledger, or the children of a draft."""

    def __init__(
        self,
        ledger: Ledger,
        caller: Caller,
        outcome: Outcome,
        progress: Progress,
        *,
        take_over: bool,
        draft: CurrentDraft | None = None,
    ) -> None:
        self._ledger = ledger
        self._caller = caller
        self._outcome = outcome
        self._progress = progress
        self._take_over = take_over
        self._matcher = Matcher(ledger, progress, of_draft=draft is not None)
        self._lookups = Lookups(caller, draft) if draft else Lookups(caller)
        self._claiming = threading.Lock()

    def declare(self, steps: dict[str, Step[Any]], options: Options) -> list[Any]:
        return [result_of(record) for record in self._record_all(steps, options)]

    def _record_all(self, steps: dict[str, Step[Any]], options: Options, *, as_draft: bool = False) -> list[Record]:
        if self._outcome.failures:
            raise Stop  # `steps` has caught the first one
        jobs = []
        with self._claiming:
            for declared in self._matcher.declarations.add(steps, options, as_draft=as_draft):
                new = self._matcher.claim_new(declared)
                jobs.append(Job("import", new, partial(self._record, declared, new)))
        run_siblings(self._outcome, jobs, options.parallel)
        return [self._ledger.records[job.record.id] for job in jobs]

    def _record(self, declared: Declared, new: Record) -> None:
        bound = self._lookups.bind_step(new, declared.step, declared.can)
        if declared.can.is_listing:
            self._ledger.put(new.created(None))
            return
        if declared.can.is_probe:
            result = encode_result(new.key, declared.step, self._caller.call(bound, "do"))
            self._ledger.put(with_used_remotes(new, bound).created(result))
            return
        found = self._find(bound)
        if found.lost:
            raise ProgramError(
                f"{_name(bound)} has a secret that was shown only once, and cannot be read back. Remove the object, "
                "and let `pulumi up` make the resource."
            )
        record = with_used_remotes(new, bound).adopted(encode_result(new.key, declared.step, found.result))
        live = self._as_it_is(declared, record._replace(adoption_pending=False), bound)
        self._ledger.put(self._with_its_mark(live, found, bound))

    def _find(self, bound: BoundStep) -> Found[Any]:
        step: Any = bound.step
        name = type(step).__name__
        found: Found[Any] | None
        if has_method(type(step), "find_existing", arguments=1):
            found = self._ask(bound, step.find_existing)
            if found is not None and not isinstance(found, Found):
                raise ProgramError(f"{name}.find_existing must return Found(result) or None.")
        elif bound.can.find:
            found = self._lookups.find(bound)
        elif bound.can.read and result_shape(type(step)).hint in (None, type(None)):
            found = Found(None)  # `read` needs nothing more, and tells whether it is there
        else:
            raise ProgramError(f"{name} has no way to look for its object. Give it find, or find_existing.")
        if found is None:
            raise _missing(bound)
        return found

    def _as_it_is(self, declared: Declared, record: Record, bound: BoundStep) -> Record:
        """With its live fields, so that the next plan shows where they differ from the step's."""
        step, name = declared.step, type(declared.step).__name__
        if not declared.can.read and record.fields.keys() - set(step.identity):
            raise ProgramError(f"{name} has no way to learn what its object holds now. Give it read.")
        live = self._lookups.read(record, adopting=True)
        if live is None:
            raise _missing(bound)
        if step._saga_overwrites_unseen() and same(live.fields, record.fields):
            raise ProgramError(
                f"{_name(bound)} has a secret that can be neither read back nor updated. Have from_id leave the "
                "object out. Then remove it and declare it, so that `pulumi up` makes it again."
            )
        if self._matcher.action_for_fields(declared, live) in (Action.REPLACE, Action.RECREATE):
            raise ProgramError(
                f"{_name(bound)} differs in {', '.join(differing_fields(record, live))}, so the next `pulumi up` would "
                "delete it and make another. Make the object and what from_id returns agree."
            )
        return live if live.locator else self._lookups.located(live)

    def _with_its_mark(self, record: Record, found: Found[Any], bound: BoundStep) -> Record:
        """A mark that is taken over becomes the record's key, so the object is guarded as one that it made."""
        step: Any = bound.step
        mark = None
        if has_method(type(step), "mark_on", arguments=2):
            mark = self._ask(bound, lambda ctx: step.mark_on(ctx, found.result))
        if not (isinstance(mark, str) and _MARK.fullmatch(mark)) or mark == record.idempotency_key:
            return record._replace(marked=record.marked and found.ours is True)
        stack = self._caller.host.stack
        stack.read_state()
        if maker := stack.maker_of(mark):
            raise with_cause(_ANOTHERS, ClashError(f"{_name(bound)} is managed by {maker} already. {_IMPORT_ANEW}"))
        if not self._take_over:
            message = (
                f"{_name(bound)} has the ownership mark of another resource, which would go on changing it and "
                "delete it one day. If that resource is still in a stack, remove it there with `pulumi state delete`, "
                f"which leaves its objects. Once it is in none, import again with {TAKE_OVER} before the id."
            )
            raise with_cause(_ANOTHERS, ClashError(message))
        return self._lookups.with_mark_checked(record._replace(token=mark))

    def _ask(self, bound: BoundStep, hook: Callable[[Context], Any]) -> Any:
        self._caller.clock.check()
        return self._caller.retry(bound, lambda: self._caller.run_hook(bound, hook), after_lost_reply=True)


class _SagaReader(_Reader):
    def open_draft(self, key: str, draft: Draft[Any], options: Options) -> "_DraftReader":
        self._progress.open_draft(draft)
        (record,) = self._record_all({key: draft}, options, as_draft=True)
        return _DraftReader(self, draft, record)

    def begin_temporary(self, key: str, step: Step[Any], options: Options) -> None:
        self._ledger.put(self._matcher.claim_temporary(self._matcher.declarations.add_temporary(key, step, options)))

    def end_temporary(self, key: str) -> None:
        del self._progress.temporaries[key]

    def commit(self) -> None:
        self._progress.commit()

    def refuse_what_others_hold(self) -> None:
        """Many objects have no mark, but the stack's state tells of its own."""
        stack = self._caller.host.stack
        stack.read_state()
        for record in self._ledger.ordered():
            if not abilities_of_record(record).undo:
                continue
            hold = stack.hold_on(Clues(record, self._ledger), parent_is_held=False)
            if hold is None or (self._take_over and not hold.is_certain):
                continue
            message = (
                f"The object of {record.key} {'is' if hold.is_certain else 'may be'} managed by {hold.urn} already. "
                + _IMPORT_ANEW
            )
            if not hold.is_certain:
                message += f" If it is another object, import again with {TAKE_OVER} before the id."
            raise with_cause(_ANOTHERS, ClashError(message))


class _DraftReader(_Reader):
    def __init__(self, saga: _SagaReader, draft: Draft[Any], record: Record) -> None:
        super().__init__(
            saga._ledger.with_records(()),
            saga._caller,
            saga._outcome,
            saga._progress,
            take_over=saga._take_over,
            draft=lambda: (draft, result_of(record)),
        )
        self._saga = saga
        self._draft = record

    def close(self) -> Any:
        self._progress.close_draft()
        return result_of(self._saga._ledger.put(self._draft._replace(children=tuple(self._ledger.renumbered()))))


def _name(bound: BoundStep) -> str:
    return one_line(describe(bound.step), 200)


def _missing(bound: BoundStep) -> RefusedError:
    message = (
        f"{_name(bound)} was not found, and an import makes nothing. Check the id and the connection's settings, or "
        "make that object first. A step whose find sees only what it made itself needs find_existing."
    )
    return with_cause(NAMES_NOTHING, RefusedError(message))
