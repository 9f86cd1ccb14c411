"""Makes and drops databases on the server that PGHOST, PGPORT, PGUSER and PGPASSWORD name. Use a scratch one."""

import psycopg
from app_database import AppDatabase

from pulumi_saga.testing import sweep

PASSWORDS = ["first password", "second password"]


def connect(database, **login):
    return psycopg.connect(dbname=database, client_encoding="utf8", **login)


def can_log_in(role, password):
    try:
        connect("postgres", user=role, password=password).close()
    except psycopg.OperationalError as error:
        if "authentication failed" not in str(error):
            raise
        return False
    return True


def snapshot():
    held = {}
    with connect("postgres") as db:
        for role, limit in db.execute("SELECT rolname, rolconnlimit FROM pg_roles WHERE rolname LIKE 'swept%'"):
            held["role", role] = limit, next((word for word in PASSWORDS if can_log_in(role, word)), None)
        databases = db.execute("SELECT datname FROM pg_database WHERE datname LIKE 'swept%'").fetchall()
    for (name,) in databases:
        with connect(name) as db:
            schemas = db.execute("SELECT nspname, nspacl::text[] FROM pg_namespace WHERE nspname LIKE 'swept%'")
            held["database", name] = {
                schema: {g for g in acl or () if g.startswith("swept")} for schema, acl in schemas
            }
    return held


def test_it_survives_every_fault():
    first = {"database": "swept", "role": "swept", "password": PASSWORDS[0], "schemas": {"swept": ["USAGE"]}}
    second = first | {"password": PASSWORDS[1], "schemas": {"swept": ["CREATE"]}}
    sweep(AppDatabase, [first, second], snapshot, pairs=5)
