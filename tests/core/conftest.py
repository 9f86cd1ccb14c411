import pytest

from pulumi_saga.testing import Harness
from world import Script, world


@pytest.fixture(autouse=True)
def empty_world():
    world.reset()


@pytest.fixture
def script():
    """A harness whose `run(body)` is an `up` with that function as `steps`."""

    class Scripted(Harness):
        def run(self, body):
            Script.body = body
            return self.up()

        def plan(self, body):
            Script.body = body
            self.preview()
            return "\n".join(self.messages)

    return Scripted(Script)
