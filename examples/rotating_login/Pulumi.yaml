name: rotating-login
runtime: python
description: A PostgreSQL login that rotates on a schedule, and is delivered to its consumer through Vault.
