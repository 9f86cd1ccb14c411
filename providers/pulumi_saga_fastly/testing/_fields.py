"""How an object's fields are read from a request, checked, and shown in a reply."""

import json
from dataclasses import dataclass, field
from typing import Any

from pulumi_saga_fastly.testing._replies import Json, bad_request

_FLAGS = {"1": True, "true": True, "0": False, "false": False}


@dataclass(frozen=True)
class Kind:
    """One kind of object. A `str` that lists fields or values has spaces between them."""

    label: str  # as error messages spell it
    required: str
    defaults: Json
    nullable: str = ""  # null until set, and again once set to ""
    nullable_numbers: str = ""
    choices: dict[str, str] = field(default_factory=dict)
    ranges: dict[str, tuple[int, int]] = field(default_factory=dict)
    fixed: str = ""  # an update leaves these as they are
    has_id: bool = False
    keeps_empty_text: bool = False  # "" does not turn into null
    numbers_as_text: bool = False  # in replies
    true_numbers: str = ""  # the exceptions to `numbers_as_text`

    def blank(self) -> Json:
        return dict.fromkeys(f"{self.required} {self.nullable} {self.nullable_numbers}".split()) | self.defaults

    def merge(self, current: Json, sent: Json) -> Json:
        """`current` with the fields that were sent. Stray fields are ignored."""
        known = self.blank()
        merged = current | {name: self._parse(name, value) for name, value in sent.items() if name in known}
        for name in self.required.split():
            if not merged[name]:
                raise bad_request(f"{name} can't be blank")
        for name, allowed in self.choices.items():
            for value in merged[name] if isinstance(merged[name], list) else [merged[name]]:
                if value not in (None, "") and str(value) not in allowed.split():
                    raise bad_request(f"Invalid value '{value}' for {name}")
        for name, (least, most) in self.ranges.items():
            if merged[name] is not None and not least <= merged[name] <= most:
                raise bad_request(f"{name} must be between {least} and {most}")
        return merged

    def _parse(self, name: str, value: Any) -> Any:
        default = self.defaults.get(name)
        is_number = isinstance(default, int) or name in self.nullable_numbers.split()
        if value is None:
            return default
        if value == "" and default is None and (is_number or not self.keeps_empty_text):
            return None
        try:
            if isinstance(default, bool):
                return _FLAGS[str(value).lower()]
            if isinstance(default, list):
                return [str(item) for item in (value if isinstance(value, list) else json.loads(value or "[]"))]
            return int(_FLAGS.get(str(value).lower(), value)) if is_number else value
        except (KeyError, TypeError, ValueError):
            raise bad_request(f"Invalid value '{value}' for {name}") from None

    def show(self, fields: Json) -> Json:
        if not self.numbers_as_text:
            return fields
        return {
            name: str(int(value)) if isinstance(value, int) and name not in self.true_numbers.split() else value
            for name, value in fields.items()
        }
