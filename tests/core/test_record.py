"""The transitions of a record are exactly those in the table of docs/architecture.md."""

import inspect
import re

import pytest

from pulumi_saga._ledger.formats import dump_record, load_record
from pulumi_saga._ledger.record import IllegalTransition, Record, State
from tools.stack import REPOSITORY

NEW = Record("id", "key", "world:Thing", {"value": "old"})
EXISTS = NEW.created(1)
UPDATING = EXISTS.begin_update({"value": "new"}, "token")
RECORDS = [
    NEW,
    EXISTS,
    UPDATING,
    UPDATING.begin_revert({"value": "old"}, leaving={"value": "new"}),
    EXISTS.distrusted(),
    EXISTS.begin_delete(),
    UPDATING.begin_delete(),
    NEW.draft_opened(1),
]
ARGUMENTS = {"result": 2, "fields": {}, "leaving": {}, "other_fields": {}, "token": "token", "before": EXISTS}


def documented():
    page = (REPOSITORY / "docs/architecture.md").read_text(encoding="utf-8")
    table = page.partition("| Transition | From | To | When |")[2].partition("\n\n")[0]
    rows = re.findall(r"^\| `(\w+)` \| (.+?) \| (.+?) \|", table, re.MULTILINE)
    return {name: (set(starts.split(", ")), set(ends.split(", "))) for name, starts, ends in rows}


def test_the_transitions_are_the_documented_ones():
    assert {record.state for record in RECORDS} == set(State)
    actual = {}
    for name, method in inspect.getmembers(Record, inspect.isfunction):
        if name.startswith("_"):
            continue
        arguments = {parameter: ARGUMENTS[parameter] for parameter in list(inspect.signature(method).parameters)[1:]}
        starts, ends = actual.setdefault(name, (set(), set()))
        for record in RECORDS:
            try:
                ends.add(method(record, **arguments).state.value)
            except IllegalTransition:
                continue
            starts.add(record.state.value)
    assert actual == documented()


def test_a_wrong_start_names_the_record_its_state_and_the_transition():
    with pytest.raises(IllegalTransition, match="key is in the state 'creating', which begin_delete cannot start from"):
        NEW.begin_delete()


@pytest.mark.parametrize("record", RECORDS, ids=lambda record: record.state.value)
def test_every_state_is_stored_in_format_1_and_comes_back(record):
    stored = dump_record(record)
    assert stored.get("mark") in (None, "doing", "check", "undoing", "open")
    assert load_record(stored) == record
