"""Versions: the draft that children are written to, and the calls that reach into one."""

import contextlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

from pulumi_saga import Context, Draft, Found, Probe, ProgramError, TransientError
from pulumi_saga._errors import restating
from pulumi_saga_fastly._api import Fastly, FastlyError
from pulumi_saga_fastly._kinds import KINDS
from pulumi_saga_fastly._service import (
    Json,
    active_version,
    details,
    existing,
    recorded,
    staged_version,
    version_in_use,
    write,
)


@dataclass(frozen=True)
class VersionInfo:
    service: str
    number: int
    links_first: bool = field(default=False, compare=False)
    """Whether versionless domains are linked before it is activated. The first release did that afterwards, and its
    stacks keep that order until they make a version, since another order would be a diff."""

    def get(self, ctx: Context, *path: str) -> Any:
        with self._allowing_for_clone_lag(ctx):
            return ctx.client(Fastly).get("service", self.service, "version", self.number, *path)

    def write(self, ctx: Context, method: str, *path: str, fields: Mapping[str, object] = {}) -> Any:
        with self._allowing_for_clone_lag(ctx):
            return write(
                ctx, self.service, method, "service", self.service, "version", self.number, *path, fields=fields
            )

    def children(self, ctx: Context, kind: tuple[str, ...]) -> dict[str, Json]:
        """The objects of one kind by name. They are listed once in an operation, however many there are."""
        if (self, kind) not in ctx.cache:
            ctx.cache[self, kind] = {child["name"]: child for child in self.get(ctx, *kind)}
        children: dict[str, Json] = ctx.cache[self, kind]
        return children

    def write_child(
        self, ctx: Context, method: str, kind: tuple[str, ...], name: str, fields: Mapping[str, object] = {}
    ) -> None:
        children = self.children(ctx, kind)
        del ctx.cache[self, kind]  # after a call that fails, only a new listing can tell
        path = kind if method == "POST" else (*kind, name)
        reply = self.write(ctx, method, *path, fields=fields)
        if method == "DELETE":
            del children[name]
        else:
            children[name] = reply
        ctx.cache[self, kind] = children

    def forget_children(self, ctx: Context, kind: tuple[str, ...]) -> None:
        """Before a write that changes them, and does not answer with what they become."""
        ctx.cache.pop((self, kind), None)

    def summary(self, ctx: Context) -> Json:
        """Its entry in the service's list of versions."""
        versions: list[Json] = existing(ctx, self.service)["versions"]
        return next(entry for entry in versions if entry["number"] == self.number)

    @contextlib.contextmanager
    def _allowing_for_clone_lag(self, ctx: Context) -> Iterator[None]:
        """For some seconds a clone may be neither visible nor writable."""
        try:
            yield
        except FastlyError as error:
            just_cloned = ("cloned", self) in ctx.cache
            looks_like_lag = error.status == 404 or "Version locked" in error.reason
            if just_cloned and looks_like_lag:
                raise restating(error, TransientError(str(error))) from error
            raise


class Version(Draft[VersionInfo]):
    """Has no `undo`, because Fastly cannot delete a version."""

    identity = ("service",)
    service: str

    def unless_adopted_as_it_is(self, is_complete: Callable[[Context, VersionInfo], bool]) -> Self:
        """Give it a way to tell that a version already has all that is declared, so that adopting needs no clone.

        That is no field, because state must not hold the whole service twice.
        """
        vars(self)["_is_complete"] = is_complete
        return self

    def do(self, ctx: Context) -> VersionInfo:
        if ("new", self.service) in ctx.cache:
            return self._numbered(1)
        info = recorded(ctx, self.service)
        if info and info.adopted:
            in_use = self._numbered(version_in_use(ctx, self.service))
            is_complete = vars(self).get("_is_complete")
            return in_use if is_complete and is_complete(ctx, in_use) else self._clone(ctx, in_use.number)
        # An interrupted create may have left anything in version 1.
        blank = write(ctx, self.service, "POST", "service", self.service, "version")
        return self._numbered(blank["number"])

    def find_existing(self, ctx: Context) -> Found[VersionInfo]:
        return Found(self._numbered(version_in_use(ctx, self.service)))

    def fork(self, ctx: Context, result: VersionInfo) -> VersionInfo:
        source = self._current(ctx, result)
        if source != result:
            ctx.log.warn(
                f"Version {source.number} was activated outside Pulumi, and this update starts from it. "
                "Run `pulumi refresh` and `pulumi up` to bring the rest of it in line with the program."
            )
        return self._clone(ctx, source.number)

    def read(self, ctx: Context, result: VersionInfo) -> tuple[Self, VersionInfo] | None:
        if not details(ctx, self.service):
            return None
        current = self._current(ctx, result)
        if current != result:
            added = ", ".join(self._added(ctx, result, current))
            warning = f"Version {current.number} was activated outside Pulumi, in place of version {result.number}."
            if added:
                warning += f" Without prune, what it adds is left alone until the program declares it: {added}."
            ctx.log.warn(warning)
        return self, current

    def _current(self, ctx: Context, result: VersionInfo) -> VersionInfo:
        """The version that somebody else activated in place of ours, or else ours."""
        active = active_version(ctx, self.service)
        if active is None or active in own_versions(ctx, self.service):
            return result
        is_staged_ahead = staged_version(ctx, self.service) == result.number and result.number > active
        if is_staged_ahead or not result.summary(ctx)["locked"]:
            return result  # it awaits activation
        return replace(result, number=active)

    def _numbered(self, number: int) -> VersionInfo:
        return VersionInfo(self.service, number, links_first=True)

    def _clone(self, ctx: Context, source: int) -> VersionInfo:
        reply = VersionInfo(self.service, source).write(ctx, "PUT", "clone")
        clone = self._numbered(reply["number"])
        ctx.cache["cloned", clone] = True
        return clone

    def _added(self, ctx: Context, old: VersionInfo, new: VersionInfo) -> Iterator[str]:
        """ARGUMENT/NAME for each block that only the new version has."""
        for kind in KINDS.values():
            for name in sorted(new.children(ctx, kind.path)):
                if name not in old.children(ctx, kind.path):
                    yield f"{kind.argument}/{name}"


class Validation(Probe[None]):
    service: str
    version: int

    def do(self, ctx: Context) -> None:
        verdict = VersionInfo(self.service, self.version).get(ctx, "validate")
        if verdict.get("status") != "ok":  # a broken version gets a 200 too
            reason = verdict.get("msg") or verdict.get("errors") or "no reason given"
            raise ProgramError(f"Fastly finds version {self.version} invalid: {reason}")


def own_versions(ctx: Context, service: str) -> list[int]:
    """The versions in the ledger. Until a change is committed, that is the new one as well as the old."""
    return [version.number for version in ctx.results(Version) if version.service == service]


def newest_version(ctx: Context, service: str) -> VersionInfo:
    """The version that has what the program declares, where the ids of its blocks are looked up."""
    return VersionInfo(service, max(own_versions(ctx, service)))
