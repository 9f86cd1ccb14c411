"""A preview whose journal is full of the entries of other stacks."""

import contextlib
import functools
import logging
import secrets
import threading
from collections.abc import Iterator
from typing import Any

from benchmarks.measuring import Row, in_turn
from benchmarks.on_engine import project, unchanged_preview
from tools.stack import Stack

ENTRIES = 10_000
WORK = f"`preview` of 100 composites, {ENTRIES:,} other entries"

# Appended to the module of the steps, so that the provider host reports each time that it opens or lists the folder.
REPORT_REQUESTS = """
import os, sys
def _report(event, args):
    if event in ("open", "os.listdir", "os.scandir") and str(args[0]).startswith(os.environ["PULUMI_SAGA_JOURNAL"]):
        with open("requests", "a") as file:
            print(event, file=file)
sys.addaudithook(_report)
"""


def journal_folder() -> Iterator[Row]:
    with _created(100) as stack, _created(10) as few:
        empty, full = stack.root / "empty", stack.root / "full"
        empty.mkdir()
        full.mkdir()
        for name in _names():
            (full / f"{name}.entry").touch()
        ours, theirs = in_turn(15, *(functools.partial(_preview, stack, str(place)) for place in (full, empty)))
        yield Row(f"{WORK} in a folder", "an empty journal", ours, theirs, "s", 1.1)

        def count(stack: Stack) -> list[float]:
            stack.write("saga.py", (stack.project / "saga.py").read_text() + REPORT_REQUESTS)
            _preview(stack, str(full))
            return [len((stack.project / "requests").read_text().split())]

        yield Row(f"{WORK} in a folder: reads", "10 composites", count(stack), count(few), "calls", 1)


def journal_s3() -> Iterator[Row]:
    requests: list[str] = []
    with _created(100) as stack, _created(10) as few, _moto(requests) as url:
        full, empty = (f"s3://{bucket}?region=us-east-1&endpoint={url}" for bucket in ("full", "empty"))

        def count(stack: Stack) -> list[float]:
            requests.clear()
            _preview(stack, full)
            return [len(requests)]

        counts = count(stack), count(few)  # first, since moto's first reply is slow
        ours, theirs = in_turn(3, *(functools.partial(_preview, stack, place) for place in (full, empty)))
        yield Row(f"{WORK} in S3 (moto)", "an empty journal", ours, theirs, "s", 1.1)
        yield Row(f"{WORK} in S3: requests", "10 composites", *counts, "calls", 1)


def _names() -> Iterator[str]:
    """Of creates, updates and failure reports."""
    for n in range(ENTRIES):
        base = ("create", secrets.token_hex(16), "report")[n % 3]
        yield f"{secrets.token_hex(8)}-{base}-{secrets.token_hex(16)}"


@contextlib.contextmanager
def _created(count: int) -> Iterator[Stack]:
    with project("saga", count, steps=10) as stack:
        stack.env["PULUMI_SKIP_CHECKPOINTS"] = "true"  # only to set up sooner
        stack.up()
        yield stack


def _preview(stack: Stack, journal: str) -> float:
    stack.env |= {"PULUMI_SAGA_JOURNAL": journal, "PULUMI_SAGA_JOURNAL_KEY": "dummy key"}
    return unchanged_preview(stack)


@contextlib.contextmanager
def _moto(requests: list[str]) -> Iterator[str]:
    """Gives the URL of an S3 on loopback, with the buckets `full` and `empty`."""
    from moto.core import DEFAULT_ACCOUNT_ID
    from moto.moto_server.werkzeug_app import create_backend_app
    from moto.s3.models import s3_backends
    from werkzeug.serving import make_server

    s3 = s3_backends[DEFAULT_ACCOUNT_ID]["aws"]
    for bucket in "full", "empty":
        s3.create_bucket(bucket, "us-east-1")
    for name in _names():
        s3.put_object("full", f"entries/{name}", b"")
    app = create_backend_app("s3")

    def counted(environ: Any, start_response: Any) -> Any:
        requests.append(environ["PATH_INFO"])
        return app(environ, start_response)

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = make_server("127.0.0.1", 0, counted, threaded=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    try:
        yield f"http://127.0.0.1:{server.server_port}"
    finally:
        server.shutdown()
        s3.reset()  # so that later rows do not collect around its objects
