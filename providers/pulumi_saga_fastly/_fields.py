"""What the annotations of the argument classes say, which the steps, the import and the outputs all go by."""

import dataclasses
import functools
import types
from typing import Annotated, Any, get_args, get_origin, get_type_hints

from pulumi_saga import Args, Secret

_SECRET_NOTE = get_args(Secret[str])[1]


@dataclasses.dataclass(frozen=True)
class Field:
    type: Any
    """`str`, `int`, `float`, `bool` or a class of arguments. For a list or a map, the type at the bottom of it."""
    containers: tuple[Any, ...]
    """The lists and dicts around that type, outermost first."""
    optional: bool
    secret: bool
    default: Any
    """`dataclasses.MISSING` for a field that must be given."""

    @property
    def holds_blocks(self) -> bool:
        return issubclass(self.type, Args)

    def read(self, value: Any) -> Any:
        """A value from a reply, as the argument would be given."""
        if self.containers:
            return value.split() if isinstance(value, str) else list(value or [])
        if self.optional and value in (None, "", {}):
            return None
        if self.holds_blocks:
            return {name: field.read(value.get(name)) for name, field in fields_of(self.type).items()}
        if isinstance(value, list):
            return ",".join(value)
        return as_type(self.type, value)


def as_type(kind: type, value: Any) -> Any:
    """Replies give numbers and booleans as text for some kinds, and an unset field as null or as ""."""
    if kind is bool:
        return value in (True, "1", "true")
    if kind is int:
        return int(value or 0)
    return "" if value is None else str(value)


@functools.cache
def fields_of(cls: Any) -> dict[str, Field]:
    """Only for this package's own classes, whose annotations have few forms."""
    hints = get_type_hints(cls, include_extras=True)
    fields = {}
    for field in dataclasses.fields(cls):
        default = field.default if field.default_factory is dataclasses.MISSING else field.default_factory()
        fields[field.name] = _field(hints[field.name], default)
    return fields


def _field(hint: Any, default: object) -> Field:
    containers, optional, secret = [], False, False
    while origin := get_origin(hint):
        parts = get_args(hint)
        if origin is Annotated:
            hint, secret = parts[0], secret or _SECRET_NOTE in parts
        elif origin in (list, dict):
            hint = parts[-1]
            containers.append(origin)
        else:
            hint, optional = parts[0], types.NoneType in parts
    return Field(hint, tuple(containers), optional, secret, default)
