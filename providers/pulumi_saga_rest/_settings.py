"""The address of an API, and how to authenticate to it."""

from typing import TypeVar

from pulumi_saga import Arg, Args, Connection, MapArg, Secret, arg

C = TypeVar("C")


class RestOAuth(Args):
    """The OAuth 2 client credentials grant."""

    token_url: Arg[str]
    """It gets the client's id, secret and certificate, and none of the connection's headers."""
    client_id: Arg[str]
    """Sent as the user of basic authentication, unless `credentials_in_body` is set."""
    client_secret: Arg[Secret[str]]
    """Sent as the password of basic authentication, unless `credentials_in_body` is set."""
    params: MapArg[str] = arg(default={})
    """More fields for the token request, such as `scope` or `audience`."""
    credentials_in_body: Arg[bool] = arg(default=False)
    """For a server that does not take them as basic authentication."""


class RestSettings(Connection[C]):
    """The fields of `Rest`, from which its client is built."""

    identity = ("url",)
    url: Arg[str]
    """The base of every path. Requests go only to its scheme, host and port."""
    headers: MapArg[str] = arg(default={})
    """Sent with every request. Put credentials in `secret_headers` instead."""
    secret_headers: MapArg[Secret[str]] = arg(default={})
    """Sent with every request. They are encrypted in state, and redacted in messages."""
    token: Arg[Secret[str] | None] = arg(default=None)
    """Sent as a bearer token."""
    username: Arg[str | None] = arg(default=None)
    """For basic authentication, together with `password`."""
    password: Arg[Secret[str] | None] = arg(default=None)
    """For basic authentication, together with `username`."""
    oauth: Arg[RestOAuth | None] = arg(default=None)
    """Gets a bearer token, and renews it before it expires and after a 401."""
    ca_certificate: Arg[str | None] = arg(default=None)
    """PEM text or the path of a file, as are `client_certificate` and `client_key`."""
    client_certificate: Arg[str | None] = arg(default=None)
    """For mutual TLS, as PEM text or the path of a file."""
    client_key: Arg[Secret[str] | None] = arg(default=None)
    """The unencrypted key of `client_certificate`, as PEM text or the path of a file."""
    insecure: Arg[bool] = arg(default=False)
    """Skip the check of the server's TLS certificate."""
    use_cookies: Arg[bool] = arg(default=False)
    """Keep the cookies that the server sets, and send them with later requests."""
    timeout: Arg[float] = arg(default=60)
    """Seconds of silence after which a request is given up."""
    rate_limit: Arg[float | None] = arg(default=None)
    """Requests a second, for all steps that share these settings."""

    def __post_init__(self) -> None:
        # A trailing slash must not make it another address.
        if isinstance(self.url, str):
            object.__setattr__(self, "url", self.url.strip().rstrip("/"))
