"""Makes the object of a temporary step just before a call that needs it, and undoes it afterwards.

A temporary step has two kinds of record. Its declaration stays in the ledger, since a refresh or a delete has no
program. An opening stands for the object while that exists, and goes through the states of any record. So the journal
knows of it before it is made, and one that could not be undone stays in state.
"""

import contextlib
import threading
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterator
from functools import partial

from pulumi_saga._codec.secrets import one_line
from pulumi_saga._codec.values import same
from pulumi_saga._errors import ClashError, DeadlineError
from pulumi_saga._ledger.holders import Clues
from pulumi_saga._ledger.record import Record, Role, new_token
from pulumi_saga._ledger.steps import abilities_of_record, describe, step_of
from pulumi_saga._runner.declarations import identity_of
from pulumi_saga._runner.guards import holder_name
from pulumi_saga._runner.jobs import Job, Stop, run_siblings
from pulumi_saga._runner.transitions import Transitions


class Temporaries:
    """For one operation. A failure goes into the outcome, and raises `Stop`."""

    def __init__(self, transitions: Transitions) -> None:
        self._transitions = transitions
        self._ledger = transitions.ledger
        self._caller = transitions.caller
        self._outcome = transitions.outcome
        self._lock = threading.RLock()
        self._open: dict[str, str] = {}  # by the id of the declaration, that of the record that has its object
        self._in_block: list[str] = []
        self._failed: set[str] = set()  # the ids of what could not be made or undone, and is not tried again for now
        self._changes_seen = 0
        self._by_identity: defaultdict[Hashable, set[str]] = defaultdict(set)  # the ids of the records with an object
        self._turns: dict[Hashable, threading.Lock] = {}

    @contextlib.contextmanager
    def always_undone(self) -> Iterator[None]:
        """Around the whole operation. Only the next run can undo them if this one is abandoned."""
        self._caller.temporaries = self
        try:
            yield
            self._caller.clock.restart_for_rollback()  # neither a cancel nor the deadline may leave them open
            self._caller.rolling_back = True
            self._failed.clear()
            self._undo_all()
        finally:
            for turn in self._turns.values():
                turn.release()

    def undo_leftovers(self, as_declared_now: Callable[[], list[Record]] = list) -> None:
        """Those of an earlier run. Their stored fields may be what fails, as when a password has changed since."""
        if self._undo_all():
            return
        if not self._restate(as_declared_now()):
            raise Stop
        self._outcome.failures.clear()
        self._failed.clear()
        if not self._undo_all():
            raise Stop

    def _restate(self, declarations: list[Record]) -> bool:
        """Give the stored records the fields that now name the same object. Returns whether any differed."""
        by_key = {declaration.key: declaration for declaration in declarations}
        needed = [id for opening in self._ledger.openings() for id in (*opening.needs, opening.id)]
        has_changed = False
        for record in [self._ledger.records[id] for id in needed if id in self._ledger.records]:
            now = by_key.get(record.key)
            is_same_object = now and step_of(record).identity and identity_of(now) == identity_of(record)
            if now and is_same_object and not same(now.fields, record.fields):
                self._ledger.put(record._replace(fields=now.fields))
                has_changed = True
        return has_changed

    def block_begins(self, id: str) -> None:
        self.undo_all_but(())  # one that was made for a look may have the fields of the last run
        self._in_block.append(id)

    def block_ends(self, id: str) -> None:
        self._in_block.remove(id)
        self.undo_all_but(())

    def rollback_begins(self) -> None:
        """What is open stays so, since the rollback is likely to need it next."""
        self._in_block.clear()
        self._failed.clear()

    # Making

    def make(self, needs: Collection[str]) -> None:
        """Have the objects of these declarations exist, the outermost first."""
        with self._lock:
            for id in needs:
                declaration = self._ledger.records.get(id)  # `state forget` may have dropped it
                if declaration is None or self._is_open(id):
                    continue
                if id in self._failed:
                    raise Stop
                self._failed.add(id)
                run_siblings(self._outcome, [Job("create", declaration, partial(self._make, declaration))])
                self._failed.remove(id)

    def _is_open(self, id: str) -> bool:
        holder = self._ledger.records.get(self._open.get(id, ""))
        return holder is not None and holder.is_usable

    def _make(self, declaration: Record) -> None:
        for earlier in self._ledger.openings():
            if earlier.source == declaration.id:
                self._undo(earlier)  # it may be half made, half undone, or have run out
        opening = Record(
            new_token(),
            declaration.key,
            declaration.step,
            declaration.fields,
            rank=declaration.rank,
            remotes=declaration.remotes,
            remotes_guessed=declaration.remotes_guessed,
            needs=declaration.needs,
            role=Role.OPENING,
            source=declaration.id,
        )
        bound = self._transitions.lookups.bind(opening)
        if bound.can.has_name:
            if holder := self._own_record_of(opening):
                self._open[declaration.id] = holder.id
                return
            self._await_turn(opening)
        found = self._transitions.find_before_create(opening, bound)
        if found and not found.ours:
            raise ClashError(
                f"{one_line(describe(bound.step), 200)} already exists and was not made by this resource, so it cannot "
                "serve as a temporary step, which is removed afterwards. If another run is using it, run again when "
                "that has ended. Otherwise remove that object, or choose another name."
            )
        self._transitions.wait(self._transitions.create(opening, bound), bound)
        self._open[declaration.id] = opening.id

    def _own_record_of(self, opening: Record) -> Record | None:
        """As when a step that was permanent has just been made temporary. Its object must not be undone here."""
        for record in self._records_named(identity_of(opening)):
            is_elsewhere = self._ledger.left_remotes_of(record) != self._ledger.left_remotes_of(opening)
            if is_elsewhere or opening.source in record.needs:
                continue
            if record.role is Role.OPENING and not (record.is_certain and record.id in self._caller.made_now):
                self._undo(record)  # of another block, and left over
            elif verified := self._transitions.verify(record.id):
                return verified
        return None

    def _records_named(self, identity: Hashable) -> list[Record]:
        records = self._ledger.records
        with self._ledger.lock:
            for id in set(self._ledger.changed[self._changes_seen :]):
                if id in records and records[id].role is not Role.TEMPORARY:
                    self._by_identity[identity_of(records[id])].add(id)
            self._changes_seen = len(self._ledger.changed)
            ids = {id for id in self._by_identity[identity] if id in records and identity_of(records[id]) == identity}
            self._by_identity[identity] = ids
            return [records[id] for id in ids]

    def _await_turn(self, opening: Record) -> None:
        """Pulumi works on several resources at once, and one must not undo the object while another uses it."""
        identity, clock = identity_of(opening), self._caller.clock
        if identity in self._turns:
            return
        turn = self._caller.host.shared.turns.setdefault(identity, threading.Lock())
        give_up_at = clock.now() + clock.wait_budget
        while not turn.acquire(timeout=1):
            self._caller.host.status(f"{opening.key}: waiting for another resource to finish with it")
            clock.check()
            if clock.now() > give_up_at:
                raise DeadlineError(
                    "Time ran out while another resource of the stack was using the same temporary object. If both "
                    "nest the same two temporary steps, nest them in the same order."
                )
        self._turns[identity] = turn

    # Undoing

    def undo_all_but(self, records: Collection[Record]) -> None:
        """Before work on these records, which may remove what the other temporary objects are part of."""
        if not self._open:
            return
        needed = {*self._in_block, *(id for record in records for id in record.needs)}
        if not self._undo_all(but=needed) and not self._caller.rolling_back:
            raise Stop

    def _undo_all(self, *, but: Collection[str] = ()) -> bool:
        """Returns whether that worked. One failure does not keep the others from being undone."""
        has_worked = True
        # Undoing an inner one may make the outer one again, so the ledger is asked each time.
        while spare := [each for each in self._ledger.openings() if self._is_spare(each, but)]:
            has_worked &= self._try_to_undo(spare[-1])
        return has_worked

    def _is_spare(self, opening: Record, needed: Collection[str]) -> bool:
        return opening.source not in needed and opening.id not in self._failed

    def _try_to_undo(self, opening: Record) -> bool:
        was_reported = any(failure.record_id == opening.id for failure in self._outcome.failures)
        reported = len(self._outcome.failures)
        try:
            run_siblings(self._outcome, [Job("undo", opening, partial(self._undo, opening))])
        except Stop:
            self._failed.add(opening.id)
            if was_reported:
                del self._outcome.failures[reported:]
            return False
        return True

    def _lasting_holder_of(self, opening: Record) -> str | None:
        """A step with no `find` may have overwritten an object that is to stay."""
        if opening.locator is None or not abilities_of_record(opening).writes_blind:
            return None
        for record in self._ledger.ordered():
            if record.role is Role.STEP and record.locator == opening.locator:
                return record.key
        stack = self._caller.host.stack
        stack.read_state()
        hold = stack.hold_on(Clues(opening._replace(role=Role.STEP), self._ledger), parent_is_held=False)
        return holder_name(hold) if hold and hold.is_certain and hold.holder.role is Role.STEP else None

    def _undo(self, opening: Record) -> None:
        verified = self._transitions.verify(opening.id)
        if verified and (holder := self._lasting_holder_of(verified)):
            self._caller.log("warn", one_line(f"{opening.key} is not undone, since {holder} holds the same object."))
            self._ledger.drop(verified)
        elif verified:
            self._transitions.delete(verified)
        if turn := self._turns.pop(identity_of(opening), None):
            turn.release()
