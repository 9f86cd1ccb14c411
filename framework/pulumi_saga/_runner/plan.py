"""Says what a run would do, with no remote call. tests/core/test_plan.py holds it to what the run then does."""

import enum
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pulumi_saga._codec.unknowns import PENDING, Inspected
from pulumi_saga._errors import ProgramError
from pulumi_saga._ledger.disposal import Circumstances, Fate, fates_of
from pulumi_saga._ledger.ledger import Ledger
from pulumi_saga._ledger.record import Record
from pulumi_saga._ledger.steps import abilities_of_record, differing_fields, result_of
from pulumi_saga._model.saga import Options, Saga
from pulumi_saga._model.step import Draft, Step
from pulumi_saga._runner.declarations import Declared, Progress
from pulumi_saga._runner.match import Action, Matcher


class Verb(enum.Enum):
    CREATE = enum.auto()
    CREATE_OR_ADOPT = enum.auto()
    UPDATE = enum.auto()
    FORK = enum.auto()
    """A draft is forked because its children change."""
    REPLACE = enum.auto()
    RECREATE = enum.auto()
    MAY_CHANGE = enum.auto()
    PROBE = enum.auto()
    RENAME = enum.auto()
    DELETE = enum.auto()
    DELETE_OLD = enum.auto()
    """The step is made again in a new parent, and its old object goes with the old parent."""
    FORGET = enum.auto()


_VERBS = {
    Action.CREATE: Verb.CREATE,
    Action.UPDATE: Verb.UPDATE,
    Action.REPLACE: Verb.REPLACE,
    Action.RECREATE: Verb.RECREATE,
    Action.UNKNOWN: Verb.MAY_CHANGE,
}


class Planned(NamedTuple):
    verb: Verb
    key: str
    fields: tuple[str, ...] = ()
    """Those that differ."""
    old_key: str = ""


@dataclass
class Plan:
    steps: list[Planned] = field(default_factory=list)
    deleted_first: list[str] = field(default_factory=list)
    bookkeeping: bool = False
    """The ledger changes though no step runs: an order, an option, a dropped probe."""
    complete: bool = True
    """`False` when `steps` looked at a value that is not known until `up`."""
    has_placeholders: bool = False
    returned: Any = None
    """By `steps`."""

    @property
    def changes(self) -> bool:
        return bool(self.steps) or self.bookkeeping or not self.complete


def make_plan(ledger: Ledger, steps: Callable[[Saga], object], progress: Progress, *, unknown_arguments: bool) -> Plan:
    plan = Plan(has_placeholders=unknown_arguments)
    planner = _SagaPlanner(ledger.ordered(), progress, plan, of_draft=False)
    try:
        plan.returned = steps(Saga(planner))
        planner.plan_cleanup()
    except ProgramError:
        raise
    except (Inspected, Exception):
        # A placeholder can trip code that a real value would not, as in `json.dumps`. The run itself will tell.
        if not plan.has_placeholders:
            raise
        plan.complete = False
    return plan


class _Planner:
    def __init__(self, records: Iterable[Record], progress: Progress, plan: Plan, *, of_draft: bool) -> None:
        self._ledger = Ledger(records)  # a copy, which the plan may change
        self._matcher = Matcher(self._ledger, progress, of_draft=of_draft)
        self._progress = progress
        self._plan = plan
        self._will_change = False
        self._may_change = False
        self._last_kept_rank = float("-inf")
        self._superseded: set[str] = set()
        self._gone_before_cleanup: list[Record] = []

    def declare(self, steps: dict[str, Step[Any]], options: Options) -> list[Any]:
        results = []
        for declared in self._matcher.declarations.add(steps, options):
            record = self._matcher.match(declared)
            action = self._matcher.action(declared, record)
            if record and action is Action.KEEP and not record.is_certain:
                action = Action.UNKNOWN  # the run verifies it first
            results.append(self._plan_step(declared, record, action))
        return results

    def _plan_step(self, declared: Declared, record: Record | None, action: Action) -> Any:
        """Returns the step's result, or a placeholder for it."""
        forks = declared.can.is_draft and action is Action.UPDATE
        if record is None:
            self._matcher.claim_new(declared)
        elif action is Action.RECREATE:
            self._matcher.claim_new(declared)
            self._gone_before_cleanup += self._ledger.all_within(record.id)
            self._ledger.drop(record)
        elif forks or action is Action.REPLACE:
            self._matcher.claim_new(declared)
            self._superseded.add(record.id)
        else:
            claimed = self._matcher.claim(declared, record)
            if claimed.within != record.within:
                self._ledger.put(claimed)  # so that it does not go with its old parent
            probe_is_due = declared.can.is_probe and self._progress.changed
            if action is Action.KEEP and not probe_is_due:
                self._plan_keeping(record, claimed)
                return result_of(record)

        if declared.can.is_probe:
            self._plan.steps.append(Planned(Verb.PROBE, declared.wanted.key))
        else:
            self._plan_change(declared, record, action)
        self._plan.has_placeholders = True
        return PENDING

    def _plan_keeping(self, record: Record, claimed: Record) -> None:
        if record.key != claimed.key:
            self._plan.steps.append(Planned(Verb.RENAME, claimed.key, old_key=record.key))
        is_reordered = record.rank < self._last_kept_rank
        has_other_options = claimed._replace(rank=record.rank) != record
        if is_reordered or has_other_options:
            self._plan.bookkeeping = True
        self._last_kept_rank = record.rank

    def _plan_change(self, declared: Declared, record: Record | None, action: Action) -> None:
        key = declared.wanted.key
        if record is None:
            self._plan.steps.append(Planned(Verb.CREATE_OR_ADOPT if declared.adopt else Verb.CREATE, key))
        else:
            self._plan.steps.append(Planned(_VERBS[action], key, differing_fields(declared.wanted, record)))
        self._progress.changed = True
        if action is Action.UNKNOWN:
            self._may_change = True
        else:
            self._will_change = True
        if action in (Action.RECREATE, Action.UNKNOWN) and declared.can.delete_first:
            self._plan.deleted_first.append(key)

    def plan_cleanup(self) -> None:
        unclaimed = self._matcher.unclaimed()
        leaving = [*self._gone_before_cleanup, *unclaimed]
        still_declared = self._matcher.still_declared(leaving)
        fates = fates_of(unclaimed, Circumstances(still_declared=still_declared))
        for record in self._gone_before_cleanup:
            fates[record.id] = Fate.GONE_WITH_PARENT
        for record in reversed(leaving):
            self._plan.bookkeeping = True
            fate = fates[record.id]
            if fate is Fate.DELETED:
                self._will_change = True
            if verb := self._verb_for_leaving(record, fate, is_still_declared=record.id in still_declared):
                self._plan.steps.append(Planned(verb, record.key))

    def _verb_for_leaving(self, record: Record, fate: Fate, *, is_still_declared: bool) -> Verb | None:
        can = abilities_of_record(record)
        if can.is_probe:
            return None
        if record.id in self._superseded:  # its successor's line implies that it goes
            return None if fate.loses_object or can.is_draft else Verb.FORGET
        if is_still_declared:
            return Verb.DELETE_OLD if fate.loses_object else None
        return Verb.DELETE if fate.loses_object else Verb.FORGET


class _SagaPlanner(_Planner):
    def open_draft(self, key: str, draft: Draft[Any], options: Options) -> "_DraftPlanner":
        self._progress.open_draft(draft)
        (declared,) = self._matcher.declarations.add({key: draft}, options, as_draft=True)
        return _DraftPlanner(self, declared, self._matcher.match(declared))

    def commit(self) -> None:
        self._progress.commit()


class _DraftPlanner(_Planner):
    def __init__(self, saga: _SagaPlanner, draft: Declared, base: Record | None) -> None:
        super().__init__(base.children if base else (), saga._progress, saga._plan, of_draft=True)
        self._saga = saga
        self._draft = draft
        self._base = base
        self._first_child = len(self._plan.steps)
        self._action = saga._matcher.action(draft, base)
        if self._action is not Action.KEEP:
            self._progress.changed = True  # the run forks at once, so the probes among the children run

    def close(self) -> Any:
        self.plan_cleanup()
        self._progress.close_draft()
        action = self._action
        forks_for_children = self._base is not None and (self._will_change or not self._base.is_certain)
        if forks_for_children:
            action = Action.UPDATE
        elif action is Action.KEEP and self._may_change:
            action = Action.UNKNOWN

        # The draft is made before its children, so it is listed before them.
        steps = self._plan.steps
        children = steps[self._first_child :]
        del steps[self._first_child :]
        result = self._saga._plan_step(self._draft, self._base, action)
        if forks_for_children:
            steps[-1] = Planned(Verb.FORK, self._draft.wanted.key)
        steps += children
        return result
