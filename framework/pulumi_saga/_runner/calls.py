"""Calls a step's hooks: with retries, within the deadline, and only while somebody is waiting."""

import contextvars
import inspect
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any, Literal, TypeVar

from pulumi_saga._codec.names import class_named
from pulumi_saga._codec.secrets import one_line
from pulumi_saga._codec.values import canonical, to_json
from pulumi_saga._errors import (
    Abandoned,
    DeadlineError,
    JournalError,
    ProgramError,
    RefusedError,
    TransientError,
    UncertainError,
)
from pulumi_saga._ledger.ledger import Ledger, Record
from pulumi_saga._model.context import Context
from pulumi_saga._model.step import Step
from pulumi_saga._runner.stored import result_of, step_of
from pulumi_saga._service.connections import Clients, Settings

T = TypeVar("T")

Level = Literal["debug", "info", "warn"]

CHANGING = ("do", "fork", "update", "undo")
WAIT_BUDGET = 30 * 60.0  # for `wait`, when there is no custom timeout
ROLLBACK_BUDGET = 10 * 60.0  # at least


@dataclass
class Site:
    """One step, as the subject of a call and its retries."""

    key: str
    step: Step[Any]
    token: str
    draft: tuple[Step[Any], Any] | None = None
    adopting: bool = False
    unsure: bool = False
    """A change was sent, and neither succeeded nor was turned down."""


@dataclass(kw_only=True)
class Host:
    """What the runner needs from the process around it."""

    urn: str
    settings: Settings
    log: Callable[[Level, str], None]
    status: Callable[[str], None] = lambda text: None
    alive: Callable[[], bool] = lambda: True
    timeout: float | None = None
    now: Callable[[], float] = time.monotonic
    sleep: Callable[[float], None] = time.sleep
    adopted: dict[str, str] = field(default_factory=dict)
    """The URN that has adopted each object. All resources of one Pulumi run share it."""
    intercept: Callable[[Site, str, Callable[[], Any]], Any] = lambda site, hook, call: call()
    """Surrounds every call of a hook. The test kit injects its faults here."""


class Caller:
    def __init__(self, host: Host, ledger: Ledger, sync: Callable[[], None] = lambda: None) -> None:
        self.host = host
        self.cache: dict[Any, Any] = {}
        self.rolling_back = False
        self.deadline = host.now() + host.timeout if host.timeout else None
        self._ledger = ledger
        self._sync = sync
        self._journal_failed = False
        self._clients = Clients(ledger.connections, host.settings)

    def restart_clock(self) -> None:
        if self.host.timeout:
            self.deadline = self.host.now() + max(self.host.timeout, ROLLBACK_BUDGET)

    def sync(self) -> None:
        """Make the ledger durable. Going forward needs that; going back goes on without it."""
        if self._journal_failed and self.rolling_back:
            return
        try:
            self._sync()
        except JournalError as error:
            self._journal_failed = True
            if not self.rolling_back:
                raise
            self.host.log("warn", f"{error} Rolling back without it.")

    def once(self, site: Site, hook: str, *args: object) -> Any:
        self._proceed()
        if hook in CHANGING or hook == "wait":
            self.sync()
            self._proceed()
        self.host.status(f"{'rolling back: ' * self.rolling_back}{hook} {site.key}")
        try:
            result = self.host.intercept(site, hook, lambda: getattr(site.step, hook)(Context(self, site), *args))
            if inspect.iscoroutine(result):
                result.close()
                raise ProgramError(f"{type(site.step).__name__}.{hook} returned a coroutine. Run it with asyncio.run.")
        except BaseException as error:
            if hook in CHANGING and not isinstance(self._kind(site, error), TransientError | RefusedError):
                site.unsure = True
            raise
        return result

    def call(self, site: Site, hook: str, *args: object) -> Any:
        """For a hook that is safe to repeat."""
        return self.retrying(site, lambda: self.once(site, hook, *args))

    def wait(self, site: Site, result: object) -> None:
        def poll() -> None:
            self.retrying(site, lambda: self.once(site, "wait", result), patient=True)

        if self.deadline is None:
            poll()
            return
        # `wait` changes nothing, so one that ignores the deadline can be left behind in its thread.
        errors: list[BaseException] = []

        def work() -> None:
            try:
                poll()
            except BaseException as error:
                errors.append(error)

        thread = threading.Thread(target=contextvars.copy_context().run, args=(work,), daemon=True)
        thread.start()
        thread.join(max(0, self.deadline - self.host.now()))
        if thread.is_alive():
            raise self._late()
        if errors:
            raise errors[0]

    def retrying(self, site: Site, attempt: Callable[[], T], *, resend: bool = True, patient: bool = False) -> T:
        """Retry transient failures and, with `resend`, uncertain ones. `patient` is bounded by time alone."""
        started = self.host.now()
        # Nearly every call works at once, and then the retry machinery need not even be imported.
        try:
            return attempt()
        except BaseException as error:
            failed = [error]

        import tenacity

        policy = site.step.retry
        kinds = (TransientError, UncertainError) if resend else (TransientError,)
        budget = (self.host.timeout or WAIT_BUDGET) if patient else policy._seconds
        end = min(started + budget, self.deadline or float("inf"))

        def replay() -> T:
            if failed:
                raise failed.pop()
            return attempt()

        def pause(state: Any) -> float:
            asked = getattr(self._kind(site, state.outcome.exception()), "retry_after", None)
            backoff = tenacity.wait_exponential(0.5, 5 if patient else 20) + tenacity.wait_random(0, 0.5)
            return max(asked or 0, backoff(state))

        def announce(state: Any) -> None:
            error, seconds = state.outcome.exception(), state.upcoming_sleep
            if self.host.now() + seconds > end:
                raise _out_of_time(error, getattr(self._kind(site, error), "retry_after", None)) from error
            self.host.status(f"{site.key}: trying again in {seconds:.0f}s after {one_line(str(error), 80)}")

        return tenacity.Retrying(
            retry=tenacity.retry_if_exception(lambda error: isinstance(self._kind(site, error), kinds)),
            stop=tenacity.stop_never if patient else tenacity.stop_after_attempt(policy.attempts),
            wait=pause,
            before_sleep=announce,
            sleep=self.sleep,
            reraise=True,
        )(replay)

    def sleep(self, seconds: float) -> None:
        end = self.host.now() + seconds
        while (left := end - self.host.now()) > 0:
            self._proceed()
            self.host.sleep(min(left, 1))

    def client(self, site: Site, connection: type, name: str | None) -> Any:
        try:
            return self._clients.get(connection, name)
        except Exception as error:
            # Connecting changes nothing, so its failure must not leave the step in doubt.
            kind = self._kind(site, error)
            if isinstance(kind, TransientError | RefusedError):
                raise
            failure = TransientError if kind else RefusedError
            raise failure(f"Cannot open the {connection.__name__} connection: {error}") from error

    def fingerprint(self, record: Record) -> str:
        """Equal for records of the same remote object, whichever resource holds them."""
        step = step_of(record)
        names = to_json([getattr(step, name) for name in step.identity], record.key) or record.fields
        return canonical([record.step, names, self._clients.identities()])

    def results(self, cls: type) -> list[Any]:
        made = (record for record in self._ledger.ordered() if record.mark != "doing")
        return [result_of(record) for record in made if issubclass(class_named(record.step), cls)]

    def is_lasting(self, site: Site, error: BaseException) -> bool:
        """Whether the same call would fail the same way in a later run."""
        passing = isinstance(self._kind(site, error), TransientError | UncertainError)
        return not passing and not isinstance(error, Abandoned | DeadlineError | JournalError)

    def _proceed(self) -> None:
        if not self.host.alive():
            raise Abandoned
        if self.deadline is not None and self.host.now() >= self.deadline:
            raise self._late()

    def _late(self) -> DeadlineError:
        return DeadlineError(f"Time ran out. Raise the resource's custom_timeouts, now {self.host.timeout:g} seconds.")

    def _kind(self, site: Site, error: BaseException) -> Exception | None:
        if isinstance(error, TransientError | UncertainError | RefusedError):
            return error
        if not isinstance(error, Exception) or isinstance(error, DeadlineError | JournalError):
            return None
        return site.step.classify(error)


def _out_of_time(error: BaseException, asked: float | None) -> DeadlineError:
    if not asked:
        return DeadlineError(f"Time ran out while retrying: {error}")
    back = datetime.now(UTC) + timedelta(seconds=asked)
    return DeadlineError(
        f"The server asks for a wait of {asked:.0f} seconds, more than the time left. "
        f"Run again after {back:%Y-%m-%d %H:%M:%S} UTC. It said: {error}"
    )
