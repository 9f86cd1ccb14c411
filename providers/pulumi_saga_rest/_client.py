"""Builds the httpx client of a connection: authentication, TLS, the rate limit, and the fence round its host."""

import base64
import math
import re
import ssl
import tempfile
import threading
import time
from collections.abc import Generator
from http.cookiejar import CookieJar, DefaultCookiePolicy
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote_plus

import httpx

from pulumi_saga import ProgramError, RefusedError, SagaError, TransientError, UncertainError, mark_secret
from pulumi_saga_rest._requests import check_headers, origin, send

if TYPE_CHECKING:
    from pulumi_saga_rest._connection import Rest, RestOAuth


def open_client(rest: "Rest") -> httpx.Client:
    url = _url("url", rest.url)
    if url.query:
        raise ProgramError("url has a query. Put that in the path of each step.")
    if rest.timeout <= 0 or (rest.rate_limit is not None and rest.rate_limit <= 0):
        raise ProgramError("timeout and rate_limit must be above zero.")
    given = {name: value.strip() for name, value in (rest.headers | rest.secret_headers).items()}
    check_headers(given)
    headers = httpx.Headers({"Accept": "application/json", "User-Agent": "pulumi-saga"})
    headers.update(given)
    authorization = _authorization(rest)
    if authorization:
        headers["Authorization"] = authorization
    tls = _tls(rest)
    return httpx.Client(
        base_url=url,
        headers=headers,
        auth=_ClientCredentials(rest.oauth, httpx.Client(verify=tls, timeout=rest.timeout)) if rest.oauth else None,
        verify=tls,
        timeout=rest.timeout,
        cookies=None if rest.use_cookies else CookieJar(DefaultCookiePolicy(allowed_domains=[])),
        event_hooks={"request": [_Gate(url, rest.rate_limit)]},
    )


class _Gate:
    """Every request passes here, those of redirects and of users' own steps too."""

    def __init__(self, url: httpx.URL, rate_limit: float | None) -> None:
        self._origin = origin(url)
        self._gap = 1 / rate_limit if rate_limit else 0
        self._next_turn = 0.0
        self._lock = threading.Lock()

    def __call__(self, request: httpx.Request) -> None:
        if origin(request.url) != self._origin:
            raise RefusedError(
                f"The API points to {origin(request.url)}, but its credentials are only for {self._origin}. "
                "If that is its real address, make it the connection's url."
            )
        with self._lock:
            now = time.monotonic()
            turn = max(now, self._next_turn)
            self._next_turn = turn + self._gap
        if turn > now:
            time.sleep(turn - now)


class _ClientCredentials(httpx.Auth):
    def __init__(self, oauth: "RestOAuth", http: httpx.Client) -> None:
        self._oauth = oauth
        self._url = _url("oauth.token_url", oauth.token_url.strip())
        self._http = http  # not the API's client, whose headers are not for this host
        self._lock = threading.Lock()
        self._header = ""
        self._renew_at = -math.inf

    def auth_flow(self, request: httpx.Request) -> Generator[httpx.Request, httpx.Response, None]:
        request.headers["Authorization"] = sent = self._current()
        if (yield request).status_code == 401:
            request.headers["Authorization"] = self._current(rejected=sent)
            yield request

    def _current(self, rejected: str | None = None) -> str:
        with self._lock:
            if self._header == rejected or time.monotonic() >= self._renew_at:
                self._renew()
            return self._header

    def _renew(self) -> None:
        id, secret = self._oauth.client_id.strip(), self._oauth.client_secret.strip()
        form, headers = {"grant_type": "client_credentials", **self._oauth.params}, {}
        if self._oauth.credentials_in_body:
            form |= {"client_id": id, "client_secret": secret}
        else:
            headers["Authorization"] = _basic(quote_plus(id), quote_plus(secret))  # RFC 6749, section 2.3.1
        # Whatever goes wrong here, the API's own request has not left, so it must not look uncertain.
        try:
            reply = send(self._http, "POST", str(self._url), data=form, form=True, headers=headers, redirects=0)
        except (TransientError, UncertainError) as error:
            after = getattr(error, "retry_after", None)
            raise TransientError(f"No OAuth token: {error}", retry_after=after) from error
        except SagaError as error:
            raise RefusedError(f"No OAuth token: {error}") from error
        body = reply.body if isinstance(reply.body, dict) else {}
        token, lifetime = mark_secret(body.get("access_token")), str(body.get("expires_in"))
        if not isinstance(token, str) or not re.fullmatch(r"[!-~]+", token):
            raise RefusedError("No OAuth token: the reply has no usable access_token. Check oauth.token_url.")
        self._header = f"Bearer {token}"
        self._renew_at = time.monotonic() + (0.9 * int(lifetime) if lifetime.isdecimal() else math.inf)


def _url(name: str, text: str) -> httpx.URL:
    try:
        url = httpx.URL(text)
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host or url.fragment:
        raise ProgramError(f"{name} must be https:// or http://, then a host and perhaps a path.")
    if url.userinfo:
        raise ProgramError(f"{name} holds credentials, which would be shown in messages. Pass them as settings.")
    return url


def _authorization(rest: "Rest") -> str | None:
    ways = {
        "token": rest.token is not None,
        "username": rest.username is not None or rest.password is not None,
        "oauth": rest.oauth is not None,
        "an Authorization header": "authorization" in map(str.lower, rest.headers | rest.secret_headers),
    }
    if len(given := [way for way, used in ways.items() if used]) > 1:
        raise ProgramError(f"{' and '.join(given)} are different ways to authenticate. Give one.")
    if rest.token is not None:
        if not re.fullmatch(r"[!-~]+", rest.token.strip()):
            raise ProgramError("token is empty, or has a space or a non-ASCII character in it. Give the token alone.")
        return f"Bearer {rest.token.strip()}"
    if ways["username"]:
        if ":" in (username := (rest.username or "").strip()):
            raise ProgramError("username has a colon, which basic authentication cannot carry.")
        return _basic(username, (rest.password or "").rstrip("\r\n"))
    return None


def _basic(username: str, password: str) -> str:
    return "Basic " + mark_secret(base64.b64encode(f"{username}:{password}".encode()).decode())


def _tls(rest: "Rest") -> ssl.SSLContext:
    if rest.insecure and rest.ca_certificate:
        raise ProgramError("insecure turns off the check that ca_certificate is for. Give one.")
    if rest.client_key and not rest.client_certificate:
        raise ProgramError("client_key needs a client_certificate.")
    # `ssl` loads a client's key from a file only. The folder is private, and gone before any request.
    with tempfile.TemporaryDirectory() as folder:

        def file(name: str) -> Path:
            value: str = getattr(rest, name)
            if "-----BEGIN" not in value:
                return Path(value.strip()).expanduser()
            (path := Path(folder, name)).write_text(value.strip() + "\n", encoding="utf-8")
            return path

        loading = "ca_certificate"
        try:
            if rest.ca_certificate:
                context = ssl.create_default_context(cafile=file(loading))
            else:
                context = httpx.create_ssl_context(verify=not rest.insecure)
            if rest.client_certificate:
                loading = "client_certificate or client_key"
                # With no password given, OpenSSL would ask for one at a terminal that is not there.
                key = file("client_key") if rest.client_key else None
                context.load_cert_chain(file("client_certificate"), key, password="")
        except OSError as error:
            raise ProgramError(
                f"{loading} cannot be loaded ({error.strerror}). Give unencrypted PEM text, or the path of such a file."
            ) from None
    return context
