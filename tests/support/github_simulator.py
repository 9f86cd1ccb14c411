"""A stateful stand-in for the parts of GitHub's REST API that the steps use. It opens the sealed boxes it is sent."""

import base64
import itertools
import json
import re
import secrets
import threading
import time
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from urllib.parse import unquote

from nacl.exceptions import CryptoError
from nacl.public import PrivateKey, SealedBox

from pulumi_saga.testing._loopback import Reply, Server

EVENTS = {"*", "create", "delete", "issues", "pull_request", "push", "release", "workflow_run"}


def error_reply(status, message="Injected", headers=None):
    """An error in GitHub's shape."""
    return Reply(status, {"message": message}, headers or {})


class Refusal(Exception):
    def __init__(self, status, message, **more):
        self.reply = Reply(status, {"message": message, **more})


def invalid(message):
    return Refusal(422, "Validation Failed", errors=[{"code": "custom", "message": message}])


@dataclass
class Scope:
    """A repository or an environment. Each seals its secrets with a key of its own."""

    secrets: dict = field(default_factory=dict)
    variables: dict = field(default_factory=dict)
    written: dict = field(default_factory=dict)
    key: PrivateKey = field(default_factory=PrivateKey.generate)
    key_id: str = field(default_factory=lambda: secrets.token_hex(8))


@dataclass
class Repository(Scope):
    id: int = field(default_factory=lambda: secrets.randbelow(10**9))
    environments: dict = field(default_factory=dict)
    hooks: dict = field(default_factory=dict)
    keys: dict = field(default_factory=dict)
    access: str = "write"
    """The token's: write, read or none. What it may not do is a 404."""


class GitHubSimulator(Server):
    """Calls are known by their path without `/api/v3`, in `requests` and to `inject`."""

    def __init__(self):
        super().__init__()
        self._lock = threading.RLock()
        self.token = f"dummy-{secrets.token_hex(8)}"
        self.config = {"github:baseUrl": self.url, "github:token": self.token}
        self.after_write = lambda: None
        self.reset()

    def reset(self):
        self.repositories = {
            "acme/site": Repository(environments={"production": Scope()}),
            "acme/api": Repository(),
        }
        self.moved = {}
        self.requests = []
        self.remaining, self.resets_at = 5000, int(time.time()) + 3600
        self.tick = 1
        """The seconds between two writes. Times are whole seconds, so with 0 no write changes them."""
        self._now = 1_700_000_000
        self._ids = itertools.count(100)
        self.heal()

    def __getitem__(self, name):
        return self.repositories[name]

    @property
    def writes(self):
        return [request for request in self.requests if not request.startswith("GET")]

    def set_secret(self, scope, name, value):
        scope.secrets[name], scope.written[name] = value, self.stamp()

    def add_hook(self, repository, config, events=("push",), active=True):
        id = next(self._ids)
        config = {"content_type": "form", "insecure_ssl": "0", **config}
        hook = {"id": id, "config": config, "events": sorted(events), "active": active, "updated_at": self.stamp()}
        repository.hooks[id] = hook
        return hook

    def add_key(self, repository, key, title, read_only=False):
        id = next(self._ids)
        repository.keys[id] = {"id": id, "key": key, "title": title, "read_only": read_only}
        return repository.keys[id]

    def stamp(self):
        self._now += self.tick
        return f"{datetime.fromtimestamp(self._now, UTC):%FT%TZ}"

    def respond(self, request):
        if not request.path.startswith("/api/v3/"):
            return Reply(404, b"<html>Not Found</html>")
        request = replace(request, target=request.target.removeprefix("/api/v3"))
        self.requests.append(f"{request.method} {request.path}")
        reply = super().respond(request)
        if reply is None:
            return None
        limits = {"x-ratelimit-remaining": self.remaining, "x-ratelimit-reset": self.resets_at}
        return replace(reply, headers=limits | reply.headers)

    def answer(self, request):
        with self._lock:
            try:
                self._admit(request.headers)
                reply = self._route(request.method, request.path, request.query, json.loads(request.body or "{}"))
            except Refusal as refusal:
                reply = refusal.reply
            if request.method != "GET":
                self.after_write()
            return reply

    def _admit(self, headers):
        if not headers["User-Agent"]:
            raise Refusal(403, "Request forbidden by administrative rules. Please make sure it has a User-Agent header")
        if headers["X-GitHub-Api-Version"] not in (None, "2022-11-28"):
            raise Refusal(400, "Unsupported 'X-GitHub-Api-Version'")
        if headers["Authorization"] != f"Bearer {self.token}":
            raise Refusal(401, "Bad credentials")
        if not self.remaining:
            raise Refusal(403, "API rate limit exceeded for user ID 1.")
        self.remaining -= 1

    def _route(self, method, path, query, body):
        def page(items, name=None, most=100):
            size, number = min(int(query.get("per_page", 30)), most), int(query.get("page", 1))
            link = f'<{self.url}/api/v3{path}?per_page={size}&page={number + 1}>; rel="next"'
            part = items[(number - 1) * size : number * size]
            listing = {"total_count": len(items), name: part} if name else part
            return Reply(200, listing, {"Link": link} if number * size < len(items) else {})

        _, root, owner, name, *rest = [unquote(part) for part in path.split("/")]
        if new := self.moved.get(f"{owner}/{name}".lower()):
            location = "/".join([f"{self.url}/api/v3/repos/{new}", *path.split("/", 4)[4:]])
            return error_reply(301 if method == "GET" else 307, "Moved Permanently", {"Location": location})
        repository = self.repositories.get(f"{owner}/{name}".lower())
        enough_access = ("write", "read") if method == "GET" else ("write",)
        if root != "repos" or not repository or repository.access not in enough_access:
            raise Refusal(404, "Not Found")
        if method == "GET" and not rest:
            return Reply(200, {"id": repository.id})
        scope = repository
        if rest[0] == "environments" and len(rest) > 2:
            scope, rest = self._one(repository.environments, rest[1].lower()), ["actions", *rest[2:]]
        match method, *rest:
            case "GET", "environments":
                return page([{"name": name} for name in repository.environments], "environments")
            case "GET", "actions", "secrets":
                return page([{"name": name} for name in scope.secrets], "secrets")
            case "GET", "actions", "secrets", "public-key":
                key = base64.b64encode(bytes(scope.key.public_key)).decode()
                return Reply(200, {"key_id": scope.key_id, "key": key})
            case "GET", "actions", "secrets", name:
                self._one(scope.secrets, name.upper())
                return Reply(200, {"name": name.upper(), "updated_at": scope.written[name.upper()]})
            case "PUT", "actions", "secrets", name:
                return self._put_secret(scope, name.upper(), body)
            case "GET", "actions", "variables":
                return page([{"name": n, "value": v} for n, v in scope.variables.items()], "variables", most=30)
            case "GET", "actions", "variables", name:
                return Reply(200, {"name": name.upper(), "value": self._one(scope.variables, name.upper())})
            case "POST", "actions", "variables":
                if body["name"].upper() in scope.variables:
                    raise Refusal(409, "Already exists - Variable already exists")
                self._set_variable(scope, body["name"].upper(), body["value"])
                return Reply(201, {})
            case "PATCH", "actions", "variables", name:
                self._one(scope.variables, name.upper())
                self._set_variable(scope, name.upper(), body["value"])
                return Reply(204)
            case "DELETE", "actions", ("secrets" | "variables") as kind, name:
                return self._delete(getattr(scope, kind), name.upper())
            case "GET", "hooks":
                return page([masked(hook) for hook in repository.hooks.values()])
            case "GET", "hooks", id:
                return Reply(200, masked(self._one(repository.hooks, int(id))))
            case "POST", "hooks":
                config, events = body.get("config", {}), body.get("events", ["push"])
                self._check_hook(repository, None, config, events)
                return Reply(201, masked(self.add_hook(repository, config, events, body.get("active", True))))
            case "PATCH", "hooks", id:
                return self._patch_hook(repository, self._one(repository.hooks, int(id)), body)
            case "GET", "keys":
                return page(list(repository.keys.values()))
            case "GET", "keys", id:
                return Reply(200, self._one(repository.keys, int(id)))
            case "POST", "keys":
                return self._post_key(repository, body)
            case "DELETE", ("hooks" | "keys") as kind, id:
                return self._delete(getattr(repository, kind), int(id))
        raise Refusal(404, "Not Found")

    def _one(self, items, key):
        if key not in items:
            raise Refusal(404, "Not Found")
        return items[key]

    def _delete(self, items, key):
        self._one(items, key)
        del items[key]
        return Reply(204)

    def _check_entry(self, name, value):
        if not re.fullmatch(r"(?!GITHUB_)[A-Z_][A-Z0-9_]*", name):
            raise Refusal(422, "Names can only contain alphanumeric characters or underscores.")
        if len(value.encode()) > 48 * 1024:
            raise Refusal(422, "Value is too large.")

    def _put_secret(self, scope, name, body):
        if body.get("key_id") != scope.key_id:
            raise Refusal(422, "Bad request - validation failed due to an improperly encrypted secret")
        try:
            value = SealedBox(scope.key).decrypt(base64.b64decode(body["encrypted_value"], validate=True)).decode()
        except (CryptoError, ValueError):
            raise Refusal(422, "Bad request - validation failed due to an improperly encrypted secret") from None
        self._check_entry(name, value)
        existed = name in scope.secrets
        if not existed and len(scope.secrets) >= 100:
            raise Refusal(400, "Bad request - the limit of 100 secrets is reached")
        self.set_secret(scope, name, value)
        return Reply(204) if existed else Reply(201, {})

    def _set_variable(self, scope, name, value):
        self._check_entry(name, value)
        if not value:
            raise Refusal(422, "Variable value cannot be empty.")
        scope.variables[name] = value

    def _check_hook(self, repository, id, config, events):
        if not re.match(r"https?://\w", config.get("url", "")):
            raise invalid("Config url is missing a scheme")
        if unknown := set(events) - EVENTS:
            raise invalid(f"{unknown.pop()} is not a valid event name")
        for hook in repository.hooks.values():
            overlap = "*" in {*events, *hook["events"]} or set(events) & set(hook["events"])
            if hook["id"] != id and hook["config"]["url"] == config["url"] and overlap:
                raise invalid("Hook already exists on this repository")

    def _patch_hook(self, repository, hook, body):
        # A secret that is not sent again is removed.
        config = {name: value for name, value in hook["config"].items() if name != "secret"} | body.get("config", {})
        events = sorted(body.get("events", hook["events"]))
        self._check_hook(repository, hook["id"], config, events)
        hook.update(config=config, events=events, active=body.get("active", hook["active"]), updated_at=self.stamp())
        return Reply(200, masked(hook))

    def _post_key(self, repository, body):
        key = " ".join(body["key"].split()[:2])
        if not re.fullmatch(r"(ssh|ecdsa|sk)-\S+ AAAA[\w+/=]+", key):
            raise invalid("key is invalid. You must supply a key in OpenSSH public key format")
        if any(key == used["key"] for other in self.repositories.values() for used in other.keys.values()):
            raise invalid("key is already in use")
        return Reply(201, self.add_key(repository, key, body.get("title", ""), body.get("read_only", False)))


def masked(hook):
    return {**hook, "config": {**hook["config"], **({"secret": "********"} if hook["config"].get("secret") else {})}}
