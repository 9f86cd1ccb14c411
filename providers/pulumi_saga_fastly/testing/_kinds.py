"""What each kind of object in a version holds."""

from pulumi_saga_fastly.testing._fields import Kind
from pulumi_saga_fastly.testing._logging import LOGGING

SETTINGS = Kind(
    "Settings",
    "",
    {
        "general.default_host": "",
        "general.default_pci": 0,
        "general.default_ttl": 3600,
        "general.stale_if_error": False,
        "general.stale_if_error_ttl": 43200,
    },
)

OPTIONAL_BACKEND_TEXT = (
    "override_host share_key min_tls_version max_tls_version ssl_ca_cert ssl_cert_hostname ssl_ciphers "
    "ssl_client_cert ssl_client_key ssl_sni_hostname"
)

IMAGE_SETTINGS = Kind(
    "ImageOptimizerDefaultSettings",
    "",
    {"resize_filter": "lanczos3", "jpeg_type": "auto", "jpeg_quality": 85, "webp_quality": 85}
    | dict.fromkeys(("webp", "upscale", "allow_video"), False),
    choices={"resize_filter": "lanczos3 lanczos2 bicubic bilinear nearest", "jpeg_type": "auto baseline progressive"},
)

_GZIP_TYPES = (
    "text/html application/x-javascript text/css application/javascript text/javascript application/json "
    "application/vnd.ms-fontobject application/x-font-opentype application/x-font-truetype application/x-font-ttf "
    "application/xml font/eot font/opentype font/otf image/svg+xml image/vnd.microsoft.icon text/plain text/xml"
)

# By the path under a version.
KINDS = {
    "domain": Kind("Domain", "name", {"comment": ""}),
    "backend": Kind(
        "Backend",
        "name address",
        {
            "auto_loadbalance": False,
            "between_bytes_timeout": 10000,
            "comment": "",
            "connect_timeout": 1000,
            "error_threshold": 0,
            "first_byte_timeout": 15000,
            "max_conn": 200,
            "port": 80,
            "prefer_ipv6": False,
            "request_condition": "",
            "ssl_check_cert": True,
            "use_ssl": False,
            "weight": 100,
        },
        nullable=f"{OPTIONAL_BACKEND_TEXT} healthcheck shield ssl_hostname client_cert hostname ipv4 ipv6",
        nullable_numbers="keepalive_time max_lifetime max_use "
        "tcp_keepalive_enable tcp_keepalive_interval tcp_keepalive_probes tcp_keepalive_time",
    ),
    "snippet": Kind(
        "Snippet",
        "name type",
        {"dynamic": False, "priority": 100, "content": ""},
        choices={"type": "init recv hash hit miss pass fetch error deliver log none"},
        fixed="dynamic",
        has_id=True,
        numbers_as_text=True,
    ),
    "condition": Kind(
        "Condition",
        "name statement type",
        {"comment": "", "priority": 100},
        choices={"type": "REQUEST RESPONSE CACHE PREFETCH"},
        fixed="type",
        numbers_as_text=True,
    ),
    "header": Kind(
        "Header",
        "name action type dst",
        {"ignore_if_set": False, "priority": 100, "regex": "", "substitution": ""},
        nullable="src request_condition cache_condition response_condition",
        choices={"action": "set append delete regex regex_repeat", "type": "request fetch cache response"},
        numbers_as_text=True,
    ),
    "healthcheck": Kind(
        "Healthcheck",
        "name host path",
        # The real defaults of the numbers are not documented. These are odd, so that nothing comes to rely on them.
        {"comment": "", "headers": [], "http_version": "1.1", "method": "HEAD", "check_interval": 7000}
        | dict.fromkeys(("timeout", "expected_response", "window", "threshold", "initial"), 7),
        ranges={"check_interval": (1000, 3_600_000)},
    ),
    "gzip": Kind(
        "Gzip",
        "name",
        {"cache_condition": "", "content_types": _GZIP_TYPES, "extensions": "css js html eot ico otf ttf json"},
        numbers_as_text=True,
    ),
    "cache_settings": Kind(
        "CacheSettings",
        "name",
        {"cache_condition": ""},
        nullable="action",
        nullable_numbers="ttl stale_ttl",
        choices={"action": "pass cache restart"},
        numbers_as_text=True,
    ),
    "request_settings": Kind(
        "RequestSettings",
        "name",
        {"request_condition": ""},
        nullable="action default_host hash_keys xff",
        nullable_numbers="bypass_busy_wait force_miss force_ssl geo_headers max_stale_age timer_support",
        choices={"action": "lookup pass", "xff": "clear leave append append_all overwrite"},
        keeps_empty_text=True,
        numbers_as_text=True,
    ),
    "response_object": Kind(
        "ResponseObject",
        "name",
        {"status": 200, "response": "Ok", "request_condition": "", "cache_condition": ""},
        nullable="content content_type",
        keeps_empty_text=True,
        numbers_as_text=True,
    ),
    "vcl": Kind("VCL", "name content", {"main": False}),
    "dictionary": Kind("Dictionary", "name", {"write_only": False}, fixed="write_only", has_id=True),
    "acl": Kind("ACL", "name", {}, has_id=True, numbers_as_text=True),
    "director": Kind(
        "Director",
        "name",
        {"capacity": 100, "comment": "", "quorum": 75, "retries": 5, "type": 1},
        nullable="shield",
        choices={"type": "1 3 4"},
        ranges={"quorum": (0, 100)},
        fixed="name",
    ),
    "rate-limiters": Kind(
        "RateLimiter",
        "name action client_key http_methods penalty_box_duration rps_limit window_size",
        {"client_key": [], "http_methods": [], "feature_revision": 1, "feature_update_available": False},
        nullable="logger_type response response_object_name uri_dictionary_name",
        nullable_numbers="penalty_box_duration rps_limit window_size",
        choices={
            "action": "response response_object log_only",
            "http_methods": "HEAD OPTIONS GET POST PUT PATCH DELETE TRACE",
            "window_size": "1 10 60",
        },
        ranges={"penalty_box_duration": (1, 60), "rps_limit": (10, 10_000)},
        has_id=True,
    ),
    **LOGGING,
}

# The fields that name another object of the version: its kind, and the types that a condition may have.
REFERENCES = {
    "request_condition": ("condition", "REQUEST PREFETCH"),
    "cache_condition": ("condition", "CACHE"),
    "response_condition": ("condition", "RESPONSE"),
    "healthcheck": ("healthcheck", ""),
    "response_object_name": ("response_object", ""),
    "uri_dictionary_name": ("dictionary", ""),
}
