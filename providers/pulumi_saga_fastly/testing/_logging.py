"""What each kind of logging endpoint holds."""

from pulumi_saga_fastly.testing._fields import Kind
from pulumi_saga_fastly.testing._replies import Json

_COMMON: Json = {
    "format": '%h %l %u %t "%r" %>s %b',
    "format_version": 2,
    "log_processing_region": "none",
    "response_condition": "",
}
_FILES: Json = {
    "compression_codec": None,
    "gzip_level": 0,
    "message_type": "blank",
    "path": None,
    "period": 3600,
    "public_key": None,
    "timestamp_format": "%Y-%m-%dT%H:%M:%S.000",
}
_BATCHES: Json = {"request_max_bytes": 0, "request_max_entries": 0}
_TLS = "tls_ca_cert tls_client_cert tls_client_key tls_hostname"
_CHOICES = {
    "compression_codec": "zstd snappy gzip",
    "format_version": "1 2",
    "log_processing_region": "none eu us",
    "message_type": "classic loggly logplex blank",
}


def _endpoint(
    required: str, optional: str = "", defaults: Json | None = None, numbers: str = "", **choices: str
) -> Kind:
    fields = _COMMON | (defaults or {})
    unset = [name for name, value in fields.items() if value is None]
    return Kind(
        "syslog",
        f"name {required}",
        fields,
        nullable=" ".join(["placement", optional, *unset]),
        choices={name: allowed for name, allowed in _CHOICES.items() if name in fields} | choices,
        ranges={"gzip_level": (0, 9)} if "gzip_level" in fields else {},
        keeps_empty_text=True,
        numbers_as_text=True,
        true_numbers=f"file_max_bytes request_max_bytes request_max_entries {numbers}",
    )


_ENDPOINTS = {
    "azureblob": _endpoint("account_name container sas_token", "", _FILES | {"file_max_bytes": 0}),
    "bigquery": _endpoint("project_id dataset table", "account_name secret_key template_suffix user"),
    "cloudfiles": _endpoint("access_key bucket_name user", "region", _FILES),
    "datadog": _endpoint("token", "", {"region": "US"}),
    "digitalocean": _endpoint(
        "access_key bucket_name secret_key", "redundancy", _FILES | {"domain": "nyc3.digitaloceanspaces.com"}
    ),
    "elasticsearch": _endpoint("index url", f"password pipeline user {_TLS}", _BATCHES),
    "ftp": _endpoint("address password user", "hostname ipv4", _FILES | {"port": 21}),
    "gcs": _endpoint("bucket_name", "account_name project_id secret_key user", _FILES | {"path": "/"}),
    "grafanacloudlogs": _endpoint("index token url user"),
    "heroku": _endpoint("token url"),
    "honeycomb": _endpoint("dataset token"),
    "https": _endpoint(
        "url",
        f"content_type header_name header_value {_TLS}",
        _BATCHES
        | {"add_batch_size_header": False, "compression_codec": None, "gzip_level": 0, "json_format": 0}
        | {"message_type": "blank", "method": "POST", "period": 5},
        numbers="add_batch_size_header gzip_level period",
        json_format="0 1 2",
        method="POST PUT",
    ),
    "kafka": _endpoint(
        "brokers topic",
        f"auth_method compression_codec password user {_TLS}",
        {"parse_log_keyvals": False, "request_max_bytes": 0, "required_acks": 1, "use_tls": False},
        numbers="parse_log_keyvals",
        auth_method="plain scram-sha-256 scram-sha-512",
        compression_codec="gzip snappy lz4",
        required_acks="1 0 -1",
    ),
    "kinesis": _endpoint("topic", "access_key iam_role secret_key", {"region": "us-east-1"}),
    "logentries": _endpoint("token", "hostname public_key region", {"port": 20000, "use_tls": False}),
    "loggly": _endpoint("token", "public_key"),
    "logshuttle": _endpoint("token url"),
    "newrelic": _endpoint("token", "", {"region": "US"}),
    "newrelicotlp": _endpoint("token", "region url"),
    "openstack": _endpoint("access_key bucket_name url user", "", _FILES),
    "papertrail": _endpoint("address", "public_key", {"port": 514}),
    "pubsub": _endpoint("project_id topic", "account_name secret_key user"),
    "s3": _endpoint(
        "bucket_name",
        "access_key acl iam_role redundancy secret_key server_side_encryption server_side_encryption_kms_key_id",
        _FILES | {"domain": "s3.amazonaws.com", "file_max_bytes": 0},
    ),
    "scalyr": _endpoint("token", "", {"project_id": "logplex", "region": "US"}),
    "sftp": _endpoint("address ssh_known_hosts user", "password secret_key", _FILES | {"port": 22}, "gzip_level"),
    "splunk": _endpoint("token url", _TLS, _BATCHES | {"use_tls": False}),
    "sumologic": _endpoint("url", "", {"message_type": "blank"}),
    "syslog": _endpoint(
        "address", f"hostname ipv4 token {_TLS}", {"message_type": "blank", "port": 514, "use_tls": False}
    ),
}

LOGGING = {f"logging/{name}": kind for name, kind in _ENDPOINTS.items()}
