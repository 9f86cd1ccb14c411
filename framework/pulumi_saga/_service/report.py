"""What a failed run did and what a refresh found, as data. `render` has the words for it."""

import enum
from typing import NamedTuple

from pulumi_saga._causes import Diagnosis, WayOut
from pulumi_saga._codec.values import same
from pulumi_saga._ledger.ledger import Ledger
from pulumi_saga._ledger.record import Record, Role
from pulumi_saga._ledger.steps import abilities_of_record, differing_fields, result_of
from pulumi_saga._runner.outcome import FailedJob, Outcome, Reversal, RolledBack
from pulumi_saga._service.ways_out import ways_out_of


class Effect(enum.Enum):
    """How the remote differs from the last finished run."""

    NONE = enum.auto()
    NEW_RESULTS = enum.auto()
    """It is restored, but that gave steps new results, such as a version id."""
    CHANGES_LEFT = enum.auto()


class Standing(enum.Enum):
    """How things stand after a failure."""

    NOTHING_CHANGED = enum.auto()
    NOTHING_LEFT = enum.auto()
    AS_IT_WAS = enum.auto()
    MADE_AGAIN = enum.auto()
    RESENT = enum.auto()
    SOME_KEPT = enum.auto()
    IN_DOUBT = enum.auto()
    BACK_AT_LAST_COMMIT = enum.auto()
    """The ledger does not say whether that commit is the last good run's, or that of a run that then failed."""
    LEFT_OPEN = enum.auto()
    COMMITTED = enum.auto()
    ROLLBACK_UNFINISHED = enum.auto()
    NOT_DELETED = enum.auto()


class Report(NamedTuple):
    operation: str
    failures: list[FailedJob]
    """The first is the cause. Later ones are its siblings', or the rollback's."""
    rollback: list[RolledBack]
    doubts: list[Record]
    existing: list[Record]
    standing: Standing
    new_results: bool
    diagnosis: Diagnosis
    diagnosis_is_news: bool
    """False if it is unknown, or only spells out the name of the error."""
    credentials_may_be_stale: bool
    ways_out: list[WayOut]
    urn: str = ""
    """Empty unless the resource is in state, which the ways out need."""
    original_is_gone: bool = False
    """It was the create of a replacement that deletes first."""
    only_in_journal: str = ""
    """The entry of a create whose state Pulumi could not be given."""

    @property
    def was_only_cancelled(self) -> bool:
        return all(failure.was_cancelled for failure in self.failures)


class Drift(NamedTuple):
    old: Record | None
    """`None` for a stray that has turned up."""
    new: Record | None
    """`None` when it is gone."""


def failure_report(
    operation: str, outcome: Outcome, ledger: Ledger | None = None, effect: Effect = Effect.NONE, *, urn: str = ""
) -> Report:
    # A good run need not load these.
    from pulumi_saga._service.diagnosis import diagnose_class, diagnose_error, is_about_credentials

    ledger = ledger or Ledger()
    first = outcome.failures[0]
    failed_keys = [failure.key for failure in outcome.failures if failure.action == "roll back" and failure.key]
    failed = [RolledBack(key, Reversal.FAILED) for key in failed_keys]
    with_parent = [done.key for done in outcome.rollback if done.how is Reversal.GONE_WITH_PARENT]
    existing = []
    if operation == "refresh":
        existing = [record for record in ledger.ordered() if record.role is Role.OPENING]
    elif effect is Effect.CHANGES_LEFT:
        existing = [record for record in ledger.ordered() if not abilities_of_record(record).is_probe]
    diagnosis = diagnose_error(first.error, existing=first.action in ("update", "delete", "recreate"))
    return Report(
        operation,
        outcome.failures,
        rollback=[*outcome.rollback, *failed, *_not_reached(ledger, {*failed_keys, *with_parent})],
        doubts=outcome.doubts,
        existing=existing,
        standing=_standing(operation, outcome, ledger, effect),
        new_results=effect is Effect.NEW_RESULTS,
        diagnosis=diagnosis,
        diagnosis_is_news=diagnosis.cause != "unknown" and diagnosis != diagnose_class(type(first.error).__name__),
        # Pulumi runs these two with the config of the last `up`.
        credentials_may_be_stale=operation in ("refresh", "delete") and is_about_credentials(first.error),
        ways_out=ways_out_of(outcome.failures, ledger, diagnosis),
        urn=urn,
    )


def _standing(operation: str, outcome: Outcome, ledger: Ledger, effect: Effect) -> Standing:
    if operation == "delete":
        return Standing.NOT_DELETED
    if ledger.log:
        return Standing.ROLLBACK_UNFINISHED
    if not outcome.committed and any(record.role is Role.OPENING for record in ledger.ordered()):
        return Standing.LEFT_OPEN
    if effect is Effect.CHANGES_LEFT:
        return Standing.COMMITTED if outcome.committed else Standing.BACK_AT_LAST_COMMIT
    if outcome.doubts:
        return Standing.IN_DOUBT
    if not outcome.rollback:
        return Standing.NOTHING_CHANGED
    reversals = {done.how for done in outcome.rollback}
    if Reversal.MADE_AGAIN in reversals:
        return Standing.MADE_AGAIN
    if Reversal.MAY_BE_HELD in reversals:
        return Standing.SOME_KEPT
    if Reversal.STAYS_RESENT in reversals:
        return Standing.RESENT
    if operation == "create" and Reversal.GIVEN_BACK not in reversals:
        return Standing.NOTHING_LEFT
    return Standing.AS_IT_WAS


def _not_reached(ledger: Ledger, listed_keys: set[str]) -> list[RolledBack]:
    """The changes that a stuck rollback has left in the log."""
    originals: dict[str, Record | None] = {}
    for entry in ledger.log.values():
        originals.setdefault(entry.id, entry.before)
    left = []
    for id, original in reversed(originals.items()):
        record = ledger.records.get(id)
        if record is None:
            if original:
                left.append(RolledBack(original.key, Reversal.NOT_MADE_AGAIN))
        elif record.key in listed_keys or abilities_of_record(record).is_probe:
            continue
        elif original is None:
            left.append(RolledBack(record.key, Reversal.NOT_UNDONE))
        elif fields := differing_fields(original, record):
            left.append(RolledBack(record.key, Reversal.NOT_RESTORED, ", ".join(fields)))
    return left


def drift_between(before: list[Record], after: list[Record]) -> list[Drift]:
    live = {record.id: record for record in after}
    drift = []
    for old in before:
        new = live.get(old.id)
        if new is None:
            if old.role is Role.STEP:
                drift.append(Drift(old, None))
            continue
        # A result that has only gained a field with its default is stored differently, and loads alike.
        has_other_result = not same(old.result, new.result) and result_of(old) != result_of(new)
        if differing_fields(old, new) or has_other_result:
            drift.append(Drift(old, new))
        drift += drift_between(list(old.children), list(new.children))
    known = {record.id for record in before}
    return drift + [Drift(None, new) for new in after if new.id not in known]
