name: gitea
runtime: python
description: An organisation, repository, team, webhooks and deploy keys in Gitea, from RestObject steps alone.
