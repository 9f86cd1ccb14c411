"""Finds the record that still holds the object of one that leaves. It makes no call.

Two records are one object when their locators are equal. Without locators they may be, when one of them was adopted or
written blind, since neither shows that the object was new. `_may_be_one` has the rules.
"""

import functools
import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from typing import NamedTuple

from pulumi_saga._codec.names import class_named
from pulumi_saga._codec.unknowns import has_pending
from pulumi_saga._codec.values import Json, canonical, leaves_of, same
from pulumi_saga._ledger.ledger import Ledger
from pulumi_saga._ledger.record import Origin, Record, Role
from pulumi_saga._ledger.remote import Relation, relation_of
from pulumi_saga._ledger.steps import name_values
from pulumi_saga._model.step import Draft, Probe

# Counts, first versions and statuses, which the creates of different objects return alike.
_SAY_NOTHING = (0, 1, 200, 201, 202, 204, "", "ok", "done", "success", "created", "updated", "active", "true")


class Hold(NamedTuple):
    holder: Record
    urn: str | None
    """Of the holder's resource, when that is another."""
    is_certain: bool
    by_name: bool


class Clues:
    """What one record says about which object it stands for."""

    def __init__(self, record: Record, ledger: Ledger, urn: str | None = None) -> None:
        self.record = record
        self.ledger = ledger
        self.urn = urn
        self.cls: type = class_named(record.step)
        self.is_recent = record.id in ledger.recent

    @functools.cached_property
    def names(self) -> list[Json] | None:
        """Empty when the server names the object, and `None` while a preview does not know them."""
        return _plain_names(self.record)

    @functools.cached_property
    def result(self) -> str | None:
        """The result, if it can tell one object from another."""
        result = self.record.result
        if has_pending(result):
            return None
        # Such as the id of a parent, or the content: other objects may have been given the same.
        given = set(leaves_of(self.record.fields)) - set(leaves_of(name_values(self.record)))
        for leaf in leaves_of(result):
            word = leaf.lower() if isinstance(leaf, str) else leaf
            if word not in _SAY_NOTHING and leaf not in given:
                return canonical(result)
        return None

    @property
    def has_own_id(self) -> bool:
        """Whether the result would differ for a later object of the same name."""
        names = [str(name) for name in leaves_of(self.names) if name != ""]
        text = " ".join(str(leaf).casefold() for leaf in leaves_of(self.record.result))
        # As a whole word, since a short name may occur in a random id by chance.
        has_name = any(re.search(rf"(?<![^\W_]){re.escape(name)}(?![^\W_])", text) for name in names)
        return self.result is not None and not has_name

    @property
    def parent_names(self) -> list[Json] | None:
        parent = self.ledger.records.get(self.record.within or "")
        return _plain_names(parent) if parent else None

    def index_keys(self) -> Iterator[tuple[str, Hashable]]:
        """Records of one object have at least one of these in common. The best evidence comes first."""
        if issubclass(self.cls, Probe | Draft):
            return  # a probe has no object, and each fork of a draft is an object of its own
        if self.record.role in (Role.TEMPORARY, Role.OPENING):
            return
        yield "id", self.record.id  # as when a journal entry was handed to another resource
        if self.record.locator:
            yield "locator", self.record.locator
        if self.names:
            yield "name", canonical(self.names)
        if self.result:
            yield "result", self.result
        if self.names == [] and not has_pending(self.record.fields):
            yield "fields", canonical(self.record.fields)
        yield "key", self.record.key


class Holders:
    """Records that stay, by their clues."""

    def __init__(self, staying: Iterable[Clues] = ()) -> None:
        self._index: defaultdict[tuple[str, Hashable], dict[Clues, None]] = defaultdict(dict)
        for clues in staying:
            self.add(clues)

    def add(self, clues: Clues) -> None:
        for key in clues.index_keys():
            self._index[key][clues] = None

    def remove(self, clues: Clues) -> None:
        for key in clues.index_keys():
            del self._index[key][clues]

    def hold_on(self, leaving: Clues, *, parent_is_held: bool) -> Hold | None:
        for kind, holder in self.alike(leaving):
            if holder.urn and holder.ledger.revision == leaving.ledger.revision:
                continue  # the leaving record's own resource, as it was before this run
            if kind in ("id", "locator"):
                return Hold(holder.record, holder.urn, is_certain=True, by_name=False)
            if not _are_apart(leaving, holder, parent_is_held=parent_is_held) and _may_be_one(kind, leaving, holder):
                return Hold(holder.record, holder.urn, is_certain=False, by_name=kind == "name")
        return None

    def alike(self, clues: Clues) -> Iterator[tuple[str, Clues]]:
        """Those that have a clue in common with it, each with the kind of that clue."""
        for kind, value in clues.index_keys():
            holders = self._index.get((kind, value), {})
            if kind == "result" and _are_several_objects(holders):
                continue
            for holder in holders:
                yield kind, holder


def _plain_names(record: Record) -> list[Json] | None:
    """Many APIs ignore case, white space around a name, and a final dot or slash."""
    names = name_values(record)
    if names is None:
        return None
    return [name.strip().rstrip("./").casefold() if isinstance(name, str) else name for name in names]


def are_named_alike(one: Clues, other: Clues) -> bool:
    return one.names == other.names or _differ_only_in_what_was_left_out(one.names, other.names)


def _are_several_objects(with_one_result: Iterable[Clues]) -> bool:
    """Whether a step gives this result for different objects, so that it tells nothing."""
    first_of_class: dict[type, Json] = {}
    for clues in with_one_result:
        name = clues.names or clues.record.key
        if first_of_class.setdefault(clues.cls, name) != name:
            return True
    return False


def _are_apart(leaving: Clues, holder: Clues, *, parent_is_held: bool) -> bool:
    """Whether something shows them to be two objects."""
    left = leaving.ledger.left_remotes_of(leaving.record)
    if left and holder.urn is None and not holder.ledger.left_remotes_of(holder.record):
        # `seen` speaks only of the new remote, and another connection may still lead to the old one.
        theirs = holder.ledger.remotes_of(holder.record)
        has_followed = not {remote.path for remote in left}.isdisjoint(remote.path for remote in theirs)
        if has_followed and relation_of(left, theirs) is not Relation.SAME:
            return all(leaving.record.id in remote.seen for remote in left)
    relation = _relation(leaving, holder)
    if relation is Relation.DIFFERENT and not _may_use_no_remote(leaving.record, holder.record):
        return True
    # A locator may hold the address as it was spelled, so one that differs counts only on the very same remote.
    if relation is Relation.SAME and leaving.record.locator and holder.record.locator:
        return leaving.record.locator != holder.record.locator
    both_have_named_parents = leaving.parent_names and holder.parent_names
    return bool(both_have_named_parents and not parent_is_held and leaving.parent_names != holder.parent_names)


def _may_be_one(kind: str, leaving: Clues, holder: Clues) -> bool:
    results_differ = bool(leaving.result and holder.result and leaving.result != holder.result)
    if kind == "fields" and results_differ:
        return False  # the server has named them, and differently

    in_one_resource = holder.urn is None
    has_just_taken_its_place = holder.is_recent and not leaving.is_recent
    if has_just_taken_its_place or (in_one_resource and leaving.is_recent):
        if kind != "key":
            return True
        if not in_one_resource or not _are_related(leaving.cls, holder.cls):
            return False
        if leaving.names == [] and holder.names == []:
            return leaving.cls is not holder.cls and not results_differ
        return _differ_only_in_what_was_left_out(leaving.names, holder.names)
    if in_one_resource:
        return False  # both were declared side by side, as two objects

    # Two resources can hold one object for any length of time, so this needs better evidence.
    if kind == "key" or not _are_related(leaving.cls, holder.cls):
        return False
    is_stray = leaving.record.role is Role.STRAY  # it was never ours, so a doubt is enough
    if not (
        is_stray or _relation(leaving, holder) is Relation.SAME or _may_use_no_remote(leaving.record, holder.record)
    ):
        return False
    origins = {leaving.record.origin, holder.record.origin}
    if kind == "result":
        return Origin.ADOPTED in origins
    if Origin.ADOPTED in origins or Origin.BLIND in origins:
        return True
    return Origin.UNKNOWN in origins and same(leaving.record.result, holder.record.result)


def _relation(one: Clues, other: Clues) -> Relation:
    return relation_of(one.ledger.remotes_of(one.record), other.ledger.remotes_of(other.record))


def _may_use_no_remote(*records: Record) -> bool:
    """An adoption or a listing that asked for no client leaves its remotes guessed, as format 1 does."""
    if any(record.remotes and not record.remotes_guessed for record in records):
        return False
    return any(not record.remotes or record.origin is Origin.ADOPTED for record in records)


def _are_related(one: type, other: type) -> bool:
    share_their_do = getattr(one, "do", None) is getattr(other, "do", None)
    return share_their_do or issubclass(one, other) or issubclass(other, one)


def _differ_only_in_what_was_left_out(ones: list[Json] | None, others: list[Json] | None) -> bool:
    """As when a region that came from the connection is now spelled out."""
    if not ones or not others or len(ones) != len(others):
        return False
    return all(
        one == other or one in (None, "") or other in (None, "") for one, other in zip(ones, others, strict=True)
    )
