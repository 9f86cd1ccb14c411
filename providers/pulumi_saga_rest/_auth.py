"""The `Authorization` header of a connection: fixed, or from an OAuth token that is renewed."""

import base64
import math
import re
import threading
import time
from collections.abc import Generator
from typing import Any
from urllib.parse import quote_plus

import httpx

from pulumi_saga import ProgramError, RefusedError, SagaError, TransientError, UncertainError, mark_secret
from pulumi_saga._errors import restating
from pulumi_saga_rest._requests import request_json
from pulumi_saga_rest._settings import RestOAuth, RestSettings

_TOKEN = re.compile(r"[!-~]+")


def fixed_authorization(rest: RestSettings[httpx.Client]) -> str | None:
    """The header for a token or a password. Raises if several ways to authenticate are given."""
    uses_password = rest.username is not None or rest.password is not None
    ways = {
        "token": rest.token is not None,
        "username": uses_password,
        "oauth": rest.oauth is not None,
        "an Authorization header": "authorization" in map(str.lower, rest.headers | rest.secret_headers),
    }
    given = [way for way, used in ways.items() if used]
    if len(given) > 1:
        raise ProgramError(f"{' and '.join(given)} are different ways to authenticate. Give one.")
    if rest.token is not None:
        token = rest.token.strip()
        if not _TOKEN.fullmatch(token):
            raise ProgramError("token is empty, or has a space or a non-ASCII character in it. Give the token alone.")
        return f"Bearer {token}"
    if uses_password:
        username = (rest.username or "").strip()
        if ":" in username:
            raise ProgramError("username has a colon, which basic authentication cannot carry.")
        return _basic(username, (rest.password or "").rstrip("\r\n"))
    return None


class ClientCredentials(httpx.Auth):
    def __init__(self, oauth: RestOAuth, token_url: httpx.URL, http: httpx.Client) -> None:
        self._oauth = oauth
        self._token_url = token_url
        self._http = http  # not the API's client, whose headers are not for this host
        self._lock = threading.Lock()
        self._header = ""
        self._renew_at = -math.inf

    def auth_flow(self, request: httpx.Request) -> Generator[httpx.Request, httpx.Response, None]:
        header = self._current_header()
        request.headers["Authorization"] = header
        response = yield request
        if response.status_code == 401:
            request.headers["Authorization"] = self._current_header(rejected=header)
            yield request

    def _current_header(self, rejected: str | None = None) -> str:
        with self._lock:
            if self._header == rejected or time.monotonic() >= self._renew_at:
                self._renew()
            return self._header

    def _renew(self) -> None:
        grant = self._ask_for_token()
        token = mark_secret(grant.get("access_token"))
        if not isinstance(token, str) or not _TOKEN.fullmatch(token):
            raise RefusedError("No OAuth token: the reply has no usable access_token. Check oauth.token_url.")
        self._header = f"Bearer {token}"
        lifetime = str(grant.get("expires_in"))
        if lifetime.isdecimal():
            self._renew_at = time.monotonic() + 0.9 * int(lifetime)
        else:
            self._renew_at = math.inf

    def _ask_for_token(self) -> dict[str, Any]:
        id, secret = self._oauth.client_id.strip(), self._oauth.client_secret.strip()
        form = {"grant_type": "client_credentials", **self._oauth.params}
        headers = {}
        if self._oauth.credentials_in_body:
            form |= {"client_id": id, "client_secret": secret}
        else:
            headers["Authorization"] = _basic(quote_plus(id), quote_plus(secret))  # RFC 6749, section 2.3.1
        url = str(self._token_url)
        # Whatever goes wrong here, the API's own request has not left, so it must not look uncertain.
        try:
            reply = request_json(self._http, "POST", url, data=form, form=True, headers=headers, redirects=0)
        except (TransientError, UncertainError) as error:
            wait = getattr(error, "retry_after", None)
            raise restating(error, TransientError(f"No OAuth token: {error}", retry_after=wait)) from error
        except SagaError as error:
            raise restating(error, RefusedError(f"No OAuth token: {error}")) from error
        return reply.body if isinstance(reply.body, dict) else {}


def _basic(username: str, password: str) -> str:
    return "Basic " + mark_secret(base64.b64encode(f"{username}:{password}".encode()).decode())
