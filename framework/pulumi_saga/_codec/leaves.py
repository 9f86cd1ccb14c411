"""Checks and converts the values that `Shape` does not walk. Pydantic does it, and is imported only when it must."""

import functools
from datetime import timedelta
from typing import Any, Literal, get_args, get_origin

from pulumi_saga._errors import ProgramError

_LARGEST_EXACT = 2**53


class Leaf:
    def __init__(self, hint: Any) -> None:
        self._hint = hint

    def load(self, value: Any, path: str, problems: list[str]) -> Any:
        hint = self._hint
        if type(value) is hint:
            return value
        if hint is float and type(value) is int and abs(value) <= _LARGEST_EXACT:
            return float(value)
        if type(value) is str and get_origin(hint) is Literal and value in get_args(hint):
            return value
        if hint in (int, float) and type(value) is bool:
            problems.append(f"{path}: expected a number, not a boolean")
            return None
        if type(value) is bool and {timedelta, float} <= set(get_args(hint)) <= {timedelta, float, type(None)}:
            problems.append(f"{path}: expected a length of time, not a boolean")
            return None
        import pydantic

        self._require_adapter()
        try:
            return self._adapter.validate_python(value)
        except pydantic.ValidationError as error:
            # Only the location and the message: Pydantic's own text quotes the value, which may be secret.
            for detail in error.errors():
                inner = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in detail["loc"])
                problems.append(f"{path}{inner}: {detail['msg']}")
            return None

    def check_type(self) -> None:
        if self._hint not in (str, int, float, bool, None, type(None)) and get_origin(self._hint) is not Literal:
            self._require_adapter()

    @property
    def is_known_to_pydantic(self) -> bool:
        return self._adapter is not None

    def _require_adapter(self) -> None:
        if self._adapter is None:
            raise ProgramError(
                f"Values of type {self._hint} cannot be stored. Use dataclasses, and keep them in lists or in dicts "
                "with text keys."
            )

    @functools.cached_property
    def _adapter(self) -> Any:
        import pydantic

        try:
            adapter = pydantic.TypeAdapter(self._hint)
            adapter.rebuild()  # otherwise a name that it cannot resolve fails only with the first value
        except (pydantic.PydanticUserError, pydantic.PydanticUndefinedAnnotation):
            return None
        return adapter
