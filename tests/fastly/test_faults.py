"""A fault at every step, and at every HTTP call."""

import pytest

from fastly_programs import (
    active_version,
    backend,
    basic,
    config,
    everything,
    fails,
    harness,
    smoke_test,
    snippet,
    writes,
)
from pulumi_saga.testing import OperationError, sweep
from pulumi_saga_fastly import ServiceVcl


def series(fastly):
    """A create, and an update that adds, changes and removes, inside the version and outside it."""
    first = basic(
        dynamicsnippets=[snippet("live")],
        versionless_domains=[{"name": "a.example.com"}],
        smoke_test=smoke_test(fastly),
    )
    second = first | {
        "name": "store",
        "comment": "Second",
        "backends": [backend("api")],
        "snippets": [snippet(content="restart;")],
        "dynamicsnippets": [snippet("live", "restart;")],
        "versionless_domains": [{"name": "b.example.com"}],
    }
    return [first, second]


def test_the_sweep_passes(fastly):
    cases = sweep(ServiceVcl, series(fastly), fastly.snapshot, config=config(fastly), reset=fastly.reset, pairs=20)
    assert cases > 150


@pytest.mark.parametrize("step", ["protection", "active_version"])
def test_a_step_that_makes_nothing_is_never_in_doubt(fastly, step):
    case = f"create: kill before do {step}, then refusal at do {step} #2"
    sweep(ServiceVcl, [basic(activate=False)], fastly.snapshot, config=config(fastly), reset=fastly.reset, only=case)


@pytest.mark.parametrize("operation", ["create", "update", "destroy"])
@pytest.mark.parametrize(
    ("fastly", "fault"),
    [("usual", "refuse"), ("usual", "drop"), ("quirky", "drop"), ("usual", "throttle")],
    indirect=["fastly"],
)
def test_a_fault_at_each_call(fastly, operation, fault):
    first, second = series(fastly)

    def prepare():
        fastly.reset()
        shop = harness(fastly)
        if operation != "create":
            shop.up(first)
        fastly.calls.clear()
        return shop, {"create": lambda: shop.up(first), "update": lambda: shop.up(second)}.get(operation, shop.destroy)

    shop, run = prepare()
    run()
    calls, expected = list(fastly.calls), fastly.snapshot()
    assert len(calls) >= 5
    # After its last deletion, a run only reads, to see that what it took over is still there.
    end = max(number for number, call in enumerate(calls) if call.method != "GET") + 1
    for number, call in enumerate(calls):
        shop, run = prepare()
        before, outputs = fastly.snapshot(), shop.outputs
        fastly.inject(fault, skip=number)
        if fault == "refuse" and call.path != "/service/search":  # its 400 may be a miss, so the list is asked
            with pytest.raises(OperationError, match="Refused by the simulator") as failure:
                run()
            if "Rolled back" in str(failure.value) or "Nothing was changed" in str(failure.value):
                assert (fastly.snapshot(), shop.outputs) == (before, outputs), call
            else:  # what is no longer named is removed after the commit
                assert operation == "destroy" or calls[end - 1].method == "DELETE", call
                assert operation == "destroy" or all("domain-management" in c.path for c in calls[number:end]), call
        run()
        assert fastly.calls[number].status == {"refuse": 400, "drop": None, "throttle": 429}[fault]
        assert fastly.snapshot() == expected, call


@pytest.mark.parametrize("fault", ["drop", "unavailable"])
def test_an_activation_that_is_never_confirmed_is_taken_back(fastly, shop, fault):
    shop.up(basic())
    fastly.inject(fault, "/version/2/activate$")
    fastly.inject("unavailable", "/details$", skip=2, times=5)
    with fails("Rolled back"):
        shop.up(basic(default_ttl=1))
    assert active_version(fastly) == 1
    assert writes(fastly)[-1] == f"PUT version/{1 if fault == 'drop' else 2}/activate"


def test_a_rollback_that_is_stuck_is_finished_by_the_next_run(fastly, shop):
    good = basic(smoke_test=smoke_test(fastly))
    shop.up(good)
    before, bad = fastly.snapshot(), good | {"snippets": [snippet("bad", "error 503;")]}
    fastly.inject("refuse", "/version/1/activate$", times=None)
    with fails("smoke test"):
        shop.up(bad)
    assert active_version(fastly) == 2
    fastly.heal()
    shop.refresh()
    with fails("smoke test"):
        shop.up(bad | {"default_ttl": 1})
    assert (active_version(fastly), fastly.snapshot()) == (1, before)
    shop.preview(good)
    assert "activation" not in "".join(shop.messages)
    shop.up(good)
    assert (active_version(fastly), fastly.snapshot()) == (1, before)


def test_the_last_of_the_quota_is_kept_for_rolling_back(fastly):
    for quota in (12, 25):  # runs out in the draft, and after activation
        fastly.reset()
        fastly.limit_writes(quota)
        shop = harness(fastly)
        shop.config["fastly:apiKey"] = fastly.add_token()  # a client remembers its token's quota
        with fails("Run again after .* UTC.* kept for rolling back"):
            shop.up(everything())
        assert ("PUT version/1/activate" in writes(fastly)) == (quota == 25)
        assert (fastly.snapshot(), shop.exists, shop.waited) == ({}, False, 0)


@pytest.mark.parametrize("fastly", ["usual", "quirky"], indirect=True)
def test_a_spent_quota_fails_at_once_and_says_when_to_come_back(fastly, shop):
    shop.config["fastly:apiKey"] = fastly.add_token()
    fastly.limit_writes(0)
    with fails("a wait of 3[56].. seconds.* Run again after .*429"):
        shop.up(basic())
    assert (writes(fastly), shop.waited) == (["POST service"], 0)
