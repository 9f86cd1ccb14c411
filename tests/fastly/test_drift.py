"""What people do in Fastly's console, and what refresh, update and rollback make of it."""

import pytest

from fastly_programs import (
    HOST,
    active_version,
    backend,
    basic,
    both_ways,
    edit_in_console,
    everything,
    fails,
    service_path,
    serving,
    smoke_test,
    snippet,
    writes,
)


@both_ways
@pytest.mark.parametrize(
    ("edit", "repair"),
    [
        (("DELETE", "snippet/geo", {}), ["POST version/3/snippet"]),
        (("PUT", "backend/origin", {"weight": 1}), ["PUT version/3/backend/origin"]),
        (("PUT", "header/age", {"ignore_if_set": 1}), ["PUT version/3/header/age"]),
        (("PUT", "healthcheck/up", {"headers": []}), ["PUT version/3/healthcheck/up"]),
        (("PUT", "settings", {"general.default_ttl": 1}), ["PUT version/3/settings"]),
        (("DELETE", "http3", {}), ["POST version/3/http3"]),
        (
            ("PUT", "logging/s3/logs", {"secret_key": "x"}),
            ["DELETE version/3/logging/s3/logs", "POST version/3/logging/s3"],
        ),
    ],
)
def test_up_repairs_exactly_what_refresh_found(fastly, shop, edit, repair):
    shop.up(everything())
    declared = fastly.snapshot()
    edit_in_console(fastly, edit)
    shop.refresh()
    assert "Version 2 was activated outside Pulumi" in shop.messages[0]
    fastly.calls.clear()
    shop.up(everything())
    fastly.calls[:] = [call for call in fastly.calls if call.status == 200]
    assert writes(fastly) == ["PUT version/2/clone", *repair, "PUT version/3/activate"]
    assert fastly.snapshot() == declared


def test_drift_outside_versions_is_repaired_without_a_version(fastly, shop):
    ids, declared, path = shop.up(everything())["dynamic_snippet_ids"], fastly.snapshot(), service_path(fastly)
    domain = fastly.console("GET", "/domain-management/v1/domains")["data"][0]["id"]
    fastly.console("PATCH", f"/domain-management/v1/domains/{domain}", service_id=None)
    fastly.console("PUT", f"{path}/snippet/{ids['blocklist']}", content="restart;")
    fastly.console("PUT", f"{path}/version/1/deactivate")
    fastly.console("PUT", path, name="renamed", comment="edited")
    shop.refresh()
    assert shop.up(everything())["cloned_version"] == 1
    assert fastly.snapshot() == declared


@both_ways
def test_a_dynamic_snippet_removed_by_hand_comes_back_with_its_text(fastly, shop):
    shop.up(everything())
    edit_in_console(fastly, ("DELETE", "snippet/blocklist", {}))
    moved = everything(dynamicsnippets=[snippet("blocklist", "unset req.http.One;", priority=1)])
    with fails("was removed outside Pulumi. Run `pulumi refresh`"):
        shop.up(moved)
    shop.refresh()
    shop.up(moved)
    assert serving(fastly)["snippet"]["blocklist"]["content"] == "unset req.http.One;"


def test_white_space_and_masked_secrets_are_not_drift(fastly, shop):
    args = everything(snippets=[snippet(content="esi;\r\nrestart;\r\n")])
    shop.up(args)
    edit_in_console(
        fastly,
        ("PUT", "snippet/geo", {"content": "esi;\nrestart;"}),
        ("PUT", "logging/s3/logs", {"secret_key": "****"}),
    )
    shop.refresh()
    fastly.calls.clear()
    assert shop.up(args)["active_version"] == 2
    assert writes(fastly) == []
    assert not shop.preview(args)


def test_what_the_console_added_is_named_and_kept_until_it_is_adopted(fastly, shop):
    shop.up(basic())
    edit_in_console(fastly, ("POST", "backend", backend("hotfix")))
    shop.refresh()
    assert "left alone until the program declares it: backends/hotfix" in shop.messages[0]
    shop.up(basic(default_ttl=1))
    declared = basic(backends=[backend(), backend("hotfix", weight=5)])
    with fails("adopt=True"):
        shop.up(declared)
    assert serving(fastly)["backend"]["hotfix"]["weight"] == 100
    shop.up(declared | {"adopt": True})
    assert serving(fastly)["backend"]["hotfix"]["weight"] == 5


@both_ways
def test_without_a_refresh_an_update_starts_from_the_active_version_and_falls_back_to_it(fastly, shop):
    ids = shop.up(everything())["dynamic_snippet_ids"]
    fastly.console("PUT", f"{service_path(fastly)}/snippet/{ids['blocklist']}", content="unset req.http.Urgent;")
    hotfix = edit_in_console(fastly, ("POST", "snippet", snippet("hotfix")))
    before = fastly.snapshot()
    change = everything(default_ttl=1, dynamicsnippets=[snippet("blocklist")])
    with fails("smoke test"):
        shop.up(change | {"smoke_test": smoke_test(fastly, status=204)})
    assert (active_version(fastly), fastly.snapshot()) == (hotfix, before)
    shop.up(change)
    assert "Version 2 was activated outside Pulumi, and this update starts from it" in shop.messages[0]
    assert "hotfix" in serving(fastly)["snippet"]


def test_an_update_that_makes_no_version_leaves_the_consoles_active(fastly, shop):
    shop.up(basic())
    hotfix = edit_in_console(fastly)
    shop.up(basic(name="store", comment="new"))
    assert active_version(fastly, "store") == hotfix


@pytest.mark.parametrize("active_again", [False, True])
def test_a_rollback_trusts_what_it_saw_over_the_last_refresh(fastly, shop, active_again):
    shop.up(basic())
    fastly.console("PUT", f"{service_path(fastly)}/version/1/deactivate")
    shop.refresh()
    if active_again:
        fastly.console("PUT", f"{service_path(fastly)}/version/1/activate")
    with fails("smoke test"):
        shop.up(basic(smoke_test=smoke_test(fastly, status=204)))
    assert active_version(fastly) == (1 if active_again else None)


def delete_by_hand(fastly):
    path = service_path(fastly)
    fastly.console("PUT", f"{path}/version/{active_version(fastly)}/deactivate")
    fastly.console("DELETE", path)


@both_ways
def test_a_service_deleted_by_hand_leaves_state(fastly, shop):
    for finish in (shop.refresh, shop.destroy):
        shop.up(basic(smoke_test=smoke_test(fastly)))
        delete_by_hand(fastly)
        with fails("has been deleted. Run `pulumi refresh`"):
            shop.up(basic(default_ttl=1))
        finish()
        assert not shop.exists


@both_ways
def test_a_versionless_domain_outlives_its_service_and_joins_the_next(fastly, shop):
    shop.up(everything())
    declared = fastly.snapshot()
    delete_by_hand(fastly)
    shop.refresh()
    with fails("Rolled back"):
        shop.up(everything(smoke_test=smoke_test(fastly, status=204)))
    assert list(fastly.snapshot()) == ["domain/new.example.com"]
    shop.up(everything())
    assert fastly.snapshot() == declared


def test_a_domain_moved_to_another_service_is_neither_taken_back_nor_deleted(fastly, shop):
    args = basic(domains=[], versionless_domains=[{"name": HOST}])
    shop.up(args)
    other = fastly.console("POST", "/service", name="other")["id"]
    domain = fastly.console("GET", "/domain-management/v1/domains")["data"][0]["id"]
    fastly.console("PATCH", f"/domain-management/v1/domains/{domain}", service_id=other)
    shop.refresh()
    with fails("is serving the Fastly service 'other'"):
        shop.up(args)
    shop.destroy()
    assert fastly.snapshot()[f"domain/{HOST}"]["service"] == "other"


def test_versionless_domains_are_read_a_page_at_a_time(fastly, shop):
    args = basic(versionless_domains=[{"name": f"{n}.example.com"} for n in range(101)])
    shop.up(args)
    fastly.calls.clear()
    shop.refresh()
    assert sum("domain-management" in call.path for call in fastly.calls) == 2
    assert not shop.preview(args)
