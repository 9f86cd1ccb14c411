"""Refuses the deletions that must not happen, and tells of the objects that are kept in doubt. It makes no call."""

from collections.abc import Collection

from pulumi_saga._codec.secrets import one_line
from pulumi_saga._errors import ProgramError, ProtectedError
from pulumi_saga._ledger.departure import Departure
from pulumi_saga._ledger.disposal import Fate
from pulumi_saga._ledger.holders import Clues, Hold
from pulumi_saga._ledger.ledger import Ledger
from pulumi_saga._ledger.links import words_for, words_in
from pulumi_saga._ledger.record import Record
from pulumi_saga._ledger.stack import Stack
from pulumi_saga._ledger.steps import abilities_of_record, describe, step_of
from pulumi_saga._runner.declarations import Progress
from pulumi_saga._runner.match import Matcher, taking_redo_back

MOST_NAMED = 10


def refuse_losses(departure: Departure, ledger: Ledger, matcher: Matcher, progress: Progress) -> None:
    """For a cleanup, before its first deletion."""
    lost = []
    for record in departure.records:
        if departure.fates[record.id].loses_object:
            lost.append(record)
            if record.id not in matcher.forked:
                lost += record.children
    refuse_protected(lost, progress, matcher.declarations.protected_keys)

    lost_ids = {record.id for record in lost}
    for child, old_parent_id in matcher.unchanged_but_for_parent:
        if old_parent_id in lost_ids:
            _refuse_if_still_inside(child, ledger.records[old_parent_id], ledger.records.get(child.within or ""))


def refuse_protected(lost: list[Record], progress: Progress, newly_protected: Collection[str] = ()) -> None:
    """`protect` counts whether it is stored or is being added, to the same key, by this very change."""
    by_step, by_resource = [], []
    for record in lost:
        can = abilities_of_record(record)
        if can.is_probe or record.id in progress.uncommitted:
            continue
        if record.protect or record.key in newly_protected:
            by_step.append(record)
        elif progress.options.protect and can.holds_data:
            by_resource.append(record)
    if by_step:
        error = ProtectedError(
            f"This would delete {_named(by_step)}, which is protected. To keep it, go on declaring it; a step "
            "that was only renamed takes was=. To delete it, first declare it as it was but without protect=True, and "
            "run `pulumi up`."
        )
        raise taking_redo_back(error, lost)
    if by_resource:
        error = ProtectedError(
            f"This would delete {_named(by_resource)}, which holds data, and the resource is protected. To keep it, "
            "take the change back. To delete it, first run `pulumi up` with the resource as it was but with "
            "protect=False."
        )
        raise taking_redo_back(error, lost)


def refuse_if_wished_for(departure: Departure, ledger: Ledger, stack: Stack) -> None:
    for record in departure.records:
        if departure.fates[record.id].loses_object and (wish := stack.wish_for(record.id, ledger)):
            raise ProgramError(
                f"{_named([record])} is not deleted, since {holder_name(wish)} was to take it over, and that resource "
                "has failed. Fix that first, and run `pulumi up` again."
            )


def refuse_if_held(record: Record, ledger: Ledger, stack: Stack) -> None:
    """For a `delete_first` change, which cannot go on without the deletion."""
    if stack.has_others(ledger) and (hold := stack.hold_on(Clues(record, ledger), parent_is_held=False)):
        raise ProgramError(
            f"{_named([record])} can change only by being deleted first, but {holder_name(hold)} may hold the same "
            "object. Leave its fields as they are, or first remove one of the two in a `pulumi up` of its own."
        )


def _refuse_if_still_inside(child: Record, old_parent: Record, new_parent: Record | None) -> None:
    # In a new parent that its fields never named, a step may well reach an object that is in neither.
    if new_parent and not child.protect and not abilities_of_record(child).holds_data:
        words = words_for(old_parent) - words_for(new_parent)
        if words.isdisjoint(words_in(child)):
            return
    raise ProgramError(
        f"{child.key} is within {_named([old_parent])}, which this would delete, and its fields have not changed. "
        "Change them so that it moves. If it does not go with that object, first remove its within= in a `pulumi up` "
        "of its own."
    )


def doubts_about(departure: Departure, ledger: Ledger) -> list[str]:
    """A warning for each object that is forgotten, though it may be left over."""
    parents = {record.within for record in departure.records}
    warnings = []
    for record in departure.records:
        fate = departure.fates[record.id]
        if fate is Fate.NO_LONGER_PRUNED and record.source is None:
            warnings.append(
                f"{one_line(describe(step_of(record)), 150)} is not pruned in this run, since a new step of "
                f"{record.group} may be the same object. If it is not, the next refresh finds it again."
            )
        if fate not in (Fate.STILL_HELD, Fate.NOT_SEEN):
            continue
        if not abilities_of_record(record).undo and record.id not in parents:
            continue  # nothing would have been deleted anyway
        children = ", with what is within it," if record.id in parents else ""
        what = f"{record.key} is not deleted: {one_line(describe(step_of(record)), 150)}{children} is forgotten"
        if fate is Fate.NOT_SEEN:
            warning = (
                f"{what}, since the objects on the old remote and on the new one may be the same object. If they are "
                "two, remove the old one by hand."
            )
            if not all(remote.fingerprint for remote in ledger.left_remotes_of(record)):
                warning += " A connection with `fingerprint` can tell remotes apart."
            warnings.append(warning)
            continue
        hold = departure.holds[record.id]
        was_just_taken_over = hold.is_certain and hold.holder.id in ledger.recent and record.id not in parents
        if not was_just_taken_over:
            warnings.append(f"{what}, since {_why_it_is_held(record, hold)}")
    return warnings


def holder_name(hold: Hold) -> str:
    return f"{hold.holder.key} of {hold.urn}" if hold.urn else hold.holder.key


def _why_it_is_held(record: Record, hold: Hold) -> str:
    if hold.is_certain:
        return f"{holder_name(hold)} holds the same object."
    way = "`aliases` on a renamed resource" if hold.urn else f"was={record.key!r} on a renamed step"
    return (
        f"{holder_name(hold)} may hold the same object. If it is another, it is left over: remove it by hand. Next "
        f"time, {way} avoids this, and so does a step with `locate`."
    )


def _named(records: list[Record]) -> str:
    names = [f"{record.key} ({one_line(describe(step_of(record)), 150)})" for record in records[:MOST_NAMED]]
    if len(records) > MOST_NAMED:
        names.append(f"{len(records) - MOST_NAMED:,} more")
    return ", ".join(names)
