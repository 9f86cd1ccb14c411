"""The arguments of `ServiceVcl`."""

from pulumi_saga import Arg, Args, ListArg, MapArg, arg
from pulumi_saga_fastly import _blocks
from pulumi_saga_fastly._api import Fastly
from pulumi_saga_fastly._unsupported import RefusesUnsupported


class ServiceVclDomainArgs(Args):
    """A host name that the service answers for."""

    name: Arg[str]
    comment: Arg[str] = arg(default="")


class ServiceVclBackendArgs(Args, _blocks.BackendFields):
    """An origin server. Timeouts are in milliseconds."""


class ServiceVclSnippetArgs(Args):
    """VCL that belongs to a version."""

    name: Arg[str]
    type: Arg[str]
    content: Arg[str]
    priority: Arg[int] = arg(default=100)


class ServiceVclDynamicsnippetArgs(Args):
    """VCL whose text belongs to no version, and goes live as soon as it is written."""

    name: Arg[str]
    type: Arg[str]
    content: Arg[str | None] = arg(default=None)
    """Leave it out when something else writes the text."""
    priority: Arg[int] = arg(default=100)


class ServiceVclConditionArgs(Args, _blocks.ConditionFields):
    """A VCL expression that backends, headers and logging refer to by name."""


class ServiceVclHeaderArgs(Args, _blocks.HeaderFields):
    """A rule that sets, changes or deletes an HTTP header."""


class ServiceVclHealthcheckArgs(Args, _blocks.HealthcheckFields):
    """A request that tests the backends that refer to it. Times are in milliseconds."""


class ServiceVclLoggingS3Args(Args, _blocks.LoggingS3Fields):
    """A log stream to S3, with either `s3_iam_role` or both keys."""


class ServiceVclSmokeTestArgs(Args):
    """A GET that must give `status`, and a body that `contains` some text, or the change is rolled back.

    The first of `attempts` is made after `delay` seconds, so that the old version cannot be the one that answers.
    """

    url: Arg[str]
    status: Arg[int] = arg(default=200)
    contains: Arg[str] = arg(default="")
    headers: MapArg[str] = arg(default={})
    delay: Arg[float] = arg(default=30.0)
    attempts: Arg[int] = arg(default=5)
    interval: Arg[float] = arg(default=5.0)


class ServiceVclArgs(Args, RefusesUnsupported):
    name: Arg[str | None] = arg(default=None)
    """By default the resource's name and a random suffix."""
    comment: Arg[str] = arg(default="Managed by Terraform")
    version_comment: Arg[str] = arg(default="")

    backends: ListArg[ServiceVclBackendArgs] = arg(default=[])
    conditions: ListArg[ServiceVclConditionArgs] = arg(default=[])
    domains: ListArg[ServiceVclDomainArgs] = arg(default=[])
    dynamicsnippets: ListArg[ServiceVclDynamicsnippetArgs] = arg(default=[])
    headers: ListArg[ServiceVclHeaderArgs] = arg(default=[])
    healthchecks: ListArg[ServiceVclHealthcheckArgs] = arg(default=[])
    logging_s3s: ListArg[ServiceVclLoggingS3Args] = arg(default=[])
    snippets: ListArg[ServiceVclSnippetArgs] = arg(default=[])
    versionless_domains: ListArg[ServiceVclDomainArgs] = arg(default=[])
    """Accounts made since September 2025 have these instead of `domains`."""

    default_host: Arg[str] = arg(default="")
    default_ttl: Arg[int] = arg(default=3600)
    http3: Arg[bool] = arg(default=False)
    stale_if_error: Arg[bool] = arg(default=False)
    stale_if_error_ttl: Arg[int] = arg(default=43_200)

    activate: Arg[bool] = arg(default=True)
    """With False, a change makes a new version and leaves the active one alone."""
    stage: Arg[bool] = arg(default=False)
    """Staging is not supported, so only False is accepted."""
    smoke_test: Arg[ServiceVclSmokeTestArgs | None] = arg(default=None)
    adopt: Arg[bool] = arg(default=False)
    """Take over an existing service of this name, and those of its objects that are declared here."""
    force_destroy: Arg[bool] = arg(default=False)
    """Let a destroy deactivate the service. Without it, an active service is not deleted."""
    reuse: Arg[bool] = arg(default=False)
    """Make a destroy deactivate the service and keep it."""

    fastly: Arg[Fastly] = arg(default=Fastly())
