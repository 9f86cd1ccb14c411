"""`rotate_after` is added to resources that a past release made."""

import sys

PROGRAM = """
import json, os
from pulumi_saga_github import DeliveredAccessKey, Webhook

shared = {"recovery_window_days": 0, **json.loads(os.environ["MORE"])}
policy = {"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "s3:GetObject", "Resource": "*"}]}
DeliveredAccessKey(
    "key", user="deploy", policy=policy, secret_name="key", repositories=["acme/site"], grace_seconds=0, **shared
)
Webhook("hook", repository="acme/site", url="https://hooks.example.com/github", secret_name="hook", **shared)
"""


def test_it_keeps_the_credentials_until_they_are_due(stack, aws, github, release):
    def held():
        (key,) = aws.client("iam").list_access_keys(UserName="deploy")["AccessKeyMetadata"]
        (hook,) = github["acme/site"].hooks.values()
        assert github["acme/site"].secrets["AWS_ACCESS_KEY_ID"] == key["AccessKeyId"]
        assert (
            aws.client("secretsmanager").get_secret_value(SecretId="hook")["SecretString"] == hook["config"]["secret"]
        )
        return {key["AccessKeyId"], hook["config"]["secret"]}

    stack.write("__main__.py", PROGRAM)
    stack.env["MORE"] = "{}"
    stack.use_python(str(release.python))
    stack.up("--skip-preview")
    first, writes = held(), list(github.writes)

    stack.use_python(sys.executable)
    stack.preview("--expect-no-changes")
    stack.env["MORE"] = '{"rotate_after": 86400}'
    stack.up()
    assert (held(), github.writes) == (first, writes)

    stack.env["MORE"] = '{"rotate_after": 0.001}'
    stack.up("--skip-preview")
    assert held().isdisjoint(first)
