"""What moto's bucket notifications lack and a rule cannot add, since it sees no header and changes no reply."""

import json
from xml.etree import ElementTree

from aws_requests import ACCOUNT, REGION


def complete_notifications(monkeypatch):
    from moto.s3.exceptions import S3ClientError
    from moto.s3.responses import S3Response

    get, parse = S3Response.get_bucket_notification, S3Response._notification_config_from_body

    def get_with_the_switch(response):
        """The reference of GetBucketNotificationConfiguration. moto stores the switch, and does not return it."""
        status, headers, body = get(response)
        held = response.backend.get_bucket_notification_configuration(response.bucket_name)
        if held and held.event_bridge is not None:
            document = ElementTree.fromstring(body)
            ElementTree.SubElement(document, "EventBridgeConfiguration")
            body = ElementTree.tostring(document, encoding="unicode")
        return status, headers, body

    def parse_and_validate(response):
        """The reference of PutBucketNotificationConfiguration: each destination must let the bucket send to it."""
        configuration = parse(response)
        if response.headers.get("x-amz-skip-destination-validation") in ("true", "True"):  # older boto3 sends "True"
            return configuration
        for kind in "Queue", "Topic", "CloudFunction":
            for entry in configuration.get(f"{kind}Configuration", ()):
                if not any(_lets_in(statement, response.bucket_name) for statement in _statements(entry[kind])):
                    raise S3ClientError(
                        "InvalidArgument", "Unable to validate the following destination configurations"
                    )
        return configuration

    monkeypatch.setattr(S3Response, "get_bucket_notification", get_with_the_switch)
    monkeypatch.setattr(S3Response, "_notification_config_from_body", parse_and_validate)


def _statements(arn):
    from moto.backends import get_backend

    service, name = arn.split(":")[2], arn.split(":")[-1]
    backend = get_backend(service)[ACCOUNT][REGION]
    if service == "lambda":
        return [
            one
            for function in backend.list_functions()
            if function.function_name == name
            for one in function.policy.statements
        ]
    destination = backend.queues.get(name) if service == "sqs" else backend.topics.get(arn)
    return json.loads(destination.policy).get("Statement", []) if destination and destination.policy else []


def _lets_in(statement, bucket):
    condition = json.dumps(statement.get("Condition", {}))
    is_for_the_bucket = "SourceArn" not in condition or f'"arn:aws:s3:::{bucket}"' in condition
    return (
        statement["Effect"] == "Allow"
        and statement["Principal"] == {"Service": "s3.amazonaws.com"}
        and is_for_the_bucket
    )
