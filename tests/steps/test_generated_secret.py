from datetime import timedelta
from pathlib import Path

import pytest

from command_composites import Login
from pulumi_saga.steps import GeneratedSecret
from pulumi_saga.testing import Harness, KilledError, OperationError, sweep

DAY = 86400


@pytest.fixture
def login(here):
    return Harness(Login)


def up(login, **args):
    password = login.up(folder=".", **args)["password"]
    assert delivered() == password
    return password


def delivered():
    return Path("password").read_text()


def test_it_is_made_once_and_is_secret(login):
    password = up(login)
    assert (len(password), password.isalnum()) == (32, True)
    assert login.secret_outputs == {"password"}
    login.refresh()
    login.advance(10_000 * DAY)
    assert not login.preview(folder=".")
    assert up(login) == password


def test_each_is_another_and_has_its_shape(resource):
    made = resource.run(a=GeneratedSecret(), b=GeneratedSecret(), c=GeneratedSecret(length=200, alphabet="é$"))
    assert made["a"].value != made["b"].value
    assert made["a"].value not in repr(made["a"])
    assert (len(made["c"].value), set(made["c"].value)) == (200, {"é", "$"})


@pytest.mark.parametrize("change", [{"version": 2}, {"length": 40}])
def test_a_change_makes_a_new_one_and_a_failure_keeps_the_old(login, change):
    old = up(login)
    assert login.preview(folder=".", **change)
    assert old not in "".join(login.messages)
    Path("refuse").touch()
    with pytest.raises(OperationError, match=r"too weak: \[secret\]"):
        up(login, **change)
    assert delivered() == old == up(login)
    assert up(login, **change) != old


def test_it_rotates_when_it_is_due(login):
    old = up(login, rotate_after=30 * DAY)
    login.advance(29 * DAY)
    assert not login.preview(folder=".", rotate_after=30 * DAY)
    login.advance(2 * DAY)
    assert login.preview(folder=".", rotate_after=30 * DAY)
    Path("refuse").touch()
    with pytest.raises(OperationError):
        up(login, rotate_after=30 * DAY)
    assert delivered() == old
    assert up(login, rotate_after=30 * DAY) != old
    assert not login.preview(folder=".", rotate_after=30 * DAY)


@pytest.mark.parametrize(
    ("before", "after", "is_due"),
    [(None, 30, False), (30, 20, False), (30, None, False), (5, 30, False), (5, None, False), (30, 5, True)],
)
def test_another_rotate_after_rotates_only_if_that_makes_it_due(login, before, after, is_due):
    old = up(login, rotate_after=before and before * DAY)
    login.advance(10 * DAY)
    assert (up(login, rotate_after=after and after * DAY) != old) is is_due


def test_rotate_after_may_be_a_timedelta(resource):
    step = GeneratedSecret(rotate_after=timedelta(days=1))
    old = resource.run(a=step)["a"]
    resource.advance(DAY + 60)
    new = resource.run(a=step)["a"]
    assert new.value != old.value
    assert new.made_at - old.made_at > timedelta(days=1)


@pytest.mark.parametrize("after", [False, True])
@pytest.mark.parametrize("key", ["password", "deliver"])
@pytest.mark.parametrize("why", ["create", "keepers", "keepers put back", "expiry"])
def test_after_a_kill_the_consumer_has_what_state_has(login, why, key, after):
    args = {"rotate_after": DAY}
    if why != "create":
        up(login, **args)
    if why == "expiry":
        login.advance(2 * DAY)
    edited = args | {"version": 2} if why.startswith("keepers") else args
    login.kill_at("do" if key == "password" or why == "create" else "update", key, after=after)
    with pytest.raises(KilledError):
        up(login, **edited)
    if why == "keepers put back":
        up(login, **args)
    elif key == "deliver" and after:
        assert delivered() == up(login, **edited)  # what has been handed out is not made again
    else:
        up(login, **edited)


def test_it_survives_every_fault(here):
    series = [{"folder": "."}, {"folder": ".", "length": 40}, {"folder": ".", "length": 40, "rotate_after": DAY}]
    # The delivery overwrites, so a second resource with the same arguments would be writing to the same file.
    assert sweep(Login, series, lambda: [len(path.read_text()) for path in here.iterdir()], pairs=20, strangers=False)


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"length": 7}, "from 8 to 4096"),
        ({"length": 4097}, "from 8 to 4096"),
        ({"alphabet": "a"}, "two characters or more"),
        ({"alphabet": "aab"}, "only once"),
        ({"alphabet": "ab\n"}, "white space"),
        ({"rotate_after": 0}, "above zero"),
        ({"rotate_after": 1e15}, "at most 100 years"),
    ],
)
def test_wrong_fields_fail_the_preview(resource, fields, reason):
    with pytest.raises(OperationError, match=reason):
        resource.plan(a=GeneratedSecret(**fields))
