"""The privileges on one database, schema or table."""

from typing import NamedTuple

from psycopg.sql import SQL, Composable, Identifier

from pulumi_saga import ProgramError
from pulumi_saga_postgres._connection import Session

PUBLIC = "public"

_DATABASE = "SELECT tableoid, oid, datacl, datdba, 'd' FROM pg_database WHERE datname = %(database)s"
_SCHEMA = "SELECT tableoid, oid, nspacl, nspowner, 'n' FROM pg_namespace WHERE nspname = %(schema)s"
_TABLE = """
    SELECT pg_class.tableoid, pg_class.oid, relacl, relowner, CASE relkind WHEN 'S' THEN 's' ELSE 'r' END
    FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
    WHERE nspname = %(schema)s AND relname = %(table)s
"""
# An object with no list has the default privileges. Those that came with the server are in pg_init_privs.
_ENTRIES = """
    SELECT CASE entry.grantee WHEN 0 THEN 'public' ELSE pg_get_userbyid(entry.grantee) END, entry.privilege_type,
        entry.is_grantable, pg_get_userbyid(entry.grantor),
        entry.grantee = owner,
        (entry.grantee, entry.privilege_type) IN (
            SELECT grantee, privilege_type FROM aclexplode(coalesce(initprivs, acldefault(kind::"char", owner)))
        )
    FROM ({}) AS object (catalog, id, acl, owner, kind)
    LEFT JOIN pg_init_privs ON (classoid, objoid, objsubid) = (catalog, id, 0),
    aclexplode(coalesce(acl, acldefault(kind::"char", owner))) AS entry
    ORDER BY 1, 2, 4
"""


class Entry(NamedTuple):
    role: str
    privilege: str
    grantable: bool
    grantor: str
    is_owners: bool
    is_built_in: bool
    """The object has had it from the start."""


class Target(NamedTuple):
    """What a privilege is on: the last of these that is given."""

    database: str
    schema: str | None
    table: str | None

    def check(self) -> None:
        if self.table is not None and self.schema is None:
            raise ProgramError(f"The table {self.table} has no schema. Pass one, such as schema='public'.")

    @property
    def kind(self) -> str:
        return "table" if self.table else "schema" if self.schema else "database"

    @property
    def seen_from(self) -> str | None:
        """The database to connect to. Privileges on a database can be seen from any other."""
        return self.database if self.schema else None

    @property
    def sql(self) -> Composable:
        if self.schema and self.table:
            return SQL("TABLE {}").format(Identifier(self.schema, self.table))
        if self.schema:
            return SQL("SCHEMA {}").format(Identifier(self.schema))
        return SQL("DATABASE {}").format(Identifier(self.database))

    def entries(self, db: Session) -> list[Entry]:
        """An object that does not exist has none."""
        source = {"database": _DATABASE, "schema": _SCHEMA, "table": _TABLE}[self.kind]
        return [Entry(*row) for row in db.execute(_ENTRIES.format(source), self._asdict())]
