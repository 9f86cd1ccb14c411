"""The plan and the run walk the steps separately. With known values, the plan must list exactly what the run does."""

import random
import re
from collections import Counter

import pytest

from random_programs import edited, steps_of
from world import Rigid, Thing, world

LINE = re.compile(r"  (?P<sign>\S+) (?:group/)?(?P<name>\w+)\S*: (?P<rest>.*)")


def planned_calls(plan):
    """The calls that each line promises. A `-` promises only that the object goes, which its parent may see to."""
    calls, going, staying = Counter(), set(), set()
    for line in plan.splitlines():
        if not line.startswith("  "):
            continue
        sign, name, rest = LINE.fullmatch(line).groups()
        if sign == "+" and "exists, and is adopted" in rest:
            calls[f"update {name}"] += "=>" in rest
        elif sign == "+":
            calls[f"do {name}"] += 1
        elif sign == ">":
            calls[f"probe {name}"] += 1
        elif sign == "~" and name == "edition":
            calls[f"fork {name}"] += 1
            going.add(name)
        elif sign == "~":
            resent = name in ("put", "permanent") or name.startswith("page")
            calls[f"do {name}" if resent else f"update {name}"] += 1
        elif sign in ("+-", "-+"):
            calls[f"do {name}"] += 1
            going.add(name)
        elif sign == "-" and "forgotten, not deleted" in rest:
            staying.add(name)
        elif sign == "-":
            going.add(name)
        else:
            assert sign == "=", line
    return calls, going, staying


def remove_untracked(names, before):
    """So that a later edit can bring the step back."""
    for name, held in list(world.objects.items()):
        label = name.partition("#")[0]
        if label in names and (label, held["id"]) in before and label != "unnamed":
            held["cascades"] = True
            world.remove(name)


def objects():
    return {(name.partition("#")[0], held["id"]) for name, held in world.objects.items()}


@pytest.mark.parametrize("seed", range(300))
def test_the_plan_lists_exactly_the_changes_that_the_run_makes(script, seed):
    chance = random.Random(seed)
    program = []
    for edits in 12, 1, 2, 4, 4:
        program = edited(program, chance, edits)
        plan = script.plan(steps_of(program))
        calls, going, staying = planned_calls(plan)
        before = objects()
        world.calls.clear()
        script.run(steps_of(program))

        made = [call for call in world.calls if call.split()[0] not in ("find", "read")]
        undone = {call.split()[1] for call in made if call.startswith("undo")}
        gone = {name for name, _ in before - objects()}
        assert Counter(call for call in made if not call.startswith("undo")) == calls, plan
        assert undone | gone == going, plan
        assert script.plan(steps_of(program)) == ""
        assert staying <= {name for name, _ in before & objects()}, plan
        remove_untracked(staying, before)


def test_a_child_that_goes_with_a_parent_that_is_deleted_first_is_listed(script):
    def steps(saga, key, value):
        saga.step(key, Rigid(name="rigid", value=value))
        saga.step("child", Thing(name="child", parent="rigid"), within=key)

    script.run(lambda saga: steps(saga, "old", "1"))
    plan = script.plan(lambda saga: steps(saga, "new", "2"))
    assert plan.splitlines()[1:4] == [
        "  - child: Thing(name=child) (goes with old)",
        "  -+ new: Rigid(name=rigid) (was old; value: 1 => 2)",
        "  + child: Thing(name=child)",
    ]
