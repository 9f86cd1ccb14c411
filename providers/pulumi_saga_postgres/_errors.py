"""Which kind of failure an error of psycopg is."""

import psycopg

from pulumi_saga import RefusedError, TransientError, UncertainError

# A failed login has no SQLSTATE in libpq, only words.
_LASTING = (
    "authentication failed",
    "no password supplied",
    "pg_hba.conf",
    "does not exist",
    "permission denied",
    "not permitted to log in",
    "certificate",
    "does not support SSL",
    "invalid database",
)
_SESSION_BROKE = ("08", "57", "58", "40003")
_MAY_PASS = ("40", "53", "55006", "55P03")  # a deadlock, a shortage, an object in use, a lock


def not_connected(error: psycopg.Error) -> TransientError | RefusedError:
    """No statement was sent, so nothing has changed."""
    is_lasting = any(words in str(error) for words in _LASTING)
    return RefusedError(str(error)) if is_lasting else TransientError(str(error))


def kind_of(error: BaseException) -> TransientError | UncertainError | RefusedError | None:
    if not isinstance(error, psycopg.DatabaseError):
        return None
    if error.sqlstate is None:
        return UncertainError() if isinstance(error, psycopg.OperationalError) else None
    if error.sqlstate.startswith(_SESSION_BROKE):
        return UncertainError()
    # Two grants on one object at once collide in the catalog, and that has no code of its own.
    has_collided = error.sqlstate == "XX000" and "tuple concurrently" in str(error)
    return TransientError() if has_collided or error.sqlstate.startswith(_MAY_PASS) else RefusedError()
