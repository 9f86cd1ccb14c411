"""What a type annotation asks of a value: how to build it from plain data, and which parts are secret.

Containers, dataclasses and TypedDicts are walked here, so that an unknown can sit at any depth. Every other
type, and any value that needs converting, goes to Pydantic, which is imported only then.
"""

import collections.abc
import dataclasses
import functools
import math
import types
import typing
from collections.abc import Iterator
from typing import Annotated, Any, Literal, TypeAlias, TypeVar, get_args, get_origin

from pulumi_saga._codec.secrets import mark_secret
from pulumi_saga._codec.unknowns import PENDING, has_pending
from pulumi_saga._codec.values import LEFT_OUT, Json, from_json, to_json
from pulumi_saga._errors import ProgramError

T = TypeVar("T")

_SECRET = "pulumi_saga.Secret"
ARG = "pulumi_saga.Arg"

Secret: TypeAlias = Annotated[T, _SECRET]


class Shape:
    def __init__(self, hint: Any) -> None:
        self.secret = self.optional = False
        constraints: list[object] = []
        while True:
            origin, arguments = get_origin(hint), get_args(hint)
            if origin is Annotated:
                self.secret |= _SECRET in arguments[1:]
                constraints += [note for note in arguments[1:] if not isinstance(note, str)]
                hint = arguments[0]
            elif origin in (typing.Required, typing.NotRequired):
                hint = arguments[0]
            elif origin in (typing.Union, types.UnionType) and type(None) in arguments:
                self.optional = True
                hint = typing.Union[tuple(part for part in arguments if part is not type(None))]  # noqa: UP007
            else:
                break
        self.hint: Any = Annotated[(hint, *constraints)] if constraints else hint
        self.kind: Literal["any", "list", "dict", "dataclass", "leaf"] = "leaf"
        self._item_hint: Any = Any
        container = get_origin(self.hint) or self.hint
        if self.hint in (Any, object) or isinstance(self.hint, TypeVar):
            self.kind, self.optional = "any", True
        elif self.hint in (None, type(None)):
            self.optional = True
        elif container in (list, collections.abc.Sequence):
            self.kind, self._item_hint = "list", arguments[0] if arguments else Any
        elif container in (dict, collections.abc.Mapping) and arguments[:1] in ((), (str,)):
            self.kind, self._item_hint = "dict", arguments[1] if arguments else Any
        elif dataclasses.is_dataclass(self.hint) or typing.is_typeddict(self.hint):
            self.kind = "dataclass"
        else:
            self.secret |= _mentions_secret(hint, set())

    @functools.cached_property
    def item(self) -> "Shape":
        return shape_of(self._item_hint)

    @functools.cached_property
    def fields(self) -> dict[str, "Shape"]:
        if self.kind != "dataclass":
            return {}
        hints = type_hints(self.hint)
        names = hints if typing.is_typeddict(self.hint) else (f.name for f in dataclasses.fields(self.hint) if f.init)
        return {name: shape_of(hints[name]) for name in names}

    @functools.cached_property
    def required(self) -> list[str]:
        if typing.is_typeddict(self.hint):
            # `__required_keys__` cannot see through annotations that are text.
            marks = {name: get_origin(hint) for name, hint in type_hints(self.hint).items()}
            keys = self.hint.__required_keys__
            return [
                n
                for n, mark in marks.items()
                if mark is typing.Required or (n in keys and mark is not typing.NotRequired)
            ]
        return [name for name in self.fields if name not in self.defaults]

    @functools.cached_property
    def defaults(self) -> dict[str, Any]:
        missing = dataclasses.MISSING
        return {
            field.name: field.default if field.default_factory is missing else field.default_factory()
            for field in (dataclasses.fields(self.hint) if dataclasses.is_dataclass(self.hint) else ())
            if field.default is not missing or field.default_factory is not missing
        }

    @functools.cached_property
    def holds_secrets(self) -> bool:
        return self.secret or _mentions_secret(self.hint, set())

    def part(self, name: str) -> "Shape":
        return self.fields.get(name, self.item)

    def load(self, value: Any, where: str, *, stored: bool = False) -> Any:
        """Check plain data and build the annotated type. `stored` data may have fields that were removed since."""
        self.mark_secrets(value)
        problems: list[str] = []
        loaded = self._load(value, where, problems, stored)
        if problems:
            more = f"; and {len(problems) - 10} more" if len(problems) > 10 else ""
            raise ProgramError("; ".join(problems[:10]) + more)
        return loaded

    def round_trip(self, value: object, where: str) -> tuple[Any, Json]:
        """The value as it will come back from state, and its JSON."""
        data = (
            {name: getattr(value, name) for name in self.fields} if type(value) is self.hint and self.fields else value
        )
        if type(value) is not dict and self.is_plain(data):
            self.mark_secrets(data)
            return value, data
        loaded = self.load(from_json(to_json(value, where)), where)
        return loaded, to_json(loaded, where)

    def is_plain(self, data: Any) -> bool:
        """Whether the data is valid JSON for this type just as it is. Most is, and then nothing need be walked."""
        kind = type(data)
        if kind is dict:
            fields = self.fields
            return (
                data.keys() == fields.keys()
                and self.kind == "dataclass"
                and all(type(item) is not dict and fields[name].is_plain(item) for name, item in data.items())
            )
        if kind is not self.hint:
            return data is None and self.optional
        return len(data) < 2**16 if kind is str else math.isfinite(data) if kind is float else kind in (int, bool)

    def check_type(self, seen: frozenset[type] = frozenset()) -> None:
        """Refuse a type that no value could be stored as, before a call produces one."""
        if self.kind == "leaf":
            if self.hint not in (str, int, float, bool, None, type(None)) and get_origin(self.hint) is not Literal:
                self._adapter  # noqa: B018
        elif self.kind in ("list", "dict"):
            self.item.check_type(seen)
        elif self.hint not in seen:
            for shape in self.fields.values():
                shape.check_type(seen | {self.hint})

    def mark_secrets(self, value: Any) -> None:
        if self.secret:
            mark_secret(value)
        elif self.holds_secrets:
            for shape, item in self._parts(value):
                shape.mark_secrets(item)

    def _parts(self, value: Any) -> Iterator[tuple["Shape", Any]]:
        if isinstance(value, dict):
            yield from ((self.part(name), item) for name, item in value.items())
        elif isinstance(value, list):
            yield from ((self.item, item) for item in value)

    def _load(self, value: Any, path: str, problems: list[str], stored: bool) -> Any:
        if value is PENDING or self.kind == "any" or (value is None and self.optional):
            return value
        if self.kind == "leaf":
            return self._load_leaf(value, path, problems)
        if not isinstance(value, list if self.kind == "list" else dict):
            wanted = self.hint.__name__ + " or a dict" if self.kind == "dataclass" else self.kind
            return problems.append(f"{path}: expected a {wanted}, not {type(value).__name__}")
        if isinstance(value, list):
            return [self.item._load(item, f"{path}[{i}]", problems, stored) for i, item in enumerate(value)]
        if self.kind == "dict":
            return {key: self.item._load(item, f"{path}.{key}", problems, stored) for key, item in value.items()}
        return self._load_dataclass(value, path, problems, stored)

    def _load_dataclass(self, value: dict[str, Any], path: str, problems: list[str], stored: bool) -> Any:
        before, prefix, given = len(problems), path and f"{path}.", {}
        for name, item in value.items():
            if shape := self.fields.get(name):
                # As in Pulumi's SDKs, None asks for the default, unless None is itself a value that the field takes.
                default = name in self.defaults and (not shape.optional or self.defaults[name] is LEFT_OUT)
                if item is not None or not default:
                    given[name] = shape._load(item, prefix + name, problems, stored)
            elif not stored:
                import difflib

                close = difflib.get_close_matches(name, self.fields, 1, cutoff=0.7)
                advice = f"did you mean {close[0]}?" if close else f"it takes {', '.join(self.fields) or 'none'}"
                problems.append(f"{prefix}{name}: {self.hint.__name__} has no such field ({advice})")
        problems += [f"{prefix}{name}: required" for name in self.required if name not in given]
        if len(problems) > before:
            return None
        try:
            return self.hint(**given)
        except (ValueError, ProgramError) as error:
            return problems.append(f"{path or self.hint.__name__}: {error}")

    def _load_leaf(self, value: Any, path: str, problems: list[str]) -> Any:
        if type(value) is self.hint or has_pending(value):
            return value
        if self.hint is float and type(value) is int:
            return float(value)
        if type(value) is str and get_origin(self.hint) is Literal and value in get_args(self.hint):
            return value
        if self.hint in (int, float) and type(value) is bool:
            return problems.append(f"{path}: expected a number, not a boolean")
        import pydantic

        try:
            return self._adapter.validate_python(value)
        except pydantic.ValidationError as error:
            # Only the location and the message: Pydantic's own text quotes the value, which may be secret.
            for detail in error.errors():
                inner = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in detail["loc"])
                problems.append(f"{path}{inner}: {detail['msg']}")

    @functools.cached_property
    def _adapter(self) -> Any:
        import pydantic

        try:
            return pydantic.TypeAdapter(self.hint)
        except pydantic.PydanticUserError:
            raise ProgramError(f"Values of type {self.hint} cannot be stored. Use a dataclass.") from None


def shape_of(hint: Any) -> Shape:
    return _shape_of_class(hint) if isinstance(hint, type) else Shape(hint)


_shape_of_class = functools.cache(Shape)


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
        origin, arguments = get_origin(parent) or parent, get_args(parent)
        if isinstance(origin, type) and issubclass(origin, base):
            found = base.__parameters__[0] if origin is base else type_argument(origin, base)  # type: ignore[attr-defined]
            bound = dict(zip(getattr(origin, "__parameters__", ()), arguments, strict=False))
            if isinstance(found, TypeVar):
                return bound.get(found, found)
            if not isinstance(found, type) and (open_ := getattr(found, "__parameters__", ())):
                return found[tuple(bound.get(variable, variable) for variable in open_)]
            return found
    return Any


def _mentions_secret(hint: Any, seen: set[type]) -> bool:
    if isinstance(hint, type) and hint not in seen:
        seen.add(hint)
        if hasattr(hint, "get_secret_value"):
            raise ProgramError(f"{hint.__name__} loses its value in JSON. Annotate the field as Secret[str] instead.")
        structured = dataclasses.is_dataclass(hint) or typing.is_typeddict(hint) or issubclass(hint, tuple)
        if hasattr(hint, "model_fields"):
            parts = [field.rebuild_annotation() for field in hint.model_fields.values()]
        else:
            parts = list(type_hints(hint).values()) if structured else []
    else:
        parts = list(get_args(hint))
    return any(part == _SECRET or _mentions_secret(part, seen) for part in parts)
