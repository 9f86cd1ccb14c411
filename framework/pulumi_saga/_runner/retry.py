"""Which failures are tried again, how often and for how long."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple, TypeVar

from pulumi_saga._codec.secrets import one_line
from pulumi_saga._errors import DeadlineError, JournalError, RefusedError, TransientError, UncertainError
from pulumi_saga._model.step import Step
from pulumi_saga._runner.clock import Clock
from pulumi_saga._runner.host import BoundStep

T = TypeVar("T")


class Policy(NamedTuple):
    attempts: int | None
    """`None`: as many as the time allows."""
    seconds: float
    longest_pause: float
    after_lost_reply: bool
    """Whether a call that may have arrived is sent again."""


def call_policy(step: Step[Any], *, after_lost_reply: bool) -> Policy:
    return Policy(step.retry.attempts, step.retry._seconds, longest_pause=20, after_lost_reply=after_lost_reply)


def wait_policy(clock: Clock) -> Policy:
    return Policy(None, clock.wait_budget, longest_pause=5, after_lost_reply=True)


def kind_of(error: BaseException, step: Step[Any]) -> TransientError | UncertainError | RefusedError | None:
    """`None` for a bug, and for what stops the runner itself."""
    if isinstance(error, TransientError | UncertainError | RefusedError):
        return error
    if not isinstance(error, Exception) or isinstance(error, DeadlineError | JournalError):
        return None
    return step.classify(error)


def retry(attempt: Callable[[], T], bound: BoundStep, policy: Policy, clock: Clock, status: Callable[[str], None]) -> T:
    started = clock.now()
    try:
        return attempt()  # nearly every call works at once, and setting up the retries costs more than the runner does
    except Exception as error:
        unjudged = [error]

    import tenacity

    def next_attempt() -> T:
        if unjudged:
            raise unjudged.pop()
        return attempt()

    end = started + policy.seconds
    if clock.deadline is not None:
        end = min(end, clock.deadline)

    def is_worth_retrying(error: BaseException) -> bool:
        kind = kind_of(error, bound.step)
        if isinstance(kind, UncertainError):
            return policy.after_lost_reply
        return isinstance(kind, TransientError)

    def asked_wait(error: BaseException) -> float:
        return getattr(kind_of(error, bound.step), "retry_after", None) or 0

    def pause(state: Any) -> float:
        backoff = tenacity.wait_exponential(0.5, policy.longest_pause) + tenacity.wait_random(0, 0.5)
        return max(asked_wait(state.outcome.exception()), backoff(state))

    def announce(state: Any) -> None:
        error, seconds = state.outcome.exception(), state.upcoming_sleep
        if clock.now() + seconds > end:
            raise _out_of_time(error, asked_wait(error)) from error
        status(f"{bound.key}: trying again in {seconds:.0f}s after {one_line(str(error), 80)}")

    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception(is_worth_retrying),
        stop=tenacity.stop_after_attempt(policy.attempts) if policy.attempts else tenacity.stop_never,
        wait=pause,
        before_sleep=announce,
        sleep=clock.sleep,
        reraise=True,
    )
    return retrying(next_attempt)


def _out_of_time(error: BaseException, asked_wait: float) -> DeadlineError:
    if not asked_wait:
        return DeadlineError(f"Time ran out while retrying: {error}")
    back = datetime.now(UTC) + timedelta(seconds=asked_wait)
    return DeadlineError(
        f"The server asks for a wait of {asked_wait:.0f} seconds, more than the time left. "
        f"Run again after {back:%Y-%m-%d %H:%M:%S} UTC. It said: {error}"
    )
