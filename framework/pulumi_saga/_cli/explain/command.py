"""The `explain` command: picks the records to read, then adds what only the project can tell."""

import contextlib
import io
import re
import shlex
import sys
from pathlib import Path

import click
import yaml
from rich.console import Console

from pulumi_saga._cli.explain import backend, history, render
from pulumi_saga._cli.explain.answer import ExplainError, Explanation, Failure
from pulumi_saga._cli.explain.cloud import Cloud, Target
from pulumi_saga._cli.explain.composites import StackJournal, first_failure
from pulumi_saga._cli.explain.failures import CAPTURE
from pulumi_saga._cli.explain.files import SavedEvents
from pulumi_saga._cli.explain.source import Sources
from pulumi_saga._service.project import project_file, project_settings

_STACK_COMMAND = re.compile(
    r"`pulumi (up|preview|refresh|destroy|import|cancel|config(?: set)?|state \w+|stack export)\b"
)


@click.command()
@click.argument("operation", required=False)
@click.option("--preview", metavar="ID", help="A preview in Pulumi Cloud.")
@click.option("--stack", "-s", metavar="[ORG/[PROJECT/]]STACK", help="By default, the selected stack.")
@click.option("--events", type=click.File("rb"), metavar="FILE", help="Saved events; - is standard input.")
@click.option("--markdown", is_flag=True, help="Write Markdown, for a pull request.")
@click.option("--json", "as_json", is_flag=True, help="Write JSON.")
def explain(
    operation: str | None,
    preview: str | None,
    stack: str | None,
    events: io.BufferedReader | None,
    markdown: bool,
    as_json: bool,
) -> None:
    """Say why an operation failed, and where the fix belongs.

    OPERATION is an update's number or its console URL. By default it is your most recent operation on the stack.
    Nothing is run again, and nothing is changed.
    """
    if markdown and as_json:
        raise click.UsageError("Choose --markdown or --json, not both.")
    if events and (operation or preview):
        raise click.UsageError("--events names the operation by itself. Leave out the number, URL or --preview.")
    target = Target.parse(operation, preview, stack)
    explanation = _from_file(events, target) if events else _from_backend(target)
    # A file names the project but not the organization, so there the stack stays as it was typed.
    _aim_commands(explanation, target.stack if events else target.stack and explanation.operation.stack)
    if as_json:
        render.write_json(explanation, sys.stdout)
    elif markdown:
        click.echo(render.as_markdown(explanation))
    else:
        render.to_terminal(explanation, Console())


def _from_file(events: io.BufferedReader, target: Target) -> Explanation:
    name = getattr(events, "name", "<stdin>")
    saved = SavedEvents(io.BufferedReader(events), "Standard input" if name == "<stdin>" else str(name))
    explanation = saved.explain()
    root = _project_root(explanation)
    _locate(explanation, Sources(root, saved.positions))
    # The file is enough for an answer. The backend is asked only for what is missing, and only from the project.
    unplaced = [f.urn for f in explanation.failures if f.urn and not f.source]
    if root and (unplaced or _cut_short(explanation)):
        with contextlib.suppress(ExplainError):
            backend.login()
            stack = backend.find_stack(target.stack or (explanation.operation.stack or "").rpartition("/")[2])
            _add_journal(explanation, stack)
            _locate(explanation, Sources(root, backend.state_of(stack).positions | saved.positions))
    return explanation


def _from_backend(target: Target) -> Explanation:
    login = backend.login()
    if not login.is_cloud and (target.console or target.preview or target.version is not None):
        raise ExplainError(
            "Pulumi is logged in to a self-managed backend, which keeps no events and does not number its "
            f"operations. Leave the operation out to explain the last one.\n{CAPTURE}"
        )
    stack, positions = backend.find_stack(target.stack), {}
    if login.is_cloud:
        cloud = Cloud(login, stack)
        explanation = cloud.explain(target)
        _add_journal(explanation, stack)
        if any(failure.urn for failure in explanation.failures):
            with contextlib.suppress(ExplainError):  # reading state can take a permission that reading events does not
                positions = cloud.state(explanation.operation.version).positions
    else:
        state = backend.state_of(stack)
        explanation, positions = history.explain(stack, state), state.positions
    _locate(explanation, Sources(_project_root(explanation), positions))
    return explanation


def _project_root(explanation: Explanation) -> Path | None:
    """The project around us, unless the operation is another's."""
    if (file := project_file(Path.cwd())) is None:
        return None
    try:
        name = project_settings(file).get("name")
    except yaml.YAMLError:
        explanation.operation.notes.append(f"{file.name} is not valid YAML, so the code was not searched.")
        return None
    projects = (explanation.operation.stack or "").split("/")[-2:-1]
    return file.parent if projects in ([], [name]) else None


def _locate(explanation: Explanation, sources: Sources) -> None:
    for failure in explanation.failures:
        failure.raised_at = sources.raised_at(first_failure(failure.message) if failure.outcome else failure.message)
        failure.source = sources.declared_at(failure.urn) if failure.urn else failure.raised_at


def _cut_short(explanation: Explanation) -> list[Failure]:
    """The dynamic resources that made no report. If one is a composite, the journal knows how far it got."""
    return [
        failure
        for failure in explanation.failures
        if (failure.type or "").startswith("pulumi-python:dynamic")
        and failure.op
        and failure.outcome is None
        and "Traceback" not in failure.message
    ]


def _add_journal(explanation: Explanation, stack: backend.StackName) -> None:
    operation = explanation.operation
    if (failures := _cut_short(explanation)) and "preview" not in operation.kind:
        known = {found.urn: found for found in StackJournal(stack, operation.notes).unfinished(operation.started)}
        for failure in failures:
            if found := known.get(failure.urn):
                failure.step, failure.outcome, failure.left = found.step, found.outcome, found.left
                failure.cause, failure.evidence, failure.next = found.cause, found.evidence, found.next


def _aim_commands(explanation: Explanation, stack: str | None) -> None:
    """Advice must not send a failed `destroy` to `up`, nor a command to a stack that happens to be selected."""
    kind = explanation.operation.kind.removesuffix(" preview")

    def aimed(advice: str) -> str:
        if kind in ("destroy", "refresh"):
            advice = re.sub(r"`pulumi up\b(?! --replace|` first)", f"`pulumi {kind}", advice)
        return _STACK_COMMAND.sub(lambda found: f"{found[0]} --stack {shlex.quote(stack)}", advice) if stack else advice

    explanation.operation.notes = list(map(aimed, explanation.operation.notes))
    for failure in explanation.failures:
        failure.next = aimed(failure.next).replace("<urn>", shlex.quote(failure.urn) if failure.urn else "<urn>")
