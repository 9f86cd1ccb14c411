"""Adds to a plan the temporary steps that its other lines need."""

from pulumi_saga._ledger.ledger import Ledger
from pulumi_saga._runner.planned import Note, Planned, Verb


def with_temporaries(lines: list[Planned], ledger: Ledger) -> list[Planned]:
    """Each stands before the first line that needs it."""
    lines = [*(Planned(Verb.DELETE, opening, note=Note.LEFT_OPEN) for opening in ledger.openings()), *lines]
    needed = {id for line in lines if line.makes_a_call for id in line.record.needs} & ledger.records.keys()
    if not needed:
        return lines
    changed = {line.record.id: line.old for line in lines if line.record.id in needed}
    joined = []
    for line in lines:
        if line.record.id in changed:
            continue
        for id in line.record.needs if line.makes_a_call else ():
            if id in needed:
                needed.remove(id)
                joined.append(Planned(Verb.TEMPORARY, ledger.records[id], changed.get(id)))
        joined.append(line)
    return joined
