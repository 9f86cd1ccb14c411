"""The HTTP server that simulators run on, and the faults that can be injected into any of them.

| Fault                | The call is     | The client gets              |
|----------------------|-----------------|------------------------------|
| `"refuse"`           | not carried out | a 400                        |
| `"throttle"`         | not carried out | a 429                        |
| `"unavailable"`      | not carried out | a 503                        |
| `"drop"`             | carried out     | no reply                     |
| a `Reply`            | not carried out | that reply                   |
| `applied(reply)`     | carried out     | that reply                   |
| `before(action)`     | carried out     | the usual reply              |
| any other function   | up to it        | what it returns; None: none  |
"""

import contextlib
import json
import math
import re
import socket
import ssl
import threading
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Literal, Self, get_args
from urllib.parse import parse_qsl


@dataclass(frozen=True)
class Request:
    method: str
    target: str
    """The path and the query, as they were sent."""
    headers: Message
    body: bytes

    @property
    def path(self) -> str:
        return self.target.partition("?")[0]

    @property
    def query(self) -> dict[str, str]:
        return dict(parse_qsl(self.target.partition("?")[2], keep_blank_values=True))


@dataclass(frozen=True)
class Reply:
    status: int
    body: Any = None
    """Bytes are sent as they are, `None` as nothing, and anything else as JSON."""
    headers: Mapping[str, object] = field(default_factory=dict)

    @property
    def content(self) -> bytes:
        if self.body is None:
            return b""
        if isinstance(self.body, bytes):
            return self.body
        return json.dumps(self.body).encode()


NamedFault = Literal["refuse", "throttle", "unavailable", "drop"]
CarryOut = Callable[[], Reply | None]
"""Does what the call asks, and returns its usual reply."""
Fault = NamedFault | Reply | Callable[[CarryOut], Reply | None]

REFUSALS = {
    "refuse": Reply(400, {"message": "Refused by the simulator"}),
    "throttle": Reply(429, {"message": "Too many requests"}),
    "unavailable": Reply(503, b"<html><h1>Error 503 Service Unavailable</h1></html>", {"Content-Type": "text/html"}),
}


def applied(reply: Reply) -> Fault:
    """Carry the call out, and then give this reply in place of its own."""

    def fault(carry_out: CarryOut) -> Reply:
        carry_out()
        return reply

    return fault


def before(action: Callable[[], object]) -> Fault:
    """Run `action` just ahead of the call, as somebody else who is faster."""

    def fault(carry_out: CarryOut) -> Reply | None:
        action()
        return carry_out()

    return fault


@dataclass(eq=False)
class _Rule:
    fault: Fault
    pattern: re.Pattern[str]
    skip: int
    times: float
    stall: Callable[[], None] = lambda: None


class Faults:
    """The faults that wait for calls. A simulator that has a server of its own passes each call to `serve`."""

    def __init__(self) -> None:
        self._rules: list[_Rule] = []
        self._rules_lock = threading.Lock()

    def inject(self, fault: Fault, match: str = "", *, skip: int = 0, times: int | None = 1) -> None:
        """Spoil the calls whose name, usually "METHOD /path", matches a regular expression.

        The first `skip` of them go through, and the next `times` (None: all) meet the fault. When several faults are
        due, the oldest strikes and the others wait.
        """
        is_custom = isinstance(fault, Reply) or callable(fault)
        if not is_custom and fault not in get_args(NamedFault):
            raise ValueError(f"unknown fault {fault!r}: choose from {', '.join(get_args(NamedFault))}")
        self._rules.append(_Rule(fault, re.compile(match), skip, math.inf if times is None else times))

    def heal(self) -> None:
        """Lift every injected fault."""
        self._rules = []

    @contextlib.contextmanager
    def hold(self, match: str, *, applied: bool, skip: int = 0) -> Iterator[threading.Event]:
        """Stall a call, before or after it is `applied`, so that its caller can be killed at that very point.

        The event is set once the call has arrived. When the block ends, the connection closes with no reply.
        """
        reached, released = threading.Event(), threading.Event()

        def stall() -> None:
            reached.set()
            released.wait()

        fault: Fault = "drop" if applied else _ignore
        rule = _Rule(fault, re.compile(match), skip, times=1, stall=stall)
        self._rules.append(rule)
        try:
            yield reached
        finally:
            rule.times = 0
            released.set()

    def serve(
        self,
        call: str,
        carry_out: CarryOut,
        turn_down: Callable[[str], Reply],
        log_reply: Callable[[Reply | None], None] = lambda reply: None,
    ) -> Reply | None:
        """The reply to a call, or `None` to hang up. `turn_down` gives the API's own reply for a key of `REFUSALS`."""
        rule = self._take_due_rule(call)
        if rule is None:
            reply = carry_out()
            log_reply(reply)
            return reply
        reply = _strike(rule.fault, carry_out, turn_down)
        log_reply(reply)  # before the stall, during which a test reads the log
        rule.stall()
        return reply

    def _take_due_rule(self, call: str) -> _Rule | None:
        due = None
        with self._rules_lock:
            for rule in self._rules:
                if not rule.times or not rule.pattern.search(call):
                    continue
                if rule.skip:
                    rule.skip -= 1
                elif due is None:
                    rule.times -= 1
                    due = rule
        return due


def _strike(fault: Fault, carry_out: CarryOut, turn_down: Callable[[str], Reply]) -> Reply | None:
    if isinstance(fault, Reply):
        return fault
    if callable(fault):
        return fault(carry_out)
    if fault == "drop":
        carry_out()
        return None
    return turn_down(fault)


def _ignore(carry_out: CarryOut) -> None:
    """The fault of a call that is neither carried out nor answered."""


class Server(Faults):
    """Listens on a free port of 127.0.0.1 until it is closed. A simulator overrides `answer`, which threads share."""

    def __init__(self, tls: ssl.SSLContext | None = None) -> None:
        super().__init__()
        self._listener = _Listener(self.respond, tls)
        scheme = "https" if tls else "http"
        self.url = f"{scheme}://127.0.0.1:{self._listener.server_port}"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self._listener.close()

    def answer(self, request: Request) -> Reply | None:
        """Carry out a request. `None` hangs up."""
        raise NotImplementedError

    def turn_down(self, request: Request, fault: str) -> Reply:
        """The reply for "refuse", "throttle" or "unavailable"."""
        return REFUSALS[fault]

    def log_reply(self, request: Request, reply: Reply | None) -> None:
        """Called with what the client will get."""

    def respond(self, request: Request) -> Reply | None:
        """Every request arrives here, ahead of the faults."""
        return self.serve(
            f"{request.method} {request.path}",
            carry_out=lambda: self.answer(request),
            turn_down=lambda fault: self.turn_down(request, fault),
            log_reply=lambda reply: self.log_reply(request, reply),
        )


class _Listener(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, respond: Callable[[Request], Reply | None], tls: ssl.SSLContext | None) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.respond = respond
        self.connections: set[socket.socket] = set()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()
        # Otherwise a client's kept-alive connection would go on reaching this server.
        for connection in list(self.connections):
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: _Listener

    def handle(self) -> None:
        self.server.connections.add(self.connection)
        with contextlib.suppress(ConnectionError, ssl.SSLError):  # the client was killed, or has hung up
            super().handle()
        self.server.connections.discard(self.connection)

    def exchange(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        reply = self.server.respond(Request(self.command, self.path, self.headers, body))
        if reply is None:
            self.close_connection = True
            return
        content = reply.content
        phrase = self.responses.get(reply.status, ("Unknown",))[0]
        headers = {"Content-Length": len(content), **reply.headers}
        lines = [f"HTTP/1.1 {reply.status} {phrase}", *(f"{name}: {value}" for name, value in headers.items())]
        # One write, which is quicker than `send_response` and its kin.
        self.wfile.write("\r\n".join(lines).encode() + b"\r\n\r\n" + content)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = do_CONNECT = exchange

    def log_message(self, format: str, *args: Any) -> None:
        pass
