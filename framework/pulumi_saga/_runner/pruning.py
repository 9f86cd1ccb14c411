"""Asks a listing what the remote holds, and gives a record to each object that no step declares: a stray.

A stray is unclaimed in the next run, so the ordinary cleanup deletes it. Nothing here changes the remote.
"""

import itertools
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from pulumi_saga._codec.names import name_of
from pulumi_saga._codec.secrets import one_line
from pulumi_saga._codec.values import canonical
from pulumi_saga._errors import ProgramError
from pulumi_saga._ledger.holders import Clues
from pulumi_saga._ledger.ledger import Ledger
from pulumi_saga._ledger.listed import OwnObjects, is_certainly
from pulumi_saga._ledger.record import Origin, Record, Role, new_token
from pulumi_saga._ledger.steps import abilities_of_record, describe, encode_fields, encode_result, step_of
from pulumi_saga._model.abilities import abilities_of, is_runnable
from pulumi_saga._model.step import Step
from pulumi_saga._runner.calls import Caller
from pulumi_saga._runner.declarations import MAX_STEPS
from pulumi_saga._runner.lookups import Lookups, with_used_remotes

NOTHING_IS_PRUNED = "Nothing is pruned"


class Pruning:
    """For the listings of one ledger, whose other records have just been read."""

    def __init__(self, ledger: Ledger, lookups: Lookups, caller: Caller) -> None:
        self._ledger = ledger
        self._lookups = lookups
        self._caller = caller
        records = ledger.ordered()
        self._ranks = itertools.count(records[-1].rank + 1)  # last, so that they are deleted first
        self._ours = OwnObjects(Clues(record, ledger) for record in records if record.role is Role.STEP)
        self._members: defaultdict[str | None, list[Record]] = defaultdict(list)  # by group
        self._strays: defaultdict[str | None, list[Record]] = defaultdict(list)  # by listing
        for record in records:
            if record.role is Role.STRAY:
                self._strays[record.source].append(record)
            elif record.group and abilities_of_record(record).undo:
                self._members[record.group].append(record)

    def record_strays(self, listing: Record) -> None:
        strays = []
        seen: set[str] = set()
        listed = list(_listed(listing, self._lookups, self._caller))
        # The listing's own call may have made them.
        temporary = OwnObjects(Clues(opening, self._ledger) for opening in self._ledger.openings())
        for record in listed:
            clues = Clues(record, self._ledger)
            alike = self._ours.that_may_be(clues) or temporary.that_may_be(clues)
            seen.update(own.id for own in alike)
            if not alike:
                strays.append(record)
            elif not any(is_certainly(clues, Clues(own, self._ledger)) for own in alike):
                self._caller.log("warn", _kept_in_doubt(record, alike[0]))

        # The listing may spell such an object otherwise, and then one of the strays is ours.
        for member in self._members[listing.group]:
            if strays and member.id not in seen and self._lookups.is_there(member) is not False:
                self._caller.log("warn", _misses(listing, member))
                strays = []
        self._replace(self._strays[listing.id], strays)

    def _replace(self, earlier: list[Record], strays: list[Record]) -> None:
        """One that is still there keeps its record, or every refresh would change the state."""
        known = {_sameness(record): record for record in earlier}
        for sameness, stray in {_sameness(record): record for record in strays}.items():  # pages may overlap
            if old := known.pop(sameness, None):
                self._ledger.put(stray._replace(id=old.id, key=old.key, rank=old.rank))
            else:
                self._ledger.put(stray._replace(rank=next(self._ranks)))
                self._ledger.recent.discard(stray.id)  # it has taken no record's place
        for gone in known.values():
            self._ledger.drop(gone)


def _listed(listing: Record, lookups: Lookups, caller: Caller) -> Iterator[Record]:
    bound = lookups.bind(listing)
    name = type(bound.step).__name__
    objects = caller.call(bound, "objects")
    if len(objects) > MAX_STEPS:
        raise ProgramError(f"{name} lists more than {MAX_STEPS:,} objects, which is the limit. Have it list fewer.")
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
    key = f"{listing.group}/undeclared-{id[:8]}"
    stray = listing._replace(id=id, key=key, step=name_of(type(step)), fields=encode_fields(key, step), redo=False)
    return stray._replace(
        result=encode_result(key, step, result), origin=Origin.ADOPTED, role=Role.STRAY, source=listing.id
    )


def _sameness(record: Record) -> str:
    return record.locator or canonical([record.step, record.fields, record.result])


def _kept_in_doubt(listed: Record, own: Record) -> str:
    step = step_of(listed)
    return one_line(
        f"{one_line(describe(step), 200)} is not pruned, since it may be the object of {own.key}. Give "
        f"{type(step).__name__} a `locate`, so that the two can be compared."
    )


def _misses(listing: Record, missed: Record) -> str:
    return one_line(
        f"{NOTHING_IS_PRUNED} from {listing.group}, since {type(step_of(listing)).__name__} does not list the object "
        f"of {missed.key}, or spells it otherwise. A listing must give the declared objects too, as their steps name "
        "them."
    )
