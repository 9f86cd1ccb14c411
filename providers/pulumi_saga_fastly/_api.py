"""The connection and its HTTP client, which says what kind of failure a reply is and leaves retrying to the runner."""

import contextlib
import json
import re
import time
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, urlsplit

from pulumi_saga import Arg, Connection, ProgramError, RefusedError, Secret, TransientError, UncertainError, arg

if TYPE_CHECKING:
    import httpx

# Forward changes stop this many writes short of the hourly quota, which a rollback needs too.
RESERVED_WRITES = 10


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
        self._quota = (RESERVED_WRITES + 1, 0.0)  # writes left, and until when

    def get(self, *path: object, **query: object) -> Any:
        return self._send("GET", path, params=query)

    def write(self, method: str, *path: object, undoing: bool, fields: Mapping[str, object]) -> Any:
        left, reset = self._quota
        if not undoing and left <= RESERVED_WRITES and (wait := reset - time.time()) > 0:
            raise TransientError(
                f"Fastly's rate limit allows only {left} more writes for now, which are kept for rolling back",
                retry_after=wait,
            )
        if path[0] == "domain-management":
            return self._send(method, path, json=fields or None)
        return self._send(method, path, data={name: _form_value(value) for name, value in fields.items()})

    def _send(self, method: str, segments: tuple[object, ...], **request: Any) -> Any:
        import httpx

        path = "".join(f"/{quote(str(segment), safe='')}" for segment in segments)
        call = f"{method} {path}"
        unsure = TransientError if method == "GET" else UncertainError
        try:
            reply = self._http.request(method, path, **request)
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout) as error:
            raise TransientError(f"could not connect to Fastly at {self._http.base_url.host}: {error}") from error
        except httpx.RequestError as error:
            raise unsure(f"no reply from Fastly to {call}: {error}") from error

        left, reset = _number(reply, "Fastly-RateLimit-Remaining"), _number(reply, "Fastly-RateLimit-Reset")
        if left is not None and reset is not None:
            self._quota = (left, reset)
        if reply.is_success:
            try:
                return None if reply.status_code == 204 else reply.json()
            except ValueError:
                # The body is not quoted, here or anywhere: a reply may hold the keys of a logging endpoint.
                raise unsure(f"the reply to {call} is not JSON; is the base URL that of Fastly's API?") from None

        status, reason = reply.status_code, _reason(reply)
        message = f"Fastly answered {status} {httpx.codes.get_reason_phrase(status)} to {call}{reason and ': '}{reason}"
        if status == 429:
            after: float | None = _number(reply, "Retry-After")
            if after is None and reset is not None:
                after = max(reset - time.time(), 0)
            raise TransientError(message, retry_after=after)
        if status >= 500 or status == 408:
            raise unsure(message)
        if status in (401, 403):
            message += ". Check the API token (fastly:apiKey or FASTLY_API_KEY), which needs the global scope"
        raise FastlyError(message, status, reason)


class Fastly(Connection[Api]):
    """The API token and address. What is left out comes from stack config or the environment, and is never stored."""

    api_key: Arg[Secret[str]] = arg(config="fastly:apiKey", env="FASTLY_API_KEY")
    base_url: Arg[str] = arg(default="https://api.fastly.com", config="fastly:baseUrl", env="FASTLY_API_URL")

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


def _form_value(value: object) -> str:
    if isinstance(value, list):
        return json.dumps(value)
    return "" if value is None else str(int(value) if isinstance(value, bool) else value)


def _number(reply: "httpx.Response", header: str) -> int | None:
    text = reply.headers.get(header, "")
    return int(text) if text.isdecimal() else None


def _reason(reply: "httpx.Response") -> str:
    with contextlib.suppress(ValueError, AttributeError, TypeError):  # not JSON, or not one of Fastly's shapes
        body = reply.json()
        problems = [body, *(body.get("errors") or [])]
        if parts := [str(p[key]) for p in problems for key in ("msg", "title", "detail") if p.get(key)]:
            return ": ".join(parts)
    return ""
