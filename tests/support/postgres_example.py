"""What the tests of the PostgreSQL example share."""

import psycopg

from tools.stack import REPOSITORY

EXAMPLE = REPOSITORY / "examples" / "postgres"
SHOP = {"database": "shop", "role": "shop_app", "password": "first password", "schemas": {"orders": ["USAGE"]}}


def run(statement, database="postgres", **login):
    with psycopg.connect(dbname=database, autocommit=True, client_encoding="utf8", **login) as db:
        cursor = db.execute(statement)
        return {row[0] for row in cursor} if cursor.description else None


def held():
    first_of_users = 16384
    return {
        "DATABASE": run(f"SELECT datname FROM pg_database WHERE oid >= {first_of_users}"),
        "ROLE": run(f"SELECT rolname FROM pg_roles WHERE oid >= {first_of_users}"),
    }
