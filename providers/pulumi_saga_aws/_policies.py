"""Policy documents, which AWS hands back in its own spelling."""

import json
import re
from typing import Any

from pulumi_saga import ProgramError

Document = dict[str, Any] | str


def parsed(document: Document, name: str = "The policy") -> dict[str, Any]:
    try:
        found = json.loads(document.lstrip("\ufeff")) if isinstance(document, str) else document
    except ValueError as error:
        raise ProgramError(f"{name} is not JSON: {error}.") from None
    if not isinstance(found, dict):
        raise ProgramError(f"{name} must be a JSON object.")
    return found


def compact(document: Document) -> str:
    return json.dumps(parsed(document), separators=(",", ":"), ensure_ascii=False)


def equivalent(a: Document, b: Document) -> bool:
    return bool(_normal(parsed(a)) == _normal(parsed(b)))


def _normal(value: Any) -> Any:
    """In a policy, order means nothing, a list of one is its item, `true` is `"true"` and an account is its root."""
    if isinstance(value, dict):
        return {key: _normal(value[key]) for key in sorted(value)}
    if isinstance(value, list):
        items = sorted(map(_normal, value), key=repr)
        return items[0] if len(items) == 1 else items
    if isinstance(value, str):
        return re.sub(r"^arn:[\w-]+:iam::(\d{12}):root$", r"\1", value)
    return json.dumps(value)
