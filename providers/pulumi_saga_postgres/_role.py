"""Roles, and whether one can log in."""

import dataclasses
from typing import Any, Self

import psycopg
from psycopg.rows import dict_row
from psycopg.sql import SQL, Identifier

from pulumi_saga import Context, Found, Probe, ProgramError, RefusedError, Secret
from pulumi_saga_postgres._connection import Postgres, Session
from pulumi_saga_postgres._step import PostgresStep, Row, check_names, key_in, mark

_KEYWORDS = {
    "login": "LOGIN",
    "create_databases": "CREATEDB",
    "create_roles": "CREATEROLE",
    "replication": "REPLICATION",
    "bypass_row_security": "BYPASSRLS",
    "superuser": "SUPERUSER",
}
_LIVE = """
    SELECT rolcanlogin AS login, rolcreatedb AS create_databases, rolcreaterole AS create_roles,
        rolreplication AS replication, rolbypassrls AS bypass_row_security, rolsuper AS superuser,
        rolconnlimit AS connection_limit,
        (SELECT substr(setting, 6) FROM unnest(rolconfig) AS setting WHERE setting ~ '^role=') AS acts_as
    FROM pg_roles WHERE rolname = %s
"""


class Role(PostgresStep[None]):
    """A user or a group. It is not dropped while it owns anything, or holds a privilege."""

    identity = ("name", "connection")
    name: str
    """Exactly as PostgreSQL stores it, so case counts."""
    login: bool = False
    """Whether it can log in."""
    password: Secret[str] | None = None
    """The server is sent only a SCRAM hash of it. It cannot be read back, so its drift is not seen."""
    acts_as: str | None = None
    """A role that its sessions start as, and that so owns what they make. It needs a `Membership` of that role."""
    connection_limit: int = -1
    """How many sessions it may have, or -1 for any number."""
    create_databases: bool = False
    """`CREATEDB`."""
    create_roles: bool = False
    """`CREATEROLE`."""
    replication: bool = False
    """`REPLICATION`."""
    bypass_row_security: bool = False
    """`BYPASSRLS`."""
    superuser: bool = False
    """`SUPERUSER`."""

    def validate(self) -> None:
        """Refuses a name that PostgreSQL would cut short or keeps for itself, and a password of no use."""
        check_names(self, "name", "acts_as")
        if self.name in ("public", "none") or self.name.startswith("pg_"):
            raise ProgramError(f"PostgreSQL keeps the role name {self.name!r} for itself. Choose another.")
        if self.password is not None and (not self.password or "\0" in self.password):
            raise ProgramError(f"The password of {self.name} is empty or has a NUL, so it could not log in with it.")
        if self.password is not None and not self.login:
            raise ProgramError(f"The role {self.name} has a password and cannot log in. Pass login=True, or neither.")
        if not -1 <= self.connection_limit < 2**31:
            raise ProgramError(f"The connection_limit of {self.name} is out of range. Use a count, or -1 for none.")

    def do(self, ctx: Context) -> None:
        """Makes the role, with its mark and its settings, in one transaction."""
        with self._session(ctx) as db, db.transaction():
            db.execute(SQL("CREATE ROLE {}").format(Identifier(self.name)))
            db.execute(SQL("COMMENT ON ROLE {} IS {}").format(Identifier(self.name), mark(ctx)))
            self._apply(db)

    def update(self, ctx: Context, old: Self, result: None) -> None:
        """Changes it in one transaction. A password that no step has set is left alone."""
        with self._session(ctx) as db, db.transaction():
            self._apply(db)
            if self.password is None and old.password is not None:
                db.execute(SQL("ALTER ROLE {} PASSWORD NULL").format(Identifier(self.name)))

    def undo(self, ctx: Context, result: None) -> None:
        """Drops the role, and nothing that it owns."""
        with self._session(ctx) as db:
            try:
                db.execute(SQL("DROP ROLE IF EXISTS {}").format(Identifier(self.name)))
            except psycopg.errors.DependentObjectsStillExist as error:
                raise RefusedError(
                    f"The role {self.name} is kept, since these depend on it: {error.diag.message_detail}. In each of "
                    "those databases, hand over what it owns with REASSIGN OWNED, and revoke its privileges."
                ) from error

    def find(self, ctx: Context) -> Found[None] | None:
        """It is ours if its comment is our mark."""
        row = self._comment(ctx)
        return Found(None, ours=row[0] == mark(ctx)) if row else None

    def read(self, ctx: Context, result: None) -> tuple[Self, None] | None:
        """Reads everything but the password."""
        with self._session(ctx) as db:
            live = self._live(db)
        if live is None:
            return None
        return dataclasses.replace(self, **live, password=None if ctx.adopting else self.password), None

    def locate(self, ctx: Context, result: None) -> str:
        """The cluster and the name."""
        return self._locator(ctx, "role", self.name)

    def mark_on(self, ctx: Context, result: None) -> str | None:
        """The mark in its comment."""
        row = self._comment(ctx)
        return key_in(row[0]) if row else None

    def _saga_overwrites_unseen(self) -> bool:
        return self.password is not None

    def _comment(self, ctx: Context) -> Row | None:
        query = "SELECT shobj_description(oid, 'pg_authid') FROM pg_roles WHERE rolname = %s"
        with self._session(ctx) as db:
            return db.execute(query, [self.name]).fetchone()

    def _live(self, db: Session) -> dict[str, Any] | None:
        return db.cursor(row_factory=dict_row).execute(_LIVE, [self.name]).fetchone()

    def _apply(self, db: Session) -> None:
        """Sends only what differs, since naming some attributes at all takes a superuser."""
        live, alter = self._live(db), SQL("ALTER ROLE {} ").format(Identifier(self.name))
        if live is None:
            raise RefusedError(f"The role {self.name} does not exist. Run `pulumi refresh`, then `pulumi up`.")
        for field, keyword in _KEYWORDS.items():
            if getattr(self, field) != live[field]:
                db.execute(alter + SQL(keyword if getattr(self, field) else f"NO{keyword}"))
        if self.connection_limit != live["connection_limit"]:
            db.execute(alter + SQL("CONNECTION LIMIT {}").format(self.connection_limit))
        if self.acts_as != live["acts_as"]:
            db.execute(alter + (SQL("SET role = {}").format(self.acts_as) if self.acts_as else SQL("RESET role")))
        if self.password is not None:
            # Hashed here, so that the password cannot reach the server's log.
            hashed = db.pgconn.encrypt_password(self.password.encode(), self.name.encode(), b"scram-sha-256")
            db.execute(alter + SQL("PASSWORD {}").format(hashed.decode()))


class LoginWorks(Probe[None]):
    """Logs in to the connection's server. Put it between a login and its delivery."""

    database: str
    """The database to log in to."""
    role: str
    """The role to log in as."""
    password: Secret[str]
    """Its password."""
    connection: str | None = None
    """The field of the `Args` that holds the `Postgres`, where there are several."""

    def validate(self) -> None:
        """Refuses a name that PostgreSQL would cut short."""
        check_names(self, "database", "role")

    def do(self, ctx: Context) -> None:
        """Fails if the server does not let the role in."""
        server = ctx.client(Postgres, self.connection)
        dataclasses.replace(server, user=self.role, password=self.password).open().connect(self.database).close()
