"""One suite that every store passes."""

import subprocess
import sys
import threading
import time

import pytest

from moto_server import moto  # noqa: F401
from pulumi_saga._errors import Abandoned
from pulumi_saga._journal import bucket
from pulumi_saga._journal.folder import Folder
from pulumi_saga._journal.store import BusyError


@pytest.fixture
def s3(moto, monkeypatch):  # noqa: F811
    monkeypatch.setattr(bucket, "LEASE", 2.0)
    moto.client("s3").create_bucket(Bucket="journal")
    return lambda: bucket.Bucket("s3://journal/a team/?region=us-east-1")


@pytest.fixture(params=["folder", "s3"])
def open_store(request, tmp_path):
    """Each call stands for another process."""
    return request.getfixturevalue("s3") if request.param == "s3" else lambda: Folder(tmp_path / "new" / "journal")


def test_chunks_come_back_in_order_until_they_are_removed(open_store):
    store = open_store()
    assert (store.names(), store.read("a")) == ([], [])
    chunks = [b"chunk %d" % index for index in range(12)]
    for index, chunk in enumerate(chunks):
        (store if index < 6 else open_store()).append("a", index, chunk)
    store.append("ab", 0, b"other")
    assert (open_store().names(), open_store().read("a")) == (["a", "ab"], chunks)
    store.remove("a")
    store.remove("a")
    assert (store.names(), store.read("a"), store.read("ab")) == (["ab"], [], [b"other"])


def test_a_chunk_may_be_resent(open_store):
    store = open_store()
    for index, chunk in [(0, b"first"), (1, b"second"), (1, b"second"), (2, b"third")]:
        store.append("a", index, chunk)
    assert store.read("a") == [b"first", b"second", b"third"]


def test_a_lock_excludes_others_for_as_long_as_it_is_held(open_store):
    with open_store().lock("a", 0) as lost:
        with pytest.raises(BusyError), open_store().lock("a", 4):  # two leases long
            pass
        with open_store().lock("b", 0):
            assert not lost.is_set()
    with open_store().lock("a", 0):
        assert open_store().names() == []


def test_waiters_take_turns(open_store):
    inside, most = [], []

    def work(store):
        for _ in range(2):
            with store.lock("a", 120):
                inside.append(None)
                time.sleep(0.05)
                most.append(len(inside))
                inside.pop()

    threads = [threading.Thread(target=work, args=(open_store(),)) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert most == [1] * 8


def test_a_lock_ends_with_its_process(open_store):
    store = open_store()
    code = f"""if True:
        import os
        from pulumi_saga._journal.journal import _store_at
        with _store_at({store.location!r}).lock("a", 0):
            os._exit(7)
    """
    assert subprocess.run([sys.executable, "-c", code]).returncode == 7
    with store.lock("a", 60) as lost:
        assert not lost.is_set()


@pytest.mark.parametrize("torn", [b"half a chu", b"\0\0\0\0 of a chunk\n"])
def test_a_torn_write_to_a_file_is_dropped_and_written_over(tmp_path, torn):
    Folder(tmp_path).append("a", 0, b"whole")
    with (tmp_path / "a.entry").open("ab") as file:
        file.write(torn)
    assert Folder(tmp_path).read("a") == [b"whole"]
    Folder(tmp_path).append("a", 1, b"next")
    assert Folder(tmp_path).read("a") == [b"whole", b"next"]
    assert (tmp_path / "a.entry").stat().st_mode & 0o077 == 0


def test_a_writer_that_was_taken_over_in_s3_learns_it(s3, moto):  # noqa: F811
    store = s3()
    with store.lock("a", 0) as lost:
        moto.client("s3").put_object(Bucket="journal", Key="a team/locks/a", Body=b"another writer")
        s3().append("a", 0, b"theirs")
        with pytest.raises(Abandoned):
            store.append("a", 0, b"ours")
        assert lost.wait(60)
    assert moto.client("s3").get_object(Bucket="journal", Key="a team/locks/a")["Body"].read() == b"another writer"


def test_a_lost_reply_from_s3_is_not_taken_for_another_writer(s3, moto):  # noqa: F811
    store = s3()
    moto.inject("drop", "PUT /journal/a%20team/entries")
    store.append("a", 0, b"ours")
    assert sum(call.startswith("PUT /journal/a%20team/entries") for call in moto.calls) == 2
    assert store.read("a") == [b"ours"]
