"""The connection and its HTTP client, which says what kind of failure a reply is and leaves retrying to the runner."""

import json
import re
import threading
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import urlsplit

from pulumi_saga import Arg, Connection, Context, ProgramError, RefusedError, SagaError, Secret, arg
from pulumi_saga._causes import GITHUB_NOT_FOUND
from pulumi_saga._errors import with_cause
from pulumi_saga._http import Quota, Reply, send, usual_wording

if TYPE_CHECKING:
    import httpx

PUBLIC_API = "https://api.github.com"
WRITE_INTERVAL = 1.0  # what GitHub asks for, to stay under its secondary rate limits
RESERVED_REQUESTS = 50  # forward changes stop this far short of the hourly limit, which a rollback needs too
MAX_REDIRECTS = 5
MAX_PAGES = 100

_WORDING = usual_wording("GitHub")

# By the words of GitHub's refusal.
_REMEDIES = {
    "repository was archived": "Unarchive it until this run is over.",
    "deploy keys are disabled": "An owner of the organisation or enterprise can allow them in its settings.",
    "key is already in use": (
        "A key can be on only one repository or account. Use a new key or, to move this one, remove it in one "
        "`pulumi up` and add it in the next."
    ),
}


class Receipt(NamedTuple):
    """The reply to a write."""

    body: Any
    status: int
    time: datetime | None
    """By GitHub's clock."""


class NotFoundError(RefusedError):
    """A 404: the thing is not there, or the token may not see it."""


class Api:
    def __init__(self, base_url: str, token: str) -> None:
        import httpx  # only the provider host pays for this import, not the program

        headers = {
            "Accept": "application/vnd.github+json",
            "Authorization": f"Bearer {token}",
            "User-Agent": "pulumi-saga",
            "X-GitHub-Api-Version": "2022-11-28",
        }
        self._http = httpx.Client(base_url=base_url, headers=headers, timeout=httpx.Timeout(30, connect=10))
        self.url = str(self._http.base_url).rstrip("/")
        self._writing = threading.Lock()
        self._next_write = 0.0
        self._quota = Quota("GitHub", "requests", RESERVED_REQUESTS)

    def get(self, path: str) -> Any:
        return self._send("GET", path).json("GitHub")

    def items(self, path: str, field: str | None = None) -> Iterator[Any]:
        """Everything in a paged list. `field` is where a page holds its items, unless it is a bare list."""
        url = f"{path}?per_page=100"
        for _ in range(MAX_PAGES):
            reply = self._send("GET", url)
            page = reply.json("GitHub")
            yield from page[field] if field else page
            url = reply.response.links.get("next", {}).get("url", "")
            if not url:
                return
        raise RefusedError(f"GitHub's list {path} is over the limit of {MAX_PAGES} pages.")

    def write(self, ctx: Context, method: str, path: str, body: object = None) -> Any:
        return self.write_for_receipt(ctx, method, path, body).body

    def write_for_receipt(self, ctx: Context, method: str, path: str, body: object = None) -> Receipt:
        with self._writing:
            if not ctx.rolling_back:
                self._quota.require_spare()
            ctx.sleep(self._next_write - time.monotonic())
            try:
                reply = self._send(method, path, body)
                return Receipt(reply.json("GitHub"), reply.status, _date_of(reply))
            finally:
                self._next_write = time.monotonic() + WRITE_INTERVAL

    def _send(self, method: str, url: str, body: object = None) -> Reply:
        # A renamed repository redirects. httpx would follow that to any host, and turn some writes into a GET.
        for _ in range(MAX_REDIRECTS):
            request = self._http.build_request(method, url, json=body)
            self._require_own_host(request.url)
            call = f"{method} {request.url.path}"
            reply = send(self._http, request, call=call, reading=method == "GET", wording=_WORDING)
            if not _asks_to_repeat_elsewhere(reply):
                break
            url = str(request.url.join(reply.response.headers["Location"]))
        if not reply.response.is_success:
            raise _failure(reply)
        self._quota.update(reply.number("x-ratelimit-remaining"), reply.number("x-ratelimit-reset"))
        return reply

    def _require_own_host(self, url: "httpx.URL") -> None:
        home = self._http.base_url
        if (url.scheme, url.netloc) != (home.scheme, home.netloc):
            raise RefusedError(
                f"GitHub at {home} points to {url.scheme}://{url.netloc.decode()}, where the token is not sent. "
                "If the API has moved there, change the base URL."
            )


class GitHub(Connection[Api]):
    """The token and address. What is left out comes from stack config or the environment, and is never stored."""

    identity = ("base_url",)
    token: Arg[Secret[str]] = arg(config="github:token", env="GITHUB_TOKEN")
    """A personal access token, or the installation token of an app."""
    base_url: Arg[str] = arg(default=PUBLIC_API, config="github:baseUrl", env="GITHUB_BASE_URL")
    """For GitHub Enterprise, the address of the site or of its API."""

    def __post_init__(self) -> None:
        # Another spelling of the same address must not pass for another server.
        if isinstance(self.base_url, str):
            object.__setattr__(self, "base_url", _api_root(self.base_url))

    def open(self) -> Api:
        token = self.token.strip()
        if not re.fullmatch(r"[!-~]+", token):
            raise ProgramError("the token is empty, or has a space or a non-ASCII character in it. Copy it again.")
        if not re.fullmatch(r"https?://[^\s/?#@]+([/?#]\S*)?", self.base_url):
            raise ProgramError("base_url must be https:// or http:// and then a host, with no space, user or password.")
        return Api(self.base_url, token)


def _api_root(url: str) -> str:
    """Takes a site's address too, as pulumi-github does."""
    url = url.strip().rstrip("/")
    parts = urlsplit(url)
    host = parts.netloc.lower()
    if parts.path or not host:
        return url
    if host.removeprefix("api.") == "github.com" or host.endswith(".ghe.com"):
        return f"{parts.scheme}://api.{host.removeprefix('api.')}"
    return f"{parts.scheme}://{host}/api/v3"


def _date_of(reply: Reply) -> datetime | None:
    try:
        return parsedate_to_datetime(reply.response.headers.get("Date", "")).astimezone(UTC)
    except ValueError:
        return None


def _asks_to_repeat_elsewhere(reply: Reply) -> bool:
    """GitHub documents that for 301, 302 and 307. A 303 to a write says instead that it may have been made."""
    if reply.status == 303 and not reply.reading:
        return False
    return reply.response.has_redirect_location


def _failure(reply: Reply) -> SagaError:
    reason = _reason(reply)
    message = f"GitHub answered {reply.status} to {reply.call}: {reason}"
    wait = _rate_limit_wait(reply, reason)
    if wait is not None:
        return reply.busy(message, reason, wait)
    if reply.status == 404:
        message += (
            ". Either the repository or environment does not exist, or the token has no access to it. "
            "Check its name and the token's permissions."
        )
        return with_cause(GITHUB_NOT_FOUND, reply.failure(message, reason, refusal=NotFoundError))
    for words, remedy in _REMEDIES.items():
        if words in reason.lower():
            return reply.failure(f"{message}. {remedy}", reason)
    if reply.status in (401, 403):
        message += ". Check the token (github:token or GITHUB_TOKEN)"
        needed = reply.response.headers.get("x-accepted-github-permissions")
        if needed:
            message += f", which needs the permission {needed}"
    return reply.failure(message, reason)


def _rate_limit_wait(reply: Reply, reason: str) -> float | None:
    """The seconds to wait, or `None` if this is no rate limit. GitHub signals one with a 403 as well as a 429."""
    if reply.status not in (403, 429):
        return None
    if reply.retry_after is not None:
        return reply.retry_after
    resets_at = reply.number("x-ratelimit-reset")
    if reply.number("x-ratelimit-remaining") == 0 and resets_at:
        return max(resets_at - time.time(), 0) + 1
    if reply.status == 429 or "rate limit" in reason.lower():
        return 60  # what GitHub asks for when it names no time
    return None


def _reason(reply: Reply) -> str:
    try:
        body = json.loads(reply.content)
        parts = [body["message"], *map(_detail, body.get("errors") or [])]
        return ": ".join(parts).rstrip(".")
    except (ValueError, LookupError, TypeError):  # not JSON, or not one of GitHub's shapes
        return reply.response.reason_phrase


def _detail(error: Any) -> str:
    if isinstance(error, str):
        return error
    return error.get("message") or f"{error.get('field')} {error.get('code')}"
