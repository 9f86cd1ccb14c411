"""The library's errors.

SagaError
├── TransientError   nothing happened; try again
├── UncertainError   the change may have happened
├── RefusedError     nothing happened, and trying again will not help
└── ProgramError     a mistake in a definition or an argument
"""

from typing import TypeVar

from pulumi_saga import _causes
from pulumi_saga._causes import Cause, WayOut


class SagaError(Exception):
    """The base of every error that the library raises."""

    # Long names, since authors' subclasses may have attributes of their own.
    _saga_cause: Cause | None = None
    _saga_quote: str | None = None
    _saga_status: int | None = None
    """Of the HTTP reply that it stands for."""
    _saga_ways_out: tuple[WayOut, ...] = ()


class TransientError(SagaError):
    """The call changed nothing and may work later. `retry_after` is the wait that the server asked for, in seconds."""

    def __init__(self, message: str = "", *, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after
        """The seconds that the server asked to wait, or `None` if it did not say."""


class UncertainError(SagaError):
    """The call may or may not have taken effect, as after a timeout."""


class RefusedError(SagaError):
    """The call changed nothing and would be refused again."""


class ProgramError(SagaError):
    """A class is defined wrongly or an argument is wrong. Raised from `steps` or `validate`, it fails the preview."""

    _saga_cause = _causes.BAD_PROGRAM


class ClashError(SagaError):
    """The object that a step would make exists, and is not this resource's."""

    _saga_cause = _causes.CONFLICT


class ProtectedError(SagaError):
    """The change would delete an object that is protected."""

    _saga_cause = _causes.PROTECTED


class LostError(SagaError):
    """An object that the run had just taken over went with one that it then deleted."""

    _saga_cause = _causes.LOST_IN_CLEANUP


class RemoteError(RefusedError):
    """A connection no longer leads to where the objects are, or may not."""

    _saga_cause = _causes.OTHER_REMOTE


class DoubtError(SagaError):
    """A step may have made its object, and has no way to tell."""

    _saga_cause = _causes.OUTCOME_UNKNOWN


class DeadlineError(SagaError):
    """Time ran out."""

    _saga_cause = _causes.OUT_OF_TIME


class CancelError(DeadlineError):
    """Somebody has pressed Ctrl-C. The run ends as it does at its deadline: with a rollback."""

    _saga_cause = _causes.CANCELLED


class StateError(SagaError):
    """What Pulumi's state or the journal holds cannot be used."""

    _saga_cause = _causes.BAD_LEDGER


class JournalError(SagaError):
    """The journal cannot be read or written, or holds an entry that a person must decide on."""

    _saga_cause = _causes.BAD_JOURNAL


class Abandoned(BaseException):
    """Nobody is waiting for this run, or another has taken over. It must stop as if it were killed."""


E = TypeVar("E", bound=SagaError)


def with_cause(cause: Cause, error: E) -> E:
    """Give the error its cause and remedy, so that a report need not guess them from the message."""
    error._saga_cause = cause
    return error


def with_ways_out(error: E, *ways: WayOut) -> E:
    """Have the report end with these commands."""
    error._saga_ways_out = ways
    return error


def quoting(reply: str, error: E) -> E:
    """Have a report look for the cause in the remote's reply alone. The message also holds names that users chose."""
    error._saga_quote = reply
    return error


def restating(original: SagaError, error: E) -> E:
    """For an error whose message repeats another's: have a report diagnose it as it would the original."""
    if original._saga_cause is not None:
        with_cause(original._saga_cause, error)
    if original._saga_quote is not None:
        quoting(original._saga_quote, error)
    return error
