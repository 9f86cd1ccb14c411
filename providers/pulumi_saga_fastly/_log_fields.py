"""The fields that several kinds of logging endpoint share."""

from pulumi_saga import Arg, Args, Secret, arg
from pulumi_saga_fastly._blocks import LOG_FORMAT


class Endpoint(Args):
    name: Arg[str]
    """Its name among the endpoints of its kind."""
    format: Arg[str] = arg(default=LOG_FORMAT)
    """The log line."""
    placement: Arg[str] = arg(default="")
    """`none` leaves it to your own VCL to write the log."""
    processing_region: Arg[str] = arg(default="none")
    """Where Fastly processes the logs: `none`, `us` or `eu`."""
    response_condition: Arg[str] = arg(default="")
    """The name of a `RESPONSE` condition."""


class Log(Endpoint):
    format_version: Arg[int] = arg(default=2)
    """The syntax of `format`: 1 or 2."""


class VendorFormat(Log):
    format: Arg[str] = arg(default="")
    """The log line. When it is left out, a new endpoint gets Fastly's, and one that exists keeps its own."""


class CompactFormat(Log):
    format: Arg[str] = arg(default=LOG_FORMAT.replace("\n  ", "\n").replace('": ', '":'))
    """The log line."""


class Token(Log):
    token: Arg[Secret[str]]
    """The token or key that the receiver issued."""


class Url(Log):
    url: Arg[str]
    """Where the logs are sent."""


class Address(Log):
    address: Arg[str]
    """The server's host name or IP address."""


class Region(Log):
    region: Arg[str] = arg(default="US")
    """The receiver's region."""


class Framed(Log):
    message_type: Arg[str] = arg(default="classic")
    """What precedes each line: `classic`, `loggly`, `logplex` or `blank`."""


class Compressed(Framed):
    compression_codec: Arg[str] = arg(default="")
    """`zstd`, `snappy` or `gzip`. Give this or `gzip_level`."""
    gzip_level: Arg[int] = arg(default=-1)
    """From 0 to 9. -1 leaves it unset."""
    period: Arg[int] = arg(default=3600)
    """The seconds between deliveries."""


class Files(Compressed):
    path: Arg[str] = arg(default="")
    """The folder for the files."""
    timestamp_format: Arg[str] = arg(default="%Y-%m-%dT%H:%M:%S.000")
    """The time in a file's name, as for `strftime`."""


class EncryptedFiles(Files):
    public_key: Arg[str] = arg(default="")
    """A PGP key to encrypt the files with."""


class Bucket(EncryptedFiles):
    bucket_name: Arg[str]
    """The bucket or container."""
    access_key: Arg[Secret[str]]
    """The account's access key."""


class FileServer(EncryptedFiles, Address):
    path: Arg[str]
    """The folder for the files."""
    user: Arg[str]
    """The user to log in as."""


class Google(Endpoint):
    account_name: Arg[str] = arg(default="")
    """A service account for Fastly to act as, in place of a key."""
    secret_key: Arg[Secret[str]] = arg(default="")
    """The service account's private key."""


class Tls(Log):
    tls_ca_cert: Arg[str] = arg(default="")
    """The authority to check the server against, in PEM."""
    tls_client_cert: Arg[str] = arg(default="")
    """The certificate that Fastly presents, in PEM."""
    tls_client_key: Arg[Secret[str]] = arg(default="")
    """That certificate's key, in PEM."""
    tls_hostname: Arg[str] = arg(default="")
    """The name that the server's certificate must have."""


class OptionalTls(Tls):
    use_tls: Arg[bool] = arg(default=False)
    """Whether to connect with TLS."""


class Login(Log):
    user: Arg[str] = arg(default="")
    """The user to log in as."""
    password: Arg[Secret[str]] = arg(default="")
    """That user's password."""


class Batched(Log):
    request_max_bytes: Arg[int] = arg(default=0)
    """The most bytes in one request. 0 leaves it to Fastly."""
    request_max_entries: Arg[int] = arg(default=0)
    """The most lines in one request. 0 leaves it to Fastly."""
