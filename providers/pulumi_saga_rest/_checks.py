"""The mistakes in a `RestObject`'s fields that a preview can find."""

import json

from pulumi_saga import ProgramError
from pulumi_saga_rest._definition import ObjectDefinition
from pulumi_saga_rest._json import as_text, at, check_expression, pick
from pulumi_saga_rest._paths import is_segment
from pulumi_saga_rest._requests import check_headers, check_method
from pulumi_saga_rest._search import check_search


def check_object(step: ObjectDefinition) -> None:
    _check_name(step)
    _check_paths(step)
    _check_calls(step)
    _check_expressions(step)
    _check_match(step)
    _check_combinations(step)


def _check_name(step: ObjectDefinition) -> None:
    if step.object_id is None and not step.match:
        raise ProgramError(
            "Say which object this is: object_id= if you choose its id, or else match= with the fields that "
            "tell it from others, such as {'name': name}."
        )
    if step.object_id is not None and not is_segment(step.object_id):
        raise ProgramError(f"object_id is {step.object_id!r}, which cannot be part of a path.")
    if "id" in step.params:
        raise ProgramError("{id} is the object's own id. Give that entry of params another name.")


def _check_paths(step: ObjectDefinition) -> None:
    """Those that are used before the server has given an id."""
    search_path = step.search.path if step.search else None
    for path in (step.path, step.on_create.path, search_path):
        if path is not None:
            step._filled_path(path)


def _check_calls(step: ObjectDefinition) -> None:
    search_data = step.search.data if step.search else None
    for call in (step.on_create, step.on_read, step.on_update, step.on_delete):
        if call is None:
            continue
        if call.method:
            check_method(call.method)
        check_headers(call.headers)
        if step.idempotency_header:
            check_headers({step.idempotency_header: ""})
        step._object_path(call, "any-id")
        try:
            json.dumps([step._body, call.data, step.match, search_data])
        except TypeError as error:
            raise ProgramError(f"{error}. Give it as text.") from None


def _check_expressions(step: ObjectDefinition) -> None:
    for name in ("unwrap", "id_field", "ready_when", "failed_when"):
        expression = getattr(step, name)
        if expression is not None:
            check_expression(name, expression)
    for expression in (*step.outputs.values(), *step.shown_once.values()):
        check_expression("outputs or shown_once", expression)


def _check_match(step: ObjectDefinition) -> None:
    if not step.search or not step.match:
        return
    check_search(step.search)
    for expression, value in step.match.items():
        check_expression("match", expression)
        sent = pick(expression, step.data)
        if sent is not None and as_text(sent) != as_text(value):
            raise ProgramError(f"match and data differ in {expression}, so the object would not be found.")


def _check_combinations(step: ObjectDefinition) -> None:
    if (step.ready_when or step.copy_fields) and not step.supports("read"):
        raise ProgramError("ready_when and copy_fields read the object, so they need on_read or search.")
    if step.failed_when and not step.ready_when:
        raise ProgramError("failed_when is checked while waiting, so it needs ready_when.")
    if step.mark_field and not step.supports("find"):
        raise ProgramError("mark_field is checked by a look-up, so it needs search, or object_id and on_read.")
    if step.mark_field and at(step.mark_field, step._body) is not None:
        raise ProgramError(f"mark_field would overwrite {step.mark_field} in data. Choose a field of its own.")
    if (step.recreate or step.shown_once) and step.on_delete is None:
        raise ProgramError("recreate and shown_once may have to delete the object, so they need on_delete.")
    if not all(300 <= status < 600 for status in (*step.gone_statuses, *step.busy_statuses)):
        raise ProgramError("gone_statuses and busy_statuses take statuses from 300 to 599.")
