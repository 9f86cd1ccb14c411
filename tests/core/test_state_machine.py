"""Random programs, edits and faults, against a remote with unique names and parents that refuse deletion or cascade."""

import os

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from pulumi_saga import RefusedError, TransientError, UncertainError
from pulumi_saga.testing import Harness, KilledError, OperationError
from world import Things, world

KINDS = {"a": "Thing", "b": "Thing", "c": "Findable", "f": "Folder", "g": "Folder", "r": "Rigid", "s": "Rigid"}
KINDS |= {"p": "Put", "stranger": "Thing"}
FAULTS = {"refusal": RefusedError, "busy": TransientError, "lost": UncertainError, "bug": KeyError}

index = st.sampled_from(range(8))
values = st.sampled_from(["0", "1", "2"])
faults = st.dictionaries(
    st.sampled_from(range(12)), st.sampled_from([*FAULTS, "kill before", "kill after"]), max_size=3
)


class Machine(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        world.reset()
        world.add("stranger", "theirs")
        self.stranger = dict(world.objects["stranger"])
        self.harness = Harness(Things)
        self.items = []
        self.keys = iter(range(10**6))
        self.settled = True  # no run is unfinished

    @initialize(
        names=st.lists(st.sampled_from([*KINDS][:-1]), unique=True, min_size=3), parents=st.lists(index, min_size=8)
    )
    def start(self, names, parents):
        for name, parent in zip(names, parents, strict=False):
            self.add(name, 7, parent, within=parent % 2)

    @rule(name=st.sampled_from(list(KINDS)), at=index, parent=index, within=st.booleans())
    def add(self, name, at, parent, within):
        if all(item["name"] != name for item in self.items):
            item = {"name": name, "kind": KINDS[name], "key": f"k{next(self.keys)}", "value": "0"}
            self.items.insert(at, item | {"under": parent, "goes_along": within})

    @precondition(lambda self: self.items)
    @rule(at=index, value=values)
    def change(self, at, value):
        self.item(at)["value"] = value

    @precondition(lambda self: self.items)
    @rule(at=index)
    def rename_key(self, at):
        self.item(at)["key"] = f"k{next(self.keys)}"

    @precondition(lambda self: self.items)
    @rule(one=index, other=index)
    def swap_keys(self, one, other):
        self.item(one)["key"], self.item(other)["key"] = self.item(other)["key"], self.item(one)["key"]

    @precondition(lambda self: self.items)
    @rule(at=index, to=index)
    def reorder(self, at, to):
        self.items.insert(to, self.items.pop(at % len(self.items)))

    @precondition(lambda self: self.items)
    @rule(at=index)
    def remove(self, at):
        self.items.pop(at % len(self.items))

    @rule(faults=faults)
    def up(self, faults):
        program, before, state = self.program(), world.snapshot(), self.harness._state
        error = self.suffer(faults, lambda: self.harness.up(items=program))
        if error is None:
            wanted = {item["name"]: (item["value"], item["parent"]) for item in program}
            assert world.snapshot() == {**wanted, "stranger": ("theirs", None)}
            assert not self.harness.preview(items=program)
            self.settled = True
        elif isinstance(error, OperationError) and self.harness._state is state and self.settled:
            assert world.snapshot() == before, error
        else:
            self.settled = False
        if error and not faults:
            assert any(item["name"] == "stranger" for item in program), error

    @rule(edits=st.lists(st.tuples(index, values), max_size=4), moved=index, to=index, faults=faults)
    def deploy_then_edit_and_up(self, edits, moved, to, faults):
        """Random rules alone seldom reach a deep update of something that exists."""
        self.up({})
        if self.items:
            for at, value in edits:
                self.change(at, value)
            self.reorder(moved, to)
        self.up(faults)

    @rule(faults=faults)
    def destroy(self, faults):
        error = self.suffer(faults, self.harness.destroy)
        assert faults or not error, error
        self.settled = error is None
        if self.settled:
            assert list(world.objects) == ["stranger"]

    @rule()
    def refresh(self):
        self.suffer({}, self.harness.refresh)

    @invariant()
    def the_stranger_is_untouched(self):
        assert world.objects["stranger"] == self.stranger

    def teardown(self):
        self.destroy({})
        assert [name for name in self.harness._journal.names() if name.base != "report"] == []

    def item(self, at):
        return self.items[at % len(self.items)]

    def program(self):
        program = []
        for item in self.items:
            # A Put cannot be looked up, so only `within` could tell that it went with its parent.
            possible = [other for other in program if other["kind"] != "Put"] if item["kind"] != "Put" else []
            parent = possible[item["under"]] if item["under"] < len(possible) else None
            within = parent and item["goes_along"] and parent["kind"] in ("Folder", "Rigid")
            program.append(
                {field: item[field] for field in ("name", "kind", "key", "value")}
                | {"parent": parent and parent["name"], "within": parent["key"] if within else None}
            )
        return program

    def suffer(self, faults, operation):
        count = iter(range(10**6))

        def intercept(bound, hook, call):
            fault = faults.get(next(count))
            if fault == "refusal" and hook == "do" and bound.step.idempotent:
                fault = "busy"  # a refused resend is a doubt, which may leak by design
            if fault == "bug" and bound.step.idempotent:
                fault = "lost"
            if fault is None:
                return call()
            if fault in ("lost", "bug", "kill after"):
                call()
            if fault.startswith("kill"):
                self.harness._kill()
            raise FAULTS[fault]("injected")

        self.harness._intercept = intercept
        try:
            operation()
        except (OperationError, KilledError) as error:
            return error
        return None


TestMachine = Machine.TestCase
TestMachine.settings = settings(max_examples=int(os.environ.get("SAGA_EXAMPLES", 150)), stateful_step_count=25)
