"""The logging endpoints, as `pulumi_fastly` has and spells them."""

from pulumi_saga import Arg, Secret, arg
from pulumi_saga_fastly import _log_fields as has
from pulumi_saga_fastly._blocks import LOG_FORMAT


class ServiceVclLoggingBigqueryArgs(has.Google):
    """Logs to a BigQuery table."""

    project_id: Arg[str]
    """The Google Cloud project."""
    dataset: Arg[str]
    """The table's dataset."""
    table: Arg[str]
    """The table."""
    email: Arg[Secret[str]] = arg(default="")
    """The service account that `secret_key` belongs to."""
    format: Arg[str] = arg(default=LOG_FORMAT.replace("%S%z", "%S"))
    """The row, as JSON."""
    template: Arg[str] = arg(default="")
    """A suffix for the table's name."""


class ServiceVclLoggingBlobstorageArgs(has.EncryptedFiles):
    """Logs to Azure Blob Storage."""

    account_name: Arg[str]
    """The storage account."""
    container: Arg[str]
    """The container."""
    sas_token: Arg[Secret[str]]
    """A shared access signature that may write to it."""
    file_max_bytes: Arg[int] = arg(default=0)
    """The largest size of a file. 0 sets no limit."""


class ServiceVclLoggingCloudfileArgs(has.Bucket):
    """Logs to Rackspace Cloud Files."""

    user: Arg[str]
    """The account's user."""
    region: Arg[str] = arg(default="")
    """Such as `LON`."""


class ServiceVclLoggingDatadogArgs(has.VendorFormat, has.Token, has.Region):
    """Logs to Datadog."""


class ServiceVclLoggingDigitaloceanArgs(has.Bucket):
    """Logs to DigitalOcean Spaces."""

    secret_key: Arg[Secret[str]]
    """The account's secret key."""
    domain: Arg[str] = arg(default="nyc3.digitaloceanspaces.com")
    """The host of the region."""


class ServiceVclLoggingElasticsearchArgs(has.Url, has.Login, has.Tls, has.Batched):
    """Logs to Elasticsearch."""

    index: Arg[str]
    """The index."""
    pipeline: Arg[str] = arg(default="")
    """An ingest pipeline."""


class ServiceVclLoggingFtpArgs(has.CompactFormat, has.FileServer):
    """Logs to an FTP server."""

    password: Arg[Secret[str]]
    """The user's password."""
    port: Arg[int] = arg(default=21)
    """The server's port."""


class ServiceVclLoggingGcArgs(has.Files, has.Google):
    """Logs to Google Cloud Storage."""

    bucket_name: Arg[str]
    """The bucket."""
    project_id: Arg[str] = arg(default="")
    """The Google Cloud project."""
    user: Arg[str] = arg(default="")
    """The service account that `secret_key` belongs to."""


class ServiceVclLoggingGooglepubsubArgs(has.Log, has.Google):
    """Logs to Google Cloud Pub/Sub."""

    project_id: Arg[str]
    """The Google Cloud project."""
    topic: Arg[str]
    """The topic."""
    user: Arg[str] = arg(default="")
    """The service account that `secret_key` belongs to."""


class ServiceVclLoggingGrafanacloudlogArgs(has.Token, has.Url):
    """Logs to Grafana Cloud."""

    index: Arg[str]
    """The stream's labels, as JSON."""
    user: Arg[str]
    """The id of the Grafana user."""


class ServiceVclLoggingHerokusArgs(has.Token, has.Url):
    """Logs to Heroku."""


class ServiceVclLoggingHoneycombArgs(has.VendorFormat, has.Token):
    """Logs to Honeycomb."""

    dataset: Arg[str]
    """The dataset."""


class ServiceVclLoggingHttpArgs(has.Url, has.Compressed, has.Tls, has.Batched):
    """Logs to an HTTPS server."""

    content_type: Arg[str] = arg(default="")
    """The media type of the requests."""
    header_name: Arg[str] = arg(default="")
    """One more header to send."""
    header_value: Arg[str] = arg(default="")
    """That header's value. If it is a credential, pass it as a secret."""
    json_format: Arg[str] = arg(default="0")
    """`1` sends a JSON array, `2` one JSON value a line, and `0` the lines as they are."""
    message_type: Arg[str] = arg(default="blank")
    """What precedes each line: `classic`, `loggly`, `logplex` or `blank`."""
    method: Arg[str] = arg(default="POST")
    """`POST` or `PUT`."""
    period: Arg[int] = arg(default=5)
    """The seconds between deliveries."""


class ServiceVclLoggingKafkaArgs(has.Login, has.OptionalTls):
    """Logs to Kafka."""

    brokers: Arg[str]
    """The brokers, with commas between them."""
    topic: Arg[str]
    """The topic."""
    auth_method: Arg[str] = arg(default="")
    """`plain`, `scram-sha-256` or `scram-sha-512`."""
    compression_codec: Arg[str] = arg(default="")
    """`gzip`, `snappy` or `lz4`."""
    parse_log_keyvals: Arg[bool] = arg(default=False)
    """Turn a line's leading `key=value` pairs into headers."""
    request_max_bytes: Arg[int] = arg(default=0)
    """The most bytes in one batch. 0 leaves it to Fastly."""
    required_acks: Arg[str] = arg(default="")
    """How many replicas must confirm a write: `0`, `1`, or `-1` for all. Fastly's default is `1`."""


class ServiceVclLoggingKineseArgs(has.Log):
    """Logs to Amazon Kinesis, with either `iam_role` or both keys."""

    topic: Arg[str]
    """The stream."""
    access_key: Arg[Secret[str]] = arg(default="")
    """The id of an access key."""
    secret_key: Arg[Secret[str]] = arg(default="")
    """That key's secret."""
    iam_role: Arg[str] = arg(default="")
    """The ARN of a role for Fastly to assume."""
    region: Arg[str] = arg(default="us-east-1")
    """The stream's region."""


class ServiceVclLoggingLogentryArgs(has.VendorFormat, has.Token):
    """Logs to Logentries."""

    port: Arg[int] = arg(default=20_000)
    """The receiver's port."""
    use_tls: Arg[bool] = arg(default=True)
    """Whether to connect with TLS."""


class ServiceVclLoggingLogglyArgs(has.Token):
    """Logs to Loggly."""


class ServiceVclLoggingLogshuttleArgs(has.Token, has.Url):
    """Logs to Log Shuttle."""


class ServiceVclLoggingNewrelicArgs(has.VendorFormat, has.Token, has.Region):
    """Logs to New Relic."""


class ServiceVclLoggingNewrelicotlpArgs(has.CompactFormat, has.Token, has.Region):
    """Traces to New Relic."""

    url: Arg[str] = arg(default="")
    """A trace observer."""


class ServiceVclLoggingOpenstackArgs(has.Bucket, has.Url):
    """Logs to OpenStack's object storage. `url` is where to log in."""

    user: Arg[str]
    """The account's user."""


class ServiceVclLoggingPapertrailArgs(has.Address):
    """Logs to Papertrail."""

    port: Arg[int]
    """The receiver's port."""


class ServiceVclLoggingScalyrArgs(has.Token, has.Region):
    """Logs to Scalyr."""

    project_id: Arg[str] = arg(default="logplex")
    """The name of the log file there."""


class ServiceVclLoggingSftpArgs(has.FileServer):
    """Logs to an SFTP server, with `password` or `secret_key`."""

    ssh_known_hosts: Arg[str]
    """The server's host keys."""
    password: Arg[Secret[str]] = arg(default="")
    """The user's password."""
    port: Arg[int] = arg(default=22)
    """The server's port."""
    secret_key: Arg[Secret[str]] = arg(default="")
    """The user's private key."""


class ServiceVclLoggingSplunkArgs(has.VendorFormat, has.Token, has.Url, has.OptionalTls):
    """Logs to Splunk."""


class ServiceVclLoggingSumologicArgs(has.Url, has.Framed):
    """Logs to Sumo Logic."""


class ServiceVclLoggingSyslogArgs(has.Address, has.Framed, has.OptionalTls):
    """Logs to a syslog server."""

    port: Arg[int] = arg(default=514)
    """The server's port."""
    token: Arg[Secret[str]] = arg(default="")
    """Text to put before each line, for a server that asks for it."""
