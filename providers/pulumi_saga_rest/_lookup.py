"""Reads an object that the resource does not own."""

import dataclasses
from dataclasses import field
from typing import Any

from pulumi_saga import Context, Probe, ProgramError, RefusedError, mark_secret
from pulumi_saga._causes import PATH_NOT_FOUND
from pulumi_saga._errors import with_cause
from pulumi_saga_rest._calls import RestCall, RestResult
from pulumi_saga_rest._checks import check_requests
from pulumi_saga_rest._definition import ObjectDefinition
from pulumi_saga_rest._endpoints import Endpoints
from pulumi_saga_rest._errors import argument_needed
from pulumi_saga_rest._finding import the_only_one
from pulumi_saga_rest._json import check_expression, pick, select
from pulumi_saga_rest._search import RestSearch


class RestLookup(Probe[RestResult]):
    """Reads `path` or, with `match`, the one object that fits in the list at `path`. It fails if there is none.

    The fields mean what they do in a `RestObject`.
    """

    path: str
    """The object or, with `match`, the collection, below the connection's URL."""
    params: dict[str, str | int] = field(default_factory=dict)
    """Values for each `{name}` in a path. They are escaped for you."""
    match: dict[str, Any] = field(default_factory=dict)
    """JMESPath expressions, and the values that they have for exactly one object in the list."""
    search: RestSearch = RestSearch()
    """How to list the objects among which `match` looks."""
    connection: str | None = None
    """The field of the composite's `Args` that holds the `Rest`, where there are several."""
    on_read: RestCall = RestCall()
    """How the read differs from a plain GET. It may be a POST, but no PUT, PATCH or DELETE."""
    unwrap: str = "@"
    """JMESPath for the object within a reply."""
    id_field: str = "id"
    """JMESPath for the id within the object."""
    outputs: dict[str, str] = field(default_factory=dict)
    """A JMESPath expression for each name in the result's `outputs`."""
    secrets: dict[str, str] = field(default_factory=dict)
    """Like `outputs`, for values that are secret."""

    def validate(self) -> None:
        if not self.match and self.search != RestSearch():
            raise ProgramError("search says how to list the objects, so it needs match to choose one.")
        for method in (self.on_read.method, self.search.method):
            if method in ("PUT", "PATCH", "DELETE"):
                raise ProgramError(f"A look-up is never undone, so it cannot send a {method}. Use a RestObject.")
        described = self._described()
        check_requests(described)
        if not self.match:
            described._filled_path(self.on_read.path or self.path)
            if self.on_read.id_field:
                raise ProgramError("Without match there is no id for on_read.id_field. Put it in on_read.data.")
        for expression in self.secrets.values():
            check_expression("secrets", expression)

    def do(self, ctx: Context) -> RestResult:
        api = Endpoints(self._described(), ctx)
        live = self._fitting(api) if self.match else api.read("")
        if not live:
            where = api.step._address if self.match else api.step._filled_path(self.on_read.path or self.path)
            error = RefusedError(f"The API has no object at {where}.")
            error._saga_status = 404  # so that the runner asks again while an earlier step's write may not show
            raise with_cause(PATH_NOT_FOUND, error)
        secrets = mark_secret(select(self.secrets, live))
        for name, value in secrets.items():
            if value is None:
                raise argument_needed(f"The object has nothing at {self.secrets[name]!r}. Check secrets and unwrap.")
        outputs = select(self.outputs, live)
        id = pick(self.id_field, live)
        if type(id) not in (str, int):
            if not outputs and not secrets:
                raise argument_needed(f"The object has no id at {self.id_field!r}. Set id_field, unwrap or outputs.")
            id = ""
        return RestResult(id=id, outputs=outputs, secrets=secrets)

    def _fitting(self, api: Endpoints) -> Any:
        candidates = api.matches(fresh=True)
        return the_only_one(api.step, candidates) if candidates else None

    def _described(self) -> ObjectDefinition:
        on_read = self.on_read if self.match else dataclasses.replace(self.on_read, path=self.on_read.path or self.path)
        return ObjectDefinition(
            path=self.path,
            params=self.params,
            match=self.match,
            search=self.search,
            connection=self.connection,
            on_read=on_read,
            unwrap=self.unwrap,
            id_field=self.id_field,
            outputs=self.outputs,
        )
