"""Arguments, fields, results and outputs on their way through the engine and state."""

import dataclasses
import datetime as dt
import decimal
import enum
import pathlib
import re
import uuid
from typing import Annotated, Any, Generic, Literal, NotRequired, TypedDict, TypeVar

import pulumi
import pydantic
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pulumi_saga import Arg, Args, Composite, ListArg, MapArg, ProgramError, Secret, Step, arg
from pulumi_saga.testing import Harness, OperationError

T = TypeVar("T")


class Colour(enum.Enum):
    RED = "red"


@dataclasses.dataclass(frozen=True)
class Point:
    x: int
    when: dt.date | None = None


class Model(pydantic.BaseModel):
    size: int


class Inner(Args):
    port: Arg[Annotated[int, pydantic.Field(le=65535)]] = arg(default=80)
    mode: Arg[Literal["a", "b"]] = arg(default="a")


@dataclasses.dataclass(frozen=True)
class Typed:
    number: int = 0
    ratio: float = 0.5
    maybe: int | None = 5
    data: bytes = b""
    day: dt.date | None = None
    moment: dt.datetime | None = None
    span: dt.timedelta | None = None
    colour: Colour | None = None
    path: pathlib.Path | None = None
    price: decimal.Decimal | None = None
    id: uuid.UUID | None = None
    tags: frozenset[str] = frozenset()
    pair: tuple[int, str] | None = None
    by_number: dict[int, str | None] = dataclasses.field(default_factory=dict)
    points: list[Point] = dataclasses.field(default_factory=list)
    either: int | str = 0
    model: Model | None = None


class Keep(Step[T], Generic[T]):
    identity = ()
    idempotent = True

    def do(self, ctx):
        return self.value

    def undo(self, ctx, result):
        assert result == self.value


class KeepTyped(Keep[Typed]):
    value: Typed


class KeepAny(Keep[Any]):
    value: Any


class EchoArgs(Args):
    typed: Arg[Typed] = arg(default=Typed())
    anything: Arg[Any] = arg(default=None)
    inner: ListArg[Inner] = arg(default=[])
    deep: MapArg[list[dict[str, int]]] = arg(default={})


class Echo(Composite[EchoArgs]):
    typed: pulumi.Output[Typed]
    anything: pulumi.Output[Any]
    ports: "pulumi.Output[list[int]]"

    @classmethod
    def steps(cls, saga, args):
        typed, anything = (
            saga.step("typed", KeepTyped(value=args.typed)),
            saga.step("any", KeepAny(value=args.anything)),
        )
        return {"typed": typed, "anything": anything, "ports": [inner.port for inner in args.inner]}


class MoreArgs(EchoArgs):
    returned: Arg[Any]


class Returns(Echo):
    @classmethod
    def steps(cls, saga, args: MoreArgs):
        return {**super().steps(saga, args), **args.returned}


def test_typed_values_survive():
    typed = Typed(
        *(2**70, 2.0, None, b"\xff\x00", dt.date(2020, 2, 29), dt.datetime(2020, 1, 1, 1, 1, 1, 1, dt.UTC)),
        *(dt.timedelta(hours=1), Colour.RED, pathlib.Path("é/雪"), decimal.Decimal("0.10"), uuid.UUID(int=1)),
        *(frozenset("abc"), (1, "x"), {1: None}, [Point(1), Point(2, dt.date.min)], "7", Model(size=1)),
    )
    resource = Harness(Echo)
    assert repr(dataclasses.replace(resource.up(typed=typed)["typed"], tags=None)) == repr(
        dataclasses.replace(typed, tags=None)
    )
    assert resource.outputs["typed"] == typed
    assert not resource.preview(typed=typed)
    resource.destroy()


leaves = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False)
leaves |= st.text() | st.binary() | st.dates() | st.datetimes()


def exactly(value):
    if isinstance(value, dict):
        return {key: exactly(item) for key, item in value.items()}
    return list(map(exactly, value)) if isinstance(value, list) else (type(value), value)


@given(st.recursive(leaves, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=8))
def test_untyped_values_survive(value):
    resource = Harness(Echo)
    assert exactly(resource.up(anything=value)["anything"]) == exactly(value)
    assert not resource.preview(anything=value)


class Member(TypedDict):
    port: int
    token: "NotRequired[Secret[bytes]]"


class KeepMember(Keep[Member]):
    value: Member


class Opaque:
    pass


class ReturnsOpaque(Keep[list[Opaque]]):
    def do(self, ctx):
        raise AssertionError("refused before the call")


def test_typeddicts_survive(script):
    for value in {"port": 1}, {"port": 1, "token": b"x"}:
        script.run(lambda saga, value=value: saga.step("a", KeepMember(value=value)))
    script.destroy()
    with pytest.raises(OperationError, match=r"a\.value\.port: required"):
        script.run(lambda saga: saga.step("a", KeepMember(value={})))


def test_a_result_type_that_cannot_be_stored_is_refused_in_preview(script):
    with pytest.raises(OperationError, match=r"Opaque'> cannot be stored"):
        script.plan(lambda saga: saga.step("a", ReturnsOpaque()))


class Untyped(Step):
    identity = ()

    def do(self, ctx):
        return Point(1)

    def undo(self, ctx, point):
        assert point.x == 1


def test_a_dataclass_result_needs_its_type(script):
    with pytest.raises(OperationError, match=r"(?s)`class Untyped\(Step\[Point\]\)`.*a: undone"):
        script.run(lambda saga: saga.step("a", Untyped()))


def test_true_is_not_one():
    resource = Harness(Echo)
    resource.up(anything={"on": 1})
    assert resource.up(anything={"on": True})["anything"]["on"] is True


def test_both_forms_send_the_same_and_none_asks_for_the_default():
    resource = Harness(Echo)
    assert resource.up(EchoArgs(inner=[Inner(port=443), Inner()]))["ports"] == [443, 80]
    assert not resource.preview(inner=[{"port": 443, "mode": "a"}, {"port": None}], deep=None)
    assert resource.up(inner=[{"port": "8080"}])["ports"] == [8080]


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ({"inner": [{}, {"port": "http"}]}, r"inner\[1\]\.port: Input should be a valid integer"),
        ({"inner": [{"port": 70000}]}, "less than or equal to 65535"),
        ({"inner": [{"mode": "c"}]}, r"inner\[0\]\.mode: Input should be 'a' or 'b'"),
        ({"inner": [{"prot": 1}]}, r"inner\[0\]\.prot: Inner has no such field \(did you mean port\?\)"),
        ({"inner": {"port": 1}}, "inner: expected a list, not dict"),
        ({"typed": {"points": [{}]}}, r"typed\.points\[0\]\.x: required"),
        ({"typed": {"number": True}}, "not a boolean"),
        ({"deep": {"k": [{"a": pulumi.UNKNOWN, "b": 1.5}]}}, r"Error: deep\.k\[0\]\.b: [^;]*$"),
    ],
)
def test_a_wrong_argument_fails_in_preview_with_its_path(args, message):
    with pytest.raises(OperationError) as caught:
        Harness(Echo).preview(args)
    assert re.search(message, str(caught.value).splitlines()[0])


def test_unknowns_pass_at_any_depth():
    assert Harness(Echo).preview(
        typed={"pair": [pulumi.UNKNOWN, "x"]}, inner=[{"port": pulumi.UNKNOWN}, pulumi.UNKNOWN]
    )


def nested(depth):
    return {"in": nested(depth - 1)} if depth else 1


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (nested(30), "nested over 24 levels"),
        (float("nan"), "finite"),
        (object(), "anything is a object, which cannot be stored"),
        (pydantic.SecretStr("x"), r"Use Secret\[str\]"),
        ({(1, 2): 3}, "key that cannot be stored"),
    ],
)
def test_a_value_that_cannot_be_stored_is_refused(value, message):
    with pytest.raises(ProgramError, match=message):
        Harness(Echo).up(anything=value)


@pytest.mark.parametrize(
    ("returned", "message"), [({"ports": ["x"]}, r"the output ports\[0\]"), ({"extra": 1}, "Declare it in the class")]
)
def test_a_subclass_takes_more_arguments_and_its_outputs_are_checked(returned, message):
    assert Harness(Returns).up(returned={"ports": [1]})["ports"] == [1]
    with pytest.raises(OperationError, match=message):
        Harness(Returns).up(returned=returned)
