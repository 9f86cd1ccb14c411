"""The cost of one durable step, and what grows with a composite's size."""

import contextlib
import itertools
import json
import logging
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.measuring import Row, in_turn, seconds
from pulumi_saga import mark_secret
from pulumi_saga._codec.secrets import as_in_a_new_process, redact
from pulumi_saga._journal.folder import Folder
from pulumi_saga._journal.journal import Journal
from pulumi_saga.testing import Harness
from pulumi_saga_fastly import ServiceVcl
from pulumi_saga_fastly.testing import FastlySimulator

sys.path.insert(0, str(Path(__file__).with_name("programs")))

from saga import Parts

STEPS = 200


def durable() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder, _dbos(folder) as dbos, _taskflow(folder) as taskflow:
        sides = [lambda: _create(folder, STEPS), lambda: _bare(folder), dbos, taskflow]
        in_turn(1, *sides)  # imports and schemas
        ours, bare, *peers = ([took / STEPS * 1000 for took in side] for side in in_turn(7, *sides))
    yield Row("One durable no-op step", "a bare append and `fsync`", ours, bare, "ms", 3)
    for name, theirs in zip(("DBOS on SQLite", "TaskFlow on SQLite"), peers, strict=True):
        yield Row("One durable no-op step", name, ours, theirs, "ms", 1 / 4)


def growth() -> Iterator[Row]:
    """Without the engine, whose start-up would flatter the ratio."""
    with tempfile.TemporaryDirectory() as folder:
        ours, theirs = in_turn(3, lambda: _create(folder, 10_000), lambda: _create(folder, 1_000))
    yield Row("10,000 steps: create, in process", "1,000 steps", ours, theirs, "s", 12)


def redaction() -> Iterator[Row]:
    """Tokens of one service all start alike."""

    def hide(count: int) -> float:
        tokens = [f"ghp_{n:036}" for n in range(count)]
        with as_in_a_new_process():
            return seconds(lambda: redact(json.dumps([f'"{mark_secret(token)}"' for token in tokens])))

    ours, theirs = in_turn(3, lambda: hide(10_000), lambda: hide(1_000))
    yield Row("10,000 secrets with one prefix: marked and hidden", "1,000 secrets", ours, theirs, "s", 12)


def fastly() -> Iterator[Row]:
    def calls(children: int) -> tuple[int, int]:
        with FastlySimulator() as simulator:
            service = Harness(ServiceVcl, config={"fastly:apiKey": simulator.api_key, "fastly:baseUrl": simulator.url})
            backends = [{"name": f"b{n}", "address": f"b{n}.example.com"} for n in range(children - 1)]
            arguments = {"name": "site", "domains": [{"name": "www.example.com"}], "backends": backends}
            service.up(arguments)
            simulator.calls.clear()
            backends[0]["address"] = "changed.example.com"
            service.up(arguments)
            reads = sum(call.method == "GET" for call in simulator.calls)
            return reads, len(simulator.calls) - reads

    (reads, writes), (few_reads, _) = calls(200), calls(4)
    yield Row("Changing 1 of 200 Fastly children: writes", "the limit", [writes], [6], "calls", 1)
    yield Row("Changing 1 of 200 Fastly children: reads", "1 of 4 children", [reads], [few_reads], "calls", 1)


def ledger_bytes_per_step() -> float:
    resource = Harness(Parts)
    resource.up(name="s", steps=1000)
    assert resource._state
    return len(resource._state.outputs["__ledger"]["value"]) / 1000


def _create(folder: str, steps: int) -> float:
    resource = Harness(Parts)
    resource._journal = Journal(Folder(Path(folder, "journal")))
    return seconds(lambda: resource.up(name="s", steps=steps))


def _bare(folder: str) -> float:
    def write() -> None:
        with tempfile.TemporaryFile(dir=folder, buffering=0) as file:
            for _ in range(STEPS):
                file.write(b"x" * 200)
                os.fsync(file.fileno())

    return seconds(write)


@contextlib.contextmanager
def _dbos(folder: str) -> Iterator[Callable[[], float]]:
    from dbos import DBOS

    DBOS(config={"name": "bench", "system_database_url": f"sqlite:///{folder}/dbos.sqlite", "log_level": "ERROR"})

    @DBOS.step()
    def nothing() -> None:
        pass

    @DBOS.workflow()
    def workflow() -> None:
        for _ in range(STEPS):
            nothing()

    DBOS.launch()
    yield lambda: seconds(workflow)
    DBOS.destroy()


@contextlib.contextmanager
def _taskflow(folder: str) -> Iterator[Callable[[], float]]:
    from taskflow import engines, task
    from taskflow.patterns import linear_flow
    from taskflow.persistence import backends

    class Nothing(task.Task):
        def execute(self) -> None:
            pass

    logging.getLogger("alembic").setLevel(logging.ERROR)
    backend, names = backends.fetch({"connection": f"sqlite:///{folder}/taskflow.sqlite"}), itertools.count()
    backend.get_connection().upgrade()

    def run() -> float:
        flow = linear_flow.Flow(f"flow{next(names)}").add(*(Nothing(f"step{n}") for n in range(STEPS)))
        return seconds(lambda: engines.run(flow, backend=backend))

    yield run
    backend.close()
