"""A composite whose steps are its arguments."""

import pulumi

from pulumi_saga import Arg, Args, Composite, MapArg, Probe, RefusedError, arg
from pulumi_saga.testing import Harness
from pulumi_saga_rest import Rest, RestObject, RestResult


class Failure(Probe[None]):
    def do(self, ctx):
        raise RefusedError("a later step failed")


class ObjectsArgs(Args):
    rest: Arg[Rest]
    second: Arg[Rest | None] = arg(default=None)
    objects: MapArg[RestObject]
    adopt: Arg[bool] = arg(default=False)
    fail: Arg[bool] = arg(default=False)


class Objects(Composite[ObjectsArgs]):
    results: pulumi.Output[dict[str, RestResult]]

    @classmethod
    def steps(cls, saga, args):
        results = saga.each("object", args.objects, adopt=args.adopt)
        if args.fail:
            saga.step("failure", Failure())
        return {"results": results}


def thing(name="a", data=None, **options):
    usual = {"path": "/things", "match": {"name": name}, "data": {"name": name, **(data or {})}}
    return RestObject(**usual | options)


class One(Harness):
    """A resource with one `RestObject`."""

    def __init__(self, url, **settings):
        super().__init__(Objects)
        self.rest = {"url": url, **settings}

    def args(self, step, **more):
        return {"rest": self.rest, "objects": {"it": step}, **more}

    def make(self, step, **more):
        return self.up(self.args(step, **more))["results"]["it"]

    def drifts(self, step):
        self.refresh()
        return self.preview(self.args(step))
