"""Reads type annotations: of a class, of a generic base, and whether one holds a `Secret`."""

import dataclasses
import typing
from typing import Annotated, Any, TypeAlias, TypeVar, get_args, get_origin

from pulumi_saga._errors import ProgramError

T = TypeVar("T")

SECRET = "pulumi_saga.Secret"
ARG = "pulumi_saga.Arg"

Secret: TypeAlias = Annotated[T, SECRET]


def type_hints(owner: Any, namespace: dict[str, Any] | None = None) -> dict[str, Any]:
    try:
        return typing.get_type_hints(owner, namespace, include_extras=True)
    except NameError as error:
        raise ProgramError(
            f"An annotation of {owner.__name__} cannot be resolved ({error}). "
            "Define or import that name at the top level of its module, outside `if TYPE_CHECKING`."
        ) from error


def type_argument(cls: type, base: type) -> Any:
    """The `X` of `base[X]` among the ancestors of `cls`, through any generic classes in between."""
    for parent in vars(cls).get("__orig_bases__", cls.__bases__):
        origin = get_origin(parent) or parent
        if not isinstance(origin, type) or not issubclass(origin, base):
            continue
        found = _type_variables(base)[0] if origin is base else type_argument(origin, base)
        given = dict(zip(_type_variables(origin), get_args(parent), strict=False))
        return _substituted(found, given)
    return Any


def mentions_secret(hint: Any, seen: set[type]) -> bool:
    if isinstance(hint, type) and hint not in seen:
        seen.add(hint)
        parts = _field_hints(hint)
    else:
        parts = list(get_args(hint))
    return any(part == SECRET or mentions_secret(part, seen) for part in parts)


def _field_hints(cls: Any) -> list[Any]:
    if hasattr(cls, "get_secret_value"):
        raise ProgramError(f"{cls.__name__} loses its value in JSON. Annotate the field as Secret[str] instead.")
    if hasattr(cls, "model_fields"):
        return [field.rebuild_annotation() for field in cls.model_fields.values()]
    if issubclass(cls, tuple) or typing.is_typeddict(cls) or dataclasses.is_dataclass(cls):
        return list(type_hints(cls).values())
    return []


def _type_variables(generic: Any) -> tuple[Any, ...]:
    return getattr(generic, "__parameters__", ())


def _substituted(hint: Any, given: dict[Any, Any]) -> Any:
    if isinstance(hint, TypeVar):
        return given.get(hint, hint)
    variables = _type_variables(hint)
    if variables and not isinstance(hint, type):
        return hint[tuple(given.get(variable, variable) for variable in variables)]
    return hint
