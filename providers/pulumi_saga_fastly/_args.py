"""The arguments of `ServiceVcl`."""

from pulumi_saga import Arg, Args, ListArg, MapArg, arg
from pulumi_saga_fastly import _blocks, _log_args, _product_args, _rule_args
from pulumi_saga_fastly._api import Fastly


class ServiceVclDomainArgs(Args):
    """A host name that the service answers for."""

    name: Arg[str]
    """The host name."""
    comment: Arg[str] = arg(default="")
    """A note on the domain."""


class ServiceVclBackendArgs(Args, _blocks.BackendFields):
    """An origin server. Timeouts are in milliseconds."""


class ServiceVclSnippetArgs(Args):
    """VCL that belongs to a version."""

    name: Arg[str]
    """Its name among the snippets, dynamic ones included."""
    type: Arg[str]
    """Where the VCL is placed, such as `recv` or `deliver`."""
    content: Arg[str]
    """The VCL."""
    priority: Arg[int] = arg(default=100)
    """Lower numbers are placed first."""


class ServiceVclDynamicsnippetArgs(Args):
    """VCL whose text belongs to no version, and goes live as soon as it is written."""

    name: Arg[str]
    """Its name among the snippets, regular ones included."""
    type: Arg[str]
    """Where the VCL is placed, such as `recv` or `deliver`."""
    content: Arg[str | None] = arg(default=None)
    """Leave it out, or empty, when something else writes the text."""
    priority: Arg[int] = arg(default=100)
    """Lower numbers are placed first."""
    snippet_id: Arg[str] = arg(default="")
    """Set in the output, and ignored as an argument."""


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
    """The URL to request. Redirects are not followed."""
    status: Arg[int] = arg(default=200)
    """The status that passes."""
    contains: Arg[str] = arg(default="")
    """Text to find in the first MiB of the body."""
    headers: MapArg[str] = arg(default={})
    """Headers to send, such as `Host`."""
    delay: Arg[float] = arg(default=30.0)
    """The seconds to wait before the first attempt."""
    attempts: Arg[int] = arg(default=5)
    """The most requests to make. One good answer passes."""
    interval: Arg[float] = arg(default=5.0)
    """The seconds between attempts."""


class ServiceVclArgs(Args):
    """The arguments of `pulumi_fastly.ServiceVcl`, and a few more."""

    name: Arg[str | None] = arg(default=None)
    """By default the resource's name and a random suffix."""
    comment: Arg[str] = arg(default="Managed by Terraform")
    """A note on the service."""
    version_comment: Arg[str] = arg(default="")
    """A note on each version that is made."""

    backends: ListArg[ServiceVclBackendArgs] = arg(default=[])
    """The origin servers."""
    conditions: ListArg[ServiceVclConditionArgs] = arg(default=[])
    """VCL expressions that other blocks refer to by name."""
    domains: ListArg[ServiceVclDomainArgs] = arg(default=[])
    """The host names that belong to the version."""
    dynamicsnippets: ListArg[ServiceVclDynamicsnippetArgs] = arg(default=[])
    """VCL whose text belongs to no version."""
    headers: ListArg[ServiceVclHeaderArgs] = arg(default=[])
    """Rules that change HTTP headers."""
    healthchecks: ListArg[ServiceVclHealthcheckArgs] = arg(default=[])
    """Requests that test the backends."""
    snippets: ListArg[ServiceVclSnippetArgs] = arg(default=[])
    """VCL that belongs to the version."""
    versionless_domains: ListArg[ServiceVclDomainArgs] = arg(default=[])
    """Accounts made since September 2025 have these instead of `domains`."""

    acls: ListArg[_rule_args.ServiceVclAclArgs] = arg(default=[])
    """Lists of addresses."""
    acl_entries: MapArg[list[_rule_args.ServiceVclAclEntryArgs]] = arg(default={})
    """Entries to keep in `acls`, by the list's name. They are live at once. Other entries are left alone."""
    cache_settings: ListArg[_rule_args.ServiceVclCacheSettingArgs] = arg(default=[])
    """How long responses are cached."""
    dictionaries: ListArg[_rule_args.ServiceVclDictionaryArgs] = arg(default=[])
    """Tables for VCL."""
    dictionary_items: MapArg[dict[str, str]] = arg(default={})
    """Items to keep in `dictionaries`, by the dictionary's name. They are live at once. Other keys are left alone."""
    directors: ListArg[_rule_args.ServiceVclDirectorArgs] = arg(default=[])
    """Groups of backends."""
    gzips: ListArg[_rule_args.ServiceVclGzipArgs] = arg(default=[])
    """Which responses are compressed."""
    rate_limiters: ListArg[_rule_args.ServiceVclRateLimiterArgs] = arg(default=[])
    """Limits on the requests of each client."""
    request_settings: ListArg[_rule_args.ServiceVclRequestSettingArgs] = arg(default=[])
    """How requests are handled."""
    response_objects: ListArg[_rule_args.ServiceVclResponseObjectArgs] = arg(default=[])
    """Responses that need no origin."""
    vcls: ListArg[_rule_args.ServiceVclVclArgs] = arg(default=[])
    """Files of custom VCL."""

    logging_bigqueries: ListArg[_log_args.ServiceVclLoggingBigqueryArgs] = arg(default=[])
    """Logs to a BigQuery table."""
    logging_blobstorages: ListArg[_log_args.ServiceVclLoggingBlobstorageArgs] = arg(default=[])
    """Logs to Azure Blob Storage."""
    logging_cloudfiles: ListArg[_log_args.ServiceVclLoggingCloudfileArgs] = arg(default=[])
    """Logs to Rackspace Cloud Files."""
    logging_datadogs: ListArg[_log_args.ServiceVclLoggingDatadogArgs] = arg(default=[])
    """Logs to Datadog."""
    logging_digitaloceans: ListArg[_log_args.ServiceVclLoggingDigitaloceanArgs] = arg(default=[])
    """Logs to DigitalOcean Spaces."""
    logging_elasticsearches: ListArg[_log_args.ServiceVclLoggingElasticsearchArgs] = arg(default=[])
    """Logs to Elasticsearch."""
    logging_ftps: ListArg[_log_args.ServiceVclLoggingFtpArgs] = arg(default=[])
    """Logs to an FTP server."""
    logging_gcs: ListArg[_log_args.ServiceVclLoggingGcArgs] = arg(default=[])
    """Logs to Google Cloud Storage."""
    logging_googlepubsubs: ListArg[_log_args.ServiceVclLoggingGooglepubsubArgs] = arg(default=[])
    """Logs to Google Cloud Pub/Sub."""
    logging_grafanacloudlogs: ListArg[_log_args.ServiceVclLoggingGrafanacloudlogArgs] = arg(default=[])
    """Logs to Grafana Cloud."""
    logging_herokus: ListArg[_log_args.ServiceVclLoggingHerokusArgs] = arg(default=[])
    """Logs to Heroku."""
    logging_honeycombs: ListArg[_log_args.ServiceVclLoggingHoneycombArgs] = arg(default=[])
    """Logs to Honeycomb."""
    logging_https: ListArg[_log_args.ServiceVclLoggingHttpArgs] = arg(default=[])
    """Logs to an HTTPS server."""
    logging_kafkas: ListArg[_log_args.ServiceVclLoggingKafkaArgs] = arg(default=[])
    """Logs to Kafka."""
    logging_kineses: ListArg[_log_args.ServiceVclLoggingKineseArgs] = arg(default=[])
    """Logs to Amazon Kinesis."""
    logging_logentries: ListArg[_log_args.ServiceVclLoggingLogentryArgs] = arg(default=[])
    """Logs to Logentries."""
    logging_logglies: ListArg[_log_args.ServiceVclLoggingLogglyArgs] = arg(default=[])
    """Logs to Loggly."""
    logging_logshuttles: ListArg[_log_args.ServiceVclLoggingLogshuttleArgs] = arg(default=[])
    """Logs to Log Shuttle."""
    logging_newrelicotlps: ListArg[_log_args.ServiceVclLoggingNewrelicotlpArgs] = arg(default=[])
    """Traces to New Relic."""
    logging_newrelics: ListArg[_log_args.ServiceVclLoggingNewrelicArgs] = arg(default=[])
    """Logs to New Relic."""
    logging_openstacks: ListArg[_log_args.ServiceVclLoggingOpenstackArgs] = arg(default=[])
    """Logs to OpenStack's object storage."""
    logging_papertrails: ListArg[_log_args.ServiceVclLoggingPapertrailArgs] = arg(default=[])
    """Logs to Papertrail."""
    logging_s3s: ListArg[ServiceVclLoggingS3Args] = arg(default=[])
    """Logs to S3."""
    logging_scalyrs: ListArg[_log_args.ServiceVclLoggingScalyrArgs] = arg(default=[])
    """Logs to Scalyr."""
    logging_sftps: ListArg[_log_args.ServiceVclLoggingSftpArgs] = arg(default=[])
    """Logs to an SFTP server."""
    logging_splunks: ListArg[_log_args.ServiceVclLoggingSplunkArgs] = arg(default=[])
    """Logs to Splunk."""
    logging_sumologics: ListArg[_log_args.ServiceVclLoggingSumologicArgs] = arg(default=[])
    """Logs to Sumo Logic."""
    logging_syslogs: ListArg[_log_args.ServiceVclLoggingSyslogArgs] = arg(default=[])
    """Logs to a syslog server."""

    product_enablement: Arg[_product_args.ServiceVclProductEnablementArgs | None] = arg(default=None)
    """The products to switch on."""
    image_optimizer_default_settings: Arg[_product_args.ServiceVclImageOptimizerDefaultSettingsArgs | None] = arg(
        default=None
    )
    """What Image Optimizer does when a request does not say."""

    default_host: Arg[str] = arg(default="")
    """The `Host` header to send to the origins."""
    default_ttl: Arg[int] = arg(default=3600)
    """For how many seconds a response is cached, unless it says otherwise."""
    http3: Arg[bool] = arg(default=False)
    """Whether clients are offered HTTP/3."""
    stale_if_error: Arg[bool] = arg(default=False)
    """Serve a stale object when the origin fails."""
    stale_if_error_ttl: Arg[int] = arg(default=43_200)
    """For how many seconds such an object may be served."""

    activate: Arg[bool] = arg(default=True)
    """With False, a change makes a new version and leaves the active one alone."""
    stage: Arg[bool] = arg(default=False)
    """Put the version in Fastly's staging environment. It is usually given with `activate=False`."""
    smoke_test: Arg[ServiceVclSmokeTestArgs | None] = arg(default=None)
    """A request after activation. If it fails, the change is rolled back."""
    adopt: Arg[bool] = arg(default=False)
    """Take over an existing service of this name, and those of its objects that are declared here."""
    prune: Arg[bool] = arg(default=False)
    """Remove the blocks and products that a refresh finds and the program does not declare."""
    force_destroy: Arg[bool] = arg(default=False)
    """Let a destroy deactivate the service. Without it, an active service is not deleted."""
    reuse: Arg[bool] = arg(default=False)
    """Make a destroy deactivate the service and keep it."""

    fastly: Arg[Fastly] = arg(default=Fastly())
    """The API token and address, if they do not come from config or the environment."""
