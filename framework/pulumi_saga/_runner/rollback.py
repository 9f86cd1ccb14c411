"""Plays the undo log backwards."""

from functools import partial

from pulumi_saga._codec.values import same
from pulumi_saga._errors import DoubtError
from pulumi_saga._ledger.disposal import Circumstances, Fate, fates_of
from pulumi_saga._ledger.ledger import Ledger, LogEntry
from pulumi_saga._ledger.record import Record
from pulumi_saga._ledger.steps import abilities_of_record, step_of
from pulumi_saga._runner.jobs import Job, run_in_order
from pulumi_saga._runner.outcome import Reversal, RolledBack
from pulumi_saga._runner.transitions import Transitions, conflict


class Rollback:
    def __init__(self, transitions: Transitions) -> None:
        self._transitions = transitions
        self._ledger = transitions.ledger
        self._added = _added_records(self._ledger)
        self._fates = fates_of(self._added.values(), Circumstances(rolling_back=True))

    def run(self) -> None:
        """Raises `Stop` at the first change that cannot be taken back, leaving it and the earlier ones in the log."""
        self._transitions.caller.rolling_back = True
        jobs = []
        for position, entry in reversed(list(self._ledger.log.items())):
            record = self._ledger.records.get(entry.id) or entry.before or self._added.get(entry.id)
            if record is None:
                self._ledger.restored(position)  # the create was turned down
                continue
            # The two halves of a `delete_first` change share a name, so they cannot run side by side.
            was_deleted = entry.id not in self._ledger.records
            jobs.append(Job("roll back", record, partial(self._take_back, position, entry, record.key), was_deleted))
        run_in_order(self._transitions.outcome, jobs, try_all_siblings=True)

    def _take_back(self, position: int, entry: LogEntry, key: str) -> None:
        try:
            done = self._restore(key, entry.before, entry.suspect) if entry.before else self._remove(key, entry.id)
        except DoubtError:
            done = RolledBack(key, Reversal.IN_DOUBT)
        if done:
            self._transitions.outcome.rollback.append(done)
        self._ledger.restored(position)

    def _remove(self, key: str, id: str) -> RolledBack | None:
        """Take back a record that the run added."""
        record = self._ledger.records.get(id)
        if record is None:
            return None
        can = abilities_of_record(record)
        if can.is_probe:
            self._ledger.drop(record)
            return None
        fate = self._fates[id]
        existed = self._transitions.dispose(record, fate)
        if fate is Fate.GONE_WITH_PARENT:
            parent_id = self._added[id].within
            assert parent_id
            return RolledBack(key, Reversal.GONE_WITH_PARENT, self._added[parent_id].key)
        if fate is Fate.GIVEN_BACK:
            return RolledBack(key, Reversal.GIVEN_BACK) if can.undo else None
        if can.is_draft:
            return RolledBack(key, Reversal.DRAFT_DROPPED if can.undo else Reversal.DRAFT_ABANDONED)
        if not existed:
            return RolledBack(key, Reversal.NOTHING_TO_UNDO)
        if fate is Fate.NO_UNDO:
            return RolledBack(key, Reversal.NO_UNDO, type(step_of(record)).__name__)
        return RolledBack(key, Reversal.UNDONE)

    def _restore(self, key: str, before: Record, suspect: bool) -> RolledBack | None:
        """Bring a record back to how it was before the run touched it."""
        can = abilities_of_record(before)
        if can.is_probe:
            self._ledger.put(before)
            return None
        if suspect:
            self._ledger.distrust(before.id)
        record = self._transitions.verify(before.id)
        if record is None:
            return self._make_again(key, before)

        done = None
        may_differ = record.other_fields is not None or not same(record.fields, before.fields)
        if may_differ and not can.is_draft:
            if can.change_in_place:
                record = self._transitions.update(record, before.fields)
                self._transitions.wait(record)
                done = RolledBack(key, Reversal.RESTORED)
            else:
                before = before._replace(fields=record.fields)  # drift that a read saw; this run did not cause it
        if not same(record.result, before.result):
            before = before._replace(children=record.children)  # a read has found another draft in its place
        self._ledger.put(record.restored(before))
        return done

    def _make_again(self, key: str, before: Record) -> RolledBack | None:
        parent_is_gone = before.within is not None and before.within not in self._ledger.records
        if before.adoption_pending or parent_is_gone or abilities_of_record(before).is_draft:
            return None
        record = before.begin_create_again()
        bound = self._transitions.lookups.bind(record)
        if self._transitions.lookups.find(bound):
            raise conflict(bound.step)
        self._transitions.wait(self._transitions.create(record, bound))
        return RolledBack(key, Reversal.MADE_AGAIN)


def _added_records(ledger: Ledger) -> dict[str, Record]:
    """The records that the log added, each as it will be once the later entries have been taken back."""
    restored = dict(ledger.records)
    added = {}
    for entry in reversed(ledger.log.values()):
        if entry.before:
            restored[entry.id] = entry.before
        elif entry.id in restored:
            added[entry.id] = restored[entry.id]
    return added
