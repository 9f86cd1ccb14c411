"""Wrong arguments fail in preview, and untidy ones work."""

import subprocess
import sys

import pytest

import pulumi_saga_fastly as saga_fastly
from fastly_blocks import LIMITER
from fastly_programs import HOST, S3_SECRET, backend, basic, everything, fails, serving, snippet

LOGS = {"name": "logs", "bucket_name": "b"}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"gzip": [{"name": "text"}]}, "gzip: ServiceVclArgs has no such field .did you mean gzips"),
        ({"logging_datadogs": [{"name": "dd"}]}, r"logging_datadogs\[0\].token: required"),
        ({"logging_kineses": [{"name": "k", "topic": "t"}]}, "either iam_role, or both access_key and secret_key"),
        ({"vcls": [{"name": "a", "content": ""}]}, "vcls: 0 files have main=True"),
        ({"vcls": [{"name": name, "content": "", "main": True} for name in "ab"]}, "vcls: 2 files have main=True"),
        ({"request_settings": [{"name": "r", "xff": "keep"}]}, "xff is 'keep'. Use one of: clear, leave"),
        ({"directors": [{"name": "d", "backends": [".."]}]}, "'..' cannot be the name of a backend"),
        ({"rate_limiters": [LIMITER | {"window_size": 5}]}, "window_size is 5. Use one of: 1, 10, 60"),
        ({"rate_limiters": [LIMITER | {"response": None}]}, "the action response needs response"),
        ({"dictionaries": [{"name": "a-b"}]}, "must start with a letter"),
        ({"dictionary_items": {"d": {"k": "v"}}}, "no dictionary named 'd'"),
        ({"dictionaries": [{"name": "d", "write_only": True}], "dictionary_items": {"d": {"k": "v"}}}, "is write_only"),
        ({"dictionaries": [{"name": "d"}], "dictionary_items": {"d": {"k": "v" * 8001}}}, "at most 8000"),
        ({"acl_entries": {"a": []}}, "no ACL named 'a'"),
        ({"acls": [{"name": "a"}], "acl_entries": {"a": [{"ip": "192.0.2.0/24"}]}}, "its prefix as subnet"),
        ({"acls": [{"name": "a"}], "acl_entries": {"a": [{"ip": "::1"}, {"ip": "0::1", "subnet": 128}]}}, "::1 twice"),
        ({"product_enablement": {"ddos_protection": {"enabled": True, "mode": "on"}}}, "mode is 'on'"),
        ({"image_optimizer_default_settings": {"webp_quality": 105}}, "from 1 to 100"),
        ({"reuse": True}, "force_destroy deletes the service and reuse keeps it"),
        ({"adopt": True, "name": None}, "adopt=True needs name"),
        ({"name": " "}, "name is blank"),
        ({"backends": [{"name": "b"}]}, r"backends\[0\].address: required"),
        ({"backends": [backend(port="https")]}, r"backends\[0\].port"),
        ({"backends": [backend(), backend()]}, "backends: the name 'origin' is used twice"),
        ({"dynamicsnippets": [snippet()]}, "snippets: the name 'geo' is used twice"),
        ({"domains": [{"name": HOST}, {"name": HOST.upper()}]}, "used twice"),
        ({"snippets": [snippet("..")]}, "'..' cannot be a name"),
        ({"versionless_domains": [{"name": ""}]}, "'' cannot be a name"),
        ({"snippets": [snippet(type="receive")]}, "snippet/geo: type is 'receive'. Use one of: init, recv"),
        ({"logging_s3s": [LOGS]}, "either s3_iam_role, or both"),
        ({"logging_s3s": [LOGS | {"s3_iam_role": "r", "s3_secret_key": S3_SECRET}]}, "either s3_iam_role, or both"),
        ({"logging_s3s": [LOGS | {"s3_iam_role": "r", "gzip_level": 1, "compression_codec": "gzip"}]}, "not both"),
        ({"smoke_test": {"url": HOST}}, "smoke_test: url must start with https://"),
        ({"smoke_test": {"url": "http://127.0.0.1", "attempts": 0}}, "attempts must be 1 or more"),
        ({"smoke_test": {"url": "http://127.0.0.1", "headers": {"X": "a\nb"}}}, "header 'X'"),
    ],
)
def test_a_wrong_argument_fails_before_any_call(fastly, shop, changes, message):
    for run in (shop.preview, shop.up):
        with fails(message):
            run(basic(**changes))
    assert fastly.calls == []


def test_classes_and_dicts_are_the_same_arguments(shop):
    shop.up(basic())
    assert not shop.preview(
        name="shop",
        force_destroy=True,
        domains=[saga_fastly.ServiceVclDomainArgs(name=HOST)],
        backends=[saga_fastly.ServiceVclBackendArgs(name="origin", address="origin.example.com")],
        snippets=[saga_fastly.ServiceVclSnippetArgs(name="geo", type="recv", content="esi;")],
    )


def test_none_asks_for_the_default(fastly, shop):
    shop.up(basic(comment=None, headers=None, backends=[backend(port=None, override_host=None)]))
    assert serving(fastly)["backend"]["origin"]["port"] == 80


def test_the_connection_comes_from_the_environment_as_people_set_it(fastly, shop, monkeypatch):
    shop.config.clear()
    monkeypatch.setenv("FASTLY_API_URL", f"{fastly.url}/")
    with fails("pulumi config set --secret fastly:apiKey`, or set FASTLY_API_KEY"):
        shop.preview(basic())
    monkeypatch.setenv("FASTLY_API_KEY", f"{fastly.api_key}\r\n")
    shop.up(basic())
    shop.up(basic(default_ttl=1, fastly={"api_key": f"{fastly.api_key}\n", "base_url": f" {fastly.url}/\n"}))
    assert serving(fastly)["settings"]["general.default_ttl"] == 1


@pytest.mark.parametrize(
    ("connection", "message"),
    [({"api_key": "dummy token\nmore"}, "has a space"), ({"base_url": "127.0.0.1:1"}, "base_url must start with")],
)
def test_an_unusable_connection_is_named(fastly, shop, connection, message):
    with fails(message) as failure:
        shop.up(basic(fastly=connection))
    assert "dummy token" not in str(failure.value)
    assert fastly.calls == []


def test_secrets_stay_out_of_plans_drift_and_reports(fastly, shop):
    shop.up(everything())
    logs = {**LOGS, "s3_access_key": "AKIDUMMY", "s3_secret_key": "another-planted-secret"}
    shop.preview(everything(logging_s3s=[logs]))
    said = list(shop.messages)
    assert "~ logging_s3/logs: LoggingS3(name=logs) (s3_secret_key: [secret] => [secret])" in said[0]
    with fails("Invalid value") as failure:  # Fastly quotes a value that it refuses
        shop.up(everything(logging_s3s=[logs | {"message_type": logs["s3_secret_key"]}]))
    text = "\n".join([*said, *shop.messages, str(failure.value)])
    assert not [secret for secret in (S3_SECRET, logs["s3_secret_key"], fastly.api_key) if secret in text]


def test_programs_do_not_pay_for_httpx():
    check = "import sys, pulumi_saga_fastly; sys.exit('httpx' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0
