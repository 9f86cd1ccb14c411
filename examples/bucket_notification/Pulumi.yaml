name: bucket-notification
description: Queues that receive the events of a shared S3 bucket.
runtime: python
