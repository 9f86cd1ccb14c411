"""What a successful run does, judged by the remote."""

import dataclasses

import pytest

from pulumi_saga import Found, Probe, RefusedError, Step
from pulumi_saga.testing import Harness, OperationError
from world import Bare, Folder, Item, Thing, Things, ThingsArgs, things, world


class Look(Probe[str]):
    name: str

    def do(self, ctx):
        return world.call("probe", self.name, lambda: world.values().get(self.name, "none"))


class Numbered(Step[str]):
    """The server names it, and it cannot change."""

    identity = ()
    value: str

    def do(self, ctx):
        name = f"n{next(world.ids)}"
        world.call("do", self.value, lambda: world.add(name, self.value))
        return name

    def undo(self, ctx, name):
        world.call("undo", self.value, lambda: world.remove(name))


class Announce(Step[None]):
    identity = ()

    def do(self, ctx):
        world.call("do", "announce", lambda: None)


class Setting(Step[None]):
    identity = ("name",)
    idempotent = True
    name: str
    parent: str

    def do(self, ctx):
        world.call("do", self.name, lambda: world.objects[self.parent].update(setting=True))


class Caseless(Thing):
    identity = ("lower",)

    @property
    def lower(self):
        return self.name.lower()

    def update(self, ctx, old, result):
        return world.call("update", self.name, lambda: result)


class Marked(Thing):
    """Marks its object with the URN, so it knows one that an untracked run left."""

    def find(self, ctx):
        return (held := world.objects.get(self.name)) and Found(held["id"], ours=held["mark"] == ctx.urn)


class Unreadable(Thing):
    def read(self, ctx, result):
        assert ctx.adopting
        return dataclasses.replace(self, value="?"), result


@pytest.fixture
def resource():
    resource = Harness(Things)
    resource.up(things("a=1", "b=1", "c=1"))
    world.writes()
    return resource


def test_an_update_makes_what_is_new_then_removes_what_is_left_last_first(resource):
    resource.up(things("b=2", "d"))
    assert world.writes() == ["update b", "do d", "undo c", "undo a"]
    assert world.values() == {"b": "2", "d": ""}


def test_nothing_changed_means_no_call(resource):
    assert not resource.preview(things("a=1", "b=1", "c=1"))
    resource.up(things("a=1", "b=1", "c=1"))
    assert world.calls == []


def test_renaming_and_swapping_keys_makes_no_call(resource):
    resource.up(things(*({"name": n, "value": "1", "key": k} for n, k in [("a", "b"), ("b", "a"), ("c", "new")])))
    assert world.calls == []


def test_delete_follows_the_newest_order(resource):
    resource.up(things("c=1", "a=1", "b=1"))
    resource.destroy()
    assert world.writes() == ["undo b", "undo a", "undo c"]


def test_a_changed_result_flows_into_later_steps(script):
    def steps(value):
        return lambda saga: saga.step("user", Thing(name="user", value=saga.step("n", Numbered(value=value))))

    script.run(steps("old"))
    world.writes()
    script.run(steps("new"))
    assert world.writes() == ["do new", "update user", "undo old"]
    assert world.objects[world.values()["user"]]["value"] == "new"


def test_identity_may_be_a_property(script):
    script.run(lambda saga: saga.step("user", Caseless(name="ada")))
    script.run(lambda saga: saga.step("user", Caseless(name="Ada")))
    assert world.writes() == ["do ada", "update Ada"]


def test_an_object_awaiting_cleanup_is_claimed_when_it_is_named_again(resource):
    world.fail("undo", "c", RefusedError("in use"))
    with pytest.raises(OperationError, match="committed, so they stay"):
        resource.up(things("a=1", "b=1"))
    world.writes()
    resource.up(things("a=1", "b=1", "c=1"))
    assert world.writes() == []
    assert "c" in world.objects


def test_a_probe_runs_when_it_or_an_earlier_step_changed(script):
    def steps(first, last, name="a"):
        def body(saga):
            saga.step("a", Thing(name="a", value=first))
            saga.step("look", Look(name=name))
            saga.step("z", Thing(name="z", value=last))

        world.calls = []
        script.run(body)
        return sum(call.startswith("probe") for call in world.calls)

    assert [steps("1", "1"), steps("1", "2"), steps("2", "2"), steps("2", "2", "z"), steps("2", "2", "z")] == [
        1,
        0,
        1,
        1,
        0,
    ]


def test_a_probe_that_failed_after_commit_runs_again(script):
    def steps(value):
        def body(saga):
            saga.step("a", Thing(name="a", value=value))
            saga.commit()
            saga.step("look", Look(name="a"))

        return body

    script.run(steps("1"))
    world.fail("probe", "a", RefusedError("down"))
    with pytest.raises(OperationError, match="committed, so they stay"):
        script.run(steps("2"))
    assert world.values() == {"a": "2"}
    world.calls = []
    script.run(steps("2"))
    assert world.calls == ["probe a"]


def test_a_step_with_no_undo_must_come_after_commit(script):
    with pytest.raises(OperationError, match=r"Announce has no undo.*saga.commit"):
        script.run(lambda saga: saga.step("tell", Announce()))
    assert world.calls == []
    script.run(lambda saga: (saga.commit(), saga.step("tell", Announce())))
    script.destroy()
    assert world.calls == ["do announce"]


def test_what_is_within_a_parent_goes_with_it_and_is_done_again_with_it(script):
    def steps(name):
        def body(saga):
            saga.step("folder", Folder(name=name))
            saga.step("file", Thing(name=f"{name}/file", parent=name), within="folder")
            saga.step("setting", Setting(name="versioning", parent=name), within="folder")

        return body

    script.run(steps("one"))
    world.writes()
    script.run(steps("two"))
    assert world.writes() == ["do two", "do two/file", "do versioning", "undo one"]
    assert world.objects["two"]["setting"]
    script.destroy()
    assert (world.writes(), world.objects) == (["undo two"], {})


def test_a_child_that_moves_to_the_parents_replacement_is_not_made_twice():
    resource = Harness(Things)
    for folder in "one", "two":
        resource.up(
            things({"name": folder, "key": "f", "kind": "Folder"}, {"name": "x", "parent": folder, "within": "f"})
        )
    assert world.snapshot() == {"two": ("", None), "x": ("", "two")}


def test_delete_first_makes_again_what_vanished_with_the_old_object():
    resource = Harness(Things)
    for value in "1", "2":
        world.writes()
        resource.up(things({"name": "r", "kind": "Rigid", "value": value}, {"name": "in", "parent": "r"}, "apart"))
    assert world.writes() == ["undo r", "do r", "do in"]


def test_a_retained_object_is_rolled_back_but_never_deleted_once_committed():
    resource, kept = Harness(Things), {"name": "kept", "kind": "Folder", "retain": True}
    world.fail("do", "b", RefusedError())
    with pytest.raises(OperationError):
        resource.up(things(kept, "b"))
    assert world.objects == {}
    resource.up(things(kept, {"name": "inside", "parent": "kept", "within": "kept"}, "b"))
    resource.destroy()
    assert set(world.objects) == {"kept", "inside"}


def test_a_retained_object_is_not_deleted_first():
    resource = Harness(Things)
    resource.up(things({"name": "r", "kind": "Rigid", "retain": True}))
    with pytest.raises(OperationError, match="retained"):
        resource.up(things({"name": "r", "kind": "Rigid", "retain": True, "value": "2"}))
    assert world.values() == {"r": ""}


def test_a_clash_leaves_the_strangers_object_untouched():
    world.add("b", "theirs")
    with pytest.raises(OperationError, match=r"already exists.*adopt=True"):
        Harness(Things).up(things("a", "b=ours"))
    assert (world.values(), world.writes()) == ({"b": "theirs"}, ["do a", "undo a"])


def test_adoption_is_taken_back_by_rollback_and_final_after_commit():
    world.add("b", "theirs")
    resource, adopted = Harness(Things), {"name": "b", "value": "ours", "adopt": True}
    world.fail("do", "c", RefusedError())
    with pytest.raises(OperationError, match="b: given back"):
        resource.up(things(adopted, "c"))
    assert world.values() == {"b": "theirs"}
    resource.up(things(adopted, "c"))
    assert world.values() == {"b": "ours", "c": ""}
    resource.destroy()
    assert world.objects == {}


def test_destroy_spares_an_object_whose_adoption_never_committed():
    world.add("b", "theirs")
    resource = Harness(Things)
    world.fail("do", "d", RefusedError())
    world.fail("undo", "c", RefusedError())
    with pytest.raises(OperationError, match="unfinished"):
        resource.up(things({"name": "b", "value": "theirs", "adopt": True}, "c", "d"))
    resource.destroy()
    assert world.values() == {"b": "theirs"}


@pytest.mark.parametrize(("kind", "why"), [("Bare", "no find"), ("Findable", "no read"), ("Rigid", "being adopted")])
def test_adoption_that_could_not_be_taken_back_is_refused(kind, why):
    world.add("b", "theirs")
    with pytest.raises(OperationError, match=why):
        Harness(Things).up(things({"name": "b", "kind": kind, "adopt": True}))
    assert world.writes() == []


def test_read_is_told_of_an_adoption(script):
    world.add("b", "theirs")
    script.run(lambda saga: saga.step("b", Unreadable(name="b", value="ours"), adopt=True))
    assert world.values() == {"b": "ours"}


def test_an_object_that_bears_our_mark_is_taken_over(script):
    world.add("b", "old", mark=script._urn)
    script.run(lambda saga: saga.step("b", Marked(name="b", value="new")))
    assert world.writes() == ["update b"]


def test_one_steps_can_call_another_twice(script):
    def body(saga):
        for region in "eu", "us":
            Things.steps(saga.scope(region), ThingsArgs(items=[Item(name=f"{region}-queue", key="queue")]))

    assert script.plan(body) == "Steps:\n  + eu/queue: Thing(name=eu-queue)\n  + us/queue: Thing(name=us-queue)"
    script.run(body)
    assert set(world.objects) == {"eu-queue", "us-queue"}


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (lambda saga: [saga.step(key, Bare(name="x")) for key in "ab"], "a and b name the same Bare"),
        (lambda saga: [saga.step("a", Bare(name=name)) for name in "xy"], "'a' is used twice"),
        (lambda saga: saga.step("a", Bare(name="x"), within="nothing"), "not the key of an earlier step"),
        (lambda saga: saga.step("b", Bare(name="y"), within=saga.step("a", Bare(name="x"))), "not its result"),
        (lambda saga: saga.step("a", Bare), "must be an instance"),
        (lambda saga: saga.step("", Bare(name="x")), "not empty"),
        (lambda saga: saga.each("a", [Bare(name="x")]), "takes a dict"),
        (lambda saga: saga.each("a", {}, parallel=0), "1 to 64"),
        (lambda saga: saga.step("a", Bare(name=1)), "a.name: Input should be a valid string"),
        (lambda saga: saga.each("a", {str(n): Bare(name=str(n)) for n in range(25_001)}), "limit of 25,000 steps"),
        (lambda saga: saga.step("a", Bare(name="x" * 17_000_000)), "limit of 16 MiB"),
        (lambda saga: saga.each("a", {n: Bare(name=n, value="x" * 15_000_000) for n in "abcde"}), "64 MiB"),
    ],
)
def test_a_mistake_in_steps_is_refused_before_any_call(script, body, message):
    with pytest.raises(OperationError, match=message):
        script.run(body)
    assert world.calls == []
