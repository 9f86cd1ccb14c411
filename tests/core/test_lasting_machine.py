"""Random edits, time, strays and faults, for a program with expiry, a temporary step, pruning and a look-up."""

import os
import shutil
import tempfile
from datetime import timedelta
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

from lasting import Gate, Guarded, Members, Token, tokens
from pulumi_saga import Probe, RefusedError, TransientError, UncertainError
from pulumi_saga.steps import Command, GeneratedSecret
from pulumi_saga.testing import Harness, KilledError, OperationError
from world import Script, Thing, world

FAULTS = {"refusal": RefusedError, "busy": TransientError, "lost": UncertainError, "bug": KeyError}

faults = st.dictionaries(st.integers(0, 24), st.sampled_from([*FAULTS, "kill before", "kill after"]), max_size=3)
members = st.dictionaries(st.sampled_from(["m1", "m2", "m3"]), st.sampled_from("01"))


class Release(Probe[str]):
    refreshes = True

    async def do(self, ctx):
        return world.values()["release"]


class Machine(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        world.reset()
        world.add("release", "0")
        self.folder = Path(tempfile.mkdtemp())
        self.harness = Harness(Script)
        self.members, self.gate, self.gate_key, self.prunes = {"m1": "0"}, "0", "gate", True
        self.by_hand = set()
        self.may_be_pruned = set()
        Script.body = self.steps

    def steps(self, saga):
        saga.step("wall", Thing(name="wall", value=saga.step("release", Release())))
        with saga.temporary(self.gate_key, Gate(name="gate", value=self.gate, parent="wall")) as inside:
            steps = {name: Guarded(name=name, value=value) for name, value in self.members.items()}
            inside.each("set", steps, prune=Members(guarded=True) if self.prunes else None)
            inside.step("consumer", Guarded(name="consumer", value=saga.step("token", Token()).value))
        secret = saga.step("secret", GeneratedSecret(rotate_after=timedelta(days=45)))
        file = Command(
            name="file",
            on_create=["tee", "secret"],
            on_delete=["rm", "-f", "secret"],
            on_find=["test", "-e", "secret"],
            absent_code=1,
            repeatable=True,
            input=secret.value,
            folder=self.folder,
        )
        saga.step("file", file)

    @rule(members=members, gate=st.sampled_from("01"), key=st.sampled_from(["gate", "door"]), prunes=st.booleans())
    def edit(self, members, gate, key, prunes):
        self.members, self.gate, self.gate_key, self.prunes = members, gate, key, prunes

    @rule(days=st.sampled_from([10, 31]))
    def wait(self, days):
        self.harness.advance(timedelta(days=days))

    @rule(name=st.sampled_from(["m8", "m9"]), release=st.sampled_from("01"))
    def change_by_hand(self, name, release):
        world.change("release", release, None)
        if name not in world.objects:
            world.add(name)
            self.by_hand.add(name)

    @rule(faults=faults)
    def up(self, faults):
        if self.suffer(faults, self.harness.up):
            return
        held = world.values()
        assert {name: held[name] for name in ("m1", "m2", "m3") if name in held} == self.members
        assert tokens() == [held["consumer"]]
        assert len((self.folder / "secret").read_text()) == 32
        assert not self.harness.preview()

    @rule(faults=faults)
    def refresh(self, faults):
        self.suffer(faults, self.harness.refresh)
        if "list m" in world.calls:
            self.may_be_pruned |= self.by_hand
        world.calls.clear()

    @rule(members=members, days=st.sampled_from([0, 31]), first=faults, second=faults)
    def deploy_then_the_scheduled_run(self, members, days, first, second):
        """Random rules alone seldom reach a renewal and a pruning in one run."""
        self.up({})
        self.members = members
        self.wait(days)
        self.refresh(first)
        self.up(second)

    @rule()
    def converge(self):
        self.up({})
        self.refresh({})
        self.up({})
        assert world.values()["wall"] == world.values()["release"]
        assert not self.prunes or not self.by_hand & world.objects.keys()

    @rule(faults=faults)
    def destroy(self, faults):
        if not self.suffer(faults, self.harness.destroy):
            assert world.objects.keys() <= {"release", *self.by_hand}
            assert not any(self.folder.iterdir())

    @invariant()
    def only_what_a_listing_has_seen_is_pruned(self):
        assert self.by_hand - self.may_be_pruned <= world.objects.keys()

    def teardown(self):
        self.destroy({})
        shutil.rmtree(self.folder)
        assert [name for name in self.harness._journal.names() if name.base != "report"] == []

    def suffer(self, faults, operation):
        count = iter(range(10**6))
        gate_was_disturbed = False

        def intercept(bound, hook, call):
            nonlocal gate_was_disturbed
            fault = faults.get(next(count))
            gate_was_disturbed |= fault is not None and bound.is_temporary
            try:
                if fault is None:
                    return call()
                if fault in ("lost", "bug", "kill after"):
                    call()
            finally:
                assert "consumer" not in world.objects or world.values()["consumer"] in tokens()
            if fault.startswith("kill"):
                self.harness._kill()
            raise FAULTS[fault]("injected")

        self.harness._intercept = intercept
        had_state = self.harness.exists
        try:
            operation()
        except KilledError as error:
            return error
        except OperationError as error:
            is_left_open = "gate" in world.objects and not gate_was_disturbed
            if not faults or is_left_open or "AssertionError" in str(error):
                raise
            return error
        if had_state or operation != self.harness.refresh:  # a refresh does not know of a killed create
            assert "gate" not in world.objects
        return None


TestMachine = Machine.TestCase
TestMachine.settings = settings(max_examples=int(os.environ.get("SAGA_EXAMPLES", 40)), stateful_step_count=15)
