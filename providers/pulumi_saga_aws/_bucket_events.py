"""The events of a bucket that others use too, sent to something that exists."""

import pulumi

from pulumi_saga import Arg, Args, Composite, ListArg, ProgramError, Saga, arg
from pulumi_saga_aws._arns import Arn
from pulumi_saga_aws._connection import Aws
from pulumi_saga_aws._lambda import LambdaPermission
from pulumi_saga_aws._s3 import S3EventBridge, S3Notification, check_destination, check_source
from pulumi_saga_aws._statement import ResourcePolicyStatement

_NEW_OBJECTS = ["s3:ObjectCreated:*"]
_ACTIONS = {"sns": "SNS:Publish", "sqs": "sqs:SendMessage"}


class BucketEventsArgs(Args):
    """Which events of a bucket are sent, and to which existing destination."""

    bucket: Arg[str]
    """The name of a bucket in the connection's account and region."""
    destination: Arg[str]
    """The ARN of a Lambda function, a topic or a queue, or `"eventbridge"`."""
    events: ListArg[str] = arg(default=_NEW_OBJECTS)
    """The types of S3 event to send, such as `s3:ObjectRemoved:*`."""
    prefix: Arg[str] = arg(default="")
    """Only objects whose key starts with this send events. It is URL-encoded for you."""
    suffix: Arg[str] = arg(default="")
    """Only objects whose key ends with this send events. It is URL-encoded for you."""
    grant: Arg[bool] = arg(default=True)
    """Let the bucket send to the destination. Turn it off where the destination's owner has done that."""
    aws: Arg[Aws] = arg(default=Aws())
    """The connection to AWS. By default it uses the stack's `aws:` config."""


class BucketEvents(Composite[BucketEventsArgs], module="aws"):
    """The permission for the bucket to send to a destination, and one entry among the bucket's notifications."""

    notification_id: pulumi.Output[str | None]
    """The Id of the entry in the bucket's configuration. EventBridge has none."""

    @classmethod
    def steps(cls, saga: Saga, args: BucketEventsArgs) -> dict[str, object]:
        check_source(args.bucket, args.events)
        if args.destination == "eventbridge":
            if args.prefix or args.suffix or args.events != _NEW_OBJECTS:
                raise ProgramError(
                    "EventBridge gets every event, so leave out events, prefix and suffix, and filter in a rule."
                )
            saga.step("eventbridge", S3EventBridge(bucket=args.bucket))
            return {"notification_id": None}
        check_destination('destination, unless it is "eventbridge",', args.destination)
        if args.grant:
            saga.step("permission", _permission(args.bucket, args.destination))
        send = S3Notification(
            bucket=args.bucket,
            destination_arn=args.destination,
            events=args.events,
            prefix=args.prefix,
            suffix=args.suffix,
        )
        return {"notification_id": saga.step("notification", send).id}


def _permission(bucket: str, destination: str) -> LambdaPermission | ResourcePolicyStatement:
    """The bucket is part of its identity, so that after a change the old bucket can send until its entry is removed."""
    arn = Arn.of(destination)
    # `+`, unlike an f-string, works on a bucket that a preview does not know yet.
    bucket_arn = f"arn:{arn.partition}:s3:::" + bucket
    # Both steps refuse a destination outside the connection's account, which is the bucket's.
    account = arn.account
    if arn.service == "lambda":
        return LambdaPermission(
            function_arn=destination, principal="s3.amazonaws.com", source_arn=bucket_arn, source_account=account
        )
    statement = {
        "Effect": "Allow",
        "Principal": {"Service": "s3.amazonaws.com"},
        "Action": _ACTIONS[arn.service],
        "Resource": destination,
        "Condition": {"ArnEquals": {"aws:SourceArn": bucket_arn}, "StringEquals": {"aws:SourceAccount": account}},
    }
    return ResourcePolicyStatement(resource_arn=destination, statement=statement, name="PulumiSaga" + bucket)
