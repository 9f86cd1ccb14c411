import pulumi

from pulumi_saga_github import DeliveredAccessKey, DeliveredAccessKeyArgs

config = pulumi.Config()

key = DeliveredAccessKey(
    "deploy",
    DeliveredAccessKeyArgs(
        user="site-deploy",
        policy={
            "Version": "2012-10-17",
            "Statement": [{"Effect": "Allow", "Action": "s3:PutObject", "Resource": "arn:aws:s3:::acme-site/*"}],
        },
        secret_name="ci/site-deploy",
        repositories=[config.require("repository")],
        serial=config.get_int("serial", 1),
        grace_seconds=config.get_int("graceSeconds", 60),
    ),
)

pulumi.export("access_key_id", key.access_key_id)
