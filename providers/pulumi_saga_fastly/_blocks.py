"""The fields of the larger blocks, as `pulumi_fastly` has them. An argument class and a step share each."""

from dataclasses import dataclass
from typing import Any, dataclass_transform

from pulumi_saga import Arg, ListArg, Secret, arg

_LOG_FIELDS = {
    "timestamp": r'"%{strftime(\{"%Y-%m-%dT%H:%M:%S%z"\}, time.start)}V"',
    "client_ip": '"%{req.http.Fastly-Client-IP}V"',
    "geo_country": '"%{client.geo.country_name}V"',
    "geo_city": '"%{client.geo.city}V"',
    "host": '"%{if(req.http.Fastly-Orig-Host, req.http.Fastly-Orig-Host, req.http.Host)}V"',
    "url": '"%{json.escape(req.url)}V"',
    "request_method": '"%{json.escape(req.method)}V"',
    "request_protocol": '"%{json.escape(req.proto)}V"',
    "request_referer": '"%{json.escape(req.http.referer)}V"',
    "request_user_agent": '"%{json.escape(req.http.User-Agent)}V"',
    "response_state": '"%{json.escape(fastly_info.state)}V"',
    "response_status": "%{resp.status}V",
    "response_reason": '%{if(resp.response, "%22"+json.escape(resp.response)+"%22", "null")}V',
    "response_body_size": "%{resp.body_bytes_written}V",
    "fastly_server": '"%{json.escape(server.identity)}V"',
    "fastly_is_edge": '%{if(fastly.ff.visits_this_service == 0, "true", "false")}V',
}
# Fastly's standard JSON log line. A ported service must go on writing what its log readers expect.
LOG_FORMAT = "{\n" + ",\n".join(f'    "{name}": {value}' for name, value in _LOG_FIELDS.items()) + "\n  }"


@dataclass_transform(kw_only_default=True)
class _Fields:
    """Frozen, though like `Args` not to type checkers, which is why the steps that share these need an `ignore`."""

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if cls.__module__ == __name__:  # `Args` and `Step` make dataclasses of their own subclasses
            dataclass(cls, frozen=True, kw_only=True, repr=False)


class BackendFields(_Fields):
    name: Arg[str]
    """The backend's name in the service."""
    address: Arg[str]
    """The origin's host name or IP address."""
    auto_loadbalance: Arg[bool] = arg(default=False)
    """Share requests with the other backends that have this set."""
    between_bytes_timeout: Arg[int] = arg(default=10_000)
    """The longest pause in a response, in milliseconds."""
    connect_timeout: Arg[int] = arg(default=1000)
    """How long to wait for a connection, in milliseconds."""
    error_threshold: Arg[int] = arg(default=0)
    """How many errors are allowed before the backend counts as down."""
    first_byte_timeout: Arg[int] = arg(default=15_000)
    """How long to wait for a response to begin, in milliseconds."""
    healthcheck: Arg[str] = arg(default="")
    """The name of the health check that tests it."""
    keepalive_time: Arg[int | None] = arg(default=None)
    """For how many seconds an idle connection stays open. `None` leaves it to Fastly."""
    max_conn: Arg[int] = arg(default=200)
    """The most connections that may be open at once."""
    max_lifetime: Arg[int] = arg(default=0)
    """For how many milliseconds a connection may be reused. 0 sets no limit."""
    max_tls_version: Arg[str] = arg(default="")
    """The newest TLS version to use, such as `1.3`."""
    max_use: Arg[int] = arg(default=0)
    """How many requests one connection may carry. 0 sets no limit."""
    min_tls_version: Arg[str] = arg(default="")
    """The oldest TLS version to accept, such as `1.2`."""
    override_host: Arg[str] = arg(default="")
    """The `Host` header to send to the origin."""
    port: Arg[int] = arg(default=80)
    """The origin's port."""
    prefer_ipv6: Arg[bool] = arg(default=False)
    """Try the origin's IPv6 address first."""
    request_condition: Arg[str] = arg(default="")
    """The name of the `REQUEST` condition that selects this backend."""
    share_key: Arg[str] = arg(default="")
    """Equal backends with the same key share their health checks across services."""
    shield: Arg[str] = arg(default="")
    """The Fastly site through which requests to the origin pass."""
    ssl_ca_cert: Arg[str] = arg(default="")
    """The authority to check the origin against, in PEM."""
    ssl_cert_hostname: Arg[str] = arg(default="")
    """The name that the origin's certificate must have."""
    ssl_check_cert: Arg[bool] = arg(default=True)
    """Whether the origin's certificate is checked."""
    ssl_ciphers: Arg[str] = arg(default="")
    """The ciphers to offer, in OpenSSL's notation."""
    ssl_client_cert: Arg[Secret[str]] = arg(default="")
    """The certificate that Fastly presents, in PEM."""
    ssl_client_key: Arg[Secret[str]] = arg(default="")
    """That certificate's key, in PEM."""
    ssl_sni_hostname: Arg[str] = arg(default="")
    """The name to ask for in the TLS handshake."""
    use_ssl: Arg[bool] = arg(default=False)
    """Whether to connect with TLS."""
    weight: Arg[int] = arg(default=100)
    """Its share of the requests under `auto_loadbalance`."""


class ConditionFields(_Fields):
    name: Arg[str]
    """The name by which other blocks refer to it."""
    statement: Arg[str]
    """The VCL expression."""
    type: Arg[str]
    """When it is evaluated, such as `REQUEST`, `CACHE` or `RESPONSE`."""
    priority: Arg[int] = arg(default=10)
    """Lower numbers are evaluated first."""


class HeaderFields(_Fields):
    name: Arg[str]
    """The rule's name in the service."""
    action: Arg[str]
    """`set`, `append`, `delete`, `regex` or `regex_repeat`."""
    destination: Arg[str]
    """The header to change, such as `http.Age`."""
    type: Arg[str]
    """When the rule runs: `request`, `fetch`, `cache` or `response`."""
    cache_condition: Arg[str] = arg(default="")
    """The name of a `CACHE` condition."""
    ignore_if_set: Arg[bool] = arg(default=False)
    """Leave the header alone if it already has a value."""
    priority: Arg[int] = arg(default=100)
    """Lower numbers run first."""
    regex: Arg[str] = arg(default="")
    """The pattern, for the two regex actions."""
    request_condition: Arg[str] = arg(default="")
    """The name of a `REQUEST` condition."""
    response_condition: Arg[str] = arg(default="")
    """The name of a `RESPONSE` condition."""
    source: Arg[str] = arg(default="")
    """The VCL expression that gives the value."""
    substitution: Arg[str] = arg(default="")
    """What replaces a match of `regex`."""


class HealthcheckFields(_Fields):
    name: Arg[str]
    """The name by which backends refer to it."""
    host: Arg[str]
    """The `Host` header to send."""
    path: Arg[str]
    """The path to request."""
    check_interval: Arg[int] = arg(default=5000)
    """The milliseconds between checks."""
    expected_response: Arg[int] = arg(default=200)
    """The status of a healthy answer."""
    headers: ListArg[str] = arg(default=[])
    """More headers to send, each as `Name: value`."""
    http_version: Arg[str] = arg(default="1.1")
    """`1.0` or `1.1`."""
    initial: Arg[int] = arg(default=3)
    """How many checks count as passed when a version is loaded."""
    method: Arg[str] = arg(default="HEAD")
    """The HTTP method."""
    threshold: Arg[int] = arg(default=3)
    """How many checks in the `window` must pass."""
    timeout: Arg[int] = arg(default=5000)
    """How long to wait for an answer, in milliseconds."""
    window: Arg[int] = arg(default=5)
    """How many of the latest checks count."""


class LoggingS3Fields(_Fields):
    name: Arg[str]
    """Its name among the S3 endpoints."""
    bucket_name: Arg[str]
    """The bucket."""
    acl: Arg[str] = arg(default="")
    """The canned ACL of the files, such as `private`."""
    compression_codec: Arg[str] = arg(default="")
    """`zstd`, `snappy` or `gzip`. Give this or `gzip_level`."""
    domain: Arg[str] = arg(default="s3.amazonaws.com")
    """The host of the bucket's region."""
    file_max_bytes: Arg[int] = arg(default=0)
    """The largest size of a file. 0 sets no limit."""
    format: Arg[str] = arg(default=LOG_FORMAT)
    """The log line."""
    format_version: Arg[int] = arg(default=2)
    """The syntax of `format`: 1 or 2."""
    gzip_level: Arg[int] = arg(default=-1)
    """From 0 to 9. -1 leaves it unset."""
    message_type: Arg[str] = arg(default="classic")
    """What precedes each line: `classic`, `loggly`, `logplex` or `blank`."""
    path: Arg[str] = arg(default="")
    """The folder for the files."""
    period: Arg[int] = arg(default=3600)
    """The seconds between deliveries."""
    placement: Arg[str] = arg(default="")
    """`none` leaves it to your own VCL to write the log."""
    processing_region: Arg[str] = arg(default="none")
    """Where Fastly processes the logs: `none`, `us` or `eu`."""
    public_key: Arg[str] = arg(default="")
    """A PGP key to encrypt the files with."""
    redundancy: Arg[str] = arg(default="")
    """The storage class of the files, such as `standard`."""
    response_condition: Arg[str] = arg(default="")
    """The name of a `RESPONSE` condition."""
    s3_access_key: Arg[Secret[str]] = arg(default="")
    """The id of an access key."""
    s3_iam_role: Arg[str] = arg(default="")
    """The ARN of a role for Fastly to assume, in place of the keys."""
    s3_secret_key: Arg[Secret[str]] = arg(default="")
    """That access key's secret."""
    server_side_encryption: Arg[str] = arg(default="")
    """`AES256` or `aws:kms`."""
    server_side_encryption_kms_key_id: Arg[str] = arg(default="")
    """The key, for `aws:kms`."""
    timestamp_format: Arg[str] = arg(default="%Y-%m-%dT%H:%M:%S.000")
    """The time in a file's name, as for `strftime`."""
