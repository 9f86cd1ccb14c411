"""Builds the httpx client of a connection, with its rate limit and the fence round its host."""

import threading
import time
from collections.abc import Callable
from http.cookiejar import CookieJar, DefaultCookiePolicy

import httpx

from pulumi_saga import ProgramError, RefusedError
from pulumi_saga_rest._auth import ClientCredentials, fixed_authorization
from pulumi_saga_rest._requests import check_headers, origin
from pulumi_saga_rest._settings import RestSettings
from pulumi_saga_rest._tls import tls_context


def open_client(rest: RestSettings[httpx.Client]) -> httpx.Client:
    url = _parse_url("url", rest.url)
    if url.query:
        raise ProgramError("url has a query. Put that in the path of each step.")
    if rest.timeout <= 0 or (rest.rate_limit is not None and rest.rate_limit <= 0):
        raise ProgramError("timeout and rate_limit must be above zero.")
    headers = _headers(rest)
    tls = tls_context(rest)
    auth = None
    if rest.oauth:
        token_url = _parse_url("oauth.token_url", rest.oauth.token_url.strip())
        auth = ClientCredentials(rest.oauth, token_url, httpx.Client(verify=tls, timeout=rest.timeout))
    # Every request passes these, those of redirects and of users' own steps too.
    hooks: list[Callable[[httpx.Request], None]] = [_OriginFence(url)]
    if rest.rate_limit:
        hooks.append(_RateLimit(rest.rate_limit))
    return httpx.Client(
        base_url=url,
        headers=headers,
        auth=auth,
        verify=tls,
        timeout=rest.timeout,
        cookies=None if rest.use_cookies else CookieJar(DefaultCookiePolicy(allowed_domains=[])),
        event_hooks={"request": hooks},
    )


class _OriginFence:
    def __init__(self, url: httpx.URL) -> None:
        self._origin = origin(url)

    def __call__(self, request: httpx.Request) -> None:
        if origin(request.url) != self._origin:
            raise RefusedError(
                f"The API points to {origin(request.url)}, but its credentials are only for {self._origin}. "
                "If that is its real address, make it the connection's url."
            )


class _RateLimit:
    def __init__(self, per_second: float) -> None:
        self._gap = 1 / per_second
        self._next_turn = 0.0
        self._lock = threading.Lock()

    def __call__(self, request: httpx.Request) -> None:
        with self._lock:
            now = time.monotonic()
            turn = max(now, self._next_turn)
            self._next_turn = turn + self._gap
        if turn > now:
            time.sleep(turn - now)


def _headers(rest: RestSettings[httpx.Client]) -> httpx.Headers:
    given = {name: value.strip() for name, value in (rest.headers | rest.secret_headers).items()}
    check_headers(given)
    headers = httpx.Headers({"Accept": "application/json", "User-Agent": "pulumi-saga"})
    headers.update(given)
    authorization = fixed_authorization(rest)
    if authorization:
        headers["Authorization"] = authorization
    return headers


def _parse_url(name: str, text: str) -> httpx.URL:
    try:
        url = httpx.URL(text)
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host or url.fragment:
        raise ProgramError(f"{name} must be https:// or http://, then a host and perhaps a path.")
    if url.userinfo:
        raise ProgramError(f"{name} holds credentials, which would be shown in messages. Pass them as settings.")
    return url
