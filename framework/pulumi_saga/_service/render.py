"""The words of a report. Every line is redacted.

Pulumi's events keep only this text of a report, so `pulumi-saga explain` reads it back. tests/formats has a sample.
"""

import re
import shlex
import textwrap
from typing import NamedTuple

from pulumi_saga._codec.secret_parts import without_secrets
from pulumi_saga._codec.secrets import one_line
from pulumi_saga._codec.values import canonical
from pulumi_saga._ledger.record import Record, Role, State
from pulumi_saga._ledger.steps import describe, result_shape, step_of
from pulumi_saga._runner.outcome import FailedJob, Reversal
from pulumi_saga._service.report import Report, Standing
from pulumi_saga._service.tracebacks import headline, traceback_of
from pulumi_saga._service.ways_out import command, sentence

MOST_LINES = 30

# How a remedy says to let go of an object. A report knows the very step.
_LETTING_GO = re.compile(r"pulumi state delete <urn>|pulumi-saga state forget <urn> KEY")

STATES = {
    State.EXISTS: "exists",
    State.CREATING: "may exist",
    State.UPDATING: "to be checked",
    State.REVERTING: "to be checked",
    State.UNVERIFIED: "to be checked",
    State.DELETING: "may be gone",
    State.OPEN_DRAFT: "draft",
}

_REVERSALS = {
    Reversal.UNDONE: "undone",
    Reversal.NOTHING_TO_UNDO: "nothing to undo",
    Reversal.NO_UNDO: "left as it is, since {} has no undo",
    Reversal.GONE_WITH_PARENT: "goes with {}",
    Reversal.GIVEN_BACK: "given back, not deleted",
    Reversal.STILL_HELD: "not deleted, since {} holds the same object",
    Reversal.MAY_BE_HELD: "not deleted, since {} may hold the same object; if it is another, remove it by hand",
    Reversal.DRAFT_DROPPED: "draft dropped",
    Reversal.DRAFT_ABANDONED: "draft abandoned",
    Reversal.RESTORED: "restored",
    Reversal.MADE_AGAIN: "made again, without whatever data it held",
    Reversal.STAYS_RESENT: "sent again, which cannot be taken back",
    Reversal.IN_DOUBT: "in doubt",
    Reversal.FAILED: "FAILED",
    Reversal.NOT_UNDONE: "not undone",
    Reversal.NOT_RESTORED: "not restored ({})",
    Reversal.NOT_MADE_AGAIN: "not made again",
}

_STANDINGS = {
    Standing.NOTHING_CHANGED: "Nothing was changed.",
    Standing.NOTHING_LEFT: "Rolled back: nothing is left.",
    Standing.AS_IT_WAS: "Rolled back: everything is as it was.",
    Standing.MADE_AGAIN: "Rolled back, but what had been deleted first is new: the original is gone, with its data.",
    Standing.RESENT: "Rolled back, except for what was sent again.",
    Standing.SOME_KEPT: "Rolled back, except for what another step may hold.",
    Standing.IN_DOUBT: "Rolled back, except for what is in doubt.",
    Standing.EARLIER_CHANGES_LEFT: "This run is rolled back, but an earlier one left changes. What exists is recorded.",
    Standing.LEFT_OPEN: "A temporary step could not be undone. It is recorded, and the next run tries again.",
    Standing.COMMITTED: "The changes were committed, so they stay. The progress is recorded.",
    Standing.ROLLBACK_UNFINISHED: "The rollback is unfinished. What exists is recorded.",
    Standing.NOT_DELETED: "The resource is not deleted yet.",
}


class RenderedReport(NamedTuple):
    summary: str
    """One line: what failed, and why."""
    result: str
    """One line: how things stand. It quotes nothing, so state may hold it in clear."""
    text: str


def report_text(report: Report) -> RenderedReport:
    result = _STANDINGS[report.standing]
    if report.original_is_gone:
        result += " This was a replacement, and Pulumi deleted the old resource first: the original is gone."
    if report.new_results:
        result += (
            " Restoring gave steps new results, so the next preview shows an update even if you put the program back."
        )
    ending = [result]
    if report.diagnosis.cause != "unknown" and not _was_only_cancelled(report):
        ending.append(_where_the_fix_belongs(report))
    ways_out = [sentence(way, report.urn) for way in report.ways_out] if report.urn else []
    ending.append(" ".join(["Next:", _next_step(report), *ways_out]))

    rollback = [f"{done.key}: {_REVERSALS[done.how].format(done.detail)}" for done in report.rollback]
    sections = list(map(_failure, report.failures))
    sections += [
        _listed("Rollback:", rollback),
        _listed(
            "In doubt. These may exist, and are no longer tracked; if one does, remove it:",
            [_doubt(record) for record in report.doubts],
        ),
        _listed("Still exists:", [_existing(record) for record in report.existing]),
        "\n".join(ending),
    ]
    return RenderedReport(_summary(report.failures[0]), result, "\n\n".join(filter(None, sections)))


def _was_only_cancelled(report: Report) -> bool:
    return all(failure.was_cancelled for failure in report.failures)


def _failure(failure: FailedJob) -> str:
    if failure.was_cancelled:
        return _summary(failure)  # where the run happened to be is no fault of anyone's
    return f"{_summary(failure)}\n\n{traceback_of(failure.error)}".rstrip()


def _summary(failure: FailedJob) -> str:
    what = f"Could not {failure.action} {failure.key}" if failure.key else f"{failure.action.capitalize()} failed"
    return one_line(f"{what}: {headline(failure.error)}", 1000)


def _doubt(record: Record) -> str:
    return f"{record.key}: look for {describe(step_of(record))}, sent with the idempotency key {record.idempotency_key}"


def _existing(record: Record) -> str:
    step = step_of(record)
    label = record.key if record.is_certain else f"{record.key} ({STATES[record.state]})"
    if record.role is Role.OPENING:
        label += " (temporary)"
    name = describe(step) if step.identity else type(step).__name__
    if record.result is None:
        return f"{label}: {name}"
    return f"{label}: {name} = {canonical(without_secrets(record.result, result_shape(type(step))))}"


def _where_the_fix_belongs(report: Report) -> str:
    diagnosis = report.diagnosis
    text = f"The fix belongs in the {diagnosis.cause}. {diagnosis.evidence}"
    if diagnosis.cause == "state":
        remedy = diagnosis.next
        if report.urn and (forget := [way for way in report.ways_out if way.command == "forget"]):
            remedy = _LETTING_GO.sub(lambda _: command(forget[0], report.urn), remedy)
        text += " " + remedy.replace("<urn>", shlex.quote(one_line(report.urn, 1000)) if report.urn else "URN")
    return text


def _next_step(report: Report) -> str:
    command = {"refresh": "refresh", "delete": "destroy", "import": "import"}.get(report.operation, "up")
    if _was_only_cancelled(report) and not report.only_in_journal:
        return "run the same command again when you are ready."
    if report.standing is Standing.NOT_DELETED:
        text = "fix the cause, then run the same command again."
    elif report.only_in_journal:
        text = (
            "Pulumi could not save this resource, so `pulumi destroy` does not know of it. Fix the cause, then run "
            f"`pulumi up` to finish the job or `pulumi-saga journal undo {report.only_in_journal}` to remove it all."
        )
    elif report.standing is Standing.ROLLBACK_UNFINISHED:
        text = "fix what stopped it, then run `pulumi up` to finish the job or `pulumi destroy` to remove it all."
    else:
        text = f"fix the cause, then run `pulumi {command}` again."
    if report.credentials_may_be_stale:
        text += (
            f" Pulumi runs {command} with the config and arguments of the last `up`, so a credential that was rotated "
            f"since is stale here. `pulumi {command} --run-program` uses the current config."
        )
    return text


def _listed(title: str, lines: list[str]) -> str:
    if not lines:
        return ""
    shown = [one_line(line) for line in lines[:MOST_LINES]]
    if len(lines) > MOST_LINES:
        shown.append(f"... and {len(lines) - MOST_LINES:,} more")
    return f"{title}\n" + textwrap.indent("\n".join(shown), "  ")
