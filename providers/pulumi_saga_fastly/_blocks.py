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
    address: Arg[str]
    auto_loadbalance: Arg[bool] = arg(default=False)
    between_bytes_timeout: Arg[int] = arg(default=10_000)
    connect_timeout: Arg[int] = arg(default=1000)
    error_threshold: Arg[int] = arg(default=0)
    first_byte_timeout: Arg[int] = arg(default=15_000)
    healthcheck: Arg[str] = arg(default="")
    keepalive_time: Arg[int | None] = arg(default=None)
    max_conn: Arg[int] = arg(default=200)
    max_lifetime: Arg[int] = arg(default=0)
    max_tls_version: Arg[str] = arg(default="")
    max_use: Arg[int] = arg(default=0)
    min_tls_version: Arg[str] = arg(default="")
    override_host: Arg[str] = arg(default="")
    port: Arg[int] = arg(default=80)
    prefer_ipv6: Arg[bool] = arg(default=False)
    request_condition: Arg[str] = arg(default="")
    share_key: Arg[str] = arg(default="")
    shield: Arg[str] = arg(default="")
    ssl_ca_cert: Arg[str] = arg(default="")
    ssl_cert_hostname: Arg[str] = arg(default="")
    ssl_check_cert: Arg[bool] = arg(default=True)
    ssl_ciphers: Arg[str] = arg(default="")
    ssl_client_cert: Arg[Secret[str]] = arg(default="")
    ssl_client_key: Arg[Secret[str]] = arg(default="")
    ssl_sni_hostname: Arg[str] = arg(default="")
    use_ssl: Arg[bool] = arg(default=False)
    weight: Arg[int] = arg(default=100)


class ConditionFields(_Fields):
    name: Arg[str]
    statement: Arg[str]
    type: Arg[str]
    priority: Arg[int] = arg(default=10)


class HeaderFields(_Fields):
    name: Arg[str]
    action: Arg[str]
    destination: Arg[str]
    type: Arg[str]
    cache_condition: Arg[str] = arg(default="")
    ignore_if_set: Arg[bool] = arg(default=False)
    priority: Arg[int] = arg(default=100)
    regex: Arg[str] = arg(default="")
    request_condition: Arg[str] = arg(default="")
    response_condition: Arg[str] = arg(default="")
    source: Arg[str] = arg(default="")
    substitution: Arg[str] = arg(default="")


class HealthcheckFields(_Fields):
    name: Arg[str]
    host: Arg[str]
    path: Arg[str]
    check_interval: Arg[int] = arg(default=5000)
    expected_response: Arg[int] = arg(default=200)
    headers: ListArg[str] = arg(default=[])
    http_version: Arg[str] = arg(default="1.1")
    initial: Arg[int] = arg(default=3)
    method: Arg[str] = arg(default="HEAD")
    threshold: Arg[int] = arg(default=3)
    timeout: Arg[int] = arg(default=5000)
    window: Arg[int] = arg(default=5)


class LoggingS3Fields(_Fields):
    name: Arg[str]
    bucket_name: Arg[str]
    acl: Arg[str] = arg(default="")
    compression_codec: Arg[str] = arg(default="")
    domain: Arg[str] = arg(default="s3.amazonaws.com")
    file_max_bytes: Arg[int] = arg(default=0)
    format: Arg[str] = arg(default=LOG_FORMAT)
    format_version: Arg[int] = arg(default=2)
    gzip_level: Arg[int] = arg(default=-1)
    message_type: Arg[str] = arg(default="classic")
    path: Arg[str] = arg(default="")
    period: Arg[int] = arg(default=3600)
    placement: Arg[str] = arg(default="")
    processing_region: Arg[str] = arg(default="none")
    public_key: Arg[str] = arg(default="")
    redundancy: Arg[str] = arg(default="")
    response_condition: Arg[str] = arg(default="")
    s3_access_key: Arg[Secret[str]] = arg(default="")
    s3_iam_role: Arg[str] = arg(default="")
    s3_secret_key: Arg[Secret[str]] = arg(default="")
    server_side_encryption: Arg[str] = arg(default="")
    server_side_encryption_kms_key_id: Arg[str] = arg(default="")
    timestamp_format: Arg[str] = arg(default="%Y-%m-%dT%H:%M:%S.000")
