"""Between records and the steps and results that they stand for."""

import dataclasses
from typing import Any

from pulumi_saga._causes import WayOut
from pulumi_saga._codec.annotations import type_argument
from pulumi_saga._codec.names import class_named, name_of, per_class
from pulumi_saga._codec.secret_parts import secret_keys, without_secrets
from pulumi_saga._codec.secrets import learn_words
from pulumi_saga._codec.shapes import Shape, shape_of
from pulumi_saga._codec.unknowns import Inspected, has_pending
from pulumi_saga._codec.values import Json, from_json, same, to_json
from pulumi_saga._errors import ProgramError, with_ways_out
from pulumi_saga._ledger.labels import every_record, step_labels
from pulumi_saga._ledger.ledger import Ledger
from pulumi_saga._ledger.record import Fields, Origin, Record, Role, State
from pulumi_saga._model.abilities import NO_OBJECT, Abilities, abilities_of
from pulumi_saga._model.step import Step


@per_class
def result_shape(cls: type) -> Shape:
    shape = shape_of(type_argument(cls, Step))
    shape.check_type()
    return shape


def step_of(record: Record, fields: Fields | None = None) -> Step[Any]:
    """The record's step, with its own fields or with these."""
    if fields is None:
        fields = record.fields
    step: Step[Any] = shape_of(class_named(record.step)).load(from_json(fields), record.key, stored=True)
    return step


def abilities_of_record(record: Record) -> Abilities:
    return NO_OBJECT if record.role is Role.TEMPORARY else abilities_of(step_of(record))


def result_of(record: Record) -> Any:
    shape = result_shape(class_named(record.step))
    if shape.kind == "leaf" and not shape.secret and shape.is_plain(record.result):
        return record.result
    result = from_json(record.result)
    learn_words(secret_keys(result, shape))
    return shape.load(result, record.key, stored=True)


def encode_result(key: str, step: Step[Any], result: object) -> Json:
    shape = result_shape(type(step))
    if shape.kind == "any" and dataclasses.is_dataclass(result):
        raise ProgramError(
            f"The result of {key} would come back from state as a dict. Say what it is: "
            f"`class {type(step).__name__}(Step[{type(result).__name__}])`."
        )
    return shape.round_trip(result, f"the result of {key}")[1]


def encode_fields(key: str, step: Step[Any]) -> Fields:
    fields: Fields = shape_of(type(step)).round_trip(step, key)[1]
    return fields


def differing_fields(one: Record, other: Record) -> tuple[str, ...]:
    """The names of the fields that differ, or may once those of the first are known."""
    names = []
    for name, value in one.fields.items():
        if has_pending(value) or not same(value, other.fields.get(name)):
            names.append(name)
    return tuple(names)


def name_values(record: Record, step: Step[Any] | None = None) -> list[Json] | None:
    """The values of its `identity`, or `None` while a preview does not know them."""
    cls: Any = class_named(record.step) if step is None else type(step)
    values = []
    for name in cls.identity:
        if name in record.fields:
            values.append(record.fields[name])
            continue
        step = step or step_of(record)
        try:
            values.append(to_json(getattr(step, name), record.key))
        except Inspected:
            return None
    return None if has_pending(values) else values


def describe(step: Step[Any]) -> str:
    """Names the object for a person: by its identity or, where the server names it, by all of its fields."""
    shape, parts = shape_of(type(step)), []
    for name in step.identity or shape.fields:
        value = getattr(step, name)
        if value is not None:
            data = to_json(value, name)
            shown = without_secrets(data, shape.part(name))
            parts.append(f"{name.lstrip('_')}={value if shown == data else shown!r}")
    return f"{type(step).__name__}({', '.join(parts)})"


def upgrade_records(ledger: Ledger) -> None:
    """Restate the records in today's classes. One that does not load stops the run here, before any call."""
    try:
        ledger.rewrite(upgraded)
    except ProgramError as error:
        labels = step_labels(ledger)
        keys = [labels[id] for id, record in every_record(ledger).items() if not _loads(record)]
        with_ways_out(error, WayOut("To stop tracking those steps, and leave their objects", "forget", keys))
        raise


def _loads(record: Record) -> bool:
    try:
        upgraded(record._replace(children=()))
    except ProgramError:
        return False
    return True


def upgraded(record: Record) -> Record:
    cls = class_named(record.step)
    if not issubclass(cls, Step):
        raise ProgramError(f"{record.step}, the class of {record.key}, is no longer a Step. Restore it.")
    try:
        if record.state is not State.CREATING and record.role is not Role.TEMPORARY:
            result_of(record)  # to see that it loads, and to learn its secrets
        fields = _upgraded_fields(cls, record.key, record.fields)
        other_fields = record.other_fields
        if other_fields is not None:
            other_fields = _upgraded_fields(cls, record.key, other_fields)
        children = tuple(map(upgraded, record.children))
    except ProgramError as error:
        raise ProgramError(
            f"The record of {record.key} no longer fits {record.step} ({error}). "
            f"Give new fields a default, or convert the old ones in {cls.__name__}.upgrade(fields)."
        ) from error
    record = record._replace(step=name_of(cls), fields=fields, other_fields=other_fields, children=children)
    if record.origin is Origin.UNKNOWN and abilities_of_record(record).writes_blind:
        return record._replace(origin=Origin.BLIND)
    return record


def _upgraded_fields(cls: type[Step[Any]], key: str, stored: Fields) -> Fields:
    shape = shape_of(cls)
    fields = cls.upgrade(from_json(stored))
    if shape.is_plain(fields) and not hasattr(cls, "__post_init__"):
        shape.mark_secrets(fields)
        return fields
    encoded: Fields = shape.dump(shape.load(fields, key, stored=True), key)
    return encoded
