"""Schemas."""

import dataclasses
from typing import NamedTuple, Self

import psycopg
from psycopg.sql import SQL, Identifier

from pulumi_saga import Context, Found, ProgramError, RefusedError
from pulumi_saga_postgres._step import (
    PostgresStep,
    check_names,
    key_in,
    live_owner,
    mark,
    role_or_user,
    session_unless_gone,
)

_LIVE = """
    SELECT obj_description(oid, 'pg_namespace'), pg_get_userbyid(nspowner), pg_get_userbyid(nspowner) = current_user
    FROM pg_namespace WHERE nspname = %s
"""


class _Live(NamedTuple):
    comment: str | None
    owner: str
    is_owned_by_user: bool


class Schema(PostgresStep[None]):
    """A schema. It is dropped only while it is empty."""

    identity = ("database", "name", "connection")
    holds_data = True
    """A plan warns before it is dropped, and the resource option `protect` refuses that."""
    database: str
    """The database that it is in."""
    name: str
    """Exactly as PostgreSQL stores it, so case counts."""
    owner: str | None = None
    """`None` is the connection's user. Unless that is a superuser, it needs a `Membership` of any other owner."""

    def validate(self) -> None:
        """Refuses a name that PostgreSQL would cut short or keeps for itself."""
        check_names(self, "database", "name", "owner")
        if self.name.startswith("pg_"):
            raise ProgramError(f"PostgreSQL keeps the schema name {self.name!r} for itself. Choose one without pg_.")

    def do(self, ctx: Context) -> None:
        """Makes the schema and its mark in one transaction."""
        with self._session(ctx, self.database) as db, db.transaction():
            db.execute(SQL("CREATE SCHEMA {} AUTHORIZATION {}").format(Identifier(self.name), role_or_user(self.owner)))
            db.execute(SQL("COMMENT ON SCHEMA {} IS {}").format(Identifier(self.name), mark(ctx)))

    def update(self, ctx: Context, old: Self, result: None) -> None:
        """Changes its owner. What is in it keeps its own."""
        with self._session(ctx, self.database) as db:
            db.execute(SQL("ALTER SCHEMA {} OWNER TO {}").format(Identifier(self.name), role_or_user(self.owner)))

    def undo(self, ctx: Context, result: None) -> None:
        """Drops the schema, and nothing that is in it."""
        with session_unless_gone(ctx, self.connection, self.database) as db:
            try:
                if db:
                    db.execute(SQL("DROP SCHEMA IF EXISTS {} RESTRICT").format(Identifier(self.name)))
            except psycopg.errors.DependentObjectsStillExist as error:
                raise RefusedError(
                    f"The schema {self.name} is kept, since it is not empty: {error.diag.message_detail}. Empty it "
                    "or, to leave it there, declare it with retain=True in a `pulumi up` of its own."
                ) from None  # the server's hint is to use CASCADE

    def find(self, ctx: Context) -> Found[None] | None:
        """It is ours if its comment is our mark."""
        live = self._live(ctx)
        return Found(None, ours=live.comment == mark(ctx)) if live else None

    def read(self, ctx: Context, result: None) -> tuple[Self, None] | None:
        """Reads its owner."""
        live = self._live(ctx)
        if live is None:
            return None
        return dataclasses.replace(self, owner=live_owner(self.owner, live.owner, live.is_owned_by_user)), None

    def locate(self, ctx: Context, result: None) -> str:
        """The cluster, the database and the name."""
        return self._locator(ctx, "schema", self.database, self.name)

    def mark_on(self, ctx: Context, result: None) -> str | None:
        """The mark in its comment."""
        live = self._live(ctx)
        return key_in(live.comment) if live else None

    def _live(self, ctx: Context) -> _Live | None:
        with session_unless_gone(ctx, self.connection, self.database) as db:
            row = db.execute(_LIVE, [self.name]).fetchone() if db else None
        return _Live(*row) if row else None
