"""What format 1 stored must open, whole, in every release. Never regenerate these samples."""

import base64
import pickle

import pytest

from format_sample import Sample
from pulumi_saga import RefusedError
from pulumi_saga._host.provider import Provider
from pulumi_saga.testing import OperationError
from stored_samples import opened
from world import world

ARGS = {"value": "2", "extra": True, "login": {"password": "sample password"}}


@pytest.fixture(params=["ledger-1", "journal-1"])
def resource(request, tmp_path):
    """In the middle of an update from value 1 to 2: stuck in its rollback, or killed."""
    resource = opened(Sample, request.param, tmp_path)
    assert isinstance(pickle.loads(base64.b64decode(resource._state.outputs["__provider"])), Provider)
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
