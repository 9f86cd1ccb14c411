"""Dictionaries and ACLs. A version only names them, so removing one from a draft puts its data out of reach."""

import re
from typing import Self

from pulumi_saga import Context, ProgramError, RefusedError
from pulumi_saga._causes import ARGUMENT_NEEDED, DELETE_NOT_ALLOWED
from pulumi_saga._errors import with_cause
from pulumi_saga_fastly._api import Fastly
from pulumi_saga_fastly._child import Child
from pulumi_saga_fastly._entries import AclEntries, DictionaryItems
from pulumi_saga_fastly._kinds import KINDS
from pulumi_saga_fastly._service import Json
from pulumi_saga_fastly._version import Version, VersionInfo, way_back


class Container(Child):
    """It has no update, so a change of `force_destroy` is only recorded, and makes no version."""

    holds_data = True
    delete_first = True
    replace_on = ("name",)
    force_destroy: bool = False

    def supports(self, member: str) -> bool:
        return member not in ("update", "idempotent") and super().supports(member)

    def values(self) -> Json:
        return {name: getattr(self, name) for name in self.kind.fields}

    def validate(self) -> None:
        if not re.fullmatch(r"[A-Za-z][\w ]*", self.name, re.ASCII):
            raise ProgramError("its name must start with a letter, and have only letters, digits, _ and spaces.")

    def can_update(self, held: Self) -> bool:
        return held == self

    def put(self, ctx: Context) -> None:
        draft = ctx.draft(Version)
        number = draft.left_behind.get(f"{self.kind.key}/{self.name}")
        if number and not self.force_destroy and not self.held_in(ctx, draft):
            old = VersionInfo(draft.service, number).children(ctx, self.kind.path).get(self.name)
            if old and (why := self._undeclared_data_in(ctx, draft.service, old)):
                message = (
                    f"The {self.kind.key} {self.name!r} of version {number} {why}, but a version that was activated "
                    f"outside Pulumi lacks it, and a new one would be empty. {way_back(number)} "
                    f"To go on with an empty one, give it force_destroy=True in {self.kind.argument}."
                )
                raise with_cause(ARGUMENT_NEEDED, RefusedError(message))
        super().put(ctx)

    def delete(self, ctx: Context) -> None:
        draft = ctx.draft(Version)
        held = draft.children(ctx, self.kind.path)[self.name]
        if not self.force_destroy and (why := self._data_in(ctx, draft.service, held)):
            message = (
                f"The {self.kind.key} {self.name!r} {why}, so it is not removed. Keep it in {self.kind.argument} with "
                "force_destroy=True and run `pulumi up`, and then make this change. Or, to keep it and its data, "
                f"declare it in {self.kind.argument} as it is."
            )
            raise with_cause(DELETE_NOT_ALLOWED, RefusedError(message))
        super().delete(ctx)

    def _undeclared_data_in(self, ctx: Context, service: str, held: Json) -> str | None:
        """What the program declares is written again, and so is no loss."""
        why = self._data_in(ctx, service, held)
        if why is None or held.get("write_only"):
            return why
        step = DictionaryItems if self.kind.key == "dictionary" else AclEntries
        return why if step(service=service, name=self.name, entries={}).has_undeclared(ctx, held["id"]) else None

    def _data_in(self, ctx: Context, service: str, held: Json) -> str | None:
        if held.get("write_only"):
            return "is write_only and may have items"
        rows = "items" if self.kind.key == "dictionary" else "entries"
        first = ctx.client(Fastly).get("service", service, self.kind.key, held["id"], rows, page=1, per_page=1)
        return f"has {rows}" if first else None


class Acl(Container):
    kind = KINDS["acl"]


class Dictionary(Container):
    kind = KINDS["dictionary"]
    replace_on = ("write_only",)
    write_only: bool
