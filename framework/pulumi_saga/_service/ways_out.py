"""The `pulumi-saga state` commands that get a stuck or refused run going again."""

import shlex

from pulumi_saga._causes import Diagnosis, WayOut
from pulumi_saga._codec.secrets import printable
from pulumi_saga._errors import SagaError
from pulumi_saga._ledger.labels import every_record, remote_label, step_labels
from pulumi_saga._ledger.ledger import Ledger
from pulumi_saga._ledger.record import Record
from pulumi_saga._runner.outcome import FailedJob
from pulumi_saga._service.renames import stack_of
from pulumi_saga._service.tracebacks import chain_of

MOST_KEYS = 30

_NEEDS_THE_OBJECT = ("delete", "roll back", "check", "read")  # no edit of the program gets past these


def ways_out_of(failures: list[FailedJob], ledger: Ledger, diagnosis: Diagnosis) -> list[WayOut]:
    for failure in failures:
        if carried := carried_by(failure.error):
            return carried
    records, labels = every_record(ledger), step_labels(ledger)
    ways = []
    # No edit of the program changes how a temporary object is undone, whatever the cause.
    if openings := [labels[job.record_id] for job in failures if job.action == "undo" and job.record_id in records]:
        ways.append(
            WayOut("To give up on the temporary object, and remove it yourself", "forget", openings[:MOST_KEYS])
        )
    # Such a refusal may be a guard's, which must not be advised away.
    if diagnosis.cause != "program":
        actions = (*_NEEDS_THE_OBJECT, "update", "recreate") if diagnosis.cause == "state" else _NEEDS_THE_OBJECT
        refused = [job for job in failures if not job.was_cancelled]
        stuck = {job.record_id: None for job in refused if job.action in actions and job.record_id in records}
        if stuck:
            keys = [labels[id] for id in stuck][:MOST_KEYS]
            ways.append(WayOut("To stop tracking what failed, and leave its object as it is", "forget", keys))
            ways += _without_their_remote([records[id] for id in stuck], ledger)
    failed_keys = {job.key for job in failures}
    if redone := [labels[id] for id, record in records.items() if record.redo and record.key in failed_keys]:
        ways.append(WayOut("To take the redo back", "redo", redone[:MOST_KEYS], ["--cancel"]))
    return ways


def carried_by(error: BaseException) -> list[WayOut]:
    carriers = (link for link in chain_of(error) if isinstance(link, SagaError) and link._saga_ways_out)
    return next((list(link._saga_ways_out) for link in carriers), [])


def _without_their_remote(stuck: list[Record], ledger: Ledger) -> list[WayOut]:
    ids = {id for record in stuck for id in record.remotes.values() if id in ledger.remotes}
    labels = sorted({remote_label(ledger, id) for id in ids})
    return [
        WayOut(f"If the remote of the connection {label} is gone for good", "forget", [], [f"--connection={label}"])
        for label in labels
    ]


def sentence(way: WayOut, urn: str) -> str:
    return f"{way.when}, run `{command(way, urn)}`."


def command(way: WayOut, urn: str) -> str:
    """It names the stack, since the run may not have been on the selected one."""
    names = [name_in(urn), *way.names]
    options = [*way.options, f"--stack={stack_of(urn)}"]
    words = [*options, "--", *names] if any(name.startswith("-") for name in names) else [*names, *options]
    return shlex.join(["pulumi-saga", "state", way.command, *map(printable, words)])  # quoting could hide a secret


def name_in(urn: str) -> str:
    return urn.split("::", 3)[-1]
