"""The smoke test."""

import functools
import ssl
from collections.abc import Iterable

from pulumi_saga import Context, Probe, ProgramError, RefusedError
from pulumi_saga._causes import SMOKE_TEST_FAILED
from pulumi_saga._errors import with_cause
from pulumi_saga_fastly._api import require_http_url

_MAX_BODY = 2**20  # characters searched for `contains`


class SmokeTest(Probe[None]):
    url: str
    status: int
    contains: str
    headers: dict[str, str]
    delay: float
    attempts: int
    interval: float

    def validate(self) -> None:
        require_http_url("url", self.url.strip())
        for name, value in self.headers.items():
            is_ascii = f"{name}{value}".isascii()
            is_one_line = f"{name}{value.strip()}".isprintable()
            if not is_ascii or not is_one_line:
                raise ProgramError(f"the header {name!r} must be one line of ASCII text.")
        if self.attempts < 1 or self.delay < 0 or self.interval < 0:
            raise ProgramError("attempts must be 1 or more, and delay and interval cannot be negative.")

    def do(self, ctx: Context) -> None:
        for attempt in range(self.attempts):
            ctx.sleep(self.interval if attempt else self.delay)
            problem = self._problem()
            if problem is None:
                return
        raise with_cause(SMOKE_TEST_FAILED, RefusedError(f"The smoke test failed: GET {self.url} {problem}"))

    def _problem(self) -> str | None:
        import httpx

        headers = {name: value.strip() for name, value in self.headers.items()}
        try:
            # Not the API's client: its token must not reach the site.
            with httpx.stream("GET", self.url.strip(), headers=headers, timeout=15, verify=_tls()) as reply:
                if reply.status_code != self.status:
                    return f"answered {reply.status_code}, not {self.status}."
                if not _contains(reply.iter_text(2**16), self.contains):
                    return f"answered without {self.contains!r} in its body."
        except httpx.RequestError as error:
            return f"got no reply: {error}"
        return None


def _contains(chunks: Iterable[str], text: str) -> bool:
    """Reads no more of a body than it must."""
    if not text:
        return True
    body = ""
    for chunk in chunks:
        body += chunk
        if text in body:
            return True
        if len(body) >= _MAX_BODY:
            break
    return False


@functools.cache
def _tls() -> ssl.SSLContext:
    import httpx

    return httpx.create_ssl_context()  # loading the certificates takes longer than most requests
