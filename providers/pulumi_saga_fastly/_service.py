"""The service itself: making it, proving whose it is, and telling one that is gone from one that is out of reach."""

import itertools
import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from pulumi_saga import Context, Found, RefusedError, Step
from pulumi_saga._causes import CHANGED_OUTSIDE, DELETE_NOT_ALLOWED, OTHER_ACCOUNT
from pulumi_saga._errors import with_cause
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
    lag = 0  # Fastly documents none, for this or any other write. `VersionInfo` allows for that of a clone.
    holds_data = True  # its versions, and what others have written to it
    name: str | None
    reuse: bool

    def do(self, ctx: Context) -> ServiceInfo:
        # Fastly has no idempotency keys, so the comment says whose service this is until `Comment` replaces it.
        fields = {"name": self.name or _auto_name(ctx), "comment": _ownership_comment(ctx), "type": "vcl"}
        return _service_info(ctx, write(ctx, None, "POST", "service", fields=fields))

    def find(self, ctx: Context) -> Found[ServiceInfo] | None:
        name = self.name or _auto_name(ctx)
        found = _services_named(ctx, name)
        if len(found) > 1:
            raise RefusedError(f"{len(found)} Fastly services are named {name!r}. Rename them, or choose another name.")
        if not found:
            return None
        if found[0]["type"] != "vcl":
            raise RefusedError(f"The name {name!r} belongs to a Compute service. Choose another name.")
        info = _service_info(ctx, found[0])
        return Found(info, ours=not info.adopted)

    def find_existing(self, ctx: Context) -> Found[ServiceInfo] | None:
        """By the id that `from_id` was given, since several services may have one name."""
        id = ctx.cache.get(("imported", self.name))
        return Found(_service_info(ctx, existing(ctx, id))) if id else self.find(ctx)

    def mark_on(self, ctx: Context, result: ServiceInfo) -> str | None:
        """It has one only while its create is unfinished."""
        mark = re.fullmatch(r"Being created by pulumi-saga \((\w+)\)", existing(ctx, result.id)["comment"] or "")
        return mark[1] if mark else None

    def read(self, ctx: Context, result: ServiceInfo) -> tuple[Self, ServiceInfo] | None:
        service = details(ctx, result.id)
        if not service:
            return None
        name = service["name"]
        still_auto_named = not self.name and name == result.auto_name
        live = replace(self, name=None if still_auto_named else name)
        return live, replace(result, name=name)

    def update(self, ctx: Context, old: Self, result: ServiceInfo) -> ServiceInfo:
        ctx.cache["renamed"] = True
        name = self.name or result.auto_name
        if existing(ctx, result.id)["name"] != name:
            write(ctx, result.id, "PUT", "service", result.id, fields={"name": name})
        return replace(result, name=name)

    def undo(self, ctx: Context, result: ServiceInfo) -> None:
        if not details(ctx, result.id):
            return
        # Whether an active service may go is for `Protection` to say, which a create that failed never reached.
        active = active_version(ctx, result.id)
        staged = staged_version(ctx, result.id)
        versions = "service", result.id, "version"
        if staged:
            write(ctx, result.id, "PUT", *versions, staged, "deactivate", "staging", undoing=True)
        if active:
            write(ctx, result.id, "PUT", *versions, active, "deactivate", undoing=True)
        if ctx.rolling_back or not self.reuse:
            write(ctx, result.id, "DELETE", "service", result.id, undoing=True)

    def locate(self, ctx: Context, result: ServiceInfo) -> str:
        return f"fastly:service/{result.id}"  # no two accounts share an id


class Protection(Step[None]):
    """The last step, and so the first to be undone: it stops the destroy of an active service before anything goes."""

    identity = ("service",)
    idempotent = True
    lag = 0
    service: str
    may_deactivate: bool

    def do(self, ctx: Context) -> None:
        pass

    def find(self, ctx: Context) -> None:
        """It makes nothing, so an interrupted run leaves nothing in doubt."""

    def find_existing(self, ctx: Context) -> Found[None]:
        return Found(None)

    def read(self, ctx: Context, result: None) -> tuple[Self, None] | None:
        return (self, None) if details(ctx, self.service) else None

    def undo(self, ctx: Context, result: None) -> None:
        if ctx.rolling_back or not details(ctx, self.service):
            return
        if self.may_deactivate:
            return
        active = active_version(ctx, self.service)
        if active:
            message = (
                f"Version {active} of service {self.service} is active, so nothing was deleted. Set force_destroy=True "
                "and run `pulumi up` first: a delete goes by the arguments in the state, so editing the program is not "
                "enough. Or deactivate the service in Fastly's console. Then destroy it again."
            )
            raise with_cause(DELETE_NOT_ALLOWED, RefusedError(message))

    def locate(self, ctx: Context, result: None) -> str:
        """Once another resource has adopted the service, it is that one's guard that counts."""
        return f"fastly:service/{self.service}/protection"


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
        ctx.cache[key] = _fetch_details(ctx, service)
    found: Json | None = ctx.cache[key]
    return found


def existing(ctx: Context, service: str) -> Json:
    found = details(ctx, service)
    if not found:
        message = f"Service {service} has been deleted. Run `pulumi refresh`, then `pulumi up` to make it again."
        raise with_cause(CHANGED_OUTSIDE, RefusedError(message))
    return found


def active_version(ctx: Context, service: str) -> int | None:
    for version in existing(ctx, service)["versions"]:
        if version["active"]:
            return int(version["number"])
    return None


def staged_version(ctx: Context, service: str) -> int | None:
    for environment in existing(ctx, service).get("environments") or []:
        if environment["name"] == "staging" and environment.get("active_version"):
            return int(environment["active_version"])
    return None


def version_in_use(ctx: Context, service: str) -> int:
    """The active version or, if there is none, the latest."""
    return active_version(ctx, service) or max(int(version["number"]) for version in existing(ctx, service)["versions"])


def recorded(ctx: Context, service: str) -> ServiceInfo | None:
    """What the ledger holds of the service, if it is this resource's."""
    return next((info for info in ctx.results(Service) if info.id == service), None)


def _fetch_details(ctx: Context, service: str) -> Json | None:
    try:
        reply: Json | None = ctx.client(Fastly).get("service", service, "details")
    except FastlyError as error:
        if error.status != 404:
            raise
        _require_access(ctx, service, error)
        return None
    if reply is None or reply["deleted_at"]:
        return None
    return reply


def _require_access(ctx: Context, service: str, error: FastlyError) -> None:
    """Fastly also answers 404 for a service that the token may not see. Raise unless that is ruled out."""
    token = ctx.client(Fastly).get("tokens", "self")
    info = recorded(ctx, service)
    if info and token.get("customer_id") != info.customer_id:
        why = "the API token belongs to another Fastly account"
    elif token.get("services") and service not in token["services"]:
        why = "the API token is limited to other services"
    elif service not in error.reason:
        why = "the API token's user may have no access to it"
    else:
        return
    message = (
        f"Service {service} cannot be read: {why}. Use a token that reaches it. "
        f"If the service is really gone, remove the resource with `pulumi state delete {shlex.quote(ctx.urn)}`."
    )
    raise with_cause(OTHER_ACCOUNT, RefusedError(message)) from error


def _services_named(ctx: Context, name: str) -> list[Json]:
    """The services of this name that this step made or, if there are none, everybody else's."""
    try:
        first = ctx.client(Fastly).get("service", "search", name=name)
    except FastlyError as error:
        if error.status not in (400, 404):
            raise
        # Fastly's Go client says that a miss is a 400. Other things are too, so only the list can tell.
        if error.status == 400 and (named := _listed_by_name(ctx, name)):
            return named
        if ctx.client(Fastly).get("tokens", "self").get("services"):
            message = (
                f"The API token is limited to certain services, and {name!r} is not one of them. "
                "Creating a service needs a token for all services."
            )
            raise with_cause(OTHER_ACCOUNT, RefusedError(message)) from error
        return []
    if first["comment"] == _ownership_comment(ctx):
        return [first]
    # The search gives one service. Others may have the same name, or this one's may differ in case.
    return _listed_by_name(ctx, name)


def _listed_by_name(ctx: Context, name: str) -> list[Json]:
    named = [service for service in _all_services(ctx) if service["name"] == name]
    ours = [service for service in named if service["comment"] == _ownership_comment(ctx)]
    return ours or named


def _all_services(ctx: Context) -> Iterator[Json]:
    for page in itertools.count(1):
        services = ctx.client(Fastly).get("service", page=page, per_page=100)
        yield from services
        if len(services) < 100:
            return


def _ownership_comment(ctx: Context) -> str:
    return f"Being created by pulumi-saga ({ctx.idempotency_key})"


def _auto_name(ctx: Context) -> str:
    resource_name = ctx.urn.split("::", 3)[-1]
    return f"{resource_name}-{ctx.idempotency_key[:7]}"


def _service_info(ctx: Context, service: Json) -> ServiceInfo:
    adopted = service["comment"] != _ownership_comment(ctx)
    if not adopted:
        ctx.cache["new", service["id"]] = True
    return ServiceInfo(service["id"], service["customer_id"], service["name"], _auto_name(ctx), adopted)
