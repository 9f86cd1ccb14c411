"""Wrong arguments fail in preview, and untidy ones work."""

import subprocess
import sys

import pytest

import pulumi_saga_fastly as saga_fastly
from fastly_programs import HOST, S3_SECRET, backend, basic, everything, fails, serving, snippet
from pulumi_saga import ProgramError

LOGS = {"name": "logs", "bucket_name": "b"}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"gzips": [{"name": "text"}]}, "gzips: ServiceVclArgs has no such field"),
        ({"logging_datadogs": [{"name": "dd"}]}, "logging_datadogs: ServiceVclArgs has no such field"),
        ({"stage": True}, "stage=True is not supported"),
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


@pytest.mark.parametrize(
    ("block", "cls"),
    [
        ("gzips", "ServiceVclGzipArgs"),
        ("logging_newrelics", "ServiceVclLoggingNewrelicArgsDict"),
        ("logging_newrelicotlps", "ServiceVclLoggingNewrelicotlpArgs"),
        ("rate_limiters", "ServiceVclRateLimiterResponseArgs"),
    ],
)
def test_a_block_that_we_lack_is_refused_as_unsupported(block, cls):
    for use in (
        lambda: saga_fastly.ServiceVcl("shop", **{block: [{}]}),
        lambda: saga_fastly.ServiceVclArgs(**{block: [{}]}),
        lambda: getattr(saga_fastly, cls),
        lambda: exec(f"from pulumi_saga_fastly import {cls}"),
    ):
        with pytest.raises(ProgramError, match=rf"does not support {block}\b"):
            use()
    assert not hasattr(saga_fastly, "ServiceVclGizpArgs")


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
