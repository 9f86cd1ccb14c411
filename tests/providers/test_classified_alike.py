"""The Fastly, GitHub and REST providers take the same outcome of an HTTP call for the same kind of failure."""

import threading
from types import SimpleNamespace

import httpx
import pytest

from certificates import self_signed, server_tls
from pulumi_saga import RefusedError, SagaError, TransientError, UncertainError, _http
from pulumi_saga.testing._loopback import Reply, Server
from pulumi_saga_fastly import Fastly
from pulumi_saga_github import GitHub
from pulumi_saga_rest import Rest
from pulumi_saga_rest._requests import request_json
from servers import free_port

KINDS = (TransientError, UncertainError, RefusedError)


class FastlyCalls:
    def __init__(self, url):
        self.api = Fastly(api_key="dummy", base_url=url).open()
        self.http = self.api._http

    def read(self):
        self.api.get("things")

    def write(self):
        self.api.write("POST", "things", undoing=False, fields={})


class GitHubCalls:
    def __init__(self, url):
        self.api = GitHub(token="dummy", base_url=url).open()
        self.http = self.api._http

    def read(self):
        self.api.get("/things")

    def write(self):
        ctx = SimpleNamespace(rolling_back=False, sleep=lambda seconds: None)
        self.api.write(ctx, "POST", "/things", {})


class RestCalls:
    def __init__(self, url):
        self.http = Rest(url=url).open()

    def read(self):
        request_json(self.http, "GET", "/things", reading=True)

    def write(self):
        request_json(self.http, "POST", "/things", data={})


class Counting(Server):
    def __init__(self, tls=None):
        super().__init__(tls)
        self.methods = []

    def respond(self, request):
        self.methods.append(request.method)
        return super().respond(request)

    def answer(self, request):
        return Reply(200, {})


@pytest.fixture
def server():
    with Counting() as server:
        yield server


@pytest.fixture(params=[FastlyCalls, GitHubCalls, RestCalls], ids=["fastly", "github", "rest"])
def connect(request):
    opened = []

    def connect(url):
        opened.append(request.param(url))
        return opened[-1]

    yield connect
    for calls in opened:
        calls.http.close()


def error_of(call):
    with pytest.raises(SagaError) as raised:
        call()
    return raised.value


def kind_of(call):
    """`None` is an error of no kind, after which the runner looks and does not resend."""
    error = error_of(call)
    return next((kind for kind in KINDS if isinstance(error, kind)), None)


def kinds(calls):
    return kind_of(calls.read), kind_of(calls.write)


FAULTS = {
    **{str(status): (Reply(status), RefusedError, RefusedError) for status in (400, 401, 403, 404, 409, 422, 501)},
    **{str(status): (Reply(status), TransientError, UncertainError) for status in (408, 500, 502, 504)},
    "refuse": ("refuse", RefusedError, RefusedError),
    "throttle": ("throttle", TransientError, TransientError),
    "unavailable": ("unavailable", TransientError, UncertainError),
    "drop": ("drop", TransientError, UncertainError),
    "broken gzip": (Reply(200, b"plain", {"Content-Encoding": "gzip"}), TransientError, UncertainError),
    "broken header": (Reply(200, b"{}", {"Content-Length": "some"}), TransientError, UncertainError),
}


@pytest.mark.parametrize(("fault", "of_read", "of_write"), FAULTS.values(), ids=FAULTS)
def test_a_fault_has_one_kind_and_nothing_is_resent(server, connect, fault, of_read, of_write):
    server.inject(fault, times=None)
    assert kinds(connect(server.url)) == (of_read, of_write)
    assert server.methods == ["GET", "POST"]


def test_a_refused_connection_sent_nothing(connect):
    assert kinds(connect(f"http://127.0.0.1:{free_port()}")) == (TransientError, TransientError)


def test_a_proxy_that_refuses_the_tunnel_sent_nothing(server, connect, monkeypatch):
    monkeypatch.setenv("https_proxy", server.url)
    server.inject("unavailable", times=None)
    assert kinds(connect(f"https://127.0.0.1:{free_port()}")) == (TransientError, TransientError)
    assert server.methods == ["CONNECT", "CONNECT"]


def test_an_untrusted_certificate_is_a_refusal(connect, tmp_path):
    with Counting(server_tls(*self_signed(tmp_path))) as server:
        assert kinds(connect(server.url)) == (RefusedError, RefusedError)
    assert server.methods == []


def test_a_write_that_times_out_may_have_happened(server, connect):
    calls = connect(server.url)
    calls.http.timeout = httpx.Timeout(10, read=0.05)
    over = threading.Event()

    def stall(carry_out):
        over.wait(30)

    server.inject(stall, times=None)
    try:
        assert kinds(calls) == (TransientError, UncertainError)
    finally:
        over.set()


def test_a_write_that_is_sent_to_see_another_page_has_no_kind(server, connect):
    server.inject(Reply(303, None, {"Location": "/things/1"}))
    assert kind_of(connect(server.url).write) is None
    assert server.methods == ["POST"]


def test_a_reply_that_is_too_long_has_no_kind(server, connect, monkeypatch):
    monkeypatch.setattr(_http, "MAX_REPLY_BYTES", 1)
    assert kinds(connect(server.url)) == (None, None)


@pytest.mark.parametrize(("header", "seconds"), [("7", 7), ("Sat, 01 Jan 2000 00:00:00 GMT", 0)])
def test_retry_after_is_a_number_or_a_date(server, connect, header, seconds):
    server.inject(Reply(429, None, {"Retry-After": header}))
    assert error_of(connect(server.url).write).retry_after == seconds


def test_an_error_quotes_the_reply_without_the_names_in_the_url(server, connect):
    server.inject(Reply(409, {"message": "taken", "msg": "taken"}))
    error = error_of(connect(f"{server.url}/TooManyCooks").write)
    assert error._saga_quote.startswith("HTTP 409 Conflict: ")
    assert "taken" in error._saga_quote
    assert "TooManyCooks" not in error._saga_quote


def test_an_error_with_no_reply_quotes_the_client(connect):
    error = error_of(connect(f"http://127.0.0.1:{free_port()}/TooManyCooks").read)
    assert error._saga_quote.startswith("ConnectError: ")
    assert "TooManyCooks" not in error._saga_quote
