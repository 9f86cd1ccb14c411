"""The composite whose ledger and journal entry are kept in tests/formats. Its names and fields must not change."""

import datetime

import pulumi

from pulumi_saga import Arg, Args, Composite, Connection, Draft, Probe, Secret, Step
from world import Folder, Thing, world


class Login(Connection[str]):
    password: Arg[Secret[str]]

    def open(self):
        return self.password


class Stamped(Thing):
    data: bytes
    day: datetime.date

    def undo(self, ctx, result):
        assert (ctx.client(Login), self.data, self.day) == ("sample password", b"\xff", datetime.date(2020, 2, 29))
        super().undo(ctx, result)


class Version(Draft[int]):
    identity = ()

    def do(self, ctx):
        return 1

    def fork(self, ctx, number):
        return number + 1


class Rule(Step[None]):
    identity = ("text",)
    text: str

    def do(self, ctx):
        world.calls.append(f"do {self.text}")


class Check(Probe[str]):
    def do(self, ctx):
        return "fine"


class SampleArgs(Args):
    value: Arg[str]
    extra: Arg[bool]
    login: Arg[Login]


class Sample(Composite[SampleArgs]):
    version: pulumi.Output[int]

    @classmethod
    def steps(cls, saga, args):
        saga.step("kept", Thing(name="kept"), retain=True)
        saga.step("folder", Folder(name="folder"))
        saga.each("file", {name: Thing(name=name, parent="folder") for name in "xy"}, parallel=2, within="folder")
        with saga.draft("version", Version()) as draft:
            draft.step("rule", Rule(text="é"))
        saga.step("check", Check())
        saga.step("stamped", Stamped(name="stamped", value=args.value, data=b"\xff", day=datetime.date(2020, 2, 29)))
        if args.extra:
            saga.step("borrowed", Thing(name="borrowed", value="ours"), adopt=True)
            saga.step("extra", Thing(name="extra"))
        return {"version": draft.result}
