"""Steps written by hand, for the tutorial. To use ready ones, import them from `pulumi_saga_postgres`."""

import dataclasses
from typing import Literal

import psycopg
from postgres_connection import Postgres, Session
from psycopg.sql import SQL, Identifier

from pulumi_saga import Context, Found, ProgramError, RefusedError, Secret, Step, TransientError, UncertainError


def session(ctx: Context, database: str = "postgres") -> Session:
    return ctx.client(Postgres)(database)


class PostgresStep(Step[None]):
    lag = 0  # every session sees a change once it is committed

    def validate(self) -> None:
        for name in (getattr(self, field) for field in self.identity):
            # PostgreSQL would cut a longer name short, and two names could become one.
            if not 0 < len(name.encode()) <= 63 or "\0" in name:
                raise ProgramError(f"{name!r} cannot be a name in PostgreSQL. Use 1 to 63 bytes, with no NUL.")

    def classify(self, error: BaseException) -> TransientError | UncertainError | RefusedError | None:
        if not isinstance(error, psycopg.DatabaseError):
            return None
        if error.sqlstate is None or error.sqlstate.startswith(("08", "57")):  # the session broke
            return UncertainError()
        if error.sqlstate.startswith(("40", "53", "55")):  # a deadlock, a shortage, an object in use
            return TransientError()
        return RefusedError()


class Database(PostgresStep):
    identity = ("name",)
    holds_data = True
    name: str

    def do(self, ctx: Context) -> None:
        with session(ctx) as db:
            db.execute(SQL("CREATE DATABASE {}").format(Identifier(self.name)))

    def undo(self, ctx: Context, result: None) -> None:
        with session(ctx) as db:
            db.execute(SQL("DROP DATABASE IF EXISTS {}").format(Identifier(self.name)))

    def find(self, ctx: Context) -> Found[None] | None:
        with session(ctx) as db:
            row = db.execute("SELECT 1 FROM pg_database WHERE datname = %s", [self.name]).fetchone()
        return Found(None) if row else None

    def read(self, ctx: Context, result: None) -> tuple["Database", None] | None:
        return (self, None) if self.find(ctx) else None


class Role(PostgresStep):
    identity = ("name",)
    name: str
    password: Secret[str]
    connection_limit: int = -1

    def validate(self) -> None:
        super().validate()
        if not self.password or "\0" in self.password:
            raise ProgramError("The password is empty or has a NUL, so the role could not log in with it.")

    def do(self, ctx: Context) -> None:
        # One transaction is one change: there is never a role without its mark.
        with session(ctx) as db, db.transaction():
            db.execute(SQL("CREATE ROLE {} LOGIN").format(Identifier(self.name)))
            db.execute(SQL("COMMENT ON ROLE {} IS {}").format(Identifier(self.name), ctx.idempotency_key))
            self.apply(db)

    def undo(self, ctx: Context, result: None) -> None:
        with session(ctx) as db:
            db.execute(SQL("DROP ROLE IF EXISTS {}").format(Identifier(self.name)))

    def update(self, ctx: Context, old: "Role", result: None) -> None:
        with session(ctx) as db:
            self.apply(db)

    def apply(self, db: Session) -> None:
        # Hashed here, so that the password cannot reach the server's log.
        hashed = db.pgconn.encrypt_password(self.password.encode(), self.name.encode(), b"scram-sha-256").decode()
        statement = SQL("ALTER ROLE {} PASSWORD {} CONNECTION LIMIT {}")
        db.execute(statement.format(Identifier(self.name), hashed, self.connection_limit))

    def find(self, ctx: Context) -> Found[None] | None:
        query = "SELECT shobj_description(oid, 'pg_authid') FROM pg_roles WHERE rolname = %s"
        with session(ctx) as db:
            row = db.execute(query, [self.name]).fetchone()
        return Found(None, ours=row[0] == ctx.idempotency_key) if row else None

    def read(self, ctx: Context, result: None) -> tuple["Role", None] | None:
        with session(ctx) as db:
            row = db.execute("SELECT rolconnlimit FROM pg_roles WHERE rolname = %s", [self.name]).fetchone()
        return (dataclasses.replace(self, connection_limit=row[0]), None) if row else None


def exists(ctx: Context, database: str, query: str, *values: str) -> bool:
    """Whether the query has a row. A database that is gone has none, though it cannot be connected to."""
    if not Database(name=database).find(ctx):
        return False
    with session(ctx, database) as db:
        return db.execute(query, values).fetchone() is not None


class Schema(PostgresStep):
    identity = ("database", "name")
    holds_data = True
    database: str
    name: str

    def do(self, ctx: Context) -> None:
        with session(ctx, self.database) as db:
            db.execute(SQL("CREATE SCHEMA {}").format(Identifier(self.name)))

    def undo(self, ctx: Context, result: None) -> None:
        if self.find(ctx):
            with session(ctx, self.database) as db:
                db.execute(SQL("DROP SCHEMA {}").format(Identifier(self.name)))  # refused while it holds tables

    def find(self, ctx: Context) -> Found[None] | None:
        query = "SELECT 1 FROM pg_namespace WHERE nspname = %s"
        return Found(None) if exists(ctx, self.database, query, self.name) else None

    def read(self, ctx: Context, result: None) -> tuple["Schema", None] | None:
        return (self, None) if self.find(ctx) else None


Privilege = Literal["USAGE", "CREATE"]


class Grant(PostgresStep):
    identity = ("database", "schema", "role", "privilege")
    database: str
    schema: str
    role: str
    privilege: Privilege

    def do(self, ctx: Context) -> None:
        self.run(ctx, SQL("GRANT {} ON SCHEMA {} TO {}"))

    def undo(self, ctx: Context, result: None) -> None:
        if self.find(ctx):
            self.run(ctx, SQL("REVOKE {} ON SCHEMA {} FROM {}"))

    def run(self, ctx: Context, statement: SQL) -> None:
        with session(ctx, self.database) as db:
            db.execute(statement.format(SQL(self.privilege), Identifier(self.schema), Identifier(self.role)))

    def find(self, ctx: Context) -> Found[None] | None:
        query = """
            SELECT 1 FROM pg_namespace, aclexplode(nspacl) AS acl JOIN pg_roles ON pg_roles.oid = acl.grantee
            WHERE nspname = %s AND rolname = %s AND privilege_type = %s
        """
        return Found(None) if exists(ctx, self.database, query, self.schema, self.role, self.privilege) else None

    def read(self, ctx: Context, result: None) -> tuple["Grant", None] | None:
        return (self, None) if self.find(ctx) else None
