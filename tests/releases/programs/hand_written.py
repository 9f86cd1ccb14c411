"""A provider in `__main__.py` is pickled whole, with the module that each name it uses was defined in."""

import os

from pulumi.dynamic import CreateResult, DiffResult, ReadResult, Resource

from disk import Disk
from pulumi_saga import RefusedError, TracedProvider, mark_secret, transaction


class LockedError(RefusedError):
    pass


class PairProvider(TracedProvider):
    def create(self, props):
        with transaction() as tx:
            tx.run("a", lambda: self.put("a", props), undo=self.remove)
            tx.run("b", lambda: self.put("b", props), undo=self.remove)
        return CreateResult("pair", props)

    def diff(self, id, olds, news):
        # Without a verdict the engine would compare the pickles too.
        return DiffResult(changes=olds["value"] != news["value"])

    def read(self, id, props):
        held = Disk(os.environ["DISK_ROOT"]).objects()
        return ReadResult(id, {**props, "value": held["a"]["value"]})

    def delete(self, id, props):
        with transaction() as tx:
            tx.run("b", lambda: self.remove("b"), undo=lambda _: self.put("b", props))
            if "LOCKED_BY" in os.environ:
                raise LockedError(f"locked by {mark_secret(os.environ['LOCKED_BY'])}")
            self.remove("a")

    def put(self, name, props):
        return Disk(os.environ["DISK_ROOT"]).put(name, name=name, value=props["value"])

    def remove(self, name):
        Disk(os.environ["DISK_ROOT"]).remove(name)


class Pair(Resource):
    pass


Pair(PairProvider(), "pair", {"value": "1"})
