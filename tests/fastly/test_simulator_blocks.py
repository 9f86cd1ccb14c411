"""How the simulator's kinds of block behave where no recording shows it."""

import pytest

from pulumi_saga_fastly.testing import FastlySimulator, Quirks
from pulumi_saga_fastly.testing._kinds import KINDS

BACKEND = {"name": "b", "address": "origin.example.com"}
LIMITER = {
    "name": "l",
    "action": "log_only",
    "logger_type": "s3",
    "client_key": ["client.ip"],
    "http_methods": ["GET"],
    "penalty_box_duration": 1,
    "rps_limit": 10,
    "window_size": 1,
}


def new_service(fastly):
    service = f"/service/{fastly.console('POST', '/service', name='shop')['id']}"
    return service, f"{service}/version/1"


def active(fastly):
    return fastly.snapshot()["service/shop"]["active"]


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "rate-limiters"])
def test_the_life_of_each_kind(fastly, http, kind):
    service, version = new_service(fastly)
    table = KINDS[kind]
    fields = {name: table.choices.get(name, "x").split()[0] for name in table.required.split()}
    if kind == "vcl":
        fields["content"] = "sub vcl_recv {}"
    for name in fields:
        assert http.post(f"{version}/{kind}", data=fields | {name: ""}).status_code == 400
    assert [http.post(f"{version}/{kind}", data=fields).status_code for _ in range(2)] == [200, 409]
    fastly.console("PUT", f"{version}/activate")
    assert [http.request(method, f"{version}/{kind}/x").status_code for method in ("PUT", "DELETE")] == [422, 422]

    fastly.console("PUT", f"{version}/clone")
    copy = f"{service}/version/2/{kind}/x"
    assert [http.request(method, copy).status_code for method in ("PUT", "DELETE", "GET")] == [200, 200, 404]
    assert list(active(fastly)[kind]) == ["x"]


def test_a_condition_has_to_be_of_the_right_type(fastly, http):
    _, version = new_service(fastly)
    fastly.console("POST", f"{version}/condition", name="c", type="CACHE", statement="true")
    assert http.post(f"{version}/backend", data=BACKEND | {"request_condition": "c"}).status_code == 400
    assert http.post(f"{version}/gzip", data={"name": "g", "cache_condition": "c"}).status_code == 200
    assert http.put(f"{version}/gzip/g", data={"cache_condition": "other"}).status_code == 400


@pytest.mark.parametrize("refused", [False, True])
def test_deleting_what_is_in_use(refused):
    with FastlySimulator(quirks=Quirks(referenced_deletes_refused=refused)) as fastly:
        _, version = new_service(fastly)
        fastly.console("POST", f"{version}/healthcheck", name="up", host="h", path="/")
        fastly.console("POST", f"{version}/backend", **BACKEND, healthcheck="up")
        if refused:
            with pytest.raises(ValueError, match="in use"):
                fastly.console("DELETE", f"{version}/healthcheck/up")
        else:
            fastly.console("DELETE", f"{version}/healthcheck/up")
        assert fastly.console("GET", f"{version}/validate")["status"] == ("ok" if refused else "error")


def test_the_late_refusals():
    with FastlySimulator(quirks=Quirks(cert_hostname_checked_at_write=False, search_miss_status=400)) as fastly:
        _, version = new_service(fastly)
        fastly.console("POST", f"{version}/backend", **BACKEND, use_ssl=True)
        assert "cert hostname" in fastly.console("GET", f"{version}/validate")["msg"]
        fastly.console("PUT", f"{version}/backend/b", ssl_check_cert=False)
        assert fastly.console("GET", f"{version}/validate") == {"status": "ok"}
        with pytest.raises(ValueError, match=": 400 "):
            fastly.console("GET", "/service/search", name="other")


def test_one_vcl_is_main_and_a_director_loses_a_deleted_backend(fastly):
    _, version = new_service(fastly)
    fastly.console("POST", f"{version}/director", name="pool")
    for name in "ab":
        fastly.console("POST", f"{version}/vcl", name=name, content="sub vcl_recv {}", main=True)
        fastly.console("POST", f"{version}/backend", **BACKEND | {"name": name})
        fastly.console("POST", f"{version}/director/pool/backend/{name}")
    fastly.console("DELETE", f"{version}/backend/a")
    fastly.console("PUT", f"{version}/activate")
    assert [vcl["main"] for vcl in active(fastly)["vcl"].values()] == [False, True]
    assert active(fastly)["director"]["pool"]["backends"] == ["b"]


def test_a_clone_gives_rate_limiters_new_ids(fastly, http):
    service, version = new_service(fastly)
    for fault in ({"action": "response"}, {"uri_dictionary_name": "missing"}, {"rps_limit": 1}, {"http_methods": []}):
        assert http.post(f"{version}/rate-limiters", json=LIMITER | fault).status_code == 400
    old, _ = (http.post(f"{version}/rate-limiters", json=LIMITER).json()["id"] for _ in range(2))
    fastly.console("PUT", f"{version}/activate")
    fastly.console("PUT", f"{version}/clone")
    new = http.get(f"{service}/version/2/rate-limiters").json()[0]["id"]
    assert http.delete(f"/rate-limiters/{old}").status_code == 422
    assert http.put(f"/rate-limiters/{new}", data={"rps_limit": 50}).json()["version"] == 2
    limits = {name: limiter["rps_limit"] for name, limiter in active(fastly)["rate-limiters"].items()}
    assert limits == {"l": 10, "l (duplicate)": 10}


@pytest.mark.parametrize(
    ("kind", "rows", "row"),
    [
        ("dictionary", "items", lambda n: {"op": "create", "item_key": f"k{n}", "item_value": "v"}),
        ("acl", "entries", lambda n: {"op": "create", "ip": f"10.0.{n // 256}.{n % 256}"}),
    ],
)
def test_data_is_written_in_whole_batches_and_belongs_to_no_version(fastly, http, kind, rows, row):
    service, version = new_service(fastly)
    holder = fastly.console("POST", f"{version}/{kind}", name="d")["id"]
    fastly.console("PUT", f"{version}/activate")
    fastly.console("PUT", f"{version}/clone")
    assert http.get(f"{service}/version/2/{kind}/d").json()["id"] == holder

    path = f"{service}/{kind}/{holder}/{rows}"
    batches = (range(1001), range(1000), [1000, 0])
    assert [http.patch(path, json={rows: list(map(row, batch))}).status_code for batch in batches] == [400, 200, 409]
    assert len(active(fastly)[kind]["d"][rows]) == 1000
    pages = [http.get(path, params={"per_page": 100})]
    while "next" in pages[-1].links:
        pages.append(http.get(pages[-1].links["next"]["url"]))
    assert [len(page.json()) for page in pages] == [100] * 10

    fastly.console("DELETE", f"{service}/version/2/{kind}/d")
    fastly.console("POST", f"{service}/version/2/{kind}", name="d")
    fastly.console("PUT", f"{service}/version/2/activate")
    assert not active(fastly)[kind]["d"][rows]


def test_a_write_only_dictionary_shows_only_its_size(fastly, http):
    service, version = new_service(fastly)
    secrets = fastly.console("POST", f"{version}/dictionary", name="secrets", write_only=True)["id"]
    items = f"{service}/dictionary/{secrets}/item"
    assert http.post(items, data={"item_key": "k", "item_value": "v" * 8001}).status_code == 400
    assert http.post(items, data={"item_key": "k", "item_value": "v"}).status_code == 200
    assert [http.get(path).status_code for path in (f"{items}s", f"{items}/k")] == [400, 400]
    assert http.get(f"{version}/dictionary/{secrets}/info").json()["item_count"] == 1


def test_products_are_live_at_once_and_need_an_entitlement(fastly, http):
    service, version = new_service(fastly)
    product = f"/enabled-products/v1/{{}}/services/{service.removeprefix('/service/')}".format
    settings = f"{version}/image_optimizer_default_settings"
    assert (http.get(settings).status_code, http.patch(settings, json={"webp": True}).status_code) == (404, 400)
    assert http.put(product("ngwaf")).status_code == 400
    assert http.put(product("image_optimizer")).status_code == 200
    assert http.patch(settings, json={"webp": True}).json()["webp"]

    fastly.withhold_product("image_optimizer")
    fastly.withhold_product("websockets")
    assert "not entitled to enable" in http.put(product("websockets")).json()["title"]
    assert "not entitled to disable" in http.delete(product("image_optimizer")).json()["title"]
    assert fastly.snapshot()["service/shop"]["products"] == {"image_optimizer": {}}
    with pytest.raises(ValueError, match="unknown product 'websocket'"):
        fastly.withhold_product("websocket")


@pytest.mark.parametrize("locks", [False, True])
def test_one_version_is_staged_and_serves_no_visitor(locks):
    with FastlySimulator(quirks=Quirks(staging_locks=locks, staging_needs_draft=True)) as fastly:
        service, version = new_service(fastly)
        fastly.console("POST", f"{version}/domain", name="shop.example.com")
        assert fastly.console("PUT", f"{version}/activate/staging")["locked"] == locks
        assert fastly.watch("shop.example.com") == [500]
        fastly.console("PUT", f"{version}/clone")
        fastly.console("PUT", f"{service}/version/2/activate/staging")
        assert [entry["active_version"] for entry in fastly.console("GET", service)["environments"]] == [2]
        fastly.console("PUT", f"{service}/version/2/deactivate/staging")
        assert "staged" not in fastly.snapshot()["service/shop"]
        fastly.console("PUT", f"{version}/lock")
        with pytest.raises(ValueError, match="not a draft"):
            fastly.console("PUT", f"{version}/activate/staging")


def test_a_watch_sees_a_gap_and_a_domain_under_tls_can_only_be_unlinked(fastly, http):
    service, version = new_service(fastly)
    fastly.console("POST", f"{version}/domain", name="shop.example.com")
    fastly.console("PUT", f"{version}/activate")
    fastly.console("POST", f"{service}/version")
    statuses = fastly.watch("shop.example.com")
    http.put(f"{service}/version/2/activate")
    link = {"fqdn": "shop.example.com", "service_id": service.removeprefix("/service/")}
    domain = http.post("/domain-management/v1/domains", json=link).json()["id"]
    assert statuses == [200, 500, 200]

    fastly.add_tls_subscription("shop.example.com")
    assert http.delete(f"/domain-management/v1/domains/{domain}").status_code == 400
    assert http.patch(f"/domain-management/v1/domains/{domain}", json={"service_id": None}).status_code == 200
    assert fastly.snapshot()["domain/shop.example.com"]["service"] is None
