"""A repository's deploy key."""

import dataclasses
import re
from typing import Any, ClassVar, Self

from pulumi_saga import Context, Found, ProgramError
from pulumi_saga_github._api import GitHub
from pulumi_saga_github._collection import Collection, RepositoryStep, check_place, full_name


class DeployKey(RepositoryStep[int]):
    """An SSH public key with access to one repository. The result is its id."""

    delete_first = True  # a key cannot be edited, nor be on GitHub twice
    # Not the spelling of the repository, or the key's comment.
    replace_on: ClassVar[tuple[str, ...]] = ("title", "read_only")
    """GitHub cannot edit a key, so a change to one of these deletes it and adds it again."""
    key: str
    """The public key, in OpenSSH's format. Another comment does not make it another key."""
    title: str
    """The label that GitHub shows. A short ownership mark is added to it."""
    read_only: bool = True
    """`False` also lets the key push."""
    disabled_by_policy: bool = False
    """Set by `read`. It makes no new key: the same policy would refuse that, once this one had been deleted."""

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if "replace_on" not in vars(cls):  # a field that a subclass adds needs a new key too
            names = [field.name for field in dataclasses.fields(cls)]
            cls.replace_on = tuple(name for name in names if name not in ("repository", "key", "disabled_by_policy"))

    @property
    def _address(self) -> str:
        return f"{full_name(self.repository)}:{_without_comment(self.key)}"

    def validate(self) -> None:
        check_place(self.repository)
        if not re.fullmatch(r"(ssh|ecdsa|sk)-\S+ AAAA[A-Za-z0-9+/]+=*( .*)?", self.key.strip()):
            raise ProgramError("key must be one OpenSSH public key: the text of a .pub file, not its path.")
        if not self.title.strip():
            raise ProgramError("The deploy key's title is empty. Say what the key is for.")

    def do(self, ctx: Context) -> int:
        title = self.title.strip() + _ownership_suffix(ctx)
        body = {"key": _without_comment(self.key), "title": title, "read_only": self.read_only}
        return int(self._keys(ctx).add(body)["id"])

    def undo(self, ctx: Context, id: int) -> None:
        self._keys(ctx).delete(id)

    def find(self, ctx: Context) -> Found[int] | None:
        for live in self._keys(ctx):
            if _without_comment(live["key"]) == _without_comment(self.key):
                return Found(live["id"], ours=live["title"].endswith(_ownership_suffix(ctx)))
        return None

    def read(self, ctx: Context, id: int) -> tuple[Self, int] | None:
        live = self._keys(ctx).get(id)
        if live is None:
            return None
        title = re.sub(r" \[saga [0-9a-f]{8}\]$", "", live["title"])
        if title == self.title.strip():
            title = self.title
        disabled = live.get("enabled") is False  # older servers leave it out
        if disabled:
            ctx.log.warn(
                f"The deploy key {id} of {self.repository} is disabled, which `pulumi up` cannot change. An owner of "
                "the organisation or enterprise can allow deploy keys in its settings."
            )
        return dataclasses.replace(self, title=title, read_only=live["read_only"], disabled_by_policy=disabled), id

    def locate(self, ctx: Context, id: int) -> str:
        """Identifies it by its server and the id that GitHub gave it."""
        return f"{ctx.client(GitHub).url} key {id}"  # no two repositories share an id, and it outlasts a rename

    def _keys(self, ctx: Context) -> Collection:
        return Collection(ctx, self.repository, "keys")


def _without_comment(key: str) -> str:
    return " ".join(key.split()[:2])


def _ownership_suffix(ctx: Context) -> str:
    return f" [saga {ctx.idempotency_key[:8]}]"
