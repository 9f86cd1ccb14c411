"""A Fastly service as one Pulumi resource that rolls back."""

import typing

from pulumi_saga_fastly import _unsupported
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

if not typing.TYPE_CHECKING:  # a type checker would take any name for one of ours
    __getattr__ = _unsupported.missing_attribute
