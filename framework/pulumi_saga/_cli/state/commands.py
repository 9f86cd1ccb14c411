"""The commands."""

import contextlib
import json
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import click

from pulumi_saga._cli.exported import deployment_in, package_in
from pulumi_saga._cli.journal.place import errors_as_messages
from pulumi_saga._cli.journals import Journals
from pulumi_saga._cli.packages import local_packages
from pulumi_saga._cli.program import enter_program
from pulumi_saga._cli.providers import Providers, keys_spelled_for
from pulumi_saga._cli.stack_state import StackState
from pulumi_saga._cli.state import edits, view
from pulumi_saga._cli.state.describe import Data, described
from pulumi_saga._cli.state.last_run import Latest, latest
from pulumi_saga._cli.state.live import FAILED, read_live
from pulumi_saga._cli.state.resource import Resource, chosen_resource, composites_in
from pulumi_saga._codec.secrets import own_secrets, printable
from pulumi_saga._dynamic.stored_state import exported_state
from pulumi_saga._errors import JournalError, SagaError, StateError
from pulumi_saga._ledger.formats import dump_ledger
from pulumi_saga._ledger.ledger import Ledger
from pulumi_saga._model.context import Settings
from pulumi_saga._runner.host import Host
from pulumi_saga._service.project import project_file
from pulumi_saga._service.pulumi_command import stack_settings
from pulumi_saga._service.remotes import learn_identities
from pulumi_saga._service.renames import stack_of

_resource = click.argument("resource")
_stack = click.option("--stack", "-s", help="The stack. Default: the selected one.")
_yes = click.option("--yes", "-y", is_flag=True, help="Do not ask.")


@click.group()
def state() -> None:
    """Look inside composites, and edit what they record.

    Run these in the project's folder, with the Python environment of the composites. RESOURCE is a name or a URN.
    """


@state.command()
@click.argument("resource", required=False)
@click.option("--live", is_flag=True, help="Read the remote too, and show what has drifted. This changes nothing.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@_stack
def show(resource: str | None, live: bool, as_json: bool, stack: str | None) -> None:
    """List the stack's composites, or the steps of one."""
    with _in_project(stack) as (project, config), contextlib.redirect_stdout(sys.stderr):  # a step may print
        deployment = deployment_in(exported_state(project.parent, stack))
        providers = Providers(local_packages(project), config, deployment)
        composites = composites_in(deployment.get("resources") or [], providers)
        if resource is not None:
            composites = [chosen_resource(composites, resource)]
        shown = [_described(each, providers, live=live) for each in composites]
    if as_json:
        click.echo(json.dumps(shown if resource is None else shown[0], indent=2))
    elif resource is not None:
        view.print_composite(shown[0], live=live)
    elif shown:
        view.print_list(shown, live=live)
    else:
        click.echo("The stack has no composites. `pulumi-saga recover` shows any whose first create was interrupted.")
    if live and any(step["live"]["status"] == FAILED for each in shown for step in each["steps"]):
        raise SystemExit(1)


@state.command()
@_resource
@click.argument("keys", metavar="KEY...", nargs=-1, required=True)
@click.option("--cancel", is_flag=True, help="Take an earlier redo of these steps back.")
@_stack
@_yes
def redo(resource: str, keys: tuple[str, ...], cancel: bool, stack: str | None, yes: bool) -> None:
    """Have the next `pulumi up` send steps again, or replace those that cannot be resent."""

    def edit(chosen: Resource, ledger: Ledger, host: Host) -> list[str]:
        return edits.cancel_redo(ledger, keys) if cancel else edits.redo(ledger, keys, is_protected=chosen.is_protected)

    _change(resource, edit, stack, yes)


@state.command()
@_resource
@click.argument("keys", metavar="[KEY]...", nargs=-1)
@click.option("--connection", metavar="NAME", help="Forget every step that uses this connection.")
@_stack
@_yes
def forget(resource: str, keys: tuple[str, ...], connection: str | None, stack: str | None, yes: bool) -> None:
    """Stop tracking steps, and leave their objects where they are."""
    if bool(keys) == bool(connection):
        raise click.UsageError("Give either the keys of steps or --connection.")

    def edit(chosen: Resource, ledger: Ledger, host: Host) -> list[str]:
        return edits.forget_connection(ledger, connection, host) if connection else edits.forget(ledger, keys)

    _change(resource, edit, stack, yes)


@state.command()
@_resource
@click.argument("connection")
@_stack
@_yes
def rebind(resource: str, connection: str, stack: str | None, yes: bool) -> None:
    """Say that a connection whose address has changed still leads to the same remote."""
    _change(resource, lambda chosen, ledger, host: edits.rebind(ledger, connection, host), stack, yes)


def _described(resource: Resource, providers: Providers, *, live: bool) -> Data:
    stored = resource.stored_ledger()
    try:
        now = latest(providers.journals(), stored)
    except JournalError as error:
        click.echo(printable(f"Only the state of {resource.label} is shown. {error}"), err=True)
        now = Latest(stored)
    with own_secrets(), keys_spelled_for(package_in(resource.urn)):
        resource.prepare(now.ledger)
        learn_identities(now.ledger, {}, resource.settings)
        return described(resource, now, read_live(now.ledger, _host(resource)) if live else None)


def _change(name: str, edit: Callable[[Resource, Ledger, Host], list[str]], stack: str | None, yes: bool) -> None:
    with _in_project(stack) as (project, config), own_secrets():
        stack_state = StackState(project.parent, stack)
        providers = Providers(local_packages(project), config, stack_state.deployment)
        journals = providers.journals()
        resource = chosen_resource(composites_in(stack_state.resources, providers), name)
        recover = f"`pulumi-saga recover --stack={stack_of(resource.urn)}`"
        ledger = _ledger_to_edit(resource, journals, recover)
        if stack_state.pending_operations:
            raise StateError(
                f"The stack has pending operations, which writing its state would drop. If no run is under way, first "
                f"resolve them with {recover}, and with `pulumi refresh` for those that it leaves."
            )
        as_read = dump_ledger(ledger)
        resource.prepare(ledger)
        lines = edit(resource, ledger, _host(resource))
        click.echo(printable("\n".join([resource.urn, *lines])))
        if not yes:
            click.confirm("Change the stack's state?", abort=True)
        if dump_ledger(_ledger_to_edit(resource, journals, recover)) != as_read:
            raise StateError("Another run has just worked on this resource, so nothing was changed. Run this again.")
        resource.store(ledger)
        way_back = stack_state.save()
        click.echo(f"The state is changed. {way_back}")


def _ledger_to_edit(resource: Resource, journals: Journals, recover: str) -> Ledger:
    ledger, interrupted = latest(journals, resource.stored_ledger())
    if interrupted:
        raise JournalError(
            f"A run of this resource is under way or was interrupted, and the next run would go on from its journal "
            f"entry and not from this change. Run {recover}, and then `pulumi up` or `pulumi destroy`; this command "
            f"works afterwards even if a step fails. If no run can start, `pulumi-saga journal forget {interrupted}` "
            "drops the entry. Objects that only the entry lists are then no longer tracked."
        )
    return ledger


def _host(resource: Resource) -> Host:
    return Host(urn=resource.urn, settings=resource.settings, log=lambda _, text: click.echo(printable(text), err=True))


@contextlib.contextmanager
def _in_project(stack: str | None) -> Iterator[tuple[Path, Settings]]:
    """Gives the project's file and the stack's config."""
    with errors_as_messages():
        file = project_file(Path.cwd())
        if file is None:
            raise SagaError("There is no Pulumi.yaml here. Run this in the project's folder.")
        settings = stack_settings(stack)
        enter_program(file)
        yield file, settings
