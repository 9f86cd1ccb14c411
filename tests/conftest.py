import os

import pytest
from hypothesis import HealthCheck, Phase, settings

from pulumi_saga._codec import secrets
from tools.stack import Stack

LONG = (
    "tests/engine/test_kills.py",
    "tests/languages/",
    "tests/postgres/test_rotating_login.py",
    "tests/releases/",
)

settings.register_profile(
    "seeded",
    phases=[Phase.explicit, Phase.generate],
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def isolated(monkeypatch, tmp_path):
    """Keeps every test away from the credentials, logins and journal of whoever runs it."""
    # Known secrets last as long as the process, and one test's password may be a word in another's message.
    monkeypatch.setattr(secrets, "_real_process", secrets._Process())
    for name in os.environ:
        if name.startswith(("AWS_", "FASTLY_", "GITHUB_", "PULUMI_")):
            monkeypatch.delenv(name)
    for name, value in {
        "AWS_ACCESS_KEY_ID": "testing",
        "AWS_SECRET_ACCESS_KEY": "testing",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "PULUMI_HOME": str(tmp_path / "pulumi-home"),
        "XDG_STATE_HOME": str(tmp_path / "state"),
    }.items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def stack(tmp_path):
    """An empty project with a stack `dev` on the real engine."""
    stack = Stack(tmp_path / "stack")
    yield stack
    stack.close()


def pytest_addoption(parser):
    parser.addoption("--part", choices=["usual", "long"], help="The tests of `make test`, or of `make test-long`.")


def is_long(item):
    """The providers' sweeps, the kill matrices, other languages and releases, and the contract suite's second host."""
    is_of_a_provider = item.path.parent.name != "core"
    is_a_sweep = "sweep" in item.nodeid or "survives_every_fault" in item.nodeid
    on_the_plugin = hasattr(item, "callspec") and item.callspec.params.get("host") == "plugin"
    return on_the_plugin or item.nodeid.startswith(LONG) or (is_of_a_provider and is_a_sweep)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    for item in items:
        if "stack" in item.fixturenames:
            item.add_marker("engine")
    if part := config.getoption("part"):
        others = [item for item in items if is_long(item) != (part == "long")]
        config.hook.pytest_deselected(items=others)
        items[:] = [item for item in items if is_long(item) == (part == "long")]
