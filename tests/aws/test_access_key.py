import pytest

from aws_composites import POLICY, Deployer, Steps, step
from moto_server import aws_error
from pulumi_saga.testing import Harness, OperationError, sweep
from pulumi_saga.testing._loopback import before
from pulumi_saga_aws import IamAccessKey, IamRotatingAccessKey


@pytest.fixture
def deployer(moto):
    return Harness(Deployer, config=moto.config)


def keys(moto, user="deployer"):
    return [key["AccessKeyId"] for key in moto.client("iam").list_access_keys(UserName=user)["AccessKeyMetadata"]]


def stored_key(moto):
    reply = moto.client("secretsmanager").get_secret_value(SecretId="deployer", VersionStage="AWSCURRENT")
    return reply["SecretString"].partition(":")[0]


def changes(moto):
    return [call for call in moto.calls if not call.startswith(("Get", "List", "Describe"))]


def test_rotation_retires_the_old_key_last_and_the_user_goes_after_its_parts(moto, deployer):
    first = deployer.up()["key_id"]
    moto.calls.clear()
    second = deployer.up(serial=2)["key_id"]
    assert changes(moto) == ["CreateAccessKey", "UpdateSecret", "DeleteAccessKey"]
    assert keys(moto) == [second] == [stored_key(moto)] != [first]
    moto.calls.clear()
    deployer.destroy()
    assert changes(moto) == ["DeleteSecret", "DeleteAccessKey", "DeleteUserPolicy", "DeleteUser"]


def test_a_lost_reply_leaves_one_key_whose_secret_we_hold(moto, deployer):
    first = deployer.up()["key_id"]
    moto.inject("drop", "CreateAccessKey")
    moto.calls.clear()
    second = deployer.up(serial=2)["key_id"]
    assert changes(moto) == ["CreateAccessKey", "DeleteAccessKey", "CreateAccessKey", "UpdateSecret", "DeleteAccessKey"]
    assert keys(moto) == [second] == [stored_key(moto)] != [first]


def test_the_proof_waits_for_a_new_key_and_rolls_back_one_that_never_works(moto, deployer):
    first = deployer.up()["key_id"]
    moto.inject(aws_error("InvalidClientTokenId", status=403), "GetCallerIdentity", times=None)
    with pytest.raises(OperationError, match="STS does not accept"):
        deployer.up(serial=2)
    assert deployer.waited > 90
    moto.heal()
    assert keys(moto) == [first] == [stored_key(moto)]
    moto.inject(aws_error("InvalidClientTokenId", status=403), "GetCallerIdentity", times=4)
    assert [deployer.up(serial=2)["key_id"]] == keys(moto) != [first]


def test_the_proof_refuses_a_key_that_signs_in_as_another(moto, deployer):
    def delete_the_key():
        moto.client("iam").delete_access_key(UserName="deployer", AccessKeyId=keys(moto)[0])

    deployer.up()
    moto.inject(before(delete_the_key), "GetCallerIdentity")
    with pytest.raises(OperationError, match="signs in as"):
        deployer.up(policy={**POLICY, "Id": "changed"})


def test_a_key_made_by_hand_is_never_claimed(moto, deployer):
    first = deployer.up()["key_id"]
    theirs = moto.client("iam").create_access_key(UserName="deployer")["AccessKey"]["AccessKeyId"]
    with pytest.raises(OperationError, match="already exists"):
        deployer.up(serial=2)
    assert theirs in " ".join(deployer.messages)
    assert keys(moto) == [first, theirs]


def test_a_third_key_is_refused_with_the_remedy(moto, deployer):
    deployer.up()
    moto.inject(aws_error("AccessDenied", status=403), "DeleteAccessKey")
    with pytest.raises(OperationError):
        deployer.up(serial=2)
    with pytest.raises(OperationError, match="with its serial first"):
        deployer.up(serial=3)
    deployer.up(serial=2)
    assert [deployer.up(serial=3)["key_id"]] == keys(moto)


def test_a_key_deleted_by_hand_is_replaced_after_a_refresh(moto, deployer):
    first = deployer.up()["key_id"]
    moto.client("iam").delete_access_key(UserName="deployer", AccessKeyId=first)
    deployer.refresh()
    assert [deployer.up()["key_id"]] == keys(moto) == [stored_key(moto)]


def test_a_key_can_be_inactive(moto):
    iam = moto.client("iam")
    iam.create_user(UserName="ci")
    harness = Harness(Steps, config=moto.config)
    for active, status in (False, "Inactive"), (True, "Active"):
        harness.up(steps=[step(IamAccessKey, user="ci", active=active)])
        assert [key["Status"] for key in iam.list_access_keys(UserName="ci")["AccessKeyMetadata"]] == [status]


def test_sweep(moto):
    def snapshot():
        held = [secret["Name"] for secret in moto.client("secretsmanager").list_secrets()["SecretList"]]
        stored = stored_key(moto) if held else None
        for user in moto.client("iam").list_users()["Users"]:
            held += ["user", *moto.client("iam").list_user_policies(UserName=user["UserName"])["PolicyNames"]]
            held += ["the stored key" if key == stored else "another key" for key in keys(moto)]
        return held

    sweep(Deployer, [{}, {"serial": 2}], snapshot, config=moto.config, pairs=3)


def test_a_rotating_key_takes_over_a_plain_one_and_is_replaced_only_when_due(moto):
    moto.client("iam").create_user(UserName="ci")
    resource = Harness(Steps, config=moto.config)

    def up(cls, **fields):
        return resource.up(steps=[step(cls, **{"user": "ci"} | fields)])["ids"]

    first = up(IamAccessKey)
    assert up(IamRotatingAccessKey, rotate_after=3600) == first
    assert up(IamRotatingAccessKey, rotate_after=3600, active=False) == first
    with pytest.raises(OperationError, match="rotate_after must be above zero"):
        up(IamRotatingAccessKey, rotate_after=0)
    resource.advance(3601)
    assert up(IamRotatingAccessKey) == first
    moto.calls.clear()
    second = up(IamRotatingAccessKey, rotate_after=3600)
    assert changes(moto) == ["CreateAccessKey", "DeleteAccessKey"]
    assert up(IamAccessKey) == second != first
