"""Between records and the steps and results that they stand for."""

import dataclasses
from typing import Any

from pulumi_saga._codec.names import class_named, name_of, per_class
from pulumi_saga._codec.secrets import mark_secret
from pulumi_saga._codec.shapes import Shape, shape_of, type_argument
from pulumi_saga._codec.unknowns import has_pending
from pulumi_saga._codec.values import Json, canonical, from_json, to_json
from pulumi_saga._errors import ProgramError
from pulumi_saga._ledger.ledger import Ledger, Record
from pulumi_saga._model.step import Step
from pulumi_saga._service.connections import Settings


@per_class
def result_shape(cls: type) -> Shape:
    shape = shape_of(type_argument(cls, Step))
    shape.check_type()
    return shape


def step_of(record: Record, fields: dict[str, Json] | None = None) -> Step[Any]:
    shape = shape_of(class_named(record.step))
    step: Step[Any] = shape.load(from_json(record.fields if fields is None else fields), record.key, stored=True)
    return step


def result_of(record: Record) -> Any:
    shape = result_shape(class_named(record.step))
    if shape.kind == "leaf" and not shape.secret and shape.is_plain(record.result):
        return record.result
    return shape.load(from_json(record.result), record.key, stored=True)


def encode_result(key: str, step: Step[Any], result: object) -> Json:
    shape = result_shape(type(step))
    if shape.kind == "any" and dataclasses.is_dataclass(result):
        raise ProgramError(
            f"The result of {key} would come back from state as a dict. Say what it is: "
            f"`class {type(step).__name__}(Step[{type(result).__name__}])`."
        )
    return shape.round_trip(result, f"the result of {key}")[1]


def encode_fields(key: str, step: Step[Any]) -> dict[str, Json]:
    fields: dict[str, Json] = shape_of(type(step)).round_trip(step, key)[1]
    return fields


def same(a: Json, b: Json) -> bool:
    return a == b and (repr(a) == repr(b) or canonical(a) == canonical(b))  # in Python, 1 == True


def differing(one: Record, other: Record) -> str:
    """The names of the fields that differ, or may once those of the first are known."""
    fields = one.fields.items()
    return ", ".join(name for name, value in fields if has_pending(value) or not same(value, other.fields.get(name)))


def opened(ledger: Ledger, settings: Settings) -> Ledger:
    """Learn its secrets, and restate its records in today's classes. What does not load stops the run here."""
    mark_secret([ledger.secrets, [settings(key) for key in ledger.secret_config]])
    ledger.records = {id: _upgraded(record) for id, record in ledger.records.items()}
    ledger.log = {n: c._replace(before=c.before and _upgraded(c.before)) for n, c in ledger.log.items()}
    return ledger


def _upgraded(record: Record) -> Record:
    cls = class_named(record.step)
    if not issubclass(cls, Step):
        raise ProgramError(f"{record.step}, the class of {record.key}, is no longer a Step. Restore it.")

    def upgraded(fields: dict[str, Json]) -> Any:
        shape, fields = shape_of(cls), cls.upgrade(from_json(fields))
        if shape.is_plain(fields) and not hasattr(cls, "__post_init__"):
            shape.mark_secrets(fields)
            return fields
        return to_json(shape.load(fields, record.key, stored=True), record.key)

    try:
        if record.mark != "doing":
            result_of(record)
        return record._replace(
            step=name_of(cls),
            fields=upgraded(record.fields),
            other=None if record.other is None else upgraded(record.other),
            children=tuple(map(_upgraded, record.children)),
        )
    except ProgramError as error:
        raise ProgramError(
            f"The record of {record.key} no longer fits {record.step} ({error}). "
            f"Give new fields a default, or convert the old ones in {cls.__name__}.upgrade(fields)."
        ) from error
