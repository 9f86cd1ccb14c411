"""What format 2 stored must open, whole, in every release. Never regenerate these samples."""

import pytest

from format_sample_2 import SecondSample
from pulumi_saga import RefusedError
from pulumi_saga.testing import OperationError
from stored_samples import opened
from world import world

SERVER = {"host": "old", "password": "sample password"}
ARGS = {"value": "2", "extra": True, "server": SERVER}
BEFORE_THE_UPDATE = dict.fromkeys(
    ["kept", "guarded", "folder", "x", "y", "upsert", "old:hosted", "token", "member a", "member b"], ""
) | {"changed": "1", "borrowed": "theirs"}


@pytest.fixture(params=["ledger-2", "journal-2"])
def resource(request, tmp_path):
    """In the middle of an update from value 1 to 2, with its gate open: stuck in its rollback, or killed."""
    return opened(SecondSample, request.param, tmp_path)


def writes_but_the_gates():
    return [write for write in world.writes() if not write.endswith(" gate")]


def test_it_carries_on_and_prunes_with_no_call_made_twice(resource):
    assert resource.up(ARGS) == {"token": "sample token"}
    assert writes_but_the_gates() == ["undo member b"]
    assert "gate" not in world.objects
    assert resource.secret_outputs == {"token"}


def test_its_undo_log_still_rolls_back(resource):
    world.fail("update", "changed", RefusedError("sample token"))
    with pytest.raises(OperationError, match=r"RefusedError: \[secret\]"):
        resource.up(ARGS | {"value": "3"})
    assert world.values() == BEFORE_THE_UPDATE


def test_its_protection_holds(resource):
    with pytest.raises(OperationError, match="guarded"):
        resource.destroy()
    assert writes_but_the_gates() == []


def test_an_unfinished_move_ends_and_a_redo_is_sent(tmp_path):
    resource = opened(SecondSample, "ledger-2-moving", tmp_path)
    resource.up(ARGS | {"server": SERVER | {"host": "new"}})
    assert writes_but_the_gates() == ["do upsert", "undo old:hosted"]
    assert {"new:hosted", "borrowed"} <= world.objects.keys()
    assert not resource.preview(ARGS | {"server": SERVER | {"host": "new"}})
