"""A command lists the whole journal once, and still finds what another process has written since."""

import threading

import pytest

from pulumi_saga._journal.bucket import Bucket
from pulumi_saga._journal.folder import Folder
from pulumi_saga._journal.journal import Journal
from pulumi_saga._journal.store import BusyError
from pulumi_saga._journal.survey import Survey
from pulumi_saga.testing import Harness, KilledError
from s3_stub import S3Stub
from world import Things, things, world


class CountingStub(S3Stub):
    def __init__(self):
        super().__init__()
        self.whole_listings = 0
        for n in range(50):
            self.put(f"entries/{n:016x}-{'create' if n % 2 else f'{n:032x}'}-f{n:031x}", b"of another stack")

    def _list(self, prefix):
        self.whole_listings += prefix == "entries/"
        return super()._list(prefix)


@pytest.fixture
def s3():
    world.reset()
    with CountingStub() as stub:
        yield stub


@pytest.fixture(params=["folder", "s3"])
def store(request, s3, tmp_path):
    return Folder(tmp_path / "journal") if request.param == "folder" else Bucket(s3.location)


def new_command(store, *resources):
    """It has had its one look at the whole journal."""
    journal = Journal(store, "dummy key", Survey())
    journal.had_creates()
    for resource in resources:
        resource._journal = journal
    return journal


def kill_in_another_command(store, resource, arguments, *, urn=None):
    own = resource._journal, resource._urn
    new_command(store, resource)
    resource._urn = urn or resource._urn
    resource.kill_at("do", "b", after=True)
    with pytest.raises(KilledError):
        resource.up(arguments)
    resource._journal, resource._urn = own


def test_the_requests_of_a_preview_do_not_grow_with_resources(s3):
    store, resources = Bucket(s3.location), [Harness(Things, name=f"r{n}") for n in range(6)]
    new_command(store, *resources)
    for n, resource in enumerate(resources[:3]):
        resource.up(things(f"a{n}"))
    assert s3.whole_listings == 1

    s3.calls.clear()
    new_command(store, *resources)
    assert [resource.preview(things(f"a{n}")) for n, resource in enumerate(resources)] == [False] * 3 + [True] * 3
    assert s3.calls == ["GET /journal"]


def test_changes_do_not_list_the_whole_journal_again(s3):
    resource, others = Harness(Things), set(s3.objects)
    new_command(Bucket(s3.location), resource)
    resource.up(things("a"))
    resource.up(things("a", "b"))
    resource.refresh()
    resource.destroy(undo_interrupted=False)
    assert (s3.whole_listings, set(s3.objects), world.values()) == (1, others, {})


def test_a_create_that_was_interrupted_after_the_listing_is_picked_up(store):
    resource = Harness(Things)
    new_command(store, resource)
    kill_in_another_command(store, resource, things("a", "b"))
    resource.up(things("a"))
    assert world.values() == {"a": ""}


@pytest.mark.parametrize("renamed", ["never", "before the kill", "after the kill"])
def test_an_update_that_was_interrupted_after_the_listing_is_picked_up(store, renamed):
    resource = Harness(Things)
    new_command(store, resource)
    resource.up(things("a"))
    resource._urn += "-new" * (renamed == "before the kill")
    kill_in_another_command(store, resource, things("a", "b"))
    resource._urn += "-new" * (renamed == "after the kill")
    resource.destroy(undo_interrupted=False)
    assert world.values() == {}


def test_an_entry_under_a_name_that_the_resource_no_longer_has_is_picked_up(store):
    resource = Harness(Things)
    new_command(store, resource)
    resource.up(things("a"))
    kill_in_another_command(store, resource, things("a", "b"), urn=resource._urn + "-other")
    new_command(store, resource)
    assert resource.preview(things("a"))
    resource.up(things("a"))
    assert (world.values(), resource.preview(things("a"))) == ({"a": ""}, False)


def test_a_run_that_waited_for_the_lock_lists_the_journal_again(store, monkeypatch):
    resource = Harness(Things)
    new_command(store, resource)
    resource.up(things("a"))
    kill_in_another_command(store, resource, things("a", "b"), urn=resource._urn + "-other")
    lock, was_busy = store.lock, threading.Event()

    def busy_at_first(name, timeout):
        if not was_busy.is_set():
            was_busy.set()
            raise BusyError
        return lock(name, timeout)

    monkeypatch.setattr(store, "lock", busy_at_first)
    resource.destroy(undo_interrupted=False)
    assert world.values() == {}


def test_a_refresh_keeps_a_resource_whose_update_was_interrupted_after_the_listing(store):
    resource = Harness(Things)
    new_command(store, resource)
    resource.up(things("a"))
    kill_in_another_command(store, resource, things("a", "b"))
    del world.objects["a"]
    resource.refresh()
    assert resource.exists
