"""Steps that expire, are temporary or are listed, on the remote of `world`."""

import dataclasses
from datetime import datetime, timedelta

from pulumi_saga import Found, Listing, RefusedError, Secret, Step
from world import Thing, world


@dataclasses.dataclass(frozen=True)
class Issued:
    name: str
    value: Secret[str]
    at: datetime


class Token(Step[Issued]):
    identity = ()
    replace_on = ("scope",)
    scope: str = ""
    days: int | None = 30

    def do(self, ctx):
        name = f"token-{ctx.idempotency_key}"
        world.call("do", "token", lambda: world.add(name, f"value-{ctx.idempotency_key[::-1]}"))
        return Issued(name, world.objects[name]["value"], ctx.now())

    def find(self, ctx):
        name = f"token-{ctx.idempotency_key}"
        return Found(Issued(name, "", ctx.now()), ours=True, lost=True) if name in world.objects else None

    def undo(self, ctx, result):
        world.call("undo", "token", lambda: world.remove(result.name))

    def expires(self, result):
        return result.at + timedelta(days=self.days) if self.days else None


def tokens():
    return [value for name, value in world.values().items() if name.startswith("token-")]


class Gate(Thing):
    """What `Guarded` steps need."""


class Guarded(Thing):
    gate: str = "gate"

    def _pass(self):
        if self.gate not in world.objects:
            raise RefusedError(f"403: {self.gate} is shut")

    def do(self, ctx):
        self._pass()
        return super().do(ctx)

    def update(self, ctx, old, result):
        self._pass()
        return super().update(ctx, old, result)

    def undo(self, ctx, result):
        self._pass()
        super().undo(ctx, result)

    def find(self, ctx):
        self._pass()
        return super().find(ctx)

    def read(self, ctx, result):
        self._pass()
        return super().read(ctx, result)


class Members(Listing):
    prefix: str = "m"
    guarded: bool = False

    def objects(self, ctx):
        if self.guarded:
            world.need("gate")
        cls = Guarded if self.guarded else Thing
        for name, held in world.call("list", self.prefix, lambda: dict(world.objects)).items():
            if name.startswith(self.prefix):
                yield cls(name=name, value=held["value"], parent=held["parent"]), held["id"]
