"""Which inputs a step changes, with no secret in them."""

import json
from collections.abc import Iterator
from itertools import islice
from typing import Any

from pulumi_saga._cli.explain.answer import Input
from pulumi_saga._cli.explain.records import EngineStep, plain

MAX_INPUTS = 20
MAX_VALUE = 80

_SIGNATURE = "4dabf18193072939515e22adb298388d"
_SECRET_SIGNATURE = "1b47061264138c4ac30d75fd1eb44270"
_UNKNOWN = "04da6b54-80e4-46f7-96ec-b56ff0331ba9"
_SECRET = "[secret]"


def changed_inputs(step: EngineStep) -> list[Input]:
    if step.new is None or step.op in ("same", "refresh"):
        return []
    old = _masked(step.old.inputs) if step.old else {}
    new = _masked(step.new.inputs)
    changes: list[Input] = []
    for key in sorted(old | new):
        found = list(islice(_differences(key, old.get(key), new.get(key)), MAX_INPUTS))
        # Two secrets look alike, so only the engine can tell that one changed.
        if not found and key in step.diffs and _SECRET in json.dumps(new.get(key)):
            found = [Input(plain(key), _short(old[key]), _short(new[key]))]
        changes += found
    if len(changes) > MAX_INPUTS:
        changes[MAX_INPUTS:] = [Input("(and more)", None, None)]
    return changes


def _masked(value: Any) -> Any:
    if isinstance(value, list):
        return [_masked(item) for item in value]
    if not isinstance(value, dict):
        return "[unknown]" if value == _UNKNOWN else value
    if value.get(_SIGNATURE) == _SECRET_SIGNATURE:
        return _SECRET
    # `__provider`, `__defaults` and their like are a provider's bookkeeping.
    return {key: _masked(item) for key, item in sorted(value.items()) if not key.startswith("__")}


def _differences(path: str, old: Any, new: Any) -> Iterator[Input]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in sorted(old | new):
            yield from _differences(f"{path}.{key}", old.get(key), new.get(key))
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from _differences(f"{path}[{index}]", *pair)
    elif old != new:
        yield Input(plain(path), _short(old), _short(new))


def _short(value: Any) -> str | None:
    if value is None:
        return None
    text = value if value in (_SECRET, "[unknown]") else plain(json.dumps(value, ensure_ascii=False))
    return text if len(text) <= MAX_VALUE else text[: MAX_VALUE - 3] + "..."
