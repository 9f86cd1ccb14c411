"""pulumi-aws resources on both sides of a composite. All of them read the same `aws:` config."""

import pulumi
import pulumi_aws as aws

from pulumi_saga_aws import BucketNotification, BucketNotificationArgs

bucket = aws.s3.Bucket("uploads")
dead_letters = aws.sqs.Queue("dead-letters")

images = BucketNotification(
    "images",
    BucketNotificationArgs(
        bucket=bucket.bucket,
        queue_name=f"images-{pulumi.get_stack()}",
        suffix=".png",
        redrive_policy=dead_letters.arn.apply(lambda arn: {"deadLetterTargetArn": arn, "maxReceiveCount": 5}),
    ),
)

aws.ssm.Parameter("images-queue", type="String", insecure_value=images.queue_url)
pulumi.export("queue_arn", images.queue_arn)
