"""Composites for the tests of the AWS steps."""

import json
from typing import Any

import pulumi

from pulumi_saga import Arg, Args, Composite, ListArg, MapArg, Probe, RefusedError, arg
from pulumi_saga._codec.names import class_named, name_of
from pulumi_saga._dynamic.properties import LEDGER
from pulumi_saga_aws import AccessKeyWorks, Aws, IamAccessKey, IamUser, IamUserPolicy, SecretsManagerSecret

POLICY = {"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "s3:GetObject", "Resource": "*"}]}


class Fail(Probe[None]):
    def do(self, ctx):
        raise RefusedError("the last step fails")


class StepsArgs(Args):
    steps: ListArg[dict[str, Any]]
    adopt: Arg[bool] = arg(default=False)
    fail: Arg[bool] = arg(default=False)
    aws: Arg[Aws] = arg(default=Aws())
    other: Arg[Aws | None] = arg(default=None)


class Steps(Composite[StepsArgs]):
    """Any steps, each given as `step(cls, **fields)`."""

    ids: pulumi.Output[list[str]]

    @classmethod
    def steps(cls, saga, args):
        ids = []
        for number, one in enumerate(args.steps):
            made = class_named(one["class"])(**one["fields"])
            ids.append(saga.step(f"step{number}", made, adopt=args.adopt).id)
        if args.fail:
            saga.step("fail", Fail())
        return {"ids": ids}


def step(cls, **fields):
    return {"class": name_of(cls), "fields": fields}


def rewrite_in_format_1(harness):
    """Leaves its state as release 1 wrote it: with no fingerprint, and no word of which connection a step used."""
    stored = harness._state.outputs[LEDGER]
    ledger = json.loads(stored["value"])
    ledger |= {"format": 1, "connections": {one["path"]: one["connection"] for one in ledger.pop("remotes")}}
    del ledger["recent"], ledger["secret_values"]
    for record in ledger["records"]:
        record["fields"].pop("holds_data", None)
        for name in "origin", "locator", "marked", "remotes", "remotes_guessed":
            record.pop(name, None)
    stored["value"] = json.dumps(ledger)


class DeployerArgs(Args):
    name: Arg[str] = arg(default="deployer")
    serial: Arg[int] = arg(default=1)
    policy: MapArg[Any] = arg(default=POLICY)
    aws: Arg[Aws] = arg(default=Aws())


class Deployer(Composite[DeployerArgs]):
    key_id: pulumi.Output[str]

    @classmethod
    def steps(cls, saga, args):
        user = saga.step("user", IamUser(name=args.name))
        saga.step("policy", IamUserPolicy(user=user.id, name="deploy", document=args.policy))
        key = saga.step("key", IamAccessKey(user=user.id, serial=args.serial))
        saga.step("proof", AccessKeyWorks(key_id=key.id, secret=key.secret, user_arn=user.arn))
        saga.step("copy", SecretsManagerSecret(name=args.name, value=key.id + ":" + key.secret, recovery_window_days=0))
        return {"key_id": key.id}
