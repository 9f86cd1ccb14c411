"""Tells which of the objects that a listing gives may be our own. It makes no call, and errs towards ours."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator

from pulumi_saga._codec.names import class_named
from pulumi_saga._codec.values import canonical, leaves_of
from pulumi_saga._ledger.holders import Clues
from pulumi_saga._ledger.record import Record


class OwnObjects:
    """The records that a listed object is compared with. Any one clue in common keeps it from being a stray."""

    def __init__(self, ours: Iterable[Clues]) -> None:
        self._by_clue: defaultdict[Hashable, list[Clues]] = defaultdict(list)
        for clues in ours:
            for clue in _clues_of(clues):
                self._by_clue[clue].append(clues)

    def that_may_be(self, listed: Clues) -> list[Record]:
        """By the best kind of clue that matches any."""
        for kind, value in _clues_of(listed):
            could_be = _COULD_BE[kind]
            alike = [
                own.record
                for own in self._by_clue.get((kind, value), ())
                if could_be(listed, own) and (kind == "locator" or self._is_same_kind(listed, own))
            ]
            if alike:
                return alike
        return []

    def _is_same_kind(self, listed: Clues, own: Clues) -> bool:
        cls = class_named(own.record.step)
        return own.record.group == listed.record.group or issubclass(cls, listed.cls) or issubclass(listed.cls, cls)


def _clues_of(clues: Clues) -> Iterator[tuple[str, Hashable]]:
    if clues.record.locator:
        yield "locator", clues.record.locator
    if clues.names:
        yield "name", canonical(clues.names)
    if clues.result:
        yield "result", clues.result
    if not clues.names:
        # A listing cannot give the part of a result that was shown only once.
        given = set(leaves_of(clues.record.fields))
        for leaf in leaves_of(clues.record.result):
            if leaf not in given and leaf not in (None, "") and not isinstance(leaf, bool):
                yield "part", str(leaf)
        yield "fields", canonical(clues.record.fields)


def _locators_cannot_tell(listed: Clues, own: Clues) -> bool:
    return not (listed.record.locator and own.record.locator)


def _results_cannot_tell(listed: Clues, own: Clues) -> bool:
    return _locators_cannot_tell(listed, own) and not (listed.result and own.result)


_COULD_BE: dict[str, Callable[[Clues, Clues], bool]] = {
    "locator": lambda listed, own: True,
    "name": lambda listed, own: True,
    "result": _locators_cannot_tell,
    "part": _locators_cannot_tell,
    "fields": _results_cannot_tell,
}


def is_certainly(listed: Clues, own: Clues) -> bool:
    if listed.record.locator and listed.record.locator == own.record.locator:
        return True
    return bool(listed.names and listed.names == own.names) or bool(listed.result and listed.result == own.result)
