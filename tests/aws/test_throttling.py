"""Errors after which AWS says to try again."""

import pytest

from aws_composites import Steps, step
from moto_server import aws_error
from pulumi_saga.testing import Harness, OperationError
from pulumi_saga_aws import AwsCall, Call, IamUser
from servers import need

USER = [step(IamUser, name="ci")]

RECORDS = """
import pulumi
from record import Record

for number in range(128):
    Record(f"host{number}", zone=pulumi.Config().require("zone"), name=f"host{number}.example.test")
"""
RECORD = """
from pulumi_saga import Arg, Args, Composite, arg
from pulumi_saga_aws import Aws, Route53Record

class RecordArgs(Args):
    zone: Arg[str]
    name: Arg[str]
    aws: Arg[Aws] = arg(default=Aws())

class Record(Composite[RecordArgs]):
    @classmethod
    def steps(cls, saga, args):
        saga.step("record", Route53Record(zone_id=args.zone, name=args.name, type="A", values=["192.0.2.1"]))
        return {}
"""


def users(moto):
    return [user["UserName"] for user in moto.client("iam").list_users()["Users"]]


def test_128_records_at_once_stay_within_route_53s_quota(moto, stack):
    route53 = moto.client("route53")
    zone = route53.create_hosted_zone(Name="example.test", CallerReference="test")["HostedZone"]["Id"]
    quota = moto.limit("route53", per_second=10, burst=10)  # a slow machine might not use up the real burst of 50
    moto.attach(stack)
    stack.write("__main__.py", RECORDS)
    stack.write("record.py", RECORD)
    stack.configure("zone", zone)
    stack.up("--parallel", "64")
    records = route53.list_resource_record_sets(HostedZoneId=zone)["ResourceRecordSets"]
    assert sum(record["Type"] == "A" for record in records) == 128
    assert quota.refused > 0


def test_throttling_is_bounded_by_time(moto):
    harness = Harness(Steps, config=moto.config)
    moto.inject(aws_error("Throttling"), "CreateUser", times=None)
    with pytest.raises(OperationError, match="Time ran out"):
        harness.up(steps=USER)
    assert 270 < harness.waited < 330
    moto.heal()
    moto.inject(aws_error("Throttling"), "CreateUser", times=12)
    harness.up(steps=USER)
    assert users(moto) == ["ci"]


@pytest.mark.parametrize("retries", [0, 2, 8])
def test_max_retries_bounds_it_sooner(moto, retries):
    moto.inject(aws_error("Throttling"), "CreateUser", times=None)
    with pytest.raises(OperationError, match="Throttling"):
        Harness(Steps, config=moto.config | {"aws:maxRetries": str(retries)}).up(steps=USER)
    assert moto.calls.count("CreateUser") == retries + 1


@pytest.mark.parametrize(
    "code",
    [
        "ConcurrentAccess",
        "ConcurrentModificationException",
        "EntityTemporarilyUnmodifiable",
        "IDPCommunicationError",
        "StaleTag",
    ],
)
def test_a_code_that_aws_says_to_retry(moto, code):
    moto.inject(aws_error(code), "CreateUser", times=2)
    Harness(Steps, config=moto.config).up(steps=USER)
    assert users(moto) == ["ci"]


def test_an_error_that_the_model_calls_retryable(moto):
    def call(action, **parameters):
        return Call(service="dynamodb", action=action, parameters={"TableName": "settings", **parameters})

    errors = moto.client("dynamodb").meta.service_model.error_shapes
    need(any("retryable" in error.metadata for error in errors), "needs a newer botocore, whose model has the trait")
    moto.client("dynamodb").create_table(
        TableName="settings",
        KeySchema=[{"AttributeName": "key", "KeyType": "HASH"}],
        AttributeDefinitions=[{"AttributeName": "key", "AttributeType": "S"}],
        BillingMode="PAY_PER_REQUEST",
    )
    item = {"key": {"S": "colour"}}
    put = step(AwsCall, name="colour", on_create=call("put_item", Item=item), on_delete=call("delete_item", Key=item))
    moto.inject(aws_error("ReplicatedWriteConflictException"), "PutItem", times=2)
    Harness(Steps, config=moto.config).up(steps=[put])
    assert moto.client("dynamodb").scan(TableName="settings")["Items"] == [item]
