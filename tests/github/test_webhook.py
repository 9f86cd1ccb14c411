import re

import pulumi
import pytest

from github_simulator import error_reply
from pulumi_saga.testing import Harness, OperationError, sweep
from pulumi_saga_github import Webhook

URL = "https://hooks.example.com/github"


def args(**changes):
    return {"repository": "acme/site", "url": URL, "secret_name": "hook", "recovery_window_days": 0, **changes}


def hooks(remotes):
    return [hook for repository in remotes.github.repositories.values() for hook in repository.hooks.values()]


def signing_secret(remotes):
    """That of the one hook, which is the current value of the one stored secret."""
    (hook,) = hooks(remotes)
    assert [hook["config"]["secret"]] == list(remotes.stored().values())
    return hook["config"]["secret"]


@pytest.fixture(autouse=True)
def never_a_hook_without_its_stored_secret(remotes):
    def invariant():
        # Two systems cannot switch at once, so during a rotation the hook's secret is the previous version.
        stored = [*remotes.stored().values(), *remotes.stored("AWSPREVIOUS").values()]
        for hook in hooks(remotes):
            assert hook["config"].get("secret") in stored

    remotes.invariant = invariant


@pytest.fixture
def webhook(remotes):
    return Harness(Webhook, config=remotes.config)


def test_it_survives_every_fault(remotes):
    def snapshot():
        stored = remotes.stored()
        return [*stored, *((h["config"]["url"], h["config"]["secret"] in stored.values()) for h in hooks(remotes))]

    series = [args(), args(serial=2), args(serial=2, url=f"{URL}/2", secret_name="moved")]
    cases = sweep(Webhook, series, snapshot, config=remotes.config, reset=remotes.reset, pairs=10)
    assert remotes.checks > cases > 50


def test_only_a_new_serial_changes_the_secret(remotes, webhook):
    outputs = webhook.up(args())
    first = signing_secret(remotes)
    assert re.fullmatch("[0-9a-f]{64}", first)
    assert outputs["hook_id"] == hooks(remotes)[0]["id"]

    assert webhook.up(args(events=["release"], active=False, content_type="form")) == outputs
    assert signing_secret(remotes) == first
    assert [(h["events"], h["active"], h["config"]["content_type"]) for h in hooks(remotes)] == [
        (["release"], False, "form")
    ]

    assert webhook.up(args(serial=2)) == outputs
    assert signing_secret(remotes) != first
    assert remotes.stored("AWSPREVIOUS") == {"hook": first}


def test_a_refusal_of_any_call_of_a_rotation_keeps_the_old_secret(remotes, webhook):
    webhook.up(args())
    refusals = remotes.refusals(lambda: webhook.up(args(serial=2)))
    assert len(refusals) > 3
    finished = []
    for serial, refuse in enumerate(refusals, 3):
        old = signing_secret(remotes)
        refuse()
        try:
            webhook.up(args(serial=serial))
        except OperationError:
            assert signing_secret(remotes) == old
        else:
            assert signing_secret(remotes) != old
            finished.append(refuse.args[1])
    # A run goes on without its looks at the secret's mark, and asks again for the account.
    assert len(refusals) - len(finished) > 3
    assert set(finished) <= {"^DescribeSecret$", "^GetCallerIdentity$"}


def test_the_secret_stays_while_the_hook_cannot_be_deleted(remotes, webhook):
    webhook.up(args())
    remotes.github["acme/site"].access = "none"
    with pytest.raises(OperationError, match="no access"):
        webhook.destroy()
    assert signing_secret(remotes)


def test_refresh_brings_both_sides_back_to_the_same_secret(remotes, webhook):
    webhook.up(args())
    secret, remotes.invariant = signing_secret(remotes), lambda: None
    remotes.aws.client("secretsmanager").delete_secret(SecretId="hook", ForceDeleteWithoutRecovery=True)
    del hooks(remotes)[0]["config"]["secret"]
    webhook.refresh()
    webhook.up(args())
    assert signing_secret(remotes) == secret


def test_wrong_arguments_fail_the_preview(webhook):
    assert webhook.preview(args(url=pulumi.UNKNOWN))
    with pytest.raises(OperationError, match="url must be https://"):
        webhook.preview(args(url="hooks.example.com"))


def test_the_example_on_the_engine(remotes, stack):
    remotes.open_example(stack, "webhook", repository="acme/site", url=URL)
    remotes.github.inject(error_reply(422, "Validation Failed"), "^POST .*/hooks")
    stack.up(ok=False)
    assert "CreateSecret" in remotes.aws.calls
    assert not remotes.stored()

    remotes.github.inject("drop", "^POST .*/hooks")
    said = stack.up().output + "".join(file.read_text() for file in stack.backend.rglob("*.json"))
    assert signing_secret(remotes) not in said
    assert ":secret:webhooks/builds" in stack.outputs()["secret_arn"]

    stack.preview("--refresh", "--expect-no-changes")
    stack.destroy()
    assert not hooks(remotes)
    assert not remotes.stored()
