"""Finds the record that a step takes over though its class or its name differs. The plan and the run both ask.

A takeover only restates the record in the new step's terms. What the object then needs is decided as for any record.
"""

import functools
from collections.abc import Collection
from typing import Any

from pulumi_saga._codec.names import class_named
from pulumi_saga._codec.shapes import shape_of
from pulumi_saga._codec.values import from_json, same
from pulumi_saga._errors import ProgramError
from pulumi_saga._ledger.holders import Clues, Holders, are_named_alike
from pulumi_saga._ledger.ledger import Ledger
from pulumi_saga._ledger.record import Fields, Record, State
from pulumi_saga._ledger.steps import (
    abilities_of_record,
    encode_fields,
    encode_result,
    name_values,
    result_shape,
    step_of,
)
from pulumi_saga._model.step import Found
from pulumi_saga._runner.declarations import Declared
from pulumi_saga._runner.host import BoundStep
from pulumi_saga._runner.lookups import Lookups
from pulumi_saga._runner.match import Action, Matcher


class Takeovers:
    def __init__(self, ledger: Ledger, matcher: Matcher) -> None:
        self._ledger = ledger
        self._matcher = matcher

    def by_was(self, declared: Declared, taken: Collection[str] = ()) -> Record | None:
        """The record that `was=` names, restated. `None` too when only `find` can confirm it."""
        old = self._matcher.named_by_was(declared)
        if old is None or old.id in taken:
            return None
        could = abilities_of_record(old)
        if (could.is_probe, could.is_draft) != (declared.can.is_probe, declared.can.is_draft):
            raise _wrong_was(declared, old, "only one of them is a probe or a draft")
        has_same_result = _fits(declared, old)
        restated = _restated(declared, old)
        has_same_name = not declared.is_known or same(name_values(restated), name_values(declared.wanted))
        if has_same_result and (has_same_name or declared.can.writes_blind):
            return restated
        if declared.can.find or not declared.is_known:
            return None
        raise _wrong_was(declared, old, "its name differs" if has_same_result else "its result is of another type")

    def by_respelling(self, declared: Declared, lookups: Lookups, taken: Collection[str] = ()) -> Record | None:
        """The record under the step's key, restated, if the step says that it names the same object another way."""
        if not declared.is_known or not declared.can.respell:
            return None
        for old in self._matcher.under_its_key(declared):
            if old.id in taken or old.state is State.CREATING:
                continue
            bound = lookups.bind_step(
                old._replace(remotes={}, needs=declared.wanted.needs), declared.step, declared.can
            )
            if restated := _respelled(old, bound, lookups):
                return restated._replace(step=declared.wanted.step, needs=declared.wanted.needs)
        return None

    def by_finding(self, declared: Declared, found: Found[Any] | None, lookups: Lookups) -> Record | None:
        """The record of the very object that the step's `find` has seen, restated."""
        # A record that `was=` gave the step outright is being replaced, so there is nothing to confirm.
        named = None if self.by_was(declared) else self._matcher.named_by_was(declared)
        if found is None:
            if named:
                raise _wrong_was(declared, named, "no object has the new name")
            return None if declared.can.has_name else self._by_old_mark(declared, lookups)
        if not self._records_at_start:
            return None
        seen = declared.wanted._replace(result=encode_result(declared.wanted.key, declared.step, found.result))
        seen = lookups.located(seen)
        old = named or self._record_of(seen, declared, found, lookups)
        if old is None:
            return None
        if named and not self._is_confirmed(named, seen, declared, found, lookups):
            raise _wrong_was(declared, named, "the object with the new name is another")

        # An update applies a name that differs, in case that is more than its spelling.
        has_same_naming = step_of(old).identity == declared.step.identity
        can_update = declared.can.change_in_place and not declared.can.delete_first
        restated = _restated(declared, old, respell=not (has_same_naming and can_update))
        if result_shape(class_named(old.step)).annotation != result_shape(type(declared.step)).annotation:
            if found.lost:
                return None  # the old result does not fit, and the new one lacks a secret
            restated = restated._replace(result=seen.result)
        if self._matcher.action_for_fields(declared, restated) is Action.REPLACE:
            return None  # it needs a new object, which this one is in the way of
        return restated

    def is_worth_a_look(self, declared: Declared) -> bool:
        """For a plan, which calls `find` only where a takeover is likely."""
        if self._matcher.named_by_was(declared):
            return True
        for kind, clues in self._records_at_start_alike(declared.wanted):
            if kind in ("name", "fields") or (declared.can.locate and kind == "key"):
                return True
            if kind == "key" and not declared.can.has_name and clues.record.step != declared.wanted.step:
                return True
        return False

    def twin_of(self, declared: Declared) -> Record | None:
        """A record that no step has claimed yet, with the same name under another class."""
        return next(
            (clues.record for kind, clues in self._records_at_start_alike(declared.wanted) if kind == "name"), None
        )

    @functools.cached_property
    def _records_at_start(self) -> Holders | None:
        unclaimed = self._matcher.unclaimed()
        return Holders(Clues(record, self._ledger) for record in unclaimed) if unclaimed else None

    def _records_at_start_alike(self, record: Record) -> list[tuple[str, Clues]]:
        if self._records_at_start is None:
            return []
        alike = self._records_at_start.alike(Clues(record, self._ledger))
        return [(kind, clues) for kind, clues in alike if self._matcher.is_free(clues.record.id)]

    def _by_old_mark(self, declared: Declared, lookups: Lookups) -> Record | None:
        """Where the server names the object, `find` sees it only when it is given the mark of its record."""
        for old in self._matcher.under_its_key(declared):
            is_of_other_class = old.step != declared.wanted.step
            if is_of_other_class and _fits(declared, old) and _finds_mark_of(old, declared, lookups):
                return _restated(declared, old)
        return None

    def _record_of(self, seen: Record, declared: Declared, found: Found[Any], lookups: Lookups) -> Record | None:
        asked = set()
        for kind, clues in self._records_at_start_alike(seen):
            old = self._ledger.records[clues.record.id]
            if kind == "locator":
                return old
            # Only `False` shows that the step reads a mark: some say `True` of any object, and some cannot tell.
            if found.ours is False and old.id not in asked:
                asked.add(old.id)
                if _finds_mark_of(old, declared, lookups):
                    return old
        return None

    def _is_confirmed(self, old: Record, seen: Record, declared: Declared, found: Found[Any], lookups: Lookups) -> bool:
        if old.locator and seen.locator:
            return old.locator == seen.locator
        if found.ours is False and old.marked:
            return _finds_mark_of(old, declared, lookups)
        old_clues, seen_clues = Clues(old, self._ledger), Clues(seen, self._ledger)
        if are_named_alike(old_clues, seen_clues) or (old_clues.result and old_clues.result == seen_clues.result):
            return True
        return not lookups.is_there(old)  # it may have been renamed by hand


def _respelled(old: Record, bound: BoundStep, lookups: Lookups) -> Record | None:
    answer = lookups.respell(bound, old)
    if answer is None:
        return None
    step, result = answer
    restated = old._replace(fields=encode_fields(old.key, step), result=encode_result(old.key, step, result))
    if old.other_fields is not None:  # the outcome of an update is unknown, so the object may have those
        other = lookups.respell(bound, old._replace(fields=old.other_fields))
        if other is None:
            return None
        restated = restated._replace(other_fields=encode_fields(old.key, other[0]))
    return restated._replace(remotes=dict(bound.used_remotes), remotes_guessed=False)


def _finds_mark_of(old: Record, declared: Declared, lookups: Lookups) -> bool:
    found = lookups.find(lookups.bind_step(old._replace(needs=declared.wanted.needs), declared.step, declared.can))
    return found is not None and found.ours is True


def _fits(declared: Declared, old: Record) -> bool:
    """Whether the old result is one of the new class."""
    try:
        result_shape(type(declared.step)).load(from_json(old.result), old.key, stored=True)
    except ProgramError:
        return False
    return True


def _restated(declared: Declared, old: Record, *, respell: bool = False) -> Record:
    """`respell`: the object is known to be the same, so it takes the step's spelling of its name."""
    fields = _restated_fields(declared, old, old.fields, respell=respell)
    other_fields = old.other_fields
    if other_fields is not None:
        other_fields = _restated_fields(declared, old, other_fields, respell=respell)
    return old._replace(
        step=declared.wanted.step, fields=fields, other_fields=other_fields, needs=declared.wanted.needs
    )


def _restated_fields(declared: Declared, old: Record, stored: Fields, *, respell: bool) -> Fields:
    cls, wanted = type(declared.step), declared.wanted
    shape = shape_of(cls)
    try:
        fields = cls.upgrade(from_json(stored))
        for name in cls.identity:
            if name in wanted.fields and (respell or (name not in fields and name in shape.required)):
                fields[name] = from_json(wanted.fields[name])
        restated: Fields = shape.dump(shape.load(fields, old.key, stored=True), old.key)
    except ProgramError as error:
        raise ProgramError(
            f"{wanted.key} would take over the record of {old.key}, whose fields do not fit {cls.__name__} ({error}). "
            f"Give new fields a default, or convert the old ones in {cls.__name__}.upgrade(fields)."
        ) from error
    return restated


def _wrong_was(declared: Declared, old: Record, why: str) -> ProgramError:
    return ProgramError(
        f"{declared.wanted.key} cannot take over {old.key}, as was= asks: {why}. To keep the object, give the step "
        "the name and the type of result that it had. To replace it with a new one, remove was=."
    )
