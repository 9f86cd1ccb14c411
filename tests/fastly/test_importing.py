"""A service is imported by its id, as it is, and nothing of it is lost afterwards."""

import pytest

from fastly_programs import (
    S3_SECRET,
    active_version,
    backend,
    basic,
    both_ways,
    edit_in_console,
    everything,
    fails,
    harness,
    serving,
    smoke_test,
    snippet,
    writes,
)
from pulumi_saga.testing import KilledError


def made_elsewhere(fastly, args):
    id = harness(fastly, name="elsewhere").up(args)["id"]
    fastly.calls.clear()
    return id


def made_by_hand(fastly, *children, name="shop"):
    id = fastly.console("POST", "/service", name=name)["id"]
    for kind, fields in children:
        fastly.console("POST", f"/service/{id}/version/1/{kind}", **fields)
    return id


@both_ways
def test_every_block_is_read_and_the_service_lives_on(fastly, shop):
    id = made_elsewhere(fastly, everything())
    before = fastly.snapshot()
    args = shop.import_(id)
    assert shop.messages == []
    expected = everything(dynamicsnippets=[{"name": "blocklist", "type": "recv"}])
    expected["healthchecks"][0]["headers"] = ["C: d", "A: b"]  # as Fastly spells them
    del expected["force_destroy"]
    assert args == expected
    assert (shop.outputs["id"], shop.outputs["active_version"]) == (id, active_version(fastly))
    assert not shop.preview(args)
    shop.refresh()
    assert not shop.preview(args)
    assert writes(fastly) == []

    with fails("smoke test failed") as caught:
        shop.up(args | {"default_ttl": 5, "smoke_test": smoke_test(fastly, status=418)})
    assert S3_SECRET not in str(caught.value)
    assert fastly.snapshot() == before
    with fails("is active, so nothing was deleted"):
        shop.destroy()
    shop.up(args | {"default_ttl": 5, "force_destroy": True})
    assert serving(fastly)["settings"]["general.default_ttl"] == 5
    assert serving(fastly)["snippet"] == before["service/shop"]["active"]["snippet"]
    shop.destroy()
    assert fastly.snapshot() == {}


def test_a_service_that_was_never_active_is_imported_from_its_draft(fastly, shop):
    logs = {"name": "logs", "bucket_name": "b", "iam_role": "arn:aws:iam::1:role/r", "compression_codec": "gzip"}
    id = made_by_hand(fastly, ("backend", backend("a/b ?#")), ("logging/s3", logs))
    args = shop.import_(id)
    assert (args["activate"], args["comment"], args["backends"]) == (False, "", [backend("a/b ?#")])
    assert (shop.outputs["active_version"], shop.outputs["cloned_version"]) == (None, 1)
    assert not shop.preview(args)
    shop.up(args | {"activate": True, "domains": [{"name": "shop.example.com"}]})
    assert list(serving(fastly)["backend"]) == ["a/b ?#"]


def test_what_has_no_argument_survives_updates(fastly, shop):
    id = made_elsewhere(fastly, basic())
    number = edit_in_console(
        fastly, ("POST", "gzip", {"name": "text", "extensions": "css"}), ("PUT", "backend/origin", {"comment": "Mine"})
    )
    later = fastly.console("PUT", f"/service/{id}/version/{number}/clone")["number"]
    fastly.console("POST", f"/service/{id}/version/{later}/snippet", **snippet("unfinished"))
    args = shop.import_(id)
    assert args["gzips"][0]["extensions"] == ["css"]
    assert f"The later version {later} is left as it is" in shop.messages[0]
    shop.up(args | {"backends": [backend(weight=5)]})
    held = serving(fastly)
    assert held["gzip"]["text"]["extensions"] == "css"
    assert (held["backend"]["origin"]["weight"], held["backend"]["origin"]["comment"]) == (5, "Mine")
    assert list(held["snippet"]) == ["geo"]


@pytest.mark.parametrize("fastly", ["quirky"], indirect=True)
def test_the_id_chooses_among_namesakes(fastly, shop):
    first, second = made_by_hand(fastly), made_by_hand(fastly)
    shop.import_(second)
    shop.destroy()
    assert [service["id"] for service in fastly.console("GET", "/service")] == [first]


@pytest.mark.parametrize(
    ("kind", "fields", "words"),
    [
        ("logging/s3", {"name": "logs", "bucket_name": "b", "access_key": "A", "secret_key": "***"}, "s3_secret_key"),
        ("logging/s3", {"name": "logs", "bucket_name": "b"}, "s3_access_key and s3_secret_key"),
        ("backend", backend(ssl_client_cert="a certificate"), "ssl_client_key"),
    ],
)
def test_a_secret_that_fastly_hides_is_refused(fastly, shop, kind, fields, words):
    with fails(f"does not show {words} of {kind} .* adopt=True"):
        shop.import_(made_by_hand(fastly, (kind, fields)))


def test_an_id_that_names_no_delivery_service(fastly, shop):
    for id in ("..", "a/version/1", "a?b", "a%2Fb", "é"):
        with fails("only letters and digits"):
            shop.import_(id)
    assert fastly.calls == []
    deleted = made_by_hand(fastly)
    fastly.console("DELETE", f"/service/{deleted}")
    for id in ("shop", deleted):
        with fails(f"no service with the id {id}"):
            shop.import_(id)
    with fails("is a Compute service"):
        shop.import_(fastly.console("POST", "/service", name="code", type="wasm")["id"])


def test_a_service_whose_create_is_unfinished_is_another_resources(fastly, shop):
    other = harness(fastly, name="other")
    other.kill_at("do", "validation")
    with pytest.raises(KilledError):
        other.up(basic())
    with fails("has the ownership mark of another resource"):
        shop.import_(fastly.console("GET", "/service")[0]["id"])
