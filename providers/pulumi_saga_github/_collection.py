"""A repository's list of secrets, variables, hooks or keys. A 404 counts as absence only once the list was read."""

import dataclasses
import re
from collections.abc import Iterator
from datetime import timedelta
from typing import Any, ClassVar, Self, TypeVar
from urllib.parse import quote

from pulumi_saga import Context, ProgramError, Step
from pulumi_saga_github._api import GitHub, NotFoundError, Receipt

R = TypeVar("R")

# GitHub names no time. Its Terraform provider looks for a new secret or variable for a minute (util_retry.go).
# Hooks and keys are taken to be no quicker.
LAG = 60
PAUSE = 2


class RepositoryStep(Step[R]):
    """Something in a repository, which a rename leaves with two names."""

    identity = ("_address",)
    lag: ClassVar[float | timedelta] = LAG
    """How long GitHub's reads may miss a write. Set it in a subclass to allow more time."""
    _saga_heeds_lag = True
    _saga_checks_owner = True  # hooks and keys go by their ids, and secrets and variables have no place for a mark
    repository: str
    """Written as `owner/name`."""

    @property
    def _address(self) -> str:
        raise NotImplementedError

    def _saga_respell(self, ctx: Context, old: Any, result: Any, /) -> tuple[Self, R] | None:
        if type(old) is not type(self) or full_name(old.repository) == full_name(self.repository):
            return None
        respelled = dataclasses.replace(old, repository=self.repository)
        if respelled._address != self._address:
            return None
        id = _repository_id(ctx, old.repository)
        return (respelled, result) if id is not None and id == _repository_id(ctx, self.repository) else None


class Collection:
    def __init__(self, ctx: Context, repository: str, kind: str, environment: str | None = None) -> None:
        self._ctx = ctx
        self._api = ctx.client(GitHub)
        self._environment = environment
        self._root = f"/repos/{full_name(repository)}"
        if environment is not None:
            self.path = f"{self._root}/environments/{quote(environment, safe='')}/{kind}"
        elif kind in ("secrets", "variables"):
            self.path = f"{self._root}/actions/{kind}"
        else:
            self.path = f"{self._root}/{kind}"

    def __iter__(self) -> Iterator[Any]:
        return self._api.items(self.path)

    def fetch(self, name: object) -> Any:
        """An item that must be there."""
        return self._api.get(f"{self.path}/{name}")

    def get(self, name: object) -> Any:
        """The item, or `None` when it is certainly not there."""
        try:
            return self.fetch(name)
        except NotFoundError:
            self._confirm_access()
            return None

    def add(self, body: object) -> Any:
        return self._api.write(self._ctx, "POST", self.path, body)

    def change(self, method: str, name: object, body: object = None) -> Any:
        return self._api.write(self._ctx, method, f"{self.path}/{name}", body)

    def put(self, name: object, body: object) -> Receipt:
        return self._api.write_for_receipt(self._ctx, "PUT", f"{self.path}/{name}", body)

    def delete(self, name: object) -> None:
        try:
            self.change("DELETE", name)
        except NotFoundError:
            if self._ctx.just_written or not self._disappears(name):
                raise

    def _disappears(self, name: object) -> bool:
        """What was just deleted still shows for a while. What goes on showing, the token may only read."""
        for _ in range(LAG // PAUSE):
            if self.get(name) is None:
                return True
            self._ctx.sleep(PAUSE)
        return self.get(name) is None

    def _confirm_access(self) -> None:
        try:
            self._api.get(f"{self.path}?per_page=1")
        except NotFoundError:
            if self._environment is None:
                raise
            # A deleted environment took its contents along.
            environments = self._api.items(f"{self._root}/environments", "environments")
            if any(found["name"].lower() == self._environment.lower() for found in environments):
                raise


def _repository_id(ctx: Context, repository: str) -> int | None:
    key = "repository id", full_name(repository)
    if key not in ctx.cache:
        try:
            ctx.cache[key] = ctx.client(GitHub).get(f"/repos/{full_name(repository)}")["id"]
        except NotFoundError:
            ctx.cache[key] = None
    id: int | None = ctx.cache[key]
    return id


def full_name(repository: str) -> str:
    """The same for every spelling: GitHub ignores case."""
    return repository.strip().strip("/").lower().removesuffix(".git")


def check_place(repository: str, environment: str | None = None) -> None:
    if not re.fullmatch(r"[a-z0-9_-]+/(?!\.\.?$)[a-z0-9_.-]+", full_name(repository)):
        raise ProgramError(f"The repository {repository!r} must be written as owner/name, such as 'acme/site'.")
    if environment is not None and (environment != environment.strip() or environment in ("", ".", "..")):
        raise ProgramError(f"{environment!r} cannot be an environment's name. Leave it out for the whole repository.")
