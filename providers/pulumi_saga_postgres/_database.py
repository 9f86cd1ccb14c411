"""Databases."""

import dataclasses
from typing import NamedTuple, Self

import psycopg
from psycopg.sql import SQL, Identifier

from pulumi_saga import Context, Found, RefusedError, UncertainError
from pulumi_saga_postgres._connection import Session
from pulumi_saga_postgres._step import PostgresStep, check_names, key_in, live_owner, mark, role_or_user

_LIVE = """
    SELECT shobj_description(oid, 'pg_database'), pg_get_userbyid(datdba), pg_get_userbyid(datdba) = current_user,
        datconnlimit = -2
    FROM pg_database WHERE datname = %s
"""
# Objects below 16384 came with the server. Of an extension's objects, only tables can hold anything.
_CONTENTS = """
    WITH of_extensions AS (SELECT classid, objid FROM pg_depend WHERE deptype = 'e')
    SELECT oid::regclass::text FROM pg_class
    WHERE oid >= 16384 AND relpersistence <> 't' AND relkind IN ('r', 'p', 'm', 'f', 'v', 'S')
        AND (relkind = 'r' OR (tableoid, oid) NOT IN (SELECT * FROM of_extensions))
    UNION ALL SELECT oid::regprocedure::text FROM pg_proc
    WHERE oid >= 16384 AND (tableoid, oid) NOT IN (SELECT * FROM of_extensions)
    UNION ALL SELECT 'large object ' || oid FROM pg_largeobject_metadata
    LIMIT 5
"""


class _Live(NamedTuple):
    comment: str | None
    owner: str
    is_owned_by_user: bool
    is_half_dropped: bool


class Database(PostgresStep[str]):
    """A database, whose result is its name. It is dropped only while it is empty, unless `drop_with_data` is set.

    `CREATE DATABASE` cannot share a transaction with the comment that marks it. So it is made under a name that only
    this step knows, and gets its mark and its real name together.
    """

    identity = ("name", "connection")
    holds_data = True
    """With `drop_with_data`, deleting it loses everything in it."""
    name: str
    """Exactly as PostgreSQL stores it, so case counts."""
    owner: str | None = None
    """`None` is the connection's user. Unless that is a superuser, it needs a `Membership` of any other owner."""
    drop_with_data: bool = False
    """Lets it be dropped with all that it holds. A delete goes by the value of the last `up`."""

    def validate(self) -> None:
        """Refuses a name that PostgreSQL would cut short."""
        check_names(self, "name", "owner")

    def do(self, ctx: Context) -> str:
        """Makes it from the server's default template."""
        unfinished = Identifier(_unfinished_name(ctx))
        with self._session(ctx) as db:
            _await_earlier_attempt(ctx, db)
            owner = SQL("") if self.owner is None else SQL("OWNER {}").format(Identifier(self.owner))
            db.execute(SQL("CREATE DATABASE {} {}").format(unfinished, owner))
            try:
                with db.transaction():
                    db.execute(SQL("COMMENT ON DATABASE {} IS {}").format(unfinished, mark(ctx)))
                    db.execute(SQL("ALTER DATABASE {} RENAME TO {}").format(unfinished, Identifier(self.name)))
            except psycopg.Error as error:
                try:
                    db.execute(SQL("DROP DATABASE {}").format(unfinished))
                except psycopg.Error:
                    raise UncertainError(f"The database {self.name} may be half made: {error}") from error
                raise
        return self.name

    def update(self, ctx: Context, old: Self, name: str) -> str:
        """Changes its owner."""
        if self.owner != old.owner:
            with self._session(ctx) as db:
                db.execute(SQL("ALTER DATABASE {} OWNER TO {}").format(Identifier(name), role_or_user(self.owner)))
        return name

    def undo(self, ctx: Context, name: str) -> None:
        """Drops it, but never ends anyone's session to do so."""
        with self._session(ctx) as db:
            live = _live(db, name)
            if live is None:
                return
            was_never_committed = ctx.rolling_back or name != self.name
            if not (self.drop_with_data or was_never_committed or live.is_half_dropped):
                self._refuse_unless_empty(ctx)
            db.execute(SQL("DROP DATABASE IF EXISTS {}").format(Identifier(name)))

    def find(self, ctx: Context) -> Found[str] | None:
        """It is ours if its comment is our mark. One that never got its real name is dropped and made again."""
        with self._session(ctx) as db:
            _await_earlier_attempt(ctx, db)
            if _live(db, _unfinished_name(ctx)):
                return Found(_unfinished_name(ctx), ours=True, lost=True)
            live = _live(db, self.name)
        return Found(self.name, ours=live.comment == mark(ctx)) if live else None

    def read(self, ctx: Context, name: str) -> tuple[Self, str] | None:
        """Reads its owner."""
        with self._session(ctx) as db:
            live = _live(db, name)
        if live is None:
            return None
        return dataclasses.replace(self, owner=live_owner(self.owner, live.owner, live.is_owned_by_user)), name

    def locate(self, ctx: Context, name: str) -> str:
        """The cluster and the name."""
        return self._locator(ctx, "database", name)

    def mark_on(self, ctx: Context, name: str) -> str | None:
        """The mark in its comment."""
        with self._session(ctx) as db:
            live = _live(db, name)
        return key_in(live.comment) if live else None

    def _refuse_unless_empty(self, ctx: Context) -> None:
        with self._session(ctx, self.name) as db:
            contents = [name for (name,) in db.execute(_CONTENTS)]
        if contents:
            raise RefusedError(
                f"The database {self.name} is kept, since it is not empty: it holds at least {', '.join(contents)}. "
                "Empty it or, in a `pulumi up` of its own, declare it with drop_with_data=True to lose the data or "
                "with retain=True to leave it there."
            )


def _live(db: Session, name: str) -> _Live | None:
    row = db.execute(_LIVE, [name]).fetchone()
    return _Live(*row) if row else None


def _unfinished_name(ctx: Context) -> str:
    return f"pulumi_saga_{ctx.idempotency_key}"


def _await_earlier_attempt(ctx: Context, db: Session) -> None:
    """The server finishes a `CREATE DATABASE` whose client has died. That session holds this lock until then."""
    db.execute("SELECT pg_advisory_lock(%s)", [int(ctx.idempotency_key[:15], 16)])
