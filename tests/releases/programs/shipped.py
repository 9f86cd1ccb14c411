"""Every composite that the first release ships, and one made of `RestObject` steps."""

import os

from rest_things import Things

from pulumi_saga_aws import AwsCustomResource, BucketNotification, Call, Lookup
from pulumi_saga_fastly import ServiceVcl
from pulumi_saga_github import DeliveredAccessKey, Webhook
from pulumi_saga_rest import Rest

serial = int(os.environ["SERIAL"])

ServiceVcl(
    "shop",
    name="shop",
    domains=[{"name": "shop.example.com"}],
    versionless_domains=[{"name": "new.example.com"}],
    backends=[{"name": "origin", "address": "origin.example.com", "healthcheck": "up", "request_condition": "api"}],
    conditions=[{"name": "api", "type": "REQUEST", "statement": 'req.url ~ "^/api"'}],
    headers=[{"name": "age", "action": "delete", "type": "cache", "destination": "http.Age"}],
    healthchecks=[{"name": "up", "host": "shop.example.com", "path": "/up"}],
    logging_s3s=[{"name": "logs", "bucket_name": "b", "s3_access_key": "AKIDUMMY", "s3_secret_key": "dummy-secret"}],
    snippets=[{"name": "serial", "type": "recv", "content": f"unset req.http.Serial{serial};"}],
    dynamicsnippets=[{"name": "blocklist", "type": "recv", "content": "unset req.http.One;"}],
    force_destroy=True,
)

BucketNotification("images", bucket="shared", queue_name="images", prefix=f"images-{serial}/")

this_parameter = {"Name": Call.ID}
AwsCustomResource(
    "parameter",
    name="serial",
    on_update=Call(
        service="ssm",
        action="put_parameter",
        parameters={**this_parameter, "Value": str(serial), "Type": "String", "Overwrite": True},
    ),
    on_delete=Call(service="ssm", action="delete_parameter", parameters=this_parameter),
    lookup=Lookup(call=Call(service="ssm", action="get_parameter", parameters=this_parameter)),
)

DeliveredAccessKey(
    "deploy",
    user="deploy",
    policy={"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "s3:GetObject", "Resource": "*"}]},
    secret_name="ci/deploy",
    repositories=["acme/site"],
    serial=serial,
    grace_seconds=0,
    recovery_window_days=0,
)

Webhook(
    "builds",
    repository="acme/site",
    url="https://hooks.example.com/github",
    secret_name="webhooks/builds",
    serial=serial,
    recovery_window_days=0,
)

Things("things", rest=Rest(url=os.environ["THINGS_URL"]), serial=serial)
