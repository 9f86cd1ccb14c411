"""A generated secret that a command delivers, with real processes on both sides."""

import json
import os
import signal
from pathlib import Path

import pytest

import command_composites
from command_composites import is_running
from servers import wait_until

pytestmark = pytest.mark.usefixtures("host")


@pytest.fixture
def remote(stack):
    stack.copy(Path(command_composites.__file__))
    folder = stack.root / "remote"
    folder.mkdir()
    return folder


def write_program(stack, version):
    stack.write(
        "__main__.py",
        "import pulumi\nfrom command_composites import Login\n"
        f"pulumi.export('password', Login('r', folder='../remote', version={version}).password)",
    )


def test_a_failed_delivery_is_reported_without_the_secret_and_rolled_back(stack, remote):
    write_program(stack, 1)
    runs = [stack.up()]
    password = (remote / "password").read_text()
    assert stack.outputs() == {"password": password}

    write_program(stack, 2)
    (remote / "refuse").touch()
    runs.append(stack.up(ok=False))
    assert "Standard error: too weak: [secret]" in runs[-1].output
    assert (remote / "password").read_text() == password

    assert not any(password in run.output + json.dumps(run.events) for run in runs)
    stored = [file for folder in (stack.backend, stack.journal) for file in folder.rglob("*") if file.is_file()]
    assert not any(password.encode() in file.read_bytes() for file in stored)
    stack.destroy()
    assert os.listdir(remote) == []


@pytest.mark.parametrize("victim", ["host", "engine"])
def test_a_kill_ends_the_command_and_the_next_run_has_the_secret_that_it_delivered(stack, remote, victim):
    write_program(stack, 1)
    (remote / "hold").touch()
    engine = stack.start("pulumi", "up", "--yes", "--skip-preview")
    wait_until((remote / "ids").exists)
    provider, *command = map(int, (remote / "ids").read_text().split())
    os.kill(provider if victim == "host" else engine.pid, signal.SIGKILL)
    wait_until(lambda: not any(map(is_running, command)), 60)
    assert stack.finish(engine).code != 0
    if victim == "engine":
        stack.pulumi("cancel", "--yes")

    password = (remote / "password").read_text()
    (remote / "hold").unlink()
    stack.up()
    assert stack.outputs() == {"password": password}
    assert (remote / "password").read_text() == password
