"""One function for each situation in tests/formats/reports.txt. Its docstring is the title, and it ends by failing."""

import contextlib
import functools
import subprocess
from unittest import mock

from estate import Put, Site
from lasting import Gate, Guarded, Token
from pulumi_saga import RefusedError, TransientError, UncertainError
from pulumi_saga._ledger.stack import Stack
from pulumi_saga._runner.host import Host
from pulumi_saga.testing import Harness, OperationError, _harness
from world import Script, Thing, Things, things, world

SITUATIONS = []


def situation(function):
    SITUATIONS.append(function)
    return function


def deployed(*items):
    resource = Harness(Things, name="site")
    resource.up(things(*items))
    return resource


def scripted(body, **options):
    Script.body = body
    return Harness(Script, name="site", **options)


def stuck(resource, *items):
    """An `up` that fails at `user`, and cannot undo `queue`."""
    world.fail("do", "user", RefusedError("the name is reserved"))
    world.fail("undo", "queue", RefusedError("the queue is locked"))
    with contextlib.suppress(OperationError):
        resource.up(things(*items))
    return resource


@situation
def create_refused():
    """A create is refused, and rolled back."""
    world.fail("do", "user", RefusedError("the name is reserved"))
    deployed("bucket", "queue", "user")


@situation
def first_step_unreachable():
    """The first step cannot reach its server."""
    world.fail("do", "bucket", *[TransientError("Connection refused") for _ in range(6)])
    deployed("bucket")


@situation
def bug_in_a_hook():
    """A hook has a bug, after its call took effect."""
    world.fail("do", "queue", KeyError("arn"), after=True)
    deployed("bucket", "queue")


@situation
def program_fails():
    """A program that a hook runs fails."""
    world.fail("do", "queue", subprocess.CalledProcessError(2, "mkqueue", stderr="reading config\nno region\n"))
    deployed("bucket", "queue")


@situation
def update_refused():
    """An update lacks a permission, and is rolled back."""
    resource = deployed("bucket=1", "queue=1")
    world.fail("update", "queue", RefusedError("AccessDenied: sqs:SetQueueAttributes"))
    resource.up(things("bucket=2", "queue=2"))


@situation
def update_of_what_is_gone():
    """An update finds that its object was deleted by hand."""
    resource = deployed("queue=1")
    world.fail("update", "queue", RefusedError("404 Not Found"))
    resource.up(things("queue=2"))


@situation
def conflict():
    """The name is taken by someone else's object."""
    world.add("queue", mark="theirs")
    deployed("bucket", "queue")


@situation
def in_doubt():
    """A reply is lost, and the step cannot look its object up."""
    world.fail("do", "queue", UncertainError("the read timed out"), after=True)
    deployed("bucket", {"name": "queue", "kind": "Bare"})


@situation
def stuck_rollback():
    """An undo fails, so the rollback stops."""
    world.fail("do", "user", RefusedError("the name is reserved"))
    world.fail("undo", "queue", RefusedError("the queue is locked"))
    deployed("bucket", "queue", "user")


@situation
def stuck_rollback_repaired():
    """The next run fails too, and finishes the stuck rollback."""
    resource = stuck(deployed("bucket"), "bucket", "queue", "user")
    world.fail("do", "user", RefusedError("the name is reserved"))
    resource.up(things("bucket", "queue", "user"))


@situation
def failure_after_the_repair():
    """A third run fails, after that repair."""
    resource = stuck(deployed("bucket"), "bucket", "queue", "user")
    world.fail("do", "user", RefusedError("the name is reserved"))
    with contextlib.suppress(OperationError):
        resource.up(things("bucket", "queue", "user"))
    world.fail("do", "user", RefusedError("the name is reserved"))
    resource.up(things("bucket", "queue", "user"))


@situation
def after_commit():
    """A step fails after `saga.commit()`."""
    world.fail("do", "user", RefusedError("the name is reserved"))
    deployed({"name": "bucket", "commit": True}, "user")


@situation
def failure_after_a_commit():
    """The next run fails too, and what was committed stays."""
    resource, items = Harness(Things, name="site"), ({"name": "bucket", "commit": True}, "user")
    world.fail("do", "user", RefusedError("the name is reserved"))
    with contextlib.suppress(OperationError):
        resource.up(things(*items))
    world.fail("do", "user", RefusedError("the name is reserved"))
    resource.up(things("bucket", "queue", "user"))


@situation
def cleanup_fails():
    """The object of a step that was taken out of the program cannot be deleted."""
    resource = deployed("bucket", "queue")
    world.fail("undo", "queue", RefusedError("the queue is still in use"))
    resource.up(things("bucket"))


@situation
def deleted_first():
    """A step with `delete_first` is replaced, and a later step fails."""
    resource = deployed({"name": "disk", "value": "1", "kind": "Rigid"})
    world.fail("do", "user", RefusedError("the name is reserved"))
    resource.up(things({"name": "disk", "value": "2", "kind": "Rigid"}, "user"))


@situation
def replacement_fails():
    """Pulumi replaces the resource, and the new one cannot be created."""
    resource = Harness(Things, name="site")
    resource._shared_stack = Stack()  # the delete and the create are one command's
    resource.up(things("bucket"))
    resource.destroy()
    world.fail("do", "user", RefusedError("the name is reserved"))
    resource.up(things("bucket", "user"))


@situation
def adoption_rolled_back():
    """An object is adopted, and a later step fails."""
    world.add("bucket", "theirs", mark="theirs")
    world.fail("do", "user", RefusedError("the name is reserved"))
    deployed({"name": "bucket", "value": "ours", "adopt": True}, "user")


@situation
def protected():
    """A rename would delete a protected object."""
    resource = scripted(lambda saga: saga.step("db", Thing(name="orders"), protect=True))
    resource.up()
    Script.body = lambda saga: saga.step("db", Thing(name="invoices"), protect=True)
    resource.preview()


@situation
def wrong_argument():
    """A preview finds an argument of the wrong type."""
    scripted(lambda saga: saga.step("queue", Thing(name=7))).preview()


@situation
def duplicate_key():
    """A preview finds two steps with one key."""
    scripted(lambda saga: [saga.step("queue", Thing(name=name)) for name in "ab"]).preview()


@situation
def bug_in_steps():
    """A preview meets a bug in `steps`."""

    def steps(saga):
        raise IndexError("no such zone")

    scripted(steps).preview()


@situation
def other_server():
    """A connection now leads to another server."""
    Site.body = lambda saga: saga.step("db", Put(name="orders", on="first"))
    resource = Harness(Site, name="site")
    resource.up()
    resource.up(first={"host": "three"})


@situation
def temporary_left_open():
    """A temporary step cannot be undone."""

    def steps(saga):
        with saga.temporary("gate", Gate(name="gate")) as inside:
            inside.step("user", Guarded(name="user"))

    world.fail("undo", "gate", *[RefusedError("the rule is locked") for _ in range(5)])
    scripted(steps).up()


@situation
def renewal_fails():
    """A token that is due for renewal cannot be issued."""
    resource = scripted(lambda saga: saga.step("token", Token()))
    resource.up()
    resource.advance(31 * 24 * 3600)
    world.fail("do", "token", RefusedError("the token quota is exceeded"))
    resource.up()


@situation
def deadline():
    """The resource's timeout runs out."""
    world.fail("do", "queue", *[TransientError("busy", retry_after=600) for _ in range(6)])
    Harness(Things, name="site", timeout=60).up(things("bucket", "queue"))


@situation
def cancelled():
    """Someone presses Ctrl-C."""
    with mock.patch.object(_harness, "Host", functools.partial(Host, cancelled=lambda: bool(world.objects))):
        deployed("bucket", "queue")


@situation
def refresh_with_old_credentials():
    """A refresh uses a credential that has been rotated."""
    resource = deployed("bucket")
    world.fail("read", "bucket", RefusedError("401 Unauthorized"))
    resource.refresh()


@situation
def delete_with_old_credentials():
    """A destroy uses a credential that has been rotated."""
    resource = deployed("bucket", "queue")
    world.fail("undo", "queue", RefusedError("401 Unauthorized"))
    resource.destroy()


@situation
def delete_refused():
    """A destroy stops halfway."""
    resource = deployed("bucket", "queue")
    world.fail("undo", "bucket", RefusedError("BucketNotEmpty"))
    resource.destroy()
