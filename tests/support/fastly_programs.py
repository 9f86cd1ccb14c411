"""Arguments of `ServiceVcl` that the Fastly tests share, and what to look at afterwards."""

import pytest

from pulumi_saga.testing import Harness, OperationError
from pulumi_saga_fastly import ServiceVcl

HOST = "shop.example.com"
S3_SECRET = "planted/S3+secret"
TLS = {"port": 443, "use_ssl": True, "ssl_cert_hostname": "origin.example.com"}

both_ways = pytest.mark.parametrize("fastly", ["usual", "quirky"], indirect=True)


def fails(match):
    return pytest.raises(OperationError, match=match)


def config(fastly):
    return {"fastly:apiKey": fastly.api_key, "fastly:baseUrl": fastly.url}


def harness(fastly, **options):
    return Harness(ServiceVcl, config=config(fastly), **options)


def snippet(name="geo", content="esi;", **fields):
    return {"name": name, "type": "recv", "content": content, **fields}


def backend(name="origin", **fields):
    return {"name": name, "address": "origin.example.com", **fields}


def basic(**changes):
    blocks = {"domains": [{"name": HOST}], "backends": [backend()], "snippets": [snippet()]}
    return {"name": "shop", "force_destroy": True, **blocks, **changes}


def everything(**changes):
    """One block of each kind."""
    return (
        basic(
            comment="The shop",
            version_comment="First",
            default_ttl=60,
            http3=True,
            backends=[backend(**TLS, healthcheck="up", request_condition="api", keepalive_time=0)],
            conditions=[{"name": "api", "type": "REQUEST", "statement": 'req.url ~ "^/api"'}],
            headers=[{"name": "age", "action": "delete", "type": "cache", "destination": "http.Age"}],
            healthchecks=[{"name": "up", "host": HOST, "path": "/up", "headers": ["A:b", "C:d"]}],
            logging_s3s=[{"name": "logs", "bucket_name": "b", "s3_access_key": "AKIDUMMY", "s3_secret_key": S3_SECRET}],
            dynamicsnippets=[snippet("blocklist", "unset req.http.One;")],
            versionless_domains=[{"name": "new.example.com"}],
        )
        | changes
    )


def smoke_test(fastly, **fields):
    return {"url": fastly.edge_url(HOST), "delay": 0, "attempts": 1, **fields}


def serving(fastly, name="shop"):
    """The configuration of the active version."""
    return fastly.snapshot()[f"service/{name}"]["active"]


def service_path(fastly, name="shop"):
    return f"/service/{fastly.console('GET', '/service/search', name=name)['id']}"


def active_version(fastly, name="shop"):
    return next(
        (v["number"] for v in fastly.console("GET", f"{service_path(fastly, name)}/version") if v["active"]), None
    )


def edit_in_console(fastly, *edits):
    """Clone the active version, make each (method, path, fields) change to it, and activate it."""
    versions = f"{service_path(fastly)}/version"
    number = fastly.console("PUT", f"{versions}/{active_version(fastly)}/clone")["number"]
    for method, path, fields in edits:
        fastly.console(method, f"{versions}/{number}/{path}", **fields)
    fastly.console("PUT", f"{versions}/{number}/activate")
    return number


def writes(fastly):
    """The writes in the call log, without the service's id."""
    calls = (call for call in fastly.calls if call.method != "GET")
    return [f"{call.method} {call.path.split('/', 3)[3] if call.path.count('/') > 2 else 'service'}" for call in calls]
