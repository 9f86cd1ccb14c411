"""The end of a report: what to do next and then, in case that cannot work, the ways out."""

import re
import shlex

from pulumi_saga._causes import OUTCOME_UNKNOWN
from pulumi_saga._codec.secrets import one_line
from pulumi_saga._runner.outcome import Reversal
from pulumi_saga._service.report import Report, Standing
from pulumi_saga._service.ways_out import command, sentence

LOOK_FOR_DOUBTS = "Look for what is in doubt, and remove it if it exists."

_COMMANDS = {"refresh": "refresh", "delete": "destroy", "import": "import"}

# How a remedy says to let go of an object. A report knows the very step.
_LETTING_GO = re.compile(r"pulumi state delete <urn>|pulumi-saga state forget <urn> KEY")


def next_steps(report: Report) -> list[str]:
    """A line for each, in the order in which to do them."""
    lines = []
    if report.doubts:
        lines.append(LOOK_FOR_DOUBTS)
    if any(done.how is Reversal.MADE_AGAIN for done in report.rollback):
        lines.append("Restore the data of what was made again.")
    lines += _fix_and_run_again(report)
    if report.credentials_may_be_stale:
        lines.append(
            f"If a credential was rotated since the last `up`, run `pulumi {_COMMANDS[report.operation]} "
            "--run-program`. Without that flag, Pulumi uses the old config and arguments."
        )
    if report.urn:
        said = " ".join(lines)
        lines += [sentence(way, report.urn) for way in report.ways_out if f"`{command(way, report.urn)}`" not in said]
    return lines


def _fix_and_run_again(report: Report) -> list[str]:
    remedy = _remedy(report)
    if report.only_in_journal:
        return [
            *filter(None, [remedy]),
            "Pulumi could not save this resource, so `pulumi destroy` does not know of it. Fix the cause, then run "
            f"`pulumi up` to finish the job or `pulumi-saga journal undo {report.only_in_journal}` to remove it all.",
        ]
    if report.was_only_cancelled:
        return ["Run the same command again when you are ready."]
    if report.standing is Standing.ROLLBACK_UNFINISHED:
        return [
            *filter(None, [remedy]),
            "Fix what stopped the rollback, then run `pulumi up` to finish the job or `pulumi destroy` to remove "
            "it all.",
        ]

    name = _COMMANDS.get(report.operation, "up")
    again = "the same command again" if report.operation == "delete" else f"`pulumi {name}` again"  # `up` deletes too
    if not remedy:
        return [f"Fix the cause, then run {again}."]
    if name != "up":
        remedy = re.sub(r"`pulumi up`(?! first)", again, remedy)
    says_what_to_run = any(words in remedy for words in (again, "`pulumi up`", "the command again"))
    return [remedy if says_what_to_run else f"{remedy} Then run {again}."]


def _remedy(report: Report) -> str:
    """Only for a cause in the state, where the right command is hard to guess and a wrong one loses objects."""
    if report.diagnosis.cause != "state":
        return ""
    remedy = report.diagnosis.next
    if report.doubts and remedy == OUTCOME_UNKNOWN.remedy:
        return ""
    if report.urn and (forget := [way for way in report.ways_out if way.command == "forget"]):
        remedy = _LETTING_GO.sub(lambda _: command(forget[0], report.urn), remedy)
    return remedy.replace("<urn>", shlex.quote(one_line(report.urn, 1000)) if report.urn else "URN")
