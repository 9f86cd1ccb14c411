"""Tells the resource's own objects from the others in a list.

The runner compares the URLs that delete them. That misses an object that its step reaches by another id or path, or
deletes through a body. So each read notes its object, and a refresh reads every step before it lists.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

from pulumi_saga_rest._calls import RestResult
from pulumi_saga_rest._connection import Rest
from pulumi_saga_rest._endpoints import Endpoints
from pulumi_saga_rest._json import as_text, at, pick
from pulumi_saga_rest._marks import is_a_mark


class Own(NamedTuple):
    api: Endpoints
    result: RestResult
    live: dict[str, Any]


def note_as_ours(api: Endpoints, result: RestResult, live: dict[str, Any]) -> None:
    if not api.step._is_undeclared:
        api.ctx.cache.setdefault(Own, {})[api.step._address, result.id] = Own(api, result, live), _urls(api)


class Ours:
    """The objects that were noted, as the list of `api` would show them."""

    def __init__(self, api: Endpoints, results: Iterable[RestResult] = ()) -> None:
        """Of `results` that were not noted, only the id is known."""
        self._id_field = api.step.id_field
        self.mark_fields = {api.step.mark_field} if api.step.mark_field else set()
        self._certain: dict[str, Own] = {}
        self._nearby: set[str] = set()
        self._id_unseen: set[str] = set()
        self._elsewhere: defaultdict[str, list[Own]] = defaultdict(list)

        unnoted = Counter(_loose(result.id) for result in results)
        urls = _urls(api)
        for own, own_urls in api.ctx.cache.get(Own, {}).values():
            unnoted[_loose(own.result.id)] -= 1
            self._add(own, is_here=bool(urls & own_urls), is_nearby=bool(_paths(urls) & _paths(own_urls)))
        self._nearby.update(+unnoted)

    def _add(self, own: Own, *, is_here: bool, is_nearby: bool) -> None:
        step = own.api.step
        shown_id = pick(self._id_field, own.live)
        id = own.result.id if shown_id is None else shown_id
        if is_here:
            self._certain[as_text(id)] = own
        if not is_nearby:
            if step.object_id is None:  # a name that we chose says nothing of another collection
                self._elsewhere[_loose(id)].append(own)
            return
        self._nearby.add(_loose(id))
        if shown_id is None:
            self._id_unseen.add(_loose(id))
        if step.mark_field:
            self.mark_fields.add(step.mark_field)

    def certainly(self, id: str | int) -> Own | None:
        return self._certain.get(as_text(id))

    def may_include(self, id: str | int, seen: dict[str, Any]) -> bool:
        if _loose(id) in self._nearby or not self._id_unseen.isdisjoint(map(_loose, seen.values())):
            return True
        return any(own.api.fits(seen) for own in self._elsewhere.get(_loose(id), ()))

    def is_marked(self, seen: dict[str, Any]) -> bool:
        """By any resource."""
        return any(is_a_mark(at(field, seen)) for field in self.mark_fields)


def _urls(api: Endpoints) -> set[str]:
    """Those that say which collection the step works on."""
    step = api.step
    paths = {step._filled_path(step.on_create.path or step.path)}
    if step.search and step.search.path and step.search.data is None:
        paths.add(step._filled_path(step.search.path))
    if step.on_delete and not step.on_delete.data:
        paths.add(step._object_path(step.on_delete, "any-id"))
    base_url = str(api.ctx.client(Rest, step.connection).base_url).rstrip("/")
    return {base_url + path.rstrip("/") for path in paths}


def _paths(urls: set[str]) -> set[str]:
    return {url.partition("?")[0].rstrip("/").casefold() for url in urls}


def _loose(id: object) -> str:
    return as_text(id).strip().casefold()
