"""Large composites in the shapes whose cost could grow faster than their steps, and a wide refresh. All in process."""

import functools
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from benchmarks.measuring import Row, in_turn, seconds
from pulumi_saga import Arg, Args, Composite, Context, Draft, Listing, Saga, Secret, Step, arg
from pulumi_saga._journal.folder import Folder
from pulumi_saga._journal.journal import Journal
from pulumi_saga.testing import Harness

CHILDREN = 9  # of each draft, which makes ten steps with it

remote: set[int] = set()


class Item(Step[str]):
    identity = ("number",)
    number: int

    def find(self, ctx: Context) -> str | None:
        return f"id-{self.number}" if self.number in remote else None

    def do(self, ctx: Context) -> str:
        remote.add(self.number)
        return f"id-{self.number}"

    def undo(self, ctx: Context, id: str) -> None:
        remote.discard(self.number)


class Token(Step[Secret[str]]):
    identity = ("number",)
    idempotent = True
    number: int

    def do(self, ctx: Context) -> str:
        return f"ghp_{self.number:036}"

    def undo(self, ctx: Context, token: str) -> None:
        pass


class Key(Item):
    def find(self, ctx: Context) -> str | None:
        ctx.results(Key)  # a search of them would be the step's own cost
        return super().find(ctx)


class Version(Draft[int]):
    identity = ("site",)
    site: int

    def do(self, ctx: Context) -> int:
        return 1

    def fork(self, ctx: Context, version: int) -> int:
        return version + 1


class Items(Listing):
    def objects(self, ctx: Context) -> list[tuple[Item, str]]:
        return [(Item(number=number), f"id-{number}") for number in sorted(remote)]


class Slow(Item):
    def read(self, ctx: Context, id: str) -> tuple["Slow", str]:
        time.sleep(0.05)
        return self, id


class Size(Args):
    steps: Arg[int]
    parallel: Arg[int] = arg(default=1)


class Commits(Composite[Size]):
    @classmethod
    def steps(cls, saga: Saga, args: Any) -> None:
        for n in range(args.steps):
            saga.step(str(n), Item(number=n))
            saga.commit()


class Tokens(Composite[Size]):
    @classmethod
    def steps(cls, saga: Saga, args: Any) -> None:
        for n in range(args.steps):
            saga.step(str(n), Token(number=n))


class Keys(Composite[Size]):
    @classmethod
    def steps(cls, saga: Saga, args: Any) -> None:
        for n in range(args.steps):
            saga.step(str(n), Key(number=n))


class Sites(Composite[Size]):
    @classmethod
    def steps(cls, saga: Saga, args: Any) -> None:
        for site in range(args.steps // (CHILDREN + 1)):
            with saga.draft(f"site{site}", Version(site=site)) as draft:
                for n in range(site * CHILDREN, (site + 1) * CHILDREN):
                    draft.step(str(n), Item(number=n))


class Pruned(Composite[Size]):
    @classmethod
    def steps(cls, saga: Saga, args: Any) -> None:
        saga.each("item", {str(n): Item(number=n) for n in range(args.steps)}, prune=Items())


class Wide(Composite[Size]):
    @classmethod
    def steps(cls, saga: Saga, args: Any) -> None:
        saga.each("item", {str(n): Slow(number=n) for n in range(args.steps)}, parallel=args.parallel)


def commits() -> Iterator[Row]:
    yield _growth("a commit after each", Commits)


def secret_results() -> Iterator[Row]:
    yield _growth("secret results", Tokens)


def results_in_find() -> Iterator[Row]:
    yield _growth("`ctx.results` in `find`", Keys)


def drafts() -> Iterator[Row]:
    yield _growth(f"drafts of {CHILDREN} children", Sites)


def pruning() -> Iterator[Row]:
    yield _growth("half of them strays, found and pruned", Pruned, _prune)


def refresh() -> Iterator[Row]:
    def created(parallel: int) -> Harness:
        remote.clear()
        resource = Harness(Wide)
        resource.up(steps=200, parallel=parallel)
        return resource

    wide, narrow = created(16), created(1)
    ours, theirs = in_turn(3, lambda: seconds(wide.refresh), lambda: seconds(narrow.refresh))
    yield Row("Refresh of 200 steps of 50 ms, `parallel=16`", "reading them in turn", ours, theirs, "s", 1 / 5)


def _create(resource: Harness, steps: int) -> None:
    resource.up(steps=steps)


def _prune(resource: Harness, steps: int) -> None:
    declared = steps // 2
    resource.up(steps=declared)
    remote.update(range(declared, steps))
    resource.refresh()
    resource.up(steps=declared)
    if len(remote) != declared:
        raise RuntimeError("The strays were not pruned.")


def _growth(shape: str, composite: type[Composite[Size]], work: Callable[[Harness, int], None] = _create) -> Row:
    def run(steps: int) -> float:
        remote.clear()
        resource = Harness(composite)
        with tempfile.TemporaryDirectory() as folder:
            resource._journal = Journal(Folder(Path(folder)))
            return seconds(lambda: work(resource, steps))

    run(20)  # imports, which would flatter the ratio
    ours, theirs = in_turn(3, functools.partial(run, 10_000), functools.partial(run, 1_000))
    return Row(f"10,000 steps: {shape}, in process", "1,000 steps", ours, theirs, "s", 12)
