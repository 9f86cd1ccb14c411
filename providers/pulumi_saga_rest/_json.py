"""Selecting from, merging and comparing JSON values."""

import json
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from pulumi_saga import ProgramError


def pick(expression: str, value: Any) -> Any:
    import jmespath

    try:
        return jmespath.search(expression, value)
    except jmespath.exceptions.JMESPathTypeError:
        return None  # such as the length of a field that is not there yet; the error would quote the reply


def check_expression(field: str, expression: str) -> None:
    import jmespath

    try:
        pick(expression, {})
    except jmespath.exceptions.JMESPathError:
        raise ProgramError(
            f"{field} has {expression!r}, which is not valid JMESPath. Put a name with a dash in double quotes."
        ) from None


def as_text(value: Any) -> str:
    """As a form sends it. Values with the same text count as equal, since APIs turn "5" into 5 and back."""
    if value is None or isinstance(value, str):
        return value or ""
    whole = isinstance(value, float) and value.is_integer()
    return json.dumps(int(value) if whole else value, sort_keys=True, default=str)


def merged(*layers: Mapping[str, Any]) -> dict[str, Any]:
    whole: dict[str, Any] = {}
    for layer in layers:
        for key, value in layer.items():
            both = isinstance(value, dict) and isinstance(whole.get(key), dict)
            whole[key] = merged(whole[key], value) if both else value
    return whole


def nested(dotted: str, value: Any) -> dict[str, Any]:
    key, _, rest = dotted.partition(".")
    return {key: nested(rest, value) if rest else value}


def at(dotted: str, value: Any) -> Any:
    for key in dotted.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return value


def leaves(value: Mapping[str, Any]) -> Iterator[str]:
    for key, item in value.items():
        yield from (f"{key}.{path}" for path in leaves(item)) if isinstance(item, dict) else [key]


def wrapper_of(given: Mapping[str, Any], reply: Any, depth: int = 3) -> str | None:
    """JMESPath to a part of the reply that holds one of the given fields, where the reply itself has none of them."""
    if not depth or not isinstance(reply, dict) or not given.keys().isdisjoint(reply):
        return None
    for key, part in reply.items():
        path = key if key.isascii() and key.isidentifier() else json.dumps(key)
        if isinstance(part, list) and len(part) == 1:
            path, part = f"{path}[0]", part[0]
        if isinstance(part, dict) and any(as_text(part.get(name)) == as_text(given[name]) for name in given):
            return path
        if deeper := wrapper_of(given, part, depth - 1):
            return f"{path}.{deeper}"
    return None


def nulls(old: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, Any]:
    """A null for each field that `new` has dropped, as in a JSON merge patch."""
    return {
        key: nulls(value, new[key]) if key in new else None
        for key, value in old.items()
        if key not in new or (isinstance(value, dict) and isinstance(new[key], dict))
    }


@dataclass(frozen=True)
class Comparison:
    """Each rule is a set of dotted paths. The items of a list have the path of the list."""

    ignore: Collection[str]
    unordered: Collection[str]
    exact: Collection[str]

    def as_given(self, given: Any, live: Any, path: str = "") -> Any:
        """The live value, in the words of the given one wherever the two mean the same."""
        if path in self.ignore or "*" in self.ignore:
            return given
        if isinstance(given, dict) and isinstance(live, dict):
            prefix = path and f"{path}."
            seen = {key: live[key] for key in live if path in self.exact and prefix + key not in self.ignore}
            for key, value in given.items():
                value = self.as_given(value, live.get(key), prefix + key)
                if value is not None or key in live or given[key] is None:
                    seen[key] = value
            return seen
        if isinstance(given, list) and isinstance(live, list):
            if len(given) != len(live):
                return live
            if path in self.unordered:
                return given if self._has_the_same_items(given, live, path) else live
            return [self.as_given(ours, theirs, path) for ours, theirs in zip(given, live, strict=True)]
        if live is None and isinstance(given, dict):
            return given if self.as_given(given, {}, path) == given else None
        left_out = live is None and not given  # many servers omit what is empty, zero or false
        return given if left_out or as_text(given).strip() == as_text(live).strip() else live

    def _has_the_same_items(self, given: list[Any], live: list[Any], path: str) -> bool:
        # Sorted, so that an item's partner is nearly always the first one tried.
        unpaired = sorted(live, key=as_text)
        for item in sorted(given, key=as_text, reverse=True):
            partners = (n for n in reversed(range(len(unpaired))) if self.as_given(item, unpaired[n], path) == item)
            if (partner := next(partners, None)) is None:
                return False
            del unpaired[partner]
        return True
