"""The calls that change one record's object, and what follows when the reply to one is lost.

For each change, the record enters its "being changed" state, the journal saves that, and the call is sent. Then:

- It succeeds: the record is certain again.
- Every attempt is turned down: nothing happened, so the record goes back to what it was.
- The reply to an attempt is lost: `update` and `undo` are safe to repeat, and are sent again. A create is sent again
  only if `find` does not see its object, or if it is idempotent.
- The outcome is still unknown when the attempts run out, a hook has a bug, or the process is killed: the record stays
  in that state until `verify` finds out, in the rollback or at the start of the next run.

Where the step has a `lag`, no look settles anything until it sees the write, or the lag has passed.
"""

from typing import Any

from pulumi_saga._codec.secrets import one_line
from pulumi_saga._codec.values import same
from pulumi_saga._errors import (
    Abandoned,
    ClashError,
    DeadlineError,
    DoubtError,
    JournalError,
    ProgramError,
    RefusedError,
    TransientError,
    UncertainError,
)
from pulumi_saga._ledger.disposal import Fate
from pulumi_saga._ledger.ledger import Ledger
from pulumi_saga._ledger.record import Fields, Record, State, new_token
from pulumi_saga._ledger.steps import abilities_of_record, describe, encode_result, result_of, step_of
from pulumi_saga._model.step import Found
from pulumi_saga._runner.calls import Caller
from pulumi_saga._runner.host import BoundStep, Hook
from pulumi_saga._runner.jobs import Stop
from pulumi_saga._runner.lookups import CurrentDraft, Lookups, may_be_ours, with_used_remotes
from pulumi_saga._runner.outcome import Outcome, Reversal, RolledBack
from pulumi_saga._runner.resend import distrusted_fields
from pulumi_saga._runner.retry import kind_of


class Transitions:
    def __init__(self, ledger: Ledger, caller: Caller, outcome: Outcome, draft: CurrentDraft = lambda: None) -> None:
        self.ledger = ledger
        self.caller = caller
        self.outcome = outcome
        self.lookups = Lookups(caller, draft)
        self._parent_is_strangers: dict[str, bool] = {}

    # Create

    def find_before_create(self, record: Record, bound: BoundStep) -> Found[Any] | None:
        if not bound.can.lag:
            return self.lookups.find(bound)
        bound.name_held_until = self.caller.lags.delete_shows_by(record, bound.can)
        return self.lookups.find_after_delete(bound, bound.name_held_until)

    def create(self, record: Record, bound: BoundStep, hook: Hook = "do", *args: object) -> Record:
        """For a new record whose object `find` has not seen. Whatever is found from here on is taken to be ours."""
        self.caller.make_temporaries(bound)  # first, so that a kill meanwhile leaves this record in no doubt
        self.ledger.put(record)
        can_resend = bound.can.find or bound.can.resend_blindly
        try:
            result = self.caller.retry(
                bound, lambda: self._attempt_create(record.id, bound, hook, args), after_lost_reply=can_resend
            )
        except BaseException:
            if bound.outcome_unknown:
                self.caller.lags.note_unanswered(record)
            else:
                self.ledger.drop(record)
            raise
        self.caller.made_now.add(record.id)
        record = self._record_created(self.ledger.records[record.id], bound, result)
        if not bound.can.find:
            self.caller.sync()  # the result could not be had again
        return record

    def _attempt_create(self, id: str, bound: BoundStep, hook: Hook, args: tuple[object, ...]) -> Any:
        must_look = bound.outcome_unknown and bound.can.find and not bound.can.idempotent
        if not must_look:
            return self.caller.call_once(bound, hook, *args)
        if found := self._find_after_lost_reply(id, bound):
            return found.result
        try:
            return self.caller.call_once(bound, hook, *args)
        except Exception as error:
            if not isinstance(kind_of(error, bound.step), RefusedError):
                raise
            # The first request may have landed only now, and be what the second collided with.
            if found := self._find_after_lost_reply(id, bound):
                return found.result
            raise

    def _find_after_lost_reply(self, id: str, bound: BoundStep) -> Found[Any] | None:
        found = self.lookups.look_until(bound, bound.lag_ends, lambda: self.lookups.find_once(bound), may_be_ours)
        if found is None:
            return None
        if found.ours is False:
            bound.outcome_unknown = False  # someone else was faster, so our request made nothing
            raise conflict(bound)
        if found.lost:
            self.caller.call_once(bound, "undo", found.result)  # as in `delete_unusable`, but within this attempt
            # A server that remembers idempotency keys would answer the old one with the object just removed.
            bound.token = new_token()
            self.ledger.put(self.ledger.records[id]._replace(token=bound.token))
            self.outwait_delete(bound)
            return None
        return found

    def _record_created(self, record: Record, bound: BoundStep, result: object) -> Record:
        try:
            encoded = encode_result(record.key, bound.step, result)
        except ProgramError:
            self._give_up_unstorable(record, bound, result)
            raise
        if record.remotes_guessed:
            record = record._replace(remotes=dict(bound.used_remotes), remotes_guessed=False)
        record = record.draft_opened(encoded) if bound.can.is_draft else record.created(encoded)
        record = self.ledger.put(self.caller.lags.made(record, bound.can))
        return self.ledger.put(self.lookups.located(record)) if bound.can.locate else record

    def _give_up_unstorable(self, record: Record, bound: BoundStep, result: object) -> None:
        """The result cannot be stored, so this is the last chance to use it."""
        try:
            if bound.can.undo:
                bound.lag_ends = self.caller.lags.from_now(bound.can)
                if bound.can.lag and bound.can.find:
                    self.lookups.find_ours(bound)
                self.delete_unusable(bound, result)
                self.outcome.rollback.append(RolledBack(record.key, Reversal.UNDONE))
        except Abandoned:
            raise
        except BaseException:
            self.outcome.doubts.append(record)
        self.ledger.drop(record)

    # Update

    def update(self, record: Record, wanted: Fields) -> Record:
        """Bring the object to these fields, from whichever fields it has."""
        if record.other_fields is not None:
            if same(wanted, record.fields):
                return self.revert(record, wanted, leaving=record.other_fields)
            if not same(wanted, record.other_fields):
                # A hook may send only what differs, so it needs a known start.
                record = self.revert(record, record.fields, leaving=record.other_fields)
        if self.caller.rolling_back:
            return self.revert(record, wanted, leaving=record.fields)
        token = record.update_token or new_token()  # an update that is sent again keeps its key
        return self._send_update(record, record.begin_update(wanted, token), record.fields, wanted, token)

    def revert(self, record: Record, wanted: Fields, *, leaving: Fields) -> Record:
        return self._send_update(record, record.begin_revert(wanted, leaving=leaving), leaving, wanted, new_token())

    def _send_update(self, before: Record, begun: Record, old: Fields, new: Fields, token: str) -> Record:
        bound = self.lookups.bind(before, new)
        bound.token = token
        if before.redo and bound.can.update and not self.caller.rolling_back:
            bound.redoing = True
            old = distrusted_fields(before._replace(fields=old), self.lookups)
        self.caller.make_temporaries(bound)
        self.ledger.put(begun)
        try:
            if bound.can.update:
                result = self.caller.call(bound, "update", step_of(before, old), result_of(before))
            else:
                result = self.caller.call(bound, "do")
        except BaseException:
            if bound.outcome_unknown:
                self.caller.lags.note_unanswered(before)
            else:
                self.ledger.put(before)
            raise
        try:
            encoded = encode_result(before.key, bound.step, result)
        except ProgramError:
            if not self.caller.rolling_back:
                self.caller.lags.note_unanswered(before)
                raise
            encoded = before.result  # the same mistake that started the rollback must not stop it
        record = with_used_remotes(self.caller.lags.written(begun.updated(new, encoded), bound.can), bound)
        if bound.can.locate:
            record = self.lookups.located(record)
        return self.ledger.put(self.lookups.with_mark_checked(record) if record.marked else record)

    def wait(self, record: Record, bound: BoundStep | None = None) -> None:
        bound = bound or self.lookups.bind(record)
        if bound.can.wait:
            self.caller.wait(bound, result_of(record))

    # Delete

    def dispose(self, record: Record, fate: Fate) -> bool:
        """Carry out the fate of a record that leaves. Returns `False` if its object turns out not to exist."""
        if fate.follows_parent:
            return True
        if fate not in (Fate.DELETED, Fate.NO_UNDO):
            self.ledger.drop(record)
            return True
        # A delete that may not show yet is sent again, which is quicker than finding out.
        current = self.ledger.records.get(record.id)
        is_resent = current is not None and current.state is State.DELETING and abilities_of_record(current).lag
        verified = current if is_resent else self.verify(record.id)
        if verified is None:
            return False
        if fate is Fate.DELETED and self.is_strangers(verified):
            self.ledger.drop(verified)
            return False
        self.delete(verified)
        return True

    def delete(self, record: Record) -> None:
        """Only for a record whose fate is `DELETED` or `NO_UNDO`."""
        bound = self.lookups.bind(record)
        if bound.can.undo:
            self.caller.make_temporaries(bound)
            self._await_object(record, bound)
            self.ledger.put(record.begin_delete())
            try:
                self.caller.call(bound, "undo", result_of(record))
            except BaseException:
                if bound.outcome_unknown:
                    self.caller.lags.note_unanswered(record)
                else:
                    self.ledger.put(record)
                raise
            self.caller.lags.note_deleted(record, bound.can)
        self.ledger.drop(record)

    def _await_object(self, record: Record, bound: BoundStep) -> None:
        """An `undo` takes "not found" for success, so it must not run before the remote shows what was just made."""
        if not self.caller.just_written(bound):
            return
        try:
            could_look = self.lookups.is_there(record) is not None
        except (DeadlineError, JournalError):
            raise
        except Exception:
            could_look = False  # deleting never needed the permission to read
        was_just_made = self.caller.rolling_back or bound.is_temporary
        if not could_look and was_just_made and not bound.can.heeds_lag:
            self.caller.host.status(f"{bound.key}: the remote may lag, so waiting before it is undone")
            self.caller.clock.sleep(bound.lag_ends - self.caller.clock.now())

    def outwait_delete(self, bound: BoundStep) -> None:
        """Before an object is made in the place of one just deleted, which `find` could take for it."""
        if bound.can.lag:
            self.lookups.find_after_delete(bound, self.caller.lags.from_now(bound.can))

    def delete_unusable(self, bound: BoundStep, result: object) -> None:
        """For an object that this resource made and can never use.

        Either a value that is shown only once was lost with the reply, or its result cannot be stored, or it is a
        draft whose block did not end.
        """
        self.caller.call(bound, "undo", result)

    # Verify

    def is_strangers(self, record: Record) -> bool:
        """Whether someone else's object has taken the place of ours, or of what it is within."""
        if record.id in self.caller.made_now:
            return False
        if self.lookups.is_strangers(record):
            return True
        parent = self.ledger.records.get(record.within or "")
        if parent and parent.id not in self._parent_is_strangers:
            self._parent_is_strangers[parent.id] = self.is_strangers(parent)
        return parent is not None and self._parent_is_strangers[parent.id]

    def verify(self, id: str) -> Record | None:
        """Learn what became of a record that is not certain. Returns it, or `None` when its object is not there.

        Only an update whose outcome `read` cannot see stays uncertain.
        """
        record = self.ledger.records.get(id)
        if record is None or record.is_certain:
            return record
        bound = self.lookups.bind(record)
        if record.state is State.CREATING:
            self._verify_create(record, bound)
        elif record.state is State.OPEN_DRAFT:
            self._drop_open_draft(record, bound)
        elif record.state is State.DELETING and not bound.can.read:
            self._finish_delete(record)
        elif record.state is State.DELETING and bound.can.lag and self.lookups.has_gone(record):
            self.ledger.drop(record)
        elif record.other_fields is None:
            self._verify_existence(record, bound)
        elif bound.can.read and self.caller.just_written(bound):
            self._leave_undecided(record, record.other_fields)
        elif bound.can.read:
            self._verify_update(record, record.other_fields)
        return self.ledger.records.get(id)

    def _finish_delete(self, record: Record) -> None:
        """Nothing can tell whether it arrived. If it did, someone else may have taken the name since."""
        if self.is_strangers(record):
            self.ledger.drop(record)
        else:
            self.delete(record)

    def recover(self, id: str) -> None:
        """Verify what an earlier run left. An object that only `find` saw may be half made, or changed since."""
        record = self.ledger.records.get(id)
        was_creating = record is not None and record.state is State.CREATING
        record = self.verify(id)
        if record and was_creating and not record.children:
            bound = self.lookups.bind(record)
            # It was there a moment ago, so a read that misses it proves nothing.
            if bound.can.find and bound.can.read and (live := self.lookups.read(record)):
                self.ledger.put(live)

    def _verify_create(self, record: Record, bound: BoundStep) -> None:
        bound.lag_ends = self.caller.lags.unanswered_shows_by(record, bound.can)
        if bound.can.find:
            found = self.lookups.find_ours(bound)
            if found is None or found.ours is False:
                self.ledger.drop(record)
                return
            if found.lost:
                self.delete_unusable(bound, found.result)
                self.caller.lags.note_deleted(record, bound.can)
                self.ledger.drop(record)
                return
            result = found.result
        elif bound.can.is_draft and bound.can.resend_blindly:
            self.ledger.drop(record)
            return
        elif bound.can.idempotent:
            result = self._resend_create(record, bound)
        else:
            raise self._doubt(record, bound, f"{type(bound.step).__name__} has no find")
        try:
            record = self._record_created(record, bound, result)
        except ProgramError:
            return  # its result cannot be stored, and it has been removed again
        if record.state is State.OPEN_DRAFT:
            self._drop_open_draft(record, bound)

    def _resend_create(self, record: Record, bound: BoundStep) -> Any:
        try:
            return self.caller.call(bound, "do")
        except (Abandoned, Stop, DeadlineError, JournalError):
            raise
        except BaseException as error:
            if isinstance(kind_of(error, bound.step), TransientError | UncertainError):
                raise  # a later run may get through
            raise self._doubt(record, bound, "sending it again failed too") from None

    def _doubt(self, record: Record, bound: BoundStep, why: str) -> DoubtError:
        self.ledger.drop(record)
        self.outcome.doubts.append(record)
        return DoubtError(f"{describe(bound.step)} may have been made, and there is no way to tell: {why}.")

    def _drop_open_draft(self, record: Record, bound: BoundStep) -> None:
        # It stays an open draft meanwhile, so that a run that finds it half deleted does not use it either.
        if bound.can.undo:
            self._await_object(record, self.lookups.bind(record))
            self.delete_unusable(bound, result_of(record))
        self.ledger.drop(record)

    def _verify_existence(self, record: Record, bound: BoundStep) -> None:
        # With no `read`, `find` can still tell that a named object is gone.
        by_name = bound.can.has_name and bound.can.find and not bound.can.read and not bound.can.is_draft
        if by_name and not self.lookups.is_there(record):
            self.ledger.drop(record)
        else:
            self.lookups.refresh(self.ledger, record.verified())

    def _leave_undecided(self, record: Record, other_fields: Fields) -> None:
        """Within the lag, `read` may show either set of fields whatever arrived. The next update is sent regardless."""
        if self.lookups.is_there(record):
            self.ledger.put(record.still_undecided(other_fields))
        else:
            self.ledger.drop(record)

    def _verify_update(self, record: Record, other_fields: Fields) -> None:
        # `read` echoes what it cannot see, such as a password. So it is asked with both sets of fields, and only two
        # equal answers are certain.
        one = self.lookups.read(record)
        other = self.lookups.read(record, other_fields)
        if one is None:
            self.ledger.drop(record)
        elif other is None:
            self.ledger.put(one.still_undecided(other_fields))
        elif same(one.fields, other.fields):
            self.ledger.put(self.lookups.with_mark_checked(one.verified()) if one.marked else one.verified())
        else:
            self.ledger.put(one.still_undecided(other.fields))


def conflict(bound: BoundStep, twin: Record | None = None) -> ClashError:
    """`twin` is a record of this resource that may stand for the object."""
    message = f"{one_line(describe(bound.step), 200)} already exists and was not made by this "
    if twin:
        return ClashError(
            f"{message}step. If it is the object that the step {twin.key} has held so far, say so with "
            f"was={twin.key!r}. Otherwise choose another name, or remove that object."
        )
    message += "resource. "
    if bound.can.lag:
        message += f"If it was deleted in the last {bound.can.lag:g} seconds, the remote may still show it: run again. "
    message += "If you renamed the resource or its class, give it `aliases`. Otherwise choose another name"
    if bound.can.read or vars(bound.step).keys() <= set(bound.step.identity):
        return ClashError(
            f"{message}, remove that object or, where the resource offers that, adopt it (a step does with adopt=True)."
        )
    return ClashError(f"{message}, or remove that object.")
