"""Other people's services are left alone unless adopted, and a service out of reach is never taken for gone."""

import pytest

from fastly_programs import (
    HOST,
    active_version,
    backend,
    basic,
    both_ways,
    everything,
    fails,
    serving,
    smoke_test,
    snippet,
    writes,
)

DOMAINS = "/domain-management/v1/domains"


def strangers_service(fastly, name="shop", active=True):
    service = fastly.console("POST", "/service", name=name, comment="Theirs")["id"]
    version = f"/service/{service}/version/1"
    fastly.console("POST", f"{version}/backend", **backend(weight=7))
    fastly.console("POST", f"{version}/backend", **backend("undeclared"))
    fastly.console("POST", f"{version}/snippet", **snippet("blocklist", "restart;", dynamic=1))
    if active:
        fastly.console("PUT", f"{version}/activate")
    return service


@both_ways
def test_a_name_clash_changes_nothing(fastly, shop):
    strangers_service(fastly)
    with fails("already exists .* adopt=True"):
        shop.up(basic())
    assert writes(fastly) == []


@both_ways
def test_a_name_that_differs_in_case_is_another_service(fastly, shop):
    strangers_service(fastly, "Shop")
    before = fastly.snapshot()
    fastly.inject("drop", "^POST /service$")
    shop.up(basic(adopt=True))
    assert list(fastly.snapshot()) == ["service/Shop", "service/shop"]
    shop.destroy()
    assert fastly.snapshot() == before


@pytest.mark.parametrize("fastly", ["quirky"], indirect=True)
def test_adoption_does_not_guess_between_namesakes(fastly, shop):
    strangers_service(fastly)
    for number in range(100):
        fastly.console("POST", "/service", name=f"filler-{number}")
    strangers_service(fastly)
    with fails("2 Fastly services are named 'shop'"):
        shop.up(basic(adopt=True))
    assert writes(fastly) == []


def test_a_compute_service_is_not_adopted(fastly, shop):
    fastly.console("POST", "/service", name="shop", type="wasm")
    with fails("belongs to a Compute service"):
        shop.up(basic(adopt=True))


@both_ways
@pytest.mark.parametrize("active", [True, False])
def test_adoption_gives_everything_back_on_failure_and_takes_over_on_success(fastly, shop, active):
    service = strangers_service(fastly, active=active)
    fastly.console("POST", DOMAINS, fqdn="new.example.com", description="Theirs")
    before, first = fastly.snapshot(), fastly.console("GET", f"/service/{service}/details", version="1")["version"]
    with fails("smoke test"):
        shop.up(everything(adopt=True, smoke_test=smoke_test(fastly, status=204)))
    assert (fastly.snapshot(), shop.exists) == (before, False)
    assert fastly.console("GET", f"/service/{service}/details", version="1")["version"] == first

    assert shop.up(everything(adopt=True))["id"] == service
    backends = serving(fastly)["backend"]
    assert (sorted(backends), backends["origin"]["weight"]) == (["origin", "undeclared"], 100)
    assert fastly.snapshot()["domain/new.example.com"] == {"service": "shop", "comment": ""}
    shop.refresh()
    assert not shop.preview(everything(adopt=True))
    shop.destroy()
    assert fastly.snapshot() == {}


def test_a_stuck_adoption_is_not_deleted_by_destroy(fastly, shop):
    strangers_service(fastly)
    fastly.inject("refuse", "/version/1/activate$", times=None)
    with fails("smoke test"):
        shop.up(basic(adopt=True, smoke_test=smoke_test(fastly, status=204)))
    fastly.heal()
    shop.destroy()
    assert active_version(fastly)


@pytest.mark.parametrize("adopt", [False, True])
def test_another_services_versionless_domain_is_not_taken(fastly, shop, adopt):
    fastly.console("POST", DOMAINS, fqdn=HOST, service_id=strangers_service(fastly, "other"))
    before = fastly.snapshot()
    with fails("serving the Fastly service 'other'" if adopt else "already exists"):
        shop.up(basic(adopt=adopt, domains=[], versionless_domains=[{"name": HOST}]))
    assert fastly.snapshot() == before


def test_a_domain_linked_by_hand_is_not_claimed(fastly, shop):
    fastly.console("POST", DOMAINS, fqdn="new.example.com", service_id=shop.up(basic())["id"])
    with fails("already exists"):
        shop.up(basic(versionless_domains=[{"name": "new.example.com"}]))
    assert "domain/new.example.com" in fastly.snapshot()


@pytest.mark.parametrize(
    ("token", "message"),
    [
        ({"services": ["another"]}, "limited to other services"),
        ({"other_account": True}, "belongs to another Fastly account"),
        (None, "401 .* Check the API token"),
    ],
)
def test_no_access_is_an_error_and_never_absence(fastly, shop, token, message):
    shop.up(everything())
    before = fastly.snapshot()
    shop.config["fastly:apiKey"] = fastly.add_token(**token) if token else "dummy-revoked"
    for operation in (shop.refresh, shop.destroy, lambda: shop.up(everything(default_ttl=1)), lambda: shop.up(basic())):
        with fails(message):
            operation()
        assert (shop.exists, fastly.snapshot()) == (True, before)
    shop.config["fastly:apiKey"] = fastly.api_key
    shop.destroy()
    assert fastly.snapshot() == {}


def test_a_rejected_token_in_a_destroy_points_to_run_program(fastly, shop):
    shop.up(basic())
    shop.config["fastly:apiKey"] = "dummy-revoked"
    with fails("--run-program"):
        shop.destroy()


def test_a_limited_token_is_told_that_it_cannot_create(fastly, shop):
    shop.config["fastly:apiKey"] = fastly.add_token(services=["another"])
    with fails("Creating a service needs a token for all services"):
        shop.up(basic())


def test_a_rotated_token_runs_no_step_and_is_used_for_the_removal(fastly, shop):
    old = fastly.add_token()
    service = shop.up(basic(fastly={"api_key": old}))["id"]
    fastly.revoke_token(old)
    fastly.calls.clear()
    shop.config["fastly:apiKey"] = "dummy-unused"
    shop.up(basic(fastly={"api_key": fastly.add_token(services=[service])}))
    assert fastly.calls == []
    shop.destroy()
    assert fastly.snapshot() == {}
