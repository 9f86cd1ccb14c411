"""Create, update and delete are one algorithm: bring the ledger to the steps that are declared. Refresh only reads."""

import contextlib
from collections.abc import Callable, Iterator
from functools import partial

from pulumi_saga._errors import Abandoned, ProgramError
from pulumi_saga._ledger.ledger import Ledger
from pulumi_saga._ledger.record import Role, State
from pulumi_saga._ledger.steps import abilities_of_record
from pulumi_saga._model.saga import Saga
from pulumi_saga._runner.calls import Caller
from pulumi_saga._runner.declarations import THREADS_WARNING, Progress, ResourceOptions
from pulumi_saga._runner.forward import SagaRun
from pulumi_saga._runner.jobs import Job, Stop, run_in_order
from pulumi_saga._runner.outcome import FailedJob, Outcome, Reversal
from pulumi_saga._runner.plan import claimed_by, temporaries_of
from pulumi_saga._runner.recovery import Recovery
from pulumi_saga._runner.refresh import Refresh
from pulumi_saga._runner.rollback import Rollback
from pulumi_saga._runner.temporaries import Temporaries
from pulumi_saga._runner.transitions import Transitions

_HALF_MADE = (State.CREATING, State.OPEN_DRAFT)
MOST_WARNINGS = 30


def reconcile(ledger: Ledger, caller: Caller, steps: Callable[[Saga], object], options: ResourceOptions) -> Outcome:
    """Run the steps, commit and clean up; or, after a failure, roll back to the last commit."""
    outcome = Outcome()
    transitions = Transitions(ledger, caller, outcome)
    temporaries, recovery = Temporaries(transitions), Recovery(transitions)
    progress = Progress(options, ledger)
    run: SagaRun | None = None

    def declared() -> set[str]:
        claimed = run.claimed_ids() if run else set()
        return claimed | claimed_by(ledger, steps, options)

    with temporaries.always_undone():
        with _failure_kept_in(outcome):
            temporaries.undo_leftovers(lambda: temporaries_of(ledger, steps, options))
            recovery.at_start()
            transitions.lookups.learn_locators(ledger)
            run = SagaRun(transitions, progress, temporaries, recovery)
            steps(Saga(run))
            if (progress.in_draft or progress.temporaries) and not outcome.failures:
                block = "a draft's block" if progress.in_draft else "a temporary step's block"
                raise ProgramError(
                    f"`steps` caught an exception that left {block}, so the block is unfinished. Let it pass "
                    "out of `steps`."
                )
            if not outcome.failures:
                recovery.the_rest()
            _finish(run, transitions)
        if progress.used_threads:
            progress.warn(THREADS_WARNING)
        for warning in list(progress.warnings)[-MOST_WARNINGS:]:
            caller.log("warn", warning)

        if outcome.failures:
            caller.clock.restart_for_rollback()
            temporaries.rollback_begins()
            with _failure_kept_in(outcome):
                if outcome.committed:
                    _verify_half_made(transitions)
                else:
                    Rollback(transitions).run(declared)
    return outcome


def _finish(run: SagaRun, transitions: Transitions) -> None:
    departure = run.decide_cleanup()
    if given_back := {record.id for record in departure.records if record.adoption_pending}:
        Rollback(transitions).restore_only(given_back)
        departure = run.decide_cleanup()
    run.commit()
    run.clean_up(departure)


def delete(ledger: Ledger, caller: Caller, *, roll_back_first: bool = False) -> Outcome:
    outcome = Outcome()
    transitions = Transitions(ledger, caller, outcome)
    temporaries = Temporaries(transitions)
    with temporaries.always_undone(), _failure_kept_in(outcome, "delete"):
        temporaries.undo_leftovers()
        if caller.host.stack.has_others(ledger):
            transitions.lookups.learn_locators(ledger)
        if roll_back_first:
            Rollback(transitions).run()
            caller.rolling_back = False
            for done in outcome.rollback:
                if done.how in (Reversal.STILL_HELD, Reversal.MAY_BE_HELD):
                    caller.log("warn", f"{done.key} is not deleted, since {done.detail} may hold the same object.")
        progress = Progress(ResourceOptions(is_deleted=True), ledger)
        if ledger.log:
            # A protected step stops it before anything is restored.
            SagaRun(transitions, progress, temporaries).decide_cleanup()
            _settle_unfinished_run(transitions)
        run = SagaRun(transitions, progress, temporaries)
        departure = run.decide_cleanup()
        run.commit()
        run.clean_up(departure)
    return outcome


def _settle_unfinished_run(transitions: Transitions) -> None:
    """Before a delete. That run's options never counted, and what outlives the delete must be left as it was."""
    ledger = transitions.ledger
    uncommitted = ledger.uncommitted()
    staying = {record.id for record in ledger.ordered() if record.adoption_pending}
    for entry in ledger.log.values():
        if entry.before and entry.id not in uncommitted and (entry.before.retain or entry.before.protect):
            staying.add(entry.id)
    Rollback(transitions).restore_only(staying)
    for record in ledger.ordered():
        if record.id in uncommitted and (record.retain or record.protect):
            ledger.put(record._replace(retain=False, protect=False))


def refresh(ledger: Ledger, caller: Caller, *, is_interrupted: bool) -> Outcome:
    """Bring the ledger to what the remote holds. Records that are not certain are left for the next run to verify.

    The journal's entry of an interrupted run cannot take this ledger's temporary objects, so then none is made.
    """
    outcome = Outcome()
    transitions = Transitions(ledger, caller, outcome)
    temporaries = Temporaries(transitions)
    is_settled = not (is_interrupted or ledger.unfinished)
    reading = Refresh(ledger, caller, transitions.lookups, prunes=is_settled)
    records = [record for record in ledger.ordered() if record.is_certain and record.role is not Role.OPENING]
    if not is_settled and any(abilities_of_record(record).is_listing for record in records):
        caller.log("info", "The last run did not finish, so nothing new is listed for pruning until after an `up`.")
    if is_interrupted and any(record.needs for record in records):
        caller.log("info", "The last run did not finish, so the steps inside a temporary step are not read.")
        records = [record for record in records if not record.needs]

    with contextlib.nullcontext() if is_interrupted else temporaries.always_undone(), _failure_kept_in(outcome):
        if not is_interrupted:
            temporaries.undo_leftovers()
        run_in_order(outcome, reading.reads(records), caller.temporaries)
        transitions.lookups.learn_locators(ledger)
        run_in_order(outcome, reading.listings(records), caller.temporaries)
    return outcome


def undo_temporaries(ledger: Ledger, caller: Caller) -> Outcome:
    outcome = Outcome()
    with Temporaries(Transitions(ledger, caller, outcome)).always_undone():
        return outcome


def distrust_after_crash(ledger: Ledger) -> None:
    """Anything may have happened since, including a clean-up by hand."""
    ledger.unfinished = True
    for record in ledger.ordered():
        ledger.distrust(record.id)


def _verify_half_made(transitions: Transitions) -> None:
    records = [record for record in transitions.ledger.ordered() if record.state in _HALF_MADE]
    steps = [record for record in records if record.role is Role.STEP]
    jobs = [Job("check", record, partial(transitions.verify, record.id)) for record in steps]
    run_in_order(transitions.outcome, jobs, transitions.caller.temporaries)


@contextlib.contextmanager
def _failure_kept_in(outcome: Outcome, action: str = "steps") -> Iterator[None]:
    try:
        yield
    except Abandoned:
        raise
    except Stop:
        pass
    except BaseException as error:
        outcome.failures.append(FailedJob(action, None, error))
