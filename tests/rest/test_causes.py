"""The provider's errors carry their cause, so that no report has to read it from a message that holds users' names."""

import pytest

from pulumi_saga import _causes
from pulumi_saga.testing._loopback import Reply
from pulumi_saga_rest import RestCall, RestObject, RestSearch
from raised import raised_by
from rest_composites import thing

NAME = "TooManyCooks"  # reads like the code of a rate limit


def test_a_wrong_path(one):
    with raised_by(RestObject, "do") as errors:
        one.make(thing(NAME, path="/nowhere"))
    assert errors[0]._saga_cause == _causes.PATH_NOT_FOUND


@pytest.mark.parametrize(
    ("hook", "options"),
    [
        ("find", {"search": RestSearch(items="things")}),
        ("do", {"id_field": "uuid", "search": None}),
        ("do", {"shown_once": {"key": "key"}}),
    ],
    ids=["search.items", "id_field", "shown_once"],
)
def test_a_field_that_does_not_fit_the_api(one, hook, options):
    with raised_by(RestObject, hook) as errors:
        one.make(thing(NAME, **options))
    assert errors[0]._saga_cause == _causes.ARGUMENT_NEEDED


def test_a_delete_that_misses_its_object(one):
    one.make(thing(NAME, on_delete=RestCall(path="/nowhere/{id}")))
    with raised_by(RestObject, "undo") as errors:
        one.destroy()
    assert errors[0]._saga_cause == _causes.ARGUMENT_NEEDED


def test_an_object_that_was_deleted_outside(api, one):
    one.make(thing(NAME, copy_fields=["id"]))
    api.things.clear()
    with raised_by(RestObject, "update") as errors:
        one.make(thing(NAME, {"size": 2}, copy_fields=["id"]))
    assert errors[0]._saga_cause == _causes.CHANGED_OUTSIDE


def test_an_error_that_repeats_another_keeps_its_quote(api, one):
    api.inject(Reply(403, {"error": "no"}), "^GET /things/")
    with raised_by(RestObject, "do") as errors:
        one.make(thing(NAME, outputs={"size": "size"}))
    assert "The new object was removed again" in str(errors[0])
    assert (errors[0]._saga_cause, errors[0]._saga_quote) == (None, 'HTTP 403 Forbidden: {"error": "no"}')


def test_a_refused_oauth_token_keeps_its_quote(elsewhere, one):
    elsewhere.inject(Reply(401, {"error": "invalid_client"}), times=None)
    one.rest["oauth"] = {"token_url": f"{elsewhere.url}/token", "client_id": NAME, "client_secret": "dummy secret"}
    with raised_by(RestObject, "find") as errors:
        one.make(thing(NAME))
    assert errors[0]._saga_quote == 'HTTP 401 Unauthorized: {"error": "invalid_client"}'
