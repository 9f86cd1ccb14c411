import pulumi

from pulumi_saga_github import Webhook, WebhookArgs

config = pulumi.Config()

hook = Webhook(
    "builds",
    WebhookArgs(
        repository=config.require("repository"),
        url=config.require("url"),
        events=["push", "pull_request"],
        secret_name="webhooks/builds",
        serial=config.get_int("serial", 1),
    ),
)

pulumi.export("secret_arn", hook.secret_arn)
