"""The `explain` command: picks the records to read, then adds what only the project can tell."""

import contextlib
import io
import re
import shlex
from pathlib import Path

import click
from rich.console import Console

from pulumi_saga._explain import backend, history, render
from pulumi_saga._explain.answer import ExplainError, Explanation
from pulumi_saga._explain.cloud import Cloud, Target
from pulumi_saga._explain.failures import CAPTURE
from pulumi_saga._explain.files import SavedEvents
from pulumi_saga._explain.source import Sources

Positions = dict[str, list[str]]

_STACK_COMMAND = re.compile(r"`pulumi (up|preview|refresh|destroy|cancel|config(?: set)?|state \w+|stack export)\b")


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
    explanation, positions = _from_file(events, target) if events else _from_backend(target)
    _locate(explanation, positions)
    _aim_commands(explanation, target.stack and explanation.operation.stack)
    if as_json:
        click.echo(render.as_json(explanation))
    elif markdown:
        click.echo(render.as_markdown(explanation))
    else:
        render.to_terminal(explanation, Console())


def _from_file(events: io.BufferedReader, target: Target) -> tuple[Explanation, Positions]:
    name = getattr(events, "name", "<stdin>")
    saved = SavedEvents(io.BufferedReader(events), "Standard input" if name == "<stdin>" else str(name))
    return saved.explain(), saved.positions


def _from_backend(target: Target) -> tuple[Explanation, Positions]:
    login = backend.login()
    if not login.is_cloud:
        if target.console or target.preview or target.version is not None:
            raise ExplainError(
                "Pulumi is logged in to a self-managed backend, which keeps no events and does not number its "
                f"operations. Leave the operation out to explain the last one.\n{CAPTURE}"
            )
        stack = str(backend.find_stack(target.stack))
        state = history.state(stack)
        return history.explain(stack, state), state.positions
    cloud = Cloud(login, backend.find_stack(target.stack))
    explanation = cloud.explain(target)
    if any(failure.urn for failure in explanation.failures):
        with contextlib.suppress(ExplainError):  # positions are a nicety
            return explanation, cloud.state(explanation.operation.version).positions
    return explanation, {}


def _locate(explanation: Explanation, positions: Positions) -> None:
    root = next((f for f in (Path.cwd(), *Path.cwd().parents) if (f / "Pulumi.yaml").exists()), None)
    sources = Sources(root, positions)
    for failure in explanation.failures:
        failure.raised_at = sources.raised_at(failure.message)
        failure.source = sources.declared_at(failure.urn) if failure.urn else failure.raised_at


def _aim_commands(explanation: Explanation, stack: str | None) -> None:
    """Advice must not send a failed `destroy` to `up`, nor a command to a stack that happens to be selected."""
    kind = explanation.operation.kind.removesuffix(" preview")
    for failure in explanation.failures:
        if kind in ("destroy", "refresh"):
            failure.next = re.sub(r"`pulumi up\b(?! --replace)", f"`pulumi {kind}", failure.next)
        if stack:
            failure.next = _STACK_COMMAND.sub(lambda found: f"{found[0]} --stack {shlex.quote(stack)}", failure.next)
        if failure.urn:
            failure.next = failure.next.replace("<urn>", shlex.quote(failure.urn))
