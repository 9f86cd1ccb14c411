"""Authentication, TLS and where requests may go."""

import base64
import itertools
import ssl
import subprocess
import sys
import types

import pytest

from certificates import self_signed, server_tls
from pulumi_saga import RefusedError
from pulumi_saga.testing import Harness, OperationError
from pulumi_saga.testing._loopback import Reply, applied
from pulumi_saga_rest import Rest, _auth, _client
from rest_composites import Objects, One, thing
from rest_server import Api


def basic(text):
    return "Basic " + base64.b64encode(text.encode()).decode()


@pytest.fixture
def clock(monkeypatch):
    clock = types.SimpleNamespace(now=0.0)
    clock.monotonic = lambda: clock.now
    clock.sleep = lambda seconds: setattr(clock, "now", clock.now + seconds)
    monkeypatch.setattr(_client, "time", clock)
    monkeypatch.setattr(_auth, "time", clock)
    return clock


def test_a_program_does_not_import_httpx():
    check = "import sys, pulumi_saga_rest; assert not {'httpx', 'jmespath'} & sys.modules.keys()"
    subprocess.run([sys.executable, "-c", check], check=True)


@pytest.mark.parametrize(
    ("settings", "header", "value"),
    [
        ({"token": "dummy-token\r\n"}, "Authorization", "Bearer dummy-token"),
        ({"username": "me", "password": "pä: ss \n"}, "Authorization", basic("me:pä: ss ")),
        ({"secret_headers": {"X-Key": "dummy-key\n"}}, "X-Key", "dummy-key"),
        ({"headers": {"accept": "application/vnd.api+json"}}, "Accept", "application/vnd.api+json"),
    ],
)
def test_what_each_request_carries(api, settings, header, value):
    One(api.url, **settings).make(thing())
    assert [request.headers.get_all(header) for request in api.requests] == [[value], [value]]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"url": "127.0.0.1/api"}, "must be https:// or http://"),
        ({"url": "http://me:word@127.0.0.1"}, "holds credentials"),
        ({"url": "http://127.0.0.1/?key=1"}, "has a query"),
        ({"token": "Bearer dummy"}, "Give the token alone"),
        ({"token": "dummy", "username": "me"}, "Give one"),
        ({"token": "dummy", "headers": {"authorization": "x"}}, "Give one"),
        ({"username": "a:b"}, "has a colon"),
        ({"secret_headers": {"X-Key": "two\nlines"}}, "line break"),
        ({"rate_limit": 0}, "above zero"),
        ({"ca_certificate": "no/such/file.pem"}, "ca_certificate cannot be loaded"),
        ({"client_certificate": "-----BEGIN nonsense"}, "client_key cannot be loaded"),
        ({"client_key": "key.pem"}, "needs a client_certificate"),
        ({"insecure": True, "ca_certificate": "ca.pem"}, "Give one"),
    ],
)
def test_wrong_settings_are_refused_before_any_request(api, settings, message):
    url = settings["url"].replace("127.0.0.1", api.url.split("/")[2]) if "url" in settings else api.url
    with pytest.raises(OperationError, match=message):
        One(**settings | {"url": url}).make(thing())
    assert api.requests == []


def test_a_new_token_or_a_trailing_slash_changes_no_object_and_the_delete_uses_the_new_token(api):
    one = One(api.url, token="first-token")
    one.make(thing())
    one.rest = {"url": api.url + "/\n", "token": "second-token"}
    one.make(thing())
    one.destroy()
    assert [(r.method, r.headers["Authorization"]) for r in api.requests[2:]] == [("DELETE", "Bearer second-token")]


def test_each_of_two_apis_gets_its_own_credentials(api, elsewhere):
    Harness(Objects).up(
        rest={"url": api.url, "token": "first-token"},
        second={"url": elsewhere.url},
        objects={"here": thing(connection="rest"), "there": thing(connection="second")},
    )
    assert api.held() == elsewhere.held() == [{"name": "a"}]
    assert {request.headers["Authorization"] for request in elsewhere.requests} == {None}


@pytest.mark.parametrize("method", ["GET", "POST"])
@pytest.mark.parametrize("status", [301, 302, 303, 307, 308])
def test_a_redirect_to_another_origin_is_not_followed(api, elsewhere, method, status):
    api.inject(Reply(status, None, {"Location": f"{elsewhere.url}/things"}), f"^{method}", times=None)
    with pytest.raises(OperationError, match=elsewhere.url.split("/")[2]):
        One(api.url, secret_headers={"X-Key": "dummy-key"}).make(thing())
    assert elsewhere.requests == []


def test_the_client_keeps_a_hand_written_step_to_its_origin_too(api, elsewhere):
    api.inject(Reply(302, None, {"Location": elsewhere.url}), "^GET", times=None)
    with Rest(url=api.url).open() as http:
        for url in ("/things", elsewhere.url):
            with pytest.raises(RefusedError, match="credentials are only for"):
                http.get(url, follow_redirects=True)
    assert elsewhere.requests == []


def test_a_redirect_within_the_origin_is_followed_unless_it_turns_a_write_into_a_read(api, one):
    api.inject(Reply(301, None, {"Location": f"{api.url}/things/"}), "^GET")
    api.inject(Reply(307, None, {"Location": f"{api.url}/things/"}), "^POST")
    one.make(thing())
    assert api.held() == [{"name": "a"}]
    api.inject(Reply(301, None, {"Location": f"{api.url}/things/1/"}), "^DELETE", times=None)
    with pytest.raises(OperationError, match="not followed"):
        one.destroy()


def test_a_create_that_answers_see_other_is_not_leaked(api, one):
    api.inject(applied(Reply(303, None, {"Location": f"{api.url}/things/1"})), "^POST", times=None)
    with pytest.raises(OperationError, match="not followed"):
        one.make(thing())
    assert api.things == {}


def test_a_redirect_loop_ends(api, one):
    api.inject(Reply(302, None, {"Location": f"{api.url}/things"}), "^GET", times=None)
    with pytest.raises(OperationError, match="not followed"):
        one.make(thing())
    assert len(api.requests) == 6


@pytest.mark.parametrize(("use_cookies", "sent"), [(False, None), (True, "session=1")])
def test_cookies_are_kept_only_when_asked(api, use_cookies, sent):
    api.inject(Reply(200, [], {"Set-Cookie": "session=1; Path=/"}), "^GET", times=None)
    One(api.url, use_cookies=use_cookies).make(thing())
    assert api.sent("POST")[0].headers["Cookie"] == sent


def test_the_rate_limit_spaces_requests(api, clock):
    times = []
    api.answer = lambda request: (times.append(clock.now), Reply(204))[-1]
    with Rest(url=api.url, rate_limit=4).open() as http:
        for pause in (0, 0, 10, 0, 0):
            http.get("/")
            clock.sleep(pause)
    assert times == [0, 0.25, 0.5, 10.5, 10.75]


class TestOAuth:
    @pytest.fixture
    def login(self, api, elsewhere):
        numbers = itertools.count(1)
        elsewhere.answer = lambda request: Reply(200, {"access_token": f"minted-{next(numbers)}", "expires_in": 100})
        oauth = {"token_url": f"{elsewhere.url}/token", "client_id": "me:1", "client_secret": "dummy secret\n"}
        return One(api.url, oauth=oauth | {"params": {"scope": "a b"}}, secret_headers={"X-Key": "dummy-key"})

    def test_each_host_gets_only_its_own_credentials(self, api, elsewhere, login):
        login.make(thing())
        (asked,) = elsewhere.requests
        assert asked.data == {"grant_type": "client_credentials", "scope": "a b"}
        assert (asked.headers["Authorization"], asked.headers["X-Key"]) == (basic("me%3A1:dummy+secret"), None)
        assert {request.headers["Authorization"] for request in api.requests} == {"Bearer minted-1"}

    def test_credentials_in_the_body(self, elsewhere, login):
        login.rest["oauth"]["credentials_in_body"] = True
        login.make(thing())
        (asked,) = elsewhere.requests
        assert (asked.data["client_secret"], asked.headers["Authorization"]) == ("dummy secret", None)

    def test_a_token_is_renewed_when_it_is_old_or_rejected_and_never_shown(self, api, login, clock):
        login.make(thing())
        clock.sleep(95)
        api.inject(Reply(401, {"error": "minted-3 is no good"}), "^DELETE", times=None)
        with pytest.raises(OperationError, match=r"\[secret\] is no good"):
            login.destroy()
        assert [r.headers["Authorization"] for r in api.sent("DELETE")] == ["Bearer minted-2", "Bearer minted-3"]

    def test_a_lost_token_leaves_no_create_in_doubt(self, api, elsewhere, login):
        elsewhere.inject("drop", "^POST")
        login.make(thing(search=None))
        assert api.held() == [{"name": "a"}]

    @pytest.mark.parametrize("reply", [Reply(401, {"error": "invalid_client"}), Reply(200, {}), Reply(200, b"<html>")])
    def test_no_token_is_a_refusal(self, api, elsewhere, login, reply):
        elsewhere.inject(reply, "^POST", times=None)
        with pytest.raises(OperationError, match="No OAuth token") as raised:
            login.make(thing(search=None))
        assert "In doubt" not in str(raised.value)
        assert (len(elsewhere.requests), api.requests) == (1, [])

    def test_the_secret_follows_no_redirect(self, api, elsewhere, login):
        elsewhere.inject(Reply(307, None, {"Location": f"{api.url}/token"}), "^POST", times=None)
        with pytest.raises(OperationError, match="not followed"):
            login.make(thing())
        assert api.requests == []


class TestTls:
    @pytest.fixture
    def files(self, tmp_path):
        return self_signed(tmp_path)

    @pytest.fixture
    def tls(self, files):
        return server_tls(*files)

    def test_an_unknown_authority_is_refused_at_once_unless_insecure(self, tls):
        with Api(tls) as api:
            one = One(api.url)
            with pytest.raises(OperationError, match="set ca_certificate"):
                one.make(thing())
            assert (one.waited, api.requests) == (0, [])
            assert One(api.url, insecure=True).make(thing()).id == 1

    @pytest.mark.parametrize("given", [str, lambda file: file.read_text().replace("\n", "\r\n")], ids=["path", "text"])
    def test_a_client_certificate(self, tls, files, given):
        tls.verify_mode = ssl.CERT_REQUIRED
        certificate, key = map(given, files)
        with Api(tls) as api:
            with pytest.raises(OperationError, match="got no reply"):
                One(api.url, ca_certificate=certificate).make(thing())
            one = One(api.url, ca_certificate=certificate, client_certificate=certificate, client_key=key)
            assert one.make(thing()).id == 1
