"""Says what a run would do, with no remote call."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from pulumi_saga._codec.unknowns import PENDING, Inspected
from pulumi_saga._errors import ProgramError
from pulumi_saga._ledger.ledger import Ledger, Record
from pulumi_saga._model.saga import Options, Saga
from pulumi_saga._model.step import Draft, Probe, Step
from pulumi_saga._runner.claims import Action, Claims, Named, Rules
from pulumi_saga._runner.remote import ledger_of
from pulumi_saga._runner.stored import differing, result_of, step_of


@dataclass
class Plan:
    lines: list[str] = field(default_factory=list)
    deleted_first: list[str] = field(default_factory=list)
    bookkeeping: bool = False
    """The ledger changes though no step runs: an order, an option, a dropped probe."""
    complete: bool = True
    placeholders: bool = False
    outputs: Any = None

    @property
    def changes(self) -> bool:
        return bool(self.lines) or self.bookkeeping or not self.complete


def plan(ledger: Ledger, steps: Callable[[Saga], object], rules: Rules, *, unknowns: bool) -> Plan:
    found = Plan(placeholders=unknowns)
    planner = _Planner(ledger, rules, found)
    try:
        found.outputs = steps(Saga(planner))
        planner.finish()
    except (Inspected, Exception) as error:
        # A placeholder can trip code that a real value would not, as in `json.dumps`. The run itself will tell.
        if isinstance(error, ProgramError) or not found.placeholders:
            raise
        found.complete = False
    return found


class _Planner:
    def __init__(self, ledger: Ledger, rules: Rules, plan: Plan, *, in_draft: bool = False) -> None:
        self.claims = Claims(ledger, rules, in_draft=in_draft)
        self.changed = self.unsure = False
        self._ledger, self._rules, self._plan = ledger, rules, plan
        self._last_rank: float = float("-inf")
        self._superseded: set[str] = set()

    def name(self, steps: dict[str, Step[Any]], options: Options) -> list[Any]:
        results = []
        for named in self.claims.name(steps, options):
            record = self.claims.match(named)
            action = self.claims.action(named, record)
            results.append(
                self.note(named, record, "unknown" if record and record.mark and action == "keep" else action)
            )
        return results

    def open_draft(self, key: str, draft: Draft[Any], options: Options) -> "_DraftPlanner":
        self._rules.open_draft(draft)
        (named,) = self.claims.name({key: draft}, options, draft=True)
        return _DraftPlanner(self, named, self.claims.match(named))

    def close_draft(self) -> Any:
        raise AssertionError("only a draft's block ends")

    def commit(self) -> None:
        self._rules.commit()

    def note(self, named: Named, record: Record | None, action: Action, why: str = "") -> Any:
        key, probe = named.wanted.key, isinstance(named.step, Probe)
        if not why and record and action != "keep" and (names := differing(named.wanted, record)):
            why = f" ({names})"
        if action == "make" and named.adopt:
            why = " (adopted, if it exists)"
        anew = action in ("replace", "recreate") or (action == "update" and isinstance(named.step, Draft))
        taken = self.claims.take(named, None if anew else record)
        if record and anew:
            self._superseded.add(record.id)
        if record and action == "keep" and not (probe and self._rules.changed):
            if record.key != key:
                self._plan.lines.append(f"= {key} (was {record.key}; no call)")
            self._plan.bookkeeping |= record.rank < self._last_rank or taken._replace(rank=record.rank) != record
            self._last_rank = record.rank
            return result_of(record)
        if probe:
            self._plan.lines.append(f"> {key}")
        else:
            sign = {"make": "+", "update": "~", "unknown": "?", "replace": "+-", "recreate": "-+"}[action]
            self._plan.lines.append(f"{sign} {key}{why}")
            self._rules.changed = True
            self.unsure |= action == "unknown"
            self.changed |= action != "unknown"
        if action == "recreate" or (action == "unknown" and type(named.step).delete_first):
            self._plan.deleted_first.append(key)
        self._plan.placeholders = True
        return PENDING

    def finish(self) -> None:
        for record in reversed(self.claims.unclaimed()):
            step = step_of(record)
            self._plan.bookkeeping = True
            if record.id in self._superseded or isinstance(step, Probe) or self.claims.is_named(record):
                continue
            left = record.retain or record.borrowed or not (step.supports("undo") or record.within or record.children)
            self._plan.lines.append(f"- {record.key}{' (forgotten, not deleted)' * left}")
            self.changed |= step.supports("undo")


class _DraftPlanner(_Planner):
    def __init__(self, outer: _Planner, named: Named, base: Record | None) -> None:
        super().__init__(ledger_of(base.children if base else ()), outer._rules, outer._plan, in_draft=True)
        self._outer, self._named, self._base = outer, named, base
        self._first_line = len(self._plan.lines)

    def close_draft(self) -> Any:
        self.finish()
        self._rules.drafting = False
        action, why = self._outer.claims.action(self._named, self._base), ""
        if self._base and (self.changed or self._base.mark):
            action, why = "update", " (new draft)"
        elif action == "keep" and self.unsure:
            action = "unknown"
        lines = self._plan.lines
        count = len(lines)
        result = self._outer.note(self._named, self._base, action, why)
        if len(lines) > count:
            lines.insert(self._first_line, lines.pop())  # the draft is made before its children
        return result
