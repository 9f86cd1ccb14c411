name: postgres
runtime: python
description: A role, a database, schemas and grants in PostgreSQL, from steps written by hand.
