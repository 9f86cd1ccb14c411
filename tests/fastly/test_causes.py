"""The provider's errors carry their cause, so that no report has to read it from a message that holds users' names."""

from fastly_programs import basic, edit_in_console, harness, service_path, smoke_test, snippet
from pulumi_saga import _causes
from pulumi_saga_fastly._children import Domain, Snippet
from pulumi_saga_fastly._service import Protection, Service
from pulumi_saga_fastly._smoke import SmokeTest
from pulumi_saga_fastly._version import Version
from pulumi_saga_fastly.testing import FastlySimulator
from raised import raised_by


def test_an_active_service_without_force_destroy(shop):
    shop.up(basic(force_destroy=False))
    with raised_by(Protection, "undo") as errors:
        shop.destroy()
    assert errors[0]._saga_cause == _causes.DELETE_NOT_ALLOWED


def test_a_service_that_was_deleted_outside(fastly, shop):
    shop.up(basic(activate=False))
    fastly.console("DELETE", service_path(fastly))
    with raised_by(Service, "update") as errors:
        shop.up(basic(activate=False, name="store"))
    assert errors[0]._saga_cause == _causes.CHANGED_OUTSIDE


def test_a_dynamic_snippet_that_was_removed_outside(fastly, shop):
    shop.up(basic(dynamicsnippets=[snippet("list")]))
    edit_in_console(fastly, ("DELETE", "snippet/list", {}))
    with raised_by(Snippet, "update") as errors:
        shop.up(basic(dynamicsnippets=[snippet("list", priority=1)]))
    assert errors[0]._saga_cause == _causes.CHANGED_OUTSIDE


def test_a_token_of_another_account(fastly, shop):
    shop.up(basic())
    shop.config["fastly:apiKey"] = fastly.add_token(other_account=True)
    with raised_by(Service, "read") as errors:
        shop.refresh()
    assert errors[0]._saga_cause == _causes.OTHER_ACCOUNT


def test_a_token_that_cannot_create_a_service(fastly, shop):
    shop.config["fastly:apiKey"] = fastly.add_token(services=["another"])
    with raised_by(Service, "find") as errors:
        shop.up(basic())
    assert errors[0]._saga_cause == _causes.OTHER_ACCOUNT


def test_classic_domains_on_a_new_account():
    with FastlySimulator(classic_domains=False) as fastly, raised_by(Domain, "do") as errors:
        harness(fastly).up(basic())
    assert errors[0]._saga_cause == _causes.ARGUMENT_NEEDED


def test_a_smoke_test_that_fails(fastly, shop):
    with raised_by(SmokeTest, "do") as errors:
        shop.up(basic(smoke_test=smoke_test(fastly, status=418)))
    assert errors[0]._saga_cause == _causes.SMOKE_TEST_FAILED


def test_a_quota_with_only_the_reserve_left(fastly, shop):
    shop.config["fastly:apiKey"] = fastly.add_token()  # a client of its own, since a client remembers the quota
    fastly.limit_writes(11)
    with raised_by(Domain, "do") as errors:
        shop.up(basic())
    assert errors[0]._saga_cause == _causes.RATE_LIMITED


def test_any_other_refusal_quotes_only_fastlys_reply(fastly, shop):
    shop.up(basic())
    fastly.inject("refuse", "/clone$")
    with raised_by(Version, "fork") as errors:
        shop.up(basic(default_ttl=1))
    assert errors[0]._saga_cause is None
    assert errors[0]._saga_quote == "HTTP 400 Bad Request: Bad request: Refused by the simulator"
