"""The four kinds of failure, rollback, and what the user reads."""

import threading
import time

import httpx
import pytest

from pulumi_saga import Found, RefusedError, Retry, Step, TransientError, UncertainError
from pulumi_saga.testing import Harness, OperationError
from world import Bare, Findable, Thing, Things, things, world

SEEN = []


class Keyed(Thing):
    def do(self, ctx):
        SEEN.append(ctx.idempotency_key)
        return super().do(ctx)

    def undo(self, ctx, result):
        SEEN.append(ctx.rolling_back)
        super().undo(ctx, result)


class ShownOnce(Keyed):
    def find(self, ctx):
        return (found := super().find(ctx)) and Found(found.result, lost=True)


class Impatient(Thing):
    retry = Retry(attempts=2)


class Slow(Thing):
    def wait(self, ctx, result):
        SEEN.append(ctx.deadline)
        world.call("wait", self.name, lambda: None)


class WrongResult(Bare):
    def do(self, ctx):
        return [super().do(ctx)]


class ForgetsToReturn(Thing):
    def update(self, ctx, old, result):
        super().update(ctx, old, result)


class WriteOnly(Thing):
    def read(self, ctx, result):
        return (self, result) if self.name in world.objects else None


class Coroutine(Step[None]):
    identity = ()

    def do(self, ctx):
        async def later():
            world.add("later")

        return later()

    def undo(self, ctx, result):
        pass


@pytest.fixture(autouse=True)
def nothing_seen():
    SEEN.clear()


def failure(operation, *args):
    with pytest.raises(OperationError) as caught:
        operation(*args)
    return str(caught.value)


def test_a_failed_create_leaves_nothing():
    resource = Harness(Things)
    world.fail("do", "c", RefusedError("400"))
    failure(resource.up, things("a", "b", "c", "d"))
    assert world.writes() == ["do a", "do b", "do c", "undo b", "undo a"]
    assert not resource.exists


def test_a_failed_update_leaves_the_remote_and_the_state_as_they_were():
    resource = Harness(Things)
    resource.up(things("a=1", "b=1", {"name": "r", "kind": "Rigid"}, {"name": "in", "parent": "r"}))
    before, state = world.snapshot(), resource._state
    world.fail("do", "z", RefusedError("400"))
    failure(resource.up, things({"name": "b", "value": "2", "key": "renamed"}, "new", "z"))
    assert (world.snapshot(), resource._state) == (before, state)
    world.fail("do", "z", RefusedError("400"))
    report = failure(
        resource.up, things({"name": "r", "kind": "Rigid", "value": "2"}, {"name": "in", "parent": "r"}, "z")
    )
    assert world.snapshot() == before
    assert "r: made again" in report
    assert "the original is gone, with its data. Some ids or versions are new" in report
    assert "as it was" not in report
    assert resource.up(things("a=1", "b=1", {"name": "r", "kind": "Rigid"}))["ids"]["r"] == world.objects["r"]["id"]


def test_the_report_reads_from_cause_to_remedy():
    def bug():
        try:
            {}["missing"]
        except KeyError as error:
            raise IndexError("no\nsuch item") from error

    world.fail("do", "c", bug, after=True)
    world.fail("undo", "b", RefusedError("b is in use"))
    report = failure(Harness(Things).up, things("a", "b", "c"))
    assert report.startswith("Could not create c: IndexError: no such item\n")
    parts = [
        "KeyError: 'missing'",
        "direct cause",
        "IndexError: no\nsuch item",
        "Could not roll back b: RefusedError: b is in use",
    ]
    parts += [
        "Rollback:\n  c: undone\n  b: FAILED\n  a: not undone",
        "Still exists:\n  a: Thing(name='a') = 1\n  b: Thing(name='b') = 2",
    ]
    parts += [
        "rollback is unfinished",
        "fix belongs in the program",
        "`pulumi up` to finish the job or `pulumi destroy`",
    ]
    positions = [report.index(part) for part in parts]
    assert positions == sorted(positions)
    assert report.count("KeyError: 'missing'") == 1


@pytest.mark.parametrize("kind", [KeyError, TransientError])
def test_a_traceback_starts_at_the_hook(kind):
    world.fail("do", "a", *[kind() for _ in range(6)])
    assert failure(Harness(Things).up, things("a")).splitlines()[3].endswith(", in do")


def test_a_stuck_rollback_lists_the_changes_that_it_left():
    resource = Harness(Things)
    resource.up(things("a=1", "same"))
    world.fail("do", "c", RefusedError())
    world.fail("undo", "b", RefusedError())
    report = failure(resource.up, things("a=2", "same", "b", "c"))
    assert "Rollback:\n  b: FAILED\n  a: not restored (value)\n\n" in report


def test_the_report_has_the_body_of_an_http_error():
    reply = httpx.Response(422, json={"error": "no such role"}, request=httpx.Request("PUT", "http://127.0.0.1/a"))
    world.fail("do", "a", reply.raise_for_status)
    first = failure(Harness(Things).up, things("a")).splitlines()[0]
    assert first.endswith("""for url 'http://127.0.0.1/a' Reply: {"error":"no such role"}""")


def test_an_update_of_what_was_deleted_by_hand_points_to_refresh():
    resource = Harness(Things)
    resource.up(things("a=1"))
    world.fail("update", "a", RefusedError("404 Not Found"))
    assert "Next: run `pulumi refresh`" in failure(resource.up, things("a=2"))


def test_a_transient_failure_is_retried_after_the_wait_it_asks_for():
    resource = Harness(Things)
    world.fail("do", "a", TransientError(retry_after=40), ConnectionRefusedError())
    resource.up(things("a"))
    assert world.calls == ["find a", "do a", "do a", "do a"]
    assert 40 < resource.waited < 45


def test_retries_are_bounded(script):
    world.fail("do", "a", *[TransientError("busy")] * 5)
    assert "TransientError: busy" in failure(script.run, lambda saga: saga.step("a", Impatient(name="a")))
    assert world.writes() == ["do a", "do a"]


@pytest.mark.parametrize(("after", "calls"), [(True, ["do a", "find a"]), (False, ["do a", "find a", "do a"])])
def test_an_uncertain_failure_looks_before_it_resends(after, calls):
    world.fail("do", "a", TimeoutError(), after=after)
    assert Harness(Things).up(things("a")) == {"ids": {"a": 1}}
    assert world.calls[1:] == calls


def test_a_conflict_with_our_own_late_request_is_not_a_refusal(script):
    world.fail("do", "a", TimeoutError(), lambda: world.add("a", mark=SEEN[0]))
    script.run(lambda saga: saga.step("a", Keyed(name="a")))
    script.destroy()
    assert world.objects == {}


def test_a_stranger_who_wins_the_race_is_left_alone():
    def race():
        world.add("a", "theirs")
        raise TimeoutError

    world.fail("do", "a", race)
    assert "already exists" in failure(Harness(Things).up, things("a"))
    assert world.values() == {"a": "theirs"}


def test_an_object_whose_secret_was_lost_is_made_again_with_a_new_key(script):
    world.fail("do", "a", UncertainError(), after=True)
    script.run(lambda saga: saga.step("a", ShownOnce(name="a")))
    assert world.writes() == ["do a", "undo a", "do a"]
    assert SEEN[0] != SEEN[2]


def test_the_idempotency_key_lasts_through_retries_and_is_new_after_a_rollback(script):
    def body(saga):
        saga.step("a", Keyed(name="a"))
        saga.step("b", Thing(name="b"))

    world.fail("do", "a", TransientError())
    world.fail("do", "b", RefusedError())
    failure(script.run, body)
    script.run(body)
    script.destroy()
    first, retried, rolling_back, fresh, deleting = SEEN
    assert first == retried != fresh
    assert (rolling_back, deleting) == (True, False)


@pytest.mark.parametrize("error", [KeyError("bug"), SystemExit(3), KeyboardInterrupt()])
def test_a_bug_after_the_call_is_not_retried_and_its_object_is_undone(error):
    world.fail("do", "b", error, after=True)
    assert type(error).__name__ in failure(Harness(Things).up, things("a", "b"))
    assert world.writes() == ["do a", "do b", "undo b", "undo a"]


def test_a_step_in_doubt_is_named_never_resent_and_does_not_block_the_next_run():
    resource = Harness(Things)
    world.fail("do", "b", TimeoutError())
    report = failure(resource.up, things("a", {"name": "b", "kind": "Bare"}))
    assert "may exist" in report
    assert "look for Bare(name='b')" in report
    assert world.writes() == ["do a", "do b", "undo a"]
    resource.up(things("a", {"name": "b", "kind": "Bare"}))


def test_a_lasting_bug_in_an_idempotent_step_is_a_doubt_and_the_rest_rolls_back():
    world.fail("do", "p", KeyError(), KeyError())
    assert "In doubt" in failure(Harness(Things).up, things("a", {"name": "p", "kind": "Put"}))
    assert world.objects == {}


def test_an_update_that_read_cannot_see_is_still_taken_back(script):
    script.run(lambda saga: saga.step("a", WriteOnly(name="a", value="old")))
    world.fail("update", "a", KeyError(), after=True)
    failure(script.run, lambda saga: saga.step("a", WriteOnly(name="a", value="new")))
    assert world.values() == {"a": "old"}


def test_a_bad_result_rolls_back(script):
    assert "the result of a" in failure(script.run, lambda saga: saga.step("a", WrongResult(name="a")))
    assert world.objects == {}
    script.run(lambda saga: saga.step("a", ForgetsToReturn(name="a", value="old")))
    report = failure(script.run, lambda saga: saga.step("a", ForgetsToReturn(name="a", value="new")))
    assert "everything is as it was" in report
    assert world.values() == {"a": "old"}


def test_a_hook_that_returns_a_coroutine_is_not_skipped_silently(script):
    script.run(lambda saga: saga.step("a", Coroutine()))
    assert world.values() == {"later": ""}


def test_steps_cannot_swallow_a_failure_and_its_own_error_rolls_back(script):
    def swallows(saga):
        saga.step("a", Thing(name="a"))
        try:
            saga.step("b", Thing(name="b"))
        except BaseException:
            return

    world.fail("do", "b", RefusedError())
    failure(script.run, swallows)
    assert "Steps failed: ZeroDivisionError" in failure(script.run, lambda s: int(s.step("a", Thing(name="a"))) / 0)
    assert world.objects == {}


@pytest.mark.parametrize("finish", ["up", "destroy"])
def test_a_stuck_rollback_is_saved_and_a_later_run_finishes(finish):
    resource = Harness(Things)
    world.fail("do", "c", RefusedError())
    world.fail("undo", "b", RefusedError())
    failure(resource.up, things("a", "b", "c"))
    assert (resource.exists, set(world.objects)) == (True, {"a", "b"})
    resource.up(things("a", "c")) if finish == "up" else resource.destroy()
    assert set(world.objects) == ({"a", "c"} if finish == "up" else set())


def test_a_run_that_fails_after_a_stuck_one_rolls_both_back():
    resource = Harness(Things)
    resource.up(things("a=1"))
    world.fail("do", "c", RefusedError(), RefusedError())
    world.fail("update", "a", lambda: None, RefusedError())
    assert "a: FAILED" in failure(resource.up, things("a=2", "b", "c"))
    assert world.values() == {"a": "2"}
    failure(resource.up, things("a=2", "b", "c"))
    assert world.values() == {"a": "1"}


def test_a_failed_delete_can_be_run_again_and_an_error_is_not_absence():
    resource = Harness(Things)
    resource.up(things("a", "b", "c"))
    world.fail("undo", "b", RefusedError("401 Unauthorized"))
    assert "pulumi destroy --run-program" in failure(resource.destroy)
    assert set(world.objects) == {"a", "b"}
    resource.destroy()
    assert world.objects == {}


def test_up_after_a_failed_delete_makes_again_what_is_gone():
    resource = Harness(Things)
    resource.up(things("a", "b"))
    world.fail("undo", "a", RefusedError())
    failure(resource.destroy)
    resource.up(things("a", "b"))
    assert set(world.objects) == {"a", "b"}


def test_parallel_steps_are_made_read_and_undone_side_by_side(script):
    meeting = threading.Barrier(3, timeout=60)
    for hook in "do", "read", "undo":
        for name in "abc":
            world.fail(hook, name, meeting.wait)
    script.run(lambda saga: saga.each("x", {name: Thing(name=name) for name in "abc"}, parallel=3))
    script.refresh()
    script.destroy()
    assert not any(world.faults.values())


def test_after_a_parallel_failure_running_siblings_finish_and_no_new_one_starts(script):
    meeting = threading.Barrier(3, timeout=60)

    def refuse(text):
        meeting.wait()
        raise RefusedError(text)

    world.fail("do", "a", lambda: refuse("first"))
    world.fail("do", "b", lambda: refuse("second"))
    world.fail("do", "c", lambda: (meeting.wait(), time.sleep(0.3)))
    report = failure(script.run, lambda saga: saga.each("x", {n: Thing(name=n) for n in "abcdef"}, parallel=3))
    assert sorted(world.writes()) == ["do a", "do b", "do c", "undo c"]
    assert "x/a: RefusedError: first" in report
    assert "x/b: RefusedError: second" in report


def test_siblings_of_a_failed_undo_are_tried_but_not_what_came_before(script):
    def body(saga):
        saga.step("first", Findable(name="first"))
        saga.each("x", {name: Thing(name=name) for name in "abcd"})

    world.fail("do", "d", RefusedError())
    world.fail("undo", "b", RefusedError())
    failure(script.run, body)
    assert set(world.objects) == {"first", "b"}


def test_wait_is_polled_and_bounded_by_the_timeout_and_rollback_has_its_own_budget(script):
    script.timeout = 60
    world.fail("wait", "a", *[TransientError("not yet")] * 1000)
    world.fail("undo", "a", TransientError(retry_after=200))
    started = time.monotonic()
    assert "Time ran out" in failure(script.run, lambda saga: saga.step("a", Slow(name="a")))
    assert len(SEEN) > Retry().attempts
    assert started + 60 <= SEEN[0] <= time.monotonic() + 60
    assert world.objects == {}


def test_a_wait_that_ignores_the_deadline_is_left_behind(script):
    released, script.timeout = threading.Event(), 1
    world.fail("wait", "a", lambda: released.wait(120))
    assert "custom_timeouts" in failure(script.run, lambda saga: saga.step("a", Slow(name="a")))
    assert world.objects == {}
    released.set()


def test_a_wait_that_failed_after_commit_is_made_again(script):
    def body(saga):
        saga.commit()
        saga.step("a", Slow(name="a"))

    world.fail("wait", "a", RefusedError())
    failure(script.run, body)
    world.calls = []
    script.run(body)
    assert world.calls == ["wait a"]


def test_a_retry_after_beyond_the_deadline_fails_at_once_and_says_when():
    resource = Harness(Things, timeout=60)
    world.fail("do", "b", TransientError("429", retry_after=100))
    with pytest.raises(OperationError, match=r"Run again after \d{4}-.* UTC"):
        resource.up(things("a", "b"))
    assert (resource.waited, world.objects) == (0, {})


class Unmarked(Bare):
    def find(self, ctx):
        return Found(world.objects[self.name]["id"]) if self.name in world.objects else None


def test_a_restored_object_with_no_mark_leaves_nothing_to_update(script):
    def page(value):
        return lambda saga: saga.step("page", Unmarked(name="page", value=value))

    def failing(saga):
        page("2")(saga)
        saga.step("orphan", Bare(name="orphan", parent="missing"))

    script.run(page("1"))
    with pytest.raises(OperationError, match=r"everything is as it was\.\n"):
        script.run(failing)
    script.plan(page("1"))
    assert (script.preview(), world.values()) == (False, {"page": "1"})
