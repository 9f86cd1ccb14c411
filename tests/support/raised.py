"""The error that a step raised, of which a failed operation keeps only a report."""

import contextlib

import pytest

from pulumi_saga import SagaError
from pulumi_saga.testing import OperationError


@contextlib.contextmanager
def raised_by(cls, hook):
    """For a block whose operation must fail. Gives the list of our errors that left this hook of the step class."""
    errors = []
    original = getattr(cls, hook)

    def watched(*arguments):
        try:
            return original(*arguments)
        except SagaError as error:
            errors.append(error)
            raise

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cls, hook, watched)
        with pytest.raises(OperationError):
            yield errors
