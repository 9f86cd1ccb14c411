"""The simulator's front: tokens, the rate limit, faults and the call log."""

import contextlib
import json
import math
import re
import threading
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from email.message import Message
from typing import Any, Literal, Self, get_args
from urllib.parse import parse_qsl, quote, unquote, urlencode

from pulumi_saga_fastly.testing._account import Account, Quirks, Token
from pulumi_saga_fastly.testing._http import Reply, Server
from pulumi_saga_fastly.testing._replies import Json, Refusal, bad_request, new_id

Fault = Literal["refuse", "throttle", "unavailable", "drop"]


@dataclass(frozen=True)
class Call:
    """One request to the API. `status` is None when no reply was sent."""

    method: str
    path: str
    status: int | None


@dataclass(eq=False)
class _Rule:
    action: str
    pattern: re.Pattern[str]
    skip: int
    times: float
    reached: threading.Event = field(default_factory=threading.Event)
    released: threading.Event = field(default_factory=threading.Event)


class FastlySimulator:
    """A stateful Fastly API over real HTTP on loopback. Use it in a `with` block.

    `classic_domains=False` is an account made since September 2025, which has only versionless domains.
    """

    url: str
    """The base URL of the API."""
    api_key: str
    """A token that reaches every service of the account."""
    calls: list[Call]
    """The requests so far, oldest first."""

    def __init__(self, *, classic_domains: bool = True, quirks: Quirks | None = None) -> None:
        self._account = Account(quirks or Quirks(), classic_domains)
        self._customer_id = new_id()
        self._tokens: dict[str, Token] = {}
        self._rules: list[_Rule] = []
        self._lock = threading.Lock()
        self.api_key = self.add_token()
        self.calls = []
        self.reset()
        self._server = Server(self._respond)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self._server.close()

    def reset(self) -> None:
        """Empty the account and the call log, lift the faults and renew the quota. Tokens stay."""
        self._account = Account(self._account.quirks, self._account.classic_domains)
        self.calls.clear()
        self.heal()
        self.limit_writes(10_000)

    def add_token(self, *, services: Sequence[str] = (), other_account: bool = False) -> str:
        """A new token, which may be limited to the services with these ids, or belong to another customer."""
        key = f"dummy-{new_id()}"
        self._tokens[key] = Token(new_id() if other_account else self._customer_id, tuple(services))
        return key

    def revoke_token(self, key: str) -> None:
        del self._tokens[key]

    def limit_writes(self, count: int, *, seconds: float = 3600) -> None:
        """Allow `count` writes in each period of `seconds`, starting now. Refused writes count too."""
        self._quota = self._remaining = count
        self._period = seconds
        self._reset_at = time.time() + seconds

    def inject(self, fault: Fault, match: str = "", *, skip: int = 0, times: int | None = 1) -> None:
        """Spoil the calls whose "METHOD /path" matches a regular expression.

        The first `skip` of them go through. The next `times` (None: all) are refused with a 400, throttled with a
        429, answered with a 503 ("unavailable"), or applied and left without a reply ("drop").
        """
        if fault not in get_args(Fault):
            raise ValueError(f"unknown fault {fault!r}: choose from {', '.join(get_args(Fault))}")
        self._rules.append(_Rule(fault, re.compile(match), skip, math.inf if times is None else times))

    def heal(self) -> None:
        """Lift every injected fault."""
        self._rules = []

    @contextlib.contextmanager
    def hold(self, match: str, *, applied: bool, skip: int = 0) -> Iterator[threading.Event]:
        """Stall a call, before or after it is `applied`, so that its caller can be killed at that very point.

        The event is set once the call has arrived. When the block ends, the connection closes with no reply.
        """
        rule = _Rule("hold after" if applied else "hold before", re.compile(match), skip, 1)
        self._rules.append(rule)
        try:
            yield rule.reached
        finally:
            rule.times = 0
            rule.released.set()

    def console(self, method: str, path: str, /, **fields: Any) -> Any:
        """Make a call as a person in Fastly's console would: past the faults, the quota and the call log."""
        with self._lock:
            try:
                reply = self._account.handle(Token(self._customer_id), method, _segments(path), fields)
                if path.endswith("/clone"):  # a person is slower than any lag
                    self._account.services[reply["service_id"]].versions[-1].hidden_for = 0
            except Refusal as refusal:
                raise ValueError(f"{method} {path}: {refusal.status} {refusal.body}") from None
            return json.loads(json.dumps(reply))

    def edge_url(self, domain: str) -> str:
        """Where to visit a domain.

        It answers 200 with the service's name and active version, 500 when no active service has the domain, and
        the status of any `error` statement that a `recv` snippet runs unconditionally.
        """
        return f"{self.url}/edge/{quote(domain, safe='')}/"

    def snapshot(self) -> dict[str, Any]:
        """What the account holds, free of ids, times and version numbers, so that two runs can be compared.

        Keys are "service/NAME" and "domain/FQDN". Of a service's versions only the active one is shown, under
        "active", because Fastly cannot delete the others.
        """
        held: Json = {}
        with self._lock:
            names = {}
            for service in self._account.visible(Token(self._customer_id)):
                key = f"service/{service.name}"
                while key in held:
                    key += " (duplicate)"
                held[key] = {"comment": service.comment, "active": service.serving()}
                names[service.id] = service.name
            for domain in self._account.domains.values():
                comment = domain["description"] or ""
                held[f"domain/{domain['fqdn']}"] = {"service": names.get(domain["service_id"]), "comment": comment}
        return held

    def _respond(self, method: str, target: str, headers: Message, body: bytes) -> Reply | None:
        path, _, query = target.partition("?")
        with self._lock:
            if path.startswith("/edge/"):
                status, text = self._account.serve(_segments(path)[1])
                return status, {"Content-Type": "text/plain; charset=utf-8"}, text.encode()
            rule = self._due(f"{method} {path}")
            action = rule.action if rule else None
            reply = None if action == "hold before" else self._answer(action, method, path, query, headers, body)
            if action in ("drop", "hold after"):
                reply = None
            self.calls.append(Call(method, path, reply[0] if reply else None))
        if rule and rule.action.startswith("hold"):
            rule.reached.set()
            rule.released.wait()
        return reply

    def _due(self, call: str) -> _Rule | None:
        due = None
        for rule in self._rules:
            if rule.times and rule.pattern.search(call):
                if rule.skip:
                    rule.skip -= 1
                elif due is None:
                    rule.times -= 1
                    due = rule
        return due

    def _answer(self, fault: str | None, method: str, path: str, query: str, headers: Message, body: bytes) -> Reply:
        if fault == "unavailable":
            return 503, {"Content-Type": "text/html"}, b"<html><h1>Error 503 Service Unavailable</h1></html>"
        extra = {"Content-Type": "application/json"}
        try:
            if not (token := self._tokens.get(headers.get("Fastly-Key", ""))):
                raise Refusal(401, "Provided credentials are missing or invalid")
            self._spend(method, extra, throttled=fault == "throttle")
            if fault == "refuse":
                raise bad_request("Refused by the simulator")
            sent = dict(parse_qsl(query, keep_blank_values=True)) | _fields(headers, body)
            reply = self._account.handle(token, method, _segments(path), sent)
        except Refusal as refusal:
            return refusal.status, extra, json.dumps(refusal.body).encode()
        if reply is None:
            return 204, {}, b""
        if (method, path) == ("GET", "/service"):
            extra["Link"] = self._links(sent, len(self._account.visible(token)))
        created = method == "POST" and path.startswith("/domain-management/")
        return 201 if created else 200, extra, json.dumps(reply).encode()

    def _spend(self, method: str, headers: dict[str, str], *, throttled: bool) -> None:
        now = time.time()
        if now >= self._reset_at:
            self.limit_writes(self._quota, seconds=self._period)
        if method == "GET" and not throttled:
            return
        exceeded = throttled or not self._remaining
        if not exceeded:
            self._remaining -= 1
        reset_at = now if throttled else self._reset_at  # an injected throttle is over at once
        headers["Fastly-RateLimit-Remaining"] = str(0 if exceeded else self._remaining)
        headers["Fastly-RateLimit-Reset"] = str(int(reset_at) if throttled else math.ceil(reset_at))
        if exceeded:
            if self._account.quirks.retry_after_header:
                headers["Retry-After"] = str(math.ceil(reset_at - now))
            raise Refusal(429, "Too many requests")

    def _links(self, query: Json, total: int) -> str:
        page, last = int(query.get("page", 1)), math.ceil(total / int(query.get("per_page", 20)))
        pages = {"last": last, "next": page + 1} if page < last else {}
        pages |= {"prev": page - 1, "first": 1} if page > 1 else {}
        return ", ".join(
            f'<{self.url}/service?{urlencode(query | {"page": number})}>; rel="{rel}"' for rel, number in pages.items()
        )


def _segments(path: str) -> list[str]:
    # Split before decoding: a name may hold a slash.
    return [unquote(segment) for segment in path.removeprefix("/").split("/")]


def _fields(headers: Message, body: bytes) -> Json:
    try:
        if body and headers.get_content_type() == "application/json":
            return dict(json.loads(body))
        return dict(parse_qsl(body.decode(), keep_blank_values=True))
    except (TypeError, ValueError):
        raise bad_request("The request body cannot be parsed") from None
