"""The first step of both composites."""

import dataclasses
from datetime import timedelta

from pulumi_saga import Context, Probe, ProgramError
from pulumi_saga.steps import GeneratedSecret
from pulumi_saga_aws import SecretsManagerSecret
from pulumi_saga_github._actions import ActionsSecret
from pulumi_saga_github._hook import RepositoryWebhook

STAND_IN = "-"


class Preflight(Probe[None]):
    """Checks, before any change, the steps that will hold a secret that does not exist yet. They hold `STAND_IN` here.

    Those steps are validated only once the secret is known, and meet GitHub only after AWS has been changed.
    """

    lag = 0  # it writes nothing
    serial: int
    """So that it runs before each rotation."""
    store: SecretsManagerSecret
    secrets: list[ActionsSecret] = dataclasses.field(default_factory=list)
    hooks: list[RepositoryWebhook] = dataclasses.field(default_factory=list)
    rotate_after: timedelta | float | None = None

    def validate(self) -> None:
        GeneratedSecret(rotate_after=self.rotate_after).validate()
        self.store.validate()
        for hook in self.hooks:
            hook.validate()
        seen = set()
        for secret in self.secrets:
            secret.validate()
            if secret._address in seen:
                raise ProgramError(
                    f"{secret._address} is named twice. List each repository once, and give the key's id and its "
                    "secret different names."
                )
            seen.add(secret._address)

    def do(self, ctx: Context) -> None:
        # A look fails where the token has no access. Whether what it finds is a clash is for the real step to say.
        one_for_each_place = {(secret.repository, secret.environment): secret for secret in self.secrets}
        for secret in one_for_each_place.values():
            secret.find(ctx)
        for hook in self.hooks:
            hook.find(ctx)
