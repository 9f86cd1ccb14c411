"""One statement in a policy that others write too, as a step and as a resource."""

import dataclasses
from typing import Any, Self

import pulumi

from pulumi_saga import Arg, Args, Composite, Context, Found, ProgramError, Saga, arg
from pulumi_saga._causes import NAMES_NOTHING, OBJECT_GONE, Cause
from pulumi_saga_aws._arns import Arn, check_arn
from pulumi_saga_aws._connection import Aws
from pulumi_saga_aws._locators import locator
from pulumi_saga_aws._policies import UNTIL_IAM_SHOWS, Document, equivalent, marked_sid, parsed
from pulumi_saga_aws._resource_policies import POLICIES
from pulumi_saga_aws._shared import Part, SharedDocument, no_owner
from pulumi_saga_aws._step import AwsObject, AwsStep


class ResourcePolicyStatement(AwsStep[AwsObject]):
    """One statement in the policy of a bucket, a topic, a KMS key or a queue. The others stay as they are.

    Its Sid, which is the result's `id`, is the letters and digits of `name` and then the ownership mark.
    """

    identity = ("connection", "resource_arn", "name")
    retry = UNTIL_IAM_SHOWS

    resource_arn: str
    """The bucket, topic, KMS key (not an alias) or queue whose policy gets the statement."""
    statement: Document
    """A dict or JSON text, with a principal, an action and a resource, and with no `Sid`."""
    name: str = "PulumiSaga"
    """Its first 60 letters and digits start the Sid."""

    @property
    def lag(self) -> int:
        """The seconds for which a read may miss a write, which depend on the service in `resource_arn`."""
        if not isinstance(self.resource_arn, str):  # a preview does not know it yet
            return 0
        named = self.resource_arn.split(":")[2:3]  # `validate` may not have seen it yet
        return next((policy.lag for service, policy in POLICIES.items() if [service] == named), 0)

    @property
    def _regional(self) -> bool:
        return bool(self._owner.region)

    @property
    def _owner(self) -> Arn:
        return Arn.of(self.resource_arn)

    def validate(self) -> None:
        check_arn("resource_arn", self.resource_arn, tuple(POLICIES))
        statement = parsed(self.statement, "The statement")
        if "Effect" not in statement:
            raise ProgramError("The statement has no Effect. Give one statement, not a whole policy.")
        if statement["Effect"] not in ("Allow", "Deny"):
            raise ProgramError(f'The statement\'s Effect is "Allow" or "Deny", not {statement["Effect"]!r}.')
        for element in statement:
            if element.removeprefix("Not") not in ("Sid", "Effect", "Principal", "Action", "Resource", "Condition"):
                raise ProgramError(f"A statement has no element {element!r}. Check its spelling.")
        if "Sid" in statement:
            raise ProgramError("The Sid marks who made the statement, so leave it out. Give its start as name.")
        # KMS would accept a statement with no Action or no Resource, and ignore it.
        for element in "Principal", "Action", "Resource":
            if element not in statement and f"Not{element}" not in statement:
                raise ProgramError(f"The statement has no {element}, which one in a resource's policy needs.")

    def do(self, ctx: Context) -> AwsObject:
        self._owner.require_reached_by(self._checked_client(ctx))
        return self._write(ctx, self._result(ctx), if_no_owner=NAMES_NOTHING)

    def update(self, ctx: Context, old: Self, made: AwsObject) -> AwsObject:
        return self._write(ctx, made, if_no_owner=OBJECT_GONE)

    def undo(self, ctx: Context, made: AwsObject) -> None:
        self._policy(ctx, made).set(ctx, made.id, None)

    def find(self, ctx: Context) -> Found[AwsObject] | None:
        if not self._owner.is_reached_by(self._checked_client(ctx)):
            return None
        made = self._result(ctx)
        return Found(made, ours=True) if self._policy(ctx, made).look(made.id) else None

    def read(self, ctx: Context, made: AwsObject) -> tuple[Self, AwsObject] | None:
        live = self._policy(ctx, made).look(made.id)
        if not live:
            return None
        if equivalent(live, self._part(made)):
            return self, made
        return dataclasses.replace(self, statement={key: live[key] for key in live if key != "Sid"}), made

    def locate(self, ctx: Context, made: AwsObject) -> str:
        """Identifies it by the ARN of the policy's owner and its Sid."""
        names = {"Arn": self.resource_arn, "Sid": made.id}
        return locator(made.account, made.region, f"{self._owner.service}:RemovePermission", names)

    def _result(self, ctx: Context) -> AwsObject:
        mark = ctx.idempotency_key
        return AwsObject(id=marked_sid(self.name, mark), mark=mark, **self._location(ctx))

    def _policy(self, ctx: Context, made: AwsObject) -> SharedDocument:
        return POLICIES[self._owner.service](self._checked_client(ctx, made), self.resource_arn)

    def _part(self, made: AwsObject) -> Part:
        return {"Sid": made.id, **parsed(self.statement)}

    def _write(self, ctx: Context, made: AwsObject, *, if_no_owner: Cause) -> AwsObject:
        owner_exists = self._policy(ctx, made).set(ctx, made.id, self._part(made))
        if not owner_exists:
            raise no_owner(self.resource_arn, if_no_owner)
        return made


class PolicyStatementArgs(Args):
    """A statement, and the bucket, topic, KMS key or queue whose policy gets it."""

    resource_arn: Arg[str]
    """Of a bucket, a topic, a KMS key or a queue."""
    statement: Arg[dict[str, Any] | str]
    """With no Sid."""
    name: Arg[str] = arg(default="PulumiSaga")
    """The start of the Sid."""
    aws: Arg[Aws] = arg(default=Aws())
    """The connection to AWS. By default it uses the stack's `aws:` config."""


class PolicyStatement(Composite[PolicyStatementArgs], module="aws"):
    """One statement in a policy that other stacks and tools write too."""

    sid: pulumi.Output[str]
    """The statement's Sid, which starts with `name` and ends in the resource's ownership mark."""

    @classmethod
    def steps(cls, saga: Saga, args: PolicyStatementArgs) -> dict[str, object]:
        statement = ResourcePolicyStatement(resource_arn=args.resource_arn, statement=args.statement, name=args.name)
        return {"sid": saga.step("statement", statement).id}
