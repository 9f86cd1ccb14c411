"""The requests that reach one `RestObject`'s object and its collection."""

from collections.abc import Collection, Mapping
from typing import Any

from pulumi_saga import Context, RefusedError, SagaError, TransientError, UncertainError
from pulumi_saga._errors import restating
from pulumi_saga_rest._calls import RestCall
from pulumi_saga_rest._connection import Rest
from pulumi_saga_rest._definition import ObjectDefinition
from pulumi_saga_rest._errors import argument_needed
from pulumi_saga_rest._json import as_text, pick
from pulumi_saga_rest._requests import JsonReply, request_json
from pulumi_saga_rest._search import Listing, walk

_PAUSES_UNTIL_READABLE = (1, 2, 4, 8)
_PAUSES_UNTIL_GONE = (1, 2, 4, 8, *[15] * 39)  # ten minutes


class Endpoints:
    """Made for one call of a hook. What lasts longer is in `ctx.cache`, under keys that start with this class."""

    def __init__(self, step: ObjectDefinition, ctx: Context) -> None:
        self._step = step
        self._ctx = ctx

    def create(self, body: dict[str, Any]) -> JsonReply:
        step, call = self._step, self._step.on_create
        if step._creates_with_put and step.object_id is not None:
            path = step._object_path(call, step.object_id)
        else:
            path = step._filled_path(call.path or step.path)
        self._ctx.cache[self._tried_key] = True
        return self._write(call.method or "POST", path, body, call.headers | self._idempotency_header())

    def update(self, call: RestCall, id: str | int, body: dict[str, Any]) -> JsonReply:
        path = self._step._object_path(call, id)
        return self._write(call.method or "PUT", path, body, call.headers | self._idempotency_header())

    def delete(self, id: str | int) -> bool:
        """Returns whether the API found it."""
        step, call = self._step, self._step.on_delete
        if call is None:
            return False
        # No idempotency key: in `undo` it is that of the create, which a server would answer with the create's reply.
        path = step._object_path(call, id)
        reply = self._write(call.method or "DELETE", path, call.data, call.headers, allow=step.gone_statuses)
        if reply.status == 202 and step.supports("read"):
            self._wait_until_gone(id)
        return reply.status not in step.gone_statuses

    def read(self, id: str | int, *, fresh: bool = True) -> dict[str, Any] | None:
        """`None` when it is gone, and empty when the API says only that it exists.

        Without `fresh`, an object that is read from the list may come from an earlier listing.
        """
        step, call = self._step, self._step.on_read
        if call is None:
            return self._read_from_list(id, fresh=fresh)
        path = step._object_path(call, id)
        reply = self._send(call.method or "GET", path, call.data, call.headers, reading=True, allow=step.gone_statuses)
        if reply.status in step.gone_statuses:
            return None
        if reply.body is None:
            return {}
        live = pick(step.unwrap, reply.body)
        if not isinstance(live, dict):
            problem = "is not a JSON object" if step.unwrap == "@" else f"has no object at {step.unwrap!r}"
            raise argument_needed(f"The reply from {path} {problem}. Check unwrap and on_read.")
        return live

    def read_after_write(self, id: str | int) -> dict[str, Any]:
        """Tries for a while, since the runner cannot retry this read alone: it would send the write again."""
        for pause in _PAUSES_UNTIL_READABLE:
            try:
                live = self.read(id)
            except (TransientError, UncertainError):
                live = None
            if live is not None:
                return live
            self._ctx.sleep(pause)
        live = self.read(id)
        if live is None:
            raise argument_needed(f"The object {id} cannot be read back. Check on_read.")
        return live

    def anything_was_written(self) -> bool:
        """By any `RestObject` in this operation, which outdates every earlier listing."""
        return (Endpoints, "wrote") in self._ctx.cache

    def is_listed(self, id: str | int) -> bool:
        return as_text(id) in self._listing(fresh=True).by_id

    def listed(self, id: str | int) -> dict[str, Any] | None:
        """The object as the list shows it now."""
        return self._read_from_list(id, fresh=True)

    def matches(self) -> list[Any]:
        """The objects in the list that fit `match`."""
        # A thousand new objects in one collection share one listing. It is trusted only to say that an object is
        # absent, and only until that object's create has been sent.
        create_was_sent = self._tried_key in self._ctx.cache
        earlier = self._ctx.cache.get(self._listing_key)
        if earlier and not create_was_sent and not earlier.matching(self._step.match):
            return []
        return self._listing(fresh=True).matching(self._step.match)

    def _wait_until_gone(self, id: str | int) -> None:
        for pause in _PAUSES_UNTIL_GONE:
            try:
                if self.read(id) is None:
                    return
            except (RefusedError, TransientError) as error:
                raise restating(error, UncertainError(str(error))) from error  # the delete is under way
            self._ctx.sleep(pause)
        raise SagaError(f"The delete of {id} was accepted ten minutes ago, but the object is still there.")

    def _read_from_list(self, id: str | int, *, fresh: bool) -> dict[str, Any] | None:
        listing = self._listing(fresh=fresh)
        if self._step.object_id is None:
            return listing.by_id.get(as_text(id))
        matches = listing.matching(self._step.match)
        return matches[0] if matches else None

    def _listing(self, *, fresh: bool) -> Listing:
        step, search = self._step, self._step.search
        assert search

        def fetch(url: str, data: Any, is_first_page: bool) -> JsonReply | None:
            # The collection itself goes with its parent. Any other list that is missing is a wrong path.
            may_be_gone = is_first_page and search.path is None
            gone = step.gone_statuses if may_be_gone else ()
            reply = self._send(search.method, url, data, {}, reading=True, allow=gone)
            return None if reply.status in gone else reply

        key = self._listing_key
        listing: Listing | None = None if fresh else self._ctx.cache.get(key)
        if listing is None:
            listing = Listing(walk(search, self._list_path, fetch), step.id_field, step.match)
            self._ctx.cache[key] = listing
        return listing

    @property
    def _list_path(self) -> str:
        step = self._step
        if step.search and step.search.path:
            return step._filled_path(step.search.path)
        return step._filled_path(step.path)

    @property
    def _listing_key(self) -> tuple[object, ...]:
        step = self._step
        return Endpoints, step.connection, self._list_path, repr(step.search), step.id_field, *sorted(step.match)

    @property
    def _tried_key(self) -> tuple[object, ...]:
        return Endpoints, "tried", self._ctx.idempotency_key

    def _idempotency_header(self) -> dict[str, str]:
        if not self._step.idempotency_header:
            return {}
        return {self._step.idempotency_header: self._ctx.idempotency_key}

    def _write(
        self, method: str, path: str, data: Any, headers: Mapping[str, str], allow: Collection[int] = ()
    ) -> JsonReply:
        self._ctx.cache[Endpoints, "wrote"] = True
        return self._send(method, path, data, headers, reading=False, allow=allow)

    def _send(
        self, method: str, url: str, data: Any, headers: Mapping[str, str], *, reading: bool, allow: Collection[int]
    ) -> JsonReply:
        reply = request_json(
            self._ctx.client(Rest, self._step.connection),
            method,
            url,
            data=data,
            form=self._step.form,
            headers=headers,
            reading=reading,
            allow=allow,
            busy=self._step.busy_statuses,
        )
        self._ctx.log.debug(f"{method} {reply.url.path}: {reply.status}")
        return reply
