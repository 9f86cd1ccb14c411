"""Create, update and delete are one algorithm: bring the ledger to the steps that are declared. Refresh only reads."""

import contextlib
from collections.abc import Callable, Iterator
from functools import partial

from pulumi_saga._errors import Abandoned, ProgramError
from pulumi_saga._ledger.ledger import Ledger
from pulumi_saga._ledger.record import Origin, Record, State
from pulumi_saga._model.saga import Saga
from pulumi_saga._runner.calls import Caller
from pulumi_saga._runner.declarations import THREADS_WARNING, Progress, ResourceOptions
from pulumi_saga._runner.forward import SagaRun
from pulumi_saga._runner.jobs import Job, Stop, run_in_order
from pulumi_saga._runner.lookups import Lookups
from pulumi_saga._runner.outcome import FailedJob, Outcome, Reversal
from pulumi_saga._runner.plan import claimed_by
from pulumi_saga._runner.rollback import Rollback
from pulumi_saga._runner.transitions import Transitions

_UNCERTAIN = tuple(state for state in State if state is not State.EXISTS)
_HALF_MADE = (State.CREATING, State.OPEN_DRAFT)


def reconcile(ledger: Ledger, caller: Caller, steps: Callable[[Saga], object], options: ResourceOptions) -> Outcome:
    """Run the steps, commit and clean up; or, after a failure, roll back to the last commit."""
    outcome = Outcome()
    transitions = Transitions(ledger, caller, outcome)
    progress = Progress(options, ledger)
    run = None
    with _failure_kept_in(outcome):
        _check(transitions, transitions.recover, _UNCERTAIN)
        transitions.lookups.learn_locators(ledger)
        run = SagaRun(transitions, progress, resumed=ledger.unfinished)
        steps(Saga(run))
        if progress.in_draft and not outcome.failures:
            raise ProgramError("`steps` caught an exception that left a draft's block. Let it pass.")
        departure = run.decide_cleanup()
        if given_back := {record.id for record in departure.records if record.adoption_pending}:
            Rollback(transitions).restore_only(given_back)
            departure = run.decide_cleanup()
        run.commit()
        run.clean_up(departure)
    if progress.used_threads:
        caller.log("warn", THREADS_WARNING)

    def declared() -> set[str]:
        claimed = run.claimed_ids() if run else set()
        return claimed | claimed_by(ledger, steps, options)

    if outcome.failures:
        caller.clock.restart_for_rollback()
        with _failure_kept_in(outcome):
            if outcome.committed:
                _check(transitions, transitions.verify, _HALF_MADE)
            else:
                Rollback(transitions).run(declared)
    return outcome


def delete(ledger: Ledger, caller: Caller, *, roll_back_first: bool = False) -> Outcome:
    outcome = Outcome()
    transitions = Transitions(ledger, caller, outcome)
    with _failure_kept_in(outcome, "delete"):
        if caller.host.stack.has_others(ledger):
            transitions.lookups.learn_locators(ledger)
        if roll_back_first:
            Rollback(transitions).run()
            caller.rolling_back = False
            for done in outcome.rollback:
                if done.how in (Reversal.STILL_HELD, Reversal.MAY_BE_HELD):
                    caller.log("warn", f"{done.key} is not deleted, since {done.detail} may hold the same object.")
        progress = Progress(ResourceOptions(), ledger)
        if ledger.log:
            SagaRun(transitions, progress).decide_cleanup()  # a protected step stops it before anything is restored
            _settle_unfinished_run(transitions)
        run = SagaRun(transitions, progress)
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


def refresh(ledger: Ledger, caller: Caller) -> Outcome:
    """Bring the ledger to what the remote holds. Records that are not certain are left for the next run to verify."""
    outcome = Outcome()
    lookups = Lookups(caller)

    def read(record: Record) -> None:
        lookups.refresh(ledger, record)
        live = ledger.records.get(record.id)
        if live and live.origin is Origin.UNKNOWN:
            ledger.put(lookups.with_mark_checked(live))

    certain = [record for record in ledger.ordered() if record.is_certain]
    with _failure_kept_in(outcome):
        run_in_order(outcome, [Job("read", record, partial(read, record)) for record in certain])
        lookups.learn_locators(ledger)
    return outcome


def distrust_after_crash(ledger: Ledger) -> None:
    """Anything may have happened since, including a clean-up by hand."""
    ledger.unfinished = True
    for record in ledger.ordered():
        ledger.distrust(record.id)


def _check(transitions: Transitions, how: Callable[[str], object], states: tuple[State, ...]) -> None:
    records = [record for record in transitions.ledger.ordered() if record.state in states]
    jobs = [Job("check", record, partial(how, record.id)) for record in records]
    run_in_order(transitions.outcome, jobs)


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
