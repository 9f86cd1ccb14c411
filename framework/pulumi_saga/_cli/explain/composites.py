"""What only a composite leaves behind: its failure report, and the journal entry of a run that was cut short."""

import re
from datetime import datetime
from pathlib import Path
from typing import cast

from pulumi_saga._causes import Diagnosis, Place
from pulumi_saga._cli.explain import backend
from pulumi_saga._cli.explain.answer import Failure
from pulumi_saga._cli.explain.records import Urn, plain
from pulumi_saga._cli.explain.types import packages_here
from pulumi_saga._cli.exported import deployment_in, has_form_of_plugin_type
from pulumi_saga._cli.providers import Providers
from pulumi_saga._codec.secrets import one_line
from pulumi_saga._dynamic.stored_state import exported_state
from pulumi_saga._errors import SagaError
from pulumi_saga._journal.entry import About, Entry, Name
from pulumi_saga._ledger.ledger import Ledger
from pulumi_saga._ledger.record import State
from pulumi_saga._model.context import Settings
from pulumi_saga._service.diagnosis import UNKNOWN, diagnose, diagnose_class, for_a_step
from pulumi_saga._service.next_steps import LOOK_FOR_DOUBTS
from pulumi_saga._service.pulumi_command import stack_settings
from pulumi_saga._service.secrecy import learn_from_ledger
from pulumi_saga._service.stack_entries import StackPlace

# The parts of the text that `_service.render.report_text` writes. Events hold nothing else of it.
_SUMMARY = re.compile(
    r"^(?:Could not (?P<action>roll back|wait for|\w+) (?P<step>.+?)|[A-Z]\w+ failed): (?P<error>[^\W\d]\w*)(?::|$)",
    re.MULTILINE,
)
_LIST = re.compile(r"\n\n(Rollback|In doubt\..*|Still exists):((?:\n  .*)+)")
_CAUSE = r"(?:The fix belongs in the (?P<cause>program|state|environment)\.|What is in the way:) (?P<evidence>.+)"
_NEXT = r"Next: (?P<next>.+(?:\n {6}\S.*)*)"
_ENDING = re.compile(rf"\n\n(?P<result>.+)\n(?:{_CAUSE}\n)?{_NEXT}$", re.MULTILINE)
_VERDICT = re.compile(rf"{_CAUSE}(?:\n{_NEXT})?")
_STATES = {
    State.EXISTS: "done",
    State.CREATING: "under way, so it may exist",
    State.DELETING: "being removed, so it may be gone",
}


def begins_report(line: str) -> bool:
    return _SUMMARY.match(line) is not None


def begins_verdict(line: str) -> bool:
    """The last lines of a report, which may be all that the tail of a log has."""
    return _VERDICT.match(line) is not None


def verdict_in(text: str) -> Diagnosis | None:
    if verdict := _VERDICT.match(text):
        next_step = " ".join(_sentences(verdict["next"] or "Read the whole report."))
        return Diagnosis(cast(Place, verdict["cause"] or "state"), verdict["evidence"], next_step)
    return None


def reported(urn: str | None, text: str) -> Failure | None:
    """The failure that a composite's report describes, or None for any other text."""
    first = _SUMMARY.search(text)
    endings = list(_ENDING.finditer(text))
    if not first or not endings:
        return None
    ending = endings[-1]
    body = text[: ending.start()]
    lists = {}
    for title, lines in _LIST.findall(body):
        lists[title.partition(".")[0]] = lines.split("\n  ")[1:]
    message = _LIST.sub("", body)

    found = diagnose(first_failure(message), existing=first["action"] in ("update", "delete"))
    cause, evidence = found.cause, found.evidence
    remedy = "" if found == UNKNOWN else for_a_step(found.next)
    stated = _stated_cause(ending, first["error"])
    if stated.cause not in ("unknown", cause):  # the runner had the exceptions themselves
        cause, evidence, remedy = stated.cause, stated.evidence, ""
    if stated.cause == "state" and not ending["cause"]:
        remedy = ""  # "Next" has it. Older reports, which name the state, do not.
    next_step = " ".join(line for line in _sentences(ending["next"]) if line != LOOK_FOR_DOUBTS)
    next_step = next_step.replace("state forget URN ", "state forget <urn> ")
    if next_step == remedy:
        remedy = ""
    says_only_to_rerun = re.fullmatch(r"Fix the cause, then run `pulumi \w+` again\.", next_step)
    if not remedy or not says_only_to_rerun:
        remedy = f"{_without_command(remedy)} {next_step}".strip()
    if "In doubt" in lists:
        remedy = f"{LOOK_FOR_DOUBTS} {remedy}"
    parts = Urn.parse(urn or "")
    return Failure(
        urn,
        parts.type or None,
        message,
        cause,
        evidence,
        remedy,
        step=first["step"],
        outcome=ending["result"],
        rollback=lists.get("Rollback", []),
        left=[
            *(f"in doubt, and no longer tracked: {line}" for line in lists.get("In doubt", [])),
            *lists.get("Still exists", []),
        ],
        name=parts.name or None,
    )


def _stated_cause(ending: re.Match[str], error: str) -> Diagnosis:
    """A report has no line for the cause when the name of the error says it."""
    if ending["evidence"]:
        return Diagnosis(cast(Place, ending["cause"] or "state"), ending["evidence"], "")
    return diagnose_class(error) or UNKNOWN


def _sentences(next_steps: str) -> list[str]:
    return [line[:1].upper() + line[1:] for line in map(str.strip, next_steps.split("\n"))]


def first_failure(message: str) -> str:
    """Of a report's failures. Later ones, such as an undo's, follow from it."""
    starts = [summary.start() for summary in _SUMMARY.finditer(message)]
    return message[: starts[1]] if len(starts) > 1 else message


def _without_command(remedy: str) -> str:
    return re.sub(r"(?:, then|\. Then) (?:run )?`pulumi up`(?: again)?\.$", ".", remedy)


def resume(op: str) -> str:
    """What to do about a composite that was interrupted."""
    again = "the same command again" if op == "delete" else "`pulumi up`"
    text = f"Run `pulumi-saga recover`, then {again}: it carries on from the journal."
    if op.startswith("create"):
        text += " To remove what it made instead, run `pulumi-saga recover --undo`."
    return text


class StackJournal:
    """One stack's part of the journal. Trouble with it becomes a note, since the rest of the answer still holds."""

    def __init__(self, stack: backend.StackName, notes: list[str], types: list[str]) -> None:
        """`types` are those of the resources in question."""
        self._entries: list[Entry] = []
        settings: Settings = dict[str, str]().get
        try:
            settings = stack_settings(str(stack))
        except SagaError as error:
            notes.append(f"The stack's config could not be read, so `saga:journal` was not followed. {error}")
        providers = _providers(stack, settings, notes, types)
        try:
            journals = providers.journals()
            names = journals.names()
        except SagaError as error:
            notes.append(f"The journal could not be read: {one_line(str(error))}")
            return
        place = StackPlace(Path.cwd(), stack.org or "organization", stack.project, stack.name, providers.ids)
        backends, unreadable = place.backends(), 0
        for name in names:
            try:
                entry = journals.entry(name)
            except SagaError:
                unreadable += 1
                continue
            if entry.about and entry.about.backend in backends:
                urn = Urn.parse(entry.about.urn)
                if urn.stack == stack.name and stack.project in ("", urn.project):
                    self._entries.append(entry)
        if unreadable:
            notes.append(f"Journal entries that could not be opened, perhaps of other stacks: {unreadable}.")

    def reports(self, since: datetime | None) -> list[Failure]:
        found = []
        for about, entry in self._since(since):
            if entry.report and (failure := reported(plain(about.urn), plain(entry.report["text"]))):
                failure.op = about.operation
                found.append(failure)
        return found

    def unfinished(self, since: datetime | None) -> list[Failure]:
        found = []
        for about, entry in self._since(since):
            if entry.ledger and not entry.replied:
                found.append(_unfinished(about, entry.name, entry.ledger))
        return found

    def _since(self, since: datetime | None) -> list[tuple[About, Entry]]:
        entries = [(entry.about, entry) for entry in self._entries if entry.about]
        if since is None:
            return entries
        return [(about, entry) for about, entry in entries if datetime.fromisoformat(about.started) >= since]


def _providers(stack: backend.StackName, settings: Settings, notes: list[str], types: list[str]) -> Providers:
    """Only a plugin's providers name journals of their own, so for other stacks the state's secrets stay closed."""
    packages, state = packages_here(), "{}"
    if packages or any(map(has_form_of_plugin_type, types)):
        try:
            state = exported_state(Path.cwd(), str(stack))
        except SagaError as error:
            notes.append(f"The stack's state could not be read, so its providers' journals were left out. {error}")
    return Providers(packages, settings, deployment_in(state))


def _unfinished(about: About, name: Name, ledger: Ledger) -> Failure:
    urn = plain(about.urn)
    learn_from_ledger(ledger, dict[str, str]().get)
    records = ledger.ordered()
    return Failure(
        urn,
        Urn.parse(urn).type,
        f"The {about.operation} began, and its end was never recorded.",
        "state",
        f"The journal holds work that the state does not show: `pulumi-saga journal show {name}`.",
        resume(about.operation),
        op=about.operation,
        step=next((one_line(record.key) for record in records if not record.is_certain), None),
        outcome="It stopped part-way.",
        # Keys only: which fields are secret is known to the steps' classes, and those are not imported here.
        left=[f"{one_line(record.key)}: {_STATES.get(record.state, 'to be checked')}" for record in records],
        name=Urn.parse(urn).name,
    )
