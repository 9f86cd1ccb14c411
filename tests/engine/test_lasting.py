"""Expiry, a temporary step, pruning and an async look-up, in one resource on the real engine."""

import json
import re
import shlex

import pytest

pytestmark = pytest.mark.usefixtures("host")

GLUE = """
import os
from datetime import UTC, datetime
from pathlib import Path

from disk import Entry, EntriesArgs, Server
from pulumi_saga import Composite, Found, Listing, Probe, RefusedError


class Inside(Entry):
    def read(self, ctx, id):
        self._pass(ctx)
        return super().read(ctx, id)

    def undo(self, ctx, id):
        self._pass(ctx)
        super().undo(ctx, id)

    def _write(self, ctx, *args):
        self._pass(ctx)
        return super()._write(ctx, *args)

    def _pass(self, ctx):
        if "gate=" not in ctx.client(Server).listing():
            raise RefusedError("403: the gate is shut")


class Members(Listing):
    def objects(self, ctx):
        for id, held in ctx.client(Server).objects().items():
            if held["name"].startswith("m"):
                yield Inside(name=held["name"], value=held["value"]), id


class Token(Entry):
    identity = ()

    def find(self, ctx):
        found = [id for id, held in ctx.client(Server).objects().items() if held["mark"] == ctx.idempotency_key]
        return Found(found[0], ours=True) if found else None

    def expires(self, id):
        is_due = (Path(os.environ["DISK_ROOT"]) / id).exists()  # a test cannot move the provider's clock
        return datetime(2001 if is_due else 2999, 1, 1, tzinfo=UTC)


class Release(Probe[str]):
    refreshes = True

    async def do(self, ctx):
        return (ctx.client(Server).root / "release").read_text()


class Glue(Composite[EntriesArgs]):
    @classmethod
    def steps(cls, saga, args):
        saga.step("release", Entry(name="release", value=saga.step("latest", Release())))
        token = saga.step("token", Token(name="token", value=""))
        with saga.temporary("gate", Entry(name="gate", value="")) as inside:
            inside.step("consumer", Inside(name="consumer", value=token))
            members = {name: Inside(name=name, value=value) for name, value in args.values.items()}
            inside.each("set", members, prune=Members())
"""


@pytest.fixture
def glue(stack, disk):
    (disk.root / "release").write_text("1")
    stack.write("glue.py", GLUE)
    stack.write("__main__.py", "from glue import Glue\nGlue('r', values={'m1': 'a'})")
    stack.up()
    assert disk.writes() == ["do release", "do token", "do gate", "do consumer", "do m1", "undo gate"]


def token_of(disk):
    (id,) = (id for id, held in disk.objects().items() if held["name"] == "token")
    return id


def test_a_scheduled_run_rotates_prunes_and_follows_with_no_edit(stack, disk, glue):
    old = token_of(disk)
    shown = json.loads(stack.run("pulumi-saga", "state", "show", "r", "--json").output)
    steps = {step["key"]: step for step in shown["steps"]}
    assert steps["token"]["expires"] == "2999-01-01T00:00:00Z"
    assert (steps["gate"]["state"], steps["set:prune"]["state"]) == ("temporary", "listing")

    (disk.root / old).touch()
    (disk.root / "release").write_text("2")
    disk.put("by-hand", name="m9", value="", mark=None)
    assert "not declared" in stack.refresh().output
    assert disk.writes() == ["do gate", "undo gate"]
    plan = stack.preview().output
    assert all(words in plan for words in ("! gate", "due for renewal since 2001", "it is pruned", "~ release"))
    assert disk.writes() == []

    stack.up()
    assert disk.listing() == [f"consumer={token_of(disk)}", "m1=a", "release=2", "token="]
    assert token_of(disk) != old
    stack.pulumi("preview", "--expect-no-changes")
    stack.destroy()
    assert disk.listing() == []


def test_a_killed_refresh_and_an_undo_that_fails_leave_it_open_only_until_the_next_run(stack, disk, glue):
    settled = disk.listing()
    disk.fail("after do gate", "kill")
    assert stack.pulumi("refresh", "--yes", "--skip-preview", ok=False).code != 0
    assert "gate=" in disk.listing()
    stack.up()
    assert disk.listing() == settled

    for _ in range(3):
        disk.fail("before undo gate", "refuse")
    stack.write("__main__.py", "from glue import Glue\nGlue('r', values={'m1': 'b'})")
    assert "A temporary step could not be undone" in stack.up(ok=False).output
    assert "exists, to be undone" in stack.run("pulumi-saga", "state", "show", "r").output
    (disk.root / "faults" / "before undo gate").unlink()
    stack.refresh()
    assert disk.listing() == settled

    for _ in range(3):
        disk.fail("before undo gate", "refuse")
    report = stack.pulumi("refresh", "--yes", "--skip-preview", ok=False).output
    stack.run(*shlex.split(re.search("`(pulumi-saga state forget r gate@.*?)`", report)[1]), "--yes")
    assert "to be undone" not in stack.run("pulumi-saga", "state", "show", "r").output
