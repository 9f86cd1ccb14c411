"""Reads type annotations, with their text evaluated and their type variables filled in.

`typing.get_type_hints` cannot do this: it fails on `pulumi.Input`, and for a whole class when one name is missing.
"""

import builtins
import collections.abc
import dataclasses
import inspect
import sys
import types
import typing
from collections.abc import Callable, Mapping
from typing import Annotated, Any, ForwardRef, Literal, NamedTuple, TypeAlias, TypeVar, get_args, get_origin

from pulumi_saga._errors import ProgramError

T = TypeVar("T")

SECRET = "pulumi_saga.Secret"
ARG = "pulumi_saga.Arg"

Secret: TypeAlias = Annotated[T, SECRET]
"""Marks an argument, a field, a result or an output as secret. At run time, the value is a plain `T`."""

if sys.version_info >= (3, 14):
    import annotationlib

    # Annotations are evaluated when they are first read, and may name what is not defined yet.
    def annotations_of(owner: Any) -> dict[str, Any]:
        return annotationlib.get_annotations(owner, format=annotationlib.Format.FORWARDREF)

    def signature_of(function: Callable[..., Any]) -> inspect.Signature:
        return inspect.signature(function, annotation_format=annotationlib.Format.FORWARDREF)

else:

    def annotations_of(owner: Any) -> dict[str, Any]:
        return inspect.get_annotations(owner)

    def signature_of(function: Callable[..., Any]) -> inspect.Signature:
        return inspect.signature(function)


class Scope(NamedTuple):
    """Where an annotation was written."""

    owner: Any
    """A class, a function or an alias."""
    given: Mapping[Any, tuple[Any, "Scope"]] = {}
    """What its type variables stand for. Each is read only if it is used, so `Connection["Client"]` needs no import."""


def read(hint: Any, scope: Scope, where: str) -> Any:
    """`where` names the annotation in errors."""
    try:
        return _resolved(hint, scope, ())
    except Exception as error:
        raise unreadable(where, error) from error


def unreadable(where: str, error: Exception) -> ProgramError:
    if isinstance(error, NameError | AttributeError):
        remedy = "Define or import that name at the top level of its module, outside `if TYPE_CHECKING`."
    else:
        remedy = "Write it as a type, such as `str` or `Secret[str]`."
    return ProgramError(f"The annotation of {where} cannot be resolved ({error}), so it might hide a Secret. {remedy}")


def refuse_unreadable(cls: type, annotations: Mapping[str, Any]) -> None:
    """For a class that is being defined. A missing name may yet be defined, so it waits for the first use."""
    for name, hint in annotations.items():
        try:
            _resolved(hint, Scope(cls), ())
        except (NameError, AttributeError):
            continue
        except Exception as error:
            raise unreadable(f"{cls.__name__}.{name}", error) from error


def field_hints(hint: Any) -> dict[str, Any]:
    """The types of the fields of a dataclass, a TypedDict or a NamedTuple, which may be given as `Page[Rule]`."""
    cls, scopes = class_of(hint), scopes_of(hint)
    declared: dict[str, tuple[Any, Scope]] = {}
    if is_typeddict(cls):
        # It lists its bases' keys as its own, but only a base knows what its type variables stand for.
        for owner, scope in scopes.items():
            for name, annotation in annotations_of(owner).items():
                if name not in declared or declared[name][0] == annotation:
                    declared[name] = annotation, scope
    else:
        for owner in reversed(cls.__mro__):
            for name, annotation in annotations_of(owner).items():
                declared[name] = annotation, scopes.get(owner, Scope(owner))
    names = [field.name for field in dataclasses.fields(cls) if field.init] if is_dataclass(cls) else list(declared)
    return {name: read(*declared[name], f"{cls.__name__}.{name}") for name in names}


def type_argument(cls: type, base: Any) -> Any:
    """The `X` of `base[X]` among the ancestors of `cls`, through any generic classes in between."""
    scope = scopes_of(cls).get(base)
    return read(base.__parameters__[0], scope, f"{cls.__name__}'s base {base.__name__}[...]") if scope else Any


def scopes_of(hint: Any, written_in: Scope | None = None) -> dict[type, Scope]:
    """Of a class, and then of each of its ancestors."""
    cls = class_of(hint)
    scope = _scope_of(hint, written_in or Scope(cls))
    scopes = {cls: scope}
    for parent in vars(cls).get("__orig_bases__", cls.__bases__):
        if isinstance(class_of(parent), type):
            for ancestor, its_scope in scopes_of(parent, scope).items():
                scopes.setdefault(ancestor, its_scope)
    return scopes


def is_alias(hint: Any) -> bool:
    """Made by `type X = ...`, by typing_extensions' class for the same, or by `NewType`."""
    return type(class_of(hint)).__name__ in ("TypeAliasType", "NewType")


def alias_value(hint: Any) -> Any:
    alias = class_of(hint)
    try:
        value = alias.__supertype__ if hasattr(alias, "__supertype__") else alias.__value__
        return _resolved(value, _scope_of(hint, Scope(alias)), ())
    except Exception as error:
        raise unreadable(f"the alias {alias.__name__}", error) from error


def class_of(hint: Any) -> Any:
    return get_origin(hint) or hint


def is_dataclass(hint: Any) -> bool:
    return isinstance(hint, type) and dataclasses.is_dataclass(hint)


def is_typeddict(hint: Any) -> bool:
    """`typing.is_typeddict` does not know those of typing_extensions."""
    return isinstance(hint, type) and hasattr(hint, "__required_keys__")


def is_union(hint: Any) -> bool:
    return get_origin(hint) in (typing.Union, types.UnionType)


def union_of(members: collections.abc.Iterable[Any]) -> Any:
    return typing.Union[tuple(members)]  # noqa: UP007


def _scope_of(hint: Any, written_in: Scope) -> Scope:
    generic = class_of(hint)
    variables = getattr(generic, "__parameters__", ()) if generic is not hint else ()
    given = {variable: (argument, written_in) for variable, argument in zip(variables, get_args(hint), strict=False)}
    return Scope(generic, given)


def _resolved(hint: Any, scope: Scope, open_texts: tuple[str, ...]) -> Any:
    if isinstance(hint, str | ForwardRef):
        text = hint if isinstance(hint, str) else hint.__forward_arg__
        if text in open_texts:
            return Any  # as in `Json = str | list["Json"]`, which has no end
        return _resolved(_evaluated(hint, text, scope), scope, (*open_texts, text))
    if isinstance(hint, TypeVar) and hint in scope.given:
        return _resolved(*scope.given[hint], ())
    origin, arguments = get_origin(hint), get_args(hint)
    if not arguments or origin is Literal:
        return hint
    if origin is Annotated:
        inner = _resolved(arguments[0], scope, open_texts)
        return hint if inner is arguments[0] else Annotated[(inner, *arguments[1:])]
    kept = _without_outputs(arguments) if is_union(hint) else arguments
    resolved = tuple(_resolved(argument, scope, open_texts) for argument in kept)
    if list(map(id, resolved)) == list(map(id, arguments)):
        return hint
    if is_union(hint):
        return union_of(resolved)
    return origin[resolved if len(resolved) > 1 else resolved[0]]


def _evaluated(hint: Any, text: str, scope: Scope) -> Any:
    if getattr(hint, "__owner__", None) is not None:
        return hint.evaluate()  # Python 3.14 made it, and knows its scope
    owner = scope.owner
    module = sys.modules.get(getattr(hint, "__forward_module__", None) or owner.__module__)
    in_module = getattr(owner, "__globals__", vars(module) if module else {})
    variables = {variable.__name__: variable for variable in getattr(owner, "__type_params__", ())}
    variables |= {variable.__name__: variable for variable in scope.given if variable.__name__ not in in_module}
    # The class comes last, so that in `date: date = None` the field does not hide the type.
    in_class = dict(vars(owner)) if isinstance(owner, type) else {}
    return eval(text, {}, collections.ChainMap(variables, in_module, vars(builtins), in_class))


def _without_outputs(members: tuple[Any, ...]) -> tuple[Any, ...]:
    """`pulumi.Input[T]` is `T | Awaitable[T] | "Output[T]"`, and only a `T` ever arrives."""
    kept = tuple(member for member in members if not _is_output(member))
    return kept if any(member is not type(None) for member in kept) else members


def _is_output(hint: Any) -> bool:
    if isinstance(hint, ForwardRef):
        return hint.__forward_arg__ == "Output[T]"
    cls = class_of(hint)
    if cls is collections.abc.Awaitable:
        return True
    return isinstance(cls, type) and (cls.__module__, cls.__name__) == ("pulumi.output", "Output")
