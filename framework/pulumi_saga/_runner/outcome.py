"""How a run went, and the running of several jobs towards one outcome."""

import contextvars
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from pulumi_saga._errors import Abandoned
from pulumi_saga._ledger.ledger import Record

T = TypeVar("T")


class Stop(BaseException):
    """Unwinds `steps` after a failure that the outcome already holds. Not an `Exception`, so it is not swallowed."""


class Job(NamedTuple):
    action: str
    key: str
    work: Callable[[], object]


class Failure(NamedTuple):
    action: str
    key: str | None
    error: BaseException


@dataclass
class Outcome:
    failures: list[Failure] = field(default_factory=list)
    rollback: list[str] = field(default_factory=list)
    """What rollback did, a line for each step."""
    doubts: list[Record] = field(default_factory=list)
    committed: bool = False

    def run(self, jobs: Sequence[Job], parallel: int = 1, *, try_all: bool = False) -> None:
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
            except BaseException as error:
                failed = True
                if not isinstance(error, Stop):
                    self.failures.append(Failure(job.action, job.key, error))

        if parallel > 1 and len(jobs) > 1:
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


def siblings(items: Iterable[T], record_of: Callable[[T], Record]) -> Iterator[tuple[list[T], int]]:
    """Runs of neighbours from one `each`, with how many of them may work at once."""
    batch: dict[str, T] = {}
    last: Record | None = None
    for item in items:
        record = record_of(item)
        if last and (record.group is None or record.group != last.group or record.id in batch):
            yield list(batch.values()), last.parallel
            batch = {}
        batch[record.id], last = item, record
    if last:
        yield list(batch.values()), last.parallel
