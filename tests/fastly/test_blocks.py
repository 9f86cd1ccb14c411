"""Every kind of block, through its whole life."""

import pytest

from fastly_blocks import KEY, LIMITER, LOGGING, REAL_SHAPES, every_kind, logs, vcl
from fastly_programs import (
    HOST,
    active_version,
    backend,
    basic,
    both_ways,
    config,
    edit_in_console,
    fails,
    harness,
    service_path,
    serving,
    smoke_test,
    snippet,
    writes,
)
from pulumi_saga import Arg, Args, ListArg, Saga, arg
from pulumi_saga.testing import Harness
from pulumi_saga_fastly import ServiceVcl, ServiceVclArgs


def has_no_drift(shop, args):
    shop.refresh()
    return shop.messages == [] and not shop.preview(args)


@pytest.mark.parametrize("shape", REAL_SHAPES)
def test_a_real_shape_lives_a_whole_life(fastly, shop, shape):
    first = shape()
    shop.up(first)
    created = fastly.snapshot()
    assert has_no_drift(shop, first)

    second = first | {
        "logging_s3s": [first["logging_s3s"][0] | {"period": 300}],
        "gzips": [{"name": "json", "extensions": ["json"]}],
        "product_enablement": first.get("product_enablement", {}) | {"websockets": True},
        "dictionaries": [*first.get("dictionaries", []), {"name": "flags"}],
        "dictionary_items": {name: {"added": "1"} for name in [*first.get("dictionary_items", {}), "flags"]},
    }
    with fails("(?s)smoke test failed.*Rolled back"):
        shop.up(second | {"smoke_test": smoke_test(fastly, status=204)})
    assert (fastly.snapshot(), active_version(fastly)) == (created, 1)

    shop.up(second)
    updated = fastly.snapshot()
    assert has_no_drift(shop, second)
    shop.destroy()
    assert fastly.snapshot() == {}
    shop.up(second)
    assert fastly.snapshot() == updated != created


@both_ways
def test_every_kind_reaches_fastly_and_leaves_it(fastly, shop):
    outputs = shop.up(every_kind())
    held = serving(fastly)
    assert sum(kind.startswith("logging/") and list(held[kind]) == ["logs"] for kind in held) == len(LOGGING) == 28
    assert held["logging/bigquery"]["logs"]["user"] == "l@example.com"
    assert held["director"]["pool"]["backends"] == ["origin"]
    assert [held["vcl"][name]["main"] for name in ("main", "library")] == [True, False]
    assert (held["cache_settings"]["brief"]["ttl"], held["cache_settings"]["brief"]["stale_ttl"]) == (0, None)
    assert held["rate-limiters"]["logins"]["http_methods"] == ["POST", "PUT"]
    assert held["rate-limiters"]["logins"]["response"] == LIMITER["response"]
    assert held["image_optimizer_default_settings"]["webp"]
    for output, path in {"acl_ids": "acl", "dictionary_ids": "dictionary", "ratelimiter_ids": "rate-limiters"}.items():
        listed = fastly.console("GET", f"{service_path(fastly)}/version/1/{path}")
        assert outputs[output] == {block["name"]: block["id"] for block in listed} != {}
    assert has_no_drift(shop, every_kind())

    shop.up(basic())
    emptied = fastly.snapshot()
    shop.destroy()
    shop.up(basic(backends=[backend(keepalive_time=None)]))
    assert emptied == fastly.snapshot()


POOL = {"backends": [backend(), backend("b"), backend("c")]}
CHANGES = {
    "director": (
        {**POOL, "directors": [{"name": "d", "backends": ["origin", "b"]}]},
        {"backends": ["b", "c"], "type": 3},
    ),
    "gzip": ({"gzips": [{"name": "g", "extensions": ["css"]}]}, {"extensions": ["js", "css"]}),
    "gzip list left out": ({"gzips": [{"name": "g", "extensions": ["css"]}]}, {"extensions": []}),
    "cache setting": ({"cache_settings": [{"name": "c", "ttl": 5, "action": "pass"}]}, {"ttl": None, "action": ""}),
    "request setting": ({"request_settings": [{"name": "r", "force_ssl": True, "xff": "leave"}]}, {"xff": "clear"}),
    "response object": ({"response_objects": [{"name": "r", "content": "a"}]}, {"content": "b", "status": 404}),
    "vcl": ({"vcls": [vcl()]}, {"content": "sub vcl_recv { restart; }"}),
    "rate limiter": ({"rate_limiters": [LIMITER]}, {"action": "log_only", "logger_type": "s3", "response": None}),
    "logging": (logs("logging_https", gzip_level=5), {"gzip_level": -1, "compression_codec": "zstd"}),
    "log format": (logs("logging_datadogs", format="%h"), {"format": ""}),
    "dictionary": ({"dictionaries": [{"name": "d"}]}, {"write_only": True}),
}


@pytest.mark.parametrize("kind", CHANGES)
def test_one_changed_child_takes_at_most_6_writes_and_ends_as_a_create_would(fastly, shop, kind):
    blocks, change = CHANGES[kind]
    argument = list(blocks)[-1]
    changed = basic(**blocks | {argument: [blocks[argument][0] | change]})
    shop.up(changed)
    expected = fastly.snapshot()
    shop.destroy()
    shop.up(basic(**blocks))
    assert fastly.snapshot() != expected
    fastly.calls.clear()
    shop.up(changed)
    assert 3 <= len(writes(fastly)) <= 6
    assert fastly.snapshot() == expected


@pytest.mark.parametrize("order", [1, -1])
def test_another_file_becomes_the_main_one(fastly, shop, order):
    shop.up(basic(vcls=[vcl("a"), vcl("b", main=False)]))
    shop.up(basic(vcls=[vcl("a", main=False), vcl("b")][::order]))
    assert {name: file["main"] for name, file in serving(fastly)["vcl"].items()} == {"a": False, "b": True}
    shop.up(basic(vcls=[vcl("c")]))
    assert {name: file["main"] for name, file in serving(fastly)["vcl"].items()} == {"c": True}


def test_what_the_program_never_gave_outlasts_an_update(fastly, shop):
    shop.up(basic(**logs("logging_datadogs")))
    edits = [("PUT", "logging/datadog/logs", {"format": "%h"}), ("PUT", "backend/origin", {"keepalive_time": 9})]
    edit_in_console(fastly, *edits)
    shop.up(basic(backends=[backend(weight=5)], **logs("logging_datadogs", token="rotated")))
    origin, datadog = serving(fastly)["backend"]["origin"], serving(fastly)["logging/datadog"]["logs"]
    assert (origin["weight"], origin["keepalive_time"], datadog["token"], datadog["format"]) == (5, 9, "rotated", "%h")


def test_a_lost_reply_does_not_clear_what_fastly_filled_in(fastly, shop):
    fastly.inject("drop", "^POST .*/gzip$")
    shop.up(basic(gzips=[{"name": "g"}]))
    assert "css" in serving(fastly)["gzip"]["g"]["extensions"]


def test_a_log_secret_stays_out_of_plans_and_drift(fastly, shop):
    shop.up(basic(**logs("logging_splunks")))
    edit_in_console(fastly, ("PUT", "logging/splunk/logs", {"token": "typed-in-the-console"}))
    shop.refresh()
    said = list(shop.messages)
    assert shop.preview(basic(**logs("logging_splunks")))
    text = "\n".join(said + shop.messages)
    assert "secrets.token: [secret] => [secret]" in text
    assert KEY not in text
    assert "typed-in-the-console" not in text


def test_every_kind_is_imported(fastly, shop):
    id = harness(fastly, name="elsewhere").up(every_kind())["id"]
    before = fastly.snapshot()
    fastly.calls.clear()
    args = shop.import_(id)
    assert set(every_kind()) - set(args) == {"acl_entries", "dictionary_items", "force_destroy"}
    assert args["product_enablement"].items() >= every_kind()["product_enablement"].items()
    assert has_no_drift(shop, args)
    assert writes(fastly) == []

    shop.up(args | {"force_destroy": True})
    shop.destroy()
    live_data = {name: every_kind()[name] for name in ("acl_entries", "dictionary_items", "dynamicsnippets")}
    shop.up(args | live_data)
    after = fastly.snapshot()
    for snapshot in (before, after):
        snapshot["service/shop"]["active"]["healthcheck"]["up"]["headers"].sort()
    assert after == before


@both_ways
def test_a_staged_version_leaves_production_alone(fastly, shop):
    shop.up(basic())
    live, staged = serving(fastly), basic(activate=False, stage=True, default_ttl=1)
    outputs = shop.up(staged)
    assert (outputs["active_version"], outputs["staged_version"], serving(fastly)) == (1, 2, live)
    assert fastly.snapshot()["service/shop"]["staged"]["settings"]["general.default_ttl"] == 1
    assert has_no_drift(shop, staged)

    before = fastly.snapshot()
    with fails("Rolled back"):
        shop.up(basic(stage=True, default_ttl=2, smoke_test=smoke_test(fastly, status=204)))
    assert fastly.snapshot() == before
    assert shop.up(staged | {"activate": True})["active_version"] == 2
    shop.destroy()
    assert fastly.snapshot() == {}


class OwnGzip(Args):
    level: Arg[int]


class OlderArgs(ServiceVclArgs):
    gzips: ListArg[OwnGzip] = arg(default=[])
    prune: Arg[bool] = arg(default=False)


class Older(ServiceVcl):
    @classmethod
    def steps(cls, saga: Saga, args: OlderArgs):
        return super().steps(saga, args) | {"name": f"level {args.gzips[0].level}"}


def test_a_subclass_keeps_its_own_meaning_of_an_argument(fastly):
    older, args = Harness(Older, config=config(fastly)), basic(gzips=[{"level": 3}], prune=True)
    assert older.up(args)["name"] == "level 3"
    edit_in_console(fastly, ("POST", "snippet", snippet("hotfix")))
    older.refresh()
    older.up(args)
    assert (list(serving(fastly)["snippet"]), "gzip" in serving(fastly)) == (["geo", "hotfix"], False)


@both_ways
def test_a_name_moves_between_the_kinds_of_domain_with_no_gap(fastly, shop):
    classic, versionless = basic(), basic(domains=[], versionless_domains=[{"name": HOST}])
    shop.up(classic)
    statuses = fastly.watch(HOST)
    with fails("Rolled back"):
        shop.up(versionless | {"smoke_test": smoke_test(fastly, status=204)})
    shop.up(versionless)
    assert (serving(fastly)["domain"], fastly.snapshot()[f"domain/{HOST}"]["service"]) == ({}, "shop")
    shop.up(classic)
    assert set(statuses) == {200}


def test_a_domain_under_a_tls_subscription_is_unlinked(fastly, shop):
    shop.up(basic(versionless_domains=[{"name": "a.example.com"}, {"name": "b.example.com"}]))
    fastly.add_tls_subscription("a.example.com")
    fastly.add_tls_subscription("b.example.com")
    shop.up(basic(versionless_domains=[{"name": "b.example.com"}]))
    assert "a.example.com is under a TLS subscription, so it is unlinked" in "".join(shop.messages)
    shop.destroy()
    assert {key: domain["service"] for key, domain in fastly.snapshot().items()} == {
        "domain/a.example.com": None,
        "domain/b.example.com": None,
    }
