"""One privilege of one role."""

import dataclasses
from typing import Self

from psycopg.sql import SQL, Identifier

from pulumi_saga import Context, Found, ProgramError, RefusedError
from pulumi_saga_postgres._acl import PUBLIC, Entry, Target
from pulumi_saga_postgres._connection import Session
from pulumi_saga_postgres._step import PostgresStep, check_names, session_unless_gone

_PRIVILEGES = {
    "database": ("CONNECT", "CREATE", "TEMPORARY"),
    "schema": ("USAGE", "CREATE"),
    "table": ("SELECT", "INSERT", "UPDATE", "DELETE", "TRUNCATE", "REFERENCES", "TRIGGER", "MAINTAIN", "USAGE"),
}


class Grant(PostgresStep[None]):
    """One privilege on a database, a schema or a table. One that the role has already is a clash, unless adopted."""

    identity = ("role", "privilege", "database", "schema", "table", "connection")
    role: str
    """Who gets it. `public` is everyone."""
    privilege: str
    """One, in capitals, such as `CONNECT`, `USAGE` or `SELECT`."""
    database: str
    """The database that it is on, or that holds the schema."""
    schema: str | None = None
    """The schema that it is on, or that holds the table."""
    table: str | None = None
    """The table, view or sequence that it is on."""
    grantable: bool = False
    """`WITH GRANT OPTION`."""

    def validate(self) -> None:
        """Refuses a name that PostgreSQL would cut short, and a privilege that such an object does not have."""
        check_names(self, "role", "database", "schema", "table")
        self._target.check()
        if self.privilege not in (known := _PRIVILEGES[self._target.kind]):
            raise ProgramError(
                f"{self.privilege!r} is not a privilege on a {self._target.kind}. Use one of {', '.join(known)}."
            )
        if self.grantable and self.role == PUBLIC:
            raise ProgramError("Only a role can have a grant option, and not public. Leave grantable out.")

    def do(self, ctx: Context) -> None:
        """Grants it, and checks that: a server that grants nothing only warns."""
        with self._session(ctx, self._target.seen_from) as db, db.transaction():
            self._send(db, "GRANT {} ON {} TO {}" + (" WITH GRANT OPTION" if self.grantable else ""))
            if not self.grantable and any(entry.grantable for entry in self._entries(db)):
                self._send(db, "REVOKE GRANT OPTION FOR {} ON {} FROM {} RESTRICT")
            entries = self._entries(db)
            if not entries or any(entry.grantable for entry in entries) != self.grantable:
                raise self._refusal("granted as declared", entries)

    def update(self, ctx: Context, old: Self, result: None) -> None:
        """Gives or takes the grant option."""
        self.do(ctx)

    def undo(self, ctx: Context, result: None) -> None:
        """Revokes it, unless the role has passed it on, or has come to own the object."""
        with session_unless_gone(ctx, self.connection, self._target.seen_from) as db:
            if db is None:
                return
            with db.transaction():
                if any(not entry.is_owners for entry in self._entries(db)):
                    self._send(db, "REVOKE {} ON {} FROM {} RESTRICT")
                    if entries := self._entries(db):
                        raise self._refusal("revoked", entries)

    def find(self, ctx: Context) -> Found[None] | None:
        """A privilege cannot bear a mark."""
        return Found(None) if self.read(ctx, None) else None

    def read(self, ctx: Context, result: None) -> tuple[Self, None] | None:
        """Reads the object's own list. What the role has through another role does not count."""
        with session_unless_gone(ctx, self.connection, self._target.seen_from) as db:
            entries = self._entries(db) if db else []
        if not entries:
            return None
        return dataclasses.replace(self, grantable=any(entry.grantable for entry in entries)), None

    def locate(self, ctx: Context, result: None) -> str:
        """The cluster, the object, the role and the privilege."""
        return self._locator(ctx, "grant", *self._target, self.role, self.privilege)

    @property
    def _target(self) -> Target:
        return Target(self.database, self.schema, self.table)

    def _entries(self, db: Session) -> list[Entry]:
        """One for each role that has granted it."""
        wanted = (self.role, self.privilege)
        return [entry for entry in self._target.entries(db) if (entry.role, entry.privilege) == wanted]

    def _send(self, db: Session, statement: str) -> None:
        self.validate()  # the privilege is a keyword, and so cannot be quoted
        db.execute(SQL(statement).format(SQL(self.privilege), self._target.sql, Identifier(self.role)))

    def _refusal(self, verb: str, entries: list[Entry]) -> RefusedError:
        grantors = " and ".join(entry.grantor for entry in entries)
        remedy = (
            f"It is from {grantors}, and only the role that gave a privilege can take it. Revoke it as that role."
            if entries
            else "The connection's user may not grant it. Give it a Membership of the owner."
        )
        return RefusedError(
            f"{self.privilege} on {self._target.sql.as_string()} for {self.role} was not {verb}. {remedy}"
        )
