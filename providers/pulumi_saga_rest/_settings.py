"""The address of an API, and how to authenticate to it."""

from typing import TypeVar

from pulumi_saga import Arg, Args, Connection, MapArg, Secret, arg

C = TypeVar("C")


class RestOAuth(Args):
    """The OAuth 2 client credentials grant."""

    token_url: Arg[str]
    client_id: Arg[str]
    client_secret: Arg[Secret[str]]
    params: MapArg[str] = arg(default={})
    """More fields for the token request, such as `scope` or `audience`."""
    credentials_in_body: Arg[bool] = arg(default=False)
    """For a server that does not take them as basic authentication."""


class RestSettings(Connection[C]):
    """The fields of `Rest`, from which its client is built."""

    identity = ("url",)
    url: Arg[str]
    headers: MapArg[str] = arg(default={})
    secret_headers: MapArg[Secret[str]] = arg(default={})
    token: Arg[Secret[str] | None] = arg(default=None)
    username: Arg[str | None] = arg(default=None)
    password: Arg[Secret[str] | None] = arg(default=None)
    oauth: Arg[RestOAuth | None] = arg(default=None)
    ca_certificate: Arg[str | None] = arg(default=None)
    """PEM text or the path of a file, as are `client_certificate` and `client_key`."""
    client_certificate: Arg[str | None] = arg(default=None)
    client_key: Arg[Secret[str] | None] = arg(default=None)
    insecure: Arg[bool] = arg(default=False)
    use_cookies: Arg[bool] = arg(default=False)
    timeout: Arg[float] = arg(default=60)
    """Seconds of silence after which a request is given up."""
    rate_limit: Arg[float | None] = arg(default=None)
    """Requests a second, for all steps that share these settings."""

    def __post_init__(self) -> None:
        # A trailing slash must not make it another address.
        if isinstance(self.url, str):
            object.__setattr__(self, "url", self.url.strip().rstrip("/"))
