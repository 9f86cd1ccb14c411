"""Create, update and delete are one algorithm: bring the ledger to the steps that are declared. Refresh only reads."""

import contextlib
from collections.abc import Callable, Iterator
from functools import partial

from pulumi_saga._errors import Abandoned, ProgramError
from pulumi_saga._ledger.ledger import Ledger
from pulumi_saga._ledger.record import State
from pulumi_saga._model.saga import Saga
from pulumi_saga._runner.calls import Caller
from pulumi_saga._runner.declarations import Progress
from pulumi_saga._runner.forward import SagaRun
from pulumi_saga._runner.jobs import Job, Stop, run_in_order
from pulumi_saga._runner.lookups import Lookups
from pulumi_saga._runner.outcome import FailedJob, Outcome
from pulumi_saga._runner.rollback import Rollback
from pulumi_saga._runner.transitions import Transitions

_UNCERTAIN = tuple(state for state in State if state is not State.EXISTS)
_HALF_MADE = (State.CREATING, State.OPEN_DRAFT)


def reconcile(ledger: Ledger, caller: Caller, steps: Callable[[Saga], object], *, create_first: bool) -> Outcome:
    """Run the steps, commit and clean up; or, after a failure, roll back to the last commit."""
    outcome = Outcome()
    transitions = Transitions(ledger, caller, outcome)
    with _failure_kept_in(outcome):
        _verify(transitions, _UNCERTAIN)
        progress = Progress(create_first=create_first, changed=ledger.unfinished)
        run = SagaRun(transitions, progress, resumed=ledger.unfinished)
        steps(Saga(run))
        if progress.in_draft and not outcome.failures:
            raise ProgramError("`steps` caught an exception that left a draft's block. Let it pass.")
        run.commit()
        run.clean_up()
    if outcome.failures:
        caller.clock.restart_for_rollback()
        with _failure_kept_in(outcome):
            if outcome.committed:
                _verify(transitions, _HALF_MADE)
            else:
                Rollback(transitions).run()
    return outcome


def delete(ledger: Ledger, caller: Caller, *, roll_back_first: bool = False) -> Outcome:
    outcome = Outcome()
    transitions = Transitions(ledger, caller, outcome)
    with _failure_kept_in(outcome):
        if roll_back_first:
            Rollback(transitions).run()
            caller.rolling_back = False
        run = SagaRun(transitions, Progress())
        run.commit()
        run.clean_up()
    return outcome


def refresh(ledger: Ledger, caller: Caller) -> Outcome:
    """Bring the ledger to what the remote holds. Records that are not certain are left for the next run to verify."""
    outcome = Outcome()
    lookups = Lookups(caller)
    certain = [record for record in ledger.ordered() if record.is_certain]
    with _failure_kept_in(outcome):
        run_in_order(outcome, [Job("read", record, partial(lookups.refresh, ledger, record)) for record in certain])
    return outcome


def distrust_after_crash(ledger: Ledger) -> None:
    """Anything may have happened since, including a clean-up by hand."""
    ledger.unfinished = True
    for record in ledger.ordered():
        ledger.distrust(record.id)


def _verify(transitions: Transitions, states: tuple[State, ...]) -> None:
    records = [record for record in transitions.ledger.ordered() if record.state in states]
    jobs = [Job("check", record, partial(transitions.verify, record.id)) for record in records]
    run_in_order(transitions.outcome, jobs)


@contextlib.contextmanager
def _failure_kept_in(outcome: Outcome) -> Iterator[None]:
    try:
        yield
    except Abandoned:
        raise
    except Stop:
        pass
    except BaseException as error:
        outcome.failures.append(FailedJob("steps", None, error))
