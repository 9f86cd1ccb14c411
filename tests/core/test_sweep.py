"""The sweep passes good steps, and catches each kind of bad one."""

import dataclasses

import pytest

import world as module
from pulumi_saga import Found, RefusedError
from pulumi_saga.testing import SweepError, sweep
from world import Bare, Thing, Things, things, world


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
