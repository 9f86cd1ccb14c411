"""The smoke test."""

import functools
import ssl

from pulumi_saga import Context, Probe, ProgramError, RefusedError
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
            if not (f"{name}{value}".isascii() and f"{name}{value.strip()}".isprintable()):
                raise ProgramError(f"the header {name!r} must be one line of ASCII text.")
        if self.attempts < 1 or self.delay < 0 or self.interval < 0:
            raise ProgramError("attempts must be 1 or more, and delay and interval cannot be negative.")

    def do(self, ctx: Context) -> None:
        for attempt in range(self.attempts):
            ctx.sleep(self.interval if attempt else self.delay)
            if not (problem := self._problem()):
                return
        raise RefusedError(f"The smoke test failed: GET {self.url} {problem}")

    def _problem(self) -> str | None:
        import httpx

        headers = {name: value.strip() for name, value in self.headers.items()}
        try:
            # Not the API's client: its token must not reach the site.
            with httpx.stream("GET", self.url.strip(), headers=headers, timeout=15, verify=_tls()) as reply:
                if reply.status_code != self.status:
                    return f"answered {reply.status_code}, not {self.status}."
                body, chunks = "", reply.iter_text(2**16)
                while self.contains not in body and len(body) < _MAX_BODY and (chunk := next(chunks, None)):
                    body += chunk
        except httpx.RequestError as error:
            return f"got no reply: {error}"
        return None if self.contains in body else f"answered without {self.contains!r} in its body."


@functools.cache
def _tls() -> ssl.SSLContext:
    import httpx

    return httpx.create_ssl_context()  # loading the certificates takes longer than most requests
