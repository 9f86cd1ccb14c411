import pytest

from github_simulator import GitHubSimulator


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture
def github():
    """Two empty repositories: acme/site, with the environment production, and acme/api."""
    simulator = GitHubSimulator()
    yield simulator
    simulator.close()
