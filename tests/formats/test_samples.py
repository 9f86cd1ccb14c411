"""What format 1 stored must open, whole, in every release. Never regenerate these samples."""

import base64
import json
import pickle
import shutil
from pathlib import Path

import pytest

from format_sample import Sample
from pulumi_saga import RefusedError
from pulumi_saga._host.provider import Provider
from pulumi_saga._journal.folder import Folder
from pulumi_saga._journal.journal import Journal
from pulumi_saga.testing import Harness, OperationError
from pulumi_saga.testing._harness import EngineState
from world import world

HERE = Path(__file__).parent
ARGS = {"value": "2", "extra": True, "login": {"password": "sample password"}}


@pytest.fixture(params=["ledger-1", "journal-1"])
def resource(request, tmp_path):
    """In the middle of an update from value 1 to 2: stuck in its rollback, or killed."""
    sample = json.loads((HERE / f"{request.param}.json").read_text())
    assert isinstance(pickle.loads(base64.b64decode(sample["outputs"]["__provider"])), Provider)
    world.reset()
    world.objects = sample["remote"]
    resource = Harness(Sample)
    resource._state = EngineState(sample["id"], sample["outputs"])
    resource._journal = Journal(Folder(tmp_path), "sample key")
    if "entry" in sample:
        shutil.copy(HERE / f"{request.param}.entry", tmp_path / f"{sample['entry']}.entry")
    return resource


def test_it_carries_on_with_no_call_made_twice(resource):
    assert resource.up(ARGS) == {"version": 1}
    assert world.writes() == []


def test_its_undo_log_still_rolls_back(resource):
    world.fail("update", "stamped", RefusedError())
    with pytest.raises(OperationError):
        resource.up(ARGS | {"value": "3"})
    assert world.values() == {"borrowed": "theirs", "kept": "", "folder": "", "x": "", "y": "", "stamped": "1"}


def test_it_is_destroyed_with_its_connection_options_and_order(resource):
    resource.destroy()
    assert world.writes() == ["update borrowed", "undo extra", "undo stamped", "undo folder"]
    assert world.values() == {"borrowed": "theirs", "kept": ""}
