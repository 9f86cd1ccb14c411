"""The connection to a server."""

from typing import Any, Literal, Self

try:
    import psycopg
except ModuleNotFoundError as error:
    error.add_note("Install pulumi-saga[postgres].")
    raise

from pulumi_saga import Arg, Connection, ProgramError, Secret, arg
from pulumi_saga_postgres._errors import not_connected

Session = psycopg.Connection[Any]
SslMode = Literal["disable", "allow", "prefer", "require", "verify-ca", "verify-full"]


class Postgres(Connection["Postgres"]):
    """A server, and the role that administers it. `ctx.client(Postgres).connect(database)` opens a session."""

    identity = ("host", "port")
    host: Arg[str] = arg(config="postgres:host", env="PGHOST")
    """One name or address, or the folder of a socket."""
    port: Arg[int] = arg(config="postgres:port", env="PGPORT", default=5432)
    """The server's own port, and not that of a pool that shares sessions."""
    user: Arg[str] = arg(config="postgres:user", env="PGUSER", default="postgres")
    """It needs `CREATEROLE` and `CREATEDB`, and need not be a superuser."""
    password: Arg[Secret[str] | None] = arg(config="postgres:password", env="PGPASSWORD", default=None)
    """Without one, libpq's password file and client certificate are used."""
    database: Arg[str] = arg(config="postgres:database", default="postgres")
    """A database that always exists, from which roles and other databases are managed."""
    sslmode: Arg[SslMode] = arg(config="postgres:sslmode", env="PGSSLMODE", default="prefer")
    """As in libpq. Only `verify-full` proves which server this is."""
    sslrootcert: Arg[str | None] = arg(config="postgres:sslrootcert", env="PGSSLROOTCERT", default=None)
    """The file of the authorities to trust."""

    def open(self) -> Self:
        """The connection is its own client, since each call has a session of its own."""
        if not self.host or "," in self.host:
            raise ProgramError(f"Postgres.host is {self.host!r}. Name one server.")
        if any("\0" in text for text in (self.host, self.user, self.password or "", self.database)):
            raise ProgramError("A setting of Postgres has a NUL, at which it would be cut short. Remove that.")
        return self

    def fingerprint(self, client: "Postgres") -> str:
        """The cluster's identifier, or nothing where a service hides it."""
        with client.connect() as db:
            try:
                [(identifier,)] = db.execute("SELECT system_identifier FROM pg_catalog.pg_control_system()")
            except (psycopg.errors.InsufficientPrivilege, psycopg.errors.UndefinedFunction):
                return ""
        return f"cluster {identifier}"

    def connect(self, database: str | None = None) -> Session:
        """A new psycopg connection, in which each statement commits by itself. Close it, as `with` does."""
        try:
            return psycopg.connect(
                host=self.host,
                hostaddr="",  # or PGHOSTADDR would send the password to another server
                port=self.port,
                user=self.user,
                password=self.password,
                dbname=database or self.database,
                sslmode=self.sslmode,
                sslrootcert=self.sslrootcert,
                application_name="pulumi-saga",
                client_encoding="utf8",
                connect_timeout=10,
                keepalives_idle=30,
                autocommit=True,
            )
        except psycopg.OperationalError as error:
            raise not_connected(error) from error
