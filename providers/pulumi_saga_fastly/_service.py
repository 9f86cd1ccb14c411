"""The service itself: making it, proving whose it is, and telling one that is gone from one that is out of reach."""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from pulumi_saga import Context, Found, RefusedError, Step
from pulumi_saga_fastly._api import Fastly, FastlyError

Json = dict[str, Any]


@dataclass(frozen=True)
class ServiceInfo:
    id: str
    customer_id: str
    name: str
    auto_name: str
    """What it is called whenever the program gives no name."""
    adopted: bool


class Service(Step[ServiceInfo]):
    identity = ()  # a service can be renamed
    name: str | None
    reuse: bool

    def do(self, ctx: Context) -> ServiceInfo:
        # Fastly has no idempotency keys, so the comment says whose service this is until `Comment` replaces it.
        fields = {"name": self.name or _auto_name(ctx), "comment": _mark(ctx), "type": "vcl"}
        return _info(ctx, write(ctx, None, "POST", "service", fields=fields))

    def find(self, ctx: Context) -> Found[ServiceInfo] | None:
        name = self.name or _auto_name(ctx)
        try:
            found = [ctx.client(Fastly).get("service", "search", name=name)]
        except FastlyError as error:
            if error.status != 404:
                raise
            if ctx.client(Fastly).get("tokens", "self").get("services"):
                raise RefusedError(
                    f"The API token is limited to certain services, and {name!r} is not one of them. "
                    "Creating a service needs a token for all services."
                ) from error
            return None
        if found[0]["comment"] != _mark(ctx):
            # The search gives one service. Others may have the same name, or this one's may differ in case.
            found = [service for service in _all_services(ctx) if service["name"] == name]
            found = [service for service in found if service["comment"] == _mark(ctx)] or found
        if len(found) > 1:
            raise RefusedError(f"{len(found)} Fastly services are named {name!r}. Rename them, or choose another name.")
        if not found:
            return None
        if found[0]["type"] != "vcl":
            raise RefusedError(f"The name {name!r} belongs to a Compute service. Choose another name.")
        info = _info(ctx, found[0])
        return Found(info, ours=not info.adopted)

    def read(self, ctx: Context, result: ServiceInfo) -> tuple[Self, ServiceInfo] | None:
        if not (service := details(ctx, result.id)):
            return None
        name = service["name"]
        return replace(self, name=None if not self.name and name == result.auto_name else name), replace(
            result, name=name
        )

    def update(self, ctx: Context, old: Self, result: ServiceInfo) -> ServiceInfo:
        name = self.name or result.auto_name
        if existing(ctx, result.id)["name"] != name:
            write(ctx, result.id, "PUT", "service", result.id, fields={"name": name})
        return replace(result, name=name)

    def undo(self, ctx: Context, result: ServiceInfo) -> None:
        if not details(ctx, result.id):
            return
        # Whether an active service may go is for `Protection` to say, which a create that failed never reached.
        if active := active_version(ctx, result.id):
            write(ctx, result.id, "PUT", "service", result.id, "version", active, "deactivate", undoing=True)
        if ctx.rolling_back or not self.reuse:
            write(ctx, result.id, "DELETE", "service", result.id, undoing=True)


class Protection(Step[None]):
    """The last step, and so the first to be undone: it stops the destroy of an active service before anything goes."""

    identity = ("service",)
    idempotent = True
    service: str
    may_deactivate: bool

    def do(self, ctx: Context) -> None:
        pass

    def find(self, ctx: Context) -> None:
        """It makes nothing, so an interrupted run leaves nothing in doubt."""

    def read(self, ctx: Context, result: None) -> tuple[Self, None] | None:
        return (self, None) if details(ctx, self.service) else None

    def undo(self, ctx: Context, result: None) -> None:
        if ctx.rolling_back or not details(ctx, self.service):
            return
        if not self.may_deactivate and (active := active_version(ctx, self.service)):
            raise RefusedError(
                f"Version {active} of service {self.service} is active, so nothing was deleted. Set force_destroy=True "
                "and run `pulumi up` first: a delete goes by the arguments in the state, so editing the program is not "
                "enough. Or deactivate the service in Fastly's console. Then destroy it again."
            )


def write(
    ctx: Context,
    service: str | None,
    method: str,
    *path: object,
    fields: Mapping[str, object] = {},
    undoing: bool = False,
) -> Any:
    """Make one change, which outdates what was read of the service. `undoing` may use the last of the quota."""
    ctx.cache.pop(("details", service), None)
    return ctx.client(Fastly).write(method, *path, undoing=undoing or ctx.rolling_back, fields=fields)


def details(ctx: Context, service: str) -> Json | None:
    """The service as Fastly has it, or None when it is certainly gone. One reply serves until the next write."""
    key = "details", service
    if key not in ctx.cache:
        try:
            reply = ctx.client(Fastly).get("service", service, "details")
        except FastlyError as error:
            if error.status != 404:
                raise
            _require_access(ctx, service, error)
            reply = None
        ctx.cache[key] = None if reply is None or reply["deleted_at"] else reply
    found: Json | None = ctx.cache[key]
    return found


def existing(ctx: Context, service: str) -> Json:
    if not (found := details(ctx, service)):
        raise RefusedError(
            f"Service {service} has been deleted. Run `pulumi refresh`, then `pulumi up` to make it again."
        )
    return found


def active_version(ctx: Context, service: str) -> int | None:
    return next((int(version["number"]) for version in existing(ctx, service)["versions"] if version["active"]), None)


def recorded(ctx: Context, service: str) -> ServiceInfo | None:
    return next((info for info in ctx.results(Service) if info.id == service), None)


def _require_access(ctx: Context, service: str, error: FastlyError) -> None:
    """Fastly also answers 404 for a service that the token may not see. Raise unless that is ruled out."""
    token, info = ctx.client(Fastly).get("tokens", "self"), recorded(ctx, service)
    if info and token.get("customer_id") != info.customer_id:
        why = "the API token belongs to another Fastly account"
    elif token.get("services") and service not in token["services"]:
        why = "the API token is limited to other services"
    elif service not in error.reason:
        why = "the API token's user may have no access to it"
    else:
        return
    raise RefusedError(
        f"Service {service} cannot be read: {why}. Use a token that reaches it. "
        "If the service is really gone, remove the resource with `pulumi state delete`."
    ) from error


def _all_services(ctx: Context) -> Iterator[Json]:
    for page in itertools.count(1):
        services = ctx.client(Fastly).get("service", page=page, per_page=100)
        yield from services
        if len(services) < 100:
            return


def _mark(ctx: Context) -> str:
    return f"Being created by pulumi-saga ({ctx.idempotency_key})"


def _auto_name(ctx: Context) -> str:
    return f"{ctx.urn.split('::', 3)[-1]}-{ctx.idempotency_key[:7]}"


def _info(ctx: Context, service: Json) -> ServiceInfo:
    adopted = service["comment"] != _mark(ctx)
    if not adopted:
        ctx.cache["new", service["id"]] = True
    return ServiceInfo(service["id"], service["customer_id"], service["name"], _auto_name(ctx), adopted)
