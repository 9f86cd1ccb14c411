"""A past release writes state for the composites that it ships, and today's code carries on from it."""

from pathlib import Path

import pytest

from rest_server import Api

AWS_READS = ("GET ", "HEAD ", "Get", "List", "Describe")

LIST_COMPOSITES = """
import importlib, pkgutil
from pulumi_saga import Composite

for module in pkgutil.iter_modules():
    if module.name.startswith("pulumi_saga_"):
        importlib.import_module(module.name)
print(*(cls.__name__ for cls in Composite.__subclasses__()))
"""


class Remotes:
    def __init__(self, aws, fastly, github, api):
        self.aws, self.fastly, self.github, self.api = aws, fastly, github, api

    def held(self):
        iam, secrets, ssm = self.aws.client("iam"), self.aws.client("secretsmanager"), self.aws.client("ssm")
        notifications = self.aws.client("s3").get_bucket_notification_configuration(Bucket="shared")
        users = [user["UserName"] for user in iam.list_users()["Users"]]
        keys = [key for user in users for key in iam.list_access_keys(UserName=user)["AccessKeyMetadata"]]
        secret_names = [secret["Name"] for secret in secrets.list_secrets()["SecretList"]]
        repository = self.github["acme/site"]
        return {
            "fastly": self.fastly.snapshot(),
            "queues": self.aws.client("sqs").list_queues().get("QueueUrls", []),
            "notifications": notifications.get("QueueConfigurations", []),
            "parameters": [parameter["Value"] for parameter in ssm.get_parameters(Names=["serial"])["Parameters"]],
            "users": users,
            "keys": [key["AccessKeyId"] for key in keys],
            "secrets": {name: secrets.get_secret_value(SecretId=name)["SecretString"] for name in secret_names},
            "actions secrets": dict(repository.secrets),
            "hook secrets": [hook["config"]["secret"] for hook in repository.hooks.values()],
            "things": self.api.held(),
        }

    def left(self):
        return {kind: objects for kind, objects in self.held().items() if objects}

    def writes(self):
        """Every write so far. One that puts back the same value would not show in `held`."""
        return {
            "aws": [call for call in self.aws.calls if not call.startswith(AWS_READS)],
            "fastly": [call for call in self.fastly.calls if call.method != "GET"],
            "github": list(self.github.writes),
            "rest": [request for request in self.api.requests if request.method != "GET"],
        }


@pytest.fixture
def remotes(stack, aws, fastly, github, on_the_release):
    """The remotes, once the release has deployed everything."""
    aws.client("s3").create_bucket(Bucket="shared")
    with Api() as api:
        stack.env |= {"THINGS_URL": api.url, "SERIAL": "1"}
        stack.copy(Path(__file__).with_name("programs") / "rest_things.py")
        on_the_release("shipped.py")
        stack.up()
        remotes = Remotes(aws, fastly, github, api)
        assert all(remotes.held().values())
        yield remotes


def test_there_is_no_diff_and_an_update_works(stack, remotes, upgrade):
    before, writes = remotes.held(), remotes.writes()
    upgrade()
    stack.preview("--expect-no-changes")
    stack.refresh()
    stack.preview("--expect-no-changes")
    assert remotes.writes() == writes
    assert remotes.held() == before

    stack.env["SERIAL"] = "2"
    stack.up()
    after = remotes.held()
    assert after["fastly"]["service/shop"]["active"]["snippet"]["serial"]["content"] == "unset req.http.Serial2;"
    (notification,) = after["notifications"]
    assert notification["Filter"]["Key"]["FilterRules"][0]["Value"] == "images-2/"
    assert after["parameters"] == ["2"]
    assert after["keys"] == [after["actions secrets"]["AWS_ACCESS_KEY_ID"]] != before["keys"]
    assert after["hook secrets"] == [after["secrets"]["webhooks/builds"]] != before["hook secrets"]
    assert [thing.get("serial") for thing in after["things"]] == [2, None]

    stack.destroy()
    assert remotes.left() == {}


def test_destroy_needs_no_up(stack, remotes, upgrade):
    shipped = set(stack.run("python3", "-c", LIST_COMPOSITES).output.split())
    deployed = {resource["type"].rpartition(":")[2] for resource in stack.resources()}
    assert deployed == shipped | {"Things"}, "programs/shipped.py must use every composite that the release ships"
    upgrade()
    stack.destroy()
    assert remotes.left() == {}
