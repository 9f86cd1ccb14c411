"""Replies that are not Fastly's, and where the token goes."""

import pytest

from fastly_programs import active_version, basic, edit_in_console, fails, service_path
from pulumi_saga.testing._loopback import Reply, Server


class Site(Server):
    """Gives `reply`, or calls it with the path, and keeps the headers it is sent."""

    def __init__(self):
        super().__init__()
        self.requests = []
        self.reply = Reply(200, b"ok")

    def answer(self, request):
        self.requests.append(request.headers)
        return self.reply(request.target) if callable(self.reply) else self.reply


@pytest.fixture
def site():
    with Site() as site:
        yield site


def test_the_smoke_test_sends_its_own_headers_and_no_token(fastly, shop, site):
    shop.up(basic(smoke_test={"url": site.url, "headers": {"Host": "shop.example.com\n"}}))
    (headers,) = site.requests
    assert headers["Host"] == "shop.example.com"
    assert fastly.api_key not in str(headers)


def test_a_smoke_test_without_a_reply_is_tried_again_and_fails(fastly, shop, site):
    site.inject("drop", times=None)
    with fails("got no reply"):
        shop.up(basic(smoke_test={"url": site.url, "attempts": 3}))
    assert (len(site.requests), fastly.snapshot()) == (3, {})


def test_a_version_activated_during_the_smoke_test_is_not_rolled_back(fastly, shop, site):
    def fix_by_hand(path):
        edit_in_console(fastly)
        return Reply(503)

    shop.up(basic())
    site.reply = fix_by_hand
    with fails("smoke test"):
        shop.up(basic(default_ttl=1, smoke_test={"url": site.url, "attempts": 1}))
    assert active_version(fastly) == 3
    assert "Version 2 is not the active one" in shop.messages[0]


def test_a_404_that_does_not_name_the_service_is_not_absence(fastly, shop, site):
    shop.up(basic())
    token = {"customer_id": fastly.console("GET", service_path(fastly))["customer_id"], "services": []}
    hidden = {"msg": "Record not found", "detail": "Cannot find 'nil_class'"}
    replies = {"/tokens/self": Reply(200, token)}
    site.reply = lambda path: replies.get(path, Reply(404, hidden))
    shop.config["fastly:baseUrl"] = site.url
    with fails("user may have no access"):
        shop.refresh()
    assert shop.exists


def test_a_redirect_is_not_followed_with_the_token(fastly, shop, site):
    site.reply = Reply(302, None, {"Location": f"{fastly.url}/service"})
    with fails("answered 302"):
        shop.up(basic(fastly={"base_url": site.url}))
    assert fastly.calls == []


@pytest.mark.parametrize(
    ("status", "body", "message", "tries"),
    [
        (200, b"<html>Log in</html>", "is not JSON; is the base URL", 6),
        (502, b"<html>Oops</html>", "answered 502 Bad Gateway to GET /service/search\n", 6),
        (400, b'{"title": "Invalid", "detail": "No such thing"}', "Invalid: No such thing", 2),  # and the list
        (403, b"[]", "403 Forbidden to GET /service/search. Check the API token", 1),
    ],
)
def test_a_strange_reply_is_described(shop, site, status, body, message, tries):
    site.reply = Reply(status, body)
    with fails(message):
        shop.up(basic(fastly={"base_url": site.url}))
    assert len(site.requests) == tries
