name: fastly-service
description: A Fastly service as one resource that rolls back. Needs fastly:apiKey and a domain.
runtime: python
