"""Plays the undo log backwards."""

from collections.abc import Callable, Collection
from functools import partial

from pulumi_saga._codec.values import same
from pulumi_saga._errors import DoubtError, ProgramError
from pulumi_saga._ledger.departure import Departure, departure_of
from pulumi_saga._ledger.disposal import Circumstances, Fate
from pulumi_saga._ledger.holders import Hold
from pulumi_saga._ledger.ledger import Ledger, LogEntry
from pulumi_saga._ledger.links import reordered
from pulumi_saga._ledger.record import Fields, Origin, Record, Role
from pulumi_saga._ledger.steps import abilities_of_record, differing_fields, result_of, step_of
from pulumi_saga._runner.declarations import identity_of
from pulumi_saga._runner.guards import holder_name
from pulumi_saga._runner.jobs import Job, run_in_order
from pulumi_saga._runner.outcome import Reversal, RolledBack
from pulumi_saga._runner.transitions import Transitions, conflict


class Rollback:
    def __init__(self, transitions: Transitions) -> None:
        self._transitions = transitions
        self._ledger = transitions.ledger
        self._added = _added_records(self._ledger)
        self._with_parent: dict[int, str] = {}  # the ids of the records that wait for their parent, by position
        known = [*self._ledger.ordered(), *(entry.before for entry in self._ledger.log.values() if entry.before)]
        self._highest_rank = max((record.rank for record in known), default=0)
        self._departure = Departure([], {}, {}, {})

    def run(self, declared: Callable[[], Collection[str]] = frozenset) -> None:
        """Raises `Stop` at the first change that cannot be taken back, leaving it and the earlier ones in the log.

        `declared` gives the ids of the records that the program declares.
        """
        self._transitions.caller.rolling_back = True
        self._departure = self._decide(declared)
        jobs: list[tuple[str | None, Job]] = []
        for position, entry in reversed(list(self._ledger.log.items())):
            record = self._ledger.records.get(entry.id) or entry.before or self._added.get(entry.id)
            if record is None:
                self._ledger.restored(position)  # the create was turned down
                continue
            # The two halves of a `delete_first` change share a name, so they cannot run side by side.
            was_deleted = entry.id not in self._ledger.records
            job = Job("roll back", record, partial(self._take_back, position, entry, record.key), was_deleted)
            jobs.append((None if entry.before else entry.id, job))
        try:
            in_order = reordered(jobs, self._departure.postponed)
            temporaries = self._transitions.caller.temporaries
            run_in_order(self._transitions.outcome, in_order, temporaries, try_all_siblings=True)
        finally:
            for position, id in self._with_parent.items():
                if id not in self._ledger.records:
                    self._ledger.restored(position)

    def restore_only(self, ids: Collection[str]) -> None:
        """Put back as they were the objects that outlive their records. What is gone stays gone."""

        def restore(position: int, entry: LogEntry) -> None:
            if self._transitions.verify(entry.id):
                self._take_back(position, entry, self._ledger.records[entry.id].key)

        jobs = []
        for position, entry in reversed(list(self._ledger.log.items())):
            if entry.id in ids and entry.before and not entry.suspect:
                jobs.append(Job("roll back", entry.before, partial(restore, position, entry)))
        self._transitions.caller.rolling_back = True
        run_in_order(self._transitions.outcome, jobs, self._transitions.caller.temporaries)
        self._transitions.caller.rolling_back = False

    def _decide(self, declared: Callable[[], Collection[str]]) -> Departure:
        leaving = self._added
        # A child that was done again in a new parent shares its name with the old one, which `undo` might hit.
        children = [record for record in leaving.values() if record.within in leaving]
        staying = [record for record in self._ledger.ordered() if record.id not in leaving] if children else []
        names = {identity_of(record) for record in staying if abilities_of_record(record).has_name}
        made_parents = {id for id, record in leaving.items() if not record.adoption_pending}
        redone = {child.id for child in children if child.within in made_parents and identity_of(child) in names}

        circumstances = Circumstances(rolling_back=True, still_declared=redone)
        stack = self._transitions.caller.host.stack
        if any(record.origin is Origin.BLIND and abilities_of_record(record).undo for record in leaving.values()):
            stack.read_state()  # it may have overwritten the object of a resource that the engine has not shown yet
        return departure_of(list(leaving.values()), self._ledger, stack, circumstances, declared)

    def _take_back(self, position: int, entry: LogEntry, key: str) -> None:
        try:
            if entry.before is None:
                done = self._remove(key, entry.id)
            elif entry.relabelled:
                done = None
                self._relabel(entry.before)
            else:
                done = self._restore(key, entry.before, entry.suspect)
        except DoubtError:
            done = RolledBack(key, Reversal.IN_DOUBT)
        if done:
            self._transitions.outcome.rollback.append(done)
        if done and done.how is Reversal.GONE_WITH_PARENT:
            self._with_parent[position] = entry.id
            # Its parent and what it uses may yet get back the ranks of an earlier run. It must stay after them.
            self._ledger.put(self._ledger.records[entry.id]._replace(rank=self._highest_rank + 1 + position))
        else:
            self._ledger.restored(position)

    def _remove(self, key: str, id: str) -> RolledBack | None:
        """Take back a record that the run added."""
        record = self._ledger.records.get(id)
        if record is None:
            return None
        can = abilities_of_record(record)
        if record.role is Role.TEMPORARY and any(id in opening.needs for opening in self._ledger.openings()):
            return None  # one inside it could not be undone, and the next try needs this
        if can.is_probe:
            self._ledger.drop(record)
            return None
        fate = self._departure.fates[id]
        if fate is Fate.STILL_HELD:
            return self._spare(record, self._departure.holds[id])
        existed = self._transitions.dispose(record, fate)
        if fate is Fate.STILL_DECLARED:
            return RolledBack(key, Reversal.STILL_HELD, key)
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

    def _spare(self, record: Record, hold: Hold) -> RolledBack:
        """Its create may have overwritten the object of another record, which then gets its own fields back."""
        holder = None if hold.urn else self._transitions.verify(hold.holder.id)
        if holder and abilities_of_record(holder).change_in_place:
            name = step_of(holder).identity
            written = {field: record.fields.get(field, value) for field, value in holder.fields.items()}
            written |= {field: holder.fields[field] for field in name if field in holder.fields}
            if not same(written, holder.fields):
                leaving = written if _loads(holder, written) else holder.fields
                self._transitions.revert(holder, holder.fields, leaving=leaving)
        self._ledger.drop(record)
        is_settled = hold.is_certain and hold.urn is None
        return RolledBack(record.key, Reversal.STILL_HELD if is_settled else Reversal.MAY_BE_HELD, holder_name(hold))

    def _relabel(self, before: Record) -> None:
        """Give a record that another step took over its old class and key."""
        record = self._ledger.records.get(before.id)
        if record is None:
            return
        restored = before._replace(result=record.result, token=record.token)
        try:
            result_of(restored)
        except ProgramError:
            restored = before._replace(token=record.token)  # the two classes have different types of result
        self._ledger.put(restored)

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

        was_renewed = can.expires and before.result != record.result and same(before.fields, record.fields)
        done = RolledBack(key, Reversal.STAYS_RESENT) if was_renewed or (before.redo and not record.redo) else None
        may_differ = record.other_fields is not None or not can.only_records(differing_fields(before, record))
        if may_differ and not can.is_draft:
            if can.change_in_place:
                # Until the update lands it may use the old objects or the new, and its old place is after both.
                record = self._ledger.put(record._replace(rank=max(record.rank, before.rank)))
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
        if self._transitions.find_before_create(record, bound):
            raise conflict(bound)
        self._transitions.wait(self._transitions.create(record, bound))
        return RolledBack(key, Reversal.MADE_AGAIN)


def _loads(record: Record, fields: Fields) -> bool:
    try:
        step_of(record, fields)
    except ProgramError:
        return False
    return True


def _added_records(ledger: Ledger) -> dict[str, Record]:
    """The records that the log added, each as it will be once the later entries have been taken back.

    Each is ranked by its place in the log, which is the order of a rollback. The log may span several runs.
    """
    restored = dict(ledger.records)
    added = {}
    for position, entry in reversed(ledger.log.items()):
        if entry.before:
            restored[entry.id] = entry.before
        elif entry.id in restored:
            added[entry.id] = restored[entry.id]._replace(rank=position)
    return added
