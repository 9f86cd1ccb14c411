from collections.abc import Callable
from typing import Any

import psycopg

from pulumi_saga import Arg, Connection, RefusedError, Secret, TransientError, arg

Session = psycopg.Connection[Any]


class Postgres(Connection[Callable[[str], Session]]):
    identity = ("host", "port")
    host: Arg[str] = arg(config="postgres:host", env="PGHOST")
    port: Arg[int] = arg(config="postgres:port", env="PGPORT", default=5432)
    user: Arg[str] = arg(config="postgres:user", env="PGUSER", default="postgres")
    password: Arg[Secret[str]] = arg(config="postgres:password", env="PGPASSWORD")

    def open(self) -> Callable[[str], Session]:
        return self.connect

    def fingerprint(self, client: Callable[[str], Session]) -> str:
        with client("postgres") as db:
            [(identifier,)] = db.execute("SELECT system_identifier FROM pg_control_system()")
        return f"cluster {identifier}"

    def connect(self, database: str) -> Session:
        try:
            return psycopg.connect(
                host=self.host,
                port=self.port,
                user=self.user,
                password=self.password,
                dbname=database,
                autocommit=True,
                client_encoding="utf8",
                connect_timeout=10,
            )
        except psycopg.OperationalError as error:
            # No statement was sent, so nothing has changed.
            kind = RefusedError if "authentication failed" in str(error) else TransientError
            raise kind(str(error)) from error
