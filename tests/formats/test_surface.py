"""Everything that a program or a stack's state can depend on, a fact a line. A release may only add lines.

After adding to the API, run this file as a script to add them.
"""

import dataclasses
import importlib
import inspect
import typing
from pathlib import Path

import click

from pulumi_saga import Composite, Connection, Context, DraftBlock, Saga, Step, Transaction
from pulumi_saga._cli import main
from pulumi_saga._codec.names import name_of
from pulumi_saga._codec.shapes import shape_of
from pulumi_saga._ledger.steps import result_shape

PINNED = Path(__file__).with_name("surface.txt")
MODULES = ["pulumi_saga", "pulumi_saga.testing", "pulumi_saga_fastly", "pulumi_saga_fastly.testing"]
MODULES += ["pulumi_saga_aws", "pulumi_saga_github", "pulumi_saga_rest", "pulumi_saga.plugin"]
MODULES += ["pulumi_saga.steps", "pulumi_saga_postgres"]
MADE_BY_THE_LIBRARY = (Context, DraftBlock, Saga, Transaction)


def ours(thing):
    return getattr(thing, "__module__", "").startswith("pulumi_saga")


def parameters(name, function):
    for position, parameter in enumerate(inspect.signature(function).parameters.values()):
        if parameter.name not in ("self", "cls"):
            place = (
                f"at {position}" if parameter.kind <= parameter.POSITIONAL_OR_KEYWORD else parameter.kind.description
            )
            default = "" if parameter.default is parameter.empty else f" = {parameter.default!r}"
            yield f"{name}({parameter.name}{default}) {place}"


def shown(default):
    return f"{type(default).__name__}()" if dataclasses.is_dataclass(default) else repr(default)


def fields(name, cls):
    shape = shape_of(cls)
    for field in shape.fields:
        source = getattr(cls, "_sources", {}).get(field)
        if source:
            yield f"{name}.{field} from {source.config}, {source.env}, or {source.default!r}"
        else:
            yield f"{name}.{field}" + (f" = {shown(shape.defaults[field])}" if field in shape.defaults else "")


def members(name, cls):
    if dataclasses.is_dataclass(cls):
        yield from fields(name, cls)
    elif inspect.isfunction(cls.__init__) and ours(cls.__init__) and cls not in MADE_BY_THE_LIBRARY:
        yield from parameters(name, cls.__init__) if not issubclass(cls, Composite) or cls is Composite else ()
    if issubclass(cls, Composite) and cls is not Composite:
        yield f"{name} has type {cls._type_token}"
        yield from (f"{name} outputs {output}" for output in cls._annotations)
        return
    # The hooks of a shipped step or connection are those of its base.
    inherited = next((dir(base) for base in (Step, Connection) if issubclass(cls, base) and cls is not base), ())
    for member in sorted(set(dir(cls)) - {*inherited, *shape_of(cls).fields}):
        owner = next(base for base in cls.__mro__ if member in vars(base))
        if ours(owner) and not member.startswith("_"):
            yield f"{name}.{member}"
            if inspect.isroutine(value := getattr(cls, member)):
                yield from parameters(f"{name}.{member}", value)


def stored(cls):
    """State holds these names, whether or not the class is exported."""
    if ours(cls) and cls.do is not Step.do:
        yield f"state: {name_of(cls)}"
        yield from (f"state: {name_of(cls)}.{field}" for field in shape_of(cls).fields)
        yield from (f"state: {name_of(cls)} gives {field}" for field in result_shape(cls).fields)
    for subclass in cls.__subclasses__():
        yield from stored(subclass)


def commands(name, command):
    yield name
    yield from (f"{name} {option}" for p in command.params for option in p.opts)
    for child, subcommand in command.commands.items() if isinstance(command, click.Group) else ():
        yield from commands(f"{name} {child}", subcommand)


def surface():
    for module in map(importlib.import_module, MODULES):
        things = inspect.getmembers(module)  # unlike `vars`, with the names that are loaded on first use
        exposed = {name for name, thing in things if name[0] != "_" and not inspect.ismodule(thing)}
        assert exposed == set(module.__all__)
        for name in module.__all__:
            yield (path := f"{module.__name__}.{name}")
            if isinstance(thing := getattr(module, name), type) and not typing.get_origin(thing):
                yield from members(path, thing)
            elif inspect.isfunction(thing):
                yield from parameters(path, thing)
    yield from stored(Step)
    yield from commands("pulumi-saga", main)


def test_the_surface_is_as_pinned():
    now, pinned = set(surface()), set(PINNED.read_text().splitlines())
    assert sorted(pinned - now) == [], "these would break a program or its state"
    assert sorted(now - pinned) == [], "these are new: pin them if they are meant to stay for ever"


if __name__ == "__main__":
    PINNED.write_text("".join(f"{line}\n" for line in sorted({*surface(), *PINNED.read_text().splitlines()})))
