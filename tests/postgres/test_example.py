"""The tutorial's example against a real PostgreSQL."""

import socket
import threading

import psycopg
import pytest
from psycopg.sql import SQL, Identifier

from postgres_example import EXAMPLE, SHOP, held, run
from postgres_server import PASSWORD
from pulumi_saga.testing import OperationError
from servers import wait_until
from tools.stack import REPOSITORY


def schemas(database="shop"):
    return run("SELECT nspname FROM pg_namespace WHERE oid >= 16384", database)


def may(privilege):
    return run(f"SELECT has_schema_privilege('shop_app', 'orders', '{privilege}')", "shop") == {True}


NOTHING = {"DATABASE": set(), "ROLE": set()}


def test_the_tutorial_on_the_real_engine(stack, variables, server, example):
    stack.copy(EXAMPLE)
    stack.pulumi("stack", "init", "tutorial")
    stack.env |= variables
    stack.configure("appPassword", "first-password", secret=True)
    runs = [stack.up()]
    run("CREATE TABLE orders.paid (id int)", "shop", user="shop_app", password="first-password")

    stack.configure("appPassword", "second-password", secret=True)
    stack.configure("schemas", {"orders": ["USAGE", "CREATE"], "pg_reports": ["USAGE"], "invoices": ["USAGE"]})
    runs.append(stack.up(ok=False))
    assert 'unacceptable schema name "pg_reports"' in runs[-1].output
    quoted = (REPOSITORY / "docs/tutorial.md").read_text().partition("    Rollback:\n")[2].partition("```")[0]
    assert "role: restored" in quoted
    for line in quoted.splitlines():
        assert "invoices" in line or line.strip() in runs[-1].output  # here the run fails before that schema
    assert schemas() == {"orders"}
    assert example.can_log_in("shop_app", "first-password")

    stack.pulumi("config", "rm", "schemas")
    runs.append(stack.up())
    assert example.can_log_in("shop_app", "second-password")
    assert not example.can_log_in("shop_app", "first-password")

    run("REVOKE CREATE ON SCHEMA orders FROM shop_app", "shop")
    assert "grant/orders/create" in stack.refresh().output
    stack.up()
    assert may("CREATE")
    assert run("SELECT count(*) FROM orders.paid", "shop") == {0}
    stack.preview("--refresh", "--expect-no-changes")

    written = [file.read_text() for file in stack.backend.rglob("*.json")]
    for text in (*written, *(done.output for done in runs), server[1].read_text()):
        assert not [secret for secret in ("first-password", "second-password", PASSWORD) if secret in text]
    stack.destroy()
    assert held() == NOTHING


def test_the_sweep(example):
    example.test_it_survives_every_fault()


@pytest.mark.parametrize("name", ['The "Shop"; DROP ROLE x --', "it's 100%s {0} \\ é a=b"])
def test_names_and_passwords_stay_text(app, name):
    args = {"database": name, "role": name, "password": name + " ", "schemas": {name: ["USAGE", "CREATE"]}}
    app.up(args)
    assert held() == {"DATABASE": {name}, "ROLE": {name}}
    run(SQL("CREATE TABLE {} (id int)").format(Identifier(name, "t")), name, user=name, password=name + " ")
    app.refresh()
    assert not app.preview(args)
    app.destroy()
    assert held() == NOTHING


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"database": "é" * 32}, "1 to 63 bytes"),
        ({"role": ""}, "1 to 63 bytes"),
        ({"schemas": {"a\0b": []}}, "no NUL"),
        ({"schemas": {"orders": ["ALL; DROP"]}}, "'USAGE' or 'CREATE'"),
        ({"password": ""}, "password is empty"),
    ],
)
def test_bad_input_fails_the_preview(app, change, message):
    with pytest.raises(OperationError, match=message):
        app.preview(SHOP | change)


def test_a_database_of_that_name_is_left_alone(app):
    run("CREATE DATABASE shop")
    with pytest.raises(OperationError, match="already exists"):
        app.up(SHOP)
    assert held() == {"DATABASE": {"shop"}, "ROLE": set()}


def test_refresh_finds_a_changed_limit_and_a_dropped_database(app):
    app.up(SHOP)
    run("ALTER ROLE shop_app CONNECTION LIMIT 1")
    run("DROP DATABASE shop")
    app.refresh()
    app.up(SHOP)
    assert run("SELECT rolconnlimit FROM pg_roles WHERE rolname = 'shop_app'") == {20}
    assert may("USAGE")


def test_a_new_role_takes_the_grants_of_the_old_one(app):
    app.up(SHOP | {"role": "old"})
    app.up(SHOP)
    assert held()["ROLE"] == {"shop_app"}
    assert may("USAGE")


def test_a_schema_that_holds_tables_is_not_dropped(app):
    app.up(SHOP)
    run("CREATE TABLE orders.paid (id int)", "shop")
    with pytest.raises(OperationError, match="other objects depend on it"):
        app.up(SHOP | {"schemas": {}})
    assert schemas() == {"orders"}


def test_a_session_that_breaks_is_tried_again(app):
    waiting = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE wait_event_type = 'Lock'"
    with psycopg.connect(dbname="postgres") as blocker:
        blocker.execute("CREATE ROLE shop_app")  # uncommitted, so the step's own CREATE ROLE waits
        breaker = threading.Thread(target=lambda: (wait_until(lambda: run(waiting)), blocker.rollback()))
        breaker.start()
        app.up(SHOP)
        breaker.join()
    assert app.waited > 0
    assert may("USAGE")


def test_a_wrong_password_fails_at_once_and_a_server_that_is_down_is_retried(app):
    app.config = {"postgres:password": "not the password"}
    with pytest.raises(OperationError, match="authentication failed"):
        app.up(SHOP)
    assert app.waited == 0
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        app.config = {"postgres:port": str(deaf.getsockname()[1])}
        with pytest.raises(OperationError, match="Connection refused"):
            app.up(SHOP)
    assert app.waited > 0
