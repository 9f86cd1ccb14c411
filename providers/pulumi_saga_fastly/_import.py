"""The arguments that describe a service as it is."""

import dataclasses
import re
from typing import Any

from pulumi_saga import Context, ProgramError, RefusedError
from pulumi_saga._causes import NAMES_NOTHING
from pulumi_saga._errors import with_cause
from pulumi_saga_fastly import _args, _children, _product_args, _products
from pulumi_saga_fastly._api import Fastly, FastlyError
from pulumi_saga_fastly._child import AWS_CREDENTIALS
from pulumi_saga_fastly._declared import step_class
from pulumi_saga_fastly._domains import listed_domains
from pulumi_saga_fastly._fields import fields_of
from pulumi_saga_fastly._kinds import KINDS, Kind
from pulumi_saga_fastly._service import Json, active_version, version_in_use
from pulumi_saga_fastly._version import VersionInfo


def arguments_of(ctx: Context, id: str) -> _args.ServiceVclArgs:
    service = _service(ctx, id)
    ctx.cache["details", id] = service
    ctx.cache["imported", service["name"]] = id
    version = VersionInfo(id, version_in_use(ctx, id))
    latest = max(each["number"] for each in service["versions"])
    if latest > version.number:
        ctx.log.warn(
            f"The active version {version.number} is imported, and the next update starts from it. The later version "
            f"{latest} is left as it is."
        )
    any_settings = _children.Settings(default_host="", default_ttl=0, stale_if_error=False, stale_if_error_ttl=0)
    arguments = {
        "name": service["name"],
        "comment": service["comment"] or "",
        "version_comment": version.summary(ctx)["comment"] or "",
        "versionless_domains": [
            {"name": domain["fqdn"], "comment": domain["description"] or ""}
            for domain in listed_domains(ctx, service_id=id)
        ],
        "http3": _children.Http3().live_in(ctx, version) is not None,
        "activate": active_version(ctx, id) is not None,
        **vars(any_settings.live_in(ctx, version)),
        **_blocks(ctx, version),
        **_products_of(ctx, version),
    }
    built: _args.ServiceVclArgs = _built(_args.ServiceVclArgs, arguments)
    return built


def _service(ctx: Context, id: str) -> Json:
    if not re.fullmatch(r"[A-Za-z0-9]+", id):
        raise ProgramError(f"A service's id has only letters and digits, unlike {id!r}. Fastly's console shows it.")
    try:
        service: Json | None = ctx.client(Fastly).get("service", id, "details")
    except FastlyError as error:
        if error.status != 404:
            raise
        service = None
    if not service or service["deleted_at"]:
        message = f"Fastly shows this API token no service with the id {id}. Check the token, and that it is no name."
        raise with_cause(NAMES_NOTHING, RefusedError(message))
    if service["type"] != "vcl":
        raise ProgramError(f"{id} is a Compute service, and a ServiceVcl is a delivery service. Use pulumi_fastly.")
    return service


def _blocks(ctx: Context, version: VersionInfo) -> dict[str, list[Json]]:
    blocks: dict[str, list[Json]] = {"dynamicsnippets": []}
    for kind in KINDS.values():
        blocks[kind.argument] = []
        for reply in version.children(ctx, kind.path).values():
            values = step_class(kind).values_in(kind, reply)
            _refuse_hidden_secrets(kind, values)
            if values.pop("dynamic", False):
                del values["content"]  # something else may write it, so the program is not given that
                blocks["dynamicsnippets"].append(values)
            else:
                blocks[kind.argument].append(values)
    return blocks


def _products_of(ctx: Context, version: VersionInfo) -> Json:
    enabled: Json = {}
    for name in _products.product_names():
        configuration = _products.configuration_of(ctx, version.service, name)
        if configuration is not None:
            enabled[name] = configuration | {"enabled": True} if configuration else True
    usual = _products.ImageOptimizerSettings.of(_product_args.ServiceVclImageOptimizerDefaultSettingsArgs())
    held = usual.live_in(ctx, version)
    settings = held.settings if held and held != usual else None
    return {"product_enablement": enabled or None, "image_optimizer_default_settings": settings}


def _built(cls: Any, values: Json) -> Any:
    built = dict(values)
    for name, value in values.items():
        field = fields_of(cls)[name]
        if field.holds_blocks and value:
            built[name] = (
                [_built(field.type, each) for each in value] if field.containers else _built(field.type, value)
            )
    return cls(**built)


def _refuse_hidden_secrets(kind: Kind, values: Json) -> None:
    """Fastly may mask a secret, or leave it out. That shows only where the block cannot do without it."""
    secrets = [name for name, field in kind.fields.items() if field.secret]
    needed = [name for name in secrets if values[name] or kind.fields[name].default is dataclasses.MISSING]
    if kind.key in AWS_CREDENTIALS and not values[AWS_CREDENTIALS[kind.key][0]]:
        needed = secrets
    if values.get("ssl_client_cert") or values.get("ssl_client_key") or values.get("tls_client_cert"):
        needed = [name for name in secrets if name in needed or "_client_" in name]
    if hidden := [name for name in needed if not values[name].strip("*")]:
        raise ProgramError(
            f"Fastly does not show {' and '.join(hidden)} of {'/'.join(kind.path)} {values['name']!r}, so the service "
            "cannot be imported. Use a token that may read that, or declare the service in full, with adopt=True."
        )
