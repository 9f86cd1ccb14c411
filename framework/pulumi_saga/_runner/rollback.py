"""Plays the undo log backwards."""

from functools import partial

from pulumi_saga._errors import DoubtError
from pulumi_saga._ledger.ledger import Change, Record, new_token
from pulumi_saga._model.step import Draft, Probe
from pulumi_saga._runner.outcome import Job, siblings
from pulumi_saga._runner.remote import Remote, clash
from pulumi_saga._runner.stored import same, step_of


class Rollback:
    def __init__(self, remote: Remote) -> None:
        self._remote = remote
        self._ledger = remote.ledger
        new = (self._ledger.records.get(change.id) for change in self._ledger.log.values() if change.before is None)
        self._takes_along = {r.id for r in new if r and not r.borrowed and step_of(r).supports("undo")}

    def run(self) -> None:
        """Raises `Stop` at the first change that cannot be taken back, leaving it and the earlier ones in the log."""
        self._remote.caller.rolling_back = True
        log = []
        for position, change in reversed(list(self._ledger.log.items())):
            if record := self._ledger.records.get(change.id, change.before):
                log.append((position, change, record))
            else:
                # Gone and, so far as this entry knows, never there. An entry that follows may bring it back.
                log.append((position, change, Record(change.id, "", "", {})))
        for batch, parallel in siblings(log, lambda entry: entry[2]):
            jobs = [Job("roll back", r.key, partial(self._take_back, n, change, r.key)) for n, change, r in batch]
            # The two halves of a `delete_first` change share a name, so they cannot run side by side.
            alone = any(change.before and change.id not in self._ledger.records for _, change, _ in batch)
            self._remote.outcome.run(jobs, 1 if alone else parallel, try_all=True)

    def _take_back(self, position: int, change: Change, key: str) -> None:
        try:
            did = self._restore(change.before, change.suspect) if change.before else self._undo(change.id)
        except DoubtError:
            did = "in doubt"
        if did:
            self._remote.outcome.rollback.append(f"{key}: {did}")
        self._ledger.restored(position)

    def _undo(self, id: str) -> str | None:
        record = self._ledger.records.get(id)
        if record is None:
            return None
        step = step_of(record)
        if record.borrowed or isinstance(step, Probe):
            self._ledger.drop(record)
            return "given back, not deleted" if record.borrowed and step.supports("undo") else None
        if parent := next((a for a in self._ledger.ancestors(record) if a.id in self._takes_along), None):
            return f"goes with {parent.key}"
        if record := self._remote.settle(id):
            self._remote.remove(record)
        if isinstance(step, Draft):
            return "draft dropped" if step.supports("undo") else "draft abandoned"
        if record is None:
            return "nothing to undo"
        return "undone" if step.supports("undo") else f"left as it is, since {type(step).__name__} has no undo"

    def _restore(self, before: Record, suspect: bool) -> str | None:
        step = step_of(before)
        if isinstance(step, Probe):
            self._ledger.put(before)
            return None
        if suspect and (record := self._ledger.records.get(before.id)):
            self._ledger.put(record._replace(mark=record.mark or "check"))
        record, did = self._remote.settle(before.id), None
        if record is None:
            return self._make_again(before)
        if not isinstance(step, Draft) and (record.other is not None or not same(record.fields, before.fields)):
            if not (step.supports("update") or step.supports("idempotent")):
                before = before._replace(fields=record.fields)  # drift that a read saw; this run did not cause it
            else:
                record, did = self._remote.change(record, before.fields), "restored"
                self._remote.wait(record)
        children = before.children if same(record.result, before.result) else record.children
        clean = before._replace(mark=None, other=None, update_token=None)
        self._ledger.put(clean._replace(result=record.result, token=record.token, children=children))
        return did

    def _make_again(self, before: Record) -> str | None:
        orphaned = before.within is not None and before.within not in self._ledger.records
        if before.borrowed or orphaned or isinstance(step_of(before), Draft):
            return None
        record = before._replace(token=new_token(), other=None, update_token=None)
        site = self._remote.site(record)
        if self._remote.find(site):
            raise clash(site.step)
        self._remote.wait(self._remote.make(record, site))
        return "made again, without whatever data it held"
