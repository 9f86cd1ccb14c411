"""Replies that Fastly really gave are no drift from what was asked for, and one changed field is."""

import dataclasses
import json
import os
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import parse_qs

import pytest

from pulumi_saga_fastly import _entries, _products
from pulumi_saga_fastly._api import FastlyError, _reason
from pulumi_saga_fastly._declared import step_class
from pulumi_saga_fastly._kinds import KINDS
from pulumi_saga_fastly._product_args import ServiceVclImageOptimizerDefaultSettingsArgs
from pulumi_saga_fastly._version import VersionInfo

RECORDED = os.environ.get("FASTLY_RECORDED_DIR")  # read now: every test runs with FASTLY_* cleared
IN_CI = os.environ.get("CI") == "true"
NEVER_RECORDED = {"cache_setting", "logging_kafka", "logging_splunk", "logging_syslog"}
VERSION = VersionInfo("service", 1)


@pytest.fixture(scope="module")
def exchanges():
    if not RECORDED:
        assert not IN_CI, "CI must set FASTLY_RECORDED_DIR"
        pytest.skip("FASTLY_RECORDED_DIR is not set")
    return [exchange for file in sorted(Path(RECORDED).glob("*.json")) for exchange in json.loads(file.read_text())]


def answering(get):
    """A context whose client answers each read with `get(path)`."""
    client = SimpleNamespace(get=lambda *path, **query: get(path))
    return SimpleNamespace(cache={}, client=lambda connection: client, results=lambda step: [VERSION])


def asked_for(kind, request):
    """The arguments that a recorded create spells out. It does not use the product's way of reading a reply."""
    form = parse_qs(request, keep_blank_values=True)
    values = {}
    for name, field in kind.fields.items():
        texts = form.get(kind.api_names.get(name, name)) or form.get(f"{name}[]")
        if f"{name}[status]" in form:
            response = {key: form[f"response[{key}]"][0] for key in ("content", "content_type", "status")}
            values[name] = response | {"status": int(response["status"])}
        elif texts and field.containers:
            values[name] = json.loads(texts[0]) if texts[0].startswith("[") else texts[0].split()
        elif texts:
            values[name] = {int: int, bool: lambda text: text in ("1", "true"), str: str}[field.type](",".join(texts))
    return values


def other_than(value):
    if isinstance(value, dict):
        return value | {"status": 500}
    if isinstance(value, list):
        return [*value, "X: y"]
    return not value if isinstance(value, bool) else value + (1 if isinstance(value, int) else "x")


@pytest.mark.parametrize("key", sorted(KINDS.keys() - NEVER_RECORDED))
def test_a_block(exchanges, key):
    kind = KINDS[key]
    creates = [
        exchange
        for exchange in exchanges
        if (exchange["method"], exchange["status"]) == ("POST", 200) and exchange["path"].split("/")[5:] == [*kind.path]
    ]
    assert creates
    for create in creates:
        reply, asked = create["response_body"], asked_for(kind, create["request_body"])
        if reply.get("dynamic") in (1, "1"):
            asked.pop("content", None)  # that is at a path of its own
        # What the recording left to Fastly is declared as Fastly has it, unless the product leaves it to Fastly too.
        step = step_class(kind)
        left_out = {name: kind.fields[name].default for name in kind.filled_in}
        values = step.values_in(kind, reply) | left_out | asked
        assert dataclasses.MISSING not in values.values()
        ctx = answering(lambda path, reply=reply: [reply])
        declared = step.of(kind, values)
        assert declared.live_in(ctx, VERSION) == declared, create["fixture"]
        for name in asked.keys() - {"name"}:
            changed = declared.with_values({name: other_than(asked[name])})
            live = changed.live_in(ctx, VERSION).values()
            assert [field for field in live if live[field] != changed.values()[field]] == [name], create["fixture"]


def test_the_list_of_kinds_with_no_recording_is_true(exchanges):
    paths = {tuple(exchange["path"].split("/")[5:]) for exchange in exchanges}
    assert {key for key, kind in KINDS.items() if kind.path not in paths} == NEVER_RECORDED


def reply_to(exchanges, method, path_end, fixture=""):
    found = (each for each in exchanges if each["method"] == method and fixture in each["fixture"].lower())
    return next(each for each in found if each["path"].partition("?")[0].endswith(path_end))


def test_items_and_entries(exchanges):
    def live(step, rows):
        listed = reply_to(exchanges, "GET", f"/{rows}", "create")["response_body"]
        ctx = answering(lambda path: listed if path[-1] == rows else [{"name": "it", "id": "id"}])
        return step.read(ctx, None)[0].entries

    items = {"key1": "val1", "key2": "val2"}
    assert live(_entries.DictionaryItems.of("service", "it", items | {"key2": "other"}), "items") == items
    sent = json.loads(reply_to(exchanges, "PATCH", "/entries", "create")["request_body"])["entries"]
    blocks = [SimpleNamespace(**entry | {"negated": entry["negated"] == "1"}) for entry in sent]
    step = _entries.AclEntries.of("service", "it", blocks)
    assert live(step, "entries") == step.entries
    assert [step.operation(key, value, None) for key, value in step.entries.items()] == sent


def test_products(exchanges):
    seen = []
    for read in exchanges:
        if read["method"] != "GET" or not read["path"].startswith("/enabled-products"):
            continue

        def get(path, read=read):
            if read["status"] == 200:
                return read["response_body"]
            raise FastlyError("", read["status"], _reason(SimpleNamespace(content=json.dumps(read["response_body"]))))

        name = read["path"].split("/")[3]
        assert _products.is_enabled(answering(get), "service", name) == (read["status"] == 200)
        if read["path"].endswith("/configuration"):
            seen.append(_products.configuration_of(answering(get), "service", name))
    assert {"traffic_ramp": 45, "workspace_id": "Am2qjXkgamuYp3u54rQkLD"} in seen
    assert {"mode": "block"} in seen
    assert {"contentguard": "on"} in seen

    reply = reply_to(exchanges, "GET", "/image_optimizer_default_settings")["response_body"]
    usual = _products.ImageOptimizerSettings.of(ServiceVclImageOptimizerDefaultSettingsArgs())
    assert usual.live_in(answering(lambda path: reply), VERSION) == usual
    assert usual.live_in(answering(lambda path: reply | {"webp": True}), VERSION) != usual
