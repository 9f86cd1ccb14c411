"""Steps and composites for AWS, as the identity that pulumi-aws has.

class DeployerArgs(Args):
    name: Arg[str]
    aws: Arg[Aws] = arg(default=Aws())

user = saga.step("user", IamUser(name=args.name))
saga.step("policy", IamUserPolicy(user=user.id, name="deploy", document={...}))
key = saga.step("key", IamAccessKey(user=user.id, serial=1))
saga.step("proof", AccessKeyWorks(key_id=key.id, secret=key.secret, user_arn=user.arn))
saga.step("copy", SecretsManagerSecret(name=args.name, value=key.secret))
"""

from pulumi_saga_aws._client import AwsClient
from pulumi_saga_aws._connection import Aws
from pulumi_saga_aws._iam import AccessKeyWorks, IamAccessKey, IamUser, IamUserPolicy, IssuedKey
from pulumi_saga_aws._secrets_manager import SecretsManagerSecret
from pulumi_saga_aws._step import AwsObject

__all__ = [
    "AccessKeyWorks",
    "Aws",
    "AwsClient",
    "AwsObject",
    "IamAccessKey",
    "IamUser",
    "IamUserPolicy",
    "IssuedKey",
    "SecretsManagerSecret",
]
