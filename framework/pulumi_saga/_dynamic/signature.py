"""Reads the arguments and the outputs of a composite from its annotations."""

import inspect
from typing import Annotated, Any, get_args

import pulumi

from pulumi_saga._codec.annotations import (
    Scope,
    annotations_of,
    class_of,
    read,
    refuse_unreadable,
    scopes_of,
    signature_of,
    type_argument,
)
from pulumi_saga._codec.hints import unwrapped
from pulumi_saga._codec.shapes import Shape, shape_of
from pulumi_saga._errors import ProgramError
from pulumi_saga._model.args import Args


def hide_annotations(cls: Any) -> None:
    """Takes them from the SDK's sight: it would check the encoded values against them."""
    cls._annotations = annotations_of(cls)
    cls.__annotations__ = {}
    refuse_unreadable(cls, cls._annotations)


def args_shape(cls: Any, base: type) -> Shape:
    declared = unwrapped(type_argument(cls, base)).hint
    if not _derives_from(declared, Args):
        raise ProgramError(f"{cls.__name__} must name its arguments: derive it from Composite[YourArgs].")
    # A subclass takes more arguments by annotating its own `steps` with them.
    taken_by_steps = _annotation_of_args(cls)
    takes_more = _derives_from(taken_by_steps, class_of(declared)) and taken_by_steps is not class_of(declared)
    shape = shape_of(taken_by_steps if takes_more else declared)
    if taken := shape.fields.keys() & {"resource_name", "args", "opts"}:
        raise ProgramError(
            f"{shape.hint.__name__}.{taken.pop()} conflicts with the constructor's parameter. Rename it."
        )
    return shape


def output_shapes(cls: type) -> dict[str, Shape]:
    shapes, scopes = {}, scopes_of(cls)
    for owner in reversed(cls.__mro__):
        for name, annotation in vars(owner).get("_annotations", {}).items():
            hint, notes, optional, _ = unwrapped(read(annotation, scopes[owner], f"{owner.__name__}.{name}"))
            if class_of(hint) is pulumi.Output and not optional:
                (value,) = get_args(hint) or (Any,)
                shapes[name] = shape_of(Annotated[(value, *notes)] if notes else value)
    return shapes


def _annotation_of_args(cls: Any) -> Any:
    """The other annotations of `steps` are not read, so they may name what only a type checker imports."""
    parameters = list(signature_of(cls.steps).parameters.values())
    if len(parameters) < 2:
        return None
    owner = next(owner for owner in cls.__mro__ if "steps" in vars(owner))
    scope = Scope(inspect.unwrap(cls.steps.__func__), scopes_of(cls)[owner].given)
    args = next((parameter for parameter in parameters if parameter.name == "args"), parameters[1])
    return unwrapped(read(args.annotation, scope, f"{args.name} in {owner.__name__}.steps")).hint


def _derives_from(hint: Any, base: type) -> bool:
    return isinstance(class_of(hint), type) and issubclass(class_of(hint), base)
