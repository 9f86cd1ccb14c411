"""A version that is not active, or no longer is, must not cost the service a hotfix, its data or a domain."""

import pytest

from fastly_programs import (
    HOST,
    active_version,
    backend,
    basic,
    both_ways,
    edit_in_console,
    fails,
    service_path,
    serving,
    smoke_test,
    writes,
)
from pulumi_saga.testing import KilledError

HOTFIX = ("POST", "backend", backend("hotfix"))


def ttl(fastly):
    return serving(fastly)["settings"]["general.default_ttl"]


@both_ways
@pytest.mark.parametrize("stage", [False, True])
@pytest.mark.parametrize("edit", [{}, {"stale_if_error": True}])
def test_a_promotion_does_not_drop_a_hotfix(fastly, shop, stage, edit):
    shop.up(basic())
    shop.up(basic(default_ttl=9, activate=False, stage=stage))
    edit_in_console(fastly, HOTFIX)
    fastly.calls.clear()
    with fails("Version 3 was activated outside Pulumi, and version 2 lacks its changes. Run `pulumi refresh`"):
        shop.up(basic(default_ttl=9, **edit))
    assert writes(fastly) == []
    shop.refresh()
    assert "in place of" not in shop.messages[0]
    shop.up(basic(default_ttl=9, **edit))
    assert (ttl(fastly), set(serving(fastly)["backend"])) == (9, {"origin", "hotfix"})


def test_a_hotfix_with_a_lower_number_is_noticed_too(fastly, shop):
    shop.up(basic())
    hotfix = f"{service_path(fastly)}/version/2"
    fastly.console("PUT", f"{service_path(fastly)}/version/1/clone")
    fastly.console("POST", f"{hotfix}/backend", **backend("hotfix"))
    shop.up(basic(default_ttl=9, activate=False))
    fastly.console("PUT", f"{hotfix}/activate")
    with fails("version 3 lacks its changes"):
        shop.up(basic(default_ttl=9))
    shop.refresh()
    shop.up(basic(default_ttl=9))
    assert (ttl(fastly), set(serving(fastly)["backend"])) == (9, {"origin", "hotfix"})


def test_a_hotfix_after_a_kill_is_not_dropped(fastly, shop):
    shop.up(basic())
    shop.kill_at("do", "validation")
    with pytest.raises(KilledError):
        shop.up(basic(default_ttl=9))
    edit_in_console(fastly, HOTFIX)
    shop.up(basic(default_ttl=9))
    assert (ttl(fastly), set(serving(fastly)["backend"])) == (9, {"origin", "hotfix"})


def with_data(**fields):
    return basic(
        dictionaries=[{"name": "d", **fields}],
        dictionary_items={"d": {"a": "1"}},
        dynamicsnippets=[{"name": "live", "type": "recv"}],
    )


def lose_data(fastly, shop, **options):
    """Version 2 has data that an application wrote, and the active version 3 descends from version 1."""
    shop.up(basic())
    outputs, path = shop.up(with_data() | options), service_path(fastly)
    fastly.console("PUT", f"{path}/dictionary/{outputs['dictionary_ids']['d']}/item/app", item_value="x")
    fastly.console("PUT", f"{path}/snippet/{outputs['dynamic_snippet_ids']['live']}", content="esi;")
    if active_version(fastly) != 1:
        fastly.console("PUT", f"{path}/version/1/activate")
    edit_in_console(fastly, HOTFIX)


@both_ways
@pytest.mark.parametrize("options", [{}, {"activate": False, "stage": True}])
def test_data_that_the_active_version_lacks_is_not_replaced_and_can_be_had_back(fastly, shop, options):
    lose_data(fastly, shop, **options)
    before = fastly.snapshot()
    shop.refresh()
    for block in ("dictionary/d", "snippet/live"):
        assert any(f"lacks {block}" in said and "Version 2 still has it" in said for said in shop.messages)
    shop.refresh()
    with fails("'d' of version 2 has items.*activate version 2.*adopt=True.*force_destroy=True"):
        shop.up(with_data())
    assert fastly.snapshot() == before
    fastly.console("PUT", f"{service_path(fastly)}/version/2/activate")
    shop.refresh()
    shop.up(with_data() | {"adopt": True})
    assert serving(fastly)["dictionary"]["d"]["items"] == {"a": "1", "app": "x"}
    assert serving(fastly)["snippet"]["live"]["content"] == "esi;"


def test_lost_data_is_remembered_past_an_update_and_given_up_by_force(fastly, shop):
    lose_data(fastly, shop)
    shop.up(with_data() | {"default_ttl": 1})
    assert any("lacks dictionary/d" in said for said in shop.messages)
    shop.refresh()
    with fails("'d' of version 2 has items"):
        shop.up(with_data())
    shop.up(with_data(force_destroy=True))
    assert any("'live' is created again" in said and "Version 2 still has" in said for said in shop.messages)
    assert serving(fastly)["dictionary"]["d"]["items"] == {"a": "1"}
    shop.up(with_data() | {"default_ttl": 2})
    assert shop.messages == []


@pytest.mark.parametrize("has_entries", [False, True])
def test_a_lost_acl_is_made_again_only_if_it_was_empty(fastly, shop, has_entries):
    args = basic(acls=[{"name": "office"}])
    id = shop.up(args)["acl_ids"]["office"]
    if has_entries:
        fastly.console("POST", f"{service_path(fastly)}/acl/{id}/entry", ip="192.0.2.1")
    edit_in_console(fastly, ("DELETE", "acl/office", {}))
    shop.refresh()
    if has_entries:
        with fails("'office' of version 1 has entries"):
            shop.up(args)
    else:
        shop.up(args)
    assert ("acl" in serving(fastly)) is not has_entries


@both_ways
def test_a_versionless_domain_stays_until_the_classic_one_is_live(fastly, shop):
    linked, staged = [{"name": HOST}], basic(activate=False, stage=True)
    shop.up(basic(domains=[], versionless_domains=linked))
    before, statuses = fastly.snapshot(), fastly.watch(HOST)
    with fails("would take the site down"):
        shop.up(staged)
    assert fastly.snapshot() == before
    shop.up(staged | {"versionless_domains": linked})
    with fails("would take the site down"):
        shop.up(staged)
    shop.up(basic())
    assert (set(statuses), list(fastly.snapshot())) == ({200}, ["service/shop"])


@pytest.mark.parametrize("succeeds", [False, True])
def test_an_edited_update_after_a_kill_just_after_activation(fastly, shop, succeeds):
    shop.up(basic())
    shop.kill_at("do", "activation", after=True)
    with pytest.raises(KilledError):
        shop.up(basic(default_ttl=1))
    if succeeds:
        shop.up(basic(default_ttl=2))
    else:
        with fails("Rolled back"):
            shop.up(basic(default_ttl=2, smoke_test=smoke_test(fastly, status=204)))
    assert active_version(fastly) == (3 if succeeds else 1)
    assert "is not the active one" not in "".join(shop.messages)
