"""Plans, drift, and steps that change over the years."""

import json
import sys

import pulumi
import pytest

from pulumi_saga import RefusedError, Step
from pulumi_saga.testing import Harness, KilledError, OperationError
from world import Thing, Things, things, world


@pytest.fixture
def resource():
    resource = Harness(Things)
    resource.up(things("a=1", "b=1", "c=1", {"name": "r", "kind": "Rigid"}))
    world.writes()
    return resource


def test_the_plan_names_each_object_and_value_with_deletions_first_and_makes_no_call(resource):
    renamed = {"name": "a", "value": "1", "key": "first"}
    assert resource.preview(things(renamed, "b=2", "d", {"name": "r", "kind": "Rigid", "value": "2"}))
    assert resource.messages[0].splitlines() == [
        "Steps:",
        '  -+ r: Rigid(name=r) (value: "" => 2)',
        "  - c: Thing(name=c)",
        "  = first: Thing(name=a) (was a; no call)",
        "  ~ b: Thing(name=b) (value: 1 => 2)",
        "  + d: Thing(name=d)",
    ]
    assert resource.messages[1] == "Deleted before being made again, which can lose data: r"
    assert world.calls == []


def test_nothing_is_said_when_nothing_changes_or_during_up(resource):
    resource.preview(things("a=1", "b=1", "c=1", {"name": "r", "kind": "Rigid"}))
    assert resource.messages == []
    resource.up(things("x"))
    assert resource.messages == []


def test_a_long_plan_is_shortened_with_a_count():
    resource = Harness(Things)
    resource.preview(things(*map(str, range(100))))
    assert resource.messages[0].endswith("  + 29: Thing(name=29)\n  ... and 70 more")


def test_the_plan_goes_on_past_an_unknown_that_is_only_passed_along(resource):
    resource.preview(things({"name": "a", "value": pulumi.UNKNOWN}, "b=1", "c=2", {"name": "r", "kind": "Rigid"}))
    assert resource.messages[0].splitlines()[1:3] == [
        "  ? a: Thing(name=a) (value: 1 => [unknown])",
        "  ~ c: Thing(name=c) (value: 1 => 2)",
    ]
    assert "not known until `up`" in resource.messages[0]


@pytest.mark.parametrize("look", [bool, str, lambda id: f"{id}", lambda id: id == 1, lambda id: json.dumps([id])])
def test_the_plan_ends_where_a_pending_result_is_inspected(script, look):
    def body(saga):
        look(saga.step("a", Thing(name="a")))
        saga.step("b", Thing(name="b"))

    assert (
        script.plan(body) == "Steps:\n  + a: Thing(name=a)\nLater steps depend on a value that is not known until `up`."
    )


def test_the_plan_after_a_kill_starts_from_the_journal():
    resource = Harness(Things)
    deletions = "Steps:\n  - c: Thing(name=c)\n  - b: Thing(name=b)"
    for plan in deletions, f"{deletions}\n  ~ a: Thing(name=a) (value: 2 => 1)":
        resource.kill_at("do", "c", after=True)
        with pytest.raises(KilledError):
            resource.up(things("a=2" if resource.exists else "a=1", "b", "c"))
        assert resource.preview(things("a=1"))
        assert resource.messages == ["An earlier run did not finish. This one checks what exists and carries on.", plan]
        resource.up(things("a=1"))


def test_the_plan_and_the_run_tell_of_an_adoption():
    world.add("a")
    resource = Harness(Things)
    resource.preview(things({"name": "a", "adopt": True}))
    assert resource.messages == ["Steps:\n  + a: Thing(name=a) (exists, and is adopted)"]
    resource.up(things({"name": "a", "adopt": True}))
    assert resource.messages == ["Adopted: a"]


def test_a_bug_in_steps_fails_the_preview(script):
    with pytest.raises(OperationError, match="ZeroDivisionError"):
        script.plan(lambda saga: 1 / 0)


def test_changed_code_is_a_diff(script):
    script.run(lambda saga: saga.step("a", Thing(name="a")))
    assert script.plan(lambda saga: saga.step("a", Thing(name="b"))) == "Steps:\n  +- a: Thing(name=a) => Thing(name=b)"
    script.plan(lambda saga: saga.step("a", Thing(name="a"), retain=True))
    assert script.preview()


def test_up_repairs_exactly_what_refresh_found(resource):
    world.remove("b")
    world.objects["c"]["value"] = "edited"
    resource.refresh()
    assert resource.messages == ["Drift:\n  - b: Thing(name=b) (gone)\n  ~ c: Thing(name=c) (value: 1 => edited)"]
    resource.up(things("a=1", "b=1", "c=1", {"name": "r", "kind": "Rigid"}))
    assert world.writes() == ["do b", "update c"]


def test_a_resource_whose_objects_are_all_gone_leaves_state(resource):
    world.objects.clear()
    resource.refresh()
    assert not resource.exists


def test_a_step_that_cannot_be_read_keeps_its_resource_in_state():
    resource = Harness(Things)
    resource.up(things("a", {"name": "b", "kind": "Bare"}))
    world.remove("a")
    resource.refresh()
    assert resource.exists


@pytest.mark.parametrize("error", [RefusedError("401 Unauthorized"), RefusedError("403 Forbidden"), TimeoutError()])
def test_an_error_in_refresh_is_never_absence(resource, error):
    state = resource._state
    world.fail("read", "b", *[error] * 9)
    with pytest.raises(OperationError) as caught:
        resource.refresh()
    assert resource._state is state
    assert ("pulumi refresh --run-program" in str(caught.value)) == isinstance(error, RefusedError)


class First(Step[int]):
    identity = ("name",)
    idempotent = True
    name: str
    dropped: str = ""

    def do(self, ctx):
        return world.call("do", self.name, lambda: world.add(self.name))

    def undo(self, ctx, result):
        world.remove(self.name)


class Second(Step[int]):
    identity = ("title",)
    idempotent = True
    title: str
    added: int = 7

    def do(self, ctx):
        raise AssertionError("it exists")

    def undo(self, ctx, result):
        world.remove(self.title)

    @classmethod
    def upgrade(cls, fields):
        return {"title": fields.get("name"), **fields}


def test_a_renamed_class_with_added_removed_and_converted_fields_loads(script, monkeypatch):
    script.run(lambda saga: saga.step("a", First(name="a", dropped="x")))
    monkeypatch.setattr(sys.modules[__name__], "First", Second)
    assert script.plan(lambda saga: saga.step("a", Second(title="a"))) == ""
    script.refresh()
    monkeypatch.delattr(sys.modules[__name__], "First")
    script.destroy()
    assert world.objects == {}


def test_a_record_that_no_longer_loads_stops_the_run_before_any_change(script, monkeypatch):
    script.run(lambda saga: (saga.step("a", First(name="a")), saga.step("b", Thing(name="b"))))
    monkeypatch.setattr(sys.modules[__name__], "First", Second)
    monkeypatch.delattr(Second, "upgrade")
    with pytest.raises(OperationError, match=r"a\.title: required.*Second\.upgrade"):
        script.destroy()
    monkeypatch.delattr(sys.modules[__name__], "First")
    with pytest.raises(OperationError, match=rf":First cannot be imported by {sys.executable}.*`First = NewName`"):
        script.destroy()
    assert set(world.objects) == {"a", "b"}


@pytest.mark.parametrize(("edit", "message"), [('"format":3', "format 3.*Upgrade"), ('"formal":2', "damaged")])
def test_a_newer_or_damaged_ledger_is_refused(resource, edit, message):
    ledger = resource._state.outputs["__ledger"]
    ledger["value"] = ledger["value"].replace('"format":2', edit)
    with pytest.raises(OperationError, match=message):
        resource.destroy()
    assert world.calls == []
