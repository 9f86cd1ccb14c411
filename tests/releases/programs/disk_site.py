"""Composites for the programs beside this file. Like them, it may use only what the first release has."""

import dataclasses
import uuid

import pulumi

import pulumi_saga
from disk import Entry, Server
from pulumi_saga import Arg, Args, Composite, Draft, ListArg, Probe, Secret, Step, arg


class Folder(Entry):
    """Takes its contents with it."""

    def undo(self, ctx, id):
        disk = ctx.client(Server)
        for inner, held in disk.objects().items():
            if held["name"].startswith(f"{self.name}/"):
                disk.remove(inner)
        super().undo(ctx, id)


class Version(Draft[str]):
    """An object whose value is a list of rules."""

    identity = ()
    name: str

    def do(self, ctx):
        return self._copy(ctx, "do", [])

    def fork(self, ctx, id):
        return self._copy(ctx, "fork", ctx.client(Server).objects()[id]["value"])

    def undo(self, ctx, id):
        disk = ctx.client(Server)
        disk.change("undo", self, lambda: disk.remove(id))

    def _copy(self, ctx, hook, rules):
        disk = ctx.client(Server)
        return disk.change(hook, self, lambda: disk.put(uuid.uuid4().hex, name=self.name, value=rules))


class Rule(Step[None]):
    identity = ("name",)
    idempotent = True
    name: str

    def do(self, ctx):
        self._set_rules(ctx, "do", self._rules(ctx) | {self.name})

    def undo(self, ctx, result):
        self._set_rules(ctx, "undo", self._rules(ctx) - {self.name})

    def _rules(self, ctx):
        return set(ctx.client(Server).objects()[ctx.draft(Version)]["value"])

    def _set_rules(self, ctx, hook, rules):
        disk, id = ctx.client(Server), ctx.draft(Version)
        disk.change(hook, self, lambda: disk.put(id, name="version", value=sorted(rules)))


@dataclasses.dataclass
class Session:
    id: str
    key: Secret[str]


class Login(Step[Session]):
    """Has a secret field and a secret result, and lives on the second connection."""

    identity = ("name",)
    delete_first = True
    name: str
    password: Secret[str]

    def do(self, ctx):
        disk = ctx.client(Server, "vault")
        id = disk.change("do", self, lambda: disk.put(uuid.uuid4().hex, name=self.name, value=self.password))
        return Session(id, key="secret-result")

    def undo(self, ctx, session):
        disk = ctx.client(Server, "vault")
        disk.change("undo", self, lambda: disk.remove(session.id))


class SiteArgs(Args):
    rules: ListArg[str]
    password: Arg[Secret[str]]
    server: Arg[Server] = arg(default=Server())
    vault: Arg[Server]


class Site(Composite[SiteArgs]):
    key: pulumi.Output[Secret[str]]

    @classmethod
    def steps(cls, saga, args):
        saga.step("backup", Entry(name="backup", value="kept"), retain=True)
        saga.step("folder", Folder(name="folder", value="open"))
        saga.step("page", Entry(name="folder/page", value="hello"), within="folder")
        session = saga.step("login", Login(name="login", password=args.password))
        with saga.draft("version", Version(name="version")) as draft:
            draft.each("rule", {name: Rule(name=name) for name in args.rules})
        return {"key": session.key}


class Locate(Probe[str]):
    def do(self, ctx):
        return pulumi_saga.__file__


class NoArgs(Args):
    pass


class Whereabouts(Composite[NoArgs]):
    library: pulumi.Output[str]

    @classmethod
    def steps(cls, saga, args):
        return {"library": saga.step("locate", Locate())}
