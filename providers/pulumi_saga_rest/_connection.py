"""The address of an API, and how to authenticate to it."""

from typing import TYPE_CHECKING

from pulumi_saga import Arg, Args, Connection, MapArg, Secret, arg

if TYPE_CHECKING:
    import httpx


class RestOAuth(Args):
    """The OAuth 2 client credentials grant."""

    token_url: Arg[str]
    client_id: Arg[str]
    client_secret: Arg[Secret[str]]
    params: MapArg[str] = arg(default={})
    """More fields for the token request, such as `scope` or `audience`."""
    credentials_in_body: Arg[bool] = arg(default=False)
    """For a server that does not take them as basic authentication."""


class Rest(Connection["httpx.Client"]):
    """An API's base URL and credentials. Its client sends requests to that scheme, host and port alone.

    No field comes from config or the environment, where one API's token would be sent to every other. A subclass for
    one API can declare them again with `arg(config=..., env=...)`.
    """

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
        # A changed URL replaces the resource, and a trailing slash must not.
        if isinstance(self.url, str):
            object.__setattr__(self, "url", self.url.strip().rstrip("/"))

    def open(self) -> "httpx.Client":
        from pulumi_saga_rest._client import open_client  # only the provider host pays for importing httpx

        return open_client(self)
