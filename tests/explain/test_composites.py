"""A composite's report is read back from the text that the runner really writes."""

import pytest

from cloud_events import urn
from pulumi_saga import RefusedError
from pulumi_saga._cli.explain.composites import reported
from pulumi_saga._errors import CancelError
from pulumi_saga._runner.outcome import FailedJob, Outcome, Reversal, RolledBack
from pulumi_saga._service.diagnosis import diagnose
from pulumi_saga._service.render import report_text
from pulumi_saga._service.report import failure_report
from pulumi_saga.testing import Harness, OperationError
from world import Things, things, world


def read_back(operation, *failures, **outcome):
    report = report_text(failure_report(operation, Outcome([FailedJob(*failure) for failure in failures], **outcome)))
    return report, reported(urn("site"), f"{report.text}\n{report.result}")


@pytest.mark.parametrize("key", ["queue", "backend/eu west", "acl/2001:db8::1", "header/X-Id: 1"])
@pytest.mark.parametrize("action", ["create", "wait for"])
def test_the_step_the_outcome_and_the_rollback(action, key):
    error = RefusedError("AccessDenied: no")
    report, failure = read_back(
        "create", (action, key, error), rollback=[RolledBack(key, Reversal.UNDONE) for key in "ba"]
    )
    assert (failure.step, failure.outcome, failure.rollback) == (key, report.result, ["b: undone", "a: undone"])
    assert (failure.cause, failure.evidence) == ("environment", diagnose("AccessDenied: no").evidence)
    assert failure.message == report.summary
    assert failure.next == "Grant it, or use credentials that have it, then run `pulumi up`."


def test_the_cause_is_the_first_failures_and_not_an_undos():
    _, failure = read_back(
        "create", ("create", "b", RefusedError("hm")), ("roll back", "a", RefusedError("AccessDenied"))
    )
    assert (failure.step, failure.cause, failure.rollback) == ("b", "unknown", ["a: FAILED"])


def test_a_failed_delete_is_never_sent_to_up():
    _, failure = read_back("delete", ("delete", "a", RefusedError("401 Unauthorized")))
    assert "`pulumi up`" not in failure.next
    assert "--run-program" in failure.next


def test_a_failure_outside_any_step():
    _, failure = read_back("update", ("steps", None, IndexError("oops")))
    assert (failure.step, failure.cause, failure.outcome) == (None, "program", "Nothing was changed.")


def test_a_cancelled_run_is_told_once_to_run_again():
    _, failure = read_back("create", ("create", "a", CancelError("The run was cancelled.")))
    assert failure.evidence == 'The run was cancelled ("CancelError").'
    assert failure.next == "Run the same command again when you are ready."


def test_other_text_is_no_report():
    assert reported(urn("a"), "Preview failed: Error: no\n\nTry again.") is None


def test_a_composite_is_never_sent_to_import():
    report, failure = read_back("create", ("create", "a", RefusedError("it already exists")))
    assert failure.cause == "state"
    assert "pulumi import" not in report.text + failure.next


@pytest.mark.parametrize("name", ["TooManyCooks", "AccessDenied", "JournalError", "429 Too Many Requests"])
def test_a_conflict_is_diagnosed_whatever_the_object_is_called(name):
    world.reset()
    world.add(name, mark="theirs")
    with pytest.raises(OperationError) as raised:
        Harness(Things).up(things(name))
    assert str(raised.value).endswith("Nothing was changed.\nNext: do as the message says, then run `pulumi up`.")
    failure = reported(urn("site"), str(raised.value))
    assert (failure.cause, failure.evidence.partition(" (")[0]) == (
        "state",
        "The object exists, and this resource did not make it",
    )


def test_a_step_that_is_gone_is_forgotten_alone_and_not_with_its_whole_resource():
    report, failure = read_back("update", ("update", "a", RefusedError("404 Not Found")))
    assert "`pulumi-saga state forget URN KEY`" in report.text
    assert "`pulumi-saga state forget <urn> KEY`" in failure.next
    assert "state delete" not in report.text + failure.next
