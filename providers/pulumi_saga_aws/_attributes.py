"""SQS and SNS keep settings as text attributes. A step's field `delay_seconds` is the attribute `DelaySeconds`."""

import dataclasses
import json
from typing import Any

from pulumi_saga_aws._policies import equivalent


def changed(step: Any, old: Any, fields: tuple[str, ...]) -> dict[str, str]:
    """The attributes that differ from those of `old` or, with `None`, from the defaults."""
    before = _defaults(step) if old is None else vars(old)
    attributes = {}
    for field in fields:
        value = getattr(step, field)
        if value != before[field]:
            attributes[_name(field)] = _text(value)
    return attributes


def as_fields(step: Any, attributes: dict[str, str], fields: tuple[str, ...]) -> dict[str, Any]:
    defaults = _defaults(step)
    live = {}
    for field in fields:
        text = attributes.get(_name(field))
        if text in (None, "", "{}"):
            live[field] = defaults[field]
        elif field.endswith("_policy"):
            own = getattr(step, field)
            live[field] = own if own and equivalent(text, own) else json.loads(text)
        elif isinstance(defaults[field], int):  # a number or a flag
            live[field] = json.loads(text.lower())
        else:
            live[field] = text
    return live


def _defaults(step: Any) -> dict[str, Any]:
    return {field.name: field.default for field in dataclasses.fields(step)}


def _name(field: str) -> str:
    return field.title().replace("_", "")


def _text(value: object) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value)
