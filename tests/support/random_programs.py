"""Random programs for `world.Script`, with every kind of step and option, and random edits of them."""

import dataclasses
from dataclasses import dataclass

from pulumi_saga import Draft, Probe, Step
from world import Bare, Findable, Folder, Put, Rigid, Thing, world


class Unnamed(Step[str]):
    """The server names it, and it cannot change, so a new value is a new object."""

    identity = ()
    label: str
    value: str = ""
    parent: str | None = None

    def do(self, ctx):
        name = f"{self.label}#{next(world.ids)}"
        world.call("do", self.label, lambda: world.add(name, self.value, self.parent))
        return name

    def undo(self, ctx, name):
        world.call("undo", self.label, lambda: world.remove(name))


class Permanent(Put):
    def supports(self, member):
        return member != "undo" and super().supports(member)


class Check(Probe[None]):
    name: str
    value: str = ""

    def do(self, ctx):
        world.call("probe", self.name, lambda: None)


class Edition(Draft[str]):
    """Its object holds its pages."""

    identity = ()
    name: str
    value: str = ""

    def do(self, ctx):
        return self._make("do", {})

    def fork(self, ctx, base):
        return self._make("fork", world.objects[base]["value"])

    def undo(self, ctx, name):
        world.call("undo", self.name, lambda: world.remove(name))

    def _make(self, hook, pages):
        name = f"{self.name}#{next(world.ids)}"
        world.call(hook, self.name, lambda: world.add(name, dict(pages)))
        return name


class Page(Step[None]):
    identity = ("name",)
    idempotent = True
    name: str
    value: str = ""

    def do(self, ctx):
        world.call("do", self.name, lambda: self._pages(ctx).update({self.name: self.value}))

    def undo(self, ctx, result):
        world.call("undo", self.name, lambda: self._pages(ctx).pop(self.name, None))

    def _pages(self, ctx):
        return world.objects[ctx.draft(Edition)]["value"]


CLASSES = {"bare": Bare, "findable": Findable, "thing": Thing, "other": Thing, "put": Put, "unnamed": Unnamed}
CLASSES |= {"folder": Folder, "box": Folder, "rigid": Rigid, "permanent": Permanent, "check": Check, "edition": Edition}
PARENTS = ("folder", "box", "rigid")
PAGES = ("page1", "page2", "page3", "proof")


@dataclass
class Line:
    """One call of `steps`. An object's name says its class."""

    name: str
    key: str
    value: str = "0"
    within: str | None = None
    """The name of its parent, which counts only while that comes earlier."""
    retain: bool = False
    adopt: bool = False
    in_each: bool = False
    commit_after: bool = False
    pages: dict[str, str] = dataclasses.field(default_factory=dict)

    @property
    def full_key(self):
        return f"group/{self.key}" if self.in_each else self.key


def edited(program, random, edits):
    program = [dataclasses.replace(line, pages=dict(line.pages)) for line in program]
    for _ in range(edits):
        unused = [name for name in CLASSES if all(line.name != name for line in program)]
        if unused and (not program or random.random() < 0.35):
            program.insert(random.randint(0, len(program)), _new_line(random.choice(unused), random))
        else:
            _edit(program, random.choice(program), random)
    return program


def _new_line(name, random):
    line = Line(name, key=f"{name}.key")
    if name == "edition":
        line.pages = dict.fromkeys(random.sample(PAGES, 2), "0")
    elif name != "check":
        line.within = random.choice([None, *PARENTS])
        line.in_each = random.random() < 0.2
        line.retain = name != "rigid" and random.random() < 0.15
        line.adopt = issubclass(CLASSES[name], Thing) and random.random() < 0.5
    return line


def _edit(program, line, random):
    edit = random.choice(["value", "value", "value", "remove", "remove", "move", "key", "commit"])
    if line.name == "edition" and random.random() < 0.7:
        page = random.choice(PAGES)
        if edit == "remove":
            line.pages.pop(page, None)
        else:
            line.pages[page] = random.choice("012")
    elif edit == "value":
        line.value = random.choice("012")
    elif edit == "remove":
        program.remove(line)
    elif edit == "move":
        program.remove(line)
        program.insert(random.randint(0, len(program)), line)
    elif edit == "key":
        line.key = f"{line.name}.{random.choice(['key', 'renamed'])}"
    else:
        line.commit_after = not line.commit_after


def steps_of(program):
    def steps(saga):
        keys = {}
        for line in program:
            if line.name == "permanent":
                saga.commit()
            parent = line.within if line.within in keys else None
            _declare(saga, line, parent, keys.get(parent))
            keys[line.name] = line.full_key
            if line.commit_after:
                saga.commit()

    return steps


def _declare(saga, line, parent, within):
    if line.name == "edition":
        with saga.draft(line.key, Edition(name=line.name, value=line.value)) as draft:
            for name, value in line.pages.items():
                draft.step(name, (Check if name == "proof" else Page)(name=name, value=value))
        return
    if line.name == "check":
        step = Check(name=line.name, value=line.value)
    elif line.name == "unnamed":
        step = Unnamed(label=line.name, value=line.value, parent=parent)
    else:
        step = CLASSES[line.name](name=line.name, value=line.value, parent=parent)
    options = {"within": within, "retain": line.retain, "adopt": line.adopt}
    if line.in_each:
        saga.each("group", {line.key: step}, **options)
    else:
        saga.step(line.key, step, **options)
