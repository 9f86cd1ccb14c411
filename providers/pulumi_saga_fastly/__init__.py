"""A Fastly service as one Pulumi resource that rolls back."""

from pulumi_saga_fastly._api import Fastly
from pulumi_saga_fastly._args import (
    ServiceVclArgs,
    ServiceVclBackendArgs,
    ServiceVclConditionArgs,
    ServiceVclDomainArgs,
    ServiceVclDynamicsnippetArgs,
    ServiceVclHeaderArgs,
    ServiceVclHealthcheckArgs,
    ServiceVclLoggingS3Args,
    ServiceVclSmokeTestArgs,
    ServiceVclSnippetArgs,
)
from pulumi_saga_fastly._service_vcl import ServiceVcl

__all__ = [
    "Fastly",
    "ServiceVcl",
    "ServiceVclArgs",
    "ServiceVclBackendArgs",
    "ServiceVclConditionArgs",
    "ServiceVclDomainArgs",
    "ServiceVclDynamicsnippetArgs",
    "ServiceVclHeaderArgs",
    "ServiceVclHealthcheckArgs",
    "ServiceVclLoggingS3Args",
    "ServiceVclSmokeTestArgs",
    "ServiceVclSnippetArgs",
]
