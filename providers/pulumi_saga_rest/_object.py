"""An object of any REST API, as a step."""

import contextlib
import dataclasses
import json
from dataclasses import dataclass, field
from typing import Any, Self
from urllib.parse import unquote, urlsplit

from pulumi_saga import (
    Context,
    Found,
    ProgramError,
    RefusedError,
    SagaError,
    Secret,
    Step,
    TransientError,
    UncertainError,
    mark_secret,
)
from pulumi_saga_rest._connection import Rest
from pulumi_saga_rest._json import (
    Comparison,
    as_text,
    at,
    check_expression,
    leaves,
    merged,
    nested,
    nulls,
    pick,
    wrapper_of,
)
from pulumi_saga_rest._requests import Reply, check_headers, check_method, fill, is_segment, send
from pulumi_saga_rest._search import Listing, RestSearch, check_search, walk

_PAUSES_UNTIL_READABLE = (1, 2, 4, 8)
_PAUSES_UNTIL_GONE = (1, 2, 4, 8, *[15] * 39)  # ten minutes


@dataclass(frozen=True, kw_only=True)
class RestCall:
    """What one operation does differently from the usual."""

    method: str | None = None
    path: str | None = None
    data: dict[str, Any] | None = None
    """Merged over the object's `data` in a create or update, and the whole body otherwise. Never compared."""
    headers: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class RestResult:
    id: str | int
    outputs: dict[str, Any] = field(default_factory=dict)
    secrets: Secret[dict[str, Any]] = field(default_factory=dict)
    """The values that `shown_once` selected."""
    mark: str | None = None
    """What `mark_field` holds, which each update sends again."""


class RestObject(Step[RestResult]):
    """POST to `path` makes it, and GET, PUT and DELETE on `path/{id}` read, change and remove it.

    It is named by `path` with either `object_id` or `match`. A change to those makes another object.
    """

    identity = ("_address",)

    path: str
    """The collection, below the connection's URL. Any path may have a query, and `{name}` for a value in `params`."""
    params: dict[str, str | int] = field(default_factory=dict)
    object_id: str | int | None = None
    """The id, where the caller chooses it."""
    match: dict[str, Any] = field(default_factory=dict)
    """Where the server chooses the id: JMESPath expressions, and the values that they have for this object alone."""
    search: RestSearch | None = RestSearch()
    """`None` where the objects cannot be listed. `match` is then only a label."""
    connection: str | None = None
    """The field of the composite's `Args` that holds the `Rest`, where there are several."""

    data: dict[str, Any] = field(default_factory=dict)
    secret_data: Secret[dict[str, Any]] = field(default_factory=dict)
    """Merged into `data` when sent. Redacted, and never compared."""
    form: bool = False

    on_create: RestCall = RestCall()
    on_read: RestCall | None = RestCall()
    on_update: RestCall | None = RestCall()
    on_delete: RestCall | None = RestCall()
    recreate: bool = False
    """Any change deletes the object and makes it again."""
    copy_fields: list[str] = field(default_factory=list)
    """Dotted paths, such as a revision, that an update takes from the live object."""
    null_removed: bool = True
    """An update that is not a PUT sends null for each field that has left `data`."""
    idempotency_header: str | None = None
    mark_field: str | None = None
    """A dotted path in which to store a mark that tells our object from a stranger's."""

    unwrap: str = "@"
    """JMESPath: the object in a reply. Every other expression, except those of `search`, starts from it."""
    id_field: str = "id"
    outputs: dict[str, str] = field(default_factory=dict)
    shown_once: dict[str, str] = field(default_factory=dict)
    """Secrets that only the reply to the create holds."""
    ready_when: str | None = None
    failed_when: str | None = None
    gone_statuses: list[int] = field(default_factory=lambda: [404, 410])
    busy_statuses: list[int] = field(default_factory=list)
    """Statuses that, like 429, mean that nothing happened and the request may work later."""

    ignore: list[str] = field(default_factory=list)
    """Dotted paths in `data` whose live value is not drift, or `*` for all."""
    unordered: list[str] = field(default_factory=list)
    """Dotted paths of lists whose order means nothing."""
    exact: list[str] = field(default_factory=list)
    """Dotted paths of maps in which an added key is drift."""

    @property
    def _address(self) -> str:
        """What names the object."""
        path = fill(self.on_create.path or self.path, self._values(self.object_id)).rstrip("/")
        if self.object_id is not None:
            name = f"id {self.object_id}"
        else:
            name = "with " + ", ".join(f"{key} = {as_text(value)}" for key, value in sorted(self.match.items()))
        if self._is_replaced_by_any_change:
            name += f" and {json.dumps(self._body, sort_keys=True, default=str)}"
        return f"{path}, {name}" + (f", on {self.connection}" if self.connection else "")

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
                resendable = self.idempotency_header or (self._is_put and not self.supports("find"))
                # With no other way to change, the runner would take `do` for the update.
                return bool(resendable) and (self.supports("update") or self.recreate)
        return super().supports(member)

    def validate(self) -> None:
        if self.object_id is None and not self.match:
            raise ProgramError(
                "Say which object this is: object_id= if you choose its id, or else match= with the fields that "
                "tell it from others, such as {'name': name}."
            )
        if self.object_id is not None and not is_segment(self.object_id):
            raise ProgramError(f"object_id is {self.object_id!r}, which cannot be part of a path.")
        if "id" in self.params:
            raise ProgramError("{id} is the object's own id. Give that entry of params another name.")
        for path in (self.path, self.on_create.path, self.search.path if self.search else None):
            fill(self.path if path is None else path, self._values(self.object_id))
        for call in filter(None, (self.on_create, self.on_read, self.on_update, self.on_delete)):
            check_method(call.method or "GET")
            check_headers(call.headers | {self.idempotency_header or "Idempotency-Key": ""})
            self._object_path(call, "id")
            try:
                json.dumps([self._body, call.data, self.match, self.search and self.search.data])
            except TypeError as error:
                raise ProgramError(f"{error}. Give it as text.") from None
        for name in ("unwrap", "id_field", "ready_when", "failed_when"):
            if (expression := getattr(self, name)) is not None:
                check_expression(name, expression)
        for expression in (*self.outputs.values(), *self.shown_once.values()):
            check_expression("outputs or shown_once", expression)
        if self.search and self.match:
            check_search(self.search)
            for expression, value in self.match.items():
                check_expression("match", expression)
                if (sent := pick(expression, self.data)) is not None and as_text(sent) != as_text(value):
                    raise ProgramError(f"match and data differ in {expression}, so the object would not be found.")
        self._refuse_what_cannot_work()

    def do(self, ctx: Context) -> RestResult:
        call, mark = self.on_create, ctx.idempotency_key if self.mark_field else None
        if self._is_put and self.object_id is not None:
            path = self._object_path(call, self.object_id)
        else:
            path = fill(call.path or self.path, self._values(self.object_id))
        ctx.cache[RestObject, "tried", ctx.idempotency_key] = True
        reply = self._write(ctx, call, "POST", path, merged(self._body, call.data or {}, self._marked(mark)))

        # The object exists now. From here on, no failure may pass for a refusal while it does.
        made = pick(self.unwrap, reply.body)
        secrets = mark_secret({name: pick(expression, made) for name, expression in self.shown_once.items()})
        result = RestResult(id=self._new_id(ctx, reply, made), secrets=secrets, mark=mark)
        try:
            if missing := [self.shown_once[name] for name, value in secrets.items() if value is None]:
                raise RefusedError(f"The reply to the create has nothing at {missing[0]!r}. Check shown_once.")
            if self.on_read and wrapper_of(self._compared, made):  # only a read shows what a refresh will see
                self._refuse_if_wrapped(self._once_readable(ctx, result.id))
            return self._with_outputs(ctx, result, made)
        except (RefusedError, TransientError, UncertainError) as error:
            removed = False
            with contextlib.suppress(SagaError):
                removed = self._delete(ctx, result.id)
            if removed:
                raise RefusedError(f"{error} The new object was removed again.") from error
            raise SagaError(f"{error} The new object, {result.id}, could not be removed at once.") from error

    def undo(self, ctx: Context, result: RestResult) -> None:
        if self._delete(ctx, result.id) or not self.supports("read"):
            return
        # A wrong path is answered with a 404 too.
        listed = self._searches and as_text(result.id) in self._listing(ctx, fresh=True).by_id
        if listed or self._live(ctx, result.id) is not None:
            raise RefusedError(f"The delete did not find {result.id}, which exists. Check on_delete and id_field.")

    def update(self, ctx: Context, old: Self, result: RestResult) -> RestResult:
        if new := self.shown_once.keys() - result.secrets.keys():
            raise RefusedError(f"{min(new)} was shown only when the object was made. Make another to get it.")
        call, changed = self.on_update, None
        if call and as_text(self._body) != as_text(old._body):
            body = merged(self._body, call.data or {}, self._marked(result.mark))
            if self.copy_fields:
                if (live := self._live(ctx, result.id)) is None:
                    raise RefusedError("The object is gone. Run `pulumi refresh`, and `up` makes it again.")
                body = merged(body, *(nested(path, at(path, live)) for path in self.copy_fields))
            if self.null_removed and call.method not in (None, "PUT"):
                body = merged(nulls(old._body, body), body)
            changed = pick(self.unwrap, self._write(ctx, call, "PUT", self._object_path(call, result.id), body).body)
        elif self.outputs == old.outputs:
            return result  # only settings have changed
        try:
            return self._with_outputs(ctx, result, changed)
        except (RefusedError, TransientError) as error:
            raise UncertainError(str(error)) from error  # the change is made, so a rollback must take it back

    def find(self, ctx: Context) -> Found[RestResult] | None:
        if self.object_id is not None and self.on_read:
            candidates = [] if (live := self._live(ctx, self.object_id)) is None else [live]
        else:
            candidates = self._matches(ctx)
        marks = [self._mark_on(candidate) for candidate in candidates]
        if ours := ctx.idempotency_key in marks:
            candidates = [candidates[marks.index(ctx.idempotency_key)]]
        if not candidates:
            return None
        if len(candidates) > 1:
            ids = ", ".join(as_text(pick(self.id_field, candidate)) for candidate in candidates[:10])
            raise RefusedError(f"Several objects fit {self._address}: {ids}. Add to match, or remove the spare ones.")
        if (id := self._id_of(candidates[0])) is None:
            raise RefusedError(f"The object that fits {self._address} has no id at {self.id_field!r}. Set id_field.")
        result = self._with_outputs(ctx, RestResult(id=id, mark=self._mark_on(candidates[0])), candidates[0])
        return Found(result, ours=ours if self.mark_field else None, lost=bool(self.shown_once))

    def read(self, ctx: Context, result: RestResult) -> tuple[Self, RestResult] | None:
        live = self._live(ctx, result.id, fresh=(RestObject, "wrote") in ctx.cache)
        if live is None:
            return None
        self._refuse_if_wrapped(live)
        if live and self._compared and self.data.keys().isdisjoint(live):
            ctx.log.warn(
                f"The API shows none of the fields in the data of {self._address}. If that is not drift, set unwrap "
                "to where they are, or list them in ignore."
            )
        if ctx.adopting and self.secret_data:
            ctx.log.warn(
                f"The secret_data of {self._address} cannot be read back. It is sent with the first change to the "
                "object, and a rollback cannot restore the secret that it has now."
            )
        unseen = {*self.ignore, *self.copy_fields, *leaves(merged(self.secret_data, self._marked(result.mark)))}
        data = Comparison(unseen, self.unordered, self.exact).as_given(self.data, live) if live else self.data
        outputs = {name: pick(expression, live) for name, expression in self.outputs.items()}
        return dataclasses.replace(self, data=data), dataclasses.replace(result, outputs=outputs)

    def wait(self, ctx: Context, result: RestResult) -> None:
        live = self._live(ctx, result.id)
        if live is not None and self.failed_when and pick(self.failed_when, live):
            raise RefusedError(f"The object {result.id} has failed: {self.failed_when}")
        if live is None or not pick(self.ready_when or "@", live):
            raise TransientError(f"waiting until {'it can be read' if live is None else self.ready_when}")

    @property
    def _body(self) -> dict[str, Any]:
        return merged(self.data, self.secret_data)

    @property
    def _compared(self) -> dict[str, Any]:
        """The fields that a read should show. Servers may leave out those that are empty."""
        return {key: value for key, value in self.data.items() if value and {key, "*"}.isdisjoint(self.ignore)}

    @property
    def _searches(self) -> bool:
        return self.search is not None and bool(self.match)

    @property
    def _is_put(self) -> bool:
        return self.on_create.method == "PUT"

    @property
    def _is_replaced_by_any_change(self) -> bool:
        """It cannot be updated, and has no name that would keep a second one from existing beside it."""
        return self.on_update is None and self.object_id is None and self.search is None and not self.recreate

    def _refuse_what_cannot_work(self) -> None:
        if (self.ready_when or self.copy_fields) and not self.supports("read"):
            raise ProgramError("ready_when and copy_fields read the object, so they need on_read or search.")
        if self.failed_when and not self.ready_when:
            raise ProgramError("failed_when is checked while waiting, so it needs ready_when.")
        if self.mark_field and not self.supports("find"):
            raise ProgramError("mark_field is checked by a look-up, so it needs search, or object_id and on_read.")
        if self.mark_field and at(self.mark_field, self._body) is not None:
            raise ProgramError(f"mark_field would overwrite {self.mark_field} in data. Choose a field of its own.")
        if (self.recreate or self.shown_once) and self.on_delete is None:
            raise ProgramError("recreate and shown_once may have to delete the object, so they need on_delete.")
        if not all(300 <= status < 600 for status in (*self.gone_statuses, *self.busy_statuses)):
            raise ProgramError("gone_statuses and busy_statuses take statuses from 300 to 599.")

    def _refuse_if_wrapped(self, live: dict[str, Any]) -> None:
        if self.data.keys().isdisjoint(live) and (path := wrapper_of(self._compared, live)):
            whole = path if self.unwrap == "@" else f"{self.unwrap}.{path}"
            remedy = f"Set unwrap={whole!r}" if self.on_read else f"Set search.items to select each item's {path}"
            raise RefusedError(f"None of the fields in data is in the API's reply, which has them in {path}. {remedy}.")

    def _values(self, id: str | int | None) -> dict[str, str | int]:
        return self.params if id is None else {**self.params, "id": id}

    def _object_path(self, call: RestCall, id: str | int) -> str:
        collection, mark, query = self.path.partition("?")
        usual = f"{collection.rstrip('/')}/{{id}}{'/' * (collection != '/' and collection.endswith('/'))}{mark}{query}"
        return fill(call.path or (self.path if "{id}" in self.path else usual), self._values(id))

    def _marked(self, mark: str | None) -> dict[str, Any]:
        return nested(self.mark_field, mark) if self.mark_field and mark else {}

    def _mark_on(self, live: Any) -> str | None:
        mark = at(self.mark_field, live) if self.mark_field else None
        return mark if isinstance(mark, str) else None

    def _id_of(self, live: Any) -> str | int | None:
        id = pick(self.id_field, live) if self.object_id is None else self.object_id
        return id if is_segment(id) else None

    def _new_id(self, ctx: Context, reply: Reply, made: Any) -> str | int:
        if (id := self._id_of(made)) is not None:
            return id
        # The Location of a 202 is that of the job, not of the object.
        if reply.status == 201 and reply.location:
            last = unquote(urlsplit(reply.location).path.rstrip("/").rpartition("/")[2])
            if is_segment(last):
                return last
        problem = f"The reply to the create has no id at {self.id_field!r}. Check id_field and unwrap."
        try:
            found = self.find(ctx) if self._searches else None
        except (RefusedError, TransientError) as error:
            raise UncertainError(f"{problem} Looking it up failed: {error}") from error
        if found is None or found.ours is False:
            raise SagaError(problem)
        return found.result.id

    def _with_outputs(self, ctx: Context, result: RestResult, seen: Any) -> RestResult:
        """Takes them from what was seen of the object or, if that lacks one, from a read."""
        if self.supports("read") and any(pick(expression, seen) is None for expression in self.outputs.values()):
            seen = self._once_readable(ctx, result.id)
        return dataclasses.replace(result, outputs={name: pick(path, seen) for name, path in self.outputs.items()})

    def _once_readable(self, ctx: Context, id: str | int) -> Any:
        # The runner cannot retry this read alone: it would send the write before it again.
        for pause in (*_PAUSES_UNTIL_READABLE, None):
            try:
                if (live := self._live(ctx, id)) is not None:
                    return live
            except (TransientError, UncertainError):
                if pause is None:
                    raise
            ctx.sleep(pause or 0)
        raise RefusedError(f"The object {id} cannot be read back. Check on_read.")

    def _delete(self, ctx: Context, id: str | int) -> bool:
        """Returns whether the API found it."""
        if (call := self.on_delete) is None:
            return False
        status = self._write(ctx, call, "DELETE", self._object_path(call, id), call.data, deleting=True).status
        if status == 202 and self.supports("read"):
            self._wait_until_gone(ctx, id)
        return status not in self.gone_statuses

    def _wait_until_gone(self, ctx: Context, id: str | int) -> None:
        for pause in _PAUSES_UNTIL_GONE:
            try:
                if self._live(ctx, id) is None:
                    return
            except (RefusedError, TransientError) as error:
                raise UncertainError(str(error)) from error  # the delete is under way
            ctx.sleep(pause)
        raise SagaError(f"The delete of {id} was accepted ten minutes ago, but the object is still there.")

    def _live(self, ctx: Context, id: str | int, *, fresh: bool = True) -> dict[str, Any] | None:
        """`None` when it is gone, and empty when the API says only that it exists."""
        if (call := self.on_read) is None:
            listing = self._listing(ctx, fresh=fresh)
            if self.object_id is not None:
                return next(iter(listing.matching(self.match)), None)
            return listing.by_id.get(as_text(id))
        path = self._object_path(call, id)
        options = {"headers": call.headers, "reading": True, "allow": self.gone_statuses}
        reply = self._send(ctx, call.method or "GET", path, call.data, **options)
        if reply.status in self.gone_statuses:
            return None
        live = {} if reply.body is None else pick(self.unwrap, reply.body)
        if not isinstance(live, dict):
            problem = "is not a JSON object" if self.unwrap == "@" else f"has no object at {self.unwrap!r}"
            raise RefusedError(f"The reply from {path} {problem}. Check unwrap and on_read.")
        return live

    def _matches(self, ctx: Context) -> list[Any]:
        # A thousand new objects in one collection share one listing. It is trusted only to say that an object is
        # absent, and only until that object's create has been sent.
        tried = (RestObject, "tried", ctx.idempotency_key) in ctx.cache
        earlier = ctx.cache.get(self._listing_key)
        if earlier and not tried and not earlier.matching(self.match):
            return []
        return self._listing(ctx, fresh=True).matching(self.match)

    def _listing(self, ctx: Context, *, fresh: bool) -> Listing:
        search, key = self.search, self._listing_key
        assert search

        def fetch(url: str, data: Any, first: bool) -> Reply | None:
            # The collection itself goes with its parent. Any other list that is missing is a wrong path.
            gone = self.gone_statuses if first and search.path is None else ()
            reply = self._send(ctx, search.method, url, data, reading=True, allow=gone)
            return None if reply.status in gone else reply

        listing: Listing | None = None if fresh else ctx.cache.get(key)
        if listing is None:
            listing = ctx.cache[key] = Listing(walk(search, self._list_path, fetch), self.id_field, self.match)
        return listing

    @property
    def _list_path(self) -> str:
        return fill((self.search.path if self.search else None) or self.path, self._values(self.object_id))

    @property
    def _listing_key(self) -> tuple[object, ...]:
        return RestObject, self.connection, self._list_path, repr(self.search), self.id_field, *sorted(self.match)

    def _write(
        self, ctx: Context, call: RestCall, usual: str, path: str, data: Any, *, deleting: bool = False
    ) -> Reply:
        ctx.cache[RestObject, "wrote"] = True
        # In `undo` the key is that of the create, which a server would answer with the create's reply.
        key = {self.idempotency_header: ctx.idempotency_key} if self.idempotency_header and not deleting else {}
        allow = self.gone_statuses if deleting else ()
        return self._send(ctx, call.method or usual, path, data, headers=call.headers | key, allow=allow)

    def _send(self, ctx: Context, method: str, url: str, data: Any, **options: Any) -> Reply:
        http = ctx.client(Rest, self.connection)
        reply = send(http, method, url, data=data, form=self.form, busy=self.busy_statuses, **options)
        ctx.log.debug(f"{method} {reply.url.path}: {reply.status}")
        return reply
