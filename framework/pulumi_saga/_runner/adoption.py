"""Reads an object that a step would adopt, and refuses one that could not be given back as it was."""

from typing import Any

from pulumi_saga._codec.values import same
from pulumi_saga._errors import ProgramError
from pulumi_saga._ledger.record import Record
from pulumi_saga._ledger.steps import encode_result
from pulumi_saga._model.step import Found
from pulumi_saga._runner.declarations import Declared
from pulumi_saga._runner.lookups import Lookups
from pulumi_saga._runner.match import Action, Matcher


def live_record(declared: Declared, new: Record, found: Found[Any], lookups: Lookups, matcher: Matcher) -> Record:
    """The new record, with the fields that the object has now."""
    problem, name = f"{new.key} cannot be adopted", type(declared.step).__name__
    if found.lost:
        raise ProgramError(
            f"{problem}: its secret was shown only once, and cannot be read back. Remove the object, so that "
            "`pulumi up` makes a new one."
        )
    other_fields = new.fields.keys() - set(declared.step.identity)
    if other_fields and not declared.can.read:
        raise ProgramError(f"{problem}: {name} has no read, to learn what the object holds now. Give it read.")
    adopted = new.adopted(encode_result(new.key, declared.step, found.result))
    live = lookups.read(adopted._replace(marked=new.marked and found.ours is True), adopting=True)
    if live is None:
        raise ProgramError(f"{problem}: {name}.find sees it, but read says that it is gone.")
    differs = not same(live.fields, new.fields)
    if differs and matcher.action_for_fields(declared, live) not in (Action.UPDATE, Action.RECORD):
        raise ProgramError(
            f"{problem}: it differs, and {name} has no update. Declare the step with the values that the "
            "object has now."
        )
    return live if live.locator else lookups.located(live)
