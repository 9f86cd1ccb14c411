"""What `steps` is given."""

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

from pulumi_saga._codec.secrets import learn_from_each, learn_from_step_key
from pulumi_saga._errors import ProgramError
from pulumi_saga._model.step import Draft, Listing, Step

R = TypeVar("R")
T = TypeVar("T")


class Options(NamedTuple):
    within: str | None = None
    adopt: bool = False
    retain: bool = False
    group: str | None = None
    parallel: int = 1
    protect: bool = False
    was: tuple[str, ...] = ()
    """The keys that `was=` may stand for. For an `each`, they are those of the group."""
    formerly: tuple[str, ...] = ()
    """Its own key, or its group's, in the scopes that `scope(was=...)` names."""
    inside: tuple[str, ...] = ()
    """The keys of the temporary steps whose blocks must not have ended."""


class Driver(Protocol):
    """Runs the steps as they are declared, or plans them."""

    def declare(self, steps: dict[str, Step[Any]], options: Options) -> list[Any]:
        """Returns their results, in order."""


class DraftDriver(Driver, Protocol):
    def close(self) -> Any:
        """The draft's block has ended. Returns the draft's result."""


class SagaDriver(Driver, Protocol):
    def open_draft(self, key: str, draft: Draft[Any], options: Options) -> DraftDriver: ...
    def begin_temporary(self, key: str, step: Step[Any], options: Options) -> None: ...
    def end_temporary(self, key: str) -> None: ...
    def commit(self) -> None: ...


MAX_PARALLEL = 64


class _Steps:
    def __init__(
        self, driver: Driver, prefix: str = "", former_prefixes: tuple[str, ...] = (), inside: tuple[str, ...] = ()
    ) -> None:
        self._driver = driver
        self._prefix = prefix
        self._former_prefixes = former_prefixes
        self._inside = inside

    def step(
        self,
        key: str,
        step: Step[T],
        *,
        within: str | None = None,
        adopt: bool = False,
        retain: bool = False,
        protect: bool = False,
        was: str | None = None,
    ) -> T:
        """Declare one step and return its result. If nothing changed, that is the stored result, and no call is made.

        `within` is the key of an earlier step whose deletion also deletes this object. `adopt` takes over an object
        that already exists. `retain` leaves the object in place when the step is removed, and `protect` refuses to
        delete it. `was` is the key of the step whose object this one takes over, whatever its class. With a leading
        `/`, it is a key from outside any scope.
        """
        formerly = self._former_keys(key)
        options = Options(self._within(within), adopt, retain, None, 1, protect, self._was(was), formerly, self._inside)
        result: T
        (result,) = self._driver.declare({self._key(key): step}, options)
        return result

    def each(
        self,
        key: str,
        steps: Mapping[str, Step[T]],
        *,
        parallel: int = 1,
        within: str | None = None,
        adopt: bool = False,
        retain: bool = False,
        protect: bool = False,
        was: str | None = None,
        prune: Listing | None = None,
    ) -> dict[str, T]:
        """Like `step`, for steps that do not depend on each other. Each gets the key `key/name`.

        With `prune`, these are the whole set: a refresh finds what else the listing has, and the next `up` deletes it.
        """
        group = self._key(key)
        if not isinstance(steps, Mapping):
            raise ProgramError(f"each({key!r}, ...) takes a dict of steps by name, not a {type(steps).__name__}.")
        if not 1 <= parallel <= MAX_PARALLEL:
            raise ProgramError(f"each({key!r}, ...) has parallel={parallel}. Use 1 to {MAX_PARALLEL}.")
        if prune is not None:
            _check_pruning(key, prune, retain=retain)
        parent, formerly = self._within(within), self._former_keys(key)
        options = Options(parent, adopt, retain, group, parallel, protect, self._was(was), formerly, self._inside)
        learn_from_each(steps)
        results = self._driver.declare({f"{group}/{name}": step for name, step in steps.items()}, options)
        if prune is not None:
            self._driver.declare({f"{group}:prune": prune}, options._replace(adopt=False, protect=False, was=()))
        return dict(zip(steps, results, strict=True))

    def _was(self, key: str | None) -> tuple[str, ...]:
        if key is None:
            return ()
        in_this_scope = (self._key(key), *self._former_keys(key))
        return (key[1:],) if key.startswith("/") else in_this_scope

    def _former_keys(self, key: str) -> tuple[str, ...]:
        if not self._former_prefixes:
            return ()
        return tuple(f"{prefix}{key}" for prefix in self._former_prefixes)

    def _within(self, key: str | None) -> str | None:
        if key is not None and not isinstance(key, str):
            raise ProgramError('within= takes the key of the parent step, such as "folder", and not its result.')
        return self._key(key) if key else None

    def _key(self, key: str) -> str:
        if not isinstance(key, str) or not key:
            raise ProgramError(f"A step's key must be text that is not empty, not {key!r}.")
        learn_from_step_key(key)
        return self._prefix + key


def _check_pruning(key: str, listing: object, *, retain: bool) -> None:
    if not isinstance(listing, Listing) or type(listing).objects is Listing.objects:
        raise ProgramError(f"each({key!r}, ...) takes as prune= an instance of a Listing class that defines objects.")
    if retain:
        raise ProgramError(
            f"each({key!r}, ...) cannot have both prune= and retain=True: an object that is retained would be pruned "
            "next. Remove one of the two."
        )


class DraftBlock(_Steps, Generic[R]):
    """Declares the children of a draft."""

    _results: tuple[R, ...] = ()

    @property
    def result(self) -> R:
        """The draft's result, once its block has ended."""
        if not self._results:
            raise ProgramError("draft.result is known only after the `with` block. Children use ctx.draft(...).")
        return self._results[0]


class Saga(_Steps):
    """What `steps` declares the steps of a composite on, in order. Only the library makes one."""

    _driver: SagaDriver

    @contextlib.contextmanager
    def draft(
        self, key: str, draft: Draft[T], *, within: str | None = None, was: str | None = None
    ) -> Iterator[DraftBlock[T]]:
        """Declare the children of a draft. It is forked once, just before the first of them changes."""
        options = Options(self._within(within), was=self._was(was), formerly=self._former_keys(key))
        children = self._driver.open_draft(self._key(key), draft, options._replace(inside=self._inside))
        block: DraftBlock[T] = DraftBlock(children, inside=self._inside)
        yield block
        block._results = (children.close(),)

    @contextlib.contextmanager
    def temporary(self, key: str, step: Step[Any]) -> Iterator["Saga"]:
        """Declare the steps that need this one's object, such as an open port or a lock, while they are worked on.

        The object is made just before the first call to one of them, in any operation, and is always undone.
        """
        full_key = self._key(key)
        self._driver.begin_temporary(full_key, step, Options(formerly=self._former_keys(key), inside=self._inside))
        yield Saga(self._driver, self._prefix, self._former_prefixes, (*self._inside, full_key))
        self._driver.end_temporary(full_key)

    def commit(self) -> None:
        """Keep what has been done so far, whatever happens next. Later steps need no `undo`."""
        self._driver.commit()

    def scope(self, prefix: str, *, was: str | None = None) -> "Saga":
        """A saga whose keys start with `prefix/`, to pass to another composite's `steps`. `was` is its old prefix."""
        current = self._key(prefix)
        former = (*self._former_keys(prefix), *self._was(was))
        return Saga(self._driver, f"{current}/", tuple(f"{old}/" if old else "" for old in former), self._inside)
