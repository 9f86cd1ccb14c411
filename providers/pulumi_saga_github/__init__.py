"""Steps for GitHub, and composites that join it to AWS."""

from pulumi_saga_github._actions import ActionsSecret, ActionsVariable
from pulumi_saga_github._api import GitHub
from pulumi_saga_github._delivered_key import DeliveredAccessKey, DeliveredAccessKeyArgs
from pulumi_saga_github._deploy_key import DeployKey
from pulumi_saga_github._hook import RepositoryWebhook
from pulumi_saga_github._webhook import Webhook, WebhookArgs

__all__ = [
    "ActionsSecret",
    "ActionsVariable",
    "DeliveredAccessKey",
    "DeliveredAccessKeyArgs",
    "DeployKey",
    "GitHub",
    "RepositoryWebhook",
    "Webhook",
    "WebhookArgs",
]
