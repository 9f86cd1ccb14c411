"""The connection and its HTTP client, which says what kind of failure a reply is and leaves retrying to the runner."""

import contextlib
import re
import threading
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from pulumi_saga import (
    Arg,
    Connection,
    Context,
    ProgramError,
    RefusedError,
    Secret,
    TransientError,
    UncertainError,
    arg,
)

if TYPE_CHECKING:
    import httpx

PUBLIC_API = "https://api.github.com"
WRITE_INTERVAL = 1.0  # what GitHub asks for, to stay under its secondary rate limits
RESERVED_REQUESTS = 50  # forward changes stop this far short of the hourly limit, which a rollback needs too
MAX_REDIRECTS = 5
MAX_PAGES = 100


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
        self._writing = threading.Lock()
        self._next_write = 0.0
        self._quota = (RESERVED_REQUESTS + 1, 0)  # requests left, and until when

    def get(self, path: str) -> Any:
        return _body(self._send("GET", path))

    def items(self, path: str, field: str | None = None) -> Iterator[Any]:
        """Everything in a paged list. `field` is where a page holds its items, unless it is a bare list."""
        url = f"{path}?per_page=100"
        for _ in range(MAX_PAGES):
            reply = self._send("GET", url)
            yield from _body(reply)[field] if field else _body(reply)
            if not (url := reply.links.get("next", {}).get("url", "")):
                return
        raise RefusedError(f"GitHub's list {path} is over the limit of {MAX_PAGES} pages.")

    def write(self, ctx: Context, method: str, path: str, body: object = None) -> Any:
        with self._writing:
            left, reset = self._quota
            if not ctx.rolling_back and left <= RESERVED_REQUESTS and (wait := reset - time.time()) > 0:
                raise TransientError(
                    f"GitHub's rate limit allows only {left} more requests for now, which are kept for rolling back",
                    retry_after=wait,
                )
            ctx.sleep(self._next_write - time.monotonic())
            try:
                return _body(self._send(method, path, body))
            finally:
                self._next_write = time.monotonic() + WRITE_INTERVAL

    def _send(self, method: str, url: str, body: object = None) -> "httpx.Response":
        # A renamed repository redirects. httpx would follow that to any host, and turn some writes into a GET.
        for _ in range(MAX_REDIRECTS):
            reply = self._exchange(self._http.build_request(method, url, json=body))
            if not reply.has_redirect_location:
                break
            url = str(reply.url.join(reply.headers["Location"]))
        if not reply.is_success:
            raise _failure(reply)
        left, reset = _number(reply, "x-ratelimit-remaining"), _number(reply, "x-ratelimit-reset")
        if left is not None and reset is not None:
            self._quota = (left, reset)
        return reply

    def _exchange(self, request: "httpx.Request") -> "httpx.Response":
        import httpx

        home, url = self._http.base_url, request.url
        if (url.scheme, url.netloc) != (home.scheme, home.netloc):
            raise RefusedError(
                f"GitHub at {home} points to {url.scheme}://{url.netloc.decode()}, where the token is not sent. "
                "If the API has moved there, change the base URL."
            )
        try:
            return self._http.send(request)
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout, httpx.ProxyError) as error:
            raise TransientError(f"could not connect to GitHub at {home.host}: {error}") from error
        except httpx.RequestError as error:
            raise _unanswered(request, f"no reply from GitHub to {_call(request)}: {error}") from error


class GitHub(Connection[Api]):
    """The token and address. What is left out comes from stack config or the environment, and is never stored."""

    identity = ("base_url",)
    token: Arg[Secret[str]] = arg(config="github:token", env="GITHUB_TOKEN")
    base_url: Arg[str] = arg(default=PUBLIC_API, config="github:baseUrl", env="GITHUB_BASE_URL")

    def __post_init__(self) -> None:
        # Another spelling of the same address must not replace the resource.
        if isinstance(self.base_url, str):
            object.__setattr__(self, "base_url", _api_root(self.base_url))

    def open(self) -> Api:
        if not re.fullmatch(r"[!-~]+", token := self.token.strip()):
            raise ProgramError("the token is empty, or has a space or a non-ASCII character in it. Copy it again.")
        check_url("base_url", self.base_url)
        return Api(self.base_url, token)


def check_url(name: str, url: str) -> None:
    if not re.fullmatch(r"https?://[^\s/?#@]+([/?#]\S*)?", url):
        raise ProgramError(f"{name} must be https:// or http:// and then a host, with no space, user or password.")


def _api_root(url: str) -> str:
    """Takes a site's address too, as pulumi-github does."""
    parts = urlsplit(url := url.strip().rstrip("/"))
    host = parts.netloc.lower()
    if parts.path or not host:
        return url
    if host.removeprefix("api.") == "github.com" or host.endswith(".ghe.com"):
        return f"{parts.scheme}://api.{host.removeprefix('api.')}"
    return f"{parts.scheme}://{host}/api/v3"


def _failure(reply: "httpx.Response") -> Exception:
    status, reason = reply.status_code, _reason(reply)
    message = f"GitHub answered {status} to {_call(reply.request)}: {reason}"
    if status in (403, 429):
        if (after := _number(reply, "retry-after")) is not None:
            return TransientError(message, retry_after=after)
        if _number(reply, "x-ratelimit-remaining") == 0 and (reset := _number(reply, "x-ratelimit-reset")):
            return TransientError(message, retry_after=max(reset - time.time(), 0) + 1)
        if status == 429 or "rate limit" in reason.lower():
            return TransientError(message, retry_after=60)
    if status >= 500 or status == 408:
        return _unanswered(reply.request, message)
    if status == 404:
        return NotFoundError(
            f"{message}. Either the repository or environment does not exist, or the token has no access to it. "
            "Check its name and the token's permissions."
        )
    if status in (401, 403):
        message += ". Check the token (github:token or GITHUB_TOKEN)"
        if needed := reply.headers.get("x-accepted-github-permissions"):
            message += f", which needs the permission {needed}"
    return RefusedError(message)


def _unanswered(request: "httpx.Request", message: str) -> Exception:
    return TransientError(message) if request.method == "GET" else UncertainError(message)


def _call(request: "httpx.Request") -> str:
    return f"{request.method} {request.url.path}"


def _body(reply: "httpx.Response") -> Any:
    try:
        return None if reply.status_code == 204 else reply.json()
    except ValueError:
        message = f"the reply to {_call(reply.request)} is not JSON; is the base URL that of GitHub's API?"
        raise _unanswered(reply.request, message) from None


def _number(reply: "httpx.Response", header: str) -> int | None:
    return int(text) if (text := reply.headers.get(header, "")).isdecimal() else None


def _reason(reply: "httpx.Response") -> str:
    with contextlib.suppress(ValueError, LookupError, TypeError):  # not JSON, or not one of GitHub's shapes
        body = reply.json()
        return ": ".join([body["message"], *map(_detail, body.get("errors") or [])]).rstrip(".")
    return reply.reason_phrase


def _detail(error: Any) -> str:
    return error if isinstance(error, str) else error.get("message") or f"{error.get('field')} {error.get('code')}"
