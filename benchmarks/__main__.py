"""Prints the table of docs/performance.md, and fails if a target is missed."""

import sys
from pathlib import Path

import click

from benchmarks import in_process, on_engine
from benchmarks.chart import chart
from benchmarks.measuring import Row

COMMANDS = [on_engine.small, on_engine.preview, on_engine.wide, on_engine.each, on_engine.many]
ALL = {
    run.__name__: run for run in [*COMMANDS, on_engine.large, in_process.growth, in_process.durable, in_process.fastly]
}


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(ALL)))
@click.option("--chart", "svg", type=Path, help="Draw the whole commands into this SVG file.")
def main(names: tuple[str, ...], svg: Path | None) -> None:
    """Run the benchmarks of these NAMES, or all of them."""
    print("| Work | Against | Ours | Theirs | Ratio | Target |\n|---|---|---|---|---|---|")
    drawn, missed = [], False
    for name in names or ALL:
        for row in ALL[name]():
            print(_line(row), flush=True)
            missed |= row.ratio > row.limit
            drawn += [row] * (ALL[name] in COMMANDS)
    print(f"\nLedger: {in_process.ledger_bytes_per_step():.0f} bytes a step")
    if svg:
        svg.write_text(chart(drawn))
    sys.exit(missed)


def _line(row: Row) -> str:
    def ratio(value: float) -> str:
        return f"{1 / value:.3g} times faster" if row.limit < 1 else f"{value:.3g}"

    target = f"{'at most ' * (row.limit >= 1)}{ratio(row.limit)}{' (missed)' * (row.ratio > row.limit)}"
    cells = [
        row.work,
        row.against,
        f"{row.ours:.3g} {row.unit}",
        f"{row.theirs:.3g} {row.unit}",
        ratio(row.ratio),
        target,
    ]
    return f"| {' | '.join(cells)} |"


main()
