"""What the simulator does beyond the recordings: refusals, faults, quirks and the edge."""

from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from pulumi_saga_fastly.testing import Call, FastlySimulator, Quirks

BACKEND = {"name": "b", "address": "origin.example.com"}
LOGS = {"name": "l", "bucket_name": "bucket"}


def first_version(fastly, name="shop"):
    return f"/service/{fastly.console('POST', '/service', name=name)['id']}/version/1"


@pytest.mark.parametrize(
    ("kind", "fields"),
    [
        ("backend", {"name": "b"}),
        ("backend", BACKEND | {"address": "origin.example.com."}),
        ("backend", BACKEND | {"override_host": ""}),
        ("backend", BACKEND | {"port": "443.0"}),
        ("backend", BACKEND | {"healthcheck": "missing"}),
        ("backend", BACKEND | {"request_condition": "missing"}),
        ("backend", BACKEND | {"use_ssl": 1}),
        ("cache_settings", {"name": "c", "action": "lookup"}),
        ("dictionary", {"name": "has-dash"}),
        ("director", {"name": "d", "type": 2}),
        ("logging/https", {"name": "l"}),
        ("logging/syslog", {"name": "l", "address": "logs.example.com", "response_condition": "missing"}),
        ("request_settings", {"name": "r", "force_ssl": "yes"}),
        ("vcl", {"name": "v"}),
        ("snippet", {"name": "s", "type": "receive"}),
        ("condition", {"name": "c", "statement": "req.is_ssl", "type": "request"}),
        ("healthcheck", {"name": "h", "host": "h", "path": "/", "check_interval": 5}),
        ("logging/s3", LOGS | {"iam_role": "arn:role", "access_key": "a", "secret_key": "s"}),
        ("logging/s3", LOGS | {"compression_codec": "zstd", "gzip_level": 0}),
    ],
)
def test_a_bad_child_is_refused(fastly, http, kind, fields):
    path = f"{first_version(fastly)}/{kind}"
    assert http.post(path, data=fields).status_code == 400
    assert http.get(path).json() == []


def test_a_name_is_used_once_in_a_version(fastly, http):
    path = f"{first_version(fastly)}/logging/s3"
    assert http.post(path, data=LOGS).json()["period"] == "3600"
    reply = http.post(path, data=LOGS)
    assert (reply.status_code, reply.json()["detail"]) == (409, "Duplicate logging_syslog: 'l'")


@pytest.mark.parametrize(
    ("kind", "fields"),
    [
        ("snippet", {"name": "s", "type": "recv", "content": "if (req.is_ssl {"}),
        ("snippet", {"name": "s", "type": "recv", "content": "not vcl", "dynamic": 1}),
        ("vcl", {"name": "v", "content": "sub vcl_recv {", "main": 1}),
        ("director/d/backend/missing", {}),
    ],
)
def test_a_broken_version_is_accepted_and_validates_with_a_200(fastly, http, kind, fields):
    version = first_version(fastly)
    assert http.post(f"{version}/{kind}", data=fields).status_code == 200
    reply = http.get(f"{version}/validate")
    assert (reply.status_code, reply.json()["status"]) == (200, "error")
    assert http.put(f"{version}/activate").status_code == 400


def test_faults_strike_the_chosen_calls(fastly, http):
    for fault in ("refuse", "throttle", "unavailable", "drop"):
        fastly.inject(fault, "^POST /service$", skip=1)
    statuses = [http.post("/service", data={"name": name}).status_code for name in "abcd"]
    with pytest.raises(httpx.RemoteProtocolError):
        http.post("/service", data={"name": "e"})
    assert statuses == [200, 400, 429, 503]
    assert fastly.calls[-1] == Call("POST", "/service", None)
    assert list(fastly.snapshot()) == ["service/a", "service/e"]


def test_the_faults_have_their_released_names(fastly):
    with pytest.raises(ValueError, match=r"^unknown fault 'lose': choose from refuse, throttle, unavailable, drop$"):
        fastly.inject("lose")


@pytest.mark.parametrize("applied", [False, True])
def test_a_call_can_be_held(fastly, http, applied):
    with ThreadPoolExecutor() as pool:
        with fastly.hold("POST /service", applied=applied) as reached:
            call = pool.submit(http.post, "/service", data={"name": "shop"})
            assert reached.wait(30)
            assert not call.done()
        assert isinstance(call.exception(), httpx.RemoteProtocolError)
    assert bool(fastly.snapshot()) == applied


def test_writes_use_quota_even_when_refused_and_reads_do_not(fastly, http):
    fastly.limit_writes(2)
    assert [http.post("/service", data={"name": "shop"}).status_code for _ in range(3)] == [200, 409, 429]
    assert http.get("/service").status_code == 200


def test_a_token_without_access_gets_a_404(fastly, http):
    version = first_version(fastly)
    for token, status in [
        (fastly.add_token(services=["another"]), 404),
        (fastly.add_token(other_account=True), 404),
        ("wrong", 401),
    ]:
        assert http.get(version, headers={"Fastly-Key": token}).status_code == status


def test_the_edge_serves_the_active_version(fastly, http):
    version, edge = first_version(fastly), fastly.edge_url("shop.example.com")
    fastly.console("POST", f"{version}/domain", name="shop.example.com")
    fastly.console("POST", f"{version}/snippet", name="tls", type="recv", content="if (!req.is_ssl) { error 801; }")
    snippet = fastly.console("POST", f"{version}/snippet", name="live", type="recv", dynamic=1)
    assert http.get(edge).status_code == 500
    fastly.console("PUT", f"{version}/activate")
    assert (http.get(edge).status_code, http.get(edge).text) == (200, "shop, version 1")
    fastly.console("PUT", f"/service/{snippet['service_id']}/snippet/{snippet['id']}", content="error 503;")
    assert http.get(edge).status_code == 503


def test_the_snapshot_has_no_ids_and_shows_duplicates():
    snapshots = []
    for _ in range(2):
        with FastlySimulator(quirks=Quirks(unique_service_names=False)) as fastly:
            version = first_version(fastly)
            first_version(fastly)
            fastly.console("POST", f"{version}/snippet", name="s", type="recv", dynamic=1, content="esi;")
            fastly.console("PUT", f"{version}/activate")
            snapshots.append(fastly.snapshot())
    assert snapshots[0] == snapshots[1]
    assert list(snapshots[0]) == ["service/shop", "service/shop (duplicate)"]


@pytest.mark.parametrize("drafts_claim", [False, True])
def test_a_domain_belongs_to_one_service(drafts_claim):
    with FastlySimulator(quirks=Quirks(drafts_claim_domains=drafts_claim)) as fastly:
        first, second = first_version(fastly), first_version(fastly, "other")
        fastly.console("POST", f"{first}/domain", name="shop.example.com")
        if not drafts_claim:
            fastly.console("POST", f"{second}/domain", name="shop.example.com")
            fastly.console("PUT", f"{first}/activate")
        call = ("POST", f"{second}/domain") if drafts_claim else ("PUT", f"{second}/activate")
        with pytest.raises(ValueError, match="already taken by service 'shop'"):
            fastly.console(*call, name="shop.example.com")
