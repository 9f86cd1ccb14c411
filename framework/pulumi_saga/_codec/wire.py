"""Values as the engine carries them. It drops `None` from objects, makes every number a float and forgets order."""

import inspect
from typing import Any

import pulumi

from pulumi_saga._codec.shapes import Shape, shape_of
from pulumi_saga._codec.unknowns import PENDING
from pulumi_saga._codec.values import LEFT_OUT, TAG, Json, from_json, leaf_to_json, parts_of
from pulumi_saga._errors import ProgramError

# The keys of a resource's properties that are ours. The engine does not display keys that start with two underscores.
PROVIDER = "__provider"
META = "__saga"
LEDGER = "__ledger"
ID = "__id"

# How Pulumi's protocol marks a secret.
_SIGNATURE = "4dabf18193072939515e22adb298388d"
_SECRET = "1b47061264138c4ac30d75fd1eb44270"

_EXACT = 2**53


def secret(value: object) -> Json:
    return {_SIGNATURE: _SECRET, "value": value}


def is_secret(value: object) -> bool:
    return isinstance(value, dict) and value.get(_SIGNATURE) == _SECRET


def to_wire(value: Any, shape: Shape, path: str, depth: int = 0) -> Any:
    """Outputs stay Outputs, of encoded values."""
    if type(value) is str and not shape.secret:
        return value
    if inspect.isawaitable(value):
        value = pulumi.Output.from_input(value)
    if isinstance(value, pulumi.Output):
        return value.apply(lambda resolved: to_wire(resolved, shape, path, depth))
    if isinstance(value, pulumi.Resource | pulumi.Asset | pulumi.Archive):
        raise ProgramError(f"{path} is a {type(value).__name__}. Pass one of its outputs, or the content itself.")
    if value is pulumi.UNKNOWN:
        return value
    parts = parts_of(value, path, depth)
    if isinstance(parts, dict):
        own = shape_of(type(value))
        inner = own if own.kind == "dataclass" else shape
        encoded: Any = {
            name: to_wire(part, inner.part(name), f"{path}.{name}".lstrip("."), depth + 1)
            for name, part in parts.items()
            if inner is not shape or not _is_default(part, inner, name)
        }
    elif isinstance(parts, list):
        encoded = [to_wire(part, shape.item, f"{path}[{index}]", depth + 1) for index, part in enumerate(parts)]
    else:
        encoded = _leaf(leaf_to_json(value, path), shape)
    return secret(encoded) if shape.secret and value is not None else encoded


def from_wire(value: Any) -> Any:
    return from_json(as_json(value))


def as_json(value: Any) -> Json:
    """The same for a value that has been through the engine and one that has not."""
    if type(value) is str:
        return value
    if is_secret(value):
        return as_json(value["value"])
    if isinstance(value, dict):
        return {key: as_json(value[key]) for key in sorted(value)}
    if isinstance(value, list):
        return [as_json(item) for item in value]
    if isinstance(value, float) and value.is_integer() and abs(value) <= _EXACT:
        return int(value)
    return PENDING if isinstance(value, type(pulumi.UNKNOWN)) else value


def _leaf(value: Json, shape: Shape) -> Json:
    if value is None:
        return {TAG + "none": True}
    if type(value) is int and abs(value) > _EXACT:
        return {TAG + "int": str(value)}
    if type(value) is float and value.is_integer() and shape.kind == "any":
        return {TAG + "float": repr(value)}
    return value


def _is_default(value: object, shape: Shape, name: str) -> bool:
    """Defaults are left out, so that both forms of a constructor send the same and a diff shows what was written."""
    if name not in shape.defaults:
        return False
    default = shape.defaults[name]
    if value is None:
        return default is None or default is LEFT_OUT or not shape.fields[name].optional
    return type(value) is type(default) and value == default
