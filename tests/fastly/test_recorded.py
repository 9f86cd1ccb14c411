"""The simulator answers real, recorded requests as Fastly did. FASTLY_RECORDED_DIR names the recordings' folder."""

import json
import os
import re
from pathlib import Path

import pytest

RECORDED = os.environ.get("FASTLY_RECORDED_DIR")  # read now: every test runs with FASTLY_* cleared
IN_CI = os.environ.get("CI") == "true"

# Calls that the provider has no use for, and so the simulator lacks.
NOT_SIMULATED = re.compile(r"/check$|/check_all$|/service/\w+/domain$")
GENERATED = {"id", "service_id", "customer_id", "created_at", "updated_at"}


@pytest.fixture
def exchanges():
    if not RECORDED:
        assert not IN_CI, "CI must set FASTLY_RECORDED_DIR"
        pytest.skip("FASTLY_RECORDED_DIR is not set")
    return lambda name: json.loads((Path(RECORDED) / f"{name}.json").read_text())


class Replay:
    """Sends recorded requests, with the simulator's ids in place of Fastly's."""

    def __init__(self, fastly, http):
        self.fastly, self.http, self.ids = fastly, http, {}

    def service(self, recorded_id, versions):
        """Stand in for a service that was there before the recording began."""
        self.ids[recorded_id] = self.fastly.console("POST", "/service", name=recorded_id)["id"]
        for _ in range(versions - 1):
            self.fastly.console("POST", f"/service/{self.ids[recorded_id]}/version")
        return f"/service/{self.ids[recorded_id]}"

    def translate(self, text):
        for recorded, simulated in self.ids.items():
            text = text.replace(recorded, simulated)
        return text

    def request(self, exchange):
        body = self.translate(exchange["request_body"] or "")
        kind = "application/json" if body.startswith("{") else "application/x-www-form-urlencoded"
        path = self.translate(exchange["path"])
        return self.http.request(exchange["method"], path, content=body, headers={"Content-Type": kind})

    def send(self, exchange):
        reply = self.request(exchange)
        assert reply.status_code == exchange["status"], exchange["fixture"]
        if not exchange["path"].startswith("/domain-management"):
            for header in ("fastly-ratelimit-remaining", "fastly-ratelimit-reset"):
                assert (header in reply.headers) == (header in exchange.get("response_headers", {}))
        return reply

    def check(self, exchange):
        reply = self.send(exchange)
        answer = reply.json() if reply.content else None
        if exchange["method"] == "POST" and "id" in answer:
            self.ids[exchange["response_body"]["id"]] = answer["id"]
        expected = json.loads(self.translate(json.dumps(exchange["response_body"])))
        assert comparable(answer) == comparable(expected), exchange["fixture"]

    def differences(self, exchange):
        """The names of the fields in which the simulator's reply differs from the recorded one."""
        reply = self.request(exchange)
        if reply.status_code != exchange["status"]:
            return {"HTTP status"}
        answers, expected = rows(reply.json() if reply.content else {}), rows(exchange["response_body"] or {})
        if len(answers) != exchange.get("truncated_from", len(expected)):
            return {"length"}
        fields = set()
        for answer, row in zip(answers, expected, strict=False):
            if "id" in answer and "id" in row:
                self.ids.setdefault(row["id"], answer["id"])
            ours, theirs = comparable(answer), comparable(json.loads(self.translate(json.dumps(row))))
            fields |= {name for name in ours | theirs if ours.get(name) != theirs.get(name)}
        return fields


def rows(body):
    """A reply as a list, in an order of its own: Fastly's follows the ids, which are random."""
    return sorted(body, key=lambda row: row.get("name") or row.get("ip") or "") if isinstance(body, list) else [body]


def comparable(value):
    """A reply with generated values reduced to their types, and without the one field that older recordings lack."""
    if isinstance(value, list):
        return [comparable(item) for item in value]
    if isinstance(value, dict):
        return {k: type(v) if k in GENERATED else comparable(v) for k, v in value.items() if k != "environments"}
    return type(value), value


@pytest.fixture
def replay(fastly, http):
    return Replay(fastly, http)


@pytest.mark.parametrize(("name", "count"), [("backends", 10), ("domains", 9), ("domains-versionless", 6)])
def test_children(exchanges, replay, name, count):
    recorded = [exchange for exchange in exchanges(name) if not NOT_SIMULATED.search(exchange["path"])]
    replay.service("kKJb5bOFI47uHeBVluGfX1", versions=recorded[0]["response_body"].get("number", 2) - 1)
    for exchange in recorded:
        replay.check(exchange)
    assert len(recorded) == count


def test_services(exchanges, replay):
    checked = 0
    for exchange in exchanges("services"):
        # Deleting twice succeeded in 2022; the recording of 2026, which is checked here, shows a 400.
        outdated = exchange["fixture"] == "fixtures/services/cleanup.yaml"
        if not (outdated or "truncated_from" in exchange or NOT_SIMULATED.search(exchange["path"])):
            replay.check(exchange)
            checked += 1
    assert checked == 12


def test_pages_of_services(exchanges, replay, fastly):
    pages = [exchange for exchange in exchanges("services") if "truncated_from" in exchange]
    for number in range(sum(page["truncated_from"] for page in pages)):
        fastly.console("POST", "/service", name=f"service-{number}")
    assert len(pages) == 3
    for page in pages:
        reply = replay.send(page)
        assert len(reply.json()) == page["truncated_from"]
        assert comparable(reply.json()[0]).keys() == page["response_body"][0].keys()
        assert reply.headers["link"] == page["response_headers"]["link"].replace("https://api.fastly.com", fastly.url)


def test_versions(exchanges, replay, fastly):
    create, listing, *changes, activate, activate_other, locked = exchanges("versions")
    service = replay.service("kKJb5bOFI47uHeBVluGfX1", versions=74)
    replay.check(create)
    listed = replay.send(listing).json()
    assert comparable([*listed[:2], listed[-1]]) == comparable(listing["response_body"])
    for exchange in changes:
        replay.check(exchange)

    while fastly.console("POST", f"{service}/version")["number"] < 143:
        pass
    replay.service("XsjdElScZGjmfCcTwsYRC1", versions=56)
    for exchange in (activate, activate_other):
        answer, expected = replay.send(exchange).json(), dict(exchange["response_body"])
        assert answer.pop("msg").startswith("Warning: ")
        assert expected.pop("msg").startswith("Warning: ")
        assert comparable(answer) == comparable(expected)
    replay.check(locked)


LOGGING = (
    "bigqueries blobstorages cloudfiles datadog digitaloceans elasticsearch ftps gcses grafanacloudlogs herokus "
    "honeycombs https kinesis logentries loggly logshuttles newrelic newrelicotlp openstack papertrails pubsubs s3s "
    "scalyrs sftps sumologics"
)
BLOCKS = (
    "acl_entries_batch acls conditions dictionaries dictionary_items_batch director_backends directors erls gzips "
    "headers health_checks image_optimizer products request_settings response_objects vcl_snippets vcls"
)

# The replies that are not the same, by file and position, with the fields that differ.
DIFFERENT = {
    # A backend of 2022, which lacks the fields that Fastly has added since.
    "directors": {
        1: {"keepalive_time", "max_lifetime", "max_use", "prefer_ipv6", "share_key"}
        | {f"tcp_keepalive_{part}" for part in ("enable", "interval", "probes", "time")}
    },
    # An update of port 0 answers 0 and "" where the reads have "0" and null.
    "logentries": {4: {"hostname", "port"}},
}


def test_every_file_is_replayed(exchanges):
    others = "backends domains domains-versionless services versions"
    assert {path.stem for path in Path(RECORDED).glob("*.json")} == set(f"{LOGGING} {BLOCKS} {others}".split())


@pytest.mark.parametrize("name", f"{BLOCKS} {LOGGING}".split())
def test_a_kind_of_block(exchanges, replay, name):
    """The writes go in order. Where the reads fell among them is a guess, so each has to match after some write."""
    recorded = exchanges(name)
    if recorded[0]["path"] != "/service":
        replay.service("kKJb5bOFI47uHeBVluGfX1", versions=(recorded[0]["response_body"] or {}).get("number", 2) - 1)
    reads = {index: exchange for index, exchange in enumerate(recorded) if exchange["method"] == "GET"}
    writes = {index: exchange for index, exchange in enumerate(recorded) if index not in reads}
    differences = {}
    for index, write in writes.items():
        differences[index] = replay.differences(write)
        for position, read in reads.items():
            if differences.get(position) != set():
                differences[position] = replay.differences(read)
    assert len(differences) == len(recorded)
    assert {index: fields for index, fields in differences.items() if fields} == DIFFERENT.get(name, {})
