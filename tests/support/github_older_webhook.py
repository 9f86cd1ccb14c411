"""A subclass that had an argument called `rotate_after` before `Webhook` did."""

from pulumi_saga import Arg
from pulumi_saga_github import Webhook, WebhookArgs


class OlderWebhookArgs(WebhookArgs):
    rotate_after: Arg[int]
    """In days, for a reminder."""


class OlderWebhook(Webhook):
    @classmethod
    def steps(cls, saga, args: OlderWebhookArgs):
        return super().steps(saga, args)
