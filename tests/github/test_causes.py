"""The provider's errors carry their cause, so that no report has to read it from a message that holds users' names."""

import pytest

from github_composites import Variable
from github_simulator import error_reply
from pulumi_saga import _causes
from pulumi_saga.testing import Harness
from pulumi_saga_github import ActionsVariable
from raised import raised_by

NAME = "TooManyCooks"  # reads like the code of a rate limit


@pytest.fixture
def variable(github):
    return Harness(Variable, config=github.config)


def test_a_repository_that_is_missing_or_hidden(variable):
    with raised_by(ActionsVariable, "find") as errors:
        variable.up(repository="acme/other", name=NAME)
    assert errors[0]._saga_cause == _causes.GITHUB_NOT_FOUND


def test_a_rate_limit_with_only_the_reserve_left(github, variable):
    github.remaining = 40
    with raised_by(ActionsVariable, "do") as errors:
        variable.up(repository="acme/site", name=NAME)
    assert errors[0]._saga_cause == _causes.RATE_LIMITED


def test_any_other_refusal_quotes_only_githubs_reply(github, variable):
    github.inject(error_reply(403, "Resource not accessible by integration"))
    with raised_by(ActionsVariable, "find") as errors:
        variable.up(repository="acme/site", name=NAME)
    assert NAME in str(errors[0])
    assert errors[0]._saga_cause is None
    assert errors[0]._saga_quote == "HTTP 403 Forbidden: Resource not accessible by integration"
