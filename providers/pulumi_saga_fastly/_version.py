"""Versions: the draft that children are written to, and the calls that reach into one."""

import contextlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

from pulumi_saga import Context, Draft, Found, Probe, ProgramError, RefusedError, TransientError
from pulumi_saga._causes import CHANGED_OUTSIDE
from pulumi_saga._errors import restating, with_cause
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
    based_on: tuple[int, ...] = field(default=(), compare=False)
    """The versions that it descends from, back to the one that was active. The first release did not record them."""
    left_behind: dict[str, int] = field(default_factory=dict, compare=False)
    """The blocks with data that were lost to a version from outside, as KIND/NAME, and the last version with each."""

    def lacks(self, active: int) -> bool:
        """Whether activating this version would take back what the active one has changed."""
        if active == self.number:
            return False
        return active not in self.based_on if self.based_on else active > self.number

    def data_blocks(self, ctx: Context) -> list[str]:
        """KIND/NAME for each block whose data belongs to no version."""
        blocks = [f"{kind}/{name}" for kind in ("acl", "dictionary") for name in self.children(ctx, (kind,))]
        snippets = self.children(ctx, ("snippet",))
        return blocks + [f"snippet/{name}" for name, snippet in snippets.items() if int(snippet["dynamic"])]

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
            return in_use if is_complete and is_complete(ctx, in_use) else self._clone(ctx, in_use)
        # An interrupted create may have left anything in version 1.
        blank = write(ctx, self.service, "POST", "service", self.service, "version")
        return self._numbered(blank["number"])

    def find_existing(self, ctx: Context) -> Found[VersionInfo]:
        return Found(self._numbered(version_in_use(ctx, self.service)))

    def fork(self, ctx: Context, result: VersionInfo) -> VersionInfo:
        source = self._current(ctx, result)
        if source != result:
            if self._may_await_activation(ctx, result):
                raise overtaken(result.number, source.number)  # a clone of either would lack the other's changes
            ctx.log.warn(
                f"Version {source.number} was activated outside Pulumi, and this update starts from it. "
                "Run `pulumi refresh` and `pulumi up` to bring the rest of it in line with the program."
            )
            _warn_of_lost_data(ctx, source)
        elif source.left_behind:
            source = replace(source, left_behind=_missing_from(ctx, source, source.left_behind))
        return self._clone(ctx, source)

    def read(self, ctx: Context, result: VersionInfo) -> tuple[Self, VersionInfo] | None:
        if not details(ctx, self.service):
            return None
        current = self._current(ctx, result)
        if current != result:
            added = ", ".join(self._added(ctx, result, current))
            warning = (
                f"Version {current.number} was activated outside Pulumi. "
                f"The next update starts from it, and not from version {result.number}."
            )
            if added:
                warning += (
                    " What it adds is removed if prune=True, and is otherwise left alone until the program "
                    f"declares it: {added}."
                )
            ctx.log.warn(warning)
            _warn_of_lost_data(ctx, current)
        return self, current

    def _current(self, ctx: Context, result: VersionInfo) -> VersionInfo:
        """The version that somebody else activated in place of ours, or else ours."""
        active = active_version(ctx, self.service)
        if active is None or active in own_versions(ctx, self.service):
            return result
        if self._may_await_activation(ctx, result) and not result.lacks(active):
            return result
        current = replace(result, number=active, based_on=(active,))
        had = result.left_behind | dict.fromkeys(result.data_blocks(ctx), result.number)
        return replace(current, left_behind=_missing_from(ctx, current, had))

    def _may_await_activation(self, ctx: Context, version: VersionInfo) -> bool:
        return staged_version(ctx, self.service) == version.number or not version.summary(ctx)["locked"]

    def _numbered(self, number: int) -> VersionInfo:
        return VersionInfo(self.service, number, links_first=True)

    def _clone(self, ctx: Context, source: VersionInfo) -> VersionInfo:
        active = active_version(ctx, self.service)
        based_on = {source.number}
        if active != source.number:
            based_on.update(source.based_on)
            if active is not None and not source.lacks(active):
                based_on.add(active)
        reply = source.write(ctx, "PUT", "clone")
        clone = replace(
            self._numbered(reply["number"]), based_on=tuple(sorted(based_on)), left_behind=source.left_behind
        )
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


def overtaken(version: int, active: int) -> RefusedError:
    message = (
        f"Version {active} was activated outside Pulumi, and version {version} lacks its changes. "
        f"Run `pulumi refresh` and then `pulumi up`, which writes the program to a clone of version {active}."
    )
    return with_cause(CHANGED_OUTSIDE, RefusedError(message))


def way_back(version: int) -> str:
    return (
        f"To get the data back, activate version {version} or a clone of it in Fastly's console, run `pulumi refresh`, "
        "and then run `pulumi up` with adopt=True."
    )


def _missing_from(ctx: Context, version: VersionInfo, blocks: dict[str, int]) -> dict[str, int]:
    present = version.data_blocks(ctx) if blocks else []
    return {block: number for block, number in blocks.items() if block not in present}


def _warn_of_lost_data(ctx: Context, version: VersionInfo) -> None:
    for block, number in version.left_behind.items():
        ctx.log.warn(
            f"Version {version.number} lacks {block}, and a new one would not have its data. "
            f"Version {number} still has it. {way_back(number)}"
        )


def own_versions(ctx: Context, service: str) -> list[int]:
    """The versions in the ledger. Until a change is committed, that is the new one as well as the old."""
    return [version.number for version in ctx.results(Version) if version.service == service]


def newest_version(ctx: Context, service: str) -> VersionInfo:
    """The version that has what the program declares, where the ids of its blocks are looked up."""
    return VersionInfo(service, max(own_versions(ctx, service)))
