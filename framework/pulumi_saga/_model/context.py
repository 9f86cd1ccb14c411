"""What a step's hooks are given."""

from collections.abc import Awaitable, Callable, Coroutine
from datetime import datetime
from typing import Any, Literal, Protocol, TypeVar, overload

from pulumi_saga._codec.spelling import config_key
from pulumi_saga._errors import ProgramError
from pulumi_saga._model.args import Connection

T = TypeVar("T")
R_co = TypeVar("R_co", covariant=True)

Settings = Callable[[str], str | None]
"""Looks up a key of the stack's config."""

Level = Literal["debug", "info", "warn"]


class Operation(Protocol):
    """The create, update, refresh or delete that a hook is called in."""

    urn: str
    settings: Settings
    log: Callable[[Level, str], None]
    rolling_back: bool

    @property
    def deadline(self) -> float | None: ...
    def now(self) -> datetime: ...
    def client(self, subject: Any, connection: type, name: str | None, /) -> Any: ...
    def cache(self, subject: Any, /) -> dict[Any, Any]: ...
    def results(self, subject: Any, cls: type, /) -> list[Any]: ...
    def sleep(self, subject: Any, seconds: float, /) -> None: ...
    def just_written(self, subject: Any, /) -> bool: ...


class Subject(Protocol):
    """The step that a hook is called on."""

    key: str
    token: str
    adopting: bool
    redoing: bool
    draft: tuple[Any, Any] | None


class _StepGiving(Protocol[R_co]):
    """A `Step`, which cannot be named here since its hooks take a `Context`."""

    def do(self, ctx: "Context", /) -> R_co | Awaitable[R_co]: ...


class _AsyncStepGiving(Protocol[R_co]):
    def do(self, ctx: "Context", /) -> Coroutine[Any, Any, R_co]: ...


class Config:
    """The stack's configuration. A key with no namespace is the project's."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def get(self, key: str) -> str | None:
        """Return the value as text, or `None` if it is not set."""
        return self._settings(key)

    def require(self, key: str) -> str:
        """Return the value as text. Raises `ProgramError` if it is not set."""
        value = self.get(key)
        if value is None:
            raise ProgramError(f"Config {key} has no value: run `pulumi config set {config_key(key)}`.")
        return value


class Log:
    """Writes under the resource in Pulumi's output, with secrets redacted."""

    def __init__(self, log: Callable[[Level, str], None]) -> None:
        self._log = log

    def debug(self, message: str) -> None:
        """Log a message that Pulumi shows only with `--debug`."""
        self._log("debug", message)

    def info(self, message: str) -> None:
        """Log a message for information."""
        self._log("info", message)

    def warn(self, message: str) -> None:
        """Log a warning. The operation goes on."""
        self._log("warn", message)


class Context:
    """What a step's hooks are given: clients, configuration, a log and more. Only the library makes one."""

    def __init__(self, operation: Operation, subject: Subject) -> None:
        self._operation = operation
        self._subject = subject

    @property
    def urn(self) -> str:
        """The URN of the resource that this step belongs to."""
        return self._operation.urn

    @property
    def config(self) -> Config:
        """The stack's configuration, with `get` and `require`."""
        return Config(self._operation.settings)

    @property
    def log(self) -> Log:
        """Writes under the resource in Pulumi's output, with secrets redacted."""
        return Log(self._operation.log)

    @property
    def idempotency_key(self) -> str:
        """32 hex digits: the same across retries and a crash, new after a rollback.

        Each update has its own. Every other hook gets the key with which the object was made, so it also serves as the
        ownership mark to store on the object.
        """
        return self._subject.token

    @property
    def deadline(self) -> float | None:
        """When `custom_timeouts` runs out, on the clock of `time.monotonic()`."""
        return self._operation.deadline

    @property
    def rolling_back(self) -> bool:
        """Whether this call takes back a change that was never committed."""
        return self._operation.rolling_back

    @property
    def adopting(self) -> bool:
        """Whether this `read` is of an object that is being adopted, so this resource wrote none of its values."""
        return self._subject.adopting

    @property
    def _saga_redoing(self) -> bool:
        """For the shipped steps: whether `state redo` asked for this update, so that it is sent whatever differs."""
        return self._subject.redoing

    @property
    def just_written(self) -> bool:
        """Whether the step's last write is younger than its `lag`, so that "not found" proves nothing."""
        return self._operation.just_written(self._subject)

    @property
    def cache(self) -> dict[Any, Any]:
        """Shared by all steps for one operation, so that many reads can use one reply."""
        return self._operation.cache(self._subject)

    def now(self) -> datetime:
        """The time in UTC, to work out an expiry from. `Harness.advance` moves it."""
        return self._operation.now()

    def client(self, connection: type[Connection[T]], name: str | None = None) -> T:
        """The client of the connection in the field `name`, or else of the first one of this class in the `Args`."""
        client: T = self._operation.client(self._subject, connection, name)
        return client

    @overload
    def draft(self, draft: type[_AsyncStepGiving[T]]) -> T:
        """Return the result of the draft that this step is a child of."""

    @overload
    def draft(self, draft: type[_StepGiving[T]]) -> T:
        """Return the result of the draft that this step is a child of."""

    def draft(self, draft: type) -> Any:
        """Return the result of the draft that this step is a child of."""
        if self._subject.draft is None or not isinstance(self._subject.draft[0], draft):
            raise ProgramError(
                f"{self._subject.key} needs a {draft.__name__}: declare it with draft.step or draft.each."
            )
        return self._subject.draft[1]

    @overload
    def results(self, step: type[_AsyncStepGiving[T]]) -> list[T]:
        """Return the results of this resource's steps of a class or its subclasses, such as keys for `find` to skip."""

    @overload
    def results(self, step: type[_StepGiving[T]]) -> list[T]:
        """Return the results of this resource's steps of a class or its subclasses, such as keys for `find` to skip."""

    def results(self, step: type) -> list[Any]:
        """Return the results of this resource's steps of a class or its subclasses, such as keys for `find` to skip."""
        return self._operation.results(self._subject, step)

    def sleep(self, seconds: float) -> None:
        """Wait, but fail at the deadline and stop with the engine. Takes no time in the test harness."""
        self._operation.sleep(self._subject, seconds)
