"""Prints the table of docs/performance.md, and fails if a target is missed."""

import math
import sys
from pathlib import Path

import click

from benchmarks import full_journal, in_process, on_engine, shapes
from benchmarks.chart import chart
from benchmarks.measuring import Row

COMMANDS = [on_engine.small, on_engine.preview, on_engine.wide, on_engine.each, on_engine.many]
OTHERS = [
    on_engine.plugin,
    on_engine.large,
    full_journal.journal_folder,
    full_journal.journal_s3,
    in_process.growth,
    shapes.commits,
    shapes.secret_results,
    shapes.results_in_find,
    shapes.drafts,
    shapes.pruning,
    shapes.refresh,
    in_process.redaction,
    in_process.durable,
    in_process.fastly,
]
ALL = {run.__name__: run for run in COMMANDS + OTHERS}


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(ALL)))
@click.option("--chart", "svg", type=Path, help="Draw the whole commands into this SVG file.")
def main(names: tuple[str, ...], svg: Path | None) -> None:
    """Run the benchmarks of these NAMES, or all of them."""
    print("| Work | Against | Ours | Theirs | Ratio | Spread | Target |\n|---|---|---|---|---|---|---|")
    drawn = []
    missed = False
    for name in names or ALL:
        benchmark = ALL[name]
        for row in benchmark():
            print(_line(row), flush=True)
            if row.ratio > row.limit:
                missed = True
            if benchmark in COMMANDS:
                drawn.append(row)
    print(f"\nLedger: {in_process.ledger_bytes_per_step():.0f} bytes a step")
    if svg:
        svg.write_text(chart(drawn))
    sys.exit(1 if missed else 0)


def _line(row: Row) -> str:
    if row.limit < 1:
        ratio = f"{1 / row.ratio:.3g} times faster"
        target = f"{1 / row.limit:.3g} times faster"
    else:
        ratio = f"{row.ratio:.3g}"
        target = f"at most {row.limit:.3g}" if math.isfinite(row.limit) else "none"
    if row.ratio > row.limit:
        target += " (missed)"
    figures = [f"{row.ours:.3g} {row.unit}", f"{row.theirs:.3g} {row.unit}"]
    cells = [row.work, row.against, *figures, ratio, _spread(row), target]
    return f"| {' | '.join(cells)} |"


def _spread(row: Row) -> str:
    """The lowest and the highest ratio of one round."""
    ratios = [1 / ratio if row.limit < 1 else ratio for ratio in row.round_ratios]
    return f"{min(ratios):.3g} to {max(ratios):.3g}" if len(ratios) > 1 else "one figure"


main()
