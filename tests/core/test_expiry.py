from datetime import UTC, datetime, timedelta

import pulumi
import pytest

from lasting import Token, tokens
from pulumi_saga import Args, Composite, Probe, ProgramError, RefusedError, Step
from pulumi_saga.testing import Harness, KilledError, OperationError, sweep
from world import Script, Thing, world

MONTH = timedelta(days=31)
PAST = datetime(2001, 1, 1, tzinfo=UTC)


def delivered(saga, **fields):
    saga.step("consumer", Thing(name="consumer", value=saga.step("token", Token(**fields)).value))


def test_nothing_happens_before_it_is_due(script):
    script.run(delivered)
    script.advance(timedelta(days=29))
    assert not script.preview()


def test_the_new_one_is_delivered_before_the_old_one_goes(script):
    script.run(delivered)
    (old,) = tokens()
    world.writes()
    script.advance(MONTH)
    assert "+- token: Token" in script.plan(delivered)
    assert "due for renewal since" in script.plan(delivered)
    script.up()
    assert world.writes() == ["do token", "update consumer", "undo token"]
    assert tokens() == [world.values()["consumer"]] != [old]
    assert not script.preview()


def test_a_failure_keeps_the_old_one_working(script):
    script.run(delivered)
    before = world.values()
    script.advance(MONTH)
    world.fail("update", "consumer", KeyError(), after=True)
    with pytest.raises(OperationError, match="everything is as it was"):
        script.up()
    assert world.values() == before
    assert script.preview()


@pytest.mark.parametrize("after", [False, True])
@pytest.mark.parametrize(("hook", "key"), [("do", "token"), ("update", "consumer"), ("undo", "token")])
def test_a_kill_leaves_the_consumer_a_token_and_the_next_run_one_token(script, hook, key, after):
    script.run(delivered)
    (old,) = tokens()
    script.advance(MONTH)
    script.kill_at(hook, key, after=after)
    with pytest.raises(KilledError):
        script.up()
    assert world.values()["consumer"] in tokens()
    script.up()
    assert tokens() == [world.values()["consumer"]] != [old]


def test_a_new_lifetime_counts_at_once_and_renews_only_what_is_due(script):
    script.run(delivered)
    (old,) = tokens()
    script.advance(timedelta(days=10))
    script.run(lambda saga: delivered(saga, days=20))
    assert tokens() == [old]
    script.run(lambda saga: delivered(saga, days=5))
    (new,) = tokens()
    assert new != old
    script.advance(MONTH)
    script.run(lambda saga: delivered(saga, days=None))
    assert tokens() == [new]


class Certificate(Step[datetime]):
    identity = ("name",)
    idempotent = True
    name: str

    def do(self, ctx):
        world.calls.append(f"do {self.name}")
        return ctx.now() + timedelta(days=30)

    def undo(self, ctx, result):
        world.calls.append(f"undo {self.name}")

    def expires(self, result):
        return result


class RigidCertificate(Certificate):
    delete_first = True


class StuckCertificate(Certificate):
    idempotent = False


@pytest.mark.parametrize(("cls", "writes"), [(Certificate, ["do a"]), (RigidCertificate, ["undo a", "do a"])])
def test_an_object_with_a_name_is_renewed_as_it_would_be_changed(script, cls, writes):
    script.run(lambda saga: saga.step("a", cls(name="a")))
    world.writes()
    script.advance(MONTH)
    script.up()
    assert world.writes() == writes
    assert not script.preview()


def test_a_renewal_in_place_is_not_said_to_be_rolled_back(script):
    def body(saga):
        until = saga.step("a", Certificate(name="a"))
        saga.step("consumer", Thing(name="consumer", value=until.isoformat()))

    script.run(body)
    script.advance(MONTH)
    world.fail("update", "consumer", RefusedError())
    with pytest.raises(OperationError, match="a: sent again, which cannot be taken back"):
        script.up()
    world.writes()
    script.up()
    assert world.writes() == ["update consumer"]


class Naive(Thing):
    def expires(self, result):
        return datetime(2001, 1, 1)


class Raises(Thing):
    def expires(self, text):
        return datetime.fromisoformat(text)


class TakesContext(Thing):
    def expires(self, ctx):
        return PAST


class AsField(Thing):
    expires: datetime = PAST


@pytest.mark.parametrize(
    ("cls", "warning"),
    [
        (Naive, "a datetime with a time zone"),
        (Raises, "Raises.expires failed with TypeError"),
        (StuckCertificate, "needs update, `idempotent` or `delete_first`"),
        (TakesContext, None),
        (AsField, None),
    ],
)
def test_a_member_of_another_form_renews_nothing(script, cls, warning):
    script.run(lambda saga: saga.step("a", cls(name="a")))
    script.advance(MONTH)
    assert not script.preview()
    assert [warning in message for message in script.messages] == ([True] if warning else [])


class Stale(Thing):
    def expires(self, result):
        return PAST


def test_a_run_says_when_what_it_made_is_due_already(script):
    script.run(lambda saga: saga.step("a", Stale(name="a")))
    assert script.messages == ["a is due since 2001-01-01 00:00 UTC, so the next `up` renews it."]


def test_an_object_that_is_due_can_be_adopted(script):
    world.add("a", "theirs")
    script.run(lambda saga: saga.step("a", Stale(name="a", value="ours"), adopt=True))
    assert world.values() == {"a": "ours"}


def test_protect_stops_a_renewal_that_deletes(script):
    script.run(lambda saga: saga.step("token", Token(), protect=True))
    before = tokens()
    script.advance(MONTH)
    with pytest.raises(OperationError, match="protected"):
        script.up()
    assert tokens() == before


def test_each_harness_has_its_own_clock_which_only_moves_ahead(script):
    script.advance(3600)
    assert script.now() - Harness(Script).now() > timedelta(minutes=59)
    with pytest.raises(ProgramError, match="only moves ahead"):
        script.advance(-1)


def test_the_sweep_injects_faults_into_a_renewal():
    Script.body = delivered

    def snapshot():
        return [len(tokens()), world.values().get("consumer") in tokens()]

    sweep(Script, [{}], snapshot, reset=world.reset)
    assert sweep(Script, [{}], snapshot, reset=world.reset, only="renewal: kill after undo token") == 2


# Probes that refresh


class Latest(Probe[str]):
    refreshes = True

    def do(self, ctx):
        return world.call("do", "latest", lambda: world.values()["release"])


class Once(Latest):
    refreshes = False


class OnlyAsks(Composite[Args]):
    release: pulumi.Output[str]

    @classmethod
    def steps(cls, saga, args):
        return {"release": saga.step("latest", Latest())}


@pytest.mark.parametrize(("cls", "value"), [(Latest, "2"), (Once, "1")])
def test_a_changed_answer_changes_the_steps_that_use_it(script, cls, value):
    world.add("release", "1")
    script.run(lambda saga: saga.step("a", Thing(name="a", value=saga.step("latest", cls()))))
    world.change("release", "2", None)
    assert not script.preview()
    script.refresh()
    assert ("result: 1 => 2" in "".join(script.messages)) == (cls is Latest)
    script.up()
    assert world.values()["a"] == value
    assert not script.preview()


def test_a_resource_that_only_asks_stays_in_state_and_gets_the_new_output():
    world.add("release", "1")
    harness = Harness(OnlyAsks)
    harness.up()
    world.change("release", "2", None)
    harness.refresh()
    assert harness.exists
    assert harness.up() == {"release": "2"}


def test_a_probe_that_fails_fails_the_refresh_and_no_destroy():
    world.add("release", "1")
    harness = Harness(OnlyAsks)
    harness.up()
    world.remove("release")
    with pytest.raises(OperationError, match="Could not read latest"):
        harness.refresh()
    harness.destroy()
    assert not harness.exists
