import json
import subprocess
import sys

from pulumi_saga.testing import Harness
from pulumi_saga_aws import BucketNotification
from tools.stack import REPOSITORY

# In a process of its own, since mocks cannot be unset.
UNDER_MOCKS = """
import json, runpy, sys
import pulumi

inputs = {}
OUTPUTS = {
    "uploads": {"bucket": "uploads-1a2b"},
    "dead-letters": {"arn": "arn:aws:sqs:us-east-1:123456789012:dead-letters"},
    "images": {"queue_url": "the-url", "queue_arn": "the-arn"},
}

class Mocks(pulumi.runtime.Mocks):
    def new_resource(self, args):
        inputs[args.typ] = {name: value for name, value in args.inputs.items() if not name.startswith("__")}
        return args.name, OUTPUTS.get(args.name, {})

    def call(self, args):
        return {}

@pulumi.runtime.test
def program():
    runpy.run_path(sys.argv[1])

pulumi.runtime.set_mocks(Mocks(), preview=False)
program()
print(json.dumps(inputs))
"""


def test_values_flow_from_pulumi_aws_through_a_composite_and_back(moto):
    example = REPOSITORY / "examples/with_pulumi_aws/__main__.py"
    printed = subprocess.check_output([sys.executable, "-c", UNDER_MOCKS, example])
    inputs = json.loads(printed, parse_float=lambda text: int(float(text)))  # Pulumi sends every number as a float
    assert inputs["aws:ssm/parameter:Parameter"]["insecureValue"] == "the-url"

    # No step runs under mocks, so run them with the arguments that the composite was given.
    moto.client("s3").create_bucket(Bucket="uploads-1a2b")
    moto.client("sqs").create_queue(QueueName="dead-letters")
    images, arguments = Harness(BucketNotification, config=moto.config), inputs[BucketNotification._type_token]
    arn = images.up(arguments)["queue_arn"]
    held = moto.client("s3").get_bucket_notification_configuration(Bucket="uploads-1a2b")
    assert [entry["QueueArn"] for entry in held["QueueConfigurations"]] == [arn]
    sources = moto.client("sqs").list_dead_letter_source_queues(QueueUrl="dead-letters")["queueUrls"]
    assert sources == [images.outputs["queue_url"]]
    images.refresh()
    assert not images.preview(arguments)


def test_importing_the_provider_imports_neither_boto3_nor_pulumi_aws():
    code = (
        "import sys, pulumi_saga_aws; assert not {'boto3', 'botocore', 'jmespath', 'pulumi_aws'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
