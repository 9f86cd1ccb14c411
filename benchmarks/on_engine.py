"""Whole `pulumi` commands, with the journal on."""

import contextlib
import functools
import math
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measuring import Row, in_turn, seconds
from tools.stack import Stack

PROGRAMS = Path(__file__).with_name("programs")

# Appended to the module of the steps, so that the provider host reports on itself.
REPORT_MEMORY = """
import resource, sys, threading, time
def _report():
    unit = 1 if sys.platform == "darwin" else 1024
    while True:
        with open("peak", "a") as file:
            print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit, file=file)
        time.sleep(0.02)
if "dynamic" in sys.argv[0]:
    threading.Thread(target=_report, daemon=True).start()
"""


SERVE = "from saga import Parts\nfrom pulumi_saga.plugin import serve\nserve('bench', '1.0.0', [Parts])"


@contextlib.contextmanager
def project(side: str, count: int, **args: object) -> Iterator[Stack]:
    with tempfile.TemporaryDirectory() as folder:
        stack = Stack(Path(folder))
        stack.copy(PROGRAMS)
        if side in ("served", "by_schema"):
            stack.add_plugin("bench", SERVE)
        elif side == "idle":
            stack.add_plugin("bench", "from idle_plugin import serve\nserve()")
            side = "by_schema"
        stack.write("__main__.py", f"from {side} import Service\nfor n in range({count}): Service(f's{{n}}', **{args})")
        stack.run("python3", "-m", "compileall", "-q", ".")
        yield stack


def up(side: str, count: int, *flags: str, **args: object) -> float:
    with project(side, count, **args) as stack:
        return seconds(lambda: stack.up(*flags))


def unchanged_preview(stack: Stack) -> float:
    return seconds(lambda: stack.preview("--expect-no-changes"))


def small() -> Iterator[Row]:
    ours, theirs = in_turn(21, lambda: up("saga", 1, steps=5), lambda: up("plain", 1, steps=5))
    yield Row("`up`, 1 composite of 5 instant steps", "hand-written", ours, theirs, "s", 1.10)


def previews(rounds: int, side: str, count: int, steps: int) -> list[list[float]]:
    with project(side, count, steps=steps) as ours, project("plain", count, steps=steps) as plain:
        for stack in ours, plain:
            stack.env["PULUMI_SKIP_CHECKPOINTS"] = "true"  # only to set up sooner
            stack.up()
            unchanged_preview(stack)  # which removes what the journal has of the creates
        return in_turn(rounds, lambda: unchanged_preview(ours), lambda: unchanged_preview(plain))


def preview() -> Iterator[Row]:
    ours, theirs = previews(15, "saga", 100, steps=10)
    yield Row("`preview`, 100 unchanged composites of 10 steps", "hand-written", ours, theirs, "s", 1.15)


def plugin() -> Iterator[Row]:
    ways = [("served", "with `use`", 1), ("by_schema", "as from an SDK", 1), ("idle", "doing nothing", math.inf)]
    for side, way, limit in ways:
        for rounds, count in (21, 1), (5, 100):
            ours, theirs = in_turn(rounds, *(functools.partial(up, each, count, steps=5) for each in (side, "plain")))
            yield Row(f"Plugin, {way}: `up` of {count}", "hand-written", ours, theirs, "s", limit)
        ours, theirs = previews(5, side, 500, steps=5)
        yield Row(f"Plugin, {way}: `preview` of 500 unchanged", "hand-written", ours, theirs, "s", limit)


def wide() -> Iterator[Row]:
    def run(side: str) -> float:
        return up(side, 64, "--parallel", "64", steps=5, latency=0.2)

    ours, theirs = in_turn(3, lambda: run("saga"), lambda: run("plain"))
    yield Row("`up --parallel 64`, 64 composites of 5 calls of 200 ms", "hand-written", ours, theirs, "s", 1 / 2.5)


def each() -> Iterator[Row]:
    ours, theirs = in_turn(
        3, lambda: up("saga", 1, steps=200, latency=0.05, parallel=16), lambda: up("plain", 1, steps=200, latency=0.05)
    )
    yield Row("`up`, 200 calls of 50 ms, `parallel=16`", "hand-written, in sequence", ours, theirs, "s", 1 / 2.5)


def many() -> Iterator[Row]:
    first = up("saga", 100, steps=10)
    theirs = [up("plain", 1000, steps=1)]
    ours = [first, up("saga", 100, steps=10), up("saga", 100, steps=10)]
    yield Row("`up`, 100 composites of 10 instant steps", "1,000 resources, run once", ours, theirs, "s", 1 / 12)


def large() -> Iterator[Row]:
    peaks = []

    def run(operation: str, steps: int) -> float:
        fails = operation == "rollback"
        with project("saga", 1, steps=steps, fail=fails) as stack:
            stack.write("saga.py", (PROGRAMS / "saga.py").read_text() + REPORT_MEMORY)
            took = seconds(lambda: stack.up(ok=not fails))
            if operation == "no-change diff":
                took = unchanged_preview(stack)
            peaks.extend(map(int, (stack.project / "peak").read_text().split()))
            return took

    for operation in "create", "no-change diff", "rollback":
        ours, theirs = in_turn(3, functools.partial(run, operation, 10_000), functools.partial(run, operation, 1_000))
        yield Row(f"10,000 steps: {operation}", "1,000 steps", ours, theirs, "s", 12)
    yield Row("10,000 steps: the host's peak memory", "the limit", [max(peaks) / 1e6], [300], "MB", 1)
