"""Carries out the fates of the records that no step claimed, last first."""

from functools import partial

from pulumi_saga._codec.secrets import one_line
from pulumi_saga._errors import LostError
from pulumi_saga._ledger.departure import Departure
from pulumi_saga._ledger.disposal import Fate
from pulumi_saga._ledger.links import reordered
from pulumi_saga._ledger.record import Record
from pulumi_saga._ledger.steps import describe, step_of
from pulumi_saga._runner.guards import doubts_about
from pulumi_saga._runner.jobs import Job, run_in_order
from pulumi_saga._runner.transitions import Transitions


def clean_up(transitions: Transitions, departure: Departure) -> None:
    ledger, outcome = transitions.ledger, transitions.outcome
    for warning in doubts_about(departure, ledger):
        transitions.caller.log("warn", warning)
    jobs, retained = [], []
    for record in reversed(departure.records):
        fate = departure.fates[record.id]
        if fate is Fate.RETAINED:
            retained.append(record)
        elif not fate.follows_parent:
            jobs.append((record.id, Job("delete", record, partial(transitions.dispose, record, fate))))
    temporaries = transitions.caller.temporaries
    run_in_order(outcome, reordered(jobs, departure.postponed), temporaries, try_all_siblings=True)
    if retained:
        # They are forgotten last, since only its record keeps a temporary step from undoing the same object.
        temporaries.undo_all_but(())
        for record in retained:
            transitions.dispose(record, Fate.RETAINED)

    if Fate.DELETED in departure.fates.values():
        # What was adopted or written blind may have been one of those objects, in a way that nothing showed.
        recent = [record for record in ledger.ordered() if record.id in ledger.recent]
        checks = [Job("keep", record, partial(_require_still_there, transitions, record)) for record in recent]
        run_in_order(outcome, checks, temporaries, try_all_siblings=True)


def _require_still_there(transitions: Transitions, record: Record) -> None:
    if record.id in transitions.ledger.records and transitions.lookups.is_there(record) is False:
        transitions.ledger.drop(record)
        name = one_line(describe(step_of(record)), 200)
        raise LostError(f"{name} is gone. This run deleted an object that either contained it or was the same object.")
