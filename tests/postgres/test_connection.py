"""The shipped connection, and how its failures are classified."""

import socket
import threading

import psycopg
import pytest

from postgres_composites import ADMIN_PASSWORD, Objects, managed_admin, objects, snapshot, step
from postgres_example import held, run
from postgres_server import running_postgres
from pulumi_saga import Arg, Args, Composite, RefusedError, TransientError, UncertainError
from pulumi_saga.testing import Harness, OperationError
from pulumi_saga_postgres import Postgres, Role
from servers import wait_until

SHOP = objects(step("Role", name="app"), step("Database", name="shop"))


@pytest.fixture
def app(request):
    return Harness(Objects, config=managed_admin(request))


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"postgres:password": "not the password"}, "authentication failed"),
        ({"postgres:database": "missing"}, "does not exist"),
        ({"postgres:sslmode": "require"}, "does not support SSL"),
        ({"postgres:host": "127.0.0.1,127.0.0.1"}, "Name one server"),
        ({"postgres:password": f"{ADMIN_PASSWORD}\0more"}, "has a NUL"),
    ],
)
def test_a_wrong_setting_fails_at_once(app, config, message):
    app.config |= config
    with pytest.raises(OperationError, match=message) as failed:
        app.up(SHOP)
    assert app.waited == 0
    assert app.config["postgres:password"] not in str(failed.value)


def test_a_server_that_is_down_is_tried_again(app):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        app.config["postgres:port"] = str(deaf.getsockname()[1])
        with pytest.raises(OperationError, match="Connection refused"):
            app.up(SHOP)
    assert app.waited > 0


def test_the_environment_cannot_lead_the_password_to_another_address(monkeypatch, variables):
    server = Postgres(
        host="127.0.0.1",
        port=int(variables["PGPORT"]),
        user="postgres",
        password=variables["PGPASSWORD"],
        database="postgres",
        sslmode="disable",
        sslrootcert=None,
    )
    with monkeypatch.context() as patch:
        patch.setenv("PGHOSTADDR", "not an address")
        with server.connect() as db:
            assert db.info.hostaddr == "127.0.0.1"


def test_a_session_that_breaks_is_tried_again(app):
    waiting = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE wait_event_type = 'Lock'"
    with psycopg.connect(dbname="postgres") as blocker:
        blocker.execute("CREATE ROLE app")  # uncommitted, so the step's own CREATE ROLE waits
        breaker = threading.Thread(target=lambda: (wait_until(lambda: run(waiting)), blocker.rollback()))
        breaker.start()
        app.up(SHOP)
        breaker.join()
    assert app.waited > 0
    assert held()["ROLE"] == {"admin", "app"}


@pytest.mark.parametrize(
    ("code", "message", "kind"),
    [
        ("40P01", "deadlock", TransientError),
        ("55P03", "lock", TransientError),
        ("53300", "too many", TransientError),
        ("XX000", "tuple concurrently updated", TransientError),
        ("57P01", "shutdown", UncertainError),
        ("40003", "completion unknown", UncertainError),
        ("42501", "permission denied", RefusedError),
        ("25006", "read only", RefusedError),
    ],
)
def test_errors_are_classified_by_their_code(code, message, kind):
    with pytest.raises(psycopg.Error) as raised:
        run(f"DO $$ BEGIN RAISE '{message}' USING ERRCODE = '{code}'; END $$")
    assert type(Role(name="app").classify(raised.value)) is kind


@pytest.mark.parametrize("hides_its_identifier", [False, True])
def test_another_spelling_of_the_server_runs_no_step(app, hides_its_identifier):
    if hides_its_identifier:
        run("REVOKE EXECUTE ON FUNCTION pg_control_system FROM public")
    try:
        app.up(SHOP)
        assert not [message for message in app.messages if "fingerprint" in message]
        oids = run("SELECT oid FROM pg_database")
        app.up(SHOP | {"server": {"host": "localhost"}})
        assert run("SELECT oid FROM pg_database") == oids
        app.destroy()
    finally:
        run("GRANT EXECUTE ON FUNCTION pg_control_system TO public")
    assert held() == {"DATABASE": set(), "ROLE": {"admin"}}


class PairArgs(Args):
    main: Arg[Postgres]
    mirror: Arg[Postgres]
    mirrored: Arg[bool]


class Pair(Composite[PairArgs]):
    @classmethod
    def steps(cls, saga, args):
        saga.step("main", Role(name="app"))
        if args.mirrored:
            saga.step("mirror", Role(name="app", connection="mirror"))


def test_one_name_on_two_servers_is_two_objects():
    with running_postgres() as (other, _):
        pair, servers = Harness(Pair), {"main": {}, "mirror": {"port": int(other["PGPORT"])}}
        mirrored = "SELECT rolname FROM pg_roles WHERE rolname = 'app'"
        pair.up(servers, mirrored=True)
        assert run(mirrored, port=other["PGPORT"]) == {"app"}
        pair.up(servers, mirrored=False)
        assert run(mirrored, port=other["PGPORT"]) == set()
        assert snapshot() == {"role app f f -1"}
