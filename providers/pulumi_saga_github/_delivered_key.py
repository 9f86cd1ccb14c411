"""An AWS access key, proven and then delivered to Secrets Manager and GitHub Actions."""

import dataclasses
from typing import Any

import pulumi

from pulumi_saga import Arg, Composite, Context, ListArg, Probe, ProgramError, Saga, Secret, arg
from pulumi_saga_aws import AccessKeyWorks, IamAccessKey, IamRotatingAccessKey, IamUser, IamUserPolicy
from pulumi_saga_aws._access_keys import IssuedKey, recorded_keys
from pulumi_saga_github._actions import ActionsSecret
from pulumi_saga_github._preflight import STAND_IN, Preflight
from pulumi_saga_github._store import StoreArgs, empty_store, rotation_age


class GracePeriod(Probe[None]):
    """Holds back the deletion of an old key: a workflow run keeps the secrets that it was queued with."""

    lag = 0  # it writes nothing
    seconds: int

    def validate(self) -> None:
        if self.seconds < 0:
            raise ProgramError("grace_seconds cannot be negative. Use 0 to delete the old key at once.")

    def do(self, ctx: Context) -> None:
        if self.seconds and len(recorded_keys(ctx)) > 1:
            ctx.log.info(f"The new key is delivered. The old one is deleted in {self.seconds} seconds.")
            ctx.sleep(self.seconds)


class DeliveredAccessKeyArgs(StoreArgs):
    """The IAM user to make, where its access key is delivered, and when that is rotated."""

    user: Arg[str]
    """The name of a new IAM user. One that exists is a conflict."""
    policy: Arg[dict[str, Any] | str]
    """The user's inline policy, as a dict or JSON text."""
    repositories: ListArg[str]
    """Each one, written as `owner/name`, gets the key's id and secret as two Actions secrets."""
    environment: Arg[str | None] = arg(default=None)
    """An existing environment of each repository, to hold the two secrets instead."""
    access_key_id_name: Arg[str] = arg(default="AWS_ACCESS_KEY_ID")
    """The name of the Actions secret that holds the key's id."""
    secret_access_key_name: Arg[str] = arg(default="AWS_SECRET_ACCESS_KEY")
    """The name of the Actions secret that holds the key's secret."""
    serial: Arg[int] = arg(default=1)
    """Raise it to rotate the key."""
    grace_seconds: Arg[int] = arg(default=60)
    """How long the old key goes on working once the new one is delivered."""
    path: Arg[str] = arg(default="/")
    """The user's IAM path, such as `/ci/`."""
    permissions_boundary: Arg[str | None] = arg(default=None)
    """The ARN of a managed policy that limits what `policy` can allow the user."""


class DeliveredAccessKey(Composite[DeliveredAccessKeyArgs], module="github", name="DeliveredAccessKey"):
    """An IAM user whose access key is in Secrets Manager and in the Actions secrets of some repositories."""

    user_arn: pulumi.Output[str]
    """The IAM user that the key signs in as."""
    access_key_id: pulumi.Output[Secret[str]]
    """Secret because it is the value of an Actions secret."""
    secret_arn: pulumi.Output[str]
    """The copy of the key in Secrets Manager."""

    @classmethod
    def steps(cls, saga: Saga, args: DeliveredAccessKeyArgs) -> dict[str, object]:
        store = empty_store(args)
        pairs = [_empty_pair(args, repository) for repository in args.repositories]
        secrets = [secret for pair in pairs for secret in pair]
        age = rotation_age(args)
        check = Preflight(serial=args.serial, store=store, secrets=secrets, rotate_after=age)
        saga.step("check", check)

        user = saga.step(
            "user",
            IamUser(name=args.user, path=args.path, permissions_boundary=args.permissions_boundary, tags=args.tags),
        )
        saga.step("policy", IamUserPolicy(user=args.user, name="permissions", document=args.policy))
        key: IssuedKey
        if age is None:
            key = saga.step("key", IamAccessKey(user=args.user, serial=args.serial))
        else:
            key = saga.step("key", IamRotatingAccessKey(user=args.user, serial=args.serial, rotate_after=age))
            saga.step("recheck", check)  # an expiry runs only the probes that follow it
        saga.step("proof", AccessKeyWorks(key_id=key.id, secret=key.secret, user_arn=user.arn))

        # Neither part needs escaping and, unlike json.dumps, + lets a preview go on before the key exists.
        both = '{"AccessKeyId": "' + key.id + '", "SecretAccessKey": "' + key.secret + '"}'
        stored = saga.step("store", dataclasses.replace(store, value=both))
        # One repository at a time, so that at most one is ever between its two writes.
        for key_id, secret in pairs:
            saga.step(f"{key_id.repository}/id", dataclasses.replace(key_id, value=key.id))
            saga.step(f"{secret.repository}/secret", dataclasses.replace(secret, value=key.secret))
        saga.step("grace", GracePeriod(seconds=args.grace_seconds))
        return {"user_arn": user.arn, "access_key_id": key.id, "secret_arn": stored.arn}


def _empty_pair(args: DeliveredAccessKeyArgs, repository: str) -> list[ActionsSecret]:
    """A repository's secrets for the key's id and its secret, before there is a key."""
    names = (args.access_key_id_name, args.secret_access_key_name)
    return [
        ActionsSecret(repository=repository, environment=args.environment, name=name, value=STAND_IN) for name in names
    ]
