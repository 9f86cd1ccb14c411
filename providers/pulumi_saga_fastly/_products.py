"""Products, which are switched on for the whole service at once, and Image Optimizer's settings in a version."""

from dataclasses import replace
from typing import Any, Self

from pulumi_saga import Context, Found, ProgramError, Step
from pulumi_saga_fastly._api import Fastly, FastlyError
from pulumi_saga_fastly._children import Setting
from pulumi_saga_fastly._fields import as_type, fields_of
from pulumi_saga_fastly._live import Overwrite
from pulumi_saga_fastly._product_args import (
    ServiceVclImageOptimizerDefaultSettingsArgs,
    ServiceVclProductEnablementArgs,
)
from pulumi_saga_fastly._service import Json, details, write
from pulumi_saga_fastly._version import Version, VersionInfo

_CHOICES = {
    "contentguard": "off on",
    "jpeg_type": "auto baseline progressive",
    "mode": "off log block client_challenge",
    "resize_filter": "lanczos3 lanczos2 bicubic bilinear nearest",
}
_RANGES = {"jpeg_quality": (1, 100), "traffic_ramp": (0, 100), "webp_quality": (1, 100)}


class Product(Step[None]):
    """One that is on already is taken over, so a rollback leaves it on."""

    identity = ("service", "name")
    idempotent = True
    lag = 0
    service: str
    name: str
    first_configuration: dict[str, Any]
    """Sent along when it is switched on, so that it never runs with Fastly's defaults. It is not read back."""

    def do(self, ctx: Context) -> None:
        if not is_enabled(ctx, self.service, self.name):
            fields = (
                {} if self.name == "bot_management" else _as_text(self.first_configuration)
            )  # which takes none here
            write(ctx, self.service, "PUT", *_path(self.service, self.name), fields=fields)

    def find(self, ctx: Context) -> Found[None] | None:
        return Found(None, ours=True) if is_enabled(ctx, self.service, self.name) else None

    def read(self, ctx: Context, result: None) -> tuple[Self, None] | None:
        return (self, None) if self.find(ctx) else None

    def undo(self, ctx: Context, result: None) -> None:
        if self.find(ctx):
            write(ctx, self.service, "DELETE", *_path(self.service, self.name), undoing=True)

    def locate(self, ctx: Context, result: None) -> str:
        return f"fastly:service/{self.service}/product/{self.name}"


class ProductConfiguration(Overwrite):
    """It is empty while the product is off."""

    identity = ("service", "name")
    service: str
    name: str
    configuration: dict[str, Any]

    def held(self, ctx: Context) -> Self:
        return replace(self, configuration=configuration_of(ctx, self.service, self.name) or {})

    def put(self, ctx: Context, held: Self) -> None:
        if self.configuration and (held.configuration or not ctx.rolling_back):
            path = _path(self.service, self.name)
            write(ctx, self.service, "PATCH", *path, "configuration", fields=_as_text(self.configuration))


class ImageOptimizerSettings(Setting):
    settings: dict[str, Any]

    @classmethod
    def of(cls, block: ServiceVclImageOptimizerDefaultSettingsArgs) -> Self:
        names = fields_of(ServiceVclImageOptimizerDefaultSettingsArgs).keys() - {"name"}
        return cls(settings={name: getattr(block, name) for name in sorted(names)})

    def validate(self) -> None:
        _check(self.settings)

    def do(self, ctx: Context) -> None:
        if not self.is_in_draft(ctx):
            ctx.draft(Version).write(ctx, "PATCH", "image_optimizer_default_settings", fields=self.settings)

    def undo(self, ctx: Context, result: None) -> None:
        if self.read(ctx, None):
            self.of(ServiceVclImageOptimizerDefaultSettingsArgs()).do(ctx)

    def live_in(self, ctx: Context, version: VersionInfo) -> Self | None:
        if not is_enabled(ctx, version.service, "image_optimizer"):
            return None  # Fastly shows the settings only while it is on
        held = version.get(ctx, "image_optimizer_default_settings")
        return replace(self, settings={name: as_type(type(ours), held[name]) for name, ours in self.settings.items()})


def product_names() -> list[str]:
    return [name for name in fields_of(ServiceVclProductEnablementArgs) if name != "name"]


def enabled_in(block: ServiceVclProductEnablementArgs | None) -> dict[str, Json]:
    """The configuration of each product that the block switches on."""
    enabled = {}
    for name in product_names() if block else ():
        value = getattr(block, name)
        if value and getattr(value, "enabled", True):
            enabled[name] = {key: getattr(value, key) for key in _configured_by(name)}
            _check(enabled[name])  # here, since `validate` would wait until the service has been made
    return enabled


def is_enabled(ctx: Context, service: str, name: str) -> bool:
    try:
        ctx.client(Fastly).get(*_path(service, name))
    except FastlyError as error:
        if "no product on service" in error.reason:
            return False
        if error.status in (400, 404) and not details(ctx, service):
            return False
        raise
    return True


def configuration_of(ctx: Context, service: str, name: str) -> Json | None:
    """It is `None` for a product that is off, and empty for one that has nothing to set."""
    if not is_enabled(ctx, service, name):
        return None
    types = _configured_by(name)
    held = ctx.client(Fastly).get(*_path(service, name), "configuration")["configuration"] if types else {}
    return {key: as_type(kind, held.get(key)) for key, kind in types.items()}


def _as_text(configuration: Json) -> Json:
    return {key: f"{value}" for key, value in configuration.items()}


def _configured_by(name: str) -> dict[str, type]:
    field = fields_of(ServiceVclProductEnablementArgs)[name]
    fields = fields_of(field.type) if field.holds_blocks else {}
    return {key: each.type for key, each in fields.items() if key != "enabled"}


def _path(service: str, name: str) -> tuple[str, ...]:
    return "enabled-products", "v1", name, "services", service


def _check(values: Json) -> None:
    for name, value in values.items():
        if not isinstance(value, str | int):
            continue  # a preview does not know it
        if name in _CHOICES and value not in _CHOICES[name].split():
            raise ProgramError(f"{name} is {value!r}. Use one of: {', '.join(_CHOICES[name].split())}.")
        if name in _RANGES and not _RANGES[name][0] <= int(value) <= _RANGES[name][1]:
            raise ProgramError(f"{name} is {value}. Use a number from {_RANGES[name][0]} to {_RANGES[name][1]}.")
