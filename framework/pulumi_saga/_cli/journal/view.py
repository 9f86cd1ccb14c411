"""An entry as data and as a table, with its secrets hidden."""

import sys
from typing import Any

import click
from rich.console import Console
from rich.table import Table
from rich.text import Text

from pulumi_saga._codec.secrets import printable, redact
from pulumi_saga._codec.shapes import Shape, shape_of
from pulumi_saga._codec.values import Json, canonical
from pulumi_saga._errors import JournalError, SagaError
from pulumi_saga._journal.entry import CREATE, Entry
from pulumi_saga._ledger.ledger import Record
from pulumi_saga._model.step import Probe
from pulumi_saga._runner.stored import opened, result_shape, step_of
from pulumi_saga._service.connections import Settings

_STATES = {None: "exists", "doing": "may exist", "undoing": "may be gone", "check": "to be checked", "open": "draft"}

_COLUMNS = ("operation", "status", "started", "urn")


def summary(entry: Entry) -> dict[str, Any]:
    if entry.about is None:
        raise JournalError(f"The entry is empty. Remove it with `pulumi-saga journal forget {entry.name}`.")
    command = f"`pulumi-saga journal %s {entry.name}`"
    if entry.name.base != CREATE:
        next_step = "The next `pulumi up` or `pulumi destroy` carries on from here."
    elif entry.replied:
        next_step = (
            f"{command % 'resume'} takes these over at the next `pulumi up`, {command % 'undo'} deletes them, "
            f"and {command % 'forget'} leaves them alone."
        )
    else:
        next_step = f"The next `pulumi up` carries on from here. To remove these instead, run {command % 'undo'}."
    about, status = entry.about, "replied" if entry.replied else "unfinished"
    return {
        "entry": str(entry.name),
        "urn": about.urn,
        "operation": about.operation,
        "started": about.started,
        "status": status,
        "next": next_step,
    }


def steps(entry: Entry, settings: Settings) -> list[dict[str, Any]]:
    assert entry.ledger
    try:
        records = opened(entry.ledger, settings).ordered()
    except SagaError as error:
        click.echo(
            f"Values are hidden, since only their classes say which are secret. {printable(str(error))}", err=True
        )
        return [_row(record, None, None) for record in entry.ledger.ordered()]
    return [
        _row(record, _hidden(record.fields, shape_of(type(step))), _hidden(record.result, result_shape(type(step))))
        for record in records
        if not isinstance(step := step_of(record), Probe)
    ]


def _row(record: Record, fields: Json, result: Json) -> dict[str, Any]:
    state = ", ".join([_STATES[record.mark], *["adopted"] * record.borrowed, *["retained"] * record.retain])
    return {"key": redact(record.key), "class": record.step, "state": state, "fields": fields, "result": result}


def _hidden(value: Json, shape: Shape) -> Json:
    if shape.secret and value is not None:
        return "[secret]"
    if isinstance(value, dict):
        return {redact(name): _hidden(item, shape.part(name)) for name, item in value.items()}
    if isinstance(value, list):
        return [_hidden(item, shape.item) for item in value]
    return value if redact(str(value)) == str(value) else redact(str(value))


def print_list(rows: list[dict[str, Any]]) -> None:
    # The start of a name is enough, unless one resource has several entries.
    short = len({row["entry"][:16] for row in rows}) == len(rows)
    cells = [[row["entry"][: 16 if short else None], *map(row.get, _COLUMNS)] for row in rows]
    _print_table(["entry", *_COLUMNS], cells)


def print_entry(entry: Entry, settings: Settings) -> None:
    click.echo(printable("{urn}\n{operation} started {started}, {status}\n".format(**summary(entry))))
    cells = [
        [s["key"], s["state"], s["class"], canonical(s["fields"])[:200], canonical(s["result"])[:200]]
        for s in steps(entry, settings)
    ]
    _print_table(["step", "state", "class", "fields", "result"], cells)


def _print_table(headings: list[str], rows: list[list[Any]]) -> None:
    table = Table(box=None, pad_edge=False)
    for heading in headings:
        table.add_column(heading.upper(), overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(cell or "")) for cell in row))
    Console(width=None if sys.stdout.isatty() else 10_000).print(table)
