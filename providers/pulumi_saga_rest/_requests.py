"""One request and its reply. Says which kind of failure it was, and leaves retrying to the runner."""

import contextlib
import json
import re
from collections.abc import Collection, Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import quote, urlencode

from pulumi_saga import ProgramError, RefusedError, SagaError, Step, TransientError, UncertainError
from pulumi_saga_rest._json import as_text

if TYPE_CHECKING:
    import httpx

MAX_REPLY = 64 * 2**20
MAX_QUOTED = 2000

_PLACEHOLDER = re.compile(r"\{(\w+)\}")
_ANTI_XSSI = re.compile(rb"\A(\)\]\}',?|while ?\(1\);|for ?\(;;\);)")
_HTML = re.compile(rb"\s*<(!doctype html|html)", re.IGNORECASE)


class Reply(NamedTuple):
    status: int
    body: Any
    """`None` when there is no JSON."""
    url: "httpx.URL"
    location: str | None
    next_link: str | None


def fill(path: str, values: Mapping[str, object]) -> str:
    """Put values in the place of `{name}`, each as one segment or one query value."""
    if not path.startswith("/") or path.startswith("//") or "#" in path or not path.isprintable():
        raise ProgramError(f"The path {path!r} must start with one slash, and have no # or control character.")
    query = path.find("?") if "?" in path else len(path)

    def escaped(match: re.Match[str]) -> str:
        if (name := match[1]) not in values:
            remedy = "Set object_id, or leave it out here" if name == "id" else "Add it to params"
            raise ProgramError(f"The path {path!r} needs a value for {{{name}}}. {remedy}.")
        if match.start() < query and not is_segment(values[name]):
            raise ProgramError(f"{{{name}}} is {values[name]!r}, which would make {path!r} name another object.")
        return quote(as_text(values[name]), safe="")

    return _PLACEHOLDER.sub(escaped, path)


def is_segment(value: object) -> bool:
    # Clients and servers resolve dots even when they are escaped.
    return type(value) in (str, int) and value not in ("", ".", "..")


def check_method(method: str) -> None:
    if not re.fullmatch(r"[A-Z]+", method):
        raise ProgramError(f"{method!r} is not an HTTP method. Write it in capitals, such as 'PATCH'.")


def check_headers(headers: Mapping[str, str]) -> None:
    for name, value in headers.items():
        if not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII) or not re.fullmatch(r"[ -~]*", value):
            raise ProgramError(f"The header {name!r} has a line break or another character that HTTP does not allow.")


def origin(url: "httpx.URL") -> str:
    return f"{url.scheme}://{url.netloc.decode()}"


def send(
    http: "httpx.Client",
    method: str,
    url: str,
    *,
    data: Mapping[str, Any] | None = None,
    form: bool = False,
    headers: Mapping[str, str] | None = None,
    reading: bool = False,
    allow: Collection[int] = (),
    busy: Collection[int] = (),
    redirects: int = 5,
) -> Reply:
    """Returns a success, or a status in `allow`. A status in `busy` means that the request may work later."""
    request = http.build_request(method, url, headers=headers, json=None if form else data, content=_form(data, form))
    if form and data is not None:
        request.headers.setdefault("Content-Type", "application/x-www-form-urlencoded")
    call = f"{method} {origin(request.url)}{request.url.raw_path.decode()}"
    # After a write, a reply that makes no sense says nothing of what happened. The runner looks.
    senseless = RefusedError if reading else SagaError

    response, content = _exchange(http, request, call)
    while response.status_code not in allow and response.next_request:
        status, target = response.status_code, response.next_request
        # Only 307 and 308 ask for the same request again. The others turn it into a GET.
        if not redirects or not (method == "GET" or status in (307, 308)):
            failure = senseless if status in (302, 303) else RefusedError
            raise failure(
                f"{call} was redirected ({status}) to {origin(target.url)}{target.url.path}, which is not followed. "
                "Check the URL, the path and the credentials."
            )
        redirects -= 1
        response, content = _exchange(http, target, call)

    status, body, is_json = response.status_code, None, False
    with contextlib.suppress(ValueError, RecursionError):
        body, is_json = json.loads(_ANTI_XSSI.sub(b"", content)), True
    is_html = not is_json and (_HTML.match(content) or "html" in response.headers.get("Content-Type", ""))
    if status not in allow and not response.is_success:
        said = "" if is_html else json.dumps(body, ensure_ascii=False) if is_json else content.decode(errors="replace")
        raise _failure(response, call, said.strip(), busy)
    if response.is_success and content.strip() and not is_json and (is_html or reading):
        raise senseless(
            f"{call} answered {status} with {'an HTML page' if is_html else 'text that is not JSON'}. "
            "Check that the URL is that of the API, and that no login page or proxy stands in front of it."
        )
    next_link = response.links.get("next", {}).get("url")
    return Reply(status, body, response.url, response.headers.get("Location"), next_link)


def _exchange(http: "httpx.Client", request: "httpx.Request", call: str) -> tuple["httpx.Response", bytes]:
    import httpx

    content = bytearray()
    try:
        with contextlib.closing(http.send(request, stream=True)) as response:
            for chunk in response.iter_bytes():
                content += chunk
                if len(content) > MAX_REPLY:
                    raise SagaError(f"The reply to {call} is over the limit of 64 MiB. Ask for smaller pages.")
    except httpx.RequestError as error:
        if "CERTIFICATE_VERIFY_FAILED" in str(error):
            raise RefusedError(f"{call}: {error}. For a private authority, set ca_certificate.") from error
        failure = type(_kind(error) or UncertainError())
        raise failure(f"{call} got no reply: {str(error) or type(error).__name__}") from error
    return response, bytes(content)


def _failure(response: "httpx.Response", call: str, said: str, busy: Collection[int]) -> SagaError:
    import httpx

    status = response.status_code
    # Whole or not at all: a secret that is cut in two is no longer redacted.
    message = f"{call} answered {status}: {said if 0 < len(said) <= MAX_QUOTED else response.reason_phrase}"
    if status in busy:
        response = httpx.Response(429, headers=response.headers, request=response.request)
    kind = _kind(httpx.HTTPStatusError(message, request=response.request, response=response))
    if isinstance(kind, TransientError):
        return TransientError(message, retry_after=kind.retry_after)
    return UncertainError(message) if isinstance(kind, UncertainError) and status != 501 else RefusedError(message)


def _kind(error: Exception) -> SagaError | None:
    return Step().classify(error)


def _form(data: Mapping[str, Any] | None, form: bool) -> str | None:
    if data is None or not form:
        return None
    return urlencode([pair for name, value in data.items() for pair in _pairs(name, value)])


def _pairs(name: str, value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _pairs(f"{name}[{key}]", item)
    elif isinstance(value, list) and value:
        for index, item in enumerate(value):
            yield from _pairs(f"{name}[{index}]" if isinstance(item, dict | list) else name, item)
    else:
        yield name, "" if value == [] else as_text(value)
