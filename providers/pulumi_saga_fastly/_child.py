"""How a named block is written to a draft, and read back. A draft is dropped whole, so none is ever rolled back."""

from dataclasses import replace
from typing import Any, ClassVar, Self

from pulumi_saga import Context, Found, ProgramError, Step
from pulumi_saga_fastly._kinds import Kind
from pulumi_saga_fastly._service import Json
from pulumi_saga_fastly._version import Version, VersionInfo

# The kinds that take either a role or two keys.
AWS_CREDENTIALS = {
    "logging_kinesis": ("iam_role", "access_key", "secret_key"),
    "logging_s3": ("s3_iam_role", "s3_access_key", "s3_secret_key"),
}


class Child(Step[None]):
    """An object with a name, under `version/N/<kind>`."""

    identity: ClassVar[tuple[str, ...]] = ("name",)
    idempotent = True
    name: str

    @property
    def kind(self) -> Kind:
        raise NotImplementedError

    @classmethod
    def of(cls, kind: Kind, values: Json) -> Self:
        return cls(**values)

    def values(self) -> Json:
        """Its fields that Fastly stores, under the names of the arguments."""
        return dict(vars(self))

    def with_values(self, values: Json) -> Self:
        return replace(self, **values)

    def validate(self) -> None:
        values = self.values()
        for name, allowed in self.kind.choices.items():
            is_left_out = values[name] == self.kind.fields[name].default
            if not is_left_out and str(values[name]) not in allowed.split():
                raise ProgramError(f"{name} is {values[name]!r}. Use one of: {', '.join(allowed.split())}.")
        if values.get("compression_codec") and values.get("gzip_level", -1) != -1:
            raise ProgramError("give either compression_codec or gzip_level, not both.")
        if self.kind.key in AWS_CREDENTIALS:
            role, *keys = AWS_CREDENTIALS[self.kind.key]
            if [bool(values[key]) for key in keys] != [not values[role]] * 2:
                raise ProgramError(f"give either {role}, or both {' and '.join(keys)}.")

    def do(self, ctx: Context) -> None:
        self.update(ctx, self, None)  # after a lost reply it is there, with what Fastly has filled in

    def update(self, ctx: Context, old: Self, result: None) -> None:
        """What the program has never given stays as Fastly has it. What it no longer gives is cleared."""
        held = self.held_in(ctx, ctx.draft(Version))
        never_given = [name for name in self.kind.filled_in if self._leaves_out(name) and old._leaves_out(name)]
        self.with_values({name: held.values()[name] for name in never_given} if held else {}).put(ctx)

    def put(self, ctx: Context) -> None:
        """Make the draft hold this object, whatever it holds now."""
        draft, values = ctx.draft(Version), self.values()
        held = self.held_in(ctx, draft)
        if held and not self.can_update(held):
            self.delete(ctx)
            held = None
        if held is None:
            # Fastly refuses an empty value for several optional fields.
            given = [name for name, value in values.items() if not self.kind.is_unset(name, value)]
            draft.write_child(ctx, "POST", self.kind.path, self.name, self.form(given))
            return
        if form := self.form([name for name, value in held.values().items() if value != values[name]]):
            draft.write_child(ctx, "PUT", self.kind.path, self.name, form)

    def undo(self, ctx: Context, result: None) -> None:
        if self.held_in(ctx, ctx.draft(Version)):
            self.delete(ctx)

    def find(self, ctx: Context) -> Found[None] | None:
        return Found(None) if self.held_in(ctx, ctx.draft(Version)) else None

    def read(self, ctx: Context, result: None) -> tuple[Self, None] | None:
        live = self.live_in(ctx, ctx.draft(Version))
        return (live, None) if live else None

    def held_in(self, ctx: Context, version: VersionInfo) -> Self | None:
        """This object with the fields that a version holds, or `None` if the version lacks it."""
        reply = version.children(ctx, self.kind.path).get(self.name)
        return None if reply is None else self.with_values(self.values_in(self.kind, reply))

    def live_in(self, ctx: Context, version: VersionInfo) -> Self | None:
        """The same, but with its own spelling of each field that only Fastly spells otherwise."""
        held = self.held_in(ctx, version)
        if held is None:
            return None
        ours, theirs = self.values(), held.values()
        return held.with_values({name: ours[name] for name in ours if self.matches(name, ours[name], theirs[name])})

    @classmethod
    def values_in(cls, kind: Kind, reply: Json) -> Json:
        return kind.values_in(reply)

    def delete(self, ctx: Context) -> None:
        ctx.draft(Version).write_child(ctx, "DELETE", self.kind.path, self.name)

    def can_update(self, held: Self) -> bool:
        if self.kind.is_logging:
            return False  # several of an endpoint's fields exclude each other, and a PUT cannot unset them all
        # Only a create has Fastly fill a field in.
        return not any(self._leaves_out(name) and not held._leaves_out(name) for name in self.kind.filled_in)

    def form(self, names: list[str]) -> Json:
        return self.kind.form(self.values(), names)

    def matches(self, name: str, ours: Any, theirs: Any) -> bool:
        """Whether a field is as declared, but for the way in which Fastly gives it back."""
        if name in self.kind.filled_in and self.kind.is_unset(name, ours):
            return True
        if name == "gzip_level":
            return bool(max(ours, 0) == max(theirs, 0))
        if not isinstance(ours, str):
            return bool(ours == theirs)
        is_withheld = self.kind.fields[name].secret and not theirs.strip("*")
        return is_withheld or same_text(ours, theirs)

    def _leaves_out(self, name: str) -> bool:
        return self.kind.is_unset(name, self.values()[name])


def same_text(a: str, b: str) -> bool:
    return a.strip().splitlines() == b.strip().splitlines()
