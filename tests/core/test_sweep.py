"""The sweep passes good steps, and catches each kind of bad one."""

import contextlib
import dataclasses

import pytest

import world as module
from pulumi_saga import Found, RefusedError
from pulumi_saga._model.abilities import abilities_of
from pulumi_saga._runner.host import BoundStep
from pulumi_saga.testing import SweepError, sweep
from pulumi_saga.testing._faults import Injector
from pulumi_saga.testing._findings import likely_fix
from world import Bare, Put, Thing, Things, things, world


class IdleUndo(Thing):
    def undo(self, ctx, result):
        pass


class StrictUndo(Thing):
    def undo(self, ctx, result):
        if self.name not in world.objects:
            raise RefusedError("404")
        super().undo(ctx, result)


class GreedyFind(Thing):
    def find(self, ctx):
        return (found := super().find(ctx)) and Found(found.result, ours=True)


class WideIdentity(Thing):
    identity = ("name", "value")


class NarrowIdentity(Thing):
    identity = ()

    def update(self, ctx, old, result):
        return super().update(ctx, old, result) if self.name == old.name else self.do(ctx)


class FalseDrift(Thing):
    def read(self, ctx, result):
        return dataclasses.replace(self, value=f"{self.value}\n"), result


class BlindFind(Thing):
    def find(self, ctx):
        return None


class SecretlyAnUpsert(Put):
    idempotent = False
    delete_first = True


class UnnamedButRemovedByName(Thing):
    """The runner asks only a step with a name whether its object is still ours."""

    identity = ()
    delete_first = True


def series(kind):
    return [things({"name": name, "value": value, "key": "k", "kind": kind}, "z") for name, value in ("a1", "a2", "b2")]


@pytest.mark.parametrize(
    ("step", "case", "said"),
    [
        (IdleUndo, "no faults", "An undo removes nothing (IdleUndo"),
        (StrictUndo, "lost reply at undo k", "StrictUndo.undo must succeed when the object is already gone"),
        (GreedyFind, "belong to a stranger", "GreedyFind.find says ours=True"),
        (WideIdentity, "no faults", "Check `identity`"),
        (NarrowIdentity, "no faults", "leaked: a = "),
        (FalseDrift, "no faults", "false drift. Drift: ~ k: FalseDrift(name=a) (value: 1 =>"),
        (SecretlyAnUpsert, "the resource is renamed", "overwrites an object that exists: SecretlyAnUpsert"),
        (UnnamedButRemovedByName, "someone else replaces", "The undo of UnnamedButRemovedByName must leave"),
        (Bare, "create: lost reply at do k", "Bare has no find"),
        (BlindFind, "create: lost reply at do k", "BlindFind.find must see"),
    ],
)
def test_a_bad_step_is_caught_and_can_be_replayed(monkeypatch, step, case, said):
    monkeypatch.setitem(module.KINDS, "bad", step)
    with pytest.raises(SweepError) as caught:
        sweep(Things, series("bad"), world.snapshot, reset=world.reset, pairs=0)
    finding = next(finding for finding in caught.value.findings if case in finding.case and said in str(finding))
    with pytest.raises(SweepError) as replayed:
        sweep(Things, series("bad"), world.snapshot, reset=world.reset, only=finding.case)
    assert [again.case for again in replayed.value.findings] == [finding.case]


def test_good_steps_pass_every_pair_of_faults():
    def program(value, *rest):
        return things({"name": "r", "kind": "Rigid", "value": value}, {"name": "in", "parent": "r"}, *rest)

    assert sweep(Things, [program("1"), program("2", "a")], world.snapshot, pairs=None) > 300
    assert world.objects == {}


def test_an_idempotent_step_needs_no_find():
    series = [things({"name": "p", "kind": "Put", "value": value}, "z") for value in "12"]
    assert sweep(Things, series, world.snapshot, pairs=None, strangers=False) > 100


def test_a_snapshot_with_ids_is_blamed_and_not_the_steps():
    with pytest.raises(SweepError, match="Leave ids") as caught:
        sweep(Things, series("Thing"), lambda: world.objects)
    assert len(caught.value.findings) == 1


def test_a_pair_can_be_replayed_alone():
    case = "create: kill after do k, then refusal at find k #2"
    assert sweep(Things, series("Thing"), world.snapshot, only=case) < 10


def test_it_prints_its_progress(capsys):
    cases = sweep(Things, series("Thing"), world.snapshot, pairs=0)
    lines = capsys.readouterr().err.splitlines()
    assert lines[0].startswith("sweep of Things: 25 cases, 0 findings; at ")
    assert lines[-1] == f"sweep of Things: {cases} cases, 0 findings; done"


@pytest.mark.parametrize(
    ("hook", "error", "said"),
    [("undo", RefusedError("409: in use"), "If another object still used it"), ("do", None, "fault of pulumi-saga")],
)
def test_the_likely_fix_names_no_fault_that_a_hook_did_not_show(hook, error, said):
    def call():
        if error:
            raise error

    injector, step = Injector((), lambda: None), Thing(name="a")
    with contextlib.suppress(RefusedError):
        injector(BoundStep("a", step, abilities_of(step), "token"), hook, call)
    assert said in likely_fix(injector)
    assert "must" not in likely_fix(injector)
