"""What a run writes, and what it does when it cannot."""

import errno
import threading
import time

import pytest

from pulumi_saga._errors import JournalError
from pulumi_saga._journal.journal import Journal
from pulumi_saga._service.project import backend_of
from pulumi_saga.testing import Harness, KilledError, OperationError
from world import Script, Thing, Things, things, world


@pytest.fixture(autouse=True)
def empty_world():
    world.reset()


def watch(resource, before_append):
    append = resource._store.append
    resource._store.append = lambda *arguments: (before_append(), append(*arguments))


def test_each_change_follows_one_durable_write():
    resource = Harness(Things)
    watch(resource, lambda: world.calls.append("write"))
    resource.up(things("a", "b"))
    assert world.calls == ["find a", "write", "do a", "find b", "write", "do b", "write", "write"]
    assert resource._store.names() == []
    world.calls = []
    resource.up(things("b", "a"))
    assert world.calls == []


def test_parallel_steps_share_writes():
    resource, writes, meeting = Harness(Script), [], threading.Barrier(16, timeout=60)
    watch(resource, lambda: (writes.append(None), time.sleep(0.2)))
    for number in range(16):
        world.fail("find", str(number), meeting.wait)
    Script.body = lambda saga: saga.each("x", {str(n): Thing(name=str(n)) for n in range(16)}, parallel=16)
    resource.up()
    assert len(world.objects) == 16
    assert len(writes) < 10


def test_an_entry_holds_nothing_in_clear():
    resource = Harness(Things)
    resource.kill_at("do", "a-telling-name")
    with pytest.raises(KilledError):
        resource.up(things("a-telling-name"))
    (name,) = resource._store.names()
    assert b"telling" not in b"".join(resource._store.read(name))
    assert b"urn:" not in b"".join(resource._store.read(name))


@pytest.mark.parametrize("removable", [True, False])
def test_a_full_disk_stops_the_run_going_forward_but_not_its_rollback(removable):
    def full(*_):
        if "b" in world.objects or failed:
            failed.append(None)
            raise OSError(errno.ENOSPC, "No space left on device")

    resource, failed = Harness(Things), []
    resource.up(things({"name": "a", "kind": "Bare", "value": "1"}))
    world.writes()
    watch(resource, full)
    if not removable:
        resource._store.remove = full
    program = things({"name": "a", "kind": "Bare", "value": "2"}, "b", "c")
    with pytest.raises(OperationError, match=r"(?s)No space left.*as it was"):
        resource.up(program)
    assert world.writes() == ["update a", "do b", "undo b", "update a"]
    assert world.values() == {"a": "1"}

    # An entry that could not be removed says that a is 2. The next run must not believe it.
    vars(resource._store).pop("append")
    vars(resource._store).pop("remove", None)
    resource.up(program)
    assert world.values() == {"a": "2", "b": "", "c": ""}
    assert resource._store.names() == []


@pytest.mark.parametrize(
    ("place", "message"),
    [("journal", "absolute folder"), ("gs://bucket", "absolute folder"), ("s3://bucket?regoin=x", "must look like")],
)
def test_a_wrong_place_is_refused(place, message):
    with pytest.raises(JournalError, match=message):
        Journal.configured({"saga:journal": place, "saga:journalKey": "dummy key"}.get)


def test_the_environment_overrides_config(monkeypatch, tmp_path):
    monkeypatch.setenv("PULUMI_SAGA_JOURNAL", f" file://{tmp_path}/ \r\n")
    assert Journal.configured({"saga:journal": "s3://old"}.get).store.location == str(tmp_path)


def test_the_backend_is_found_as_the_cli_finds_it_without_its_password(monkeypatch, tmp_path):
    home, main = tmp_path / "pulumi-home", tmp_path / "project" / "src"
    main.mkdir(parents=True)
    home.mkdir()
    (home / "credentials.json").write_text('{"current": "s3://state/?region=x"}')
    (main.parent / "Pulumi.yaml").write_bytes(b"\xef\xbb\xbfname: p\r\n")
    assert backend_of(main, "org") == "s3://state org"
    (main.parent / "Pulumi.yaml").write_text("name: p\nbackend: {url: 'file://./state'}\n")
    assert backend_of(main, "org") == f"file://{main.parent}/state org"
    monkeypatch.setenv("PULUMI_BACKEND_URL", "postgres://user:password@127.0.0.1/state")
    assert backend_of(main, "org") == "postgres://127.0.0.1/state org"
