"""A real PostgreSQL on loopback."""

import contextlib
import os
import shutil
from pathlib import Path

import psycopg

from postgres_account import Account
from servers import free_port, need

PASSWORD = "dummy-admin-password"


@contextlib.contextmanager
def running_postgres():
    """Yields the `PG*` variables that lead to it, and the path of its log."""
    # Debian keeps the server's programs off PATH.
    path = os.pathsep.join([os.environ["PATH"], *map(str, Path("/usr/lib/postgresql").glob("*/bin"))])
    initdb = need(shutil.which("initdb", path=path), "PostgreSQL is not installed: run `source .ci/install-servers`.")
    programs, port = Path(initdb).resolve().parent, str(free_port())
    with Account() as account:
        data, password = account.home / "data", account.write("password", PASSWORD)
        # md5, since SCRAM would be most of the time that a sweep takes. The roles that the example makes use SCRAM.
        # With no locale the encoding is SQL_ASCII, in which a careless client gets bytes for text.
        options = "--username=postgres --auth=md5 --no-locale --no-sync"
        account.run(programs / "initdb", data, f"--pwfile={password}", *options.split())

        def is_ready():
            where = f"host=127.0.0.1 hostaddr=127.0.0.1 port={port}"
            return psycopg.pq.PGconn.ping(where.encode()) == psycopg.pq.Ping.OK

        settings = "--unix_socket_directories= --fsync=off --full_page_writes=off --autovacuum=off --log_statement=ddl"
        command = programs / "postgres", "-D", data, "-h", "127.0.0.1", "-p", port, *settings.split()
        with account.serving(*command, is_ready=is_ready):
            variables = {"PGHOST": "127.0.0.1", "PGPORT": port, "PGUSER": "postgres", "PGPASSWORD": PASSWORD}
            yield variables, account.home / "server.log"
