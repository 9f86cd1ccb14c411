"""Servers in memory whose objects hold data, use each other and have parents, and steps of every kind for them."""

import dataclasses
import itertools
from collections import defaultdict
from typing import ClassVar

from pulumi_saga import Arg, Args, Composite, Connection, Draft, Found, Probe, RefusedError, Retry, Secret, Step, arg


class Estate:
    def __init__(self):
        self.servers = defaultdict(dict)
        self.reset()

    def reset(self):
        for objects in self.servers.values():
            objects.clear()  # the clients outlive a test
        self.refused = set()
        self.calls = []
        self.logins = []
        self.ids = itertools.count(100)

    def fill(self):
        """Give every object data, which only a deletion loses."""
        for objects in self.servers.values():
            for held in objects.values():
                held["data"] = True

    def kept(self, host="one"):
        return {name for name, held in self.servers[host].items() if held.get("data")}

    def names(self, host="one"):
        return set(self.servers[host])

    def plant(self, name, host="one", value="theirs"):
        self.servers[host][name] = {"mark": "theirs", "value": value, "uses": None, "parent": None, "data": True}

    def writes(self):
        """The changing calls since this was last asked."""
        calls, self.calls = self.calls, []
        return [call for call in calls if call.split()[0] in ("do", "update", "undo", "fork")]


estate = Estate()


class Server(Connection[tuple]):
    """`x` and `x.internal` are one server."""

    identity = ("host",)
    host: Arg[str] = arg(config="server:host", default="one")
    token: Arg[Secret[str]] = arg(config="server:token", default="")

    def open(self):
        if self.host == "typo":
            raise RefusedError("no such host")
        return self.host.removesuffix(".internal"), self.token


class Cluster(Server):
    def fingerprint(self, client):
        return f"cluster {client[0]}{estate.servers['generations'].get(client[0], '')}"


class Production(Server):
    host: Arg[str] = arg(config="production:host")


class OnServer(Step):
    on: str | None = None

    def objects(self, ctx, hook, label):
        estate.calls.append(f"{hook} {label}")
        if (hook, label) in estate.refused:
            raise RefusedError(f"400: cannot {hook} {label}")
        host, token = ctx.client(Server, self.on)
        estate.logins.append((host, token))
        return estate.servers[host]


def write(objects, name, mark, step):
    for needed in step.uses, step.parent:
        if needed is not None and needed not in objects:
            raise RefusedError(f"404: no {needed}")
    objects.setdefault(name, {"mark": mark}).update(value=step.value, uses=step.uses, parent=step.parent)


def remove(objects, name):
    going = [name]
    for parent in going:
        going += [child for child, held in objects.items() if held.get("parent") == parent]
    for user, held in objects.items():
        if held.get("uses") in going and user not in going:
            raise RefusedError(f"409: {held['uses']} is in use by {user}")
    for gone in going:
        objects.pop(gone, None)


class Put(OnServer):
    """An upsert, with no way to look it up. Names are not case-sensitive."""

    identity = ("name",)
    idempotent = True
    name: str
    value: str = ""
    uses: str | None = None
    """That object cannot be deleted meanwhile."""
    parent: str | None = None
    """This object is deleted with that one."""

    def do(self, ctx):
        write(self.objects(ctx, "do", self.name), self.name.lower(), ctx.idempotency_key, self)

    def undo(self, ctx, result):
        remove(self.objects(ctx, "undo", self.name), self.name.lower())


class Located(Put):
    def locate(self, ctx, result):
        return f"{ctx.client(Server, self.on)[0]}/{self.name.lower()}"


class Readable(Put):
    def read(self, ctx, result):
        held = self.objects(ctx, "read", self.name).get(self.name.lower())
        return held and (dataclasses.replace(self, value=held["value"], uses=held["uses"], parent=held["parent"]), None)


class Thing(Readable):
    """It marks its object, and its create refuses a name that is taken."""

    idempotent = False

    def do(self, ctx):
        objects = self.objects(ctx, "do", self.name)
        if self.name.lower() in objects:
            raise RefusedError(f"409: {self.name} exists")
        write(objects, self.name.lower(), ctx.idempotency_key, self)

    def update(self, ctx, old, result):
        objects = self.objects(ctx, "update", self.name)
        if self.name.lower() not in objects:
            raise RefusedError(f"404: no {self.name}")
        write(objects, self.name.lower(), None, self)

    def find(self, ctx):
        held = self.objects(ctx, "find", self.name).get(self.name.lower())
        return held and Found(None, ours=held["mark"] == ctx.idempotency_key)


class Local:
    """For a step whose object is on no connection's remote."""

    def objects(self, ctx, hook, label):
        return estate.servers["local"]


class LocalThing(Local, Thing):
    pass


class Unmarked(Thing):
    def find(self, ctx):
        return super().find(ctx) and Found(None)


class Database(Thing):
    holds_data = True


class Numbered(Step[str]):
    """The server names it."""

    identity = ()
    name: str
    value: str = ""
    uses: str | None = None
    parent: str | None = None
    on: str | None = None
    objects = OnServer.objects

    def do(self, ctx):
        name = f"{self.name}#{next(estate.ids)}"
        write(self.objects(ctx, "do", self.name), name, ctx.idempotency_key, self)
        return name

    def update(self, ctx, old, name):
        write(self.objects(ctx, "update", self.name), name, None, self)
        return name

    def undo(self, ctx, name):
        remove(self.objects(ctx, "undo", self.name), name)

    def find(self, ctx):
        objects = self.objects(ctx, "find", self.name)
        return next((Found(name, ours=True) for name in objects if objects[name]["mark"] == ctx.idempotency_key), None)

    def read(self, ctx, name):
        held = self.objects(ctx, "read", self.name).get(name)
        return held and (dataclasses.replace(self, value=held["value"], uses=held["uses"], parent=held["parent"]), name)


class Edition(Draft[str]):
    identity = ()
    on: str | None = None
    objects = OnServer.objects

    def do(self, ctx):
        return self.fork(ctx, None)

    def fork(self, ctx, base):
        objects, name = self.objects(ctx, "fork", "edition"), f"edition#{next(estate.ids)}"
        objects[name] = {"mark": ctx.idempotency_key, "pages": dict(objects[base]["pages"]) if base else {}}
        return name

    def undo(self, ctx, name):
        self.objects(ctx, "undo", "edition").pop(name, None)

    def find(self, ctx):
        objects = self.objects(ctx, "find", "edition")
        return next((Found(name, ours=True) for name in objects if objects[name]["mark"] == ctx.idempotency_key), None)


class Page(OnServer):
    identity = ("name",)
    idempotent = True
    name: str
    value: str = ""

    def do(self, ctx):
        self.objects(ctx, "do", self.name)[ctx.draft(Edition)]["pages"][self.name] = self.value

    def undo(self, ctx, result):
        self.objects(ctx, "undo", self.name)[ctx.draft(Edition)]["pages"].pop(self.name, None)


class Fail(Probe[None]):
    def do(self, ctx):
        raise RefusedError("the smoke test failed")


def patient(cls):
    """A subclass that only sets `retry`."""
    return globals()[f"Patient{cls.__name__}"]


for _cls in Put, Located, Readable, Thing, Unmarked, Database, Numbered, Page:
    _name = f"Patient{_cls.__name__}"
    globals()[_name] = type(_name, (_cls,), {"retry": Retry(attempts=10), "__module__": __name__})


class SiteArgs(Args):
    first: Arg[Server] = arg(default=Server())
    second: Arg[Server] = arg(default=Server(host="two"))
    password: Arg[Secret[str]] = arg(default="")
    text: Arg[str] = arg(default="")


class Site(Composite[SiteArgs]):
    """Runs whichever function a test gives it, which stands for an edit of the program."""

    body: ClassVar = None

    @classmethod
    def steps(cls, saga, args):
        Site.args = args
        Site.body(saga)
