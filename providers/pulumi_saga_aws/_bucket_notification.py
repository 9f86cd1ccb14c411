"""A queue that receives the events of a bucket that others use too."""

from typing import Any

import pulumi

from pulumi_saga import Arg, Args, Composite, Context, ListArg, MapArg, ProgramError, Saga, arg
from pulumi_saga_aws._bucket_import import arguments_of, usual_sid
from pulumi_saga_aws._connection import Aws
from pulumi_saga_aws._s3 import S3QueueNotification, check_source
from pulumi_saga_aws._sqs import SqsQueue, SqsQueueStatement


class BucketNotificationArgs(Args):
    """Which events of a bucket are sent, and the settings of the new queue that receives them."""

    bucket: Arg[str]
    """The name of a bucket in the connection's account and region."""
    queue_name: Arg[str]
    """Changing it deletes the old queue, with its messages, once the events go to the new one."""
    events: ListArg[str] = arg(default=["s3:ObjectCreated:*"])
    """The types of S3 event to send, such as `s3:ObjectRemoved:*`."""
    prefix: Arg[str] = arg(default="")
    """Only objects whose key starts with this send events. It is URL-encoded for you."""
    suffix: Arg[str] = arg(default="")
    """Only objects whose key ends with this send events. It is URL-encoded for you."""
    visibility_timeout: Arg[int] = arg(default=30)
    """The seconds for which a received message is hidden from other consumers."""
    message_retention_period: Arg[int] = arg(default=345_600)
    """The seconds for which the queue keeps a message that nobody deletes."""
    kms_master_key_id: Arg[str | None] = arg(default=None)
    """The KMS key that encrypts the messages. Its own policy must let S3 use it."""
    redrive_policy: Arg[dict[str, Any] | str | None] = arg(default=None)
    """The dead-letter queue and the number of receives before a message moves there, as a dict or JSON text."""
    tags: MapArg[str] = arg(default={})
    """Tags for the queue. Tags that others add are left alone."""
    policy_sid: Arg[str | None] = arg(default=None)
    """The Sid of the queue's statement for this bucket. By default, `pulumi-saga-` and the bucket's name."""
    adopt: Arg[bool] = arg(default=False)
    """Take over a queue of this name, and its statement for this bucket."""
    retain_queue: Arg[bool] = arg(default=False)
    """Keep the queue and its policy on delete. The bucket's entry is still removed."""
    aws: Arg[Aws] = arg(default=Aws())
    """The connection to AWS. By default it uses the stack's `aws:` config."""


class BucketNotification(Composite[BucketNotificationArgs], module="aws"):
    """A queue, the statement that lets the bucket send to it, and one entry among the bucket's notifications."""

    queue_url: pulumi.Output[str]
    """The address from which a consumer receives the events."""
    queue_arn: pulumi.Output[str]
    """The name by which a policy or an event source refers to the queue."""
    notification_id: pulumi.Output[str]
    """The Id of the entry in the bucket's configuration."""

    @classmethod
    def steps(cls, saga: Saga, args: BucketNotificationArgs) -> dict[str, object]:
        check_source(args.bucket, args.events)
        if isinstance(args.queue_name, str) and args.queue_name.endswith(".fifo"):
            raise ProgramError("S3 cannot send to a FIFO queue. Choose a queue_name without .fifo.")
        wanted = SqsQueue(
            name=args.queue_name,
            visibility_timeout=args.visibility_timeout,
            message_retention_period=args.message_retention_period,
            kms_master_key_id=args.kms_master_key_id,
            redrive_policy=args.redrive_policy,
            tags=args.tags,
        )
        queue = saga.step("queue", wanted, adopt=args.adopt, retain=args.retain_queue)
        # `+`, unlike an f-string, works on values that a preview does not know yet.
        statement = {
            "Effect": "Allow",
            "Principal": {"Service": "s3.amazonaws.com"},
            "Action": "sqs:SendMessage",
            "Resource": queue.arn,
            "Condition": {
                "ArnEquals": {"aws:SourceArn": "arn:" + queue.partition + ":s3:::" + args.bucket},
                "StringEquals": {"aws:SourceAccount": queue.account},
            },
        }
        # One statement a bucket, so that the old bucket can send until its entry is removed.
        sid = usual_sid(args.bucket) if args.policy_sid is None else args.policy_sid
        allow = SqsQueueStatement(queue_url=queue.id, sid=sid, statement=statement)
        saga.step("policy", allow, within="queue", adopt=args.adopt)
        send = S3QueueNotification(
            bucket=args.bucket, queue_arn=queue.arn, events=args.events, prefix=args.prefix, suffix=args.suffix
        )
        entry = saga.step("notification", send)
        return {"queue_url": queue.id, "queue_arn": queue.arn, "notification_id": entry.id}

    @classmethod
    def from_id(cls, ctx: Context, id: str) -> BucketNotificationArgs:
        """The id is `BUCKET/QUEUE` or, if several entries of the bucket lead to the queue, `BUCKET/QUEUE/ENTRY_ID`."""
        return BucketNotificationArgs(**arguments_of(ctx, id))
