"""The listings of grants and of members."""

from typing import Any

import pytest

from postgres_composites import managed_admin, memberships
from postgres_example import run
from pulumi_saga import Arg, Args, Composite, ListArg, arg
from pulumi_saga.testing import Harness, OperationError, sweep
from pulumi_saga_postgres import Grant, Grants, Members, Membership, Postgres


class AccessArgs(Args):
    on: Arg[dict[str, Any]] = arg(default={})
    privileges: ListArg[str] = arg(default=[])
    only: Arg[str | None] = arg(default=None)
    server: Arg[Postgres] = arg(default=Postgres())


class Access(Composite[AccessArgs]):
    @classmethod
    def steps(cls, saga, args):
        grants = {each: Grant(role="app", privilege=each, database="shop", **args.on) for each in args.privileges}
        saga.each("grant", grants, prune=Grants(database="shop", role=args.only, **args.on))
        saga.each("member", {"app": Membership(role="staff", member="app")}, prune=Members(role="staff"))


@pytest.fixture
def access(request):
    config = managed_admin(request)
    run("SET ROLE admin; CREATE ROLE app; CREATE ROLE intern; CREATE ROLE staff")
    run("CREATE DATABASE shop OWNER admin")
    run("SET ROLE admin; CREATE TABLE paid (id int); CREATE SEQUENCE number", "shop")
    return Harness(Access, config=config)


def acls():
    query = """
        SELECT concat('database ', unnest(datacl)) FROM pg_database WHERE datname = 'shop'
        UNION SELECT concat('schema ', unnest(nspacl)) FROM pg_namespace WHERE nspname = 'public'
        UNION SELECT concat(relname, ' ', unnest(relacl)) FROM pg_class WHERE oid >= 16384
    """
    return run(query, "shop")


def prune(access, **args):
    access.refresh()
    access.up(args)
    access.refresh()
    assert not access.preview(args)


@pytest.mark.parametrize(
    ("on", "privilege", "target"),
    [
        ({}, "CONNECT", "DATABASE shop"),
        ({"schema": "public"}, "USAGE", "SCHEMA public"),
        ({"schema": "public", "table": "paid"}, "SELECT", "paid"),
        ({"schema": "public", "table": "number"}, "USAGE", "number"),
    ],
)
def test_only_what_was_added_to_that_object_goes(access, on, privilege, target):
    run("GRANT SELECT (id) ON paid TO staff; CREATE TABLE other (); GRANT SELECT ON other TO intern", "shop")
    access.up(on=on, privileges=[privilege])
    before = acls()
    run(f"GRANT ALL ON {target} TO app, public; GRANT ALL ON {target} TO intern WITH GRANT OPTION", "shop")
    assert acls() != before
    prune(access, on=on, privileges=[privilege])
    assert acls() == before


def test_a_listing_of_one_role_leaves_the_others(access):
    access.up(only="app")
    run("GRANT CREATE ON DATABASE shop TO app, intern")
    prune(access, only="app")
    assert {each for each in acls() if "=C/" in each} == {"database intern=C/admin"}


def test_members_go_except_the_connections_user(access):
    access.up()
    run("SET ROLE admin; GRANT staff TO admin; GRANT staff TO intern WITH ADMIN OPTION")
    prune(access)
    assert memberships() == {"app in staff", "admin in staff"}


def test_a_listing_that_fails_is_an_error(access):
    access.up(on={"schema": "public"})
    run("REVOKE CONNECT ON DATABASE shop FROM public, admin")
    with pytest.raises(OperationError, match="permission denied for database"):
        access.refresh()


class Borrowed(Composite[AccessArgs]):
    @classmethod
    def steps(cls, saga, args):
        grants = {each: Grant(role="app", privilege=each, database="shop") for each in args.privileges}
        with saga.temporary("access", Membership(role="staff")) as inside:
            inside.each("grant", grants, prune=Grants(database="shop"))


def test_the_sweep_of_pruned_grants_through_a_temporary_membership(access):
    run("ALTER DATABASE shop OWNER TO staff; GRANT CONNECT ON DATABASE shop TO staff")
    series = [{"privileges": ["CONNECT"]}, {"privileges": ["CREATE"]}]
    sweep(Borrowed, series, lambda: acls() | memberships(), config=access.config, pairs=5)
