import threading

import pytest

from lasting import Gate, Guarded
from pulumi_saga import Args, Composite, Draft, Probe, RefusedError, Step, TransientError, UncertainError
from pulumi_saga._runner.host import Shared
from pulumi_saga.testing import Harness, KilledError, OperationError, _harness, sweep
from world import Bare, Folder, Put, Script, Thing, ThingsArgs, things, world

OPEN, SHUT = "do gate", "undo gate"


def guarded(*names, gate="gate", **values):
    def body(saga):
        with saga.temporary("gate", Gate(name=gate)) as inside:
            for name, value in (dict.fromkeys(names, "") | values).items():
                inside.step(name, Guarded(name=name, value=value))

    return body


def fails(operation, *args):
    with pytest.raises(OperationError) as caught:
        operation(*args)
    return str(caught.value)


def killed(script, operation, hook, key, *, after):
    script.kill_at(hook, key, after=after)
    with pytest.raises(KilledError):
        operation()


def test_it_surrounds_the_calls_of_every_operation(script):
    script.run(guarded("a", "b"))
    assert world.writes() == [OPEN, "do a", "do b", SHUT]
    script.run(guarded("a", b="new"))
    assert world.writes() == [OPEN, "update b", SHUT]
    world.change("a", "drifted", None)
    script.refresh()
    assert world.writes() == [OPEN, SHUT]
    script.up()
    assert world.writes() == [OPEN, "update a", SHUT]
    script.run(guarded("a"))
    assert world.writes() == [OPEN, "undo b", SHUT]
    script.destroy()
    assert world.writes() == [OPEN, "undo a", SHUT]
    assert script._journal.names() == []


def test_a_run_that_calls_nothing_inside_never_makes_it(script):
    def body(value):
        return lambda saga: [guarded("a")(saga), saga.step("out", Thing(name="out", value=value))]

    script.run(body("1"))
    world.calls.clear()
    assert "gate" not in script.plan(body("2"))
    script.run(body("2"))
    assert not any("gate" in call for call in world.calls)
    assert not script.preview()


def test_the_plan_shows_it_before_the_steps_that_need_it_and_makes_no_call(script):
    lines = script.plan(guarded("a")).splitlines()
    assert lines[1].startswith("  ! gate: Gate(name=gate) (temporary")
    assert lines[2].startswith("  + a:")
    script.run(guarded("a"))
    world.calls.clear()
    assert "! gate" in script.plan(lambda saga: None)
    assert "= gate: Gate(name=other) (no call" in script.plan(guarded("a", gate="other"))
    assert world.calls == []


def test_a_block_that_leaves_the_program_is_used_once_more(script):
    script.run(guarded("a"))
    world.writes()
    script.run(lambda saga: None)
    assert world.writes() == [OPEN, "undo a", SHUT]
    assert script._stored_ledgers()[0][1].records == {}


def test_it_stays_through_the_rollback(script):
    world.fail("do", "b", RefusedError())
    assert "nothing is left" in fails(script.run, guarded("a", "b"))
    assert world.writes() == [OPEN, "do a", "do b", "undo a", SHUT]


def test_it_is_undone_before_what_it_is_part_of(script):
    def body(saga):
        saga.step("wall", Thing(name="wall"))  # it cannot be deleted while the gate is in it
        with saga.temporary("gate", Gate(name="gate", parent="wall")) as inside:
            inside.step("a", Guarded(name="a"))
        saga.step("last", Thing(name="last"))

    world.fail("do", "last", RefusedError())
    assert "nothing is left" in fails(script.run, body)
    assert world.writes() == ["do wall", OPEN, "do a", SHUT, "do last", OPEN, "undo a", SHUT, "undo wall"]
    script.up()
    script.destroy()
    assert world.objects == {}


def test_existing_steps_move_into_a_block_and_out_with_no_call(script):
    def plain(saga):
        saga.step("a", Guarded(name="a"))

    world.add("gate")
    script.run(plain)
    world.remove("gate")
    world.calls.clear()
    script.run(guarded("a"))
    script.run(plain)
    assert world.calls == []
    script.run(guarded(a="new"))
    assert world.values() == {"a": "new"}


def test_a_permanent_step_becomes_temporary_and_back(script):
    def permanent(saga):
        saga.step("gate", Gate(name="gate"))
        saga.step("b", Guarded(name="b"))

    script.run(permanent)
    script.run(guarded("a"))
    assert list(world.objects) == ["a"]
    script.run(permanent)
    assert sorted(world.objects) == ["b", "gate"]


def test_an_object_that_exists_is_not_taken_and_removed(script):
    world.add("gate", "theirs")
    assert "cannot serve as a temporary step" in fails(script.run, guarded("a"))
    assert world.values() == {"gate": "theirs"}


def test_a_failure_to_make_it_is_its_own_and_is_not_retried_by_the_steps_inside(script):
    def body(saga):
        with saga.temporary("gate", Gate(name="gate")) as inside:
            inside.each("x", {name: Bare(name=name) for name in "abcd"}, parallel=4)

    world.fail("do", "gate", *[TransientError("busy")] * 6)
    report = fails(script.run, body)
    assert report.startswith("Could not create gate")
    assert "doubt" not in report
    assert world.writes() == [OPEN] * 6


def test_an_undo_that_fails_stays_in_state_until_it_succeeds(script):
    world.fail("undo", "gate", *[RefusedError("no")] * 20)
    report = fails(script.run, guarded("a"))
    assert report.count("Could not undo gate") == 1
    assert "A temporary step could not be undone" in report
    assert "gate (temporary): Gate(name='gate')" in report
    assert "pulumi-saga state forget test gate" in report
    assert list(world.objects) == ["gate"]
    assert "an earlier run left this temporary object" in script.plan(guarded("a"))
    assert "Could not undo gate" in fails(script.up)
    world.faults.clear()
    script.up()
    assert list(world.objects) == ["a"]
    assert not script.preview()


@pytest.mark.parametrize("first", ["refresh", "destroy"])
@pytest.mark.parametrize("then", ["up", "refresh", "destroy"])
def test_what_a_refresh_or_a_destroy_could_not_undo_is_undone_by_any_next_run(script, first, then):
    script.run(guarded("a"))
    world.fail("undo", "gate", *[RefusedError("no")] * 20)
    assert "Could not undo gate" in fails(getattr(script, first))
    assert "Could not undo gate" in fails(getattr(script, then))
    world.faults.clear()
    getattr(script, then)()
    assert "gate" not in world.objects


@pytest.mark.parametrize("after", [False, True])
@pytest.mark.parametrize("point", [("do", "gate"), ("find", "a"), ("undo", "gate")])
@pytest.mark.parametrize("first", ["up", "refresh", "destroy"])
@pytest.mark.parametrize("then", ["up", "refresh", "destroy"])
def test_the_next_run_after_a_kill_undoes_it(script, point, after, first, then):
    script.run(guarded("a"))
    Script.body = guarded(a="new")
    hook, key = ("read", "a") if (first, point[0]) == ("refresh", "find") else point
    killed(script, getattr(script, first), hook, key, after=after)
    getattr(script, then)()
    assert "gate" not in world.objects
    if first == then == "refresh":
        assert script._journal.names() == []
    script.up()
    assert world.values() == {"a": "new"}


def test_a_kill_while_it_is_made_leaves_the_step_inside_in_no_doubt(script):
    def body(saga):
        with saga.temporary("gate", Gate(name="gate")) as inside:
            inside.step("a", Bare(name="a"))

    Script.body = body
    killed(script, script.up, "do", "gate", after=True)
    script.up()
    assert list(world.objects) == ["a"]


def test_a_wrong_temporary_step_can_be_corrected_after_a_stuck_rollback(script):
    def shut_the_gate():
        world.objects["gate"] = world.objects.pop("gate") | {"value": "gone"}
        del world.objects["gate"]
        raise UncertainError("timed out")

    world.add("gate")  # by hand, for a moment
    world.fail("do", "a", shut_the_gate, after=True)
    assert "The rollback is unfinished" in fails(script.run, guarded("a", gate="wrong"))
    script.run(guarded("a"))
    assert list(world.objects) == ["a"]


def test_steps_that_leave_use_it_as_it_is_now_whatever_its_class(script):
    script.run(guarded("a"))

    def body(saga):
        with saga.temporary("gate", Put(name="gate", value="new")):
            pass

    world.fail("undo", "a", lambda: world.calls.append(f"do with {world.values()['gate']}"))
    world.writes()
    script.run(body)
    assert world.writes() == [OPEN, "undo a", "do with new", SHUT]


def nested(saga):
    with (
        saga.temporary("gate", Gate(name="gate")) as outer,
        outer.scope("inner").temporary("door", Guarded(name="door")) as inner,
    ):
        inner.step("a", Guarded(name="a", gate="door"))


def test_blocks_nest(script):
    script.run(nested)
    assert world.writes() == [OPEN, "do door", "do a", "undo door", SHUT]
    script.destroy()
    assert world.writes() == [OPEN, "do door", "undo a", "undo door", SHUT]


def test_the_outer_one_is_undone_though_the_inner_one_fails_and_is_made_again_for_it(script):
    world.fail("undo", "door", *[RefusedError("no")] * 20)
    fails(script.run, nested)
    assert list(world.objects) == ["door"]
    world.faults.clear()
    script.destroy()
    assert world.objects == {}


def test_two_blocks_may_use_one_object(script):
    def body(saga):
        guarded("a")(saga)
        guarded("b")(saga.scope("again"))

    script.run(body)
    script.refresh()
    script.destroy()
    assert world.objects == {}


class SeesTheGate(Probe[None]):
    def do(self, ctx):
        assert ctx.results(Gate) == [world.objects["gate"]["id"]]
        world.calls.append("do probe")


def test_a_hook_inside_gets_its_result(script):
    def body(saga):
        with saga.temporary("gate", Gate(name="gate")) as inside:
            inside.step("probe", SeesTheGate())

    script.run(body)
    assert world.writes() == [OPEN, "do probe", SHUT]


class Copy(Draft[None]):
    identity = ()

    def do(self, ctx):
        world.need("gate")

    def fork(self, ctx, result):
        world.need("gate")


def test_a_draft_and_its_children_can_be_inside(script):
    def body(*names):
        def steps(saga):
            with saga.temporary("gate", Gate(name="gate")) as inside, inside.draft("copy", Copy()) as draft:
                draft.each("x", {name: Guarded(name=name) for name in names})

        return steps

    script.run(body("a", "b"))
    script.refresh()
    script.run(body("a"))
    assert list(world.objects) == ["a"]


class Slow(Step[None]):
    identity = ()

    def do(self, ctx):
        ctx.sleep(100)

    def undo(self, ctx, result):
        pass


def test_the_deadline_does_not_leave_it_open(script):
    def body(saga):
        with saga.temporary("gate", Gate(name="gate")) as inside:
            inside.step("slow", Slow())

    script.timeout = 10
    assert "Time ran out" in fails(script.run, body)
    assert world.objects == {}


def after_the_block(saga):
    with saga.temporary("gate", Gate(name="gate")) as inside:
        pass
    inside.step("a", Guarded(name="a"))


def without_undo(saga):
    with saga.temporary("gate", SeesTheGate()):
        pass


def as_a_parent(saga):
    with saga.temporary("gate", Folder(name="gate")) as inside:
        inside.step("a", Guarded(name="a"), within="gate")


def swallowing(saga):
    try:
        with saga.temporary("gate", Gate(name="gate")):
            raise KeyError
    except KeyError:
        pass


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (after_the_block, "Declare its steps inside the block"),
        (without_undo, "cannot be temporary: SeesTheGate has no undo"),
        (as_a_parent, "is not the key of an earlier step"),
        (swallowing, "left a temporary step's block"),
    ],
)
def test_a_mistake_changes_nothing(script, body, message):
    assert message in fails(script.run, body)
    assert world.writes() == []


class Behind(Composite[ThingsArgs]):
    @classmethod
    def steps(cls, saga, args):
        saga.step("wall", Thing(name=f"wall-{args.items[0].name}"))
        with saga.temporary("gate", Gate(name="gate", parent=f"wall-{args.items[0].name}")) as inside:
            inside.each("x", {item.name: Guarded(name=item.name, value=item.value) for item in args.items})


def test_resources_take_turns_with_one_object(monkeypatch):
    shared = Shared()
    host = _harness.Host
    monkeypatch.setattr(_harness, "Host", lambda **fields: host(shared=shared, **fields))
    second = threading.Thread(target=lambda: Harness(Behind, name="second").up(things("b")))
    has_come = threading.Event()
    world.fail("do", "wall-b", has_come.set, after=True)
    world.fail("do", "a", lambda: [second.start(), has_come.wait(), second.join(0.2)])
    Harness(Behind).up(things("a"))
    second.join()
    assert sorted(world.objects) == ["a", "b", "wall-a", "wall-b"]


class Imported(Composite[Args]):
    @classmethod
    def steps(cls, saga, args):
        guarded("a")(saga)

    @classmethod
    def from_id(cls, ctx, id):
        return Args()


def test_an_import_does_not_make_it():
    world.add("a")
    assert "nothing may be changed" in fails(Harness(Imported).import_, "a")
    assert world.writes() == []


def test_the_sweep_passes_and_covers_the_refresh():
    series = [things("a", "b"), things("a=new", "c")]
    sweep(Behind, series, world.snapshot, reset=world.reset, pairs=300)
    assert sweep(Behind, series, world.snapshot, reset=world.reset, only="refresh: kill after do gate") == 2


def test_a_step_in_the_block_is_inside_whichever_saga_declares_it(script):
    def body(saga):
        with saga.temporary("gate", Gate(name="gate")):
            saga.step("a", Guarded(name="a"))

    script.run(body)
    script.destroy()
    assert world.writes() == [OPEN, "do a", SHUT, OPEN, "undo a", SHUT]


class Locked(Gate):
    def undo(self, ctx, result):
        if self.value != world.values()["password"]:
            raise RefusedError("401: wrong password")
        super().undo(ctx, result)


def test_a_leftover_is_undone_with_the_fields_of_today_if_its_own_fail(script):
    def body(password):
        def steps(saga):
            with saga.temporary("gate", Locked(name="gate", value=password)) as inside:
                inside.step("a", Guarded(name="a"))

        return steps

    world.add("password", "old")
    Script.body = body("old")
    killed(script, script.up, "do", "a", after=True)
    world.change("password", "new", None)
    assert "wrong password" in fails(script.up)
    script.run(body("new"))
    assert sorted(world.objects) == ["a", "password"]
    script.destroy()
    assert "wrong password" in fails(script.run, body("mistyped"))  # which rolls the declaration back
    script.run(body("new"))
    assert sorted(world.objects) == ["a", "password"]


def with_a_lock(saga):
    with saga.temporary("gate", Gate(name="gate")), saga.temporary("lock", Guarded(name="lock")):
        saga.step("a", Guarded(name="a"))


def permanently(saga, **options):
    saga.step("gate", Gate(name="gate"), **options)
    saga.step("a", Guarded(name="a", value="other"))


@pytest.mark.parametrize("then", ["up", "refresh", "destroy"])
@pytest.mark.parametrize(
    ("old", "new"), [(permanently, with_a_lock), (with_a_lock, permanently), (permanently, guarded("a"))]
)
def test_a_kill_between_permanent_and_temporary_leaves_no_conflict_with_our_own_object(script, old, new, then):
    script.run(old)
    script.kill_at("update", "a", after=True)
    with pytest.raises(KilledError):
        script.run(new)
    getattr(script, then)()
    script.destroy()
    assert world.objects == {}


def test_a_retained_step_cannot_become_temporary(script):
    script.run(lambda saga: permanently(saga, retain=True))
    world.writes()
    assert "First remove retain=True" in fails(script.run, guarded("a"))
    assert world.writes() == []
