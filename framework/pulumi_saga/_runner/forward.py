"""Runs the steps as they are named, logging each change, and cleans up what is no longer named."""

from functools import partial
from typing import Any

from pulumi_saga._codec.secrets import one_line
from pulumi_saga._errors import ProgramError
from pulumi_saga._ledger.ledger import Record
from pulumi_saga._model.saga import Options
from pulumi_saga._model.step import Draft, Found, Probe, Step
from pulumi_saga._runner.claims import Action, Claims, Named, Rules
from pulumi_saga._runner.outcome import Job, Stop, siblings
from pulumi_saga._runner.remote import Remote, clash, ledger_of
from pulumi_saga._runner.stored import encode_result, result_of, same, step_of

_VERBS = {"keep": "wait for", "make": "create", "replace": "create", "update": "update", "recreate": "recreate"}


class Forward:
    def __init__(self, remote: Remote, rules: Rules, *, resumed: bool, in_draft: bool = False) -> None:
        self.remote = remote
        self.ledger = remote.ledger
        self.rules = rules
        self.claims = Claims(remote.ledger, rules, in_draft=in_draft)
        self._resumed, self._in_draft = resumed, in_draft
        self._unsuspected = remote.ledger.ordered()
        self._adopted: list[Record] = []

    def name(self, steps: dict[str, Step[Any]], options: Options) -> list[Any]:
        self._go_on()
        named = self.claims.name(steps, options)
        decided = [(one, *self._decide(one)) for one in named]
        if any(action != "keep" and not isinstance(one.step, Probe) for one, _, action in decided):
            self._before_change()
            self.rules.changed = True
        jobs = [job for one, record, action in decided if (job := self._claim(one, record, action))]
        alone = any(action == "recreate" for _, _, action in decided)
        self.remote.outcome.run(jobs, 1 if alone else options.parallel)
        records = [self.ledger.records[self.claims.ids[key]] for key in steps]
        self.rules.count(size=len(repr([record.result for record in records])))
        return [result_of(record) for record in records]

    def open_draft(self, key: str, draft: Draft[Any], options: Options) -> "Staging":
        self._go_on()
        self.rules.open_draft(draft)
        (named,) = self.claims.name({key: draft}, options, draft=True)
        return Staging(self, named, *self._decide(named))

    def close_draft(self) -> Any:
        raise AssertionError("only a draft's block ends")

    def commit(self) -> None:
        self._go_on()
        self.rules.commit()
        for record in self.ledger.ordered():
            if record.borrowed and self.claims.is_claimed(record):
                self.ledger.put(record._replace(borrowed=False))
        self.ledger.commit()
        self.remote.outcome.committed = True

    def clean_up(self) -> None:
        """Remove what was not named, last first."""
        unclaimed = self._sparing_adopted(self.claims.unclaimed())
        takes_along = {record.id for record in unclaimed if _takes_children_along(record)}
        going = [r for r in reversed(unclaimed) if not any(a.id in takes_along for a in self.ledger.ancestors(r))]
        if any(step_of(record).supports("undo") for record in going):
            self._before_change()
        for batch, parallel in siblings(going, lambda record: record):
            jobs = [Job("delete", record.key, partial(self._discard, record)) for record in batch]
            self.remote.outcome.run(jobs, parallel, try_all=True)

    def remember(self, id: str, *, suspect: bool = False) -> None:
        if not self.rules.committed:
            self.ledger.remember(id, suspect=suspect)

    def keep(self, named: Named, record: Record) -> Record:
        self.remember(record.id)
        return self.ledger.put(self.claims.take(named, record))

    def _before_change(self) -> None:
        """A draft forks here."""

    def _sparing_adopted(self, unclaimed: list[Record]) -> list[Record]:
        """When a resource is renamed with no alias, the new one adopts the objects, and then the old one is deleted."""
        caller = self.remote.caller
        urn, adopted = caller.host.urn, caller.host.adopted
        for index, record in enumerate(unclaimed if adopted and not self._in_draft else ()):
            if (owner := adopted.get(caller.fingerprint(record), urn)) != urn:
                caller.host.log("warn", f"{record.key} is not deleted: {owner} has just adopted it.")
                unclaimed[index] = record._replace(retain=True)
        if self._adopted and not self._in_draft:
            adopted.update((caller.fingerprint(record), urn) for record in self._adopted)
            caller.host.log("info", one_line(f"Adopted: {', '.join(record.key for record in self._adopted)}"))
        return unclaimed

    def _go_on(self) -> None:
        if self.remote.outcome.failures:
            raise Stop

    def _decide(self, named: Named) -> tuple[Record | None, Action]:
        moved = self._has_moved(named)
        while (record := self.claims.match(named, any_parent=moved)) and record.mark and record.other is None:
            self.remote.outcome.run([Job("check", record.key, partial(self.remote.settle, record.id))])
        return record, self.claims.action(named, record)

    def _has_moved(self, named: Named) -> bool:
        """A step within a replaced parent is done again, unless its name finds the very object that it has."""
        can_tell = named.wanted.within and named.step.identity and named.step.supports("find")
        if not can_tell or self.claims.match(named):
            return False
        found: list[Found[Any] | None] = []
        if record := self.claims.match(named, any_parent=True):
            site = self.remote.site(record, named.step)
            self.remote.outcome.run([Job("check", site.key, lambda: found.append(self.remote.find(site)))])
        return any(one and one.ours is not False for one in found)

    def _claim(self, named: Named, record: Record | None, action: Action) -> Job | None:
        key, fields = named.wanted.key, named.wanted.fields
        if isinstance(named.step, Probe):
            taken = self.keep(named, record) if record else self.claims.take(named, None)
            due = action != "keep" or self.rules.changed
            return Job("run", key, partial(self._probe, named, taken._replace(fields=fields))) if due else None
        if record is None or action == "replace":
            work = partial(self._make, named, self.claims.take(named, None))
        elif action == "recreate":
            work = partial(self._recreate, named, self.claims.take(named, None), record)
        elif action == "update":
            work = partial(self._update, named, self.keep(named, record))
        else:
            record = self.keep(named, record)
            if not self._resumed:
                return None
            work = partial(self.remote.wait, record)  # the last run may have stopped while waiting
        return Job(_VERBS[action], key, work)

    def _probe(self, named: Named, record: Record) -> None:
        site = self.remote.site(record, named.step)
        result = encode_result(record.key, named.step, self.remote.caller.call(site, "do"))
        if record.id not in self.ledger.records:
            self.remember(record.id)
        self.ledger.put(record._replace(result=result))

    def _make(self, named: Named, record: Record) -> None:
        site = self.remote.site(record, named.step)
        # Look before marking: rollback removes whatever a marked record finds.
        if found := self.remote.find(site):
            if not (named.adopt or found.ours):
                raise clash(named.step)
            if not (found.ours and found.lost):
                return self._adopt(named, record, found)
            self.remote.caller.call(site, "undo", found.result)
        self.remember(record.id)
        return self.remote.wait(self.remote.make(record, site), named.step)

    def _adopt(self, named: Named, record: Record, found: Found[Any]) -> None:
        step, name = named.step, type(named.step).__name__
        if found.lost:
            raise ProgramError(f"{record.key} cannot be adopted: its secret was shown only once. Remove the object.")
        if not step.supports("read") and record.fields.keys() - set(step.identity):
            raise ProgramError(f"{record.key} cannot be adopted: {name} has no read, to learn what it holds now.")
        borrowed = record._replace(result=encode_result(record.key, step, found.result), borrowed=True)
        live = self.remote.read(borrowed, adopting=True)
        if live is None:
            raise ProgramError(f"{record.key} cannot be adopted: {name}.find sees it, but read says that it is gone.")
        differs = not same(live.fields, record.fields)
        if differs and self.claims.action(named, live) != "update":
            raise ProgramError(
                f"{record.key} cannot be adopted: it differs, and {name} has no update. Make them agree."
            )
        self.remember(record.id)
        live = self.ledger.put(live._replace(borrowed=not self.rules.committed))
        if named.adopt:
            self._adopted.append(live)
        if differs:
            self.remember(record.id)
            live = self.remote.change(live, record.fields)
        self.remote.wait(live, step)

    def _update(self, named: Named, record: Record) -> None:
        self.remote.wait(self.remote.change(record, named.wanted.fields), named.step)

    def _recreate(self, named: Named, record: Record, old: Record) -> None:
        # Whatever came after the old object may vanish with it. Logged last first, it is restored after it.
        while self._unsuspected and self._unsuspected[-1].rank > old.rank:
            later = self.ledger.records.get(self._unsuspected.pop().id)
            if later and not self.claims.is_claimed(later):
                self.remember(later.id, suspect=True)
                self.ledger.put(later._replace(mark=later.mark or "check"))
        self.remember(old.id)
        self.remote.remove(self.ledger.records[old.id])
        self._make(named, record)

    def _discard(self, record: Record) -> None:
        kept = record.retain or record.borrowed or self.claims.is_named(record)
        if kept:
            self.ledger.drop(record)
        elif settled := self.remote.settle(record.id):
            self.remote.remove(settled)


def _takes_children_along(record: Record) -> bool:
    """Whether what is within it needs no call of its own, because it stays or goes with this record's object."""
    step = step_of(record)
    return record.retain or (not record.borrowed and (isinstance(step, Draft) or step.supports("undo")))


class Staging(Forward):
    """Runs the children of a draft. They stay out of the ledger until the block ends, and are never rolled back."""

    def __init__(self, outer: Forward, named: Named, base: Record | None, action: Action) -> None:
        children = ledger_of(base.children if base else ())
        remote = Remote(children, outer.remote.caller, outer.remote.outcome, self._draft)
        super().__init__(remote, outer.rules, resumed=False, in_draft=True)
        self._outer, self._named, self._base = outer, named, base
        self._forked: Record | None = None
        if action != "keep":
            self._before_change()

    def close_draft(self) -> Any:
        self._go_on()
        self.clean_up()
        self.ledger.renumber()
        self.rules.drafting = False
        record = self._forked or self._outer.keep(self._named, self._current())
        return result_of(self._outer.ledger.put(record._replace(mark=None, children=tuple(self.ledger.ordered()))))

    def _before_change(self) -> None:
        if self._forked is None:
            self.rules.changed = True
            self.remote.outcome.run([Job("fork" if self._base else "create", self._named.wanted.key, self._fork)])

    def _fork(self) -> None:
        outer = self._outer
        record = outer.claims.take(self._named, None)
        call = ("fork", result_of(self._base)) if self._base else ("do",)
        outer.remember(record.id)
        self._forked = outer.remote.make(record, outer.remote.site(record, self._named.step), *call)
        outer.remote.wait(self._forked, self._named.step)

    def _current(self) -> Record:
        record = self._forked or self._base
        assert record is not None  # a draft with no base is made when its block opens
        return record

    def _draft(self) -> tuple[Step[Any], Any]:
        return self._named.step, result_of(self._current())
