"""A JSON object as the body of a form."""

from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import urlencode

from pulumi_saga_rest._json import as_text


def form_body(data: Mapping[str, Any]) -> str:
    """`owner[name]=x` for a dict, and a repeated name for a list of plain values."""
    return urlencode([pair for name, value in data.items() for pair in _pairs(name, value)])


def _pairs(name: str, value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _pairs(f"{name}[{key}]", item)
    elif value == []:
        yield name, ""
    elif isinstance(value, list):
        for index, item in enumerate(value):
            item_name = f"{name}[{index}]" if isinstance(item, dict | list) else name
            yield from _pairs(item_name, item)
    else:
        yield name, as_text(value)
