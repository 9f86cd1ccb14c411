"""Create, update and delete are one algorithm: bring the ledger to the steps that are named. Refresh only reads."""

import contextlib
from collections.abc import Callable, Iterator
from functools import partial

from pulumi_saga._errors import Abandoned, ProgramError
from pulumi_saga._ledger.ledger import Ledger, Record
from pulumi_saga._model.saga import Saga
from pulumi_saga._runner.calls import Caller
from pulumi_saga._runner.claims import Rules
from pulumi_saga._runner.forward import Forward
from pulumi_saga._runner.outcome import Failure, Job, Outcome, Stop, siblings
from pulumi_saga._runner.remote import Remote
from pulumi_saga._runner.rollback import Rollback


def reconcile(ledger: Ledger, caller: Caller, steps: Callable[[Saga], object], *, create_first: bool) -> Outcome:
    """Run the steps, commit and clean up; or, after a failure, roll back to the last commit."""
    remote = Remote(ledger, caller, outcome := Outcome())
    with _recorded(outcome):
        _settle(remote)
        rules = Rules(create_first=create_first, changed=ledger.unfinished)
        forward = Forward(remote, rules, resumed=ledger.unfinished)
        steps(Saga(forward))
        if rules.drafting and not outcome.failures:
            raise ProgramError("`steps` caught an exception that left a draft's block. Let it pass.")
        forward.commit()
        forward.clean_up()
    if outcome.failures:
        caller.restart_clock()
        with _recorded(outcome):
            if outcome.committed:
                _settle(remote, lambda record: record.mark in ("doing", "open"))
            else:
                Rollback(remote).run()
    return outcome


def delete(ledger: Ledger, caller: Caller, *, roll_back_first: bool = False) -> Outcome:
    remote = Remote(ledger, caller, outcome := Outcome())
    with _recorded(outcome):
        if roll_back_first:
            Rollback(remote).run()
            caller.rolling_back = False
        forward = Forward(remote, Rules(create_first=False, changed=False), resumed=False)
        forward.commit()
        forward.clean_up()
    return outcome


def refresh(ledger: Ledger, caller: Caller) -> Outcome:
    """Bring the ledger to what the remote holds. Marked records are left for the next run to settle."""
    remote = Remote(ledger, caller, outcome := Outcome())

    def read(record: Record) -> None:
        if record.id in ledger.records:
            remote.accept(record, remote.read(record))

    with _recorded(outcome):
        _for_each(remote, "read", read, [record for record in ledger.ordered() if record.mark is None])
    return outcome


def distrust(ledger: Ledger) -> None:
    """After a crash anything may have happened since, including a clean-up by hand."""
    ledger.unfinished = True
    for record in ledger.ordered():
        if record.mark is None:
            ledger.put(record._replace(mark="check"))


def _settle(remote: Remote, wanted: Callable[[Record], object] = lambda record: record.mark) -> None:
    _for_each(remote, "check", lambda record: remote.settle(record.id), list(filter(wanted, remote.ledger.ordered())))


def _for_each(remote: Remote, action: str, work: Callable[[Record], object], records: list[Record]) -> None:
    for batch, parallel in siblings(records, lambda record: record):
        remote.outcome.run([Job(action, record.key, partial(work, record)) for record in batch], parallel)


@contextlib.contextmanager
def _recorded(outcome: Outcome) -> Iterator[None]:
    try:
        yield
    except Abandoned:
        raise
    except Stop:
        pass
    except BaseException as error:
        outcome.failures.append(Failure("steps", None, error))
