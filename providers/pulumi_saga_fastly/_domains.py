"""Versionless domains, which belong to the account and are linked to a service."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Self

from pulumi_saga import Context, Found, Probe, RefusedError, Step
from pulumi_saga._causes import DELETE_NOT_ALLOWED
from pulumi_saga._errors import with_cause
from pulumi_saga_fastly._api import Fastly, FastlyError
from pulumi_saga_fastly._service import Json, active_version, details, recorded, write
from pulumi_saga_fastly._version import VersionInfo

_PATH = ("domain-management", "v1", "domains")


class VersionlessDomain(Step[str]):
    identity = ("name",)
    lag = 0
    _saga_checks_owner = True  # it goes by the domain's id
    name: str
    comment: str
    service: str | None

    def do(self, ctx: Context) -> str:
        fields = {"fqdn": self.name, "description": self.comment, "service_id": self.service}
        return str(self._write(ctx, "POST", fields=fields)["id"])

    def find(self, ctx: Context) -> Found[str] | None:
        domain = self._look_up(ctx)
        if not domain:
            return None
        if domain["service_id"] != self.service:
            return Found(domain["id"], ours=False)
        # A link to our service does not prove that we made it: somebody may have added it by hand.
        return Found(domain["id"], ours=None)

    def read(self, ctx: Context, result: str) -> tuple[Self, str] | None:
        key = "domains", self.service
        if self.service and key not in ctx.cache:
            ctx.cache[key] = {domain["fqdn"]: domain for domain in listed_domains(ctx, service_id=self.service)}
        domain = ctx.cache.get(key, {}).get(self.name) or self._look_up(ctx)
        if not domain or domain["id"] != result:
            return None
        return replace(self, comment=domain["description"] or "", service=domain["service_id"]), result

    def update(self, ctx: Context, old: Self, result: str) -> str:
        domain = self._look_up(ctx)
        if domain and not ctx.rolling_back:
            other = self._other_service(ctx, domain)
            if other:
                raise RefusedError(f"{self.name} is serving the Fastly service {other!r}. Unlink it there first.")
        service_exists = self.service and details(ctx, self.service)
        service = self.service if service_exists else None
        self._write(ctx, "PATCH", result, fields={"description": self.comment, "service_id": service})
        return result

    def undo(self, ctx: Context, result: str) -> None:
        domain = self._look_up(ctx)
        if not domain or domain["id"] != result:
            return
        other = self._other_service(ctx, domain)
        if other:
            ctx.log.warn(f"{self.name} now serves the Fastly service {other!r}, so it is not deleted.")
            return
        try:
            self._write(ctx, "DELETE", result, fields={}, undoing=True)
        except FastlyError as error:
            if "subscription" not in error.reason:
                raise
            self._write(ctx, "PATCH", result, fields={"service_id": None}, undoing=True)
            ctx.log.warn(
                f"{self.name} is under a TLS subscription, so it is unlinked from the service and not deleted."
            )

    def locate(self, ctx: Context, result: str) -> str:
        return f"fastly:domain/{result}"

    def _write(self, ctx: Context, method: str, *path: str, fields: Json, undoing: bool = False) -> Json:
        ctx.cache.pop(("domains", self.service), None)
        reply: Json = write(ctx, self.service, method, *_PATH, *path, fields=fields, undoing=undoing)
        return reply

    def _look_up(self, ctx: Context) -> Json | None:
        for domain in listed_domains(ctx, fqdn=self.name, fqdn_match="exact"):
            if domain["fqdn"] == self.name:
                return domain
        if self.service:
            details(ctx, self.service)  # raises when the token is of an account or a scope that would not show it
        return None

    def _other_service(self, ctx: Context, domain: Json) -> str | None:
        """The name of the service that has the domain, unless that is ours, deleted or none."""
        link = domain["service_id"]
        if not link or recorded(ctx, link):
            return None
        other = details(ctx, link)
        return str(other["name"]) if other else None


class DomainCheck(Probe[None]):
    """With `activate=False`, a name that moves to `domains` would lose its link while only a draft has the name."""

    service: str
    classic_only: list[str]

    def do(self, ctx: Context) -> None:
        own = ctx.results(VersionlessDomain)
        active = active_version(ctx, self.service) if own else None
        if active is None:
            return
        served = VersionInfo(self.service, active).children(ctx, ("domain",))
        for domain in listed_domains(ctx, service_id=self.service):
            name = domain["fqdn"]
            if domain["id"] in own and name in self.classic_only and name not in served:
                message = (
                    f"Deleting the versionless domain {name} would take the site down, because the active version "
                    f"{active} does not have that name in domains. Make this move with activate=True, or leave the "
                    "name in versionless_domains too until the new version is active."
                )
                raise with_cause(DELETE_NOT_ALLOWED, RefusedError(message))


def listed_domains(ctx: Context, **query: str) -> Iterator[Json]:
    while True:
        page = ctx.client(Fastly).get(*_PATH, limit=100, **query)
        yield from page["data"]
        cursor = page["meta"].get("next_cursor")
        if not cursor:
            return
        query["cursor"] = cursor
