"""The baseline: a hand-written provider, with no look-up, no rollback and no journal."""

from api import call
from pulumi.dynamic import CreateResult, Resource, ResourceProvider


class Provider(ResourceProvider):
    def create(self, props):
        ids = [call(props["latency"], f"{props['name']}-{n}") for n in range(int(props["steps"]))]
        return CreateResult(props["name"], {**props, "ids": ids})

    def delete(self, id, props):
        for made in reversed(props["ids"]):
            call(props["latency"], made)


class Service(Resource):
    def __init__(self, name, *, steps, latency=0):
        super().__init__(Provider(), name, {"name": name, "steps": steps, "latency": latency, "ids": None})
