"""The same calls as a composite, each after a look-up."""

import pulumi
from api import call

from pulumi_saga import Arg, Args, Composite, RefusedError, Step, arg


class Part(Step[str]):
    identity = ("name",)
    idempotent = True
    name: str
    latency: float

    def find(self, ctx):
        call(self.latency, self.name)

    def do(self, ctx):
        if self.name == "refused":
            raise RefusedError("as planned")
        return call(self.latency, self.name)

    def undo(self, ctx, id):
        call(self.latency, id)


class ServiceArgs(Args):
    name: Arg[str]
    steps: Arg[int]
    latency: Arg[float] = arg(default=0.0)
    parallel: Arg[int] = arg(default=1)
    fail: Arg[bool] = arg(default=False)


class Parts(Composite[ServiceArgs]):
    ids: pulumi.Output[list[str]]

    @classmethod
    def steps(cls, saga, args):
        parts = {str(n): Part(name=f"{args.name}-{n}", latency=args.latency) for n in range(args.steps)}
        if args.parallel > 1:
            ids = list(saga.each("part", parts, parallel=args.parallel).values())
        else:
            ids = [saga.step(key, part) for key, part in parts.items()]
        if args.fail:
            saga.step("last", Part(name="refused", latency=0.0))
        return {"ids": ids}


def Service(name, **args):
    return Parts(name, name=name, **args)
