"""`prune=True` removes what was added in the console."""

from fastly_blocks import LIMITER, every_kind
from fastly_programs import (
    backend,
    basic,
    both_ways,
    edit_in_console,
    fails,
    service_path,
    serving,
    smoke_test,
    snippet,
)

ADDED = [
    ("POST", "condition", {"name": "api", "type": "REQUEST", "statement": "true"}),
    ("POST", "backend", backend("hotfix", request_condition="api")),
    ("POST", "director", {"name": "pool"}),
    ("POST", "director/pool/backend/hotfix", {}),
    ("POST", "snippet", snippet("live", dynamic=1)),
    ("POST", "gzip", {"name": "text"}),
    ("POST", "dictionary", {"name": "empty"}),
    ("POST", "logging/loggly", {"name": "logs", "token": "typed-in-the-console"}),
    ("POST", "rate-limiters", LIMITER | {"client_key": ["client.ip"], "http_methods": ["GET"]}),
    ("POST", "http3", {}),
]


@both_ways
def test_what_a_refresh_finds_goes_with_the_next_up(fastly, shop):
    args = basic(prune=True, product_enablement={"brotli_compression": True})
    id = shop.up(args)["id"]
    declared = fastly.snapshot()
    edit_in_console(fastly, *ADDED)
    fastly.console("PUT", f"/enabled-products/v1/websockets/services/{id}")
    edited = fastly.snapshot()
    shop.refresh()
    said = list(shop.messages)
    assert "What it adds is removed if prune=True" in said[0]
    assert shop.preview(args)
    assert "Backend(name=hotfix)" in shop.messages[0]
    assert "typed-in-the-console" not in "".join(said + shop.messages)
    with fails("Rolled back"):
        shop.up(args | {"smoke_test": smoke_test(fastly, status=204)})
    assert fastly.snapshot() == edited
    shop.up(args)
    assert fastly.snapshot() == declared
    shop.refresh()
    assert not shop.preview(args)


def test_nothing_that_is_declared_is_pruned(fastly, shop):
    shop.up(every_kind())
    shop.up(every_kind(prune=True))
    shop.refresh()
    assert shop.messages == []
    assert not shop.preview(every_kind(prune=True))


def test_a_dictionary_with_items_is_not_pruned_until_it_may_be(fastly, shop):
    shop.up(basic(prune=True))
    number = edit_in_console(fastly, ("POST", "dictionary", {"name": "d"}))
    id = fastly.console("GET", f"{service_path(fastly)}/version/{number}/dictionary/d")["id"]
    fastly.console("PUT", f"{service_path(fastly)}/dictionary/{id}/item/k", item_value="v")
    shop.refresh()
    with fails("'d' has items, so it is not removed.*to keep it and its data, declare it in dictionaries"):
        shop.up(basic(prune=True))
    shop.up(basic(prune=True, dictionaries=[{"name": "d", "force_destroy": True}]))
    assert serving(fastly)["dictionary"]["d"]["items"] == {"k": "v"}
    shop.up(basic(prune=True))
    assert "dictionary" not in serving(fastly)


def test_what_was_found_stays_once_prune_is_off(fastly, shop):
    shop.up(basic(prune=True))
    edit_in_console(fastly, ("POST", "backend", backend("hotfix")))
    shop.refresh()
    shop.up(basic())
    assert "hotfix" in serving(fastly)["backend"]
