"""The shipped steps lose no data unless they are told to."""

import psycopg
import pytest

from postgres_composites import Objects, managed_admin, objects, step
from postgres_example import held, run
from pulumi_saga.testing import Harness, KilledError, OperationError
from pulumi_saga_postgres import _database

DATABASE = step("Database", name="shop")
SCHEMA = step("Schema", database="shop", name="orders", within="database")
EXTENSION = step("Extension", database="shop", name="citext", within="database")


@pytest.fixture
def app(request):
    return Harness(Objects, config=managed_admin(request))


@pytest.mark.parametrize(
    ("statement", "named"),
    [
        ("CREATE TABLE orders.paid (id int)", "orders.paid"),
        ("CREATE SEQUENCE orders.number", "orders.number"),
        ("CREATE FUNCTION one() RETURNS int RETURN 1", "public.one"),
        ("SELECT lo_from_bytea(0, 'scan')", "large object"),
    ],
)
def test_a_database_that_holds_anything_is_kept_until_an_up_says_otherwise(app, statement, named):
    app.up(objects(DATABASE, SCHEMA, EXTENSION))
    run(statement, "shop")
    with pytest.raises(OperationError, match=f"shop is kept.*{named}.*drop_with_data=True"):
        app.destroy()
    assert held()["DATABASE"] == {"shop"}
    app.up(objects(DATABASE | {"drop_with_data": True}, SCHEMA, EXTENSION))
    app.destroy()
    assert held()["DATABASE"] == set()


def test_a_database_with_only_empty_schemas_and_extensions_is_dropped(app):
    app.up(objects(DATABASE, SCHEMA, EXTENSION, EXTENSION | {"key": "second", "name": "tablefunc"}))
    app.destroy()
    assert held()["DATABASE"] == set()


def test_a_renamed_database_keeps_its_data_and_can_be_retained(app):
    app.up(objects(DATABASE))
    run("CREATE TABLE paid AS SELECT 1 AS id", "shop")
    with pytest.raises(OperationError, match="shop is kept"):
        app.up(objects(DATABASE | {"name": "store"}))
    app.up(objects(DATABASE | {"retain": True}))
    app.destroy()
    assert held()["DATABASE"] == {"shop"}
    assert run("SELECT id FROM paid", "shop") == {1}


def test_a_schema_with_tables_and_an_extension_in_use_are_kept(app):
    app.up(objects(DATABASE, SCHEMA, EXTENSION))
    run("CREATE TABLE orders.paid AS SELECT 'Ab'::citext AS who", "shop")
    with pytest.raises(OperationError, match=r"orders is kept.*orders\.paid") as failed:
        app.up(objects(DATABASE, EXTENSION))
    assert "CASCADE" not in str(failed.value)
    with pytest.raises(OperationError, match=r"citext is kept.*orders\.paid"):
        app.up(objects(DATABASE, SCHEMA))
    assert run("SELECT who::text FROM orders.paid", "shop") == {"Ab"}


def test_a_role_that_owns_a_table_is_kept(app):
    app.up(objects(DATABASE, step("Role", name="app")))
    run("CREATE TABLE paid (id int); ALTER TABLE paid OWNER TO app", "shop")
    with pytest.raises(OperationError, match=r"app is kept.*database shop.*REASSIGN OWNED"):
        app.up(objects(DATABASE))
    assert run("SELECT tableowner FROM pg_tables WHERE tablename = 'paid'", "shop") == {"app"}


@pytest.mark.parametrize("left", [(), (DATABASE, SCHEMA), (DATABASE, EXTENSION)])
def test_the_resource_option_protects_what_holds_data(app, left):
    app.protect = True
    app.up(objects(DATABASE, SCHEMA, EXTENSION))
    with pytest.raises(OperationError, match="protected"):
        app.preview(objects(*left))


def test_a_database_that_someone_made_in_place_of_ours_is_left_alone(app):
    app.up(objects(DATABASE | {"drop_with_data": True}))
    run("DROP DATABASE shop")
    run("CREATE DATABASE shop OWNER admin")
    app.destroy()
    assert held()["DATABASE"] == {"shop"}


def test_a_database_that_cannot_get_its_name_leaves_nothing(app, monkeypatch):
    def mark(ctx):
        if "shop" not in held()["DATABASE"]:
            run("CREATE DATABASE shop")  # someone else is faster
        return real_mark(ctx)

    real_mark = _database.mark
    monkeypatch.setattr(_database, "mark", mark)
    with pytest.raises(OperationError, match="already exists"):
        app.up(objects(DATABASE))
    assert held()["DATABASE"] == {"shop"}


@pytest.mark.parametrize("then", ["same run", "up", "destroy"])
def test_a_session_that_breaks_between_a_database_and_its_name_leaves_nothing(app, monkeypatch, then):
    def mark(ctx):
        monkeypatch.setattr(_database, "mark", real_mark)
        run("SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE application_name = 'pulumi-saga'")
        return real_mark(ctx)

    real_mark = _database.mark
    monkeypatch.setattr(_database, "mark", mark)
    if then != "same run":
        app.kill_at("do", "database", after=True)
        with pytest.raises(KilledError):
            app.up(objects(DATABASE))
        assert [name[:12] for name in held()["DATABASE"]] == ["pulumi_saga_"]
    if then != "destroy":
        app.up(objects(DATABASE))
        assert held()["DATABASE"] == {"shop"}
    app.destroy()
    assert held()["DATABASE"] == set()


def test_nobodys_session_is_ended_to_drop_a_database(app):
    app.up(objects(DATABASE))
    app.timeout = 1
    with psycopg.connect(dbname="shop") as session:
        with pytest.raises(OperationError):
            app.destroy()
        assert session.execute("SELECT 1").fetchone() == (1,)
