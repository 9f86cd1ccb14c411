"""Which differences between the given data and the live object are drift."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from pulumi_saga_rest._json import as_text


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
            return self._dict_as_given(given, live, path)
        if isinstance(given, list) and isinstance(live, list):
            return self._list_as_given(given, live, path)
        if isinstance(given, dict) and live is None:
            same_as_empty = self._dict_as_given(given, {}, path) == given
            return given if same_as_empty else None
        left_out = live is None and not given  # many servers omit what is empty, zero or false
        if left_out or as_text(given).strip() == as_text(live).strip():
            return given
        return live

    def _dict_as_given(self, given: dict[str, Any], live: dict[str, Any], path: str) -> dict[str, Any]:
        prefix = f"{path}." if path else ""
        seen = {}
        if path in self.exact:
            seen = {key: value for key, value in live.items() if prefix + key not in self.ignore}
        for key, given_value in given.items():
            value = self.as_given(given_value, live.get(key), prefix + key)
            is_missing = value is None and key not in live and given_value is not None
            if not is_missing:
                seen[key] = value
        return seen

    def _list_as_given(self, given: list[Any], live: list[Any], path: str) -> list[Any]:
        if len(given) != len(live):
            return live
        if path in self.unordered:
            return given if self._has_the_same_items(given, live, path) else live
        return [self.as_given(ours, theirs, path) for ours, theirs in zip(given, live, strict=True)]

    def _has_the_same_items(self, given: list[Any], live: list[Any], path: str) -> bool:
        # Both are sorted and taken from the end, so that an item's partner is nearly always the first one tried.
        unpaired = sorted(live, key=as_text)
        for item in sorted(given, key=as_text, reverse=True):
            partner = self._index_of_partner(item, unpaired, path)
            if partner is None:
                return False
            del unpaired[partner]
        return True

    def _index_of_partner(self, item: Any, candidates: list[Any], path: str) -> int | None:
        for index in reversed(range(len(candidates))):
            if self.as_given(item, candidates[index], path) == item:
                return index
        return None
