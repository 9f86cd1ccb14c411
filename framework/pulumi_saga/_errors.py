"""The library's errors.

SagaError
├── TransientError   nothing happened; try again
├── UncertainError   the change may have happened
├── RefusedError     nothing happened, and trying again will not help
└── ProgramError     a mistake in a definition or an argument
"""


class SagaError(Exception):
    """The base of every error that the library raises."""


class TransientError(SagaError):
    """The call changed nothing and may work later. `retry_after` is the wait that the server asked for, in seconds."""

    def __init__(self, message: str = "", *, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class UncertainError(SagaError):
    """The call may or may not have taken effect, as after a timeout."""


class RefusedError(SagaError):
    """The call changed nothing and would be refused again."""


class ProgramError(SagaError):
    """A class is defined wrongly or an argument is wrong. Raised from `steps` or `validate`, it fails the preview."""


class ClashError(SagaError):
    """The object that a step would make exists, and is not this resource's."""


class DoubtError(SagaError):
    """A step may have made its object, and has no way to tell."""


class DeadlineError(SagaError):
    """Time ran out."""


class StateError(SagaError):
    """What Pulumi's state or the journal holds cannot be used."""


class JournalError(SagaError):
    """The journal cannot be read or written, or holds an entry that a person must decide on."""


class Abandoned(BaseException):
    """Nobody is waiting for this run, or another has taken over. It must stop as if it were killed."""
