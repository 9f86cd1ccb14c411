"""`rotate_after`, on both composites. The fixtures check after every call that the consumers hold what works."""

import json
from datetime import timedelta

import pulumi
import pytest

from github_older_webhook import OlderWebhook
from github_simulator import error_reply
from moto_server import aws_error
from pulumi_saga import ProgramError
from pulumi_saga._codec.names import name_of
from pulumi_saga._codec.spelling import camel
from pulumi_saga._plugin.package import Package
from pulumi_saga._plugin.schema import schema_of
from pulumi_saga.testing import Harness, KilledError, OperationError, sweep
from pulumi_saga_github import DeliveredAccessKey, Webhook
from pulumi_saga_github._webhook import RotatingSigningSecret
from tools.stack import REPOSITORY

DAY = timedelta(days=1)
MONTH = 30 * DAY
ID, SECRET = "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"
POLICY = {"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "s3:GetObject", "Resource": "*"}]}


class Key:
    composite, last_delivery = DeliveredAccessKey, ("update", "acme/site/secret")
    given = {"user": "deploy", "policy": POLICY, "secret_name": "key", "repositories": ["acme/site"]}  # noqa: RUF012

    def __init__(self, remotes):
        self.remotes = remotes

    def copies(self):
        secrets, stored = self.remotes.github["acme/site"].secrets, json.loads(self.remotes.stored().get("key", "{}"))
        return (stored.get("AccessKeyId"), stored.get("SecretAccessKey")), (secrets.get(ID), secrets.get(SECRET))

    def invariant(self):
        keys = self.remotes.keys
        stored, (id, secret) = self.copies()
        assert stored in ((None, None), *keys.items())
        assert id in (None, *keys)
        assert secret in (None, *keys.values())

    def settled(self):
        """The one credential, which every consumer holds."""
        (pair,) = self.remotes.keys.items()
        assert self.copies() == (pair, pair)
        return pair[1]

    def snapshot(self):
        keys = self.remotes.keys
        return {"keys": len(keys), "work": [pair in keys.items() for pair in self.copies()]}


class Hook:
    composite, last_delivery = Webhook, ("update", "hook")
    given = {"repository": "acme/site", "url": "https://hooks.example.com/github", "secret_name": "hook"}  # noqa: RUF012

    def __init__(self, remotes):
        self.remotes = remotes

    def signing(self):
        return [hook["config"]["secret"] for hook in self.remotes.github["acme/site"].hooks.values()]

    def invariant(self):
        for secret in self.signing():
            assert secret in (self.remotes.stored().get("hook"), self.remotes.stored("AWSPREVIOUS").get("hook"))

    def settled(self):
        (secret,) = self.signing()
        assert secret == self.remotes.stored()["hook"]
        assert len(bytes.fromhex(secret)) == 32
        return secret

    def snapshot(self):
        stored = self.remotes.stored()
        return [*stored, *(secret in stored.values() for secret in self.signing())]


@pytest.fixture(params=[Key, Hook])
def kind(request, remotes):
    kind = request.param(remotes)
    remotes.invariant = kind.invariant
    return kind


@pytest.fixture
def resource(kind, remotes):
    return Harness(kind.composite, config=remotes.config)


@pytest.fixture
def args(kind):
    return lambda age=MONTH, **more: {**kind.given, "recovery_window_days": 0, "rotate_after": age, **more}


@pytest.fixture
def up(kind, resource, args):
    def up(*age, **more):
        resource.up(args(*age, **more))
        assert not resource.preview(args(*age, **more))
        return kind.settled()

    return up


def writes(remotes):
    aws = [call for call in remotes.aws.calls if not call.startswith(("Get", "List", "Describe"))]
    return aws, list(remotes.github.writes)


def test_it_survives_every_fault(kind, remotes, args, monkeypatch):
    destroy = Harness.destroy

    def destroy_in_mid_rotation(harness, **options):
        with monkeypatch.context() as patch:
            if len(remotes.keys) == 2:  # the old key may then go just ahead of its last copy
                patch.setattr(remotes, "invariant", lambda: None)
            destroy(harness, **options)

    monkeypatch.setattr(Harness, "destroy", destroy_in_mid_rotation)
    # The sweep's clock never runs out of this age, except for the renewal that it adds.
    series = [args(None), args(timedelta(days=3650))]
    cases = sweep(kind.composite, series, kind.snapshot, config=remotes.config, reset=remotes.reset, pairs=5)
    assert remotes.checks > cases > 50


@pytest.mark.parametrize("age", [MONTH, MONTH.total_seconds(), "P30D"])
def test_it_rotates_each_time_that_it_is_due(resource, args, up, age):
    seen = [up(age)]
    for _ in range(2):
        resource.advance(29 * DAY)
        assert not resource.preview(args(age))
        resource.advance(2 * DAY)
        resource.refresh()
        assert resource.preview(args(age))
        assert "due for renewal" in "".join(resource.messages)
        seen.append(up(age))
    assert len(set(seen)) == 3
    assert not [secret for secret in seen if secret in "".join(resource.messages)]


def test_adding_changing_and_removing_it_writes_nothing(remotes, resource, args, up):
    first, before = up(None), writes(remotes)
    for age in MONTH, 2 * MONTH, 10 * DAY, None, MONTH:
        resource.advance(DAY)
        assert resource.preview(args(age))
        assert "+-" not in "".join(resource.messages)
        assert up(age) == first
    assert writes(remotes) == before
    assert up(2 * MONTH, serial=2) != first


def test_a_shorter_age_counts_at_once(resource, up):
    first = up()
    resource.advance(10 * DAY)
    assert up(9 * DAY) != first


def test_a_key_has_the_date_that_iam_gives_and_a_secret_that_of_the_edit(kind, resource, up):
    first = up(None)
    resource.advance(40 * DAY)
    second = up()
    assert (second != first) is isinstance(kind, Key)
    resource.advance(29 * DAY)
    assert up() == second
    resource.advance(2 * DAY)
    assert up() != second


def test_a_new_serial_rotates_while_it_is_added_or_removed(up):
    assert len({up(None), up(serial=2), up(None, serial=3)}) == 3


@pytest.mark.parametrize("age_before", [None, MONTH])
def test_a_refused_delivery_keeps_the_old_credential(kind, remotes, resource, args, up, age_before):
    first = up(age_before)
    resource.advance(31 * DAY)
    remotes.github.inject(error_reply(403), "^(PUT|PATCH)")
    with pytest.raises(OperationError, match="403"):
        resource.up(args(events=["release"]) if isinstance(kind, Hook) else args())
    assert kind.settled() == first
    assert up(age_before and 2 * MONTH) == first


def test_a_repository_out_of_reach_stops_it_before_the_store_changes(kind, remotes, resource, args, up):
    first = up()
    resource.advance(31 * DAY)
    remotes.github["acme/site"].access = "none"
    with pytest.raises(OperationError, match="no access"):
        resource.up(args())
    assert "UpdateSecret" not in remotes.aws.calls
    assert kind.settled() == first


@pytest.mark.parametrize("after", [False, True])
def test_a_killed_rotation_that_is_due_again_makes_no_third_credential(kind, resource, args, up, after):
    first = up()
    resource.advance(31 * DAY)
    resource.kill_at(*kind.last_delivery, after=after)
    with pytest.raises(KilledError):
        resource.up(args())
    resource.advance(31 * DAY)
    resource.up(args())
    assert "the next `up` renews it" in "".join(resource.messages)
    assert len({first, kind.settled(), up()}) == 3


def test_a_new_serial_waits_for_a_killed_rotation(kind, resource, args, up):
    first = up()
    resource.advance(31 * DAY)
    resource.kill_at(*kind.last_delivery)
    with pytest.raises(KilledError):
        resource.up(args())
    with pytest.raises(OperationError, match="with its serial first"):
        resource.up(args(serial=2))
    assert kind.settled() == first
    assert up(serial=2) != first


@pytest.mark.parametrize("kind", [Key], indirect=True)
def test_an_old_key_that_outlasts_a_whole_period_is_retired_first(kind, remotes, resource, args, up):
    first = up()
    resource.advance(31 * DAY)
    remotes.aws.inject(aws_error("AccessDenied"), "DeleteAccessKey")
    with pytest.raises(OperationError, match="AccessDenied"):
        resource.up(args())
    both, delivered = remotes.keys, kind.copies()[0][1]
    resource.advance(31 * DAY)

    remotes.github["acme/site"].access = "none"
    with pytest.raises(OperationError, match="no access"):
        resource.up(args())
    assert remotes.keys == both  # the rollback spares the key that is in use
    remotes.github["acme/site"].access = "write"

    resource.up(args())
    assert kind.settled() == delivered
    assert len({first, delivered, up()}) == 3


@pytest.mark.parametrize("age", [0, -1, -DAY, 1e15, float("nan"), "monthly", "", [30], True])
def test_a_wrong_age_is_refused_before_any_call(remotes, resource, args, age):
    for operation in resource.preview, resource.up:
        with pytest.raises((OperationError, ProgramError), match="rotate_after"):
            operation(args(age))
    assert writes(remotes) == ([], [])


def test_an_unknown_age_can_be_previewed(resource, args, up):
    assert resource.preview(args(pulumi.UNKNOWN))
    up()
    assert resource.preview(args(pulumi.UNKNOWN))


def test_an_older_argument_of_that_name_keeps_its_meaning(remotes):
    resource = Harness(OlderWebhook, config=remotes.config)
    resource.up(Hook.given, rotate_after=30)
    resource.advance(DAY)
    assert not resource.preview(Hook.given, rotate_after=30)


def test_the_stored_name_has_no_file_in_it():
    assert name_of(RotatingSigningSecret) == "pulumi_saga_github:RotatingSigningSecret"


def test_other_languages_give_seconds_or_a_duration():
    resources = schema_of(Package("saga-github", "0.1.0", [DeliveredAccessKey, Webhook]))["resources"]
    for name in "DeliveredAccessKey", "Webhook":
        resource = resources[f"saga-github:index:{name}"]
        assert resource["inputProperties"]["rotateAfter"]["oneOf"] == [{"type": "string"}, {"type": "number"}]
        assert "rotateAfter" not in resource["requiredInputs"]


def program(host, age):
    """Both composites, with an age that is given as text or in seconds."""
    key = {**Key.given, "grace_seconds": 0, "recovery_window_days": 0, "rotate_after": age}
    hook = {**Hook.given, "recovery_window_days": 0, "rotate_after": age}
    if host == "yaml":
        resources = {
            name: {
                "type": f"saga-github:index:{name}",
                "properties": {camel(k): v for k, v in given.items() if v is not None},
            }
            for name, given in (("DeliveredAccessKey", key), ("Webhook", hook))
        }
        return "Main.yaml", json.dumps({"resources": resources})
    lines = ["import pulumi_saga.plugin", "from pulumi_saga_github import DeliveredAccessKey, Webhook"]
    if host == "plugin":
        lines.append("pulumi_saga.plugin.use('saga-github', [DeliveredAccessKey, Webhook])")
    return "__main__.py", "\n".join([*lines, f"DeliveredAccessKey('key', **{key})", f"Webhook('hook', **{hook})"])


@pytest.mark.parametrize("host", ["dynamic", "plugin", "yaml"])
def test_on_the_engine(remotes, stack, host):
    kinds = Key(remotes), Hook(remotes)
    remotes.invariant = lambda: [kind.invariant() for kind in kinds]
    remotes.aws.attach(stack)
    stack.env |= {"GITHUB_BASE_URL": remotes.github.url, "GITHUB_TOKEN": remotes.github.token}
    if host == "yaml":
        stack.use_yaml()
    if host != "dynamic":
        stack.add_plugin("saga-github", (REPOSITORY / "packages/saga-github/__main__.py").read_text())

    said = []

    def up():
        said.append(stack.up("--skip-preview").output)
        return {kind.settled() for kind in kinds}

    stack.write(*program(host, None))
    first = up()
    stack.write(*program(host, "P30D"))
    assert up() == first
    stack.preview("--expect-no-changes")

    stack.write(*program(host, 0.001))  # a test cannot move the provider's clock
    second = up()
    third = up()  # with no edit
    assert len(first | second | third) == 6
    said += [file.read_text() for file in stack.backend.rglob("*.json")]
    assert not [secret for secret in first | second | third if secret in "".join(said)]
    stack.destroy()
    assert not remotes.users
    assert not remotes.stored()
