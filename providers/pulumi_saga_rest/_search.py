"""Walks a paged list, and finds objects in it."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from pulumi_saga import ProgramError, RefusedError
from pulumi_saga_rest._errors import argument_needed
from pulumi_saga_rest._json import as_text, check_expression, pick
from pulumi_saga_rest._requests import JsonReply, check_method

MAX_PAGES = 10_000


@dataclass(frozen=True, kw_only=True)
class RestSearch:
    """How to list the objects among which `match` looks. With no paging option, `Link` headers are followed."""

    path: str | None = None
    """By default, the path of the object's collection."""
    method: str = "GET"
    """The HTTP method of the request for a page."""
    data: dict[str, Any] | None = None
    """A body, which then carries the paging parameter too."""
    items: str = "@"
    """JMESPath: the list in a page."""
    next: str | None = None
    """JMESPath: the URL of the next page or, with `cursor_param`, its cursor."""
    cursor_param: str | None = None
    """The parameter in which to send the cursor that `next` selects."""
    page_param: str | None = None
    """Counts up from `first_page` until a page is empty."""
    first_page: int = 1
    """The number from which `page_param` counts."""
    offset_param: str | None = None
    """Counts the items seen until a page is empty."""
    read_each: bool = False
    """For a list of ids or summaries: each item is read with `on_read`, and `match` is held against that."""


class Listing:
    """The items of a list, by id and by their values for some JMESPath expressions."""

    def __init__(self, items: Iterable[Any], id_field: str, expressions: Iterable[str]) -> None:
        self.by_id: dict[str, Any] = {}
        self._expressions = sorted(expressions)
        self._by_values: dict[tuple[str, ...], list[Any]] = {}
        for item in items:
            if not isinstance(item, dict):
                raise argument_needed(
                    "The items of the list are not objects. Shape them with search.items or, if they are ids, set "
                    "search.read_each."
                )
            id = as_text(pick(id_field, item))
            if id and id in self.by_id:
                continue  # an item shows twice when the pages shift
            self.by_id[id] = item
            values = {expression: pick(expression, item) for expression in self._expressions}
            self._by_values.setdefault(self._key(values), []).append(item)

    def matching(self, values: Mapping[str, Any]) -> list[Any]:
        return self._by_values.get(self._key(values), [])

    def _key(self, values: Mapping[str, Any]) -> tuple[str, ...]:
        return tuple(as_text(values.get(expression)).strip() for expression in self._expressions)


def check_search(search: RestSearch) -> None:
    check_method(search.method)
    check_expression("search.items", search.items)
    if search.next is not None:
        check_expression("search.next", search.next)
    ways = [way for way in (search.next, search.page_param, search.offset_param) if way is not None]
    if len(ways) > 1:
        raise ProgramError("search takes one way of paging: next, page_param or offset_param.")
    if search.cursor_param and not search.next:
        raise ProgramError("search.cursor_param needs search.next, to say where a page has its cursor.")


def walk(search: RestSearch, path: str, fetch: Callable[[str, Any, bool], JsonReply | None]) -> Iterator[Any]:
    """Every item. `fetch` takes a URL, a body and whether the page is the first, and gives `None` for no such list.

    A list that cannot be read to its end is an error, since the object may be in the part that was not seen.
    """
    url = path
    paging = _first_paging(search)
    pages_seen = set()
    items_seen = 0
    for page in range(MAX_PAGES):
        page_url, body = _with_paging(url, search.data, paging)
        reply = fetch(page_url, body, page == 0)
        if reply is None:
            return
        items = _items_of(search, path, reply.body)
        pointer = _pointer_to_next(search, reply)
        digest = hash(as_text([items, pointer]))
        if digest in pages_seen:
            raise argument_needed(f"{path} sent the same page twice. Check the paging options of search.")
        pages_seen.add(digest)
        yield from items
        items_seen += len(items)

        has_more = items if _counts(search) else pointer
        if not has_more:
            return
        if search.page_param:
            paging = {search.page_param: search.first_page + page + 1}
        elif search.offset_param:
            paging = {search.offset_param: items_seen}
        elif search.cursor_param:
            paging = {search.cursor_param: pointer}
        else:
            url = str(reply.url.join(as_text(pointer)))
    raise RefusedError(f"{path} has over {MAX_PAGES:,} pages. Narrow the list with a query in search.path.")


def _counts(search: RestSearch) -> bool:
    """Whether we count our way through the list, until a page is empty. Otherwise each page points to the next."""
    return bool(search.page_param or search.offset_param)


def _first_paging(search: RestSearch) -> dict[str, Any]:
    if search.page_param:
        return {search.page_param: search.first_page}
    if search.offset_param:
        return {search.offset_param: 0}
    return {}


def _pointer_to_next(search: RestSearch, reply: JsonReply) -> Any:
    """A URL or a cursor, if the page has one and we go by it."""
    if _counts(search):
        return None
    if search.next:
        return pick(search.next, reply.body)
    return reply.next_link


def _with_paging(url: str, data: dict[str, Any] | None, paging: Mapping[str, Any]) -> tuple[str, Any]:
    """The URL and the body of a page's request. The paging parameter goes in the body if there is one."""
    import httpx

    if data is not None:
        return url, {**data, **paging}
    if paging:
        url = str(httpx.URL(url).copy_merge_params(paging))
    return url, None


def _items_of(search: RestSearch, path: str, page: Any) -> list[Any]:
    items = pick(search.items, page)
    if isinstance(items, list):
        return items
    if items is None and search.items == "@":
        return []  # a 204, or Go's null for an empty list
    if items is None and _is_empty_page(page, search.items):
        return []
    problem = "is not a list" if search.items == "@" else f"has no list at {search.items!r}"
    raise argument_needed(
        f"The reply from {path} {problem}. Set search.items to where the list is{_example_of_items(page)}. "
        "If single objects are wrapped too, set unwrap."
    )


def _is_empty_page(page: Any, items: str) -> bool:
    """Many servers leave an empty list out. A mistyped `items`, or an error with a 200, must not pass for that."""
    if not isinstance(page, dict):
        return page is None
    has_failed = page.get("ok") is False or page.get("success") is False
    if has_failed or any(page.get(name) for name in ("error", "errors", "message")):
        return False
    return items in page or not _may_hold_items(page)


def _may_hold_items(value: Any, depth: int = 0) -> bool:
    """A list, or objects by their names. A page's own facts, such as `meta.total`, lie no deeper than that."""
    if isinstance(value, dict):
        return (depth >= 2 and bool(value)) or any(_may_hold_items(part, depth + 1) for part in value.values())
    return isinstance(value, list)


def _example_of_items(page: Any) -> str:
    if isinstance(page, dict):
        for key, value in page.items():
            if isinstance(value, list):
                return f", as in search=RestSearch(items={key!r})"
    return ""
