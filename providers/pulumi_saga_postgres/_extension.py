"""Extensions."""

import dataclasses
from typing import Self

import psycopg
from psycopg.sql import SQL, Identifier

from pulumi_saga import Context, Found, RefusedError
from pulumi_saga_postgres._step import PostgresStep, check_names, session_unless_gone

_LIVE = """
    SELECT nspname, extversion FROM pg_extension JOIN pg_namespace ON pg_namespace.oid = extnamespace
    WHERE extname = %s
"""


class Extension(PostgresStep[None]):
    """An extension in one database. It is not dropped while anything uses it, but its own tables go with it."""

    identity = ("database", "name", "connection")
    holds_data = True
    """Dropping it also drops the tables that belong to the extension."""
    database: str
    """The database that it is in."""
    name: str
    """Such as `citext`. Extensions that it requires need steps of their own."""
    schema: str = "public"
    """Where its objects go."""
    version: str | None = None
    """`None` installs the server's default, and then leaves the version alone."""

    def validate(self) -> None:
        """Refuses a name that PostgreSQL would cut short."""
        check_names(self, "database", "name", "schema", "version")

    def do(self, ctx: Context) -> None:
        """Installs it."""
        create = SQL("CREATE EXTENSION {} SCHEMA {}").format(Identifier(self.name), Identifier(self.schema))
        with self._session(ctx, self.database) as db:
            db.execute(create if self.version is None else create + SQL(" VERSION {}").format(self.version))

    def update(self, ctx: Context, old: Self, result: None) -> None:
        """Moves it and changes its version, in one transaction. Few extensions can go back to an earlier version."""
        if ctx.rolling_back and self.version is None and old.version is not None:
            raise RefusedError(f"The extension {self.name} stays at {old.version}: no earlier version was declared.")
        alter = SQL("ALTER EXTENSION {} ").format(Identifier(self.name))
        with self._session(ctx, self.database) as db, db.transaction():
            if self.schema != old.schema:
                db.execute(alter + SQL("SET SCHEMA {}").format(Identifier(self.schema)))
            if self.version is not None:
                db.execute(alter + SQL("UPDATE TO {}").format(self.version))

    def undo(self, ctx: Context, result: None) -> None:
        """Drops the extension, and nothing that uses it."""
        with session_unless_gone(ctx, self.connection, self.database) as db:
            try:
                if db:
                    db.execute(SQL("DROP EXTENSION IF EXISTS {} RESTRICT").format(Identifier(self.name)))
            except psycopg.errors.DependentObjectsStillExist as error:
                raise RefusedError(
                    f"The extension {self.name} is kept, since it is in use: {error.diag.message_detail}. Remove "
                    "those or, to leave it there, declare it with retain=True in a `pulumi up` of its own."
                ) from None  # the server's hint is to use CASCADE

    def find(self, ctx: Context) -> Found[None] | None:
        """It has no mark, since its comment is its author's."""
        return Found(None) if self.read(ctx, None) else None

    def read(self, ctx: Context, result: None) -> tuple[Self, None] | None:
        """Reads its schema, and its version if the step has one."""
        with session_unless_gone(ctx, self.connection, self.database) as db:
            row = db.execute(_LIVE, [self.name]).fetchone() if db else None
        if row is None:
            return None
        schema, version = row
        return dataclasses.replace(self, schema=schema, version=version if self.version else None), None

    def locate(self, ctx: Context, result: None) -> str:
        """The cluster, the database and the name."""
        return self._locator(ctx, "extension", self.database, self.name)
