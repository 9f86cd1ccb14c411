"""Runs the work of several steps, side by side where their `each` allows it."""

import contextvars
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from pulumi_saga._errors import Abandoned
from pulumi_saga._ledger.record import Record
from pulumi_saga._runner.host import TemporaryObjects
from pulumi_saga._runner.outcome import FailedJob, Outcome


class Stop(BaseException):
    """Unwinds `steps` after a failure that the outcome already holds. Not an `Exception`, so it is not swallowed."""


class Job(NamedTuple):
    action: str
    """For the report: "Could not ACTION KEY"."""
    record: Record
    work: Callable[[], object]
    alone: bool = False
    """Neither it nor its siblings may run side by side."""


def run_siblings(outcome: Outcome, jobs: Sequence[Job], parallel: int = 1, *, try_all: bool = False) -> None:
    """Raise `Stop` if any job fails, once none is running. No more start after a failure, unless `try_all`."""
    failed = abandoned = False

    def run(job: Job) -> None:
        nonlocal failed, abandoned
        if abandoned or (failed and not try_all):
            return
        try:
            job.work()
        except Abandoned:
            abandoned = True
        except Stop:
            failed = True
        except BaseException as error:
            failed = True
            outcome.failures.append(FailedJob(job.action, job.record.key, error, job.record.id))

    if parallel > 1 and len(jobs) > 1 and not any(job.alone for job in jobs):
        with ThreadPoolExecutor(parallel) as pool:
            for job in jobs:
                pool.submit(contextvars.copy_context().run, run, job)
    else:
        for job in jobs:
            run(job)
    if abandoned:
        raise Abandoned
    if failed:
        raise Stop


def run_in_order(
    outcome: Outcome, jobs: Iterable[Job], temporaries: TemporaryObjects, *, try_all_siblings: bool = False
) -> None:
    """Neighbours from one `each` may run side by side. A failure stops the run before the next job that is not one."""
    for siblings in _neighbouring_siblings(jobs):
        temporaries.undo_all_but([job.record for job in siblings])
        run_siblings(outcome, siblings, siblings[-1].record.parallel, try_all=try_all_siblings)


def _neighbouring_siblings(jobs: Iterable[Job]) -> Iterator[list[Job]]:
    siblings: dict[str, Job] = {}
    group = None
    for job in jobs:
        is_sibling = job.record.group is not None and job.record.group == group
        if siblings and (not is_sibling or job.record.id in siblings):  # two jobs on one record keep their order
            yield list(siblings.values())
            siblings = {}
        siblings[job.record.id] = job
        group = job.record.group
    if siblings:
        yield list(siblings.values())
