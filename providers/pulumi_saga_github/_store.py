"""What both composites take: their connections, and how their secret is kept in Secrets Manager."""

from pulumi_saga import Arg, Args, MapArg, arg
from pulumi_saga_aws import Aws, SecretsManagerSecret
from pulumi_saga_github._api import GitHub
from pulumi_saga_github._preflight import STAND_IN


class StoreArgs(Args):
    secret_name: Arg[str]
    """The name of the secret in Secrets Manager."""
    kms_key_id: Arg[str | None] = arg(default=None)
    recovery_window_days: Arg[int] = arg(default=30)
    tags: MapArg[str] = arg(default={})
    aws: Arg[Aws] = arg(default=Aws())
    github: Arg[GitHub] = arg(default=GitHub())


def empty_store(args: StoreArgs) -> SecretsManagerSecret:
    return SecretsManagerSecret(
        name=args.secret_name,
        value=STAND_IN,
        kms_key_id=args.kms_key_id,
        recovery_window_days=args.recovery_window_days,
        tags=args.tags,
    )
