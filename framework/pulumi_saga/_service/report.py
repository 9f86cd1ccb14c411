"""What a user reads: the report of a failure, the plan of a preview, the drift that a refresh found."""

import re
import textwrap
from typing import NamedTuple

from pulumi_saga._codec.secrets import one_line
from pulumi_saga._codec.values import canonical
from pulumi_saga._ledger.ledger import Ledger, Record
from pulumi_saga._model.step import Probe
from pulumi_saga._runner.outcome import Failure, Outcome
from pulumi_saga._runner.plan import Plan
from pulumi_saga._runner.remote import describe
from pulumi_saga._runner.stored import differing, same, step_of
from pulumi_saga._service.tracebacks import chain_of, headline, traceback_of

MOST_LINES = 30

_AUTH = r"(?i)\b40[13]\b|unauthori[sz]ed|forbidden|AccessDenied|ClientTokenId|ExpiredToken|authentication"
_OLD_CONFIG = (
    "Pulumi runs {0} with the config and arguments of the last `up`, so a credential that was rotated since is "
    "stale here. `pulumi {0} --run-program` uses the current config."
)


class Report(NamedTuple):
    """Redacted throughout. `pulumi-saga explain` parses the text, which is all that Pulumi's events keep of it."""

    summary: str
    """One line: what failed, and why."""
    result: str
    """One line: how things stand."""
    text: str


def failure_report(
    operation: str, outcome: Outcome, ledger: Ledger | None = None, *, changed: bool = False, new_results: bool = False
) -> Report:
    """`changed` says whether the remote is different from before the run."""
    from pulumi_saga._service.diagnosis import diagnose  # a good run need not build its table

    first = outcome.failures[0]
    stuck = bool(ledger and ledger.log)
    chain = "\n".join(map(headline, chain_of(first.error)))
    diagnosis = diagnose(chain, existing=first.action in ("update", "delete", "recreate"))
    result, next_step = _standing(operation, outcome, stuck=stuck, changed=changed)
    if new_results:
        result += (
            " Restoring gave steps new results, so the next preview shows an update even if you put the program back."
        )
    if operation in ("refresh", "delete") and re.search(_AUTH, chain):
        next_step += " " + _OLD_CONFIG.format("destroy" if operation == "delete" else operation)
    failed = [failure.key for failure in outcome.failures if failure.action == "roll back"]
    rollback = [*outcome.rollback, *(f"{key}: FAILED" for key in failed)]
    rollback += _not_rolled_back(ledger, failed) if ledger else []
    left = existing(ledger) if ledger and changed else []
    doubts = [f"{record.key}: look for {describe(step_of(record))}{_mark(record)}" for record in outcome.doubts]
    place = f"The fix belongs in the {diagnosis.cause}. {diagnosis.evidence}"
    if diagnosis.cause == "state":
        place += " " + diagnosis.next.replace("<urn>", "URN")
    sections = [
        *(f"{_summary(failure)}\n\n{traceback_of(failure.error)}".rstrip() for failure in outcome.failures),
        _listed("Rollback:", rollback),
        _listed("In doubt. These may exist, and are no longer tracked; if one does, remove or adopt it:", doubts),
        _listed("Still exists:", left),
        "\n".join([result, *[place] * (diagnosis.cause != "unknown"), f"Next: {next_step}"]),
    ]
    return Report(_summary(first), result, "\n\n".join(filter(None, sections)))


def _not_rolled_back(ledger: Ledger, failed: list[str | None]) -> list[str]:
    first: dict[str, Record | None] = {}
    for change in ledger.log.values():
        first.setdefault(change.id, change.before)
    lines = []
    for id, before in reversed(first.items()):
        record = ledger.records.get(id)
        if record and (record.key in failed or isinstance(step_of(record), Probe)):
            continue
        if record and before:
            if names := differing(before, record):
                lines.append(f"{record.key}: not restored ({names})")
        elif record or before:
            lines.append(f"{record.key}: not undone" if record else f"{before and before.key}: not made again")
    return lines


def existing(ledger: Ledger) -> list[str]:
    return [_existing(record) for record in ledger.ordered() if not isinstance(step_of(record), Probe)]


def plan_text(plan: Plan) -> str:
    notes = []
    if any(line.startswith("?") for line in plan.lines):
        notes.append("? may change: it depends on a value that is not known until `up`")
    if not plan.complete:
        notes.append("Later steps depend on a value that is not known until `up`.")
    return "\n".join(filter(None, [_listed("Steps:", plan.lines), *notes]))


def drift_text(before: list[Record], after: list[Record]) -> str:
    return _listed("Drift:", _drift(before, after))


def _drift(before: list[Record], after: list[Record]) -> list[str]:
    now, lines = {record.id: record for record in after}, []
    for old in before:
        if (new := now.get(old.id)) is None:
            lines.append(f"- {old.key} (gone)")
            continue
        names = differing(old, new)
        if names or not same(old.result, new.result):
            lines.append(f"~ {old.key} ({names or 'result'})")
        lines += _drift(list(old.children), list(new.children))
    return lines


def _standing(operation: str, outcome: Outcome, *, stuck: bool, changed: bool) -> tuple[str, str]:
    if operation == "delete":
        return "The resource is not deleted yet.", "fix the cause, then run the same command again."
    if stuck:
        return (
            "The rollback is unfinished. What exists is recorded.",
            "fix what stopped it, then run `pulumi up` to finish the job or `pulumi destroy` to remove it all.",
        )
    again = f"fix the cause, then run `pulumi {'refresh' if operation == 'refresh' else 'up'}` again."
    if changed and outcome.committed:
        return "The changes were committed, so they stay. The progress is recorded.", again
    if changed:
        return "This run is rolled back, but an earlier one left changes. What exists is recorded.", again
    if outcome.doubts:
        return "Rolled back, except for what is in doubt.", again
    if outcome.rollback:
        empty = operation == "create" and not any("given back" in line for line in outcome.rollback)
        return f"Rolled back: {'nothing is left' if empty else 'everything is as it was'}.", again
    return "Nothing was changed.", again


def _summary(failure: Failure) -> str:
    what = f"Could not {failure.action} {failure.key}" if failure.key else f"{failure.action.capitalize()} failed"
    return one_line(f"{what}: {headline(failure.error)}", 1000)


def _existing(record: Record) -> str:
    result = "" if record.result is None else f" = {canonical(record.result)}"
    unsure = {None: "", "doing": " (may exist)", "undoing": " (may be gone)"}.get(record.mark, " (to be checked)")
    step = step_of(record)
    return f"{record.key}{unsure}: {describe(step) if step.identity else type(step).__name__}{result}"


def _mark(record: Record) -> str:
    return f", sent with the idempotency key {record.token or record.id}"


def _listed(title: str, lines: list[str]) -> str:
    shown = [one_line(line) for line in lines[:MOST_LINES]]
    if len(lines) > MOST_LINES:
        shown.append(f"... and {len(lines) - MOST_LINES:,} more")
    return f"{title}\n" + textwrap.indent("\n".join(shown), "  ") if lines else ""
