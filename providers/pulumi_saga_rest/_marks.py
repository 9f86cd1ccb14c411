"""Tells the object that a result stands for from a later one with its id."""

import contextlib
import dataclasses
import re
from typing import Any

from pulumi_saga import RefusedError, SagaError
from pulumi_saga._causes import CHANGED_OUTSIDE
from pulumi_saga._errors import with_cause
from pulumi_saga_rest._calls import RestResult
from pulumi_saga_rest._definition import ObjectDefinition
from pulumi_saga_rest._endpoints import Endpoints
from pulumi_saga_rest._errors import object_is_gone
from pulumi_saga_rest._json import as_text, at


def mark_on(step: ObjectDefinition, live: Any) -> str | None:
    mark = at(step.mark_field, live) if step.mark_field else None
    return mark if isinstance(mark, str) else None


def has_mark(step: ObjectDefinition, result: RestResult) -> bool:
    """An object that was adopted, or made before `mark_field` was set, may have nothing there, or any text."""
    return bool(step.mark_field) and is_a_mark(result.mark)


def is_a_mark(value: object) -> bool:
    return isinstance(value, str) and bool(re.fullmatch(r"[0-9a-f]{32}", value))


def bears_mark(api: Endpoints, result: RestResult, live: Any) -> bool:
    if _shows_mark(result, live):
        return True
    # Some APIs show a field only in their lists.
    return api.step._searches and api.step.on_read is not None and _shows_mark(result, api.listed(result.id))


def is_strangers(api: Endpoints, result: RestResult, live: Any) -> bool:
    """An empty `live` shows nothing either way."""
    return bool(live) and has_mark(api.step, result) and not bears_mark(api, result, live)


def with_mark_if_kept(api: Endpoints, result: RestResult, made: Any) -> RestResult:
    """For a new object. If the API drops the mark, our own object would pass for a stranger's."""
    step = api.step
    if not has_mark(step, result) or _shows_mark(result, made):
        return result
    with contextlib.suppress(SagaError):  # no reason to fail the create
        live: dict[str, Any] | None
        if step._lag_seconds:
            live = api.read_after_write(result.id, lambda live: not is_strangers(api, result, live))
        else:
            live = api.read(result.id)
        if is_strangers(api, result, live):
            api.ctx.log.warn(f"The API does not show {step.mark_field} of {step._address}. Choose another mark_field.")
            return dataclasses.replace(result, mark=None)
    return result


def refuse_if_replaced(api: Endpoints, result: RestResult) -> None:
    step = api.step
    if not has_mark(step, result):
        return
    live = api.read(result.id)
    if live is None and not step._creates_with_put:
        api.doubt_if_just_written("it cannot be read")
        raise object_is_gone()
    if is_strangers(api, result, live):
        api.doubt_if_just_written("its mark does not show")
        message = (
            f"{step._address} no longer bears this resource's mark in {step.mark_field}, so it is taken for "
            "someone else's and is not changed. Run `pulumi refresh`, which forgets ours. Then remove that object, "
            "choose another name, or take it over with adopt=True. If the API never shows that field, remove "
            "mark_field instead."
        )
        raise with_cause(CHANGED_OUTSIDE, RefusedError(message))


def warn_of_stranger(api: Endpoints) -> None:
    api.ctx.log.warn(
        f"{api.step._address} does not bear this resource's mark in {api.step.mark_field}, so it is taken for someone "
        "else's and is left alone."
    )


def _shows_mark(result: RestResult, seen: Any) -> bool:
    """In any field, since a change to `mark_field` does not move it."""
    return result.mark is not None and result.mark in as_text(seen)
