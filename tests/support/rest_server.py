"""A small REST API on loopback, with the habits of real ones as options."""

import itertools
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit

PAGE = 2


class Request(NamedTuple):
    method: str
    target: str
    headers: Any
    text: str

    @property
    def query(self):
        return dict(parse_qsl(urlsplit(self.target).query))

    @property
    def data(self):
        if self.headers["Content-Type"] == "application/x-www-form-urlencoded":
            return dict(parse_qsl(self.text, keep_blank_values=True))
        return json.loads(self.text) if self.text else None


class Reply(NamedTuple):
    status: int
    body: Any = None
    """Bytes are sent as they are."""
    headers: dict = {}  # noqa: RUF012


HANG_UP = Reply(0)


class Api:
    """`/things` and `/things/{id}`. A `name` is unique, and a list has two items a page."""

    def __init__(self, tls=None):
        self.things = {}
        self.requests = []
        self.paging = "link"
        self.shown_once = False
        """A create's reply has a `key` that nothing shows again."""
        self.answer = self.usual
        """Replace it to misbehave."""
        self._ids = itertools.count(1)
        self._replies = {}
        self._lock = threading.Lock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.api = self
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        # Clients are kept for each URL, and ports are used again.
        self.prefix = f"/v{next(_versions)}"
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self._server.server_port}{self.prefix}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def add(self, **fields):
        id = next(self._ids)
        self.things[str(id)] = {"id": id, **fields}
        return self.things[str(id)]

    def held(self):
        return [{k: v for k, v in thing.items() if k not in ("id", "mark")} for thing in self.things.values()]

    def sent(self, method):
        return [request for request in self.requests if request.method == method]

    def on(self, method, reply, *, times=None, after_doing_it=False):
        """Give this reply to the next requests with this method. A function is given the usual reply."""
        before, count = self.answer, itertools.count()

        def answer(request):
            if request.method != method or (times is not None and next(count) >= times):
                return before(request)
            usual = before(request) if after_doing_it or callable(reply) else None
            return reply(usual) if callable(reply) else reply

        self.answer = answer

    def usual(self, request):
        with self._lock:
            if (key := request.headers["Idempotency-Key"]) is None:
                return self._route(request)
            first, reply = self._replies.get(key) or self._replies.setdefault(key, (request, self._route(request)))
            same = (first.method, first.target, first.data) == (request.method, request.target, request.data)
            return reply if same else Reply(400, {"error": "that key was used for another request"})

    def _route(self, request):
        match request.method, [unquote(part) for part in urlsplit(request.target).path.rstrip("/").split("/")[1:]]:
            case "GET", ["things"]:
                return self._page(request.query)
            case "POST", ["things", "search"]:
                return self._page(request.data)
            case "POST", ["things"]:
                if any(thing.get("name", ...) == request.data.get("name") for thing in self.things.values()):
                    return Reply(409, {"error": "that name is taken"})
                thing = self.add(**request.data)
                return Reply(201, thing | ({"key": f"shown-once-{thing['id']}"} if self.shown_once else {}))
            case "PUT", ["things", id]:
                self.things[id] = {"id": self.things.get(id, {"id": id})["id"], **request.data}
            case _, ["things", id] if id not in self.things:
                return Reply(404, {"error": "no such thing"})
            case "PATCH", ["things", id]:
                self.things[id] = _patched(self.things[id], request.data)
            case "DELETE", ["things", id]:
                del self.things[id]
                return Reply(204)
            case "GET", ["things", id]:
                pass
            case _:
                return Reply(404, {"error": "no such route"})
        return Reply(200, self.things[id])

    def _page(self, asked):
        start = (int(asked.get("page", 1)) - 1) * PAGE + int(asked.get("offset", asked.get("after", 0)))
        items = list(self.things.values())[start : start + PAGE]
        end = start + PAGE if start + PAGE < len(self.things) else None
        if self.paging == "link":
            return Reply(200, items, {"Link": f'<{self.url}/things?after={end}>; rel="next"'} if end else {})
        return Reply(200, {"items": items, "cursor": end, "next": end and f"?after={end}"})


_versions = itertools.count(1)


def _patched(thing, patch):
    if not isinstance(patch, dict):
        return patch
    thing = thing if isinstance(thing, dict) else {}
    return {
        k: v for k, v in (thing | {k: _patched(thing.get(k), v) for k, v in patch.items()}).items() if v is not None
    }


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        api, text = self.server.api, self.rfile.read(int(self.headers["Content-Length"] or 0)).decode()
        api.requests.append(request := Request(self.command, self.path.removeprefix(api.prefix), self.headers, text))
        status, body, headers = api.answer(request)
        if not status:
            self.close_connection = True
            return
        content = body if isinstance(body, bytes) else b"" if body is None else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(content), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_POST = do_PUT = do_PATCH = do_DELETE = do_GET

    def log_message(self, *_):
        pass
