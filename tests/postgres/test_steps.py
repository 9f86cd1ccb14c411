"""The shipped steps against a real PostgreSQL, as an admin that is no superuser."""

import dataclasses

import pytest
from psycopg.sql import SQL, Identifier

from postgres_composites import Objects, can_log_in, managed_admin, memberships, objects, snapshot, step
from postgres_example import held, run
from pulumi_saga.testing import Harness, OperationError, sweep
from pulumi_saga_postgres import Role

ROLE = step("Role", name="app", login=True, password="first password")
DATABASE = step("Database", name="shop")
SCHEMA = step("Schema", database="shop", name="orders")
GRANT = step("Grant", role="app", privilege="USAGE", database="shop", schema="orders")
EXTENSION = step("Extension", database="shop", name="citext")
GROUP = step("Role", key="group", name="staff")
MEMBERSHIP = step("Membership", role="staff", member="app")
REFUSED = step("Extension", key="refused", database="postgres", name="no such extension")


@pytest.fixture
def app(request):
    return Harness(Objects, config=managed_admin(request))


def may(privilege):
    return run(f"SELECT has_schema_privilege('app', 'orders', '{privilege}')", "shop") == {True}


def test_the_sweep_of_roles(request):
    passwords = ["first password", "second password"]
    first = objects(GROUP, ROLE, MEMBERSHIP)
    changed = ROLE | {"password": passwords[1], "connection_limit": 5, "create_databases": True}
    second = objects(GROUP, changed, MEMBERSHIP | {"admin": True})

    def with_passwords():
        return snapshot() | {word for word in passwords if can_log_in("app", word)}

    sweep(Objects, [first, second], with_passwords, config=managed_admin(request), pairs=5)


def test_the_sweep_of_databases(request):
    config = managed_admin(request)
    run("CREATE ROLE app; GRANT app TO admin")
    sweep(Objects, [objects(DATABASE), objects(DATABASE | {"owner": "app"})], snapshot, config=config, pairs=5)


def test_the_sweep_of_what_is_in_a_database(request):
    config = managed_admin(request)
    run("CREATE ROLE app; CREATE ROLE staff; GRANT staff TO admin")
    run("CREATE DATABASE shop OWNER staff")
    extension = EXTENSION | {"name": "tcn"}
    first = objects(SCHEMA, GRANT, extension)
    second = objects(SCHEMA | {"owner": "staff"}, GRANT | {"grantable": True}, extension)
    sweep(Objects, [first, second], snapshot, config=config, pairs=5)


@pytest.mark.parametrize("name", ['The "Shop"; DROP ROLE x --', "it's 100%s {0} \\ é a=b", "é" * 31 + "x"])
def test_names_and_passwords_stay_text(app, server, name):
    password, table = f"pass {name} ", Identifier(name, name)
    base = [
        GROUP | {"name": name[1:]},
        step("Membership", key="access", role=name[1:]),
        ROLE | {"name": name, "password": password, "acts_as": name[1:]},
        step("Membership", role=name[1:], member=name),
        DATABASE | {"name": name},
        step("Schema", database=name, name=name),
        step("Extension", database=name, name="citext", schema=name),
        step("Grant", role=name[1:], privilege="USAGE", database=name, schema=name),
        step("LoginWorks", database=name, role=name, password=password),
    ]
    app.up(objects(*base))
    run(SQL("CREATE TABLE {0} (id int); ALTER TABLE {0} OWNER TO admin").format(table), name)
    args = objects(
        *base, step("Grant", key="t", role=name[1:], privilege="SELECT", database=name, schema=name, table=name)
    )
    app.up(args)
    assert run(
        SQL("SELECT current_user::text || count(*) FROM {}").format(table), name, user=name, password=password
    ) == {f"{name[1:]}0"}
    app.refresh()
    assert not app.preview(args)
    run(SQL("DROP TABLE {}").format(table), name)
    app.destroy()
    assert held() == {"DATABASE": set(), "ROLE": {"admin"}}
    log = server[1].read_text()
    assert "PASSWORD 'SCRAM-SHA-256$" in log
    assert "pass " + name[:2] not in log


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (DATABASE | {"name": "é" * 32}, "Database.name .* 1 to 63 bytes"),
        (DATABASE | {"owner": "x" * 64}, "Database.owner .* 1 to 63 bytes"),
        (ROLE | {"name": ""}, "1 to 63 bytes"),
        (ROLE | {"name": "public"}, "keeps the role name"),
        (ROLE | {"password": "a\0b"}, "has a NUL"),
        (ROLE | {"login": False}, "Pass login=True"),
        (ROLE | {"connection_limit": -2}, "out of range"),
        (SCHEMA | {"name": "a\0b"}, "no NUL"),
        (SCHEMA | {"name": "pg_mine"}, "keeps the schema name"),
        (GRANT | {"privilege": "ALL; DROP"}, "Use one of USAGE, CREATE"),
        (GRANT | {"schema": None, "table": "paid"}, "has no schema"),
        (GRANT | {"role": "public", "grantable": True}, "Leave grantable out"),
        (MEMBERSHIP | {"member": "x" * 64}, "1 to 63 bytes"),
        (EXTENSION | {"schema": ""}, "1 to 63 bytes"),
    ],
)
def test_bad_input_fails_the_preview(app, bad, message):
    with pytest.raises(OperationError, match=message):
        app.preview(objects(bad))


@pytest.mark.parametrize(
    "statement",
    [
        "ALTER ROLE app NOLOGIN CREATEDB CONNECTION LIMIT 1",
        "ALTER ROLE app SET role = staff",
        "REVOKE staff FROM app GRANTED BY admin",
        "GRANT staff TO app WITH ADMIN OPTION GRANTED BY admin",
        "ALTER DATABASE shop OWNER TO staff",
        "ALTER SCHEMA orders OWNER TO staff",
        "REVOKE USAGE ON SCHEMA orders FROM app",
        "GRANT USAGE ON SCHEMA orders TO app WITH GRANT OPTION",
        "DROP EXTENSION citext",
        "DROP SCHEMA orders",
    ],
)
def test_drift_is_seen_and_repaired(app, statement):
    access = step("Membership", key="access", role="staff")
    args = objects(GROUP, access, ROLE, MEMBERSHIP, DATABASE, SCHEMA, GRANT, EXTENSION)
    app.up(args)
    before = snapshot()
    run(statement, "shop")
    app.refresh()
    assert app.preview(args)
    app.up(args)
    assert snapshot() == before
    app.refresh()
    assert not app.preview(args)


def test_what_was_in_a_dropped_database_is_made_again(app):
    args = objects(ROLE, DATABASE, SCHEMA, GRANT, EXTENSION)
    app.up(args)
    before = snapshot()
    run("DROP DATABASE shop")
    app.refresh()
    app.up(args)
    assert snapshot() == before


def test_a_database_that_cannot_be_entered_is_not_taken_for_gone(app):
    app.up(objects(DATABASE, SCHEMA))
    run("REVOKE CONNECT ON DATABASE shop FROM public, admin")
    with pytest.raises(OperationError, match="permission denied for database"):
        app.refresh()
    assert not app.preview(objects(DATABASE, SCHEMA))


def test_an_extension_is_updated_and_moved(app):
    app.config = {}  # only a superuser owns what is in an extension
    app.up(objects(DATABASE, SCHEMA, EXTENSION | {"version": "1.4"}))
    args = objects(DATABASE, SCHEMA, EXTENSION | {"version": "1.5", "schema": "orders"})
    app.up(args)
    where = "SELECT extversion || extnamespace::regnamespace FROM pg_extension WHERE extname = 'citext'"
    assert run(where, "shop") == {"1.5orders"}
    run("ALTER EXTENSION citext UPDATE TO '1.6'", "shop")
    app.refresh()
    assert app.preview(args)


def test_a_rollback_does_not_claim_to_have_taken_back_an_extensions_update(app):
    app.config = {}
    run("CREATE DATABASE shop")
    run("CREATE EXTENSION citext VERSION '1.4'", "shop")
    app.up(objects(EXTENSION | {"adopt": True}))
    with pytest.raises(OperationError, match=r"stays at 1\.5"):
        app.up(objects(EXTENSION | {"version": "1.5"}, REFUSED))


@pytest.mark.parametrize(
    ("statement", "declared"),
    [
        ("", ROLE),
        ("", DATABASE),
        ("", SCHEMA),
        ("GRANT USAGE ON SCHEMA orders TO app", GRANT),
        ("", step("Grant", role="public", privilege="CONNECT", database="shop")),
        ("GRANT staff TO app", MEMBERSHIP),
        ("CREATE EXTENSION citext", EXTENSION),
    ],
)
def test_what_was_there_before_is_a_clash_and_stays(app, statement, declared):
    run("CREATE ROLE app; CREATE ROLE staff")
    run("CREATE DATABASE shop OWNER admin")
    run(f"CREATE SCHEMA orders AUTHORIZATION admin; {statement}", "shop")
    before = snapshot()
    with pytest.raises(OperationError, match="already exists"):
        app.up(objects(declared))
    app.destroy()
    assert snapshot() == before


def test_a_failed_adoption_leaves_the_password_and_the_grant(app):
    app.up(objects(DATABASE, SCHEMA))
    run("SET ROLE admin; CREATE ROLE app LOGIN PASSWORD 'their own'; GRANT USAGE ON SCHEMA orders TO app", "shop")
    adopting = (DATABASE, SCHEMA, ROLE | {"adopt": True}, GRANT | {"adopt": True})
    with pytest.raises(OperationError, match="no such extension"):
        app.up(objects(*adopting, REFUSED))
    assert can_log_in("app", "their own")
    assert may("USAGE")
    app.up(objects(*adopting))
    assert can_log_in("app", "first password")


def test_a_password_that_is_no_longer_declared_stops_working(app):
    app.up(objects(ROLE))
    app.up(objects(ROLE | {"password": None}))
    assert not can_log_in("app", "first password")


def test_a_grant_that_the_server_only_warns_about_fails(app):
    run("CREATE DATABASE shop")
    run("CREATE SCHEMA orders; GRANT USAGE ON SCHEMA orders TO admin", "shop")
    with pytest.raises(OperationError, match="may not grant it"):
        app.up(objects(ROLE, GRANT))
    assert held()["ROLE"] == {"admin"}


def test_a_privilege_that_another_role_gave_too_is_not_reported_as_revoked(app):
    app.up(objects(ROLE, DATABASE, SCHEMA, GRANT))
    run("CREATE ROLE lead; GRANT USAGE ON SCHEMA orders TO lead WITH GRANT OPTION", "shop")
    run("SET ROLE lead; GRANT USAGE ON SCHEMA orders TO app", "shop")
    with pytest.raises(OperationError, match="It is from lead"):
        app.up(objects(ROLE, DATABASE, SCHEMA))


def test_a_privilege_that_was_passed_on_is_kept(app):
    app.up(objects(GROUP, ROLE, DATABASE, SCHEMA, GRANT | {"grantable": True}))
    run("SET ROLE app; GRANT USAGE ON SCHEMA orders TO staff", "shop")
    before = snapshot()
    with pytest.raises(OperationError, match="dependent privileges exist"):
        app.up(objects(GROUP, ROLE, DATABASE, SCHEMA))
    assert snapshot() == before


def test_a_role_that_has_come_to_own_the_object_keeps_its_privileges(app):
    app.up(objects(ROLE, DATABASE, SCHEMA, GRANT))
    run("GRANT app TO admin; ALTER SCHEMA orders OWNER TO app", "shop")
    app.up(objects(ROLE, DATABASE, SCHEMA))
    assert may("USAGE")


def test_the_connections_own_membership_is_revoked_from_the_user_that_got_it(app):
    app.up(objects(GROUP, step("Membership", role="staff")))
    assert memberships() == {"admin in staff"}
    app.config = {}
    app.up(objects(GROUP))
    assert memberships() == set()


def test_a_login_that_does_not_work_rolls_back(app):
    with pytest.raises(OperationError, match="authentication failed") as failed:
        app.up(objects(ROLE, step("LoginWorks", database="postgres", role="app", password="not the password")))
    assert "first password" not in str(failed.value)
    assert "not the password" not in str(failed.value)
    assert held()["ROLE"] == {"admin"}


def test_every_attribute_of_a_role_is_set_and_read(app):
    app.config = {}
    flags = {field.name: True for field in dataclasses.fields(Role) if field.default is False}
    query = """SELECT ARRAY[rolcanlogin, rolcreatedb, rolcreaterole, rolreplication, rolbypassrls, rolsuper]::text
        FROM pg_roles WHERE rolname = 'staff'"""
    for index, flag in enumerate(flags):
        app.up(objects(GROUP | {flag: True}))
        assert run(query) == {"{" + ",".join("t" if each == index else "f" for each in range(6)) + "}"}
        app.refresh()
        assert not app.preview(objects(GROUP | {flag: True}))
