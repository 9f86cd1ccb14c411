"""A service with every kind of block, and five with the shapes that large public services have."""

from fastly_programs import HOST, TLS, backend, basic, everything, snippet

KEY = "planted-log-secret"
TOKEN = {"token": KEY}
URL = {"url": "https://logs.example.com/in"}
BUCKET = {"bucket_name": "logs", "access_key": KEY}
SERVER = {"address": "logs.example.com", "path": "/logs/", "user": "fastly"}

# What each kind needs besides a name.
LOGGING = {
    "logging_bigqueries": {
        "project_id": "p",
        "dataset": "d",
        "table": "t",
        "email": "l@example.com",
        "secret_key": KEY,
    },
    "logging_blobstorages": {"account_name": "a", "container": "c", "sas_token": KEY, "compression_codec": "gzip"},
    "logging_cloudfiles": BUCKET | {"user": "u", "gzip_level": 9},
    "logging_datadogs": TOKEN,
    "logging_digitaloceans": BUCKET | {"secret_key": KEY},
    "logging_elasticsearches": URL | {"index": "i"},
    "logging_ftps": SERVER | {"password": KEY},
    "logging_gcs": {"bucket_name": "logs", "account_name": "a"},
    "logging_googlepubsubs": {"project_id": "p", "topic": "t", "user": "u", "secret_key": f"{KEY}\n"},
    "logging_grafanacloudlogs": TOKEN | URL | {"index": '{"env": "live"}', "user": "1"},
    "logging_herokus": TOKEN | URL,
    "logging_honeycombs": TOKEN | {"dataset": "d"},
    "logging_https": URL,
    "logging_kafkas": {"brokers": "a.example.com,b.example.com", "topic": "t", "compression_codec": "lz4"},
    "logging_kineses": {"topic": "t", "iam_role": "arn:aws:iam::123456789012:role/logs"},
    "logging_logentries": TOKEN,
    "logging_logglies": TOKEN,
    "logging_logshuttles": TOKEN | URL,
    "logging_newrelicotlps": TOKEN,
    "logging_newrelics": TOKEN,
    "logging_openstacks": BUCKET | URL | {"user": "u"},
    "logging_papertrails": {"address": "logs.example.com", "port": 1234},
    "logging_s3s": {"bucket_name": "logs", "s3_iam_role": "arn:aws:iam::123456789012:role/logs"},
    "logging_scalyrs": TOKEN,
    "logging_sftps": SERVER | {"ssh_known_hosts": "logs.example.com ssh-ed25519 AAAA", "password": KEY},
    "logging_splunks": TOKEN | URL,
    "logging_sumologics": URL,
    "logging_syslogs": {"address": "logs.example.com"},
}

LIMITER = {
    "name": "logins",
    "action": "response",
    "client_key": "req.http.Fastly-Client-IP, req.http.User-Agent",
    "http_methods": "post,PUT",
    "penalty_box_duration": 5,
    "rps_limit": 20,
    "window_size": 10,
    "response": {"content": "Slow down", "content_type": "text/plain", "status": 429},
}

PRODUCTS = {
    "brotli_compression": True,
    "image_optimizer": True,
    "bot_management": {"enabled": True, "contentguard": "on"},
    "ddos_protection": {"enabled": True, "mode": "block"},
    "ngwaf": {"enabled": True, "workspace_id": "w1", "traffic_ramp": 45},
}


def logs(argument, name="logs", **fields):
    return {argument: [{"name": name, **LOGGING[argument], **fields}]}


def condition(name, type="REQUEST"):
    return {"name": name, "type": type, "statement": f'req.url ~ "^/{name}"'}


def vcl(name="main", content="sub vcl_recv { esi; }", main=True):
    return {"name": name, "content": content, "main": main}


def every_kind(**changes):
    args = everything(
        acls=[{"name": "office", "force_destroy": True}],
        acl_entries={"office": [{"ip": "192.0.2.0", "subnet": 24}, {"ip": "192.0.2.9", "negated": True}]},
        cache_settings=[{"name": "brief", "action": "cache", "ttl": 0}],
        dictionaries=[{"name": "redirects", "force_destroy": True}],
        dictionary_items={"redirects": {"/old": "/new", "/blank": ""}},
        directors=[{"name": "pool", "backends": ["origin"]}],
        gzips=[{"name": "text"}],
        image_optimizer_default_settings={"webp": True},
        product_enablement=PRODUCTS,
        rate_limiters=[LIMITER],
        request_settings=[{"name": "tls", "force_ssl": True}],
        response_objects=[{"name": "teapot", "status": 418, "request_condition": "api"}],
        vcls=[vcl(), vcl("library", main=False)],
    )
    for argument in LOGGING:
        args |= logs(argument)
    return args | changes


def courseware():
    """Pages from a bucket behind an application, with redirects in dictionaries."""
    return basic(
        domains=[{"name": HOST}, {"name": f"www.{HOST}"}],
        backends=[backend("app", **TLS), backend("media", **TLS, request_condition="media", override_host="m.example")],
        conditions=[condition("media"), condition("robots"), condition("lasting", "CACHE")],
        cache_settings=[{"name": "month", "ttl": 2_592_000, "stale_ttl": 60, "cache_condition": "lasting"}],
        dictionaries=[{"name": "redirects"}],
        dictionary_items={"redirects": {f"/course/{n}": f"/learn/{n}" for n in range(30)}},
        gzips=[{"name": "text", "extensions": ["css", "js"], "content_types": ["text/css", "text/html"]}],
        headers=[{"name": "hsts", "action": "set", "type": "response", "destination": "http.S", "source": '"1"'}],
        product_enablement={"brotli_compression": True, "image_optimizer": True},
        image_optimizer_default_settings={"webp": True, "jpeg_quality": 80},
        request_settings=[{"name": "tls", "force_ssl": True, "hash_keys": "req.url, req.http.host", "xff": ""}],
        response_objects=[{"name": "robots", "content": "Disallow: /", "request_condition": "robots"}],
        stale_if_error=True,
        **logs("logging_https", content_type="application/json", header_name="Authorization", header_value="Basic x"),
        **logs("logging_s3s", gzip_level=3),
    )


def package_index():
    """Custom VCL, checked origins with shields, a firewall, and logs to several places."""
    return basic(
        backends=[backend(name, **TLS, healthcheck="up", shield="iad-va-us") for name in ("app", "mirror")],
        healthchecks=[{"name": "up", "host": HOST, "path": "/_health", "method": "GET", "check_interval": 15_000}],
        conditions=[condition("errors", "RESPONSE"), condition("blocked")],
        directors=[{"name": "pool", "backends": ["mirror", "app"], "type": 3}],
        vcls=[vcl()],
        dictionaries=[{"name": "Edge_Security"}],
        dynamicsnippets=[snippet("waf_init", "", type="init", priority=0), snippet("waf_miss", None, type="miss")],
        response_objects=[{"name": "no", "status": 403, "response": "Forbidden", "request_condition": "blocked"}],
        rate_limiters=[LIMITER | {"action": "response_object", "response": None, "response_object_name": "no"}],
        product_enablement={"ngwaf": PRODUCTS["ngwaf"], "ddos_protection": PRODUCTS["ddos_protection"]},
        **logs("logging_datadogs", response_condition="errors"),
        **logs("logging_s3s", placement="none", message_type="blank", period=120),
    )


def binary_cache():
    """One bucket, cached for long, with its errors rewritten."""
    return basic(
        default_ttl=86_400,
        backends=[backend("bucket", **TLS, shield="iad-va-us", override_host="bucket.example.com")],
        conditions=[condition("missing", "CACHE"), condition("root")],
        cache_settings=[{"name": "missing", "cache_condition": "missing", "ttl": 86_400}],
        headers=[{"name": "index", "action": "set", "type": "request", "destination": "url", "source": '"/i.html"'}],
        request_settings=[{"name": "tls", "force_ssl": True, "request_condition": "root"}],
        response_objects=[{"name": "404", "status": 404, "content": "404", "cache_condition": "missing"}],
        **logs("logging_s3s", compression_codec="zstd", format='{"url": "%U"}', path="/cache/"),
    )


def toolchain_downloads():
    """Snippets for each subroutine, and logs both archived and searched."""
    return basic(
        snippets=[snippet(type, type=type, priority=10) for type in ("recv", "fetch", "error", "deliver")],
        dictionaries=[{"name": "settings"}],
        dictionary_items={"settings": {"bucket": "releases"}},
        request_settings=[{"name": "tls", "force_ssl": True, "max_stale_age": 0}],
        product_enablement={"origin_inspector": True, "domain_inspector": True},
        **logs("logging_datadogs", format='{"ddsource": "fastly"}', region="EU"),
        **logs("logging_s3s", compression_codec="zstd"),
    )


def government_site():
    """Custom VCL, address lists, a private dictionary, a rate limit, and logs to four vendors."""
    return basic(
        http3=True,
        vcls=[vcl(), vcl("shared", main=False)],
        acls=[{"name": "purgers"}],
        acl_entries={"purgers": [{"ip": "2001:DB8::", "subnet": 32, "comment": "Office"}]},
        dictionaries=[{"name": "ab_tests"}, {"name": "keys", "write_only": True}],
        rate_limiters=[LIMITER | {"uri_dictionary_name": "ab_tests"}],
        product_enablement={"ddos_protection": {"enabled": True, "mode": "log"}, "log_explorer_insights": True},
        **logs("logging_splunks", use_tls=True, tls_hostname="logs.example.com"),
        **logs("logging_gcs", path="/www/", period=600),
        **logs("logging_bigqueries", template="%Y%m%d"),
        **logs("logging_s3s"),
    )


REAL_SHAPES = [courseware, package_index, binary_cache, toolchain_downloads, government_site]
