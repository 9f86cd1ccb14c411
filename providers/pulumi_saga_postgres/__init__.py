"""Steps for PostgreSQL. They reach the server through a `Postgres` in the `Args`."""

from pulumi_saga_postgres._connection import Postgres
from pulumi_saga_postgres._database import Database
from pulumi_saga_postgres._extension import Extension
from pulumi_saga_postgres._grant import Grant
from pulumi_saga_postgres._listings import Grants, Members
from pulumi_saga_postgres._membership import Membership
from pulumi_saga_postgres._role import LoginWorks, Role
from pulumi_saga_postgres._schema import Schema

__all__ = [
    "Database",
    "Extension",
    "Grant",
    "Grants",
    "LoginWorks",
    "Members",
    "Membership",
    "Postgres",
    "Role",
    "Schema",
]
