"""The rotating login, on a real PostgreSQL and a real Vault. The consumer logs in after every call of a hook."""

import concurrent.futures
import contextlib
import hashlib
import importlib
import itertools
import signal
import threading
import types
from datetime import timedelta

import psycopg
import pytest

from postgres_composites import can_log_in, managed_admin, memberships
from postgres_example import run
from postgres_rotation import BEFORE, EXAMPLE, SETTLED, Consumer
from pulumi_saga import RefusedError
from pulumi_saga.testing import Harness, KilledError, OperationError
from servers import wait_until
from vault_server import TOKEN, running_vault

SHOP = {"name": "shop", "readers": ["reports"]}
MONTH = timedelta(days=31)


@pytest.fixture(scope="module")
def vault():
    with running_vault() as url:
        yield url


@pytest.fixture
def consumer(vault):
    consumer = Consumer(vault)
    yield consumer
    consumer.http.delete("/metadata/shop").raise_for_status()
    consumer.http.close()


@pytest.fixture
def config(request, vault):
    run("CREATE ROLE reports")
    return managed_admin(request) | {"vault:address": vault, "vault:token": TOKEN}


@pytest.fixture
def composite(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLE)
    return importlib.import_module("rotating_login").RotatingLogin


class Watched:
    """Has the consumer log in after each call. It can kill a run at a call, and refuse the delivery."""

    def __init__(self, harness, consumer):
        self.harness, self.consumer = harness, consumer
        self.calls, self.problems = [], []
        self.kill_point = self.refusal = None
        harness._intercept = self.intercept

    def intercept(self, bound, hook, call):
        self.calls.append(f"{hook} {bound.key}")
        if self.kill_point == (len(self.calls), "before"):
            self.harness._kill()
        refusal = self.refusal if self.calls[-1] == "update delivery" else None
        try:
            if refusal:
                self.refusal = None
                if refusal == "after it has landed":
                    call()
                    raise RuntimeError("a bug")
                raise RefusedError("Vault is sealed")
            return call()
        finally:
            if problem := self.consumer.problem():
                self.problems.append((self.kill_point, self.calls[-1], problem))
            if self.kill_point == (len(self.calls), "after"):
                self.harness._kill()

    def up(self, kill_point=None, refusal=None):
        self.calls, self.kill_point, self.refusal = [], kill_point, refusal
        try:
            return self.harness.up(SHOP)
        finally:
            self.kill_point = self.refusal = None
            assert self.problems == []

    def destroy(self):
        self.consumer.must_hold_one = False
        self.harness.destroy()
        assert self.problems == []
        assert self.consumer.held() == BEFORE

    def kill_points(self):
        """Around each call of the last run."""
        return list(itertools.product(range(1, len(self.calls) + 1), ("before", "after")))


@pytest.fixture
def app(composite, config, consumer):
    return Watched(Harness(composite, config=config), consumer)


def test_it_rotates_when_it_is_due_and_the_data_stays(app, consumer, server):
    app.up()
    consumer.must_hold_one = True
    consumer.run("CREATE TABLE shop.paid AS SELECT 1 AS id")
    logins = [consumer.login()]
    app.harness.advance(timedelta(days=29))
    assert not app.harness.preview(SHOP)
    for _ in range(3):
        app.harness.advance(MONTH)
        assert app.harness.preview(SHOP)
        outputs = app.up()
        assert "do access" in app.calls
        logins.append(consumer.login())
        assert outputs == {"username": logins[-1]["username"]}
        assert consumer.held() == SETTLED
        assert consumer.run("SELECT id FROM shop.paid") == [(1,)]
    assert [can_log_in(each["username"], each["password"], "shop") for each in logins] == [False, False, False, True]
    assert not [each for each in logins if each["password"] in server[1].read_text()]

    app.up()
    assert app.calls == []
    consumer.must_hold_one = False
    with pytest.raises(OperationError, match="shop is kept"):
        app.harness.destroy()
    assert run("SELECT id FROM shop.paid", "shop") == {1}
    assert "admin in shop" not in memberships()


def test_what_was_granted_by_hand_is_pruned(app, consumer):
    app.up()
    consumer.must_hold_one = True
    run("CREATE ROLE intern; SET ROLE admin; GRANT shop TO intern")
    run("GRANT CREATE ON SCHEMA shop TO reports; GRANT USAGE ON SCHEMA shop TO public", "shop")
    by_hand = consumer.held()
    app.harness.refresh()
    assert app.harness.preview(SHOP)
    plan = "\n".join(app.harness.messages)
    assert all(name in plan for name in ("member=intern", "role=reports, privilege=CREATE", "role=public"))
    assert consumer.held() == by_hand
    app.up()
    assert consumer.held() == SETTLED | {"role intern f f -1"}


def test_the_access_is_needed(app, config):
    app.up()
    with pytest.raises(psycopg.errors.InsufficientPrivilege):
        run("DROP SCHEMA shop", "shop", user="admin", password=config["postgres:password"])


def test_the_consumer_would_notice_a_password_that_changes_in_place(app, monkeypatch):
    monkeypatch.setattr("rotating_login.hashlib", types.SimpleNamespace(sha256=lambda _: hashlib.sha256()))
    app.up()
    app.harness.advance(MONTH)
    app.harness.up(SHOP)
    _, call, problem = app.problems[0]
    assert call == "update login"
    assert "authentication failed" in problem


def test_a_name_with_no_room_for_the_suffix_fails_the_preview(app):
    with pytest.raises(OperationError, match="at most 54 bytes"):
        app.harness.preview(name="x" * 55)


@pytest.mark.parametrize("then", ["up", "destroy"])
def test_a_create_that_is_killed_anywhere(app, consumer, then):
    app.up()
    points = app.kill_points()
    app.destroy()
    for point in points:
        with pytest.raises(KilledError):
            app.up(point)
        if then == "up":
            app.up()
            assert consumer.held() == SETTLED, point
        app.destroy()


@pytest.mark.parametrize("refusal", [None, "before it is sent", "after it has landed"])
def test_a_rotation_that_is_killed_anywhere(app, consumer, refusal):
    app.up()
    consumer.must_hold_one = True
    first = consumer.login()
    app.harness.advance(MONTH)
    with pytest.raises(OperationError, match="as it was") if refusal else contextlib.nullcontext():
        app.up(refusal=refusal)
    assert (consumer.login() == first) == bool(refusal)
    assert consumer.held() == SETTLED

    for point in app.kill_points():
        old = consumer.login()
        app.harness.advance(MONTH)
        with pytest.raises(KilledError):
            app.up(point, refusal)
        app.up()
        assert consumer.held() == SETTLED, point
        assert consumer.login() != old, point


@pytest.mark.parametrize("then", ["a failed up", "refresh", "destroy"])
def test_whatever_follows_a_killed_rotation(app, consumer, then):
    app.up()
    app.harness.advance(MONTH)
    app.up()
    changes = [number for number, call in enumerate(app.calls, 1) if call.startswith(("do", "update", "undo"))]
    for number in changes:
        consumer.must_hold_one = True
        app.harness.advance(MONTH)
        with pytest.raises(KilledError):
            app.up((number, "after"))
        if then == "destroy":
            app.destroy()
        elif then == "refresh":
            app.harness.refresh()
        else:
            with contextlib.suppress(OperationError):  # there is nothing to refuse if the delivery had landed
                app.up(refusal="before it is sent")
        assert "admin in shop" not in memberships(), number
        app.up()
        assert consumer.held() == SETTLED, number


PLUGIN = """
from rotating_login import RotatingLogin
from pulumi_saga.plugin import serve
serve("logins", "1.0.0", [RotatingLogin])
"""
USE = "import pulumi_saga.plugin, rotating_login\npulumi_saga.plugin.use('logins', [rotating_login.RotatingLogin])\n"


@contextlib.contextmanager
def logging_in_all_the_while(consumer):
    done = threading.Event()

    def log_in():
        seen = set()
        while not done.wait(0.05):
            seen.add(consumer.problem())
        return seen

    with concurrent.futures.ThreadPoolExecutor() as pool:
        seen = pool.submit(log_in)
        try:
            yield
        finally:
            done.set()
    assert seen.result() == {None}


def kill_an_up(stack, blocking_statement):
    """Sends SIGKILL to the engine and the provider, once the provider waits for a lock that this statement holds."""
    waiting = "SELECT pid FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND application_name = 'pulumi-saga'"
    with psycopg.connect(dbname="postgres") as blocker:
        blocker.execute(blocking_statement)
        engine = stack.start("pulumi", "up", "--yes", "--skip-preview")
        wait_until(lambda: run(waiting) or engine.poll() is not None)
        stack.close()
        assert engine.returncode == -signal.SIGKILL
        blocker.rollback()


@pytest.mark.parametrize("host", ["dynamic", "plugin"])
def test_on_the_real_engine_with_real_kills(stack, host, variables, config, consumer):
    stack.copy(EXAMPLE)
    stack.pulumi("stack", "select", "--create", "dev")
    if host == "plugin":
        stack.add_plugin("logins", PLUGIN)
        stack.write("__main__.py", USE + (EXAMPLE / "__main__.py").read_text())
    stack.env |= variables | {"PGUSER": "admin", "PGPASSWORD": config["postgres:password"]}
    stack.env |= {"VAULT_ADDR": consumer.url, "VAULT_TOKEN": TOKEN}
    stack.configure("readers", ["reports"])
    stack.configure("days", 1e-6)  # so that every up finds it due
    runs = [stack.up()]
    logins = [consumer.login()]
    consumer.must_hold_one = True

    def up_and_check(*flags):
        runs.append(stack.up(*flags))
        assert consumer.held() == SETTLED
        assert consumer.login() not in logins
        logins.append(consumer.login())

    with logging_in_all_the_while(consumer):
        kill_an_up(stack, "LOCK pg_db_role_setting IN EXCLUSIVE MODE")  # while it makes the new login
        assert consumer.login() == logins[-1]
        assert "admin in shop" in memberships()
        runs.append(stack.run("pulumi-saga", "recover", "--yes"))
        up_and_check()

        kill_an_up(stack, f"ALTER ROLE {logins[-1]['username']} CONNECTION LIMIT 5")  # while it drops the old one
        assert consumer.login() != logins[-1]
        runs.append(stack.run("pulumi-saga", "recover", "--yes"))
        up_and_check()

        run("GRANT CREATE ON SCHEMA shop TO reports", "shop")
        up_and_check("--refresh")

    assert stack.outputs() == {"username": logins[-1]["username"]}
    texts = [*(each.output for each in runs), *(file.read_text() for file in stack.backend.rglob("*.json"))]
    assert not [each for each in logins for text in texts if each["password"] in text]
    stack.destroy()
    assert consumer.held() == BEFORE
