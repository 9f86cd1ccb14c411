"""The composite of the format 2 samples in tests/formats. Its names and fields must not change."""

import pulumi

from format_sample import Rule, Version
from pulumi_saga import Arg, Args, Composite, Connection, Found, Listing, Secret, Step
from world import Folder, Put, Thing, world


class Server(Connection[str]):
    identity = ("host",)
    host: Arg[str]
    password: Arg[Secret[str]]

    def open(self):
        assert self.password == "sample password"
        return self.host

    def fingerprint(self, client):
        return f"server {client}"


class Hosted(Step[None]):
    identity = ("name",)
    name: str

    def _path(self, ctx):
        return f"{ctx.client(Server)}:{self.name}"

    def do(self, ctx):
        world.call("do", self._path(ctx), lambda: world.add(self._path(ctx)))

    def undo(self, ctx, result):
        world.call("undo", self._path(ctx), lambda: world.remove(self._path(ctx)))

    def find(self, ctx):
        return Found(None) if self._path(ctx) in world.objects else None


class Located(Thing):
    lag = 1

    def locate(self, ctx, result):
        return f"thing {result}"


class Token(Step[Secret[str]]):
    identity = ()

    def do(self, ctx):
        world.call("do", "token", lambda: world.add("token"))
        return "sample token"

    def undo(self, ctx, token):
        assert token == "sample token"
        world.call("undo", "token", lambda: world.remove("token"))


class Member(Thing):
    def undo(self, ctx, result):
        world.need("gate")
        super().undo(ctx, result)


class Members(Listing):
    def objects(self, ctx):
        return [(Member(name=name), held["id"]) for name, held in world.objects.items() if name.startswith("member")]


class SecondSampleArgs(Args):
    value: Arg[str]
    extra: Arg[bool]
    server: Arg[Server]


class SecondSample(Composite[SecondSampleArgs]):
    token: pulumi.Output[Secret[str]]

    @classmethod
    def steps(cls, saga, args):
        saga.step("kept", Located(name="kept"), retain=True)
        saga.step("guarded", Thing(name="guarded"), protect=True)
        saga.step("folder", Folder(name="folder"))
        saga.each("file", {name: Thing(name=name, parent="folder") for name in "xy"}, parallel=2, within="folder")
        with saga.draft("version", Version()) as draft:
            draft.step("rule", Rule(text="é"))
        saga.step("upsert", Put(name="upsert"))
        saga.step("hosted", Hosted(name="hosted"))
        token = saga.step("token", Token())
        saga.step("changed", Thing(name="changed", value=args.value))
        with saga.temporary("gate", Thing(name="gate")) as inside:
            inside.each("member", {"a": Member(name="member a")}, prune=Members())
            if args.extra:
                inside.step("borrowed", Thing(name="borrowed", value="ours"), adopt=True)
                inside.step("extra", Thing(name="extra"))
        return {"token": token}
