"""Where the harness must behave as the engine does."""

import pulumi
import pytest

from pulumi_saga import Arg, Args, Composite, ProgramError, RefusedError, Secret, mark_secret
from pulumi_saga.testing import Harness, KilledError, OperationError
from world import Thing, Things, things, world


class LoginArgs(Args):
    password: Arg[Secret[str]]


class Login(Composite[LoginArgs]):
    id: pulumi.Output[Secret[str]]
    user: pulumi.Output[str]
    url: pulumi.Output[str]

    @classmethod
    def steps(cls, saga, args):
        saga.step("user", Thing(name="user"))
        return {"id": "declared", "user": "app", "url": f"db://app:{args.password}@host"}


def test_it_shows_which_outputs_are_secret_also_after_a_refresh():
    login = Harness(Login)
    assert login.secret_outputs == set()
    assert login.up(password="correct horse")["url"] == "db://app:correct horse@host"
    assert login.secret_outputs == {"id", "url"}
    login.refresh()
    assert login.secret_outputs == {"id", "url"}
    assert not login.preview(password="correct horse")


def test_an_operation_does_not_know_the_secrets_that_an_earlier_one_marked():
    def mark_and_refuse():
        raise RefusedError(f"no: {mark_secret('a run-time token')}")

    resource = Harness(Things)
    world.fail("do", "a", mark_and_refuse, RefusedError("no: a run-time token"))
    with pytest.raises(OperationError, match=r"no: \[secret\]"):
        resource.up(things("a"))
    with pytest.raises(OperationError, match="no: a run-time token"):
        resource.up(things("a"))


@pytest.mark.parametrize(("after", "made", "then"), [(False, "a", ["do b", "do c"]), (True, "ab", ["do c"])])
def test_a_killed_create_rolls_nothing_back_and_the_next_up_carries_on(after, made, then):
    resource = Harness(Things)
    resource.kill_at("do", "b", after=after)
    with pytest.raises(KilledError):
        resource.up(things("a", "b", "c"))
    assert (list(world.objects), resource.exists) == (list(made), False)
    world.writes()
    resource.up(things("a", "b", "c"))
    assert world.writes() == then


def test_a_killed_delete_stays_in_state():
    resource = Harness(Things)
    resource.up(things("a", "b"))
    resource.kill_at("undo", "a")
    with pytest.raises(KilledError):
        resource.destroy()
    assert (list(world.objects), resource.exists) == (["a"], True)
    resource.destroy()
    assert world.objects == {}


def test_a_kill_that_is_not_reached_lasts_for_one_operation():
    resource = Harness(Things)
    resource.kill_at("undo", "a")
    resource.up(things("a"))
    resource.destroy()
    assert world.objects == {}


def test_a_kill_at_no_hook_is_refused():
    with pytest.raises(ProgramError, match=r"one of the hooks do, .*not 'create'"):
        Harness(Things).kill_at("create", "a")


@pytest.mark.parametrize(("options", "left"), [({}, []), ({"undo_interrupted": False}, ["a"])])
def test_destroy_removes_a_killed_create_unless_asked_to_do_as_the_engine(options, left):
    resource = Harness(Things)
    resource.kill_at("do", "a", after=True)
    with pytest.raises(KilledError):
        resource.up(things("a"))
    resource.destroy(**options)
    assert list(world.objects) == left
