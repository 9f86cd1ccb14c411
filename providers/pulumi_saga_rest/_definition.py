"""The fields of a `RestObject`, and what follows from them alone."""

import json
from dataclasses import field
from datetime import timedelta
from typing import Any

from pulumi_saga import ProgramError, Secret, Step
from pulumi_saga._model.members import has_attribute, member_field
from pulumi_saga_rest._calls import RestCall, RestResult
from pulumi_saga_rest._json import as_text, merged, nested, pick
from pulumi_saga_rest._paths import fill, is_segment, usual_object_path
from pulumi_saga_rest._search import RestSearch


class ObjectDefinition(Step[RestResult]):
    identity = ("_address",)

    path: str
    """The collection, below the connection's URL. Any path may have a query, and `{name}` for a value in `params`."""
    params: dict[str, str | int] = field(default_factory=dict)
    """Values for each `{name}` in a path. They are escaped for you."""
    object_id: str | int | None = None
    """The id, where the caller chooses it."""
    match: dict[str, Any] = field(default_factory=dict)
    """Where the server chooses the id: JMESPath expressions, and the values that they have for this object alone."""
    search: RestSearch | None = RestSearch()
    """`None` where the objects cannot be listed. `match` is then only a label."""
    connection: str | None = None
    """The field of the composite's `Args` that holds the `Rest`, where there are several."""

    data: dict[str, Any] = field(default_factory=dict)
    """The body of a create or an update, and what a refresh compares with the live object."""
    secret_data: Secret[dict[str, Any]] = field(default_factory=dict)
    """Merged into `data` when sent. Redacted, and never compared."""
    form: bool = False
    """Send bodies as forms instead of JSON. Replies are still read as JSON."""

    on_create: RestCall = RestCall()
    """How the create differs from `POST path`."""
    on_read: RestCall | None = RestCall()
    """How the read differs from `GET path/{id}`. With `None`, the object is read from the list."""
    on_update: RestCall | None = RestCall()
    """How the update differs from `PUT path/{id}`. `None` says that the API has no update."""
    on_delete: RestCall | None = RestCall()
    """How the delete differs from `DELETE path/{id}`. `None` needs `within` or `saga.commit()`."""
    recreate: bool = False
    """Any change deletes the object and makes it again."""
    copy_fields: list[str] = field(default_factory=list)
    """Dotted paths, such as a revision, that an update takes from the live object."""
    null_removed: bool = True
    """An update that is not a PUT sends null for each field that has left `data`."""
    idempotency_header: str | None = None
    """The header that carries an idempotency key with each create and update."""
    mark_field: str | None = None
    """A dotted path in which to store an ownership mark, which tells this resource's object from someone else's."""
    holds_data: bool = member_field(True)
    """Deleting it loses something, so the plan warns of that, and the resource option `protect` refuses it."""
    lag: float | timedelta | None = member_field(None)
    """For how many seconds a write may stay unseen by the API's reads and lists."""

    unwrap: str = "@"
    """JMESPath: the object in a reply. Every other expression, except those of `search`, starts from it."""
    id_field: str = "id"
    """JMESPath for the id within the object."""
    outputs: dict[str, str] = field(default_factory=dict)
    """A JMESPath expression for each name in the result's `outputs`."""
    shown_once: dict[str, str] = field(default_factory=dict)
    """Secrets that only the reply to the create holds."""
    ready_when: str | None = None
    """JMESPath that is true once the object is usable. The step polls until then."""
    failed_when: str | None = None
    """JMESPath that is true if the object will never be ready. The run is then rolled back."""
    gone_statuses: list[int] = field(default_factory=lambda: [404, 410])
    """The HTTP statuses that mean that the object does not exist."""
    gone_when: str | None = member_field(None)
    """JMESPath that holds for the whole reply to a read when there is no such object."""
    busy_statuses: list[int] = field(default_factory=list)
    """Statuses that, like 429, mean that nothing happened and the request may work later."""

    ignore: list[str] = field(default_factory=list)
    """Dotted paths in `data` whose live value is not drift, or `*` for all."""
    unordered: list[str] = field(default_factory=list)
    """Dotted paths of lists whose order means nothing."""
    exact: list[str] = field(default_factory=list)
    """Dotted paths of maps in which an added key is drift."""
    undeclared: bool = member_field(False)
    """Set by `RestListing` on a step that only says how to delete an object."""

    @property
    def _address(self) -> str:
        """What names the object."""
        path = self._filled_path(self.on_create.path or self.path).rstrip("/")
        if self.object_id is not None:
            name = f"id {self.object_id}"
        else:
            name = "with " + ", ".join(f"{key} = {as_text(value)}" for key, value in sorted(self.match.items()))
        if self._is_replaced_by_any_change:
            name += f" and {json.dumps(self._body, sort_keys=True, default=str)}"
        if self.connection:
            name += f", on {self.connection}"
        return f"{path}, {name}"

    def supports(self, member: str) -> bool:
        match member:
            case "find":
                return self._searches or (self.object_id is not None and self.on_read is not None)
            case "read":
                return self._searches or self.on_read is not None
            case "update":
                return self.on_update is not None or self._is_replaced_by_any_change
            case "undo":
                return self.on_delete is not None
            case "wait":
                return self.ready_when is not None
            case "delete_first":
                return self.recreate
            case "idempotent":
                resendable = self.idempotency_header or (self._creates_with_put and not self.supports("find"))
                # With no other way to change, the runner would take `do` for the update.
                return bool(resendable) and (self.supports("update") or self.recreate)
        return super().supports(member)

    @property
    def _saga_checks_owner(self) -> bool:  # type: ignore[override]
        # `undo` passes over a stranger's object, and a change that deletes first must stop before it gets that far.
        return not (self.recreate and self.mark_field)

    @property
    def _searches(self) -> bool:
        return self.search is not None and bool(self.match)

    @property
    def _creates_with_put(self) -> bool:
        return self.on_create.method == "PUT"

    @property
    def _keeps_slashes_of_id(self) -> bool:
        calls = filter(None, (self.on_read, self.on_update, self.on_delete))
        return any("{+id}" in (call.path or self.path) for call in calls)

    @property
    def _is_replaced_by_any_change(self) -> bool:
        """It cannot be updated, and has no name that would keep a second one from existing beside it."""
        return self.on_update is None and self.object_id is None and self.search is None and not self.recreate

    @property
    def _body(self) -> dict[str, Any]:
        return merged(self.data, self.secret_data)

    # A subclass that is older than `lag`, `gone_when` or `undeclared` may use the name for something else.

    @property
    def _lag_seconds(self) -> float:
        lag = self.lag if has_attribute(type(self), "lag") else None
        if isinstance(lag, timedelta):
            return lag.total_seconds()
        return lag if isinstance(lag, int | float) and not isinstance(lag, bool) else 0

    @property
    def _gone_expression(self) -> str | None:
        expression = self.gone_when if has_attribute(type(self), "gone_when") else None
        return expression if isinstance(expression, str) else None

    @property
    def _is_undeclared(self) -> bool:
        return has_attribute(type(self), "undeclared") and self.undeclared is True

    def _says_gone(self, body: Any) -> bool:
        return self._gone_expression is not None and bool(pick(self._gone_expression, body))

    def _error_means_gone(self, status: int, body: Any) -> bool:
        """For one of `gone_statuses`. An API that says "not found" with a 400 or a 500 says more with it."""
        return status in (404, 410) or self._gone_expression is None or self._says_gone(body)

    def _mark_as_data(self, mark: str | None) -> dict[str, Any]:
        return nested(self.mark_field, mark) if self.mark_field and mark else {}

    def _id_of(self, live: Any) -> str | int | None:
        id = pick(self.id_field, live) if self.object_id is None else self.object_id
        return id if self._is_usable_id(id) else None

    def _is_usable_id(self, id: Any) -> bool:
        """Whether each of the object's paths can take it, and then names that object alone."""
        try:
            for call in filter(None, (self.on_read, self.on_update, self.on_delete)):
                self._object_path(call, id)
        except ProgramError:
            return False
        return is_segment(id)

    def _filled_path(self, path: str) -> str:
        """A path with `params` and `object_id` in it."""
        if self.object_id is None:
            return fill(path, self.params)
        return fill(path, {**self.params, "id": self.object_id})

    def _object_path(self, call: RestCall, id: str | int) -> str:
        """Where a call reaches the object with this id."""
        path = call.path or usual_object_path(self.path)
        return fill(path, {**self.params, "id": id})
