name: delivered-access-key
description: An AWS access key that is proven, delivered to GitHub Actions and rotated as one resource.
runtime: python
