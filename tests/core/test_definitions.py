"""Mistakes fail where the class is defined, with the remedy."""

import dataclasses

import pydantic
import pytest

from pulumi_saga import Arg, Args, Composite, Connection, Draft, Probe, ProgramError, Retry, Step, TracedProvider, arg
from pulumi_saga.testing import Harness, OperationError


def hook(self, ctx):
    pass


async def async_hook(self, ctx):
    pass


def generator_hook(self, ctx):
    yield


def define(base, fields=None, **members):
    return type("Mine", (base,), {"__annotations__": fields or {}, "__module__": __name__, **members})


@pytest.mark.parametrize(
    ("base", "fields", "members", "message"),
    [
        (Step, {}, {"do": hook}, "needs `identity`"),
        (Step, {"name": str}, {"do": hook, "identity": "name"}, "a tuple"),
        (Step, {"name": str}, {"do": hook, "identity": ("nme",)}, "not one of its fields: name"),
        (Step, {"name": str, "size": int}, {"do": hook, "identity": ("name",)}, "no way to change size"),
        (Step, {"wait": int}, {"do": hook, "identity": ()}, "field named wait"),
        (Step, {"identity": tuple}, {"do": hook, "identity": ()}, "with no annotation"),
        (Step, {}, {"do": hook, "validate": async_hook, "identity": ()}, "need not be async"),
        (Step, {}, {"do": hook, "undo": generator_hook, "identity": ()}, "Mine.undo must be a plain function"),
        (Probe, {}, {"do": hook, "undo": hook}, "would never run"),
        (Draft, {}, {"do": hook, "identity": ()}, "needs fork"),
        (Args, {"token": Arg[str]}, {"token": arg(env="TOKEN")}, "only a Connection's fields"),
        (Connection, {"host": Arg[str]}, {"identity": ("url",)}, "tuple of its field names"),
        (Composite, {}, {"steps": hook}, "@classmethod"),
        (Composite, {}, {"steps": classmethod(async_hook)}, "plain function"),
        (TracedProvider, {}, {"create": async_hook}, "would not await"),
    ],
)
def test_a_mistake_fails_at_definition(base, fields, members, message):
    with pytest.raises(ProgramError, match=message):
        define(base, fields, **members)


def test_a_step_is_frozen_and_keyword_only():
    cls = define(Step, {"name": str}, do=hook, identity=("name",))
    with pytest.raises(TypeError):
        cls("positional")
    with pytest.raises(dataclasses.FrozenInstanceError):
        cls(name="a").name = "b"


def test_a_pointless_retry_is_refused():
    with pytest.raises(ProgramError, match="at least one"):
        Retry(attempts=0)


def test_a_step_defined_in_a_function_is_refused(script):
    class Local(Probe[None]):
        do = hook

    with pytest.raises(OperationError, match=r"Local is defined in a function.*top level of a module"):
        script.run(lambda saga: saga.step("a", Local()))


class LosingArgs(Args):
    token: Arg[pydantic.SecretStr]


class Losing(Composite[LosingArgs]):
    pass


def test_secretstr_is_refused():
    with pytest.raises(ProgramError, match=r"Secret\[str\]"):
        Harness(Losing).up(token="x")
