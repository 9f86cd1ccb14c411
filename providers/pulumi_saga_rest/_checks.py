"""The mistakes in a `RestObject`'s fields that a preview can find."""

import json
import re

from pulumi_saga import ProgramError
from pulumi_saga_rest._calls import RestCall, RestJob
from pulumi_saga_rest._definition import ObjectDefinition
from pulumi_saga_rest._json import as_text, at, check_expression, pick
from pulumi_saga_rest._paths import fill, has_id, is_segment
from pulumi_saga_rest._requests import check_headers, check_method
from pulumi_saga_rest._search import check_search


def check_object(step: ObjectDefinition) -> None:
    _check_name(step)
    check_requests(step)
    _check_combinations(step)


def check_requests(step: ObjectDefinition) -> None:
    """What a look-up shares with an object."""
    _check_paths(step)
    _check_calls(step)
    _check_expressions(step)
    _check_match(step)


def check_condition(field: str, expression: str) -> None:
    check_expression(field, expression)
    _refuse_text_as_field(field, expression, r'[=!]=\s*["A-Za-z_]')


def _check_name(step: ObjectDefinition) -> None:
    if step.object_id is None and not step.match:
        raise ProgramError(
            "Say which object this is: object_id= if you choose its id, or else match= with the fields that "
            "tell it from others, such as {'name': name}."
        )
    if step.object_id is not None and not is_segment(step.object_id):
        raise ProgramError(f"object_id is {step.object_id!r}, which cannot be part of a path.")


def _check_paths(step: ObjectDefinition) -> None:
    """Those that are used before the server has given an id."""
    if "id" in step.params:
        raise ProgramError("{id} is the object's own id. Give that entry of params another name.")
    search_path = step.search.path if step.search else None
    for path in (step.path, step.on_create.path, search_path):
        if path is not None:
            step._filled_path(path)


def _check_calls(step: ObjectDefinition) -> None:
    search_data = step.search.data if step.search else None
    for name in ("on_create", "on_read", "on_update", "on_delete"):
        call = getattr(step, name)
        if call is None:
            continue
        _check_body(step, name, call)
        if call.job:
            _check_job(step, name, call.job)
        if call.method:
            check_method(call.method)
        check_headers(call.headers)
        if step.idempotency_header:
            check_headers({step.idempotency_header: ""})
        step._object_path(call, "any-id" if step.object_id is None else step.object_id)
        try:
            json.dumps([step._body, call.data, step.match, search_data])
        except TypeError as error:
            raise ProgramError(f"{error}. Give it as text.") from None


def _check_body(step: ObjectDefinition, name: str, call: RestCall) -> None:
    if not call.merge and call.data is None:
        raise ProgramError(f"{name} has merge=False, so it needs data to send in place of the object's.")
    if call.id_field is not None and not all(call.id_field.split(".")):
        raise ProgramError(f"{name}.id_field is {call.id_field!r}. Give a dotted path, such as 'thing.id'.")
    if call.id_field and name == "on_create" and step.object_id is None:
        raise ProgramError("on_create.id_field sends an id that you choose, so it needs object_id.")


def _check_job(step: ObjectDefinition, name: str, job: RestJob) -> None:
    if name == "on_read":
        raise ProgramError("Only a write can have a job. Remove it from on_read.")
    for field in ("done_when", "failed_when", "link", "result"):
        expression = getattr(job, field)
        if expression is not None:
            check_expression(f"{name}.job.{field}", expression)
            _refuse_text_as_field(f"{name}.job.{field}", expression, r'[=!]=\s*"')
    if job.path is not None:
        if job.link is None or not has_id(job.path):
            raise ProgramError(f"{name}.job.path needs {{id}} in it, and job.link to say where the reply has that id.")
        fill(job.path, {**step.params, "id": "any-id"})
    if name == "on_create" and job.result is None and step.object_id is None and not step._searches:
        raise ProgramError("Nothing would give the new object's id. Set on_create.job.result, search or object_id.")


def _refuse_text_as_field(field: str, expression: str, mistake: str) -> None:
    """Two fields that are both missing are equal, so the expression would hold when it should not."""
    without_literals = re.sub(r"'[^']*'|`[^`]*`", "''", expression)
    if re.search(mistake, without_literals):
        raise ProgramError(
            f"{field} has {expression!r}, which compares with another field. Put text in single quotes, and true, "
            "false or null in backticks."
        )


def _check_expressions(step: ObjectDefinition) -> None:
    if step._gone_expression is not None:
        check_condition("gone_when", step._gone_expression)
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
    if step.search.read_each and step.on_read is None:
        raise ProgramError("search.read_each reads each item, so it needs on_read.")
    for expression, value in step.match.items():
        check_expression("match", expression)
        sent = pick(expression, step.data)
        if sent is not None and as_text(sent) != as_text(value):
            raise ProgramError(f"match and data differ in {expression}, so the object would not be found.")


def _check_combinations(step: ObjectDefinition) -> None:
    if (step.ready_when or step.copy_fields) and not step.supports("read"):
        raise ProgramError("ready_when and copy_fields read the object, so they need on_read or search.")
    if step._gone_expression and step.on_read is None:
        raise ProgramError("gone_when is held against on_read's reply. To skip items of a list, filter search.items.")
    if not 0 <= step._lag_seconds <= 3600:
        raise ProgramError("lag takes from 0 to 3600 seconds.")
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
