"""The `Aws` connection."""

from pulumi_saga_aws._client import AwsClient
from pulumi_saga_aws._settings import AwsSettings


class Aws(AwsSettings[AwsClient]):
    """Acts as the identity that pulumi-aws's default provider has. Hold it as `aws: Arg[Aws] = arg(default=Aws())`.

    Each field that is left out comes from the stack's `aws:` config. Passing a profile, keys or a web identity sets
    all of the config's credentials and roles aside, so that two identities are never mixed.

    In a step of your own, `ctx.client(Aws).service("ec2")` is a boto3 client.
    """

    def open(self) -> AwsClient:
        return AwsClient(self)

    def fingerprint(self, client: AwsClient) -> str:
        """The account and the region that the settings lead to."""
        return f"account {client.account}, region {client.region}"
