"""What takes effect at once, outside any draft, and so needs a way back of its own."""

from dataclasses import replace
from typing import ClassVar, Self

from pulumi_saga import Context, Found, Probe, Step
from pulumi_saga_fastly._api import Fastly
from pulumi_saga_fastly._child import same_text
from pulumi_saga_fastly._children import snippet_removed
from pulumi_saga_fastly._kinds import KINDS
from pulumi_saga_fastly._service import active_version, existing, staged_version, write
from pulumi_saga_fastly._version import Version, VersionInfo, newest_version, overtaken, own_versions


class Overwrite(Step[None]):
    """A value that is always there, so it is overwritten and never made or deleted.

    Because `find` always sees it, the runner reads the old value and journals it before the first write. Rollback
    restores that value, after a kill too.
    """

    identity: ClassVar[tuple[str, ...]] = ()
    idempotent = True
    lag = 0

    def held(self, ctx: Context) -> Self:
        raise NotImplementedError

    def put(self, ctx: Context, held: Self) -> None:
        raise NotImplementedError

    def find(self, ctx: Context) -> Found[None]:
        return Found(None, ours=True)

    def read(self, ctx: Context, result: None) -> tuple[Self, None]:
        # The runner asks after a rename, which erases nothing. A rollback would take an edit by hand for its doing.
        if "renamed" in ctx.cache and not ctx.adopting:
            return self, None
        return self.held(ctx), None

    def do(self, ctx: Context) -> None:
        # The ledger is only as new as the last refresh, so what this run saw is the better value to go back to.
        first_seen_key = (type(self), *(getattr(self, name) for name in self.identity))
        held = self.held(ctx)
        if ctx.rolling_back:
            wanted = ctx.cache.get(first_seen_key, self)
        else:
            wanted = self
            ctx.cache.setdefault(first_seen_key, held)
        if held != wanted:
            wanted.put(ctx, held)
        if ctx.rolling_back:
            ctx.cache.pop(first_seen_key, None)


class Activation(Overwrite):
    """Which version is active. Each version has a step of its own, so each looks afresh at what it displaces."""

    identity = ("service", "version")
    service: str
    version: int
    active: int | None

    def held(self, ctx: Context) -> Self:
        return replace(self, active=active_version(ctx, self.service))

    def read(self, ctx: Context, result: None) -> tuple[Self, None]:
        held = self.held(ctx)
        return self if self._is_superseded(ctx, held) else held, None

    def _is_superseded(self, ctx: Context, held: Self) -> bool:
        """Being displaced by a later version of this resource is not drift, and a rollback of that one undoes it."""
        later_is_active = held.active is not None and held.active > self.version
        return later_is_active and held.active in own_versions(ctx, self.service)

    def _refuse_to_take_back(self, ctx: Context, active: int) -> None:
        for version in ctx.results(Version):
            if version == VersionInfo(self.service, self.version) and version.lacks(active):
                raise overtaken(self.version, active)

    def put(self, ctx: Context, held: Self) -> None:
        if ctx.rolling_back and held.active != self.version:
            if not self._is_superseded(ctx, held):
                ctx.log.warn(f"Version {self.version} is not the active one, so the rollback activates nothing.")
        elif self.active is None:
            VersionInfo(self.service, self.version).write(ctx, "PUT", "deactivate")
        else:
            if held.active is not None and not ctx.rolling_back:
                self._refuse_to_take_back(ctx, held.active)
            reply = VersionInfo(self.service, self.active).write(ctx, "PUT", "activate")
            if ctx.rolling_back:
                ctx.log.info(f"Version {self.active} is active again.")
            elif reply.get("msg"):
                ctx.log.warn(f"Fastly activated version {self.active}, and says: {reply['msg']}")


class Staging(Activation):
    """Which version is active in the staging environment."""

    def held(self, ctx: Context) -> Self:
        return replace(self, active=staged_version(ctx, self.service))

    def put(self, ctx: Context, held: Self) -> None:
        if ctx.rolling_back and held.active != self.version:
            if not self._is_superseded(ctx, held):
                ctx.log.warn(f"Version {self.version} is not the staged one, so the rollback stages nothing.")
        elif self.active is None:
            VersionInfo(self.service, self.version).write(ctx, "PUT", "deactivate", "staging")
        else:
            VersionInfo(self.service, self.active).write(ctx, "PUT", "activate", "staging")


class Comment(Overwrite):
    identity = ("service",)
    service: str
    comment: str

    def held(self, ctx: Context) -> Self:
        comment = existing(ctx, self.service)["comment"] or ""
        return self if same_text(comment, self.comment) else replace(self, comment=comment)

    def put(self, ctx: Context, held: Self) -> None:
        write(ctx, self.service, "PUT", "service", self.service, fields={"comment": self.comment})


class SnippetContent(Overwrite):
    """The text of a dynamic snippet. `None` while there is no such snippet."""

    identity = ("service", "name")
    service: str
    name: str
    content: str | None

    def held(self, ctx: Context) -> Self:
        path = self._path(ctx)
        if path is None:
            return replace(self, content=None)
        content = ctx.client(Fastly).get(*path)["content"] or ""
        if self.content is not None and same_text(content, self.content):
            return self
        return replace(self, content=content)

    def read(self, ctx: Context, result: None) -> tuple[Self, None]:
        if self.content == "":
            return self, None  # as in pulumi_fastly, empty text claims nothing, so what is there is never replaced
        return super().read(ctx, result)

    def put(self, ctx: Context, held: Self) -> None:
        path = self._path(ctx)
        if path is not None:
            write(ctx, self.service, "PUT", *path, fields={"content": self.content})
        elif not ctx.rolling_back:
            raise snippet_removed(self.name)

    def _path(self, ctx: Context) -> tuple[str, ...] | None:
        # The id is looked up in the newest version, since nothing promises that a clone keeps it.
        snippet = newest_version(ctx, self.service).children(ctx, ("snippet",)).get(self.name)
        if not snippet or not int(snippet["dynamic"]):
            return None
        return "service", self.service, "snippet", snippet["id"]


class SnippetIds(Probe[dict[str, str]]):
    service: str
    version: int

    def do(self, ctx: Context) -> dict[str, str]:
        snippets = VersionInfo(self.service, self.version).children(ctx, ("snippet",))
        return {name: snippet["id"] for name, snippet in snippets.items() if int(snippet["dynamic"])}


class BlockIds(Probe[dict[str, str]]):
    """The ids of one kind of block, by name."""

    service: str
    version: int
    block: str

    def do(self, ctx: Context) -> dict[str, str]:
        children = VersionInfo(self.service, self.version).children(ctx, KINDS[self.block].path)
        return {name: child["id"] for name, child in children.items()}


class ActiveVersion(Step[int | None]):
    """Only looks, for when activating is left to somebody else. Unlike a probe, it is brought up to date by refresh."""

    identity = ("service",)
    idempotent = True
    service: str

    def do(self, ctx: Context) -> int | None:
        return active_version(ctx, self.service)

    def find(self, ctx: Context) -> None:
        """It makes nothing, so an interrupted run leaves nothing in doubt."""

    def find_existing(self, ctx: Context) -> Found[int | None]:
        return Found(active_version(ctx, self.service))

    def read(self, ctx: Context, result: int | None) -> tuple[Self, int | None]:
        return self, self.do(ctx)
