"""`pulumi-saga journal`: for the entries that a person must decide on."""

import functools
import json
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click
from rich.console import Console
from rich.table import Table
from rich.text import Text

from pulumi_saga._connections import Settings
from pulumi_saga._errors import Abandoned, JournalError, SagaError
from pulumi_saga._host.lifecycle import Lifecycle, opened
from pulumi_saga._journal.entry import CREATE, REPORT, About, Entry, Name
from pulumi_saga._journal.journal import Journal
from pulumi_saga._ledger import Record
from pulumi_saga._project import ask_pulumi, backend_of, project_file, project_settings, stack_settings
from pulumi_saga._redact import printable, redact
from pulumi_saga._runner.calls import Host
from pulumi_saga._runner.stored import result_shape, step_of
from pulumi_saga._shapes import Shape, shape_of
from pulumi_saga._step import Probe
from pulumi_saga._values import Json, canonical

_STATES = {None: "exists", "doing": "may exist", "undoing": "may be gone", "check": "to be checked", "open": "draft"}

_entry = click.argument("name", metavar="ENTRY")
_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
_yes = click.option("--yes", "-y", is_flag=True, help="Do not ask.")


@dataclass
class _Place:
    journal: Journal
    settings: Settings
    stack: str | None
    project: Path | None

    def names(self) -> list[Name]:
        return [name for name in self.journal.names() if name.base != REPORT]

    def find(self, start: str) -> Name:
        found = [name for name in self.names() if str(name).startswith(start.strip())]
        if len(found) != 1:
            raise JournalError(
                f"{len(found) or 'No'} entries in {self.journal.store.location} start with {start!r}. "
                "See `pulumi-saga journal list`."
            )
        return found[0]


def _settings(stack: str | None) -> Settings:
    try:
        return stack_settings(stack)
    except SagaError as error:
        if stack:
            raise
        # An entry can outlive its stack.
        click.echo(f"Going without a stack's config, saga:journal included. {error}", err=True)
        return lambda key: None


def _command(function: Callable[..., None]) -> Callable[..., None]:
    @click.option("--stack", "-s", help="The stack whose config to use. Default: the selected one.")
    @functools.wraps(function)
    def run(stack: str | None, **options: Any) -> None:
        try:
            settings = _settings(stack)
            place = _Place(Journal.configured(settings), settings, stack, project_file(Path.cwd()))
            _enter_program(place.project)
            function(place, **options)
        except SagaError as error:
            raise click.ClickException(printable(str(error))) from None
        except Abandoned:
            raise click.ClickException("Another run has taken this entry over.") from None

    return run


@click.group()
def journal() -> None:
    """Look at what interrupted runs left, and decide on it.

    Run these in the project's folder. ENTRY is a name from `list`, or enough of its start.
    """


@journal.command("list")
@_json
@_command
def list_(place: _Place, as_json: bool) -> None:
    """List the entries."""
    rows = []
    for name in place.names():
        try:
            rows.append(_summary(place.journal.entry(name)))
        except SagaError as error:
            unknown = dict.fromkeys(("urn", "operation", "started"))
            rows.append({"entry": str(name), **unknown, "status": "unreadable", "next": str(error)})
    if as_json:
        click.echo(json.dumps(rows, indent=2))
    elif rows:
        # The start of a name is enough, unless one resource has several entries.
        short = len({row["entry"][:16] for row in rows}) == len(rows)
        cells = [[row["entry"][: 16 if short else None], *map(row.get, _COLUMNS)] for row in rows]
        _print_table(["entry", *_COLUMNS], cells)
    else:
        click.echo(f"The journal at {place.journal.store.location} has no entries.")


@journal.command()
@_entry
@_json
@_command
def show(place: _Place, name: str, as_json: bool) -> None:
    """Show what an entry says exists."""
    entry = place.journal.entry(place.find(name))
    if as_json:
        click.echo(json.dumps({**_summary(entry), "steps": _steps(place, entry)}, indent=2))
    else:
        _show(place, entry)
        click.echo(f"\n{_summary(entry)['next']}")


@journal.command()
@_entry
@_yes
@_command
def undo(place: _Place, name: str, yes: bool) -> None:
    """Remove what an interrupted create left, when its resource is no longer in the program."""
    entry = place.journal.entry(place.find(name))
    if entry.name.base != CREATE:
        raise JournalError("This resource is in the stack's state. `pulumi up` or `pulumi destroy` picks the entry up.")
    assert entry.about
    assert entry.ledger
    folder = _project_of(place, entry.about, entry.ledger.organization)
    if entry.name.revision in ask_pulumi("stack", "export", "--show-secrets", f"--cwd={folder}", stack=place.stack):
        raise JournalError(f"Pulumi has saved this resource after all. Run `pulumi-saga journal forget {entry.name}`.")
    opened(entry.ledger, place.settings)  # a class that cannot be imported stops it here
    _show(place, entry)
    if entry.replied:
        click.echo("\nThis create finished. If the resource was retained or removed from state, it may be in use.")
    if not yes:
        click.confirm("\nDelete these objects, except those that are adopted or retained?", abort=True)
    host = Host(urn=entry.about.urn, settings=place.settings, log=lambda _, text: click.echo(printable(text), err=True))
    Lifecycle(host, lambda: place.journal, lambda _: "", lambda *_: False).undo(entry.name)
    click.echo("Removed.")


@journal.command()
@_entry
@_command
def resume(place: _Place, name: str) -> None:
    """Let the next `pulumi up` take over the objects of a create that Pulumi did not save."""
    with place.journal.lock(found := place.find(name)):
        entry = place.journal.entry(found)
        if entry.replied:
            entry.append([])
    click.echo("The next `pulumi up` carries on from this entry.")


@journal.command()
@_entry
@_yes
@_command
def forget(place: _Place, name: str, yes: bool) -> None:
    """Remove an entry, and leave its objects where they are."""
    found = place.find(name)
    if not yes:
        click.confirm(f"Forget {found}? Whatever it alone knows of will no longer be tracked.", abort=True)
    with place.journal.lock(found):
        place.journal.remove(found)
    click.echo("Forgotten.")


_COLUMNS = ("operation", "status", "started", "urn")


def _project_of(place: _Place, about: About, organization: str) -> Path:
    """Refuses any stack but the entry's own: another's config could name another account."""
    file = place.project
    if file and backend_of(file.parent, organization) == about.backend:
        stack = ask_pulumi("stack", "--show-name", f"--cwd={file.parent}", stack=place.stack).strip().rpartition("/")[2]
        if about.urn.startswith(f"urn:pulumi:{stack}::{project_settings(file).get('name')}::"):
            return file.parent
    raise JournalError(
        f"The entry is of {about.urn} in {about.backend.rpartition(' ')[0]}, and needs that stack's config. "
        "Run this in its project, logged in there, with `--stack`."
    )


def _summary(entry: Entry) -> dict[str, Any]:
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
        next_step = (
            f"The next `pulumi up` carries on from here. If the resource has left the program, run {command % 'undo'}."
        )
    about, status = entry.about, "replied" if entry.replied else "unfinished"
    return {
        "entry": str(entry.name),
        "urn": about.urn,
        "operation": about.operation,
        "started": about.started,
        "status": status,
        "next": next_step,
    }


def _steps(place: _Place, entry: Entry) -> list[dict[str, Any]]:
    assert entry.ledger
    try:
        records = opened(entry.ledger, place.settings).ordered()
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


def _show(place: _Place, entry: Entry) -> None:
    summary, steps = _summary(entry), _steps(place, entry)
    click.echo(printable("{urn}\n{operation} started {started}, {status}\n".format(**summary)))
    cells = [
        [s["key"], s["state"], s["class"], canonical(s["fields"])[:200], canonical(s["result"])[:200]] for s in steps
    ]
    _print_table(["step", "state", "class", "fields", "result"], cells)


def _enter_program(file: Path | None) -> None:
    """Work where the provider does: in the project's `main`."""
    if file:
        main = file.parent / project_settings(file).get("main", ".")
        os.chdir(folder := main if main.is_dir() else main.parent)
        sys.path.insert(0, str(folder))


def _print_table(headings: list[str], rows: list[list[Any]]) -> None:
    table = Table(box=None, pad_edge=False)
    for heading in headings:
        table.add_column(heading.upper(), overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(cell or "")) for cell in row))
    Console(width=None if sys.stdout.isatty() else 10_000).print(table)
