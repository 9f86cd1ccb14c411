"""Paths with `{name}` in them, and the values that may take its place."""

import re
from collections.abc import Mapping
from urllib.parse import quote

from pulumi_saga import ProgramError
from pulumi_saga_rest._json import as_text

_PLACEHOLDER = re.compile(r"\{(\w+)\}")


def is_segment(value: object) -> bool:
    # Clients and servers resolve dots even when they are escaped.
    return type(value) in (str, int) and value not in ("", ".", "..")


def usual_object_path(path: str) -> str:
    """`path/{id}`, which keeps a trailing slash and a query."""
    if "{id}" in path:
        return path
    collection, question_mark, query = path.partition("?")
    item = collection.rstrip("/") + "/{id}"
    if collection != "/" and collection.endswith("/"):
        item += "/"
    return item + question_mark + query


def fill(path: str, values: Mapping[str, object]) -> str:
    """Put values in the place of `{name}`, each as one segment or one query value."""
    if not path.startswith("/") or path.startswith("//") or "#" in path or not path.isprintable():
        raise ProgramError(f"The path {path!r} must start with one slash, and have no # or control character.")
    query_start = len(path.partition("?")[0])

    def escaped(match: re.Match[str]) -> str:
        name = match[1]
        if name not in values:
            remedy = "Set object_id, or leave it out here" if name == "id" else "Add it to params"
            raise ProgramError(f"The path {path!r} needs a value for {{{name}}}. {remedy}.")
        if match.start() < query_start and not is_segment(values[name]):
            raise ProgramError(f"{{{name}}} is {values[name]!r}, which would make {path!r} name another object.")
        return quote(as_text(values[name]), safe="")

    return _PLACEHOLDER.sub(escaped, path)
