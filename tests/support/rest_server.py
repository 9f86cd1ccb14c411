"""A small REST API on loopback, with the habits of real ones as options."""

import itertools
import json
import threading
from urllib.parse import parse_qsl, unquote

from pulumi_saga.testing._loopback import Reply, Request, Server

PAGE = 2


class ApiRequest(Request):
    @property
    def text(self):
        return self.body.decode()

    @property
    def data(self):
        if self.headers["Content-Type"] == "application/x-www-form-urlencoded":
            return dict(parse_qsl(self.text, keep_blank_values=True))
        return json.loads(self.text) if self.text else None


class Api(Server):
    """`/things` and `/things/{id}`. A `name` is unique, and a list has two items a page.

    Replace `answer` to be another API altogether.
    """

    def __init__(self, tls=None):
        super().__init__(tls)
        self.things = {}
        self.requests = []
        self.paging = "link"
        self.shown_once = False
        """A create's reply has a `key` that nothing shows again."""
        self._ids = itertools.count(1)
        self._replies = {}
        self._lock = threading.Lock()
        # Clients are kept for each URL, and ports are used again.
        self._prefix = f"/v{next(_versions)}"
        self.url += self._prefix

    def add(self, **fields):
        id = next(self._ids)
        self.things[str(id)] = {"id": id, **fields}
        return self.things[str(id)]

    def held(self):
        return [{k: v for k, v in thing.items() if k not in ("id", "mark")} for thing in self.things.values()]

    def sent(self, method):
        return [request for request in self.requests if request.method == method]

    def respond(self, request):
        request = ApiRequest(request.method, request.target.removeprefix(self._prefix), request.headers, request.body)
        self.requests.append(request)
        return super().respond(request)

    def answer(self, request):
        with self._lock:
            key = request.headers["Idempotency-Key"]
            if key is None:
                return self._route(request)
            if key not in self._replies:
                self._replies[key] = request, self._route(request)
            first, reply = self._replies[key]
            same = (first.method, first.target, first.data) == (request.method, request.target, request.data)
            return reply if same else Reply(400, {"error": "that key was used for another request"})

    def _route(self, request):
        match request.method, [unquote(part) for part in request.path.rstrip("/").split("/")[1:]]:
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
