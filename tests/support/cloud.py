"""A stand-in for the part of Pulumi Cloud that `explain` reads, for the real `pulumi api` to talk to."""

import re
from http import HTTPStatus

from pulumi_saga.testing._loopback import Reply, Server

TOKEN = "pul-dummy"
JSON = {"Content-Type": "application/json"}
STACK = "/api/stacks/{orgName}/{projectName}/{stackName}"
# The CLI sends no request that the service's OpenAPI document does not list.
OPERATIONS = {
    "GetStackUpdates": "/updates",
    "GetStackUpdate": "/updates/{version}",
    "GetLatestStackPreviews": "/updates/latest/previews",
    "GetStackPreviews": "/updates/{version}/previews",
    "GetStackPreview": "/previews/{updateID}",
    "GetEngineEvents_update": "/update/{updateID}/events",
    "GetEngineEvents_preview": "/preview/{updateID}/events",
    "ExportStack": "/export",
    "ExportStackAtVersion": "/export/{version}",
}


class CloudStandIn(Server):
    """One stack, `acme/project/dev`, seen by the user `dev`."""

    def __init__(self):
        super().__init__()
        self.updates, self.previews, self.pages = [], [], {}
        self.deployment = {}
        self.refuse = {}  # a pattern of the path and query, to the status it gets
        self.requests = []
        self._clock = 1_800_000_000

    def record(self, user, result, *pages, kind="update"):
        """Adds an operation with these pages of events, and returns its id."""
        self._clock += 60
        is_preview = kind.startswith("P")
        id = f"{len(self.pages):08x}-0000-4000-8000-000000000000"
        version = len(self.updates) + (not is_preview)
        info = {"kind": kind, "result": result, "startTime": self._clock, "endTime": 0, "version": version}
        operation = {"updateID": id, "version": version, "requestedBy": {"githubLogin": user}, "info": info}
        (self.previews if is_preview else self.updates).insert(0, operation)
        self.pages[id] = [[_as_stored(event) for event in page] for page in pages] or [[]]
        return id

    def answer(self, request):
        self.requests.append((request.method, request.target))
        if request.method != "GET":
            return _error(405)
        if request.headers["Authorization"] != f"token {TOKEN}" and "openapi" not in request.path:
            return _error(401)
        for pattern, status in self.refuse.items():
            if re.search(pattern, request.target):
                return _error(status)
        body = self._body(request.path, request.query)
        return _error(404) if body is None else Reply(200, body, JSON)

    def _body(self, path, query):
        match path.strip("/").split("/"):
            case ["api", "openapi", "pulumi-spec.json"]:
                return _spec()
            case ["api", "user"]:
                return {"githubLogin": "dev", "organizations": [{"githubLogin": "acme"}]}
            case ["api", "stacks", "acme", "project", "dev", *rest]:
                return self._about_stack(rest, query)
        return None

    def _about_stack(self, path, query):
        match path:
            case []:
                return {"orgName": "acme", "projectName": "project", "stackName": "dev"}
            case ["updates"] if query.get("output-type") == "service":
                return _page(self.updates, query)
            case ["updates"]:
                return {"updates": [update["info"] for update in self.updates]}
            case ["updates", version]:
                return next((update for update in self.updates if str(update["version"]) == version), None)
            case ["updates", version, "previews"]:
                version = len(self.updates) if version == "latest" else int(version)
                previews = [preview for preview in self.previews if preview["version"] == version]
                return _page(previews if query.get("asc") == "false" else previews[::-1], query)
            case ["previews", id]:
                return next((preview for preview in self.previews if preview["updateID"] == id), None)
            case [("update" | "preview"), id, "events"] if id in self.pages:
                return self._events(id, query)
            case ["export", *_]:
                return {"version": 3, "deployment": self.deployment}
        return None

    def _events(self, id, query):
        number = int(query.get("continuationToken", "page +&=/0").removeprefix("page +&=/"))
        pages = self.pages[id]
        running = any(update["updateID"] == id and update["info"]["result"] == "in-progress" for update in self.updates)
        more = running or number + 1 < len(pages)
        return {
            "events": pages[number] if number < len(pages) else [],
            "continuationToken": f"page +&=/{number + 1}" if more else None,
        }


def _error(status):
    return Reply(status, {"code": status, "message": HTTPStatus(status).phrase}, JSON)


def _as_stored(event):
    """The service drops `sequence` and adds the payload's name."""
    kind = next(key for key in event if key.endswith("Event"))
    return {"timestamp": event.get("timestamp", 0), "type": kind, kind: event[kind]}


def _page(items, query):
    page, size = int(query.get("page", 1)), int(query.get("pageSize", 10))
    return {"updates": items[(page - 1) * size : page * size], "itemsPerPage": size, "total": len(items)}


def _spec():
    paths = {}
    for id, path in OPERATIONS.items():
        parameters = [
            {"name": name, "in": "path", "required": True, "schema": {"type": "string"}}
            for name in re.findall(r"{(\w+)}", STACK + path)
        ]
        reply = {"description": "OK", "content": {"application/json": {"schema": {"type": "object"}}}}
        paths[STACK + path] = {"get": {"operationId": id, "parameters": parameters, "responses": {"200": reply}}}
    return {
        "openapi": "3.0.3",
        "info": {"title": "Stand-in", "version": "1"},
        "paths": paths,
        "components": {"schemas": {}},
    }
