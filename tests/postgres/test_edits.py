"""Edits to the tutorial's example that must not drop its database."""

import socket

import pytest

from postgres_example import EXAMPLE, SHOP, held, run
from postgres_server import running_postgres
from pulumi_saga.testing import OperationError

MADE = {"DATABASE": {"shop"}, "ROLE": {"shop_app"}}


def add_an_order():
    run("CREATE TABLE orders.paid AS SELECT 1 AS id", "shop")


def has_its_order():
    return run("SELECT id FROM orders.paid", "shop") == {1}


@pytest.fixture
def shop(app):
    app.up(SHOP)
    add_an_order()
    return app


@pytest.fixture(scope="module")
def other_port():
    with running_postgres() as (variables, _):
        yield int(variables["PGPORT"])


def databases_at(port):
    return run("SELECT datname FROM pg_database WHERE oid >= 16384", port=port)


def test_any_user_may_read_the_fingerprint(shop):
    from postgres_connection import Postgres

    def fingerprint(**login):
        server = Postgres(host="127.0.0.1", port=int(*run("SHOW port")), **login)
        return server.fingerprint(server.open())

    (identifier,) = run("SELECT system_identifier FROM pg_control_system()")
    assert fingerprint(user="shop_app", password=SHOP["password"]) == f"cluster {identifier}"


@pytest.mark.parametrize("given_as", ["argument", "config"])
def test_another_name_for_the_host_changes_nothing(shop, server, given_as):
    statements = server[1].read_text().count("statement:")
    args = SHOP | {"server": {"host": "localhost"}} if given_as == "argument" else SHOP
    shop.config = {"postgres:host": "localhost"} if given_as == "config" else {}
    shop.preview(args)
    assert "which is the same remote" in "".join(shop.messages)
    shop.up(args)
    assert server[1].read_text().count("statement:") == statements > 0
    assert has_its_order()
    assert not shop.preview(args)


def test_a_typo_deletes_nothing(shop):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(OperationError, match="The new one cannot be opened or read"):
            shop.up(SHOP | {"server": {"port": deaf.getsockname()[1]}})
    assert (held(), has_its_order()) == (MADE, True)
    assert not shop.preview(SHOP)


def test_another_server_is_a_move_which_protect_refuses(shop, other_port):
    moved = SHOP | {"server": {"port": other_port}}
    shop.protect = True
    with pytest.raises(OperationError, match="holds data, and the resource is protected"):
        shop.up(moved)
    assert (has_its_order(), databases_at(other_port)) == (True, set())
    shop.protect = False
    shop.up(moved)
    assert (held()["DATABASE"], databases_at(other_port)) == (set(), {"shop"})
    shop.destroy()
    assert databases_at(other_port) == set()


def test_destroy_refuses_when_config_leads_to_another_server(shop, other_port):
    run("CREATE DATABASE shop", port=other_port)
    shop.config = {"postgres:port": str(other_port)}
    with pytest.raises(OperationError, match=f"The objects are on .* now leads to .*{other_port}"):
        shop.destroy()
    assert (has_its_order(), databases_at(other_port)) == (True, {"shop"})
    run("DROP DATABASE shop", port=other_port)


def test_a_role_that_someone_has_replaced_is_left_alone(app):
    app.up(SHOP | {"schemas": {}})
    run("DROP ROLE shop_app; CREATE ROLE shop_app")
    app.destroy()
    assert held() == {"DATABASE": set(), "ROLE": {"shop_app"}}


def test_the_plan_warns_of_a_new_name(shop):
    shop.preview(SHOP | {"database": "store"})
    (warning,) = (message for message in shop.messages if message.startswith("These hold data"))
    assert "Database(name=shop)" in warning
    assert "schema/orders" in warning


def test_protect_refuses_a_new_name_on_the_real_engine(stack, variables):
    program = """
import pulumi
from app_database import AppDatabase

AppDatabase("shop", opts=pulumi.ResourceOptions(protect=True), **{!r})
"""
    stack.copy(EXAMPLE)
    stack.pulumi("stack", "init", "protected")
    stack.env |= variables
    stack.write("__main__.py", program.format(SHOP))
    stack.up()
    add_an_order()
    stack.write("__main__.py", program.format(SHOP | {"database": "store"}))
    for refused in stack.preview(ok=False), stack.up(ok=False):
        assert "holds data, and the resource is protected" in refused.output
    assert (held(), has_its_order()) == (MADE, True)
