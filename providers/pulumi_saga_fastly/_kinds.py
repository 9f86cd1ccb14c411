"""The kinds of named block that a version holds: one row each, for where Fastly keeps it and how it differs there."""

import functools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from pulumi_saga_fastly._args import ServiceVclArgs
from pulumi_saga_fastly._fields import Field, fields_of
from pulumi_saga_fastly._service import Json

# The numbers that stand for "not set", in whichever block they are.
_UNSET = {"gzip_level": -1} | dict.fromkeys(
    ("file_max_bytes", "max_lifetime", "max_use", "request_max_bytes", "request_max_entries"), 0
)


@dataclass(frozen=True)
class Kind:
    argument: str
    """The field of `ServiceVclArgs` that lists the blocks."""
    key: str
    """What the keys of their steps start with."""
    path: tuple[str, ...]
    """Where they are under `version/N`."""
    api_names: Mapping[str, str] = field(default_factory=dict)
    choices: Mapping[str, str] = field(default_factory=dict)
    filled_in: tuple[str, ...] = ()
    """The fields whose value is Fastly's to choose while the program leaves them out."""
    id_field: str = ""
    """The field that only the output sets."""

    @functools.cached_property
    def fields(self) -> dict[str, Field]:
        """Those that Fastly stores."""
        fields = fields_of(fields_of(ServiceVclArgs)[self.argument].type)
        return {name: each for name, each in fields.items() if name not in (self.id_field, "force_destroy")}

    @property
    def is_logging(self) -> bool:
        return self.path[0] == "logging"

    def is_unset(self, name: str, value: object) -> bool:
        return value in (None, "", [], _UNSET.get(name))

    def form(self, values: Json, names: Iterable[str]) -> Json:
        """The request that sets these fields."""
        form = {self.api_names.get(name, name): values[name] for name in names}
        if self.key == "gzip":
            return {name: " ".join(value) if isinstance(value, list) else value for name, value in form.items()}
        return form

    def values_in(self, reply: Json) -> Json:
        """The block that a reply shows, with the names and the types of the arguments."""
        values = {name: each.read(reply.get(self.api_names.get(name, name))) for name, each in self.fields.items()}
        if "gzip_level" in values and (values["compression_codec"] or not values["gzip_level"]):
            values["gzip_level"] = _UNSET["gzip_level"]  # a codec picks its own level
        return values


def _logging(argument: str, path: str, api_names: Mapping[str, str] = {}, filled_in: tuple[str, ...] = ()) -> Kind:
    api_names = {"processing_region": "log_processing_region", **api_names}
    if path != "s3":
        filled_in = ("format", *filled_in)
    return Kind(argument, f"logging_{path}", ("logging", path), api_names, filled_in=filled_in)


def _kind(argument: str, key: str, path: str = "", **differences: Any) -> Kind:
    return Kind(argument, key, (path or key,), **differences)


# Each kind comes after those that it may refer to.
_ROWS = [
    _kind("conditions", "condition", choices={"type": "REQUEST RESPONSE CACHE PREFETCH"}),
    _kind("domains", "domain"),
    _kind("healthchecks", "healthcheck"),
    _kind("backends", "backend", filled_in=("keepalive_time",)),
    _kind("directors", "director", choices={"type": "1 3 4"}),
    _kind(
        "headers",
        "header",
        api_names={"destination": "dst", "source": "src"},
        choices={"action": "set append delete regex regex_repeat", "type": "request fetch cache response"},
    ),
    _kind("gzips", "gzip", filled_in=("content_types", "extensions")),
    _kind(
        "cache_settings",
        "cache_setting",
        "cache_settings",
        choices={"action": "cache pass restart"},
        filled_in=("stale_ttl", "ttl"),
    ),
    _kind(
        "request_settings",
        "request_setting",
        "request_settings",
        choices={"action": "lookup pass", "xff": "clear leave append append_all overwrite"},
        filled_in=("max_stale_age", "xff"),
    ),
    _kind("response_objects", "response_object"),
    _logging("logging_bigqueries", "bigquery", api_names={"email": "user", "template": "template_suffix"}),
    _logging("logging_blobstorages", "azureblob"),
    _logging("logging_cloudfiles", "cloudfiles"),
    _logging("logging_datadogs", "datadog"),
    _logging("logging_digitaloceans", "digitalocean"),
    _logging("logging_elasticsearches", "elasticsearch"),
    _logging("logging_ftps", "ftp"),
    _logging("logging_gcs", "gcs", filled_in=("path",)),
    _logging("logging_googlepubsubs", "pubsub"),
    _logging("logging_grafanacloudlogs", "grafanacloudlogs"),
    _logging("logging_herokus", "heroku"),
    _logging("logging_honeycombs", "honeycomb"),
    _logging("logging_https", "https"),
    _logging("logging_kafkas", "kafka", filled_in=("required_acks",)),
    _logging("logging_kineses", "kinesis"),
    _logging("logging_logentries", "logentries"),
    _logging("logging_logglies", "loggly"),
    _logging("logging_logshuttles", "logshuttle"),
    _logging("logging_newrelicotlps", "newrelicotlp"),
    _logging("logging_newrelics", "newrelic"),
    _logging("logging_openstacks", "openstack"),
    _logging("logging_papertrails", "papertrail"),
    _logging(
        "logging_s3s",
        "s3",
        api_names={"s3_access_key": "access_key", "s3_iam_role": "iam_role", "s3_secret_key": "secret_key"},
    ),
    _logging("logging_scalyrs", "scalyr"),
    _logging("logging_sftps", "sftp"),
    _logging("logging_splunks", "splunk"),
    _logging("logging_sumologics", "sumologic"),
    _logging("logging_syslogs", "syslog"),
    _kind("acls", "acl", id_field="acl_id"),
    _kind("dictionaries", "dictionary", id_field="dictionary_id"),
    _kind("snippets", "snippet", choices={"type": "init recv hash hit miss pass fetch error deliver log none"}),
    _kind("vcls", "vcl"),
    _kind(
        "rate_limiters",
        "rate_limiter",
        "rate-limiters",
        choices={"action": "log_only response response_object", "window_size": "1 10 60"},
        id_field="ratelimiter_id",
    ),
]

KINDS = {kind.key: kind for kind in _ROWS}
