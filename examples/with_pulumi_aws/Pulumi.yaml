name: with-pulumi-aws
description: A pulumi-aws bucket that feeds a BucketNotification.
runtime: python
