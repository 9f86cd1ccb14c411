"""A class of arguments gains a field with a default, as in a new release of its library."""

import dataclasses

import pulumi
import pytest

from pulumi_saga import Arg, Args, Composite, ListArg, Step, arg
from pulumi_saga._dynamic.properties import META, Meta
from pulumi_saga.testing import Harness


@dataclasses.dataclass(frozen=True)
class Rule:
    path: str
    merge: bool = True
    check: str | None = None


class RulesArgs(Args):
    one: Arg[Rule | None] = arg(default=None)
    many: ListArg[Rule | None] = arg(default=[])


class Rules(Composite[RulesArgs]):
    @classmethod
    def steps(cls, saga, args):
        return {}


@pytest.fixture
def older():
    """Its inputs are from when `Rule` had only a path."""
    harness = Harness(Rules)
    harness.up(one=Rule("/a"), many=[Rule("/b")])
    meta = Meta.of(harness._inputs)._replace(notes={}).as_property()
    harness._inputs = {META: meta, "one": {"path": "/a"}, "many": [{"path": "/b"}]}
    return harness


def test_its_default_is_no_diff(older):
    assert not older.preview(one=Rule("/a"), many=[Rule("/b")])


@pytest.mark.parametrize("fields", [{"merge": False}, {"check": "done"}])
def test_another_value_is_one(older, fields):
    assert older.preview(one=Rule("/a", **fields), many=[Rule("/b")])
    assert older.preview(one=Rule("/a"), many=[Rule("/b", **fields)])


class Plain(Composite[RulesArgs]):
    @classmethod
    def steps(cls, saga, args):
        return {}


class WithOutput(Composite[RulesArgs]):
    path: pulumi.Output[str | None]

    @classmethod
    def steps(cls, saga, args):
        return {"path": args.one and args.one.path}


@pytest.mark.parametrize(("one", "is_a_diff"), [(None, False), (Rule("/a"), True)])
def test_a_gained_output_is_a_diff_only_with_a_value(one, is_a_diff):
    harness = Harness(Plain)
    harness.up(one=one)
    harness._composite = WithOutput
    assert harness.preview(one=one) == is_a_diff


class Ruled(Step[Rule]):
    identity = ()

    def do(self, ctx):
        return Rule("/a")

    def undo(self, ctx, result):
        pass

    def read(self, ctx, result):
        return self, result


def test_a_result_that_has_gained_a_field_is_no_drift(script):
    script.run(lambda saga: saga.step("a", Ruled()))
    ledger = script._state.outputs["__ledger"]
    older = ledger["value"].replace(',"merge":true', "")
    assert older != ledger["value"]
    ledger["value"] = older
    script.refresh()
    assert script.messages == []
