"""The words of a report. Every line is redacted.

Pulumi's events keep only this text of a report, so `pulumi-saga explain` reads it back. Read
tests/formats/reports.txt to see them all.
"""

import textwrap
from typing import NamedTuple

from pulumi_saga._codec.secret_parts import without_secrets
from pulumi_saga._codec.secrets import one_line
from pulumi_saga._codec.values import canonical
from pulumi_saga._ledger.record import Record, Role, State
from pulumi_saga._ledger.steps import describe, result_shape, step_of
from pulumi_saga._runner.outcome import FailedJob, Reversal
from pulumi_saga._service.next_steps import next_steps
from pulumi_saga._service.report import Report, Standing
from pulumi_saga._service.tracebacks import headline, traceback_of

MOST_LINES = 30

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
    Reversal.GIVEN_BACK: "given back to its owner, not deleted",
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
    Standing.MADE_AGAIN: "Rolled back, but an object was deleted and made again: the original is gone, with its data.",
    Standing.RESENT: "Rolled back, except for what was sent again.",
    Standing.SOME_KEPT: "Rolled back, except for what another step may hold.",
    Standing.IN_DOUBT: "Rolled back, except for what is in doubt.",
    Standing.BACK_AT_LAST_COMMIT: "This run is rolled back. Whatever earlier runs committed stays.",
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
    result = _result(report)
    ending = [result]
    if report.diagnosis_is_news and not report.was_only_cancelled:
        ending.append(_cause(report))
    first, *others = next_steps(report)
    ending += [f"Next: {first[0].lower()}{first[1:]}", *(f"      {line}" for line in others)]

    rollback = [f"{done.key}: {_REVERSALS[done.how].format(done.detail)}" for done in report.rollback]
    sections = list(map(_failure, report.failures))
    sections += [
        _listed("Rollback:", rollback),
        _listed("In doubt. These may exist, and are no longer tracked:", list(map(_doubt, report.doubts))),
        _listed("Still exists:", [_existing(record) for record in report.existing]),
        "\n".join(ending),
    ]
    return RenderedReport(_summary(report.failures[0]), result, "\n\n".join(filter(None, sections)))


def _result(report: Report) -> str:
    result = _STANDINGS[report.standing]
    if report.original_is_gone:
        # "Nothing is left" and "Nothing was changed" would sound like good news.
        if report.standing in (Standing.NOTHING_LEFT, Standing.NOTHING_CHANGED):
            result = "The new one was not created, so neither exists."
        result = f"Pulumi deleted the old resource to replace it, so the original is gone. {result}"
    if report.new_results:
        result += " Some ids or versions are new, so the next preview shows an update even if you put the program back."
    return result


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


def _cause(report: Report) -> str:
    place, evidence, _ = report.diagnosis
    if place == "state":
        return f"What is in the way: {evidence}"  # to name the state would invite editing it by hand
    return f"The fix belongs in the {place}. {evidence}"


def _listed(title: str, lines: list[str]) -> str:
    if not lines:
        return ""
    shown = [one_line(line) for line in lines[:MOST_LINES]]
    if len(lines) > MOST_LINES:
        shown.append(f"... and {len(lines) - MOST_LINES:,} more")
    return f"{title}\n" + textwrap.indent("\n".join(shown), "  ")
