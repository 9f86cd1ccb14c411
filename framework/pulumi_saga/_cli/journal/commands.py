"""The commands."""

import functools
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from pulumi_saga._cli.exported import package_in
from pulumi_saga._cli.journal import view
from pulumi_saga._cli.journal.place import Place, errors_as_messages
from pulumi_saga._cli.providers import keys_spelled_for
from pulumi_saga._dynamic.stored_state import exported_state
from pulumi_saga._errors import JournalError, SagaError
from pulumi_saga._journal.entry import CREATE, About, Name
from pulumi_saga._service import renames
from pulumi_saga._service.project import backend_in_release_1, backend_of, project_file, project_settings, stack_id_of
from pulumi_saga._service.pulumi_command import ask_pulumi, stack_settings

_entry = click.argument("name", metavar="ENTRY")
_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
_yes = click.option("--yes", "-y", is_flag=True, help="Do not ask.")


def _place(stack: str | None) -> Place:
    """An entry can outlive its stack, so this does without one."""
    try:
        config = stack_settings(stack)
    except SagaError as error:
        if stack:
            raise
        click.echo(f"No stack's config could be read, so any saga:journal setting is ignored. {error}", err=True)
        return Place(lambda key: None, stack, "{}")
    state = "{}"
    if stack or project_file(Path.cwd()):
        try:
            state = exported_state(Path.cwd(), stack)
        except SagaError as error:
            click.echo(
                f"The stack's state could not be read, so its providers' journals are left out. {error}", err=True
            )
    return Place(config, stack, state)


def _command(function: Callable[..., None]) -> Callable[..., None]:
    @click.option("--stack", "-s", help="The stack whose config to use. Default: the selected one.")
    @functools.wraps(function)
    def run(stack: str | None, **options: Any) -> None:
        with errors_as_messages():
            function(_place(stack), **options)

    return run


@click.group()
def journal() -> None:
    """Look at what interrupted runs left, and decide on it.

    Run these in the project's folder. ENTRY is a name from `list`, or enough of its start. After a kill, start with
    `pulumi-saga recover`.
    """


@journal.command("list")
@_json
@_command
def list_(place: Place, as_json: bool) -> None:
    """List the entries."""
    rows = []
    for name in place.names():
        try:
            rows.append(view.summary(place.journals.entry(name), is_saved=place.is_saved(name)))
        except SagaError as error:
            unknown = dict.fromkeys(("urn", "operation", "started"))
            rows.append({"entry": str(name), **unknown, "status": "unreadable", "next": str(error)})
    if as_json:
        click.echo(json.dumps(rows, indent=2))
        return
    unsaved = [row for row in rows if row["status"] != view.SAVED]
    if unsaved:
        view.print_list(unsaved)
    if len(unsaved) < len(rows):
        click.echo(f"Entries that the stack's state shows, which need nothing: {len(rows) - len(unsaved):,}.")
    if not rows:
        click.echo(f"The journal at {place.journals.location} has no entries.")


@journal.command()
@_entry
@_json
@_command
def show(place: Place, name: str, as_json: bool) -> None:
    """Show what an entry says exists."""
    entry = place.journals.entry(place.find(name))
    settings, is_saved = place.settings_to_show(entry), place.is_saved(entry.name)
    summary = view.summary(entry, is_saved=is_saved)
    if as_json:
        click.echo(json.dumps({**summary, "steps": view.steps(entry, settings)}, indent=2))
    else:
        view.print_entry(entry, settings, is_saved=is_saved)
        click.echo(f"\n{summary['next']}")


@journal.command()
@_entry
@click.option("--provider", metavar="NAME", help="For a plugin's resource: the provider that it had, if nothing shows.")
@_yes
@_command
def undo(place: Place, name: str, provider: str | None, yes: bool) -> None:
    """Remove what an interrupted create left, when its resource is no longer in the program."""
    entry = place.journals.entry(place.find(name))
    if entry.name.base != CREATE:
        raise JournalError("This resource is in the stack's state. `pulumi up` or `pulumi destroy` picks the entry up.")
    assert entry.about
    assert entry.ledger
    folder = _project_of(place, entry.name, entry.about, entry.ledger.organization)
    state = exported_state(folder, place.stack)
    if entry.name.revision in state:
        raise JournalError(f"Pulumi has saved this resource after all. Run `pulumi-saga journal forget {entry.name}`.")
    service = place.service_to_undo(entry.about.urn, entry, state, provider)
    view.print_entry(entry, place.settings_to_show(entry))
    if entry.replied:
        click.echo("\nThis create finished. If the resource was retained or removed from state, it may be in use.")
    if not yes:
        click.confirm("\nDelete these objects, except those that were adopted or that the stack holds?", abort=True)
    with keys_spelled_for(package_in(entry.about.urn)):
        service.undo(entry.name)
    click.echo("Removed.")


@journal.command()
@_entry
@click.option("--renamed-stack", is_flag=True, help="The entry is from this stack, under the name that it had.")
@_command
def resume(place: Place, name: str, renamed_stack: bool) -> None:
    """Let the next `pulumi up` take over the objects of a create that Pulumi did not save."""
    found = place.find(name)
    if place.is_saved(found):
        raise JournalError("The stack's state shows this entry's work already, so there is nothing to take over.")
    with place.journals.of(found).lock(found):
        entry = place.journals.entry(found)
        entry.resume()
    if renamed_stack and found.base == CREATE and entry.about and entry.ledger:
        folder = _project_of(place, found, entry.about, entry.ledger.organization, any_stack=True)
        stack = _stack_name(place, folder)
        about = entry.about._replace(
            urn=renames.in_stack(entry.about.urn, stack),
            backend=backend_of(folder, entry.ledger.organization),
            stack_id=stack_id_of(folder, stack),
        )
        if about.urn != entry.about.urn:
            renames.hand_over(place.journals.of(found), found, about)
    click.echo("The next `pulumi up` carries on from this entry.")


@journal.command()
@_entry
@_yes
@_command
def forget(place: Place, name: str, yes: bool) -> None:
    """Remove an entry, and leave its objects where they are."""
    found = place.find(name)
    if not yes:
        click.confirm(f"Forget {found}? Objects that only this entry lists will no longer be tracked.", abort=True)
    with place.journals.of(found).lock(found):
        place.journals.of(found).remove(found)
    click.echo("Forgotten.")


def _project_of(place: Place, name: Name, about: About, organization: str, *, any_stack: bool = False) -> Path:
    """Refuses any stack but the entry's own: another's config could name another account."""
    file = place.project
    backend = backend_in_release_1 if place.journals.of(name).is_from_release_1(name) else backend_of
    if file and backend(file.parent, organization) == about.backend:
        stack, stack_id = _stack_name(place, file.parent), functools.partial(stack_id_of, file.parent)
        if any_stack or renames.was_renamed(about, stack_id(stack), stack_id):
            stack = renames.stack_of(about.urn)
        if about.urn.startswith(f"urn:pulumi:{stack}::{project_settings(file).get('name')}::"):
            return file.parent
    where = about.backend.removesuffix(f" {organization}")
    raise JournalError(
        f"The entry is of {about.urn} in {where}, and needs that stack's config. "
        "Run this in its project, logged in there, with `--stack`. If the stack was renamed, first run "
        "`pulumi-saga journal resume ENTRY --renamed-stack`."
    )


def _stack_name(place: Place, folder: Path) -> str:
    return ask_pulumi("stack", "--show-name", f"--cwd={folder}", stack=place.stack).strip().rpartition("/")[2]
