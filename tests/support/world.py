"""A remote in memory, with unique names and parents, and steps and a composite for it."""

import dataclasses
import itertools
import threading
from typing import ClassVar

import pulumi

from pulumi_saga import Arg, Args, Composite, Found, ListArg, RefusedError, Step, arg


class World:
    def __init__(self):
        self.lock = threading.RLock()
        self.reset()

    def reset(self):
        self.objects = {}
        self.calls = []
        self.faults = {}
        self.ids = itertools.count(1)

    def fail(self, hook, name, *errors, after=False):
        """Raise these, one a call, before the call takes effect or after. A callable is called instead."""
        self.faults.setdefault((hook, name, after), []).extend(errors)

    def call(self, hook, name, effect):
        self.calls.append(f"{hook} {name}")
        self._fault(hook, name, after=False)
        with self.lock:
            result = effect()
        self._fault(hook, name, after=True)
        return result

    def _fault(self, hook, name, after):
        if waiting := self.faults.get((hook, name, after)):
            fault = waiting.pop(0)
            if isinstance(fault, BaseException):
                raise fault
            fault()

    def add(self, name, value="", parent=None, mark=None, cascades=False):
        if name in self.objects:
            raise RefusedError(f"409: {name} exists")
        self.need(parent)
        self.objects[name] = {
            "id": next(self.ids),
            "value": value,
            "parent": parent,
            "mark": mark,
            "cascades": cascades,
        }
        return self.objects[name]["id"]

    def change(self, name, value, parent):
        self.need(name)
        self.need(parent)
        self.objects[name].update(value=value, parent=parent)
        return self.objects[name]["id"]

    def remove(self, name):
        if name not in self.objects:
            return
        children = [child for child, held in self.objects.items() if held["parent"] == name]
        if children and not self.objects[name]["cascades"]:
            raise RefusedError(f"409: {name} still holds {children}")
        self.objects[name]["cascades"] = True
        for child in children:
            if child in self.objects:
                self.objects[child]["cascades"] = True
                self.remove(child)
        del self.objects[name]

    def need(self, name):
        if name is not None and name not in self.objects:
            raise RefusedError(f"404: no {name}")

    def values(self):
        return {name: held["value"] for name, held in self.objects.items()}

    def snapshot(self):
        return {name: (held["value"], held["parent"]) for name, held in self.objects.items()}

    def writes(self):
        """The changing calls since this was last asked."""
        calls, self.calls = self.calls, []
        return [call for call in calls if call.split()[0] in ("do", "update", "undo", "fork")]


world = World()


class Bare(Step[int]):
    """Has no way to look anything up."""

    identity = ("name",)
    name: str
    value: str = ""
    parent: str | None = None
    cascades: ClassVar[bool] = False

    def do(self, ctx):
        return world.call(
            "do", self.name, lambda: world.add(self.name, self.value, self.parent, ctx.idempotency_key, self.cascades)
        )

    def update(self, ctx, old, result):
        return world.call("update", self.name, lambda: world.change(self.name, self.value, self.parent))

    def undo(self, ctx, result):
        world.call("undo", self.name, lambda: world.remove(self.name))


class Findable(Bare):
    def find(self, ctx):
        held = world.call("find", self.name, lambda: world.objects.get(self.name))
        return held and Found(held["id"], ours=held["mark"] == ctx.idempotency_key)


class Thing(Findable):
    def read(self, ctx, result):
        held = world.call("read", self.name, lambda: world.objects.get(self.name))
        return held and (dataclasses.replace(self, value=held["value"], parent=held["parent"]), held["id"])


class Folder(Thing):
    """Takes its children with it."""

    cascades = True


class Rigid(Folder):
    delete_first = True


class Put(Bare):
    idempotent = True

    def do(self, ctx):
        def put():
            if self.name in world.objects:
                return world.change(self.name, self.value, self.parent)
            return world.add(self.name, self.value, self.parent)

        return world.call("do", self.name, put)

    def supports(self, member):
        return member != "update" and super().supports(member)


KINDS = {cls.__name__: cls for cls in (Bare, Findable, Thing, Folder, Rigid, Put)}


class Item(Args):
    name: Arg[str]
    value: Arg[str] = arg(default="")
    key: Arg[str | None] = arg(default=None)
    kind: Arg[str] = arg(default="Thing")
    parent: Arg[str | None] = arg(default=None)
    within: Arg[str | None] = arg(default=None)
    adopt: Arg[bool] = arg(default=False)
    retain: Arg[bool] = arg(default=False)
    commit: Arg[bool] = arg(default=False)


class ThingsArgs(Args):
    items: ListArg[Item]


class Things(Composite[ThingsArgs]):
    ids: pulumi.Output[dict[str, int]]

    @classmethod
    def steps(cls, saga, args):
        ids = {}
        for item in args.items:
            step = KINDS[item.kind](name=item.name, value=item.value, parent=item.parent)
            ids[item.name] = saga.step(
                item.key or item.name, step, within=item.within, adopt=item.adopt, retain=item.retain
            )
            if item.commit:
                saga.commit()
        return {"ids": ids}


def things(*items):
    """Arguments for `Things`. Text stands for `name` or `name=value`."""
    return {
        "items": [dict(zip(("name", "value"), i.split("="), strict=False)) if isinstance(i, str) else i for i in items]
    }


class ScriptArgs(Args):
    pass


class Script(Composite[ScriptArgs]):
    """Runs whichever function a test gives it."""

    body: ClassVar = None

    @classmethod
    def steps(cls, saga, args):
        Script.body(saga)
