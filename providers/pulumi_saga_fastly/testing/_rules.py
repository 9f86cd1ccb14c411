"""What a write does, and may not do, beyond what the table of its kind says."""

import re

from pulumi_saga_fastly.testing._kinds import KINDS, OPTIONAL_BACKEND_TEXT
from pulumi_saga_fastly.testing._replies import Json, Refusal, bad_request, new_id

NO_CERT_HOSTNAME = "Mandatory SSL cert checks require specifying cert hostname"

_NEEDED_BY_ACTION = {"response": "response", "response_object": "response_object_name", "log_only": "logger_type"}


def write(kind: str, current: Json | None, sent: Json) -> Json:
    """An object after a POST (`current` is None) or a PUT."""
    table = KINDS[kind]
    if kind in ("acl", "dictionary") and not re.fullmatch(
        r"[A-Za-z][\w\s]*", str(((current or {}) | sent).get("name", "")), re.ASCII
    ):
        raise bad_request("Name must start with alphabetical and contain only alphanumeric, underscore, and whitespace")
    child = table.merge(current or table.blank(), sent)
    if current:
        child |= {name: current[name] for name in table.fixed.split()}
    elif table.has_id:
        child["id"] = new_id()

    if kind == "backend":
        _backend(child, sent, is_new=current is None)
    elif kind == "healthcheck" and "headers" in sent:
        headers = reversed(child["headers"])
        child["headers"] = [": ".join(part.strip() for part in header.split(":", 1)) for header in headers]
    elif kind == "rate-limiters":
        _rate_limiter(child)
    elif kind.startswith("logging/"):
        _endpoint(kind.removeprefix("logging/"), child, sent)
    return child


def lacks_cert_hostname(backend: Json) -> bool:
    checks = backend["use_ssl"] and backend["ssl_check_cert"]
    return bool(checks and not backend["ssl_cert_hostname"] and not backend["ssl_hostname"])


def echo(kind: str, before: Json, sent: Json) -> Json:
    """Where the reply to a PUT differs from what a read then shows."""
    if kind == "healthcheck" and "headers" in sent:
        return {"headers": KINDS[kind].merge(before, sent)["headers"]}
    echoed: Json = {
        name: sent[name] for name in ("gzip_level", "period") if name in before and type(sent.get(name)) is int
    }
    if "gzip_level" in before and sent.get("compression_codec") in ("zstd", "snappy"):
        echoed["gzip_level"] = 0 if before["gzip_level"] else None
    return echoed


def _backend(backend: Json, sent: Json, *, is_new: bool) -> None:
    for name in OPTIONAL_BACKEND_TEXT.split():
        if is_new and sent.get(name) == "":
            raise bad_request(f"Invalid value '' for {name}")
    if backend["address"].endswith("."):
        raise bad_request(f"Address '{backend['address']}' is not a valid IPv4, IPv6 or hostname")
    if "port" in sent and "use_ssl" not in sent and backend["port"] in (80, 443):
        backend["use_ssl"] = backend["port"] == 443
    backend["hostname"] = backend["address"]


def _rate_limiter(limiter: Json) -> None:
    needed = _NEEDED_BY_ACTION[limiter["action"]]
    if not limiter[needed]:
        raise bad_request(f"{needed} is required when action is {limiter['action']}")
    if response := limiter["response"]:
        try:
            text = {name: response[name] for name in ("content", "content_type")}
            limiter["response"] = text | {"status": int(response["status"])}
        except (KeyError, TypeError, ValueError):
            raise bad_request("response needs content, content_type and a numeric status") from None


def _endpoint(provider: str, endpoint: Json, sent: Json) -> None:
    role = endpoint.get("iam_role")
    if role and (endpoint["access_key"] or endpoint["secret_key"]):
        raise Refusal(400, "'iam_role' can't be used when 'access_key' or 'secret_key' are provided")
    if role and provider == "kinesis" and role.count(":") < 5:
        raise bad_request(f"invalid IAM Role ARN {role}: ARNs must have six colon-separated components")
    if provider == "newrelic" and endpoint["region"].upper() not in ("US", "EU"):
        raise bad_request(f"unrecognized region {endpoint['region']}")
    if provider in ("bigquery", "pubsub", "sftp") and endpoint["secret_key"]:
        endpoint["secret_key"] = endpoint["secret_key"].strip()
    if provider in ("ftp", "syslog"):
        endpoint["hostname"] = endpoint["address"]
    if "gzip_level" not in endpoint:
        return
    if sent.get("compression_codec"):
        if "gzip_level" in sent:
            raise Refusal(400, "'compression_codec' and 'gzip_level' cannot be set simultaneously")
        endpoint["gzip_level"] = 3 if endpoint["compression_codec"] == "gzip" else 0
    elif "gzip_level" in sent and endpoint["gzip_level"]:
        endpoint["compression_codec"] = None
