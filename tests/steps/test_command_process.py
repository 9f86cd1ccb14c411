"""What the program of a `Command` is given, what is shown of it, and how it is ended."""

import functools
import os
import signal
import sys
from pathlib import Path

import pulumi
import pytest

from command_composites import Login, is_running, sh
from pulumi_saga import Args, Composite
from pulumi_saga._runner.host import Host
from pulumi_saga.steps import Command, _process
from pulumi_saga.testing import Harness, KilledError, OperationError, _harness
from servers import wait_until

HANGS = "echo waiting for the lock >&2; sleep 600 & echo $$ $! > ids.new; mv ids.new ids; wait"


def command(arguments, **fields):
    return Command(name="a", on_create=arguments, on_delete=["true"], **fields)


def python(code):
    return [sys.executable, "-c", f"import sys; {code}"]


def wait_for_the_end():
    ids = Path("ids").read_text().split()
    assert len(ids) == 2
    wait_until(lambda: not any(map(is_running, ids)), 30)


def test_it_inherits_the_environment_without_pulumis_own(resource, monkeypatch):
    for name in "PULUMI_CONFIG", "PULUMI_CONFIG_PASSPHRASE", "PULUMI_ACCESS_TOKEN", "PULUMI_SAGA_JOURNAL_KEY", "KEPT":
        monkeypatch.setenv(name, "dummy")
    step = command(["env"], env={"PULUMI_STACK": "given"}, credentials={"TOKEN": "dummy-token"})
    lines = resource.run(a=step)["a"].splitlines()
    assert {"KEPT=dummy", "TOKEN=dummy-token"} <= set(lines)
    ours = sorted(line.partition("=")[0] for line in lines if line.startswith("PULUMI_"))
    assert ours == ["PULUMI_SAGA_IDEMPOTENCY_KEY", "PULUMI_STACK"]


def test_it_has_neither_our_input_nor_a_terminal(resource):
    code = "import os; print(os.fstat(0).st_ino, os.getsid(0) == os.getpid(), repr(sys.stdin.read()))"
    inode, *rest = resource.run(a=command(python(code)))["a"].split()
    assert int(inode) != os.fstat(0).st_ino
    assert rest == ["True", "''"]


@pytest.mark.parametrize(("arguments", "result"), [(["cat"], "é" * 400_000), (["true"], "")], ids=["read", "unread"])
def test_large_input_does_not_block(resource, arguments, result):
    assert resource.run(a=command(arguments, input="é" * 400_000))["a"] == result


def test_bytes_go_in_as_they_are_and_what_is_no_text_is_named(resource):
    assert resource.run(a=command(["tee", "copy"], input=b"a\xff\0"))["a"] == "a\ufffd\0"
    assert Path("copy").read_bytes() == b"a\xff\0"
    assert "not UTF-8" in "".join(resource.messages)


def test_a_result_has_a_limit(resource):
    assert "more than 1 MiB" in resource.fails(a=command(python("print('x' * 2**20)")))
    assert len(resource.run(a=command(python("print('x' * (2**20 - 1))")))["a"]) == 2**20 - 1


def test_the_report_has_the_end_of_standard_error_without_secrets(resource):
    script = 'seq 500000 >&2; printf "\\033[2Jbad token %s\\n" "$TOKEN" >&2; exit 1'
    report = resource.fails(a=command(sh(script), credentials={"TOKEN": "dummy-token"}))
    assert "500000\n  | \\x1b[2Jbad token [secret]" in report
    assert "dummy-token" not in report
    assert len(report) < 7000


def test_a_secret_output_is_hidden_when_the_program_fails(resource):
    script = 'token=$(echo DUMMY-TOKEN | tr A-Z a-z); echo $token; echo "cannot store $token" >&2; exit 1'
    assert "cannot store [secret]" in resource.fails(a=command(sh(script), secret_output=True))


class TokenArgs(Args):
    secret: bool


class Token(Composite[TokenArgs]):
    header: pulumi.Output[str]

    @classmethod
    def steps(cls, saga, args):
        step = Command(
            name="token",
            on_create=["cat", "token"],
            on_delete=sh("cat token >&2; exit 1"),
            secret_output=args.secret,
        )
        return {"header": "Bearer " + saga.step("token", step)}


@pytest.mark.parametrize("series", [[True], [False, True]])
def test_a_secret_output_stays_secret_in_later_runs(here, series):
    Path("token").write_text("dummy-token\n")
    token = Harness(Token)
    for secret in series:
        assert token.up(secret=secret) == {"header": "Bearer dummy-token"}
        assert token.secret_outputs == ({"header"} if secret else set())
    with pytest.raises(OperationError, match=r"Standard error: \[secret\]"):
        token.destroy()


def test_a_secret_among_the_arguments_is_warned_of(resource):
    step = command(["true", "--token=dummy-token"], credentials={"TOKEN": "dummy-token"})
    assert "dummy-token" not in resource.plan(a=step)
    resource.run(a=step)
    assert "list of processes" in "".join(resource.messages)


@pytest.mark.parametrize("prefix", ["", "trap '' TERM; "], ids=["obeys", "ignores SIGTERM"])
def test_the_timeout_ends_the_program_and_its_children(resource, monkeypatch, prefix):
    monkeypatch.setattr(_process, "GRACE", 0.2)
    report = resource.fails(a=command(sh(prefix + HANGS), timeout=2))
    assert "timeout of 2 seconds. Standard error: waiting for the lock" in report
    assert "In doubt" in report
    wait_for_the_end()


def test_the_deadline_ends_them(resource):
    resource.timeout = 2
    report = resource.fails(a=command(sh(HANGS)))
    assert "custom_timeouts, now 2 seconds. Standard error: waiting for the lock" in report
    wait_for_the_end()


def test_a_cancel_ends_them_and_rolls_back(resource, monkeypatch):
    monkeypatch.setattr(_harness, "Host", functools.partial(Host, cancelled=Path("ids").exists))
    step = Command(
        name="a",
        on_create=sh(f"trap 'touch tidied' TERM; touch a; {HANGS}"),
        on_delete=["rm", "a"],
        on_find=["test", "-e", "a"],
        absent_code=1,
    )
    assert "CancelError" in resource.fails(a=step)
    wait_for_the_end()
    assert sorted(os.listdir()) == ["ids", "tidied"]


def test_the_engines_death_ends_them(resource, monkeypatch):
    monkeypatch.setattr(_harness, "Host", lambda **host: Host(**host | {"alive": lambda: not Path("ids").exists()}))
    with pytest.raises(KilledError):
        resource.run(a=command(sh(HANGS)))
    wait_for_the_end()


def test_a_program_that_fails_takes_its_children_along(resource):
    resource.fails(a=command(sh("sleep 600 & echo $$ $! > ids; exit 1")))
    wait_for_the_end()


def test_a_program_that_succeeds_may_leave_a_server(resource):
    server = int(resource.run(a=command(sh("sleep 600 & echo $!")))["a"])
    assert is_running(server)
    os.kill(server, signal.SIGKILL)


def test_arguments_that_are_not_known_yet_can_be_previewed(here):
    login = Harness(Login)
    assert login.preview(folder=pulumi.UNKNOWN, length=pulumi.UNKNOWN, rotate_after=pulumi.UNKNOWN)
    assert "deliver" in "".join(login.messages)
    assert os.listdir() == []
