"""In a Python program: keys in camelCase on the way in, and each argument as an output on the way out.

These outputs come from the arguments and not from state. So they are known in a preview, and state holds nothing twice.
"""

import copy
import dataclasses
import inspect
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import pulumi

from pulumi_saga import Args
from pulumi_saga_fastly._fields import Field, fields_of


class BlockOutput(dict[str, Any]):
    """A block as it was given. Every field, given or not, is an attribute and can be looked up by its key."""

    def __init__(self, values: Mapping[str, Any], defaults: Mapping[str, Any]) -> None:
        super().__init__(values)
        self._defaults = defaults

    def __missing__(self, key: str) -> Any:
        return copy.copy(self._defaults[_snake_case(key)]) if _snake_case(key) not in self else self[_snake_case(key)]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or (name not in self and name not in self._defaults):
            raise AttributeError(name)
        return self[name]


def respelled(value: Any, field: Field) -> Any:
    """With snake_case keys in its blocks, inside Outputs too. What has the wrong type is left for the provider."""
    return _walk(value, field.containers, lambda leaf: _respelled_block(leaf, field) if field.holds_blocks else leaf)


def _respelled_block(block: Any, field: Field) -> Any:
    fields = fields_of(field.type)
    if isinstance(block, Args):
        block = copy.copy(block)
        vars(block).update(_respelled_block(vars(block), field))
    if not isinstance(block, Mapping):
        return block
    spelled = {}
    for key, value in block.items():
        name = _snake_case(key) if isinstance(key, str) else key
        if name not in fields or (name != key and name in block):
            spelled[key] = value  # the provider refuses it, as it was written
        else:
            spelled[name] = respelled(value, fields[name])
    return spelled


def output_of(resource: pulumi.Resource, value: Any, field: Field) -> pulumi.Output[Any]:
    """It depends on the resource, as an output from the engine does."""

    def finish(given: list[Any]) -> Any:
        typed = _typed(given[1], field)
        return pulumi.Output.secret(given[1]).apply(lambda _: typed) if _has_secret(typed, field) else typed

    return pulumi.Output.all(resource.urn, _plain(value)).apply(finish)


def with_ids(blocks: pulumi.Output[Any], name: str, ids: pulumi.Output[Any]) -> pulumi.Output[Any]:
    def add(blocks: list[BlockOutput], ids: Mapping[str, str] | None) -> list[BlockOutput]:
        return [BlockOutput(block | {name: (ids or {}).get(block["name"])}, block._defaults) for block in blocks]

    return blocks.apply(lambda known: ids.apply(lambda by_name: add(known, by_name)) if known else known)


def _walk(value: Any, containers: tuple[Any, ...], change: Callable[[Any], Any]) -> Any:
    if inspect.isawaitable(value):
        value = pulumi.Output.from_input(value)  # it can be awaited only once, and is used twice
    if isinstance(value, pulumi.Output):
        return value.apply(lambda known: _walk(known, containers, change))
    if not containers:
        return change(value)
    if containers[0] is list and isinstance(value, list | tuple):
        return [_walk(item, containers[1:], change) for item in value]
    if containers[0] is dict and isinstance(value, Mapping):
        return {key: _walk(item, containers[1:], change) for key, item in value.items()}
    return value


def _plain(value: Any) -> Any:
    """As lists and dicts, in which the SDK finds the Outputs."""
    if isinstance(value, pulumi.Output):
        return value.apply(_plain)
    if isinstance(value, Args):
        value = vars(value)
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, pulumi.FileAsset):
        data = Path(value.path).read_bytes()
        return data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig", "replace")
    return value.text if isinstance(value, pulumi.StringAsset) else value


def _typed(value: Any, field: Field) -> Any:
    def leaf(value: Any) -> Any:
        if field.type is int and isinstance(value, float) and value.is_integer():
            return int(value)  # the engine has only floats
        if not field.holds_blocks or not isinstance(value, Mapping):
            return value
        fields = fields_of(field.type)
        defaults = {name: each.default for name, each in fields.items() if each.default is not dataclasses.MISSING}
        values = {name: _typed(item, fields[name]) if name in fields else item for name, item in value.items()}
        given = {name: item for name, item in values.items() if name not in defaults or item != defaults[name]}
        return BlockOutput(given, defaults)

    if value is None:
        return None if field.default is dataclasses.MISSING else copy.copy(field.default)
    return _walk(value, field.containers, leaf)


def _has_secret(value: Any, field: Field) -> bool:
    if not field.holds_blocks or not isinstance(value, list):
        return False
    secrets = [name for name, each in fields_of(field.type).items() if each.secret]
    return any(isinstance(block, Mapping) and block.get(name) for block in value for name in secrets)


def _snake_case(key: str) -> str:
    return re.sub(r"[A-Z]", lambda letter: f"_{letter[0].lower()}", key)
