"""Writes an explanation for a terminal, a pull request or a program."""

import dataclasses
import json
import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any, TextIO

from rich.console import Console
from rich.text import Text

from pulumi_saga._cli.explain.answer import Explanation, Failure, Input, Operation
from pulumi_saga._cli.explain.records import Urn
from pulumi_saga._cli.explain.source import without_library_frames

MAX_MESSAGE_LINES = 60
MAX_LINE = 2_000
MAX_CHANGES = 20

_RESULTS = {"canceled": "was canceled", "interrupted": "was interrupted", "in-progress": "is still running"}
_RESULTS |= {"not-started": "has not started"}
_CAUSES = {"program": "the program", "state": "the state", "environment": "the environment", "unknown": "unknown"}
_CHANGED = {"create": "created", "update": "updated", "delete": "deleted", "import": "imported"}
_CHANGED |= {"create-replacement": "created a replacement for", "delete-replaced": "deleted the replaced"}


def write_json(explanation: Explanation, file: TextIO) -> None:
    json.dump(explanation, file, indent=2, default=_encodable)
    file.write("\n")


def to_terminal(explanation: Explanation, console: Console) -> None:
    """Lines are never wrapped, so that a URN or a command can be copied."""

    def write(*parts: str | tuple[str, str]) -> None:
        console.print(Text.assemble(*parts), soft_wrap=True)

    operation = explanation.operation
    write((_headline(operation), "bold green" if operation.result == "succeeded" else "bold red"))
    write((_byline(operation), "dim"))
    for failure, message, facts in _sections(explanation.failures):
        write()
        write((_title(failure), "bold"))
        write("\n".join(f"    {line}".rstrip() for line in message.split("\n")), "\n")
        for label, lines in facts:
            for index, line in enumerate(lines):
                style = "bold" if label in ("Fix in", "Next") else ""
                write((f"  {'' if index else label:<10}", "cyan"), (line, style))
    if changes := _changes(operation):
        write("\n", ("Already changed", "bold"), *(f"\n  {line}" for line in changes))
    for note in operation.notes:
        write("\n", ("Note: ", "yellow"), note)


def as_markdown(explanation: Explanation) -> str:
    operation = explanation.operation
    blocks = [f"## {_prose(_headline(operation))}", _prose(_byline(operation))]
    for failure, message, facts in _sections(explanation.failures):
        fence = _fence(message, 3)
        blocks += [f"### {_prose(_title(failure))}", f"{fence}text\n{message}\n{fence}"]
        items = []
        for label, lines in facts:
            written = list(map(_code if label in ("URN", "Declared", "Raised", "Inputs") else _prose, lines))
            items.append(f"- **{label}:**" + (f" {written[0]}" if len(lines) == 1 else "\n  - ".join(["", *written])))
        blocks.append("\n".join(items))
    if changes := _changes(operation):
        blocks += ["### Already changed", "\n".join(f"- {_prose(line)}" for line in changes)]
    return "\n\n".join(blocks + [f"> {_prose(note)}" for note in operation.notes])


def _headline(operation: Operation) -> str:
    label = operation.version if operation.version is not None else operation.id
    name = " ".join(str(part) for part in (operation.kind.capitalize(), label) if part is not None)
    return f"{name} of {operation.stack or 'an unnamed stack'} {_RESULTS.get(operation.result, operation.result)}"


def _byline(operation: Operation) -> str:
    who = f"By {operation.user}" if operation.user else "User not recorded"
    when = f"{operation.started.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC" if operation.started else "time not recorded"
    return f"{who}, {when}."


def _title(failure: Failure) -> str:
    if failure.urn is None:
        return "An error that names no resource"
    return f"{Urn.parse(failure.urn).name} ({failure.type})" + (f": {failure.op}" if failure.op else "")


def _sections(failures: list[Failure]) -> Iterator[tuple[Failure, str, list[tuple[str, list[str]]]]]:
    first_with: dict[str, Failure] = {}
    for failure in failures:
        first = first_with.setdefault(failure.message, failure)
        repeated = first is not failure and first.urn and first.cause == failure.cause
        facts: dict[str, Sequence[str | None]] = {
            "URN": [failure.urn],
            "Declared": [failure.source if failure.urn else None],
            "Raised": [failure.raised_at],
            "Inputs": list(map(_input, failure.inputs)),
            "Step": [failure.step],
            "Outcome": [failure.outcome],
            "Rollback": failure.rollback,
            "Left": failure.left,
            "Fix in": [_CAUSES[failure.cause]],
            "Evidence": [] if repeated else [failure.evidence],
            "Next": [] if repeated and first.next == failure.next else [failure.next],
        }
        message = f"The same error as {Urn.parse(first.urn or '').name}." if repeated else _shortened(failure.message)
        yield failure, message, [(label, kept) for label, lines in facts.items() if (kept := list(filter(None, lines)))]


def _shortened(message: str) -> str:
    lines = without_library_frames(message).split("\n")
    if (extra := len(lines) - MAX_MESSAGE_LINES) > 1:
        lines[MAX_MESSAGE_LINES // 3 : MAX_MESSAGE_LINES // 3 + extra] = [f"[{extra} more lines in --json]"]
    return "\n".join(line if len(line) <= MAX_LINE else f"{line[:MAX_LINE]} [more in --json]" for line in lines)


def _input(change: Input) -> str:
    if change.old is None:
        return change.path if change.new is None else f"+ {change.path}: {change.new}"
    return f"- {change.path}: {change.old}" if change.new is None else f"~ {change.path}: {change.old} => {change.new}"


def _changes(operation: Operation) -> list[str]:
    if operation.changes is None or operation.result == "succeeded" or "preview" in operation.kind:
        return []
    lines = []
    for change in operation.changes[:MAX_CHANGES]:
        urn = Urn.parse(change.urn)
        lines.append(f"{_CHANGED.get(change.op, change.op)} {urn.name} ({urn.type})")
    if extra := len(operation.changes[MAX_CHANGES:]):
        lines.append(f"and {extra} more, listed in --json")
    return lines or ["no other resource"]


def _fence(text: str, shortest: int) -> str:
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", text))])


def _code(text: str) -> str:
    fence, pad = _fence(text, 1), " " * ("`" in text)
    return f"{fence}{pad}{' '.join(text.splitlines())}{pad}{fence}"


def _prose(text: str) -> str:
    """Text that stays text in a pull request: no markup, link or mention. Commands in backticks stay code."""
    parts = re.split(r"(`[^`]+`)", " ".join(text.splitlines()))
    parts[::2] = [re.sub(r"[\\`*_\[\]<>|~&$#]", r"\\\g<0>", part).replace("@", "@<!-- -->") for part in parts[::2]]
    return "".join(parts)


def _encodable(value: Any) -> object:
    if isinstance(value, datetime):
        return f"{value.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"
    return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
