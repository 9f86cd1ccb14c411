"""The requests that reach one `RestObject`'s object and its collection."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from pulumi_saga import Context, RefusedError, SagaError, TransientError, UncertainError
from pulumi_saga._errors import restating
from pulumi_saga_rest._calls import RestCall
from pulumi_saga_rest._connection import Rest
from pulumi_saga_rest._definition import ObjectDefinition
from pulumi_saga_rest._errors import argument_needed
from pulumi_saga_rest._jobs import SECONDS_UNTIL_READABLE, follow, is_about_a_job, job_url
from pulumi_saga_rest._json import as_text, merged, nested, pick
from pulumi_saga_rest._requests import JsonReply, request_json
from pulumi_saga_rest._search import Listing, walk

_SECONDS_UNTIL_GONE = 600
_STALE_REVISION = (409, 412)


class Written(NamedTuple):
    """What a create has given back."""

    object: Any
    """`None` where the reply is a job, whose id must not pass for the object's."""
    shown: Any
    """Where its secrets are."""
    location: str | None = None
    job_runs_on: bool = False
    may_be_a_job: bool = False
    """A 202 that does not show the object's name."""


class Endpoints:
    """Made for one call of a hook. What lasts longer is in `ctx.cache`, under keys that start with this class.

    A look that the runner repeats gets an empty cache, so a missing key must only ever cost a request.
    """

    def __init__(self, step: ObjectDefinition, ctx: Context) -> None:
        self.step = step
        self.ctx = ctx
        self.just_written = ctx.just_written
        """As it was before the first request, since the lag may end while a stale reply is on its way."""
        self.used_earlier_listing = False

    def doubt_if_just_written(self, what: str) -> None:
        """Have the runner call the hook again. Only for a hook that has changed nothing so far."""
        if self.just_written:
            raise TransientError(f"{self.step._address} was just written, and {what}.")

    def pauses_within_lag(self) -> Iterator[float]:
        return _pauses(self.step._lag_seconds)

    # Writes

    def create(self, body: dict[str, Any]) -> Written:
        step, call = self.step, self.step.on_create
        if step._creates_with_put and step.object_id is not None:
            path = step._object_path(call, step.object_id)
        else:
            path = step._filled_path(call.path or step.path)
        self.ctx.cache[self._tried_key] = True
        body = _with_id(call, body, step.object_id)
        reply = self._write(call.method or "POST", path, body, call.headers | self._idempotency_header())
        written = self._outcome(call, reply)
        if call.job is None and is_about_a_job(step, reply):
            problem = f"The create of {step._address} is answered with a job, whose id may not be the object's."
            self.ctx.log.warn(f"{problem} To wait for it, set on_create.job.")
            if step._searches:
                return written._replace(object=None, job_runs_on=True)
        elif call.job is None and reply.status == 202 and step.object_id is None and not self.fits(written.object):
            return written._replace(may_be_a_job=True)
        return written

    def update(self, call: RestCall, id: str | int, body: dict[str, Any]) -> Any:
        """Returns what the reply shows of the object."""
        path, headers = self.step._object_path(call, id), call.headers | self._idempotency_header()
        # A revision that was copied from a stale read is refused, until the read catches up.
        busy = _STALE_REVISION if self.step.copy_fields and self.just_written else ()
        reply = self._write(call.method or "PUT", path, _with_id(call, body, id), headers, busy=busy)
        return self._outcome(call, reply).object

    def delete(self, id: str | int) -> bool:
        """Returns whether the API found it."""
        step, call = self.step, self.step.on_delete
        if call is None:
            return False
        # No idempotency key: in `undo` it is that of the create, which a server would answer with the create's reply.
        path, body = step._object_path(call, id), _with_id(call, call.data, id)
        reply = self._write(call.method or "DELETE", path, body, call.headers, may_be_gone=True)
        if reply.status in step.gone_statuses:
            return False
        if call.job:
            self._outcome(call, reply)
        elif reply.status == 202 and step.supports("read"):
            self._wait_until_gone(id)
        return True

    def _outcome(self, call: RestCall, reply: JsonReply) -> Written:
        """Waits for the write's job, if it has one."""
        shown = pick(self.step.unwrap, reply.body)
        url = job_url(self.step, call.job, reply) if call.job else None
        if call.job is None or url is None:
            # The Location of a 202 is that of a job, not of the object.
            return Written(shown, shown, reply.location if reply.status == 201 else None)
        ended = follow(self.step, call.job, self.ctx, lambda: self._send("GET", url, None, {}, reading=True))
        if call.job.result is None:
            return Written(None, shown)
        made = pick(call.job.result, ended)
        return Written(made, made)

    def _wait_until_gone(self, id: str | int) -> None:
        for pause in _pauses(_SECONDS_UNTIL_GONE):
            try:
                if self.read(id) is None:
                    return
            except (RefusedError, TransientError) as error:
                raise restating(error, UncertainError(str(error))) from error  # the delete is under way
            self.ctx.sleep(pause)
        raise SagaError(
            f"The delete of {id} was accepted ten minutes ago, but the object is still there. If the API keeps "
            "showing what it has deleted, set gone_when."
        )

    # Reads

    def read(self, id: str | int, *, fresh: bool = True) -> dict[str, Any] | None:
        """`None` when it is gone, and empty when the API says only that it exists.

        Without `fresh`, an object that is read from the list may come from an earlier listing.
        """
        step, call = self.step, self.step.on_read
        if call is None:
            return self._read_from_list(id, fresh=fresh)
        path, body = step._object_path(call, id), _with_id(call, call.data, id)
        reply = self._send(call.method or "GET", path, body, call.headers, reading=True, may_be_gone=True)
        if reply.status in step.gone_statuses or reply.is_null or step._says_gone(reply.body):
            return None
        if reply.body is None:
            return {}
        live = pick(step.unwrap, reply.body)
        if not isinstance(live, dict):
            problem = "is not a JSON object" if step.unwrap == "@" else f"has no object at {step.unwrap!r}"
            raise argument_needed(
                f"The reply from {path} {problem}. Check unwrap and on_read. If it means that the object is gone, "
                "set gone_when."
            )
        return live

    def read_after_write(
        self, id: str | int, is_current: Callable[[dict[str, Any]], bool] = lambda live: True
    ) -> dict[str, Any]:
        """Tries for a while, since the runner cannot retry this read alone: it would send the write again.

        Within the lag, it also waits for a reply that `is_current`.
        """
        lag, waited = self.step._lag_seconds, 0.0
        for pause in _pauses(max(SECONDS_UNTIL_READABLE, lag)):
            try:
                live = self.read(id)
            except (TransientError, UncertainError):
                live = None
            if live is not None and (waited >= lag or is_current(live)):
                return live
            self.ctx.sleep(pause)
            waited += pause
        live = self.read(id)
        if live is None:
            raise argument_needed(f"The object {id} cannot be read back. Check on_read or, if the API is slow, lag.")
        return live

    def keeps_showing(self, id: str | int) -> bool:
        """Beyond the lag, within which it may be an object that an earlier attempt has deleted."""

        def shows() -> bool:
            return self._is_listed(id) or self.read(id) is not None

        for pause in self.pauses_within_lag():
            if not shows():
                return False
            self.ctx.sleep(pause)
        return shows()

    # Lists

    def anything_was_written(self) -> bool:
        """By any `RestObject` in this operation, which outdates every earlier listing."""
        return (Endpoints, "wrote") in self.ctx.cache

    def _is_listed(self, id: str | int) -> bool:
        """`False` too where the list cannot tell: it may keep what `gone_when` knows to be deleted."""
        if not self.step._searches or self.step._gone_expression:
            return False
        return as_text(id) in self._listing(fresh=True).by_id

    def listed(self, id: str | int) -> dict[str, Any] | None:
        """The object as the list shows it now."""
        return self._read_from_list(id, fresh=True)

    def fits(self, seen: Any) -> bool:
        step = self.step
        return isinstance(seen, dict) and bool(Listing([seen], step.id_field, step.match).matching(step.match))

    def matches(self, *, fresh: bool = False) -> list[Any]:
        """The objects in the list that fit `match`."""
        step = self.step
        # A thousand new objects in one collection share one listing. It is trusted only to say that an object is
        # absent, and only until that object's create has been sent.
        create_was_sent = self._tried_key in self.ctx.cache or self.just_written
        earlier = self.ctx.cache.get(self._listing_key)
        if earlier and not fresh and not create_was_sent and not earlier.matching(step.match):
            return []
        matches = self._listing(fresh=True).matching(step.match)
        if step._gone_expression and step.on_read:
            return [item for item in matches if not self._is_gone(item)]
        return matches

    def _is_gone(self, item: Any) -> bool:
        id = self.step._id_of(item)
        return id is not None and self.read(id) is None

    def _read_from_list(self, id: str | int, *, fresh: bool) -> dict[str, Any] | None:
        listing = self._listing(fresh=fresh)
        if self.step.object_id is None:
            return listing.by_id.get(as_text(id))
        matches = listing.matching(self.step.match)
        return matches[0] if matches else None

    def _listing(self, *, fresh: bool) -> Listing:
        step, search = self.step, self.step.search
        assert search

        def fetch(url: str, data: Any, is_first_page: bool) -> JsonReply | None:
            # The collection itself goes with its parent. Any other list that is missing is a wrong path.
            may_be_gone = is_first_page and search.path is None
            reply = self._send(search.method, url, data, {}, reading=True, may_be_gone=may_be_gone)
            return None if reply.status in step.gone_statuses else reply

        listing: Listing | None = None if fresh else self.ctx.cache.get(self._listing_key)
        if listing is not None:
            self.used_earlier_listing = True
            return listing
        items = walk(search, self._list_path, fetch)
        listing = Listing(self._each_read(items) if search.read_each else items, step.id_field, step.match)
        # One from within the lag may miss a sibling's object too, whose turn may come only when the lag has passed.
        if self.just_written:
            self.ctx.cache.pop(self._listing_key, None)
        else:
            self.ctx.cache[self._listing_key] = listing
        return listing

    def every_item(self) -> Iterator[Any]:
        """For pruning, where nothing but a list counts as one: not a 404, an empty reply or a page that lacks it."""
        search = self.step.search
        assert search

        def fetch(url: str, data: Any, is_first_page: bool) -> JsonReply:
            reply = self._send(search.method, url, data, {}, reading=True)
            if not isinstance(pick(search.items, reply.body), list):
                raise argument_needed(
                    f"The reply from {self._list_path} has no list at {search.items!r}. Set search.items to where the "
                    "list is. If the API leaves an empty list out, end search.items with || `[]`."
                )
            return reply

        return walk(search, self._list_path, fetch)

    def _each_read(self, items: Iterable[Any]) -> Iterator[dict[str, Any]]:
        id_field = self.step.id_field
        for item in items:
            id = pick(id_field, item) if isinstance(item, dict) else item
            if not self.step._is_usable_id(id):
                raise argument_needed(f"An item of the list is no id, and has none at {id_field!r}. Set search.items.")
            live = self.read(id)
            if live is not None:  # otherwise it was deleted meanwhile
                yield live

    @property
    def _list_path(self) -> str:
        step = self.step
        if step.search and step.search.path:
            return step._filled_path(step.search.path)
        return step._filled_path(step.path)

    @property
    def _listing_key(self) -> tuple[object, ...]:
        step = self.step
        how: list[object] = [step.search, step.id_field, sorted(step.match), step._lag_seconds]
        if step.search and step.search.read_each:
            how += [step.on_read, step.params, step.path, step.unwrap]
        return Endpoints, step.connection, self._list_path, repr(how)

    @property
    def _tried_key(self) -> tuple[object, ...]:
        return Endpoints, "tried", self.ctx.idempotency_key

    # Any request

    def _idempotency_header(self) -> dict[str, str]:
        if not self.step.idempotency_header:
            return {}
        return {self.step.idempotency_header: self.ctx.idempotency_key}

    def _write(
        self,
        method: str,
        path: str,
        data: Any,
        headers: Mapping[str, str],
        *,
        may_be_gone: bool = False,
        busy: Collection[int] = (),
    ) -> JsonReply:
        self.ctx.cache[Endpoints, "wrote"] = True
        return self._send(method, path, data, headers, reading=False, may_be_gone=may_be_gone, busy=busy)

    def _send(
        self,
        method: str,
        url: str,
        data: Any,
        headers: Mapping[str, str],
        *,
        reading: bool,
        may_be_gone: bool = False,
        busy: Collection[int] = (),
    ) -> JsonReply:
        reply = request_json(
            self.ctx.client(Rest, self.step.connection),
            method,
            url,
            data=data,
            form=self.step.form,
            headers=headers,
            reading=reading,
            allow=self.step.gone_statuses if may_be_gone else (),
            allow_if=self.step._error_means_gone,
            busy=[*self.step.busy_statuses, *busy],
        )
        self.ctx.log.debug(f"{method} {reply.url.path}: {reply.status}")
        return reply


def _with_id(call: RestCall, body: Any, id: str | int | None) -> Any:
    return merged(body or {}, nested(call.id_field, id)) if call.id_field else body


def _pauses(seconds: float) -> Iterator[float]:
    """Growing pauses that add up to so many seconds."""
    pause = 1.0
    while seconds > 0:
        yield min(pause, seconds)
        seconds -= pause
        pause = min(2 * pause, 15)
