"""The connection to an API."""

from typing import TYPE_CHECKING

from pulumi_saga_rest._settings import RestSettings

if TYPE_CHECKING:
    import httpx


class Rest(RestSettings["httpx.Client"]):
    """An API's base URL and credentials. Its client sends requests to that scheme, host and port alone.

    No field comes from config or the environment, where one API's token would be sent to every other. A subclass for
    one API can declare them again with `arg(config=..., env=...)`.
    """

    def open(self) -> "httpx.Client":
        from pulumi_saga_rest._client import open_client  # only the provider host pays for importing httpx

        return open_client(self)
