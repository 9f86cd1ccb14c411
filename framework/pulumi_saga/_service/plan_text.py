"""The words of a plan and of a drift."""

import textwrap

from pulumi_saga._codec.names import class_named
from pulumi_saga._codec.secrets import one_line
from pulumi_saga._ledger.record import Record, Role
from pulumi_saga._ledger.steps import abilities_of_record
from pulumi_saga._runner.declarations import THREADS_WARNING
from pulumi_saga._runner.planned import Note, Plan, Planned, Verb
from pulumi_saga._service.changes import field_changes, joined, object_text, result_changes
from pulumi_saga._service.report import Drift

MOST_LINES = 30
LINES_PER_MESSAGE = 1000
LINE_WIDTH = 2000

_SIGNS = {
    Verb.CREATE: "+",
    Verb.ADOPT: "+",
    Verb.UPDATE: "~",
    Verb.RECORD: "=",
    Verb.FORK: "~",
    Verb.REPLACE: "+-",
    Verb.RECREATE: "-+",
    Verb.MAY_CHANGE: "?",
    Verb.PROBE: ">",
    Verb.RENAME: "=",
    Verb.OPTIONS: "=",
    Verb.TEMPORARY: "!",
    Verb.DELETE: "-",
    Verb.FORGET: "-",
}

_SAYS = {
    Verb.ADOPT: "exists, and is adopted",
    Verb.RECORD: "no call",
    Verb.FORK: "new draft",
    Verb.RENAME: "no call",
    Verb.OPTIONS: "no call",
    Verb.TEMPORARY: "temporary: made for the steps that need it, then undone",
    Verb.FORGET: "forgotten, not deleted",
}

_NOTES = {
    Note.MAY_ADOPT: "adopted and overwritten, if it exists",
    Note.NOT_READ: "unless it is an object that this resource already has",
    Note.CLASHES: "it exists and this resource did not make it, so `up` will stop here",
    Note.UNFINISHED: "an earlier run did not finish it, so it is checked first",
    Note.MAY_BE_REPLACED: "may be replaced",
    Note.WITH_PARENT: "the old object goes with {}",
    Note.MOVED: "moves to the new remote",
    Note.HELD: "{} may hold the same object",
    Note.UNLESS_HELD: "unless {} turns out to hold the same object",
    Note.EXPIRED: "due for renewal since {}",
    Note.PRUNED: "not declared, so it is pruned",
    Note.NO_LONGER_PRUNED: "the listing that found it has changed, or a new step may be this object",
    Note.LEFT_OPEN: "an earlier run left this temporary object",
}


def plan_messages(plan: Plan, title: str = "Steps:") -> list[str]:
    """Whatever is deleted or forgotten comes first, and is never cut."""
    deletions = [step for step in plan.steps if step.may_delete]
    deletions += [step for step in plan.steps if step.verb is Verb.FORGET]
    others = [step for step in plan.steps if not step.may_delete and step.verb is not Verb.FORGET]
    lines = [f"  {_line(step)}" for step in (*deletions, *others[:MOST_LINES])]
    if len(others) > MOST_LINES:
        lines.append(f"  ... and {len(others) - MOST_LINES:,} more")
    if lines:
        lines.insert(0, title)
    if any(step.verb is Verb.MAY_CHANGE and step.note is not Note.UNFINISHED for step in plan.steps):
        lines.append("? may change: it depends on a value that is not known until `up`")
    if plan.cannot_look and any(step.note in (Note.MAY_ADOPT, Note.NOT_READ) for step in plan.steps):
        lines.append(f"What exists could not be read: {one_line(plan.cannot_look)}")
    if not plan.complete:
        lines.append("Later steps depend on a value that is not known until `up`.")
    return ["\n".join(lines[start : start + LINES_PER_MESSAGE]) for start in range(0, len(lines), LINES_PER_MESSAGE)]


def plan_warnings(plan: Plan) -> list[str]:
    retained = [record for record in plan.lost if record.retain]
    hidden_updates = sorted({_class_name(record) for record in plan.update_unused})
    hidden_replacements = sorted({_class_name(record) for record in plan.replace_on_unused})
    lists = {
        "Deleted before being made again, which can lose data": plan.deleted_first,
        "May be deleted before being made again, which can lose data": plan.maybe_deleted_first,
        "These hold data, and are deleted": _holding_data(plan.lost),
        "These hold data, and may be deleted": _holding_data(plan.maybe_lost),
        "These hold data, and the plan ends before it shows whether they stay": _holding_data(plan.not_reached),
        "These are retained, but go with their parent": [_named(record) for record in retained],
        "With delete_first, `update` is used only if replace_on is a tuple of the fields that need a new object": (
            hidden_updates
        ),
        "replace_on has no effect on a step with a name, unless it has delete_first too": hidden_replacements,
        "was= says that these only get another spelling. If the new name is another object, they are left over": [
            _named(record) for record in plan.taken_on_trust
        ],
        "The was= of these names no step that exists, so they are made anew": plan.idle_was if plan.lost else [],
    }
    warnings = [f"{title}: {_few(names)}" for title, names in lists.items() if names]
    warnings += plan.warnings[:MOST_LINES]
    return [*warnings, THREADS_WARNING] if plan.used_threads else warnings


def drift_text(drift: list[Drift]) -> str:
    lines = []
    for old, new in drift[:MOST_LINES]:
        if old is None:
            assert new
            lines.append(f"+ {_named(new)} (not declared, so the next `up` deletes it)")
        elif new is None:
            lines.append(f"- {_named(old)} (gone)")
        else:
            changes = field_changes(old, new) or result_changes(old, new)
            lines.append(f"~ {old.key}: {object_text(old, with_fields=False)} ({joined(changes)})")
    shown = [one_line(line, LINE_WIDTH) for line in lines]
    if len(drift) > MOST_LINES:
        shown.append(f"... and {len(drift) - MOST_LINES:,} more")
    return "Drift:\n" + textwrap.indent("\n".join(shown), "  ")


def _line(step: Planned) -> str:
    new, old = step.record, step.old
    what = object_text(new, with_fields=old is None or old.step != new.step)
    remarks = []
    if old and old.key != new.key and old.role is not Role.STRAY:
        remarks.append(f"was {old.key}")
    if old and step.verb is Verb.REPLACE:
        old_what = object_text(old, with_fields=old.step != new.step)
        what = what if old_what == what else f"{old_what} => {what}"
    elif old and old.step != new.step:
        remarks.append(f"was a {_class_name(old)}")
    if step.verb in _SAYS:
        remarks.append(_SAYS[step.verb])
    if (old or new).redo and step.verb not in (Verb.DELETE, Verb.FORGET):
        remarks.append("as `state redo` asked")
    if step.verb is Verb.DELETE and step.note is Note.WITH_PARENT:
        remarks.append(f"goes with {step.detail}")
    elif step.note in _NOTES:
        remarks.append(_NOTES[step.note].format(step.detail))
    if old and old.step == new.step:
        names = class_named(new.step).identity if step.verb is Verb.REPLACE else ()  # type: ignore[attr-defined]
        remarks += filter(None, [joined([*field_changes(old, new, skip=names), *_option_changes(step.verb, old, new)])])
    line = f"{_SIGNS[step.verb]} {new.key}: {what}"
    return one_line(f"{line} ({'; '.join(remarks)})" if remarks else line, LINE_WIDTH)


def _option_changes(verb: Verb, old: Record, new: Record) -> list[str]:
    if verb not in (Verb.OPTIONS, Verb.UPDATE, Verb.RENAME, Verb.RECORD):
        return []
    options = {"retain": (old.retain, new.retain), "protect": (old.protect, new.protect)}
    return [f"{name}: {before} => {after}" for name, (before, after) in options.items() if before != after]


def _holding_data(records: list[Record]) -> list[str]:
    return [_named(record) for record in records if abilities_of_record(record).holds_data]


def _named(record: Record) -> str:
    return f"{record.key}: {object_text(record)}"


def _class_name(record: Record) -> str:
    return class_named(record.step).__name__


def _few(names: list[str]) -> str:
    shown = [one_line(name) for name in names[:MOST_LINES]]
    if len(names) > MOST_LINES:
        shown.append(f"and {len(names) - MOST_LINES:,} more")
    return ", ".join(shown)
