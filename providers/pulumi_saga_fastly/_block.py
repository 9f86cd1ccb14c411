"""The step for every block that is only a row of `KINDS`, and those for the few that take other calls."""

from dataclasses import replace
from typing import Any, Self

from pulumi_saga import Context, ProgramError, Secret
from pulumi_saga_fastly._child import Child
from pulumi_saga_fastly._kinds import KINDS, Kind
from pulumi_saga_fastly._service import Json, write
from pulumi_saga_fastly._version import Version


class Block(Child):
    identity = ("block", "name")
    block: str
    """The key of its kind."""
    fields: dict[str, Any]
    secrets: dict[str, Secret[str]]

    @property
    def kind(self) -> Kind:
        return KINDS[self.block]

    @classmethod
    def of(cls, kind: Kind, values: Json) -> Self:
        return cls(block=kind.key, name=values["name"], fields={}, secrets={}).with_values(values)

    @classmethod
    def upgrade(cls, fields: Json) -> Json:
        """A field that the kind has gained has its default."""
        for name, field in KINDS[fields["block"]].fields.items():
            if name != "name":
                fields["secrets" if field.secret else "fields"].setdefault(name, field.default)
        return fields

    def values(self) -> Json:
        return {"name": self.name, **self.fields, **self.secrets}

    def with_values(self, values: Json) -> Self:
        values = self.values() | values
        is_secret = {name: field.secret for name, field in self.kind.fields.items() if name != "name"}
        return replace(
            self,
            fields={name: values[name] for name in is_secret if not is_secret[name]},
            secrets={name: values[name] for name in is_secret if is_secret[name]},
        )


class Director(Block):
    """Each of its backends joins and leaves by a call of its own."""

    def put(self, ctx: Context) -> None:
        super().put(ctx)
        draft = ctx.draft(Version)
        held = set(draft.children(ctx, self.kind.path)[self.name]["backends"] or [])
        wanted = set(self.fields["backends"])
        for method, backends in (("POST", wanted - held), ("DELETE", held - wanted)):
            for backend in sorted(backends):
                draft.forget_children(ctx, self.kind.path)
                draft.write(ctx, method, "director", self.name, "backend", backend)

    def form(self, names: list[str]) -> Json:
        return super().form([name for name in names if name != "backends"])

    def matches(self, name: str, ours: Any, theirs: Any) -> bool:
        return set(ours) == set(theirs) if name == "backends" else super().matches(name, ours, theirs)


class Vcl(Block):
    """A file becomes the main one by a call that also takes that role from the other."""

    def put(self, ctx: Context) -> None:
        super().put(ctx)
        draft = ctx.draft(Version)
        if self.fields["main"] and not draft.children(ctx, self.kind.path)[self.name]["main"]:
            draft.forget_children(ctx, self.kind.path)
            draft.write(ctx, "PUT", "vcl", self.name, "main")

    def form(self, names: list[str]) -> Json:
        return super().form([name for name in names if name != "main" or not self.fields["main"]])


class RateLimiter(Block):
    """Once made, it is addressed by an id, which differs from one version to the next."""

    def validate(self) -> None:
        super().validate()
        needed = {"response": "response", "response_object": "response_object_name"}.get(self.fields["action"])
        if needed and not self.fields[needed]:
            raise ProgramError(f"the action {self.fields['action']} needs {needed}.")

    def can_update(self, held: Self) -> bool:
        return False  # a PUT cannot unset what another action needed

    def delete(self, ctx: Context) -> None:
        draft = ctx.draft(Version)
        id = draft.children(ctx, self.kind.path)[self.name]["id"]
        draft.forget_children(ctx, self.kind.path)
        write(ctx, draft.service, "DELETE", "rate-limiters", id)

    def form(self, names: list[str]) -> Json:
        form = super().form(names)
        for name in _LISTS:
            form[f"{name}[]"] = _split(name, form.pop(name, ""))
        response = form.pop("response", {})
        return form | {f"response[{name}]": value for name, value in response.items()}

    def matches(self, name: str, ours: Any, theirs: Any) -> bool:
        if name in _LISTS:
            return sorted(_split(name, ours)) == sorted(_split(name, theirs))
        return super().matches(name, ours, theirs)


_LISTS = ("client_key", "http_methods")


def _split(name: str, text: str) -> tuple[str, ...]:
    text = text.upper() if name == "http_methods" else text
    return tuple(part.strip() for part in text.split(",") if part.strip())
