import asyncio
import sys
import uuid

import pytest

from pulumi_saga import Arg, Args, Composite, Connection, Found, ListArg, Listing, Step, arg, mark_secret
from pulumi_saga.testing import Harness, OperationError, sweep
from world import world

OPENED = []


class Client:
    """Like most async clients, it works only on the loop that made it."""

    def __init__(self):
        self.loop = asyncio.get_running_loop()

    async def send(self, hook, name, effect):
        answer = self.loop.create_future()
        self.loop.call_soon(answer.set_result, None)
        await answer
        return world.call(hook, name, effect)


class Api(Connection[Client]):
    host: Arg[str] = arg(default="up")

    async def open(self):
        await asyncio.sleep(0)
        if self.host == "down":
            raise ConnectionRefusedError("nobody is there")
        OPENED.append(self.host)
        return Client()

    async def fingerprint(self, client):
        return await client.send("fingerprint", "api", lambda: "one")


class Item(Step[int]):
    identity = ("name",)
    name: str

    async def do(self, ctx):
        return await ctx.client(Api).send("do", self.name, lambda: world.add(self.name, mark=ctx.idempotency_key))

    async def undo(self, ctx, result):
        await ctx.client(Api).send("undo", self.name, lambda: world.remove(self.name))

    async def find(self, ctx):
        held = await ctx.client(Api).send("find", self.name, lambda: world.objects.get(self.name))
        return held and Found(held["id"], ours=held["mark"] == ctx.idempotency_key)

    async def wait(self, ctx, result):
        await ctx.client(Api).send("wait", self.name, lambda: None)

    async def locate(self, ctx, result):
        return await ctx.client(Api).send("locate", self.name, lambda: f"items/{self.name}")


class Items(Listing):
    async def objects(self, ctx):
        for name, held in (await ctx.client(Api).send("list", "items", lambda: dict(world.objects))).items():
            yield Item(name=name), held["id"]


class ShopArgs(Args):
    names: ListArg[str]
    api: Arg[Api] = arg(default=Api())
    unused: Arg[Api] = arg(default=Api(host="down"))


class Shop(Composite[ShopArgs]):
    @classmethod
    def steps(cls, saga, args):
        saga.each("item", {name: Item(name=name) for name in args.names}, parallel=4, prune=Items())

    @classmethod
    async def from_id(cls, ctx, id):
        return ShopArgs(names=await ctx.client(Api).send("list", "items", lambda: list(world.objects)))


def test_one_client_serves_every_hook_of_every_operation():
    api = Api(host=uuid.uuid4().hex)
    harness = Harness(Shop, timeout=600)
    harness.up(names=list("abcdef"), api=api)
    assert {record.locator for record in harness._stored_ledgers()[0][1].ordered()} > {"items/a"}
    world.add("by hand")
    harness.refresh()
    harness.up(names=["a"], api=api)
    assert list(world.objects) == ["a"]
    harness.destroy()
    assert world.objects == {}
    assert OPENED.count(api.host) == 1


def test_an_import_awaits_from_id():
    world.add("a")
    assert Harness(Shop).import_("any") == {"names": ["a"]}


def test_a_connection_that_cannot_be_opened_fails_the_hook_that_asks_for_it():
    with pytest.raises(OperationError, match="Could not create item/a: ConnectionRefusedError: nobody is there"):
        Harness(Shop).up(names=["a"], api=Api(host="down"))


def test_an_error_has_the_hooks_traceback_and_no_secret():
    def fail():
        raise KeyError(mark_secret("hunter2-token"))

    world.fail("do", "a", fail)
    with pytest.raises(OperationError) as caught:
        Harness(Shop).up(names=["a"])
    assert "await ctx.client(Api).send" in str(caught.value)
    assert "hunter2" not in str(caught.value)


def test_an_exit_in_a_hook_does_not_end_the_loop():
    harness = Harness(Shop)
    world.fail("do", "a", sys.exit)
    with pytest.raises(OperationError):
        harness.up(names=["a"])
    harness.up(names=["a"])
    assert list(world.objects) == ["a"]


def test_it_works_when_the_caller_has_a_loop_of_its_own():
    async def caller():
        Harness(Shop).up(names=["a"])

    thread_with_a_loop = asyncio.new_event_loop()
    thread_with_a_loop.run_until_complete(caller())
    thread_with_a_loop.close()
    assert list(world.objects) == ["a"]


def test_the_sweep_passes():
    assert sweep(Shop, [{"names": ["a"]}, {"names": ["b"]}], world.snapshot, reset=world.reset, pairs=20) > 20
