"""What the steps share: sessions, names, marks and locators."""

import contextlib
import time
from collections.abc import Iterator
from typing import Any, TypeVar
from urllib.parse import quote

from psycopg.sql import SQL, Composable, Identifier

from pulumi_saga import Context, ProgramError, RefusedError, Step, TransientError, UncertainError
from pulumi_saga_postgres._connection import Postgres, Session
from pulumi_saga_postgres._errors import kind_of

R = TypeVar("R")
Row = tuple[Any, ...]

LONGEST_NAME = 63
_MARK = "pulumi-saga:"


class PostgresStep(Step[R]):
    lag = 0
    """Every session sees a change as soon as it is committed."""
    connection: str | None = None
    """The field of the `Args` that holds the `Postgres`, where there are several."""

    def classify(self, error: BaseException) -> TransientError | UncertainError | RefusedError | None:
        """Knows the errors of psycopg."""
        return kind_of(error) or super().classify(error)

    def _session(self, ctx: Context, database: str | None = None) -> contextlib.AbstractContextManager[Session]:
        return session(ctx, self.connection, database)

    def _locator(self, ctx: Context, *path: str | None) -> str:
        """By the cluster's identifier, which is the same however its address is spelled."""
        server = ctx.client(Postgres, self.connection)
        key = (__name__, server.host, server.port)
        if key not in ctx.cache:
            ctx.cache[key] = server.fingerprint(server) or f"{server.host}:{server.port}"
        return "postgres://" + "/".join(quote(part or "", safe="") for part in (ctx.cache[key], *path))


@contextlib.contextmanager
def session(ctx: Context, connection: str | None, database: str | None = None) -> Iterator[Session]:
    with ctx.client(Postgres, connection).connect(database) as db:
        # With no search path, nobody's function or table can stand in for one of the catalog.
        db.execute("SET search_path = ''; SET lock_timeout = '30s'")
        if ctx.deadline is not None and not ctx.rolling_back:
            seconds = min(max(1, int(ctx.deadline - time.monotonic())), 24 * 3600)
            db.execute(SQL("SET statement_timeout = {}").format(f"{seconds}s"))
        yield db


@contextlib.contextmanager
def session_unless_gone(ctx: Context, connection: str | None, database: str | None) -> Iterator[Session | None]:
    """`None` only when the catalog says that there is no such database. A failed login proves nothing."""
    with contextlib.ExitStack() as stack:
        db = None
        try:
            db = stack.enter_context(session(ctx, connection, database))
        except (RefusedError, TransientError):
            if database is None:
                raise
            with session(ctx, connection) as main:
                if main.execute("SELECT 1 FROM pg_database WHERE datname = %s", [database]).fetchone():
                    raise
        yield db


def check_names(step: object, *fields: str) -> None:
    for field in fields:
        name = getattr(step, field)
        # PostgreSQL would cut a longer name short, and two names could become one.
        if name is not None and (not 0 < len(name.encode()) <= LONGEST_NAME or "\0" in name):
            raise ProgramError(
                f"{type(step).__name__}.{field} is {name!r}, which cannot be a name in PostgreSQL. "
                f"Use 1 to {LONGEST_NAME} bytes, with no NUL."
            )


def role_or_user(name: str | None) -> Composable:
    return SQL("CURRENT_USER") if name is None else Identifier(name)


def live_owner(declared: str | None, owner: str, is_user: bool) -> str | None:
    """The owner as a step would give it: `None` stands for the connection's user."""
    return None if declared is None and is_user else owner


def mark(ctx: Context) -> str:
    """The comment that says which step made an object."""
    return _MARK + ctx.idempotency_key


def key_in(comment: str | None) -> str | None:
    return comment.removeprefix(_MARK) if comment and comment.startswith(_MARK) else None
