"""SQS and SNS keep settings as text attributes. A step's field `delay_seconds` is the attribute `DelaySeconds`."""

import dataclasses
import json
from typing import Any

from pulumi_saga_aws._policies import equivalent


def changed(step: Any, old: Any, fields: tuple[str, ...]) -> dict[str, str]:
    """The attributes that differ from those of `old` or, with `None`, from the defaults."""
    before = _defaults(step) if old is None else vars(old)
    return {_name(field): _text(value) for field in fields if (value := getattr(step, field)) != before[field]}


def as_fields(step: Any, attributes: dict[str, str], fields: tuple[str, ...]) -> dict[str, Any]:
    live, defaults = {}, _defaults(step)
    for field in fields:
        text, default, own = attributes.get(_name(field)), defaults[field], getattr(step, field)
        if text in (None, "", "{}"):
            live[field] = default
        elif field.endswith("_policy"):
            live[field] = own if own and equivalent(text, own) else json.loads(text)
        else:
            live[field] = json.loads(text.lower()) if isinstance(default, int) else text
    return live


def _defaults(step: Any) -> dict[str, Any]:
    return {field.name: field.default for field in dataclasses.fields(step)}


def _name(field: str) -> str:
    return field.title().replace("_", "")


def _text(value: object) -> str:
    return "" if value is None else value if isinstance(value, str) else json.dumps(value)
