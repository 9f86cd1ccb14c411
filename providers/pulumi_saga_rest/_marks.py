"""Tells the object that a result stands for from a later one with its id."""

import re
from typing import Any

from pulumi_saga_rest._calls import RestResult
from pulumi_saga_rest._definition import ObjectDefinition
from pulumi_saga_rest._endpoints import Endpoints
from pulumi_saga_rest._json import as_text


def has_mark(step: ObjectDefinition, result: RestResult) -> bool:
    """An object that was adopted, or made before `mark_field` was set, may have nothing there, or any text."""
    return bool(step.mark_field and result.mark and re.fullmatch(r"[0-9a-f]{32}", result.mark))


def bears_mark(api: Endpoints, step: ObjectDefinition, result: RestResult, live: Any) -> bool:
    if shows_mark(result, live):
        return True
    # Some APIs show a field only in their lists.
    return step._searches and step.on_read is not None and shows_mark(result, api.listed(result.id))


def is_strangers(api: Endpoints, step: ObjectDefinition, result: RestResult, live: Any) -> bool:
    """An empty `live` shows nothing either way."""
    return bool(live) and has_mark(step, result) and not bears_mark(api, step, result, live)


def shows_mark(result: RestResult, seen: Any) -> bool:
    """In any field, since a change to `mark_field` does not move it."""
    return result.mark is not None and result.mark in as_text(seen)
