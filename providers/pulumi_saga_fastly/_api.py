"""The connection and its HTTP client, which says what kind of failure a reply is and leaves retrying to the runner."""

import json
import re
import time
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote, urlsplit

from pulumi_saga import Arg, Connection, ProgramError, RefusedError, SagaError, Secret, arg
from pulumi_saga._http import Quota, Reply, send, usual_wording

# Forward changes stop this many writes short of the hourly quota, which a rollback needs too.
RESERVED_WRITES = 10

_WORDING = usual_wording("Fastly")


class FastlyError(RefusedError):
    """Fastly answered with a 4xx. `reason` is its own wording."""

    def __init__(self, message: str, status: int, reason: str) -> None:
        super().__init__(message)
        self.status = status
        self.reason = reason


class Api:
    def __init__(self, base_url: str, api_key: str) -> None:
        import httpx  # only the provider host pays for this import, not the program

        self._http = httpx.Client(
            base_url=base_url,
            headers={"Fastly-Key": api_key, "Accept": "application/json", "User-Agent": "pulumi-saga"},
            timeout=httpx.Timeout(120, connect=10),  # validating and activating compile the whole service
        )
        self._quota = Quota("Fastly", "writes", RESERVED_WRITES)

    def get(self, *path: object, **query: object) -> Any:
        return self._send("GET", path, params=query)

    def write(self, method: str, *path: object, undoing: bool, fields: Mapping[str, object]) -> Any:
        if not undoing:
            self._quota.require_spare()
        if path[0] == "domain-management":
            return self._send(method, path, json=fields or None)
        if path[0] == "enabled-products" or method == "PATCH":
            return self._send(method, path, json=None if method == "DELETE" else fields)
        return self._send(method, path, data={name: _form_value(value) for name, value in fields.items()})

    def _send(self, method: str, segments: tuple[object, ...], **parts: Any) -> Any:
        path = "".join(f"/{quote(str(segment), safe='')}" for segment in segments)
        request = self._http.build_request(method, path, **parts)
        reply = send(self._http, request, call=f"{method} {path}", reading=method == "GET", wording=_WORDING)
        self._quota.update(reply.number("Fastly-RateLimit-Remaining"), reply.number("Fastly-RateLimit-Reset"))
        if not reply.response.is_success:
            raise _failure(reply)
        return reply.json("Fastly")


class Fastly(Connection[Api]):
    """The API token and address. What is left out comes from stack config or the environment, and is never stored."""

    api_key: Arg[Secret[str]] = arg(config="fastly:apiKey", env="FASTLY_API_KEY")
    """The API token. It needs the `global` scope."""
    base_url: Arg[str] = arg(default="https://api.fastly.com", config="fastly:baseUrl", env="FASTLY_API_URL")
    """The address of the API."""

    def open(self) -> Api:
        api_key, base_url = self.api_key.strip(), self.base_url.strip()
        if not re.fullmatch(r"[!-~]+", api_key):
            raise ProgramError("the API token is empty, or has a space or a non-ASCII character in it. Copy it again.")
        require_http_url("base_url", base_url)
        return Api(base_url, api_key)


def require_http_url(name: str, url: str) -> None:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ProgramError(f"{name} must start with https:// or http://, followed by a host.")


def _form_value(value: object) -> str | list[str]:
    """A tuple repeats its field, and a list is one field that holds JSON."""
    if isinstance(value, tuple):
        return [str(item) for item in value]
    if value is None:
        return ""
    if isinstance(value, bool):
        return "1" if value else "0"
    if isinstance(value, list):
        return json.dumps(value)
    return str(value)


def _failure(reply: Reply) -> SagaError:
    reason = _reason(reply)
    message = f"Fastly answered {reply.status} {reply.phrase} to {reply.call}"
    if reason:
        message += f": {reason}"
    if reply.status == 429:
        return reply.busy(message, reason, _rate_limit_wait(reply))
    if reply.status in (401, 403):
        message += ". Check the API token (fastly:apiKey or FASTLY_API_KEY), which needs the global scope"
    return reply.failure(message, reason, refusal=lambda text: FastlyError(text, reply.status, reason))


def _rate_limit_wait(reply: Reply) -> float | None:
    resets_at = reply.number("Fastly-RateLimit-Reset")
    if reply.retry_after is None and resets_at is not None:
        return max(resets_at - time.time(), 0)
    return reply.retry_after


def _reason(reply: Reply) -> str:
    """Fastly's own words. The rest of a body is never shown: it may hold the keys of a logging endpoint."""
    try:
        body = json.loads(reply.content)
        problems = [body, *(body.get("errors") or [])]
        parts = [problem.get(key) for problem in problems for key in ("msg", "title", "detail")]
    except (ValueError, AttributeError, TypeError):  # not JSON, or not one of Fastly's shapes
        return ""
    return ": ".join(str(part) for part in parts if part)
