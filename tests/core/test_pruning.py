import dataclasses

import pytest

from lasting import Members
from pulumi_saga import Draft, Listing, Probe, RefusedError, Secret, Step, TransientError
from pulumi_saga._ledger.stack import Stack
from pulumi_saga.testing import Harness, KilledError, OperationError, SweepError, sweep
from world import Folder, Put, Script, Thing, Things, things, world


def members(*names, prune=Members(), value="", **options):  # noqa: B008
    return lambda saga: saga.each("set", {n: Thing(name=n, value=value) for n in names}, prune=prune, **options)


def said(script):
    return "\n".join(script.messages)


@pytest.fixture
def found(script):
    """One declared member, and one that a refresh has found."""
    script.run(members("m1"))
    world.add("m9", "by hand")
    world.add("other")
    script.refresh()
    world.writes()
    return script


def test_refresh_shows_it_the_plan_shows_it_and_up_removes_it_last(found):
    assert "Thing(name=m9) (not declared, so the next `up` deletes it)" in said(found)
    assert "Thing(name=m9) (not declared, so it is pruned)" in found.plan(members("m1", "m2"))
    found.up()
    assert world.writes() == ["do m2", "undo m9"]
    assert sorted(world.objects) == ["m1", "m2", "other"]
    found.refresh()
    assert not found.preview()


def test_only_a_refresh_lists(script):
    world.add("m9")
    script.run(members("m1"))
    script.run(members("m1", "m2"))
    assert "list m" not in world.calls
    assert "m9" in world.objects


def test_a_second_refresh_changes_no_state(found):
    state = found._state
    found.refresh()
    assert found._state == state


def test_one_that_has_gone_meanwhile_is_forgotten(found):
    world.remove("m9")
    found.refresh()
    assert not found.preview()


def test_a_failed_run_keeps_it(found):
    world.fail("do", "m2", RefusedError())
    with pytest.raises(OperationError):
        found.run(members("m1", "m2"))
    assert "m9" in world.objects


@pytest.mark.parametrize("body", [members("m1", prune=None), members("m1", prune=Members(prefix="m1")), members()])
def test_it_stays_when_the_listing_goes_or_changes(found, body):
    is_still_pruned = "it is pruned" in found.plan(body)
    assert is_still_pruned != ("forgotten, not deleted; the listing that found it" in said(found))
    found.up()
    assert ("m9" in world.objects) == ("m1" in world.objects) == (not is_still_pruned)


def test_a_destroy_deletes_it(found):
    found.destroy()
    assert list(world.objects) == ["other"]


def test_declaring_it_adopts_it_and_a_rollback_gives_it_back(found):
    assert "exists, and is adopted" in found.plan(members("m1", "m9", "m2"))
    world.fail("do", "m2", RefusedError())
    with pytest.raises(OperationError):
        found.up()
    assert world.values()["m9"] == "by hand"
    found.up()
    assert world.values()["m9"] == ""
    found.refresh()
    assert not found.preview()


def test_protect_is_for_the_declared_ones(script):
    script.run(members("m1", protect=True))
    world.add("m9")
    script.refresh()
    script.up()
    assert list(world.objects) == ["m1"]


def test_a_listing_that_fails_is_an_error_after_its_retries(found):
    state = found._state
    world.fail("list", "m", TransientError(), RefusedError("403"))
    with pytest.raises(OperationError, match="Could not list set:prune: RefusedError: 403"):
        found.refresh()
    assert found._state is state


def test_a_parent_that_is_gone_is_not_asked(script):
    script.run(lambda saga: [saga.step("folder", Folder(name="folder")), members(within="folder")(saga)])
    world.remove("folder")
    script.refresh()
    assert "list m" not in world.calls


def test_what_another_step_of_the_resource_holds_is_no_stray(script):
    script.run(lambda saga: [members("m1")(saga), saga.step("apart", Folder(name="m2"))])
    script.refresh()
    assert not script.preview()


def test_what_another_resource_holds_is_kept_though_the_engine_has_not_shown_it(script):
    other = Harness(Things, name="other")
    other.up(things("m9"))
    script.run(members("m1"))
    script.refresh()
    script._shared_stack = Stack()
    script._shared_stack.stored = other._stored_ledgers
    script.up()
    assert "m9" in world.objects
    assert "may hold the same object" in said(script)


def test_nothing_new_is_listed_while_a_run_is_unfinished(script):
    script.run(members("m1"))
    script.kill_at("do", "set/m2", after=True)
    with pytest.raises(KilledError):
        script.run(members("m1", "m2"))
    script.refresh()
    assert "The last run did not finish" in said(script)
    assert "list m" not in world.calls


class Respelling(Members):
    def objects(self, ctx):
        return [(dataclasses.replace(step, name=f"{step.name}/32"), 0) for step, _ in super().objects(ctx)]


def test_a_listing_that_spells_our_object_otherwise_prunes_nothing(script):
    script.run(members("m1", prune=Respelling()))
    script.refresh()
    assert "Nothing is pruned from set, since Respelling does not list the object of set/m1" in said(script)
    assert not script.preview()
    with pytest.raises(SweepError, match="cannot prune"):
        sweep(Script, [{}], world.snapshot, reset=world.reset)


@dataclasses.dataclass(frozen=True)
class Made:
    id: str
    region: str
    password: Secret[str]


class Key(Step[Made]):
    """The server names it, and shows its password once."""

    identity = ()
    region: str | None = None

    def do(self, ctx):
        world.add(f"key-{ctx.idempotency_key}")
        return Made(f"key-{ctx.idempotency_key}", "north", "password")

    def undo(self, ctx, result):
        world.remove(result.id)


class LocatedKey(Key):
    def locate(self, ctx, result):
        return f"keys/{result.id}"


class Keys(Listing):
    located: bool

    def objects(self, ctx):
        return [((LocatedKey if self.located else Key)(), Made(name, "north", "")) for name in world.objects]


@pytest.mark.parametrize("located", [False, True])
def test_without_names_only_a_locator_lets_a_similar_object_go(script, located):
    script.run(lambda saga: saga.each("key", {"a": (LocatedKey if located else Key)()}, prune=Keys(located=located)))
    (ours,) = world.objects
    world.add("key-by-hand")
    script.refresh()
    assert ("is not pruned, since it may be the object of key/a" in said(script)) != located
    script.up()
    assert list(world.objects) == ([ours] if located else [ours, "key-by-hand"])


VERSIONS = []


class Version(Draft[int]):
    identity = ()

    def do(self, ctx):
        VERSIONS[:] = [set()]
        return 0

    def fork(self, ctx, result):
        VERSIONS.append(set(VERSIONS[result]))
        return len(VERSIONS) - 1


class Rule(Step[None]):
    identity = ("text",)
    idempotent = True
    text: str

    def do(self, ctx):
        VERSIONS[ctx.draft(Version)].add(self.text)

    def undo(self, ctx, result):
        VERSIONS[ctx.draft(Version)].discard(self.text)


class Rules(Listing):
    def objects(self, ctx):
        return [(Rule(text=text), None) for text in VERSIONS[ctx.draft(Version)]]


def test_the_children_of_a_draft_are_pruned_in_a_fork(script):
    def body(prune):
        def steps(saga):
            with saga.draft("version", Version()) as draft:
                draft.each("rule", {"a": Rule(text="a")}, prune=prune)

        return steps

    script.run(body(None))
    script.run(body(Rules()))
    VERSIONS[0].add("by hand")
    script.refresh()
    assert "it is pruned" in script.plan(body(Rules()))
    script.up()
    assert [{"a", "by hand"}, {"a"}] == VERSIONS
    script.refresh()
    assert not script.preview()


class Wrong(Listing):
    how: str

    def objects(self, ctx):
        endless = ((Thing(name=str(number)), 0) for number in iter(int, 1))
        return {"none": None, "bare": [Thing(name="a")], "probe": [(Look(), None)], "endless": endless}[self.how]


class Look(Probe[None]):
    def do(self, ctx):
        pass


@pytest.mark.parametrize(
    ("how", "message"),
    [
        ("none", "returned None"),
        ("bare", "pairs of a step and its result"),
        ("probe", "cannot be pruned"),
        ("endless", "more than 25,000 objects"),
    ],
)
def test_a_wrong_answer_is_an_error(script, how, message):
    script.run(members("m1", prune=Wrong(how=how)))
    with pytest.raises(OperationError, match=message):
        script.refresh()


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (members("m1", prune=True), "an instance of a Listing class"),
        (members("m1", prune=Members), "an instance of a Listing class"),
        (members("m1", retain=True), "both prune= and retain=True"),
        (lambda saga: saga.step("all", Members()), "Pass it to each"),
    ],
)
def test_a_mistake_changes_nothing(script, body, message):
    with pytest.raises(OperationError, match=message):
        script.run(body)
    assert world.writes() == []


def test_the_sweep_passes_and_fails_the_listing_too():
    Script.body = members("m1", "m2")
    sweep(Script, [{}], world.snapshot, reset=world.reset)
    assert sweep(Script, [{}], world.snapshot, reset=world.reset, only="refresh: refusal at objects set:prune") == 2


class Shortened(Put):
    """The server spells its name with a suffix."""

    def do(self, ctx):
        return Put(name=f"{self.name}/32").do(ctx)


def test_a_new_step_that_may_have_overwritten_it_spares_it(script):
    script.run(members())
    world.add("m9/32")
    script.refresh()
    plan = script.plan(lambda saga: saga.each("set", {"a": Shortened(name="m9")}, prune=Members()))
    assert "forgotten, not deleted" in plan
    script.up()
    assert list(world.objects) == ["m9/32"]
    assert "is not pruned in this run" in said(script)


def test_a_plan_that_ends_early_still_shows_it(found):
    plan = found.plan(lambda saga: [members("m1")(saga), saga.step("new", Thing(name="new")) + 1 > 0])
    assert "Later steps depend" in plan
    assert "Thing(name=m9) (not declared" in plan
