"""The secrets and variables of GitHub Actions, in a repository or in one of its environments."""

import base64
import contextlib
import dataclasses
import re
from datetime import UTC, datetime
from typing import Self, TypeVar

from pulumi_saga import Context, Found, ProgramError, SagaError, Secret
from pulumi_saga_github._api import GitHub
from pulumi_saga_github._collection import Collection, RepositoryStep, check_place, full_name

R = TypeVar("R")

_UPDATE = "update of a secret"

MAX_VALUE = 48 * 1024


class _SecretOrVariable(RepositoryStep[R]):
    environment: str | None = None
    """An existing environment of the repository. By default, it belongs to the repository itself."""
    name: str
    """What a workflow calls it, after `secrets.` or `vars.`."""

    @property
    def _address(self) -> str:
        place = full_name(self.repository)
        if self.environment is not None:
            place += f":{self.environment.lower()}"
        return f"{place}:{self.name.upper()}"

    def _check(self, value: str | None) -> None:
        check_place(self.repository, self.environment)
        check_name(self.name)
        if not value:
            raise ProgramError(f"{self.name} has an empty value. Give it one, or leave the step out.")
        if len(value.encode()) > MAX_VALUE:
            raise ProgramError(f"The value of {self.name} is over GitHub's limit of 48 KB. Store it elsewhere.")


@dataclasses.dataclass(frozen=True)
class Written:
    """The last write to a secret. GitHub never shows the value, so only a later time tells of somebody else's."""

    value: Secret[str | None]
    updated_at: str | None
    existed: bool = False
    """The create met a secret of this name that no read showed yet."""

    def is_before(self, time: str) -> bool:
        """Or may be, if its own time is not known."""
        return self.updated_at is None or datetime.fromisoformat(self.updated_at) < datetime.fromisoformat(time)


class ActionsSecret(_SecretOrVariable[Written]):
    """A secret, sealed with the public key of its repository or environment."""

    idempotent = True
    value: Secret[str | None]
    """`None` comes only from `read`, for an adopted secret."""
    overwritten: bool = False
    """Set by `read` when somebody else wrote the secret last."""

    def validate(self) -> None:
        self._check(self.value)

    def do(self, ctx: Context) -> Written:
        if self.overwritten:
            ctx.log.warn(f"What somebody else had put in {self._address} cannot be read, so it cannot be restored.")
        if self.value is None:
            return Written(None, None)
        secrets = self._secrets(ctx)
        key = secrets.fetch("public-key")
        receipt = secrets.put(self.name, {"key_id": key["key_id"], "encrypted_value": _sealed(self.value, key["key"])})
        existed = receipt.status == 204 and (_UPDATE, ctx.idempotency_key) not in ctx.cache
        if existed:
            ctx.log.warn(f"Somebody else had just made {self._address}. Its value is overwritten for good.")
        # A read may still show the write before this one, or nothing. The reply has only the time of the server that
        # sent it, whose clock may be behind. So the later of the two counts.
        times = [receipt.time] if receipt.time else []
        with contextlib.suppress(SagaError):  # raising would say that nothing was written
            times.append(datetime.fromisoformat(secrets.fetch(self.name)["updated_at"]))
        if not times:
            return Written(self.value, None, existed)  # it is written again after a refresh
        return Written(self.value, f"{max(times).astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}", existed)

    def update(self, ctx: Context, old: Self, written: Written) -> Written:
        ctx.cache[_UPDATE, ctx.idempotency_key] = True  # it goes through `do`, which a subclass may have changed
        return dataclasses.replace(self.do(ctx), existed=written.existed)

    def undo(self, ctx: Context, written: Written) -> None:
        if written.existed and ctx.rolling_back:
            ctx.log.warn(f"{self._address} is not deleted, since somebody else made it.")
            return
        self._secrets(ctx).delete(self.name)

    def find(self, ctx: Context) -> Found[Written] | None:
        live = self._secrets(ctx).get(self.name)
        return None if live is None else Found(Written(self.value, live["updated_at"]))

    def read(self, ctx: Context, written: Written) -> tuple[Self, Written] | None:
        live = self._secrets(ctx).get(self.name)
        if live is None:
            return None
        if ctx.adopting:
            written = Written(None, None)
        if not written.is_before(live["updated_at"]):
            return self, written
        # The last value of ours is the best that a rollback could put back.
        return dataclasses.replace(self, value=written.value, overwritten=True), written

    def locate(self, ctx: Context, written: Written) -> str:
        """Identifies it by its server, repository, environment and name."""
        return f"{ctx.client(GitHub).url} secret {self._address}"

    def _secrets(self, ctx: Context) -> Collection:
        return Collection(ctx, self.repository, "secrets", self.environment)


class ActionsVariable(_SecretOrVariable[None]):
    """A variable, whose value anyone with access to the repository can read."""

    value: str
    """Text of 1 byte to 48 KB, which is not kept secret."""

    def validate(self) -> None:
        self._check(self.value)

    def do(self, ctx: Context) -> None:
        self._variables(ctx).add({"name": self.name, "value": self.value})

    def undo(self, ctx: Context, result: None) -> None:
        self._variables(ctx).delete(self.name)

    def update(self, ctx: Context, old: Self, result: None) -> None:
        self._variables(ctx).change("PATCH", self.name, {"value": self.value})

    def find(self, ctx: Context) -> Found[None] | None:
        live = self._variables(ctx).get(self.name)
        if live is None:
            return None
        if live["value"] != self.value:
            return Found(None, ours=False)
        return Found(None, ours=None)  # somebody else may have set the same value

    def read(self, ctx: Context, result: None) -> tuple[Self, None] | None:
        live = self._variables(ctx).get(self.name)
        if live is None:
            return None
        return dataclasses.replace(self, value=live["value"]), None

    def locate(self, ctx: Context, result: None) -> str:
        """Identifies it by its server, repository, environment and name."""
        return f"{ctx.client(GitHub).url} variable {self._address}"

    def _variables(self, ctx: Context) -> Collection:
        return Collection(ctx, self.repository, "variables", self.environment)


def check_name(name: str) -> None:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name) or name.upper().startswith("GITHUB_"):
        raise ProgramError(
            f"GitHub does not take the name {name!r}. Use letters, digits and _, and start with neither a digit "
            "nor GITHUB_."
        )


def _sealed(value: str, public_key: str) -> str:
    """The value encrypted for GitHub alone. The key and the result are in base64."""
    from nacl.public import PublicKey, SealedBox

    box = SealedBox(PublicKey(base64.b64decode(public_key)))
    return base64.b64encode(box.encrypt(value.encode())).decode()
