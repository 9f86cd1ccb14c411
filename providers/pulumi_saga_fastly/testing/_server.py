"""The simulated API's front: tokens, the rate limit and the call log."""

import json
import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import parse_qsl, unquote, urlencode

from pulumi_saga.testing._loopback import Reply, Request, Server
from pulumi_saga_fastly.testing._account import Account, Token
from pulumi_saga_fastly.testing._replies import Json, Page, Refusal, bad_request


@dataclass(frozen=True)
class Call:
    """One request to the API. `status` is None when no reply was sent."""

    method: str
    """The HTTP method."""
    path: str
    """The path that was requested."""
    status: int | None
    """The status of the reply, or `None` if none was sent."""


class FastlyServer(Server):
    def __init__(self, account: Account, log: Callable[[Call], None]) -> None:
        super().__init__()
        self.account = account
        self.tokens: dict[str, Token] = {}
        self.lock = threading.Lock()
        """Guards the account and the quota."""
        self._log = log

    def limit_writes(self, count: int, seconds: float) -> None:
        self._writes_per_period = count
        self._writes_left = count
        self._period = seconds
        self._resets_at = time.time() + seconds

    def respond(self, request: Request) -> Reply | None:
        if not request.path.startswith("/edge/"):
            return super().respond(request)
        # A visit to a site is no call to the API: it meets no fault, and is not logged.
        with self.lock:
            status, text = self.account.serve(segments(request.path)[1])
        return Reply(status, text.encode(), {"Content-Type": "text/plain; charset=utf-8"})

    def answer(self, request: Request) -> Reply:
        with self.lock:
            return self._answer(request, fault=None)

    def turn_down(self, request: Request, fault: str) -> Reply:
        if fault == "unavailable":
            return super().turn_down(request, fault)
        # These two come from the API itself, which first checks the token and counts the write.
        with self.lock:
            return self._answer(request, fault)

    def log_reply(self, request: Request, reply: Reply | None) -> None:
        self._log(Call(request.method, request.path, reply.status if reply else None))

    def _answer(self, request: Request, fault: str | None) -> Reply:
        headers = {"Content-Type": "application/json"}
        try:
            token = self._authenticate(request)
            self._renew_quota_if_due()
            if fault == "throttle":
                raise self._too_many_requests(headers, resets_at=int(time.time()))  # it is over at once
            if request.method != "GET":
                self._count_write(headers)
            if fault == "refuse":
                raise bad_request("Refused by the simulator")
            sent = request.query | _fields(request)
            body = self.account.handle(token, request.method, segments(request.path), sent)
        except Refusal as refusal:
            return Reply(refusal.status, refusal.body, headers)
        if body is None:
            return Reply(204)
        if isinstance(body, Page):
            headers["Link"] = self._links(request, body)
        created = request.method == "POST" and request.path.startswith("/domain-management/")
        # Encoded here, under the lock: the body shares parts with the account.
        return Reply(201 if created else 200, json.dumps(body).encode(), headers)

    def _authenticate(self, request: Request) -> Token:
        token = self.tokens.get(request.headers.get("Fastly-Key", ""))
        if token is None:
            raise Refusal(401, "Provided credentials are missing or invalid")
        return token

    def _renew_quota_if_due(self) -> None:
        if time.time() >= self._resets_at:
            self.limit_writes(self._writes_per_period, self._period)

    def _count_write(self, headers: dict[str, str]) -> None:
        if not self._writes_left:
            raise self._too_many_requests(headers, self._resets_at)
        self._writes_left -= 1
        headers["Fastly-RateLimit-Remaining"] = str(self._writes_left)
        headers["Fastly-RateLimit-Reset"] = str(math.ceil(self._resets_at))

    def _too_many_requests(self, headers: dict[str, str], resets_at: float) -> Refusal:
        headers["Fastly-RateLimit-Remaining"] = "0"
        headers["Fastly-RateLimit-Reset"] = str(math.ceil(resets_at))
        if self.account.quirks.retry_after_header:
            headers["Retry-After"] = str(max(0, math.ceil(resets_at - time.time())))
        return Refusal(429, "Too many requests")

    def _links(self, request: Request, page: Page) -> str:
        pages: dict[str, int] = {}
        if page.number < page.last:
            pages |= {"last": page.last, "next": page.number + 1}
        if page.number > 1:
            pages |= {"prev": page.number - 1, "first": 1}
        return ", ".join(
            f'<{self.url}{request.path}?{urlencode(request.query | {"page": number})}>; rel="{rel}"'
            for rel, number in pages.items()
        )


def segments(path: str) -> list[str]:
    # Split before decoding: a name may hold a slash.
    return [unquote(segment) for segment in path.removeprefix("/").split("/")]


def _fields(request: Request) -> Json:
    try:
        if request.body and request.headers.get_content_type() == "application/json":
            return dict(json.loads(request.body) or {})
        return _form(request.body.decode())
    except (AttributeError, TypeError, ValueError):
        raise bad_request("The request body cannot be parsed") from None


def _form(body: str) -> Json:
    """A form's fields, of which `name[]` adds to a list and `name[key]` to an object."""
    fields: Json = {}
    for label, value in parse_qsl(body, keep_blank_values=True):
        name, bracket, key = label.removesuffix("]").partition("[")
        if key:
            fields.setdefault(name, {})[key] = value
        elif bracket:
            fields.setdefault(name, []).append(value)
        else:
            fields[name] = value
    return fields
