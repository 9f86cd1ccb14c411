"""Steps for GitHub, and composites that join it to AWS."""

import importlib
import typing

from pulumi_saga_github._actions import ActionsSecret, ActionsVariable
from pulumi_saga_github._api import GitHub
from pulumi_saga_github._deploy_key import DeployKey
from pulumi_saga_github._hook import RepositoryWebhook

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

# The composites import pulumi_saga_aws, which the steps do not need, so they are loaded when first asked for.
_COMPOSITES = {
    "DeliveredAccessKey": "_delivered_key",
    "DeliveredAccessKeyArgs": "_delivered_key",
    "RotatingSigningSecret": "_webhook",  # not public: it is here for a name in state that outlasts its file
    "Webhook": "_webhook",
    "WebhookArgs": "_webhook",
}

if typing.TYPE_CHECKING:
    from pulumi_saga_github._delivered_key import DeliveredAccessKey, DeliveredAccessKeyArgs
    from pulumi_saga_github._webhook import Webhook, WebhookArgs
else:  # a type checker that saw `__getattr__` would take any name for one of ours

    def __getattr__(name: str) -> type:
        if name not in _COMPOSITES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.{_COMPOSITES[name]}"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
