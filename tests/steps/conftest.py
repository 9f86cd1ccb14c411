import pytest

from pulumi_saga.testing import Harness, OperationError
from world import Script


@pytest.fixture
def here(tmp_path, monkeypatch):
    """An empty working folder."""
    folder = tmp_path / "remote"
    folder.mkdir()
    monkeypatch.chdir(folder)
    return folder


class Resource(Harness):
    """Its methods take the steps by key."""

    def run(self, **steps):
        self._declare(steps)
        self.up()
        return self.results

    def fails(self, **steps):
        with pytest.raises(OperationError) as caught:
            self.run(**steps)
        return str(caught.value)

    def plan(self, **steps):
        self._declare(steps)
        self.preview()
        return "\n".join(self.messages)

    def _declare(self, steps):
        self.results = {}

        def body(saga):
            for key, step in steps.items():
                self.results[key] = saga.step(key, step)

        Script.body = body


@pytest.fixture
def resource(here):
    return Resource(Script)
