"""Matches the steps that are named to the records that exist, and says what each needs. Makes no call."""

from collections import defaultdict
from collections.abc import Hashable
from typing import Any, Literal, NamedTuple

from pulumi_saga._codec.names import class_named, name_of
from pulumi_saga._codec.shapes import shape_of
from pulumi_saga._codec.unknowns import Inspected, has_pending
from pulumi_saga._codec.values import canonical, to_json
from pulumi_saga._errors import ProgramError
from pulumi_saga._ledger.ledger import Ledger, Record, new_token
from pulumi_saga._model.saga import Options
from pulumi_saga._model.step import Draft, Probe, Step
from pulumi_saga._runner.stored import result_shape, same, step_of

MAX_STEPS = 25_000
MAX_LEDGER = 64 * 2**20

_AS_NAMED = ("key", "rank", "retain", "within", "group", "parallel")

Action = Literal["keep", "make", "update", "replace", "recreate", "unknown"]


class Rules:
    """What holds for a whole run, across a saga and its drafts."""

    def __init__(self, *, create_first: bool, changed: bool) -> None:
        self.create_first = create_first
        self.changed = changed
        """Whether any step has changed so far, which makes probes run."""
        self.committed = False
        self.drafting = False
        self._steps = self._size = 0

    def count(self, steps: int = 0, size: int = 0) -> None:
        self._steps += steps
        self._size += size
        if self._steps > MAX_STEPS or self._size > MAX_LEDGER:
            limit = f"{MAX_STEPS:,} steps" if self._steps > MAX_STEPS else "64 MiB of fields and results"
            raise ProgramError(f"The composite is over the limit of {limit}. Split it into several resources.")

    def commit(self) -> None:
        if self.drafting:
            raise ProgramError("saga.commit() cannot be called inside a draft's block. Call it after the block.")
        self.committed = True

    def open_draft(self, draft: object) -> None:
        if not isinstance(draft, Draft):
            raise ProgramError(f"saga.draft takes a Draft, and {type(draft).__name__} is not one.")
        if self.drafting:
            raise ProgramError("Drafts cannot be nested. End one block before the next begins.")
        self.drafting = True


class Named(NamedTuple):
    step: Step[Any]
    wanted: Record
    """As it would be recorded if it were new."""
    slot: Hashable
    adopt: bool


class Claims:
    def __init__(self, ledger: Ledger, rules: Rules, *, in_draft: bool = False) -> None:
        self.ids: dict[str, str] = {}
        """The record that each key stands for in this run."""
        self._ledger = ledger
        self._rules = rules
        self._in_draft = in_draft
        self._claimed: dict[str, str] = {}  # the key of each, by id
        self._slots: dict[Hashable, str] = {}
        self._candidates: defaultdict[Hashable, list[str]] = defaultdict(list)
        records = ledger.ordered()
        for record in records:
            self._candidates[_slot(record)].append(record.id)
            self._candidates[record.key, record.step, None].append(record.id)
        # What is named goes ahead of what is not, so the order is right wherever the run stops.
        self._rank = (records[0].rank if records else 0) - MAX_STEPS

    def name(self, steps: dict[str, Step[Any]], options: Options, *, draft: bool = False) -> list[Named]:
        """Check the steps. Whatever is wrong with any of them is raised before one of them runs."""
        self._rules.count(steps=len(steps))
        if options.within and options.within not in self.ids:
            raise ProgramError(f"within={options.within!r} is not the key of an earlier step.")
        if options.adopt and self._rules.create_first:
            raise ProgramError(
                "adopt=True cannot be used with delete_before_replace=False: a replacement would adopt the old "
                "resource's objects, which Pulumi then deletes. Remove one of the two."
            )
        return [self._name(key, step, options, draft) for key, step in steps.items()]

    def match(self, named: Named, *, any_parent: bool = False) -> Record | None:
        wanted = named.wanted
        if not (ids := self._candidates.get(named.slot or (wanted.key, wanted.step, None))):
            return None
        records = (self._ledger.records.get(id) for id in ids if id not in self._claimed)
        usable = [record for record in records if record and (any_parent or not self._left_behind(record, wanted))]
        if len(usable) > 1 and not isinstance(named.step, Draft) and not has_pending(wanted.fields):
            usable.sort(key=lambda record: not same(record.fields, wanted.fields))
        return usable[0] if usable else None

    def action(self, named: Named, record: Record | None) -> Action:
        step, fields = named.step, named.wanted.fields
        if record is None:
            return "make"
        if has_pending(fields):
            return "unknown"
        if record.other is None and same(record.fields, fields):
            return "keep"
        if isinstance(step, Probe | Draft):
            return "update"
        if step.supports("delete_first"):
            if record.retain or record.borrowed or named.wanted.retain:
                raise ProgramError(
                    f"{record.key} can change only by being deleted first, but it is "
                    f"{'being adopted' if record.borrowed else 'retained'}. Leave its fields as they are."
                )
            return "recreate"
        if step.supports("update") or step.supports("idempotent"):
            return "update"
        if step.identity:
            raise ProgramError(f"{record.key} cannot be changed in place. Give it a way to update, or another name.")
        return "replace"

    def take(self, named: Named, record: Record | None) -> Record:
        """Claim a record, or a place for a new one. Returns it with the key, rank and options that it has now."""
        wanted = named.wanted
        self._rank += 1
        taken = wanted._replace(rank=self._rank)
        if record:
            taken = record._replace(**{name: getattr(taken, name) for name in _AS_NAMED})
        self.ids[taken.key] = taken.id
        self._claimed[taken.id] = taken.key
        return taken

    def is_claimed(self, record: Record) -> bool:
        return record.id in self._claimed

    def is_named(self, record: Record) -> bool:
        """Whether the object of an unclaimed record is named again, under another record."""
        step = step_of(record)
        return bool(step.identity) and not isinstance(step, Draft) and _slot(record, step) in self._slots

    def unclaimed(self) -> list[Record]:
        return [record for record in self._ledger.ordered() if record.id not in self._claimed]

    def _left_behind(self, record: Record, wanted: Record) -> bool:
        """Whether the record goes with a parent that the new parent replaces."""
        if record.within is None or wanted.within in (None, record.within) or record.within in self._claimed:
            return False
        parent = self._ledger.records.get(record.within)
        return parent is None or parent.key == self._claimed.get(wanted.within or "")

    def _name(self, key: str, step: Step[Any], options: Options, draft: bool) -> Named:
        if not isinstance(step, Step) or not step.supports("do"):
            raise ProgramError(f"{key} must be an instance of a Step class that defines do, not {step!r}.")
        if isinstance(step, Draft) != draft:
            raise ProgramError(f"{key} is a Draft. Name it with `with saga.draft(...)`.")
        if key in self.ids:
            raise ProgramError(f"The key {key!r} is used twice. Give each step its own, or use saga.scope(...).")
        cls = type(step)
        step, fields = shape_of(cls).round_trip(step, key)
        within = self.ids[options.within] if options.within else None
        wanted = Record(
            new_token(),
            key,
            name_of(cls),
            fields,
            retain=options.retain,
            within=within,
            group=options.group,
            parallel=options.parallel,
        )
        if not has_pending(fields):
            self._rules.count(size=len(repr(fields)))
            self._check(key, step, options)
        slot = _slot(wanted, step)
        if slot is not None and self._slots.setdefault(slot, key) != key:
            raise ProgramError(f"{self._slots[slot]} and {key} name the same {cls.__name__}. Name it once.")
        return Named(step, wanted, slot, options.adopt)

    def _check(self, key: str, step: Step[Any], options: Options) -> None:
        name = type(step).__name__
        result_shape(type(step))
        try:
            step.validate()
        except (ProgramError, ValueError) as error:
            raise ProgramError(f"{key}: {error}") from error
        needs_undo = not (self._rules.committed or self._in_draft or options.within or isinstance(step, Probe | Draft))
        if needs_undo and not step.supports("undo"):
            raise ProgramError(
                f"{key} could not be rolled back: {name} has no undo. Define one, name the step after "
                "saga.commit(), or put it within= a parent that takes it along."
            )
        if options.adopt and not step.supports("find"):
            raise ProgramError(f"{key} cannot be adopted: {name} has no find.")


def _slot(record: Record, step: Step[Any] | None = None) -> Hashable:
    """Equal for steps that name the same remote object; `None` while that is unknown."""
    cls: Any = class_named(record.step)
    if not cls.identity:
        return record.step, record.key
    try:
        values = [
            record.fields[name]
            if name in record.fields
            else to_json(getattr(step or step_of(record), name), record.key)
            for name in cls.identity
        ]
    except Inspected:
        return None
    if all(type(value) is str for value in values):
        return record.step, tuple(values)
    return None if has_pending(values) else (record.step, canonical(values))
