"""A role together with its policies, for programs."""

from typing import Any

import pulumi

from pulumi_saga import Arg, Args, Composite, ListArg, MapArg, Saga, arg
from pulumi_saga_aws._connection import Aws
from pulumi_saga_aws._iam_role import IamRole, IamRolePolicy, IamRolePolicyAttachment


class RoleWithPoliciesArgs(Args):
    """The settings of an IAM role, with its inline and attached policies."""

    name: Arg[str]
    """Unique in the account. A change makes a new role, and then deletes the old one."""
    assume_role_policy: Arg[dict[str, Any] | str]
    """Who may assume the role, as a dict or JSON text."""
    inline_policies: MapArg[dict[str, Any] | str] = arg(default={})
    """By name."""
    managed_policy_arns: ListArg[str] = arg(default=[])
    """The policies to attach. A new one is attached before an old one is detached."""
    description: Arg[str] = arg(default="")
    """Free text that IAM shows with the role."""
    max_session_duration: Arg[int] = arg(default=3600)
    """The longest session that may be asked for, in seconds."""
    path: Arg[str] = arg(default="/")
    """The IAM path. IAM cannot move a role, so it can change only together with `name`."""
    permissions_boundary: Arg[str | None] = arg(default=None)
    """The ARN of a managed policy that limits what its other policies can allow."""
    tags: MapArg[str] = arg(default={})
    """Only these tags are managed. Tags that others add are left alone."""
    adopt: Arg[bool] = arg(default=False)
    """Take over a role of this name, and those of these policies that it has."""
    aws: Arg[Aws] = arg(default=Aws())
    """The connection to AWS. By default it uses the stack's `aws:` config."""


class RoleWithPolicies(Composite[RoleWithPoliciesArgs], module="aws"):
    """A role that has all of its policies by the time that another resource gets its ARN."""

    arn: pulumi.Output[str]
    """The role's ARN. It resolves only once every policy has been written."""
    name: pulumi.Output[str]
    """The role's name. It resolves only once every policy has been written."""

    @classmethod
    def steps(cls, saga: Saga, args: RoleWithPoliciesArgs) -> dict[str, object]:
        wanted = IamRole(
            name=args.name,
            assume_role_policy=args.assume_role_policy,
            description=args.description,
            max_session_duration=args.max_session_duration,
            path=args.path,
            permissions_boundary=args.permissions_boundary,
            tags=args.tags,
        )
        role = saga.step("role", wanted, adopt=args.adopt)
        # By `args.name`, which a preview knows, so that it checks the policies before the role is made.
        for name, document in args.inline_policies.items():
            saga.step(f"inline/{name}", IamRolePolicy(role=args.name, name=name, document=document), adopt=args.adopt)
        # By number, since a preview may not know an ARN. Records are matched by identity, so the order does not matter.
        for number, arn in enumerate(args.managed_policy_arns):
            saga.step(f"attached/{number}", IamRolePolicyAttachment(role=args.name, policy_arn=arn), adopt=args.adopt)
        return {"arn": role.arn, "name": role.id}
