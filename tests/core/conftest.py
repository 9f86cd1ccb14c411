import pytest

from estate import Site, estate
from pulumi_saga.testing import Harness, OperationError
from world import Script, world


@pytest.fixture(autouse=True)
def empty_world():
    world.reset()
    estate.reset()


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


class SiteHarness(Harness):
    """Each method takes a function to use as `steps`, and the arguments."""

    def run(self, body, **args):
        Site.body = body
        self.up(args)

    def deploy(self, body, **args):
        """Its objects then get data, and its calls are forgotten."""
        self.run(body, **args)
        estate.fill()
        estate.calls.clear()

    def fails(self, body, **args):
        with pytest.raises(OperationError) as caught:
            self.run(body, **args)
        return str(caught.value)

    def plan(self, body, **args):
        Site.body = body
        self.preview(args)
        return self.said

    @property
    def said(self):
        return "\n".join(self.messages)


@pytest.fixture
def site():
    return SiteHarness(Site)


@pytest.fixture
def other_site():
    return SiteHarness(Site, name="other")
