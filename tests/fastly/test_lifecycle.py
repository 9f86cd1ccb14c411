"""Create, update and destroy, judged by what Fastly holds afterwards."""

import re

import pytest

from fastly_programs import (
    HOST,
    S3_SECRET,
    active_version,
    backend,
    basic,
    both_ways,
    everything,
    fails,
    harness,
    service_path,
    serving,
    smoke_test,
    snippet,
    writes,
)
from pulumi_saga_fastly.testing import FastlySimulator


@both_ways
def test_every_block_reaches_fastly(fastly, shop):
    outputs = shop.up(everything())
    held = serving(fastly)
    assert fastly.snapshot()["service/shop"]["comment"] == "The shop"
    assert fastly.snapshot()["domain/new.example.com"]["service"] == "shop"
    assert (held["comment"], held["http3"], held["settings"]["general.default_ttl"]) == ("First", True, 60)
    assert list(held["domain"]) == [HOST]
    origin = held["backend"]["origin"]
    assert (origin["port"], origin["use_ssl"], origin["healthcheck"], origin["keepalive_time"]) == (443, True, "up", 0)
    assert held["condition"]["api"]["priority"] == 10
    assert held["header"]["age"]["dst"] == "http.Age"
    assert sorted(held["healthcheck"]["up"]["headers"]) == ["A: b", "C: d"]
    logs = held["logging/s3"]["logs"]
    assert (logs["secret_key"], logs["message_type"], logs["gzip_level"]) == (S3_SECRET, "classic", 0)
    assert held["snippet"]["blocklist"]["content"] == "unset req.http.One;"

    path = service_path(fastly)
    ids = {"blocklist": fastly.console("GET", f"{path}/version/1/snippet/blocklist")["id"]}
    versions = {"active_version": 1, "cloned_version": 1, "staged_version": None}
    versions |= dict.fromkeys(("acl_ids", "dictionary_ids", "ratelimiter_ids"))
    assert outputs == {"id": path.split("/")[2], "name": "shop", "dynamic_snippet_ids": ids, **versions}
    shop.destroy()
    assert fastly.snapshot() == {}


LOGS = {"name": "logs", "bucket_name": "b", "s3_iam_role": "arn:aws:iam::123456789012:role/logs"}
EDITS = {
    "a field is cleared": {"backends": [backend()]},
    "port 443 without TLS": {"backends": [backend(port=443)]},
    "limits are set": {"backends": [backend(max_use=5, ssl_client_key="key", override_host="other.example.com")]},
    "a condition changes type": {
        "conditions": [{"name": "api", "type": "CACHE", "statement": "req.is_ssl"}],
        "backends": [backend()],
    },
    "snippets change sides": {"snippets": [snippet("blocklist")], "dynamicsnippets": [snippet("geo", "restart;")]},
    "keys give way to a role": {"logging_s3s": [LOGS | {"compression_codec": "gzip"}]},
    "a gzip level": {"logging_s3s": [LOGS | {"gzip_level": 5, "file_max_bytes": 2**20}]},
    "no healthcheck headers": {"healthchecks": [{"name": "up", "host": HOST, "path": "/"}]},
    "settings": {"http3": False, "version_comment": "", "stale_if_error": True, "default_ttl": 0, "default_host": HOST},
    "names that need quoting": {"snippets": [snippet("a/b ?#%2F é"), snippet("../1")]},
    "versionless": {"name": "store", "comment": "", "versionless_domains": [{"name": "B.example.com", "comment": "b"}]},
}


@both_ways
@pytest.mark.parametrize("edit", EDITS)
def test_an_update_ends_where_a_create_would_and_so_does_the_way_back(fastly, shop, edit):
    states = [everything(**EDITS[edit]), everything()]
    created = []
    for args in states:
        shop.destroy()
        shop.up(args)
        created.append(fastly.snapshot())
    assert created[0] != created[1]
    for args, expected in zip(states, created, strict=True):
        shop.up(args)
        assert comparable(fastly.snapshot()) == comparable(expected)
        shop.refresh()
        assert shop.messages == []
        assert not shop.preview(args)


def comparable(snapshot):
    """A limit that was set and then lifted is 0, where one that was never set is null."""
    return re.sub(r"('max_use': )0", r"\1None", repr(snapshot))


def test_changing_one_of_200_children_costs_what_one_of_4_does(fastly):
    costs = []
    for count in (2, 100):
        resource = harness(fastly)
        blocks = {"name": f"shop-{count}", "domains": [], "backends": [backend(f"b{n}") for n in range(count)]}
        snippets = [snippet(f"s{n}") for n in range(count)]
        resource.up(basic(**blocks, snippets=snippets))
        fastly.calls.clear()
        resource.up(basic(**blocks, snippets=[snippet("s0", "restart;"), *snippets[1:]]))
        assert writes(fastly) == ["PUT version/1/clone", "PUT version/2/snippet/s0", "PUT version/2/activate"]
        update = len(fastly.calls)
        resource.refresh()
        costs.append((update, len(fastly.calls) - update))
    assert costs == [(7, 4), (7, 4)]


def test_preview_shows_the_plan_without_a_call(fastly, shop):
    shop.up(basic())
    fastly.calls.clear()
    assert shop.preview(basic(backends=[backend(), backend("api")], snippets=[snippet(content="restart;")], domains=[]))
    plan = {line.strip() for line in shop.messages[0].splitlines()}
    assert {
        "+ backend/api: Backend(name=api)",
        '~ snippet/geo: Snippet(name=geo) (content: "esi;" => "restart;")',
        f"- domain/{HOST}: Domain(name={HOST})",
    } <= plan
    assert not shop.preview(basic())
    assert fastly.calls == []


@both_ways
def test_an_invalid_version_is_never_activated(fastly, shop):
    broken = basic(force_destroy=False, snippets=[snippet(content="if (req.is_ssl {")])
    with fails("version 1 invalid: Syntax error"):
        shop.up(broken)
    assert (fastly.snapshot(), shop.exists) == ({}, False)
    outputs, before = shop.up(basic()), fastly.snapshot()
    with fails("snippet 'geo'"):
        shop.up(broken)
    assert (fastly.snapshot(), shop.outputs) == (before, outputs)


@pytest.mark.parametrize("option", [{"force_destroy": False}, {"force_destroy": False, "reuse": True}])
def test_a_create_that_fails_once_active_leaves_nothing_whatever_destroy_may_do(fastly, shop, option):
    with fails("answered 200, not 204"):
        shop.up(everything(smoke_test=smoke_test(fastly, status=204), **option))
    assert fastly.snapshot() == {}


@both_ways
def test_a_failed_smoke_test_puts_everything_back(fastly, shop):
    shop.up(everything())
    before = fastly.snapshot()
    bad = everything(
        name="store",
        snippets=[snippet(content="error 503;")],
        dynamicsnippets=[snippet("blocklist", "unset req.http.Two;")],
        versionless_domains=[{"name": "newer.example.com"}],
        smoke_test={"url": fastly.edge_url(HOST)},
    )
    with fails("smoke test failed: GET .* answered 503, not 200"):
        shop.up(bad)
    assert shop.waited >= 30 + 4 * 5 - 1
    assert (fastly.snapshot(), active_version(fastly)) == (before, 1)
    assert not shop.preview(everything())


def test_the_smoke_test_can_ask_for_text(fastly, shop):
    shop.up(basic(smoke_test=smoke_test(fastly, contains="shop, version 1")))
    with fails("without 'shop, version 1' in its body"):
        shop.up(basic(default_ttl=1, smoke_test=smoke_test(fastly, contains="shop, version 1")))
    assert active_version(fastly) == 1


def test_dynamic_text_changes_without_a_version_and_is_left_alone_when_not_given(fastly, shop):
    shop.up(basic(dynamicsnippets=[snippet("live")]))
    ids = shop.up(basic(dynamicsnippets=[snippet("live", "restart;")]))["dynamic_snippet_ids"]
    assert (active_version(fastly), serving(fastly)["snippet"]["live"]["content"]) == (1, "restart;")

    shop.up(basic(dynamicsnippets=[snippet("live", None)]))
    fastly.console("PUT", f"{service_path(fastly)}/snippet/{ids['live']}", content="unset req.http.Theirs;")
    shop.refresh()
    assert not shop.preview(basic(dynamicsnippets=[snippet("live", None)]))
    with fails("invalid"):
        shop.up(basic(dynamicsnippets=[snippet("live", "not vcl")]))
    assert serving(fastly)["snippet"]["live"]["content"] == "unset req.http.Theirs;"


@both_ways
def test_without_activate_changes_pile_up_in_drafts(fastly, shop):
    shop.up(basic())
    before, snippets = fastly.snapshot(), [snippet("second")]
    shop.up(basic(activate=False, snippets=snippets))
    pending = basic(activate=False, snippets=snippets, default_ttl=1)
    outputs = shop.up(pending)
    assert (fastly.snapshot(), outputs["active_version"], outputs["cloned_version"]) == (before, 1, 3)
    shop.refresh()
    assert not shop.preview(pending)

    fastly.console("PUT", f"{service_path(fastly)}/version/2/activate")
    with fails("smoke test"):
        shop.up(pending | {"activate": True, "smoke_test": smoke_test(fastly, status=204)})
    assert active_version(fastly) == 2
    assert shop.up(pending | {"activate": True})["active_version"] == 3
    assert (list(serving(fastly)["snippet"]), serving(fastly)["settings"]["general.default_ttl"]) == (["second"], 1)


def test_an_active_service_is_destroyed_only_by_force(fastly, shop):
    shop.up(everything(force_destroy=False))
    before = fastly.snapshot()
    with fails("is active, so nothing was deleted. Set force_destroy=True and run `pulumi up` first"):
        shop.destroy()
    assert fastly.snapshot() == before
    fastly.calls.clear()
    shop.up(everything())
    assert writes(fastly) == []
    shop.destroy()
    assert fastly.snapshot() == {}


def test_an_inactive_service_needs_no_force(fastly, shop):
    assert shop.up(basic(force_destroy=False, activate=False))["active_version"] is None
    shop.destroy()
    assert fastly.snapshot() == {}


def test_reuse_deactivates_and_keeps(fastly, shop):
    shop.up(basic(force_destroy=False, reuse=True))
    shop.destroy()
    assert fastly.snapshot() == {"service/shop": {"comment": "Managed by Terraform", "active": None}}


def test_a_stuck_create_is_destroyed_without_force(fastly, shop):
    fastly.inject("refuse", "/deactivate$", times=None)
    with fails("smoke test"):
        shop.up(basic(force_destroy=False, smoke_test=smoke_test(fastly, status=204)))
    assert shop.exists
    assert active_version(fastly) == 1
    fastly.heal()
    shop.destroy()
    assert fastly.snapshot() == {}


@both_ways
def test_an_omitted_name_is_made_up_once(fastly, shop):
    fastly.inject("drop", "^POST /service$")
    name = shop.up(basic(name=None))["name"]
    assert re.fullmatch("shop-[0-9a-f]{7}", name)
    shop.refresh()
    assert not shop.preview(basic(name=None))
    with fails("smoke test"):
        shop.up(basic(name="store", smoke_test=smoke_test(fastly, status=204)))
    assert shop.up(basic(name=None, default_ttl=1))["name"] == name
    assert list(fastly.snapshot()) == [f"service/{name}"]


def test_a_new_account_is_told_to_use_versionless_domains():
    with FastlySimulator(classic_domains=False) as fastly:
        shop = harness(fastly)
        with fails("pass versionless_domains instead of domains"):
            shop.up(basic())
        assert fastly.snapshot() == {}
        shop.up(basic(domains=[], versionless_domains=[{"name": HOST}], smoke_test=smoke_test(fastly)))
        assert fastly.snapshot()[f"domain/{HOST}"]["service"] == "shop"
