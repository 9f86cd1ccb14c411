"""Asks a listing what the remote holds, and gives a record to each object that no step declares: a stray.

A stray is unclaimed in the next run, so the ordinary cleanup deletes it. Nothing here changes the remote.
"""

import itertools
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from typing import Any

from pulumi_saga._codec.names import class_named, name_of
from pulumi_saga._codec.secrets import one_line
from pulumi_saga._codec.values import canonical, leaves_of
from pulumi_saga._errors import ProgramError
from pulumi_saga._ledger.holders import Clues
from pulumi_saga._ledger.ledger import Ledger
from pulumi_saga._ledger.record import Origin, Record, Role, new_token
from pulumi_saga._ledger.steps import describe, encode_fields, encode_result, step_of
from pulumi_saga._model.abilities import abilities_of, is_runnable
from pulumi_saga._model.step import Step
from pulumi_saga._runner.calls import Caller
from pulumi_saga._runner.declarations import MAX_STEPS
from pulumi_saga._runner.lookups import Lookups, with_used_remotes

NOTHING_IS_PRUNED = "Nothing is pruned"


def record_strays(ledger: Ledger, listing: Record, lookups: Lookups, caller: Caller) -> None:
    """The ledger's other records have just been read."""
    listed = [Clues(record, ledger) for record in _listed(listing, lookups, caller)]
    records = ledger.ordered()
    earlier = [record for record in records if record.source == listing.id]
    ours = _Index(listing, [Clues(record, ledger) for record in records if record.source != listing.id])

    strays = []
    seen: set[str] = set()
    for clues in listed:
        alike = ours.that_may_be(clues)
        seen.update(record.id for record in alike)
        if not alike:
            strays.append(clues.record)
        elif not any(_is_certainly(clues, Clues(record, ledger)) for record in alike):
            caller.log("warn", _kept_in_doubt(clues.record, alike[0]))

    # The listing may spell that object otherwise, and then one of the strays is ours.
    members = [record for record in records if record.group == listing.group and _has_own_object(record)]
    unlisted = [record for record in members if record.id not in seen]
    if strays and (missed := next((record for record in unlisted if lookups.is_there(record) is not False), None)):
        caller.log("warn", _misses(listing, missed))
        strays = []
    _replace(ledger, earlier, strays, rank=records[-1].rank + 1)


def _listed(listing: Record, lookups: Lookups, caller: Caller) -> Iterator[Record]:
    bound = lookups.bind(listing)
    name = type(bound.step).__name__
    objects = caller.call(bound, "objects")
    if len(objects) > MAX_STEPS:
        raise ProgramError(f"{name} lists more than {MAX_STEPS:,} objects, which is the limit. Narrow it.")
    listing = with_used_remotes(listing, bound)
    for pair in objects:
        if not (isinstance(pair, tuple) and len(pair) == 2 and is_runnable(pair[0])):
            raise ProgramError(f"{name}.objects must give pairs of a step and its result.")
        step, result = pair
        can = abilities_of(step)
        if not can.undo or can.is_draft:
            raise ProgramError(f"{name} lists a {type(step).__name__}, which cannot be pruned. List steps with undo.")
        yield lookups.located(_stray(listing, step, result))


def _stray(listing: Record, step: Step[Any], result: object) -> Record:
    id = new_token()
    key = f"{listing.group}/undeclared-{id[:6]}"
    stray = listing._replace(id=id, key=key, step=name_of(type(step)), fields=encode_fields(key, step), redo=False)
    return stray._replace(
        result=encode_result(key, step, result), origin=Origin.ADOPTED, role=Role.STRAY, source=listing.id
    )


def _replace(ledger: Ledger, earlier: list[Record], strays: list[Record], *, rank: int) -> None:
    """One that is still there keeps its record, or every refresh would change the state."""
    known = {_sameness(record): record for record in earlier}
    ranks = itertools.count(rank)
    for sameness, stray in {_sameness(record): record for record in strays}.items():  # pages may overlap
        if old := known.pop(sameness, None):
            ledger.put(stray._replace(id=old.id, key=old.key, rank=old.rank))
        else:
            ledger.put(stray._replace(rank=next(ranks)))
            ledger.recent.discard(stray.id)  # it has taken no record's place
    for gone in known.values():
        ledger.drop(gone)


def _sameness(record: Record) -> str:
    return record.locator or canonical([record.step, record.fields, record.result])


def _has_own_object(record: Record) -> bool:
    return record.role is Role.STEP and abilities_of(step_of(record)).undo


class _Index:
    """The records that a listed object is compared with. Any one clue in common keeps it from being a stray."""

    def __init__(self, listing: Record, ours: list[Clues]) -> None:
        self._group = listing.group
        self._by_clue: defaultdict[Hashable, list[Clues]] = defaultdict(list)
        for clues in ours:
            if clues.record.role is not Role.TEMPORARY:
                for clue in _clues_of(clues):
                    self._by_clue[clue].append(clues)

    def that_may_be(self, listed: Clues) -> list[Record]:
        """By the best kind of clue that matches any."""
        for kind, value in _clues_of(listed):
            could_be = _COULD_BE[kind]
            alike = [
                own.record
                for own in self._by_clue.get((kind, value), ())
                if could_be(listed, own) and (kind == "locator" or self._is_same_kind(listed, own))
            ]
            if alike:
                return alike
        return []

    def _is_same_kind(self, listed: Clues, own: Clues) -> bool:
        cls = class_named(own.record.step)
        return own.record.group == self._group or issubclass(cls, listed.cls) or issubclass(listed.cls, cls)


def _clues_of(clues: Clues) -> Iterator[tuple[str, Hashable]]:
    if clues.record.locator:
        yield "locator", clues.record.locator
    if clues.names:
        yield "name", canonical(clues.names)
    if clues.result:
        yield "result", clues.result
    if not clues.names:
        # A listing cannot give the part of a result that was shown only once.
        given = set(leaves_of(clues.record.fields))
        for leaf in leaves_of(clues.record.result):
            if leaf not in given and leaf not in (None, "") and not isinstance(leaf, bool):
                yield "part", str(leaf)
        yield "fields", canonical(clues.record.fields)


def _locators_cannot_tell(listed: Clues, own: Clues) -> bool:
    return not (listed.record.locator and own.record.locator)


def _results_cannot_tell(listed: Clues, own: Clues) -> bool:
    return _locators_cannot_tell(listed, own) and not (listed.result and own.result)


_COULD_BE: dict[str, Callable[[Clues, Clues], bool]] = {
    "locator": lambda listed, own: True,
    "name": lambda listed, own: True,
    "result": _locators_cannot_tell,
    "part": _locators_cannot_tell,
    "fields": _results_cannot_tell,
}


def _is_certainly(listed: Clues, own: Clues) -> bool:
    if listed.record.locator and listed.record.locator == own.record.locator:
        return True
    return bool(listed.names and listed.names == own.names) or bool(listed.result and listed.result == own.result)


def _kept_in_doubt(listed: Record, own: Record) -> str:
    step = step_of(listed)
    return one_line(
        f"{one_line(describe(step), 200)} is not pruned, since it may be the object of {own.key}. Give "
        f"{type(step).__name__} a `locate` to settle that."
    )


def _misses(listing: Record, missed: Record) -> str:
    return one_line(
        f"{NOTHING_IS_PRUNED} from {listing.group}, since {type(step_of(listing)).__name__} does not list the object "
        f"of {missed.key}, or spells it otherwise. A listing must give the declared objects too, as their steps name "
        "them."
    )
