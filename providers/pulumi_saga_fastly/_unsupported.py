"""The blocks of `pulumi_fastly.ServiceVcl` that this one lacks, so that a ported program is told which they are."""

import re
from typing import Any, NoReturn, Self

from pulumi_saga import ProgramError

# As of pulumi-fastly 12.8: each argument, and the middle of the name of its `ServiceVcl...Args` class.
BLOCKS = {
    "acls": "Acl",
    "cache_settings": "CacheSetting",
    "dictionaries": "Dictionary",
    "directors": "Director",
    "gzips": "Gzip",
    "image_optimizer_default_settings": "ImageOptimizerDefaultSettings",
    "logging_bigqueries": "LoggingBigquery",
    "logging_blobstorages": "LoggingBlobstorage",
    "logging_cloudfiles": "LoggingCloudfile",
    "logging_datadogs": "LoggingDatadog",
    "logging_digitaloceans": "LoggingDigitalocean",
    "logging_elasticsearches": "LoggingElasticsearch",
    "logging_ftps": "LoggingFtp",
    "logging_gcs": "LoggingGc",
    "logging_googlepubsubs": "LoggingGooglepubsub",
    "logging_grafanacloudlogs": "LoggingGrafanacloudlog",
    "logging_herokus": "LoggingHerokus",
    "logging_honeycombs": "LoggingHoneycomb",
    "logging_https": "LoggingHttp",
    "logging_kafkas": "LoggingKafka",
    "logging_kineses": "LoggingKinese",
    "logging_logentries": "LoggingLogentry",
    "logging_logglies": "LoggingLoggly",
    "logging_logshuttles": "LoggingLogshuttle",
    "logging_newrelicotlps": "LoggingNewrelicotlp",
    "logging_newrelics": "LoggingNewrelic",
    "logging_openstacks": "LoggingOpenstack",
    "logging_papertrails": "LoggingPapertrail",
    "logging_scalyrs": "LoggingScalyr",
    "logging_sftps": "LoggingSftp",
    "logging_splunks": "LoggingSplunk",
    "logging_sumologics": "LoggingSumologic",
    "logging_syslogs": "LoggingSyslog",
    "product_enablement": "ProductEnablement",
    "rate_limiters": "RateLimiter",
    "request_settings": "RequestSetting",
    "response_objects": "ResponseObject",
    "vcls": "Vcl",
}


class RefusesUnsupported:
    """For a class that takes the service's arguments as keywords. A user's subclass may add any of these blocks."""

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        is_ours = cls.__module__.startswith(f"{__package__}.")
        blocks = [name for name in kwargs if name in BLOCKS]
        if is_ours and blocks:
            _refuse(", ".join(blocks))
        return super().__new__(cls)


def missing_attribute(name: str) -> NoReturn:
    # No AttributeError for these, since `from ... import` would put its own message in the place of ours.
    for block, middle in BLOCKS.items():
        if re.fullmatch(rf"ServiceVcl{middle}([A-Z]\w*)?Args(Dict)?", name):
            _refuse(f"{block} ({name})")
    raise AttributeError(f"module {__package__!r} has no attribute {name!r}")


def _refuse(blocks: str) -> NoReturn:
    raise ProgramError(
        f"pulumi_saga_fastly does not support {blocks}. Leave that out and use a snippet or Fastly's console, "
        "or keep this service on pulumi_fastly."
    )
