"""An object of any REST API, as a step."""

import contextlib
import dataclasses
from typing import Any, Self
from urllib.parse import unquote, urlsplit

from pulumi_saga import Context, Found, RefusedError, SagaError, TransientError, UncertainError, mark_secret
from pulumi_saga._causes import ARGUMENT_NEEDED, CHANGED_OUTSIDE
from pulumi_saga._errors import restating, with_cause
from pulumi_saga_rest._calls import RestCall, RestResult
from pulumi_saga_rest._checks import check_object
from pulumi_saga_rest._connection import Rest
from pulumi_saga_rest._definition import ObjectDefinition
from pulumi_saga_rest._drift import Comparison
from pulumi_saga_rest._endpoints import Endpoints
from pulumi_saga_rest._errors import argument_needed
from pulumi_saga_rest._json import as_text, at, leaf_paths, merged, nested, nulls_for_dropped, pick, wrapper_of
from pulumi_saga_rest._marks import bears_mark, has_mark, is_strangers, shows_mark
from pulumi_saga_rest._paths import is_segment
from pulumi_saga_rest._requests import JsonReply


class RestObject(ObjectDefinition):
    """POST to `path` makes it, and GET, PUT and DELETE on `path/{id}` read, change and remove it.

    It is named by `path` with either `object_id` or `match`. A change to those makes another object.
    """

    def validate(self) -> None:
        check_object(self)

    def do(self, ctx: Context) -> RestResult:
        api = Endpoints(self, ctx)
        mark = ctx.idempotency_key if self.mark_field else None
        reply = api.create(self._body_for(self.on_create, mark))

        # The object exists now. From here on, no failure may pass for a refusal while it does.
        made = pick(self.unwrap, reply.body)
        secrets = mark_secret(_select(self.shown_once, made))
        result = RestResult(id=self._new_id(ctx, reply, made), secrets=secrets, mark=mark)
        try:
            self._check_new_object(api, result, made)
            return self._with_outputs(api, self._with_mark_if_kept(ctx, api, result, made), made)
        except (RefusedError, TransientError, UncertainError) as error:
            raise _take_back_create(api, result.id, error) from error

    def undo(self, ctx: Context, result: RestResult) -> None:
        api = Endpoints(self, ctx)
        if self._may_be_adopted_anew(ctx, result):
            ctx.log.warn(
                f"{self._address} is not deleted: it may be the object that was just adopted under another path. "
                "If it is another, remove it by hand."
            )
            return
        if has_mark(self, result) and is_strangers(api, self, result, api.read(result.id)):
            self._warn_of_stranger(ctx)
            return
        if api.delete(result.id) or not self.supports("read"):
            return
        # A wrong path is answered with a 404 too.
        listed = self._searches and api.is_listed(result.id)
        if listed or api.read(result.id) is not None:
            raise argument_needed(f"The delete did not find {result.id}, which exists. Check on_delete and id_field.")
        if has_mark(self, result) and self._searches and api.matches():
            self._warn_of_stranger(ctx)

    def update(self, ctx: Context, old: Self, result: RestResult) -> RestResult:
        never_seen = self.shown_once.keys() - result.secrets.keys()
        if never_seen:
            raise RefusedError(f"{min(never_seen)} was shown only when the object was made. Make another to get it.")
        api = Endpoints(self, ctx)
        has_other_body = as_text(self._body) != as_text(old._body)
        if not has_other_body and self.outputs == old.outputs:
            return result  # only settings have changed
        self._refuse_if_replaced(api, result)
        updated = None
        if self.on_update and has_other_body:
            body = self._update_body(api, self.on_update, old, result)
            reply = api.update(self.on_update, result.id, body)
            updated = pick(self.unwrap, reply.body)
        try:
            return self._with_outputs(api, result, updated)
        except (RefusedError, TransientError) as error:
            # The change is made, so a rollback must take it back.
            raise restating(error, UncertainError(str(error))) from error

    def find(self, ctx: Context) -> Found[RestResult] | None:
        api = Endpoints(self, ctx)
        candidates = self._candidates(api)
        if not candidates:
            return None
        marked = [candidate for candidate in candidates if self._mark_on(candidate) == ctx.idempotency_key]
        if len(candidates) > 1 and not marked:
            ids = ", ".join(as_text(pick(self.id_field, candidate)) for candidate in candidates[:10])
            raise RefusedError(f"Several objects fit {self._address}: {ids}. Add to match, or remove the spare ones.")
        live = marked[0] if marked else candidates[0]
        id = self._id_of(live)
        if id is None:
            raise argument_needed(f"The object that fits {self._address} has no id at {self.id_field!r}. Set id_field.")
        result = self._with_outputs(api, RestResult(id=id, mark=self._mark_on(live)), live)
        ours = bool(marked) if self.mark_field else None
        return Found(result, ours=ours, lost=bool(self.shown_once))

    def read(self, ctx: Context, result: RestResult) -> tuple[Self, RestResult] | None:
        api = Endpoints(self, ctx)
        live = api.read(result.id, fresh=api.anything_was_written())
        if live is None:
            return None
        self._refuse_if_wrapped(live)
        if is_strangers(api, self, result, live):
            self._warn_of_stranger(ctx)
            return None
        if ctx.adopting:
            ctx.cache[self._adoption_key(result)] = self._address
        self._warn_of_what_is_not_seen(ctx, live)
        seen = dataclasses.replace(self, data=self._live_data(live, result.mark))
        return seen, dataclasses.replace(result, outputs=_select(self.outputs, live))

    def wait(self, ctx: Context, result: RestResult) -> None:
        live = Endpoints(self, ctx).read(result.id)
        if live is None:
            raise TransientError("waiting until it can be read")
        if self.failed_when and pick(self.failed_when, live):
            raise RefusedError(f"The object {result.id} has failed: {self.failed_when}")
        if not pick(self.ready_when or "@", live):
            raise TransientError(f"waiting until {self.ready_when}")

    def locate(self, ctx: Context, result: RestResult) -> str | None:
        """The URL that deletes it, where that alone says which object goes."""
        call = self.on_delete
        if call is None or call.data or call.headers or "{id}" not in (call.path or "{id}"):
            return None
        base_url = str(ctx.client(Rest, self.connection).base_url)
        return base_url.rstrip("/") + self._object_path(call, result.id)

    def _saga_respell(self, ctx: Context, old: Any, result: Any, /) -> tuple[Self, RestResult] | None:
        if not isinstance(old, RestObject):
            return None
        if old == self:  # the connection has another URL
            api = Endpoints(self, ctx)
            live = api.read(result.id) if has_mark(self, result) else None
            return (self, result) if live and bears_mark(api, self, result, live) else None
        # A subclass, or a connection that is spelled out.
        if dataclasses.replace(old, connection=self.connection)._address != self._address:
            return None
        if ctx.client(Rest, old.connection) is not ctx.client(Rest, self.connection):
            return None
        shared = {name: value for name, value in vars(old).items() if name in vars(self) and name != "connection"}
        return dataclasses.replace(self, **shared), result

    # What is sent.

    def _body_for(self, call: RestCall, mark: str | None) -> dict[str, Any]:
        return merged(self._body, call.data or {}, self._mark_as_data(mark))

    def _mark_as_data(self, mark: str | None) -> dict[str, Any]:
        return nested(self.mark_field, mark) if self.mark_field and mark else {}

    def _update_body(self, api: Endpoints, call: RestCall, old: Self, result: RestResult) -> dict[str, Any]:
        body = self._body_for(call, result.mark)
        if self.copy_fields:
            live = api.read(result.id)
            if live is None:
                raise _gone()
            for path in self.copy_fields:
                body = merged(body, nested(path, at(path, live)))
        replaces_whole_object = call.method in (None, "PUT")
        if self.null_removed and not replaces_whole_object:
            body = merged(nulls_for_dropped(old._body, body), body)
        return body

    # Which object is ours.

    def _candidates(self, api: Endpoints) -> list[Any]:
        if self.object_id is None or not self.on_read:
            return api.matches()
        live = api.read(self.object_id)
        return [] if live is None else [live]

    def _mark_on(self, live: Any) -> str | None:
        mark = at(self.mark_field, live) if self.mark_field else None
        return mark if isinstance(mark, str) else None

    def _with_mark_if_kept(self, ctx: Context, api: Endpoints, result: RestResult, made: Any) -> RestResult:
        """If the API drops the mark, our own object would pass for a stranger's."""
        if not has_mark(self, result) or shows_mark(result, made):
            return result
        with contextlib.suppress(SagaError):  # no reason to fail the create
            if is_strangers(api, self, result, api.read(result.id)):
                ctx.log.warn(f"The API does not show {self.mark_field} of {self._address}. Choose another mark_field.")
                return dataclasses.replace(result, mark=None)
        return result

    def _refuse_if_replaced(self, api: Endpoints, result: RestResult) -> None:
        if not has_mark(self, result):
            return
        live = api.read(result.id)
        if live is None and not self._creates_with_put:
            raise _gone()
        if is_strangers(api, self, result, live):
            message = (
                f"{self._address} no longer bears this resource's mark in {self.mark_field}, so it is taken for "
                "someone else's and is not changed. Run `pulumi refresh`, which forgets ours. Then remove that object, "
                "choose another name, or take it over with adopt=True. If the API never shows that field, remove "
                "mark_field instead."
            )
            raise with_cause(CHANGED_OUTSIDE, RefusedError(message))

    def _warn_of_stranger(self, ctx: Context) -> None:
        ctx.log.warn(
            f"{self._address} does not bear this resource's mark in {self.mark_field}, so it is taken for someone "
            "else's and is left alone."
        )

    def _may_be_adopted_anew(self, ctx: Context, result: RestResult) -> bool:
        """Two URLs may lead to one object, as after a move from /v1 to /v2, or where the API ignores case."""
        adopted_as = ctx.cache.get(self._adoption_key(result))
        return adopted_as not in (None, self._address) and not ctx.rolling_back

    def _adoption_key(self, result: RestResult) -> tuple[object, ...]:
        return RestObject, "adopted", self.connection, as_text(result.id).lower(), as_text(self.match).lower()

    def _id_of(self, live: Any) -> str | int | None:
        id = pick(self.id_field, live) if self.object_id is None else self.object_id
        return id if is_segment(id) else None

    def _new_id(self, ctx: Context, reply: JsonReply, made: Any) -> str | int:
        """From the reply's body, or else its Location, or else the list."""
        id = self._id_of(made)
        if id is not None:
            return id
        # The Location of a 202 is that of the job, not of the object.
        if reply.status == 201 and reply.location:
            path = urlsplit(reply.location).path.rstrip("/")
            last_segment = unquote(path.rpartition("/")[2])
            if is_segment(last_segment):
                return last_segment
        problem = f"The reply to the create has no id at {self.id_field!r}. Check id_field and unwrap."
        try:
            found = self.find(ctx) if self._searches else None
        except (RefusedError, TransientError) as error:
            failure = restating(error, UncertainError(f"{problem} Looking it up failed: {error}"))
            raise with_cause(ARGUMENT_NEEDED, failure) from error
        if found is None or found.ours is False:
            raise with_cause(ARGUMENT_NEEDED, SagaError(problem))
        return found.result.id

    # What the API shows of it.

    @property
    def _expected_in_reads(self) -> dict[str, Any]:
        """The fields that a read should show. Servers may leave out those that are empty."""
        if "*" in self.ignore:
            return {}
        return {key: value for key, value in self.data.items() if value and key not in self.ignore}

    def _check_new_object(self, api: Endpoints, result: RestResult, made: Any) -> None:
        for name, value in result.secrets.items():
            if value is None:
                expression = self.shown_once[name]
                raise argument_needed(f"The reply to the create has nothing at {expression!r}. Check shown_once.")
        if self.on_read and wrapper_of(self._expected_in_reads, made):
            # Only a read shows what a refresh will see.
            self._refuse_if_wrapped(api.read_after_write(result.id))

    def _refuse_if_wrapped(self, live: dict[str, Any]) -> None:
        if not self.data.keys().isdisjoint(live):
            return
        path = wrapper_of(self._expected_in_reads, live)
        if not path:
            return
        if not self.on_read:
            remedy = f"Set search.items to select each item's {path}"
        elif self.unwrap == "@":
            remedy = f"Set unwrap={path!r}"
        else:
            whole_path = f"{self.unwrap}.{path}"
            remedy = f"Set unwrap={whole_path!r}"
        raise argument_needed(f"None of the fields in data is in the API's reply, which has them in {path}. {remedy}.")

    def _warn_of_what_is_not_seen(self, ctx: Context, live: dict[str, Any]) -> None:
        if live and self._expected_in_reads and self.data.keys().isdisjoint(live):
            ctx.log.warn(
                f"The API shows none of the fields in the data of {self._address}. If that is not drift, set unwrap "
                "to where they are, or list them in ignore."
            )
        if ctx.adopting and self.secret_data:
            ctx.log.warn(
                f"The secret_data of {self._address} cannot be read back. It is sent with the first change to the "
                "object, and a rollback cannot restore the secret that it has now."
            )

    def _live_data(self, live: dict[str, Any], mark: str | None) -> dict[str, Any]:
        """`data`, changed wherever the live object has drifted from it."""
        if not live:
            return self.data  # the API says only that it exists
        sent_besides_data = merged(self.secret_data, self._mark_as_data(mark))
        not_compared = {*self.ignore, *self.copy_fields, *leaf_paths(sent_besides_data)}
        data: dict[str, Any] = Comparison(not_compared, self.unordered, self.exact).as_given(self.data, live)
        return data

    def _with_outputs(self, api: Endpoints, result: RestResult, seen: Any) -> RestResult:
        """Takes them from what was seen of the object or, if that lacks one, from a read."""
        outputs = _select(self.outputs, seen)
        if self.supports("read") and any(value is None for value in outputs.values()):
            outputs = _select(self.outputs, api.read_after_write(result.id))
        return dataclasses.replace(result, outputs=outputs)


def _select(expressions: dict[str, str], value: Any) -> dict[str, Any]:
    return {name: pick(expression, value) for name, expression in expressions.items()}


def _gone() -> RefusedError:
    message = "The object is gone. Run `pulumi refresh`, and `up` makes it again."
    return with_cause(CHANGED_OUTSIDE, RefusedError(message))


def _take_back_create(api: Endpoints, id: str | int, error: SagaError) -> SagaError:
    """Delete a new object after a later failure. Returns the error to raise: a refusal only if the object is gone."""
    try:
        removed = api.delete(id)
    except SagaError:
        removed = False
    if removed:
        return restating(error, RefusedError(f"{error} The new object was removed again."))
    return restating(error, SagaError(f"{error} The new object, {id}, could not be removed at once."))
