"""What a step's hooks are given."""

from typing import TYPE_CHECKING, Any, TypeVar

from pulumi_saga._errors import ProgramError
from pulumi_saga._model.args import Connection

if TYPE_CHECKING:
    from pulumi_saga._model.step import Draft, Step
    from pulumi_saga._runner.calls import Caller, Site

T = TypeVar("T")


class Config:
    """The stack's configuration. A key with no namespace is the project's."""

    def __init__(self, caller: "Caller") -> None:
        self._settings = caller.host.settings

    def get(self, key: str) -> str | None:
        return self._settings(key)

    def require(self, key: str) -> str:
        if (value := self.get(key)) is None:
            raise ProgramError(f"Config {key} has no value: run `pulumi config set {key}`.")
        return value


class Log:
    """Writes under the resource in Pulumi's output, with secrets redacted."""

    def __init__(self, caller: "Caller") -> None:
        self._log = caller.host.log

    def debug(self, message: str) -> None:
        self._log("debug", message)

    def info(self, message: str) -> None:
        self._log("info", message)

    def warn(self, message: str) -> None:
        self._log("warn", message)


class Context:
    """The first argument of every hook. Only the runner makes one."""

    def __init__(self, caller: "Caller", site: "Site") -> None:
        self._caller = caller
        self._site = site

    @property
    def urn(self) -> str:
        return self._caller.host.urn

    @property
    def config(self) -> Config:
        return Config(self._caller)

    @property
    def log(self) -> Log:
        return Log(self._caller)

    @property
    def idempotency_key(self) -> str:
        """32 hex digits: the same across retries and a crash, new after a rollback.

        Each update has its own. Every other hook gets the key with which the object was made, so it also serves as the
        mark to store on the object.
        """
        return self._site.token

    @property
    def deadline(self) -> float | None:
        """When `custom_timeouts` runs out, on the clock of `time.monotonic()`."""
        return self._caller.deadline

    @property
    def rolling_back(self) -> bool:
        """Whether this call takes back a change that was never committed."""
        return self._caller.rolling_back

    @property
    def adopting(self) -> bool:
        """Whether this `read` is of an object that is being adopted, so what it cannot read back is not ours."""
        return self._site.adopting

    @property
    def cache(self) -> dict[Any, Any]:
        """Shared by all steps for one operation, so that many reads can use one reply."""
        return self._caller.cache

    def client(self, connection: type[Connection[T]], name: str | None = None) -> T:
        """The client of the connection in the field `name`, or else of the first one of this class in the `Args`."""
        client: T = self._caller.client(self._site, connection, name)
        return client

    def draft(self, draft: "type[Draft[T]]") -> T:
        """The result of the draft that this step is a child of."""
        if self._site.draft is None or not isinstance(self._site.draft[0], draft):
            raise ProgramError(f"{self._site.key} needs a {draft.__name__}: name it with draft.step or draft.each.")
        result: T = self._site.draft[1]
        return result

    def results(self, step: "type[Step[T]]") -> list[T]:
        """The results of this resource's steps of a class or its subclasses, such as keys that `find` must skip."""
        return self._caller.results(step)

    def sleep(self, seconds: float) -> None:
        """Wait, but fail at the deadline and stop with the engine. Takes no time in the test harness."""
        self._caller.sleep(seconds)
