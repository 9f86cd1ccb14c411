"""Recognises the optional members that `Step` and `Connection` do not define.

A class that was written before one of them existed may use its name for something else, and must keep working. So the
base classes leave these names free, and a member counts only when it has the documented form.
"""

import dataclasses
import inspect
from typing import Any, ClassVar

from pulumi_saga._codec.annotations import annotations_of, signature_of

_IS_MEMBER = "pulumi-saga member"


def member_field(default: object) -> Any:
    """For a shipped generic step, which takes a member such as `holds_data` as a field."""
    return dataclasses.field(default=default, metadata={_IS_MEMBER: True})


def member_fields(cls: type) -> tuple[str, ...]:
    return tuple(field.name for field in dataclasses.fields(cls) if _IS_MEMBER in field.metadata)


def let_override_member_fields(cls: type) -> None:
    """Before it is made a dataclass. An inherited field would hide what the class itself defines under that name."""
    for base in cls.__mro__[1:]:
        names = vars(cls).keys() & set(member_fields(base)) if dataclasses.is_dataclass(base) else ()
        if names:
            cls.__annotations__ = dict.fromkeys(names, ClassVar) | annotations_of(cls)


def has_method(cls: type, name: str, *, arguments: int) -> bool:
    """Whether the class has a method of this name, with just so many arguments after `self`."""
    method = getattr(cls, name, None)
    if _is_ordinary_field(cls, name) or not inspect.isfunction(inspect.getattr_static(cls, name, None)):
        return False
    if not callable(method):
        return False
    parameters = signature_of(method).parameters.values()
    all_positional = all(each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD) for each in parameters)
    return all_positional and len(parameters) == 1 + arguments


def has_expires(cls: Any) -> bool:
    """One that is async or takes a context asks the remote, which the member never does."""
    if not has_method(cls, "expires", arguments=1) or inspect.iscoroutinefunction(cls.expires):
        return False
    return "ctx" not in signature_of(cls.expires).parameters


def has_attribute(cls: type, name: str) -> bool:
    return hasattr(cls, name) and not _is_ordinary_field(cls, name)


def _is_ordinary_field(cls: type, name: str) -> bool:
    return any(field.name == name and _IS_MEMBER not in field.metadata for field in dataclasses.fields(cls))
