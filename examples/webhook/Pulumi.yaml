name: webhook
description: A GitHub webhook whose generated signing secret is stored in AWS Secrets Manager.
runtime: python
