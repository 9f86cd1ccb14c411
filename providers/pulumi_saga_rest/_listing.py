"""The objects of a collection, for `each(..., prune=...)`."""

import dataclasses
from collections.abc import Iterator
from dataclasses import field
from datetime import timedelta
from typing import Any

from pulumi_saga import Context, Listing, ProgramError, Step, TransientError
from pulumi_saga_rest._calls import RestCall, RestResult
from pulumi_saga_rest._checks import check_condition, check_object
from pulumi_saga_rest._endpoints import Endpoints
from pulumi_saga_rest._errors import argument_needed
from pulumi_saga_rest._json import check_expression, pick
from pulumi_saga_rest._object import RestObject
from pulumi_saga_rest._ours import Ours
from pulumi_saga_rest._paths import has_id
from pulumi_saga_rest._search import RestSearch


class RestListing(Listing):
    """Every object in the list at `path`. Except for `keep` and `label`, the fields are those of a `RestObject`."""

    path: str
    """The collection."""
    keep: str | None = None
    """JMESPath that holds for an item which is never pruned, such as a built-in one."""
    label: str | None = None
    """JMESPath for a value, such as the name, that plans show beside the id."""
    params: dict[str, str | int] = field(default_factory=dict)
    """The values for `{name}` in the paths."""
    search: RestSearch = RestSearch()
    """How to list, and how to page."""
    connection: str | None = None
    """The field of the composite's `Args` that holds the `Rest`, where there are several."""
    id_field: str = "id"
    """JMESPath for the id that `on_read` and `on_delete` take."""
    on_read: RestCall | None = RestCall()
    """`None` where single objects cannot be read."""
    on_delete: RestCall = RestCall()
    """How an object is deleted."""
    mark_field: str | None = None
    """Where resources store their marks. Those of the declared steps count without it."""
    unwrap: str = "@"
    """JMESPath for the object in the reply to a read."""
    form: bool = False
    """Whether bodies are sent as forms."""
    gone_statuses: list[int] = field(default_factory=lambda: [404, 410])
    """The statuses of a missing object. For the list itself, they are errors."""
    gone_when: str | None = None
    """JMESPath that holds for the whole reply to a read when there is no such object."""
    busy_statuses: list[int] = field(default_factory=list)
    """Statuses to retry like a 429."""
    holds_data: bool = True
    """Whether deleting one of the objects loses something."""
    lag: float | timedelta | None = None
    """For how many seconds a deleted object may still show."""

    def validate(self) -> None:
        """Refuse wrong paths and expressions, and a delete that does not say which object goes."""
        check_expression("id_field", self.id_field)
        if self.label is not None:
            check_expression("label", self.label)
        if self.keep is not None:
            check_condition("keep", self.keep)
        check_object(self._any_object())
        if not has_id(self.on_delete.path or "{id}") and not self.on_delete.id_field:
            raise ProgramError("on_delete does not say which object goes. Put {id} in its path, or set its id_field.")

    def objects(self, ctx: Context) -> Iterator[tuple[Step[Any], RestResult]]:
        """The resource's own objects as their steps have them, and the others as steps that can delete them."""
        api = Endpoints(self._any_object(), ctx)
        ours = Ours(api, ctx.results(RestObject))
        for item in list(api.every_item()):
            id = self._id_of(api, item)
            if own := ours.certainly(id):
                yield own.api.step, own.result
                continue
            seen = item if isinstance(item, dict) else {}
            if not self.search.read_each and self._is_kept(ctx, id, seen):
                continue
            live = self._read(api, id)
            if live is None or ours.is_marked(seen) or ours.is_marked(live):
                continue
            seen = {**live, **seen}
            if self.search.read_each and self._is_kept(ctx, id, seen):
                continue
            if ours.may_include(id, seen):
                ctx.log.warn(
                    f"{id} in {api.step._filled_path(self.path)} is not pruned, since it may be one of this resource's "
                    "objects. If it is, give the listing the path and the id that its step has."
                )
                continue
            yield self._undeclared(id, seen, min(ours.mark_fields, default=None)), RestResult(id=id)

    def _id_of(self, api: Endpoints, item: Any) -> str | int:
        if not isinstance(item, dict) and not self.search.read_each:
            raise argument_needed(
                f"The items of {self.path} are not objects. Shape them with search.items or, if they are ids, set "
                "search.read_each."
            )
        id: str | int = pick(self.id_field, item) if isinstance(item, dict) else item
        if not api.step._is_usable_id(id):
            raise argument_needed(f"An item of {self.path} has no usable id at {self.id_field!r}. Set id_field.")
        return id

    def _read(self, api: Endpoints, id: str | int) -> dict[str, Any] | None:
        """A list may leave the mark out. And a delete by an id that cannot be read would remove nothing."""
        if self.on_read is None:
            return {}
        live = api.read(id)
        if live is None and self.gone_when is None:
            # If it has only just been deleted, the next attempt does not list it.
            raise TransientError(
                f"{self.path} lists {id}, which cannot be read. Check id_field and on_read, or set on_read=None."
            )
        return live

    def _is_kept(self, ctx: Context, id: str | int, seen: dict[str, Any]) -> bool:
        import jmespath

        try:
            return self.keep is not None and bool(jmespath.search(self.keep, seen))
        except jmespath.exceptions.JMESPathTypeError:
            ctx.log.warn(f"{id} is not pruned, since it lacks a value of the type that keep needs: {self.keep}")
            return True

    def _undeclared(self, id: str | int, seen: dict[str, Any], mark_field: str | None) -> RestObject:
        match = {self.id_field: id}
        if self.label:
            match[self.label] = pick(self.label, seen)
        return dataclasses.replace(self._any_object(), match=match, mark_field=self.mark_field or mark_field)

    def _any_object(self) -> RestObject:
        names = {each.name for each in dataclasses.fields(RestListing)} - {"keep", "label"}
        shared = {name: getattr(self, name) for name in names}
        return RestObject(**shared, match={self.id_field: "any-id"}, undeclared=True)
