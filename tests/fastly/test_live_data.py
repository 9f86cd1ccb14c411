"""Products, dictionary items and ACL entries: what is live at once, and needs its own way back."""

import pytest

from fastly_blocks import PRODUCTS
from fastly_programs import active_version, basic, edit_in_console, fails, service_path, serving, smoke_test, writes
from pulumi_saga.testing import KilledError


def products(fastly):
    return fastly.snapshot()["service/shop"].get("products", {})


def product_path(fastly, name):
    return f"/enabled-products/v1/{name}/services/{service_path(fastly).split('/')[2]}"


def with_items(items, **changes):
    return basic(**{"dictionaries": [{"name": "d"}], "dictionary_items": {"d": items}} | changes)


def items(fastly):
    return serving(fastly)["dictionary"]["d"]["items"]


def put_item(fastly, shop, key, value):
    path = f"{service_path(fastly)}/dictionary/{shop.outputs['dictionary_ids']['d']}/item/{key}"
    fastly.console("PUT", path, item_value=value)


def test_products_change_without_a_version_and_are_rolled_back(fastly, shop):
    shop.up(basic(product_enablement=PRODUCTS))
    assert products(fastly)["ngwaf"] == {"workspace_id": "w1", "traffic_ramp": 45}
    assert products(fastly)["bot_management"] == {"contentguard": "on"}
    fastly.console("PUT", product_path(fastly, "origin_inspector"))
    before = fastly.snapshot()
    ddos = {"ddos_protection": {"enabled": True, "mode": "log"}, "ngwaf": PRODUCTS["ngwaf"] | {"enabled": False}}
    changed = basic(product_enablement=ddos | {"websockets": True, "origin_inspector": True})
    with fails("Rolled back"):
        shop.up(changed | {"smoke_test": smoke_test(fastly, status=204)})
    assert fastly.snapshot() == before
    shop.up(changed)
    assert products(fastly) == {"ddos_protection": {"mode": "log"}, "origin_inspector": {}, "websockets": {}}
    assert active_version(fastly) == 1


def test_a_product_that_the_account_lacks_takes_the_others_back(fastly, shop):
    shop.up(basic())
    fastly.withhold_product("websockets")
    with fails("(?s)product/websockets.*not entitled.*Rolled back"):
        shop.up(basic(product_enablement={"brotli_compression": True, "websockets": True}))
    assert products(fastly) == {}


def test_drift_in_products_is_repaired(fastly, shop):
    args = basic(product_enablement=PRODUCTS, image_optimizer_default_settings={"webp": True})
    shop.up(args)
    declared = fastly.snapshot()
    for name in ("bot_management", "image_optimizer"):
        fastly.console("DELETE", product_path(fastly, name))
    fastly.console("PATCH", f"{product_path(fastly, 'ddos_protection')}/configuration", mode="off")
    shop.refresh()
    shop.up(args)
    assert fastly.snapshot() == declared


def test_items_go_in_batches_and_other_keys_are_left_alone(fastly, shop):
    many = {f"key{n}": "a" for n in range(1200)}
    shop.up(with_items(many))
    assert sum(write.endswith("/items") for write in writes(fastly)) == 2
    put_item(fastly, shop, "theirs", "kept")
    put_item(fastly, shop, "key7", "edited")
    shop.refresh()
    fastly.calls.clear()
    shop.up(with_items(many))
    assert (items(fastly), len(writes(fastly))) == (many | {"theirs": "kept"}, 1)

    shop.up(with_items({"key1": "b", "new": "c"}))
    assert items(fastly) == {"key1": "b", "new": "c", "theirs": "kept"}
    shop.up(with_items({}))
    assert (items(fastly), active_version(fastly)) == ({"theirs": "kept"}, 1)


@pytest.mark.parametrize("more", [{}, {"new": "b"}])
def test_a_refused_second_batch_takes_the_first_back(fastly, shop, more):
    many = {f"key{n}": "a" for n in range(1001)}
    shop.up(with_items(many))
    fastly.inject("refuse", "^PATCH .*/items$", skip=1, times=2)
    with fails("Rolled back"):
        shop.up(with_items(dict.fromkeys(many, "b") | more))
    assert items(fastly) == many


def test_after_a_kill_a_rollback_restores_an_item_that_was_somebody_elses(fastly, shop):
    shop.up(with_items({"ours": "1", "dropped": "2"}))
    put_item(fastly, shop, "theirs", "precious")
    before = fastly.snapshot()
    bad = with_items({"ours": "3", "theirs": "4", "new": "5"}, smoke_test=smoke_test(fastly, status=204))
    shop.kill_at("do", "smoke_test")
    with pytest.raises(KilledError):
        shop.up(bad)
    assert items(fastly) == {"ours": "3", "theirs": "4", "new": "5", "dropped": "2"}
    with fails("smoke test failed"):
        shop.up(bad)
    assert fastly.snapshot() == before


def test_acl_entries_are_added_changed_removed_and_rolled_back(fastly, shop):
    def with_entries(*entries):
        return basic(acls=[{"name": "a"}], acl_entries={"a": list(entries)})

    shop.up(with_entries({"ip": "192.0.2.0", "subnet": 24}, {"ip": "192.0.2.1"}))
    path = f"{service_path(fastly)}/acl/{shop.outputs['acl_ids']['a']}/entry"
    fastly.console("POST", path, ip="2001:DB8:0::1", subnet=128, comment="Theirs")
    before = fastly.snapshot()
    changed = with_entries({"ip": "192.0.2.1", "negated": True}, {"ip": "2001:db8::1"}, {"ip": "0.0.0.0", "subnet": 0})
    with fails("Rolled back"):
        shop.up(changed | {"smoke_test": smoke_test(fastly, status=204)})
    assert fastly.snapshot() == before
    shop.up(changed)
    assert [tuple(entry.values()) for entry in serving(fastly)["acl"]["a"]["entries"]] == [
        ("0.0.0.0", 0, False, ""),
        ("192.0.2.1", None, True, ""),
        ("2001:DB8:0::1", 128, False, ""),
    ]
    shop.refresh()
    assert not shop.preview(changed)


@pytest.mark.parametrize(
    ("argument", "block", "data", "why"),
    [
        ("dictionaries", {}, {"dictionary_items": {"d": {"k": "v"}}}, "has items"),
        ("dictionaries", {"write_only": True}, {}, "is write_only and may have items"),
        ("acls", {}, {"acl_entries": {"d": [{"ip": "::1"}]}}, "has entries"),
    ],
)
def test_what_holds_data_is_removed_only_by_its_force_destroy(fastly, shop, argument, block, data, why):
    shop.up(basic(**{argument: [{"name": "d", **block}, {"name": "empty"}]}, **data))
    before = fastly.snapshot()
    for blocks in ([], [{"name": "renamed", "force_destroy": True}]):
        with fails(f"'d' {why}, so it is not removed. Keep it in {argument} with force_destroy=True"):
            shop.up(basic(**{argument: blocks}))
        assert fastly.snapshot() == before
    fastly.calls.clear()
    shop.up(basic(**{argument: [{"name": "d", **block, "force_destroy": True}, {"name": "empty"}]}, **data))
    assert writes(fastly) == []
    shop.up(basic())
    assert not serving(fastly).keys() & {"acl", "dictionary"}


def test_a_change_of_write_only_is_guarded_too_and_can_be_rolled_back(fastly, shop):
    shop.up(with_items({"k": "v"}))
    before, private = fastly.snapshot(), basic(dictionaries=[{"name": "d", "write_only": True}])
    with fails("has items"):
        shop.up(private)
    shop.up(with_items({"k": "v"}, dictionaries=[{"name": "d", "force_destroy": True}]))
    with fails("Rolled back"):
        shop.up(private | {"smoke_test": smoke_test(fastly, status=204)})
    assert fastly.snapshot() == before
    shop.up(private)
    assert serving(fastly)["dictionary"]["d"] == {"name": "d", "write_only": True, "items": {}}


def test_a_dictionary_removed_by_hand_comes_back_with_its_items(fastly, shop):
    shop.up(with_items({"k": "v"}))
    edit_in_console(fastly, ("DELETE", "dictionary/d", {}))
    shop.refresh()
    shop.up(with_items({"k": "v"}))
    assert items(fastly) == {"k": "v"}
