"""Steps for GitHub, and composites that join it to AWS."""

from pulumi_saga_github._actions import ActionsSecret, ActionsVariable
from pulumi_saga_github._api import GitHub
from pulumi_saga_github._deploy_key import DeployKey
from pulumi_saga_github._hook import RepositoryWebhook

__all__ = ["ActionsSecret", "ActionsVariable", "DeployKey", "GitHub", "RepositoryWebhook"]
