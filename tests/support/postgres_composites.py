"""Composites of the shipped PostgreSQL steps, and what the server holds of them."""

from typing import Any

import psycopg

import pulumi_saga_postgres
from postgres_example import run
from pulumi_saga import Arg, Args, Composite, arg
from pulumi_saga_postgres import Postgres

ADMIN_PASSWORD = "dummy-managed-password"


class ObjectsArgs(Args):
    steps: Arg[list[dict[str, Any]]]
    server: Arg[Postgres] = arg(default=Postgres())


class Objects(Composite[ObjectsArgs]):
    @classmethod
    def steps(cls, saga, args):
        for step in args.steps:
            fields = dict(step)
            kind = fields.pop("kind")
            options = {name: fields.pop(name) for name in ("adopt", "within", "retain") if name in fields}
            saga.step(fields.pop("key", kind.lower()), getattr(pulumi_saga_postgres, kind)(**fields), **options)


def step(kind, **fields):
    return {"kind": kind, **fields}


def objects(*steps):
    return {"steps": list(steps)}


def managed_admin(request):
    """Makes an admin that is no superuser, as managed services give one, and returns the config to act as it."""
    run(f"SET password_encryption = md5; CREATE ROLE admin LOGIN CREATEROLE CREATEDB PASSWORD '{ADMIN_PASSWORD}'")
    # From version 16, it could not be dropped before the roles that it has granted.
    request.addfinalizer(lambda: run("DROP OWNED BY admin"))
    return {"postgres:user": "admin", "postgres:password": ADMIN_PASSWORD}


def can_log_in(role, password, database="postgres"):
    try:
        psycopg.connect(dbname=database, user=role, password=password).close()
    except psycopg.OperationalError as error:
        if "FATAL" not in str(error):
            raise
        return False
    return True


def memberships():
    """Without those that only let a role's maker administer it."""
    return run("""
        SELECT pg_get_userbyid(member) || ' in ' || pg_get_userbyid(roleid) FROM pg_auth_members AS m
        WHERE roleid >= 16384 AND coalesce(to_jsonb(m) ->> 'set_option', 'true') = 'true'
    """)


def snapshot():
    """Asked as the superuser, with other queries than the steps use."""
    held = memberships() | run("""
        SELECT concat_ws(' ', 'role', rolname, rolcanlogin, rolcreatedb, rolconnlimit, rolconfig) FROM pg_roles
        WHERE oid >= 16384
        UNION SELECT concat_ws(' ', 'database', datname, datdba::regrole) FROM pg_database WHERE oid >= 16384
    """)
    inside = """
        SELECT concat_ws(' ', 'schema', nspname, nspowner::regrole) FROM pg_namespace WHERE oid >= 16384
        UNION SELECT concat_ws(' ', 'grant', nspname, grantee::regrole, privilege_type, is_grantable)
            FROM pg_namespace, aclexplode(nspacl) WHERE oid >= 16384 AND grantee <> nspowner
        UNION SELECT concat_ws(' ', 'extension', extname, extnamespace::regnamespace) FROM pg_extension
            WHERE oid >= 16384
    """
    for database in run("SELECT datname FROM pg_database WHERE oid >= 16384"):
        held |= {f"{database}: {each}" for each in run(inside, database)}
    return held
