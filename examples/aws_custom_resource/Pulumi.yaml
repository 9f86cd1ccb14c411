name: aws-custom-resource
description: Resources made of plain boto3 operations.
runtime: python
