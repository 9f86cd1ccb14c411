"""What both composites take: their connections, when their secret rotates, and how it is kept in Secrets Manager."""

import dataclasses
from datetime import timedelta

from pulumi_saga import Arg, Args, MapArg, arg
from pulumi_saga_aws import Aws, SecretsManagerSecret
from pulumi_saga_github._api import GitHub
from pulumi_saga_github._preflight import STAND_IN


class StoreArgs(Args):
    secret_name: Arg[str]
    """The name of the secret in Secrets Manager."""
    kms_key_id: Arg[str | None] = arg(default=None)
    """The KMS key that encrypts the copy in Secrets Manager. By default, the one that AWS manages."""
    recovery_window_days: Arg[int] = arg(default=30)
    """For how long the deleted copy in Secrets Manager keeps its name. 0 deletes it at once."""
    tags: MapArg[str] = arg(default={})
    """Tags for the objects that are made in AWS."""
    aws: Arg[Aws] = arg(default=Aws())
    """The connection to AWS. By default it uses the stack's `aws:` config."""
    github: Arg[GitHub] = arg(default=GitHub())
    """The connection to GitHub. By default it uses the stack's `github:` config, or the environment."""
    rotate_after: Arg[timedelta | float | None] = arg(default=None)
    """The age from which the next `up` rotates the credential: seconds, or a duration such as P30D."""


def rotation_age(args: StoreArgs) -> timedelta | float | None:
    """A subclass that is older than `rotate_after` may have an argument of that name, such as a number of days."""
    (field,) = (field for field in dataclasses.fields(args) if field.name == "rotate_after")
    return args.rotate_after if "timedelta" in str(field.type) else None


def empty_store(args: StoreArgs) -> SecretsManagerSecret:
    return SecretsManagerSecret(
        name=args.secret_name,
        value=STAND_IN,
        kms_key_id=args.kms_key_id,
        recovery_window_days=args.recovery_window_days,
        tags=args.tags,
    )
