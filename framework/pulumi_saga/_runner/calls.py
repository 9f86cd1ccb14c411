"""Calls the hooks of steps, for one operation. No change is sent before the journal knows of it."""

import inspect
import itertools
from collections.abc import AsyncIterable, Callable, Collection
from datetime import datetime
from typing import Any, TypeVar

from pulumi_saga._errors import DeadlineError, JournalError, ProgramError, RefusedError, TransientError
from pulumi_saga._ledger.ledger import Ledger
from pulumi_saga._ledger.record import Record
from pulumi_saga._model.context import Context
from pulumi_saga._model.symptoms import is_throttled
from pulumi_saga._runner.clock import Clock
from pulumi_saga._runner.declarations import MAX_STEPS
from pulumi_saga._runner.early_refusal import refused_before_any_change
from pulumi_saga._runner.event_loop import finished
from pulumi_saga._runner.host import CHANGING_HOOKS, BoundStep, Connections, Hook, Host, TemporaryObjects
from pulumi_saga._runner.lag import Lags
from pulumi_saga._runner.pace import Pace
from pulumi_saga._runner.results import Results
from pulumi_saga._runner.retry import asked_wait, call_policy, kind_of, retry, wait_policy

T = TypeVar("T")


class _OnlyLooking:
    """For an operation that must change nothing, such as a preview or an import."""

    def make(self, needs: Collection[str]) -> None:
        raise ProgramError(
            "The step is inside a temporary step, whose object cannot be made here, since nothing may be changed. To "
            "take over an object that exists, declare its step with adopt=True."
        )

    def undo_all_but(self, records: Collection[Record]) -> None:
        pass


class Caller:
    """It is also the `Operation` behind every `Context`."""

    def __init__(self, host: Host, ledger: Ledger, connections: Connections, write_journal: Callable[[], None]) -> None:
        self.host = host
        self.urn = host.urn
        self.settings = host.settings
        self.log = host.log
        self.clock = Clock(host)
        self.lags = Lags(host, ledger)
        self.connections = connections
        self.temporaries: TemporaryObjects = _OnlyLooking()
        self.rolling_back = False
        self.made_now: set[str] = set()
        """The ids of the records whose objects this operation made."""
        self._caches: dict[frozenset[str], dict[Any, Any]] = {}
        self._results: dict[tuple[type, frozenset[str]], Results] = {}
        self._ledger = ledger
        self._write_journal = write_journal
        self._journal_failed = False

    def sync(self) -> None:
        """Make the ledger durable. Going forward needs that; going back goes on without it."""
        if self._journal_failed and self.rolling_back:
            return
        try:
            self._write_journal()
        except JournalError as error:
            self._journal_failed = True
            if not self.rolling_back:
                raise
            self.log("warn", f"{error} The rollback goes on without the journal.")

    def make_temporaries(self, bound: BoundStep) -> None:
        if bound.needs:
            self.temporaries.make(bound.needs)

    def call_once(self, bound: BoundStep, hook: Hook, *args: object) -> Any:
        self.clock.check()
        self.make_temporaries(bound)
        if hook in CHANGING_HOOKS:
            self.sync()
            self.clock.check()
        self.host.status(f"rolling back: {hook} {bound.key}" if self.rolling_back else f"{hook} {bound.key}")
        bound.arguments = args
        bound.turns = {}
        try:
            result = self.host.intercept(bound, hook, lambda: self._run(bound, hook, args))
        except BaseException as error:
            self._note_failure(bound, hook, error)
            raise
        for pace in bound.turns:
            pace.got_through()
        return result

    def _run(self, bound: BoundStep, hook: Hook, args: tuple[object, ...]) -> Any:
        result = self.run_hook(bound, getattr(bound.step, hook), *args)
        if hook != "objects":
            return result
        # A generator makes its calls only now. One more than the limit shows that it is over it.
        if isinstance(result, AsyncIterable):
            return self.run_hook(bound, lambda ctx: _first(result, MAX_STEPS + 1))
        if result is None:
            raise ProgramError(f"{type(bound.step).__name__}.objects returned None. For no objects, return [].")
        return list(itertools.islice(result, MAX_STEPS + 1))

    def run_hook(self, bound: BoundStep, hook: Callable[..., Any], *args: object) -> Any:
        """With no retry, and no word to the journal."""
        result = hook(Context(self, bound), *args)
        if not inspect.iscoroutine(result):
            return result
        try:
            self._open_ahead(bound)
            return finished(result)
        finally:
            bound.opened_ahead = {}
            result.close()

    def _open_ahead(self, bound: BoundStep) -> None:
        """`ctx.client` cannot await, so inside an async hook it could not wait for an async `open`."""
        for id in dict.fromkeys([*bound.remotes.values(), *self._ledger.current_remotes().values()]):
            if id in self._ledger.remotes and self.connections.is_async(id):
                try:
                    bound.opened_ahead[id] = self.connections.client(id)
                except Exception as error:  # it counts only if the hook asks for this connection
                    bound.opened_ahead[id] = error

    def _note_failure(self, bound: BoundStep, hook: Hook, error: BaseException) -> None:
        kind = kind_of(error, bound.step)
        is_turned_down = isinstance(kind, TransientError | RefusedError)
        if hook in CHANGING_HOOKS and not is_turned_down and not refused_before_any_change(error):
            bound.outcome_unknown = True
            if hook != "undo":
                bound.lag_ends = self.lags.from_now(bound.can)
        if is_throttled(error):
            for pace, sent_at in bound.turns.items():
                pace.throttled(sent_at, self.clock.now(), asked_wait(kind))

    def call(self, bound: BoundStep, hook: Hook, *args: object) -> Any:
        """With retries, so only for a hook that is safe to repeat."""
        return self.retry(bound, lambda: self.call_once(bound, hook, *args), after_lost_reply=True)

    def retry(self, bound: BoundStep, attempt: Callable[[], T], *, after_lost_reply: bool) -> T:
        policy = call_policy(bound.step, after_lost_reply=after_lost_reply)
        return retry(attempt, bound, policy, self.clock, self.lags, self.host.status)

    def wait(self, bound: BoundStep, result: object) -> None:
        def ask() -> None:
            self.call_once(bound, "wait", result)

        def ask_until_ready() -> None:
            retry(ask, bound, wait_policy(self.clock), self.clock, self.lags, self.host.status)

        self.make_temporaries(bound)
        self.sync()  # here, since a thread that is left behind at the deadline must not touch the journal
        if self.clock.deadline is None:
            bound.wait_until = self.clock.now() + self.clock.wait_budget
        try:
            self.clock.run_until_deadline(ask_until_ready)
        finally:
            bound.wait_until = None

    # The rest serves `Context`.

    @property
    def deadline(self) -> float | None:
        return self.clock.deadline

    def now(self) -> datetime:
        return self.host.utc_now()

    def sleep(self, bound: BoundStep, seconds: float) -> None:
        if bound.wait_until is not None and self.clock.now() + seconds > bound.wait_until:
            raise DeadlineError(
                f"Time ran out: it is not ready after {self.clock.wait_budget / 60:g} minutes. To wait longer, set the "
                "resource's custom_timeouts."
            )
        self.clock.sleep(seconds)

    def just_written(self, bound: BoundStep) -> bool:
        return self.clock.now() < bound.lag_ends

    def client(self, bound: BoundStep, connection: type, name: str | None) -> Any:
        client = self._open(bound, connection, name)
        bound.most_throttled = getattr(client, "__dict__", {}).get("_saga_attempts")
        paces = self.host.shared.paces
        pace = paces.get(id(client)) or paces.setdefault(id(client), Pace())
        if pace not in bound.turns:
            self._wait_for_turn(pace)
            bound.turns[pace] = self.clock.now()
        return client

    def _wait_for_turn(self, pace: Pace) -> None:
        """It is called inside a hook, where running out of time would leave the outcome unknown. So it goes ahead."""
        while seconds := pace.take_turn(self.clock.now()):
            if self.deadline is not None and self.clock.now() + seconds + 1 > self.deadline:
                return
            self.clock.sleep(seconds)

    def _open(self, bound: BoundStep, connection: type, name: str | None) -> Any:
        try:
            request, remote_id = self.connections.remote_for(connection, name, bound.remotes)
            bound.used_remotes[request] = remote_id
            if remote_id not in bound.opened_ahead:
                return self.connections.client(remote_id)
            client = bound.opened_ahead[remote_id]
            if isinstance(client, Exception):
                raise client
            return client
        except Exception as error:
            # Connecting changes nothing, so its failure must not leave the step's outcome unknown.
            kind = kind_of(error, bound.step)
            if isinstance(kind, TransientError | RefusedError):
                raise
            failure = TransientError if kind else RefusedError
            raise failure(f"Cannot open the {connection.__name__} connection: {error}") from error

    def cache(self, bound: BoundStep) -> dict[Any, Any]:
        """What one remote replied must not answer for another, so a remote that is left has its own."""
        if bound.own_cache is not None:
            return bound.own_cache
        return self._caches.setdefault(self.left_remotes(bound), {})

    def left_remotes(self, bound: BoundStep) -> frozenset[str]:
        remotes = self._ledger.remotes
        return frozenset(id for id in bound.remotes.values() if id in remotes and remotes[id].left)

    def results(self, bound: BoundStep, cls: type) -> list[Any]:
        hidden = frozenset(self._remotes_hidden_from(bound))
        if (cls, hidden) not in self._results:
            self._results[cls, hidden] = Results(self._ledger, cls, hidden)
        return self._results[cls, hidden].in_order()

    def _remotes_hidden_from(self, bound: BoundStep) -> set[str]:
        """During a move, a connection has two remotes, and a step sees only the one that it is on."""
        remotes = self._ledger.remotes
        seen = self._ledger.current_remotes()
        seen |= {remotes[id].path: id for id in bound.remotes.values() if id in remotes}
        return remotes.keys() - seen.values()


async def _first(items: AsyncIterable[T], count: int) -> list[T]:
    first = []
    async for item in items:
        first.append(item)
        if len(first) == count:
            break
    return first
