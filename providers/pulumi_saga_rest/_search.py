"""Walks a paged list, and finds objects in it."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from pulumi_saga import ProgramError, RefusedError
from pulumi_saga_rest._json import as_text, check_expression, pick
from pulumi_saga_rest._requests import Reply, check_method

MAX_PAGES = 10_000


@dataclass(frozen=True, kw_only=True)
class RestSearch:
    """How to list the objects among which `match` looks. With no paging option, `Link` headers are followed."""

    path: str | None = None
    """By default, the path of the object's collection."""
    method: str = "GET"
    data: dict[str, Any] | None = None
    """A body, which then carries the paging parameter too."""
    items: str = "@"
    """JMESPath: the list in a page."""
    next: str | None = None
    """JMESPath: the URL of the next page or, with `cursor_param`, its cursor."""
    cursor_param: str | None = None
    page_param: str | None = None
    """Counts up from `first_page` until a page is empty."""
    first_page: int = 1
    offset_param: str | None = None
    """Counts the items seen until a page is empty."""


class Listing:
    """The items of a list, by id and by their values for some JMESPath expressions."""

    def __init__(self, items: Iterable[Any], id_field: str, expressions: Iterable[str]) -> None:
        self.by_id: dict[str, Any] = {}
        self._expressions = sorted(expressions)
        self._by_values: dict[tuple[str, ...], list[Any]] = {}
        for item in items:
            if not isinstance(item, dict):
                raise RefusedError("The items of the list are not objects. Shape them with search.items.")
            id = as_text(pick(id_field, item))
            if not id or id not in self.by_id:  # an item shows twice when the pages shift
                self.by_id[id] = item
                self._by_values.setdefault(self._key(partial(pick, value=item)), []).append(item)

    def matching(self, values: Mapping[str, Any]) -> list[Any]:
        return self._by_values.get(self._key(values.get), [])

    def _key(self, value_of: Callable[[str], Any]) -> tuple[str, ...]:
        return tuple(as_text(value_of(expression)).strip() for expression in self._expressions)


def check_search(search: RestSearch) -> None:
    check_method(search.method)
    check_expression("search.items", search.items)
    if search.next is not None:
        check_expression("search.next", search.next)
    if sum(way is not None for way in (search.next, search.page_param, search.offset_param)) > 1:
        raise ProgramError("search takes one way of paging: next, page_param or offset_param.")
    if search.cursor_param and not search.next:
        raise ProgramError("search.cursor_param needs search.next, to say where a page has its cursor.")


def walk(search: RestSearch, path: str, fetch: Callable[[str, Any, bool], Reply | None]) -> Iterator[Any]:
    """Every item. `fetch` takes a URL, a body and whether the page is the first, and gives `None` for no such list.

    A list that cannot be read to its end is an error, since the object may be in the part that was not seen.
    """
    counter = search.page_param or search.offset_param
    position: dict[str, Any] = {counter: search.first_page if search.page_param else 0} if counter else {}
    url, seen, count = path, set(), 0
    for page in range(MAX_PAGES):
        reply = fetch(*_positioned(url, search.data, position), page == 0)
        if reply is None:
            return
        items = pick(search.items, reply.body)
        if items is None and search.items == "@":
            items = []  # a 204, or Go's null for an empty list
        if not isinstance(items, list):
            raise _no_list(search, path, reply.body)
        following = pick(search.next, reply.body) if search.next else reply.next_link
        if (digest := hash(as_text([items, None if counter else following]))) in seen:
            raise RefusedError(f"{path} sent the same page twice. Check the paging options of search.")
        seen.add(digest)
        yield from items
        count += len(items)
        if not (items if counter else following):
            return
        if counter:
            position = {counter: position[counter] + 1 if search.page_param else count}
        elif search.cursor_param:
            position = {search.cursor_param: following}
        else:
            url = str(reply.url.join(as_text(following)))
    raise RefusedError(f"{path} has over {MAX_PAGES:,} pages. Narrow the list with a query in search.path.")


def _no_list(search: RestSearch, path: str, body: Any) -> RefusedError:
    problem = "is not a list" if search.items == "@" else f"has no list at {search.items!r}"
    lists = [key for key, value in body.items() if isinstance(value, list)] if isinstance(body, dict) else []
    example = f", as in search=RestSearch(items={lists[0]!r})" if lists else ""
    return RefusedError(
        f"The reply from {path} {problem}. Set search.items to where the list is{example}. "
        "If single objects are wrapped too, set unwrap."
    )


def _positioned(url: str, data: dict[str, Any] | None, position: Mapping[str, Any]) -> tuple[str, Any]:
    import httpx

    if data is not None:
        return url, {**data, **position}
    return str(httpx.URL(url).copy_merge_params(position)) if position else url, None
