"""The blocks and settings whose steps have a class each. Stacks hold the name of this module, so it must stay."""

from dataclasses import replace
from typing import Any, Self

from pulumi_saga import Context, RefusedError, Step
from pulumi_saga._causes import ARGUMENT_NEEDED, CHANGED_OUTSIDE
from pulumi_saga._errors import restating, with_cause
from pulumi_saga_fastly import _blocks
from pulumi_saga_fastly._api import Fastly, FastlyError
from pulumi_saga_fastly._child import Child, same_text
from pulumi_saga_fastly._fields import as_type
from pulumi_saga_fastly._kinds import KINDS, Kind
from pulumi_saga_fastly._service import Json
from pulumi_saga_fastly._version import Version, VersionInfo, way_back

Child.__module__ = __name__  # the name that the first release gave it


class Domain(Child):
    kind = KINDS["domain"]
    comment: str

    def put(self, ctx: Context) -> None:
        try:
            super().put(ctx)
        except FastlyError as error:
            if "deprecated" not in error.reason:
                raise
            message = f"{error}. On this account, pass versionless_domains instead of domains."
            raise with_cause(ARGUMENT_NEEDED, restating(error, RefusedError(message))) from error


class Backend(Child, _blocks.BackendFields):  # type: ignore[misc]
    kind = KINDS["backend"]

    def can_update(self, held: Self) -> bool:
        return True  # made again, it would leave its directors

    def form(self, names: list[str]) -> Json:
        if "port" in names:
            names = [*names, "use_ssl"]  # a port sent alone would switch TLS on or off
        return super().form(names)


class Snippet(Child):
    """Regular and dynamic snippets share their names, so they share a class. A dynamic one has no content here."""

    kind = KINDS["snippet"]
    type: str
    priority: int
    content: str
    dynamic: bool

    def do(self, ctx: Context) -> None:
        number = ctx.draft(Version).left_behind.get(f"snippet/{self.name}")
        if number and self.dynamic:
            ctx.log.warn(
                f"The dynamic snippet {self.name!r} is created again, with only the content that the program gives it. "
                f"Version {number} still has the old one. {way_back(number)}"
            )
        self.put(ctx)

    def update(self, ctx: Context, old: Self, result: None) -> None:
        if self.dynamic and old.dynamic and not self.find(ctx):
            # Made again here it would be empty, since the step that writes its content sees no change.
            raise snippet_removed(self.name)
        self.put(ctx)

    def can_update(self, held: Self) -> bool:
        return held.dynamic == self.dynamic

    @classmethod
    def values_in(cls, kind: Kind, reply: Json) -> Json:
        values = kind.values_in(reply) | {"dynamic": as_type(bool, reply["dynamic"])}
        return values | {"content": ""} if values["dynamic"] else values


class Condition(Child, _blocks.ConditionFields):  # type: ignore[misc]
    kind = KINDS["condition"]

    def can_update(self, held: Self) -> bool:
        return held.type == self.type


class Header(Child, _blocks.HeaderFields):  # type: ignore[misc]
    kind = KINDS["header"]


class Healthcheck(Child, _blocks.HealthcheckFields):  # type: ignore[misc]
    kind = KINDS["healthcheck"]

    def matches(self, name: str, ours: Any, theirs: Any) -> bool:
        if name == "headers":
            return _header_pairs(ours) == _header_pairs(theirs)
        return super().matches(name, ours, theirs)


class LoggingS3(Child, _blocks.LoggingS3Fields):  # type: ignore[misc]
    kind = KINDS["logging_s3"]


class Setting(Step[None]):
    """Something that a version has only one of."""

    identity = ()
    idempotent = True

    def live_in(self, ctx: Context, version: VersionInfo) -> Self | None:
        raise NotImplementedError

    def read(self, ctx: Context, result: None) -> tuple[Self, None] | None:
        live = self.live_in(ctx, ctx.draft(Version))
        return (live, None) if live else None

    def is_in_draft(self, ctx: Context) -> bool:
        """If so, nothing is written: the draft may be the active version of a service that is adopted as it is."""
        return self.live_in(ctx, ctx.draft(Version)) == self


class Settings(Setting):
    default_host: str
    default_ttl: int
    stale_if_error: bool
    stale_if_error_ttl: int

    def do(self, ctx: Context) -> None:
        if not self.is_in_draft(ctx):
            fields = {f"general.{name}": value for name, value in vars(self).items()}
            ctx.draft(Version).write(ctx, "PUT", "settings", fields=fields)

    def live_in(self, ctx: Context, version: VersionInfo) -> Self:
        held = version.get(ctx, "settings")
        fields = {name: as_type(type(declared), held[f"general.{name}"]) for name, declared in vars(self).items()}
        return replace(self, **fields)


class Http3(Setting):
    def do(self, ctx: Context) -> None:
        if not self.is_in_draft(ctx):
            ctx.draft(Version).write(ctx, "POST", "http3")

    def undo(self, ctx: Context, result: None) -> None:
        if self.is_in_draft(ctx):
            ctx.draft(Version).write(ctx, "DELETE", "http3")

    def live_in(self, ctx: Context, version: VersionInfo) -> Self | None:
        version.get(ctx)  # once the version is known to be in reach, a 404 means that HTTP/3 is off
        try:
            ctx.client(Fastly).get("service", version.service, "version", version.number, "http3")
        except FastlyError as error:
            if error.status != 404:
                raise
            return None
        return self


class VersionComment(Setting):
    comment: str

    def do(self, ctx: Context) -> None:
        if not self.is_in_draft(ctx):
            ctx.draft(Version).write(ctx, "PUT", fields={"comment": self.comment})

    def undo(self, ctx: Context, result: None) -> None:
        replace(self, comment="").do(ctx)  # or every later clone would inherit it

    def live_in(self, ctx: Context, version: VersionInfo) -> Self:
        held = version.get(ctx)["comment"] or ""
        return self if same_text(held, self.comment) else replace(self, comment=held)


def snippet_removed(name: str) -> RefusedError:
    message = f"The dynamic snippet {name!r} was removed outside Pulumi. Run `pulumi refresh`."
    return with_cause(CHANGED_OUTSIDE, RefusedError(message))


def _header_pairs(headers: list[str]) -> list[list[str]]:
    """Each name and value, without the order and the spaces that Fastly changes."""
    return sorted([part.strip() for part in header.split(":", 1)] for header in headers)
