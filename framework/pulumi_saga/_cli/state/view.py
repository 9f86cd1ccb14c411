"""Composites as tables that fit the terminal."""

import os
import sys
from collections import Counter

import click
from rich.cells import cell_len
from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from pulumi_saga._cli.state.describe import Data
from pulumi_saga._codec.secrets import printable

GAP = 2  # between columns

_STATUSES = {
    "unfinished": "Its last run did not finish. The next `pulumi up` or `pulumi destroy` carries on from here.",
    "replaced": "It has been replaced, and the next `pulumi up` deletes it.",
    "interrupted": (
        "A run is under way or was interrupted, so these steps may be out of date. `pulumi-saga journal show "
        "{journal_entry}` has the latest. If the run was killed, run `pulumi-saga recover`."
    ),
}


def print_list(composites: list[Data], *, live: bool) -> None:
    rows = []
    for each in composites:
        status = each["status"] + (", protected" if each["protected"] else "")
        row = [each["name"], each["type"], f"{len(each['steps']):,}", status]
        if live:
            counts = Counter(step["live"]["status"] for step in each["steps"])
            row.append(", ".join(f"{count:,} {status}" for status, count in sorted(counts.items())))
        rows.append(row)
    _print_table(["name", "type", "steps", "status", *["live"] * live], rows)


def print_composite(composite: Data, *, live: bool) -> None:
    click.echo(composite["urn"])
    if composite["status"] in _STATUSES:
        _print_text(_STATUSES[composite["status"]].format(**composite))
    if composite["connections"]:
        click.echo()
        _print_table(["remote", "address"], [_connection_row(each) for each in composite["connections"]])
    click.echo()
    steps = composite["steps"]
    rows = [_step_row(step, branch) for step, branch in zip(steps, _branches(steps), strict=True)]
    _print_table(["step", "object", "state", "remote", *["live"] * live], rows)
    for step in steps:
        if live and step["live"]["details"]:
            click.echo()
            _print_text(f"{step['key']}:")
            for detail in step["live"]["details"]:
                _print_text(f"  {detail}")


def _connection_row(connection: Data) -> list[str]:
    address = connection["address"] or "not recorded"
    if connection["rebound_to"]:
        address += f", rebound to {connection['rebound_to']} by the next `up`"
    elif connection["rebound"]:
        address += ", rebound by the next `up`"
    return [connection["name"], address]


def _step_row(step: Data, branch: str) -> list[str]:
    flags = [flag for flag in ("protected", "retained", "redo") if step[flag]]
    if step["expires"]:
        flags.append(f"expires {step['expires']}")
    remotes = (" or " if step["remotes_guessed"] else ", ").join(step["remotes"])
    row = [branch + step["key"], step["object"], ", ".join([step["state"], *flags]), remotes]
    return [*row, step["live"]["status"]] if "live" in step else row


def _branches(steps: list[Data]) -> list[str]:
    """The lines of the tree that lead to each step. Going backwards shows which have a later sibling."""
    more, last, down = ("├─ ", "└─ ", "│  ") if Console().encoding.startswith("utf") else ("|- ", "`- ", "|  ")
    branches = []
    goes_on: set[int] = set()
    for step in reversed(steps):
        depth = step["depth"]
        above = "".join(down if level in goes_on else "   " for level in range(1, depth))
        branches.append(above + (more if depth in goes_on else last) if depth else "")
        goes_on = {level for level in goes_on if level < depth} | {depth}
    return branches[::-1]


def _print_table(headings: list[str], rows: list[list[str]]) -> None:
    if _width_of(headings, rows) > _console().width:
        _print_stacked(headings, rows)
        return
    table = Table(*map(str.upper, headings), box=None, pad_edge=False)
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    _print(table)


def _width_of(headings: list[str], rows: list[list[str]]) -> int:
    columns = zip(headings, *rows, strict=True)
    widths = [max(cell_len(printable(cell)) for cell in column) for column in columns]
    return sum(widths) + GAP * (len(widths) - 1)


def _print_stacked(headings: list[str], rows: list[list[str]]) -> None:
    """A line for each cell, since narrow columns would split the names that people copy into commands."""
    for name, *cells in rows:
        _print_text(name)
        for heading, cell in zip(headings[1:], cells, strict=True):
            if cell:
                _print(Padding.indent(Text(printable(f"{heading}: {cell}")), 4))


def _print_text(text: str) -> None:
    _print(Text(printable(text)))


def _print(what: RenderableType) -> None:
    for line in _console().render_lines(what, pad=False):
        click.echo("".join(segment.text for segment in line).rstrip())


def _console() -> Console:
    """A pipe has no width, unless COLUMNS gives it one."""
    return Console(width=None if sys.stdout.isatty() or "COLUMNS" in os.environ else 10_000)
