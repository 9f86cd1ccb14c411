"""IAM roles, their inline policies and the managed policies that are attached to them.

IAM refuses to delete a role that still has a policy, so name it after the role and never `within=` it.
"""

import dataclasses
import re
from collections.abc import Callable, Iterator
from typing import Any, Self

from pulumi_saga import Context, Found, ProgramError, RefusedError
from pulumi_saga._causes import ARGUMENT_NEEDED
from pulumi_saga._errors import with_cause
from pulumi_saga_aws._error_codes import call_ignoring, ignoring
from pulumi_saga_aws._iam import IAM_LAG, check_iam_path, check_name, delete_once_empty
from pulumi_saga_aws._lag import require_shown, send_delete
from pulumi_saga_aws._policies import UNTIL_IAM_SHOWS, Document, compact, equivalent, parsed, principals_may_be_new
from pulumi_saga_aws._step import AwsObject, AwsStep
from pulumi_saga_aws._tags import LiveObject, TaggedStep, Tags, as_dict, as_list

_GONE = ("NoSuchEntity",)
_MAX_INLINE_POLICIES = 10_240


class IamRole(TaggedStep):
    """A role. The result's `id` is its name."""

    _service, _regional = "iam", False
    identity = ("connection", "_name")
    lag = IAM_LAG
    """The seconds for which IAM's reads may miss a write."""
    retry = UNTIL_IAM_SHOWS

    name: str
    """Unique in the account. A change makes a new role, and then deletes the old one."""
    assume_role_policy: Document
    """Who may assume the role, as a dict or JSON text."""
    description: str = ""
    """Free text that IAM shows with the role."""
    max_session_duration: int = 3600
    """The longest session that may be asked for, in seconds."""
    path: str = "/"
    """The IAM path. IAM cannot move a role, so it can change only together with `name`."""
    permissions_boundary: str | None = None
    """The ARN of a managed policy that limits what its other policies can allow."""

    @property
    def _name(self) -> str:
        return self.name.lower()  # IAM ignores case

    def validate(self) -> None:
        super().validate()
        check_name("role", self.name, 64)
        _check_policy(self.assume_role_policy, "assume_role_policy")
        check_iam_path("role", self.path)
        if not 3600 <= self.max_session_duration <= 43_200:
            raise ProgramError(f"max_session_duration is 3,600 to 43,200 seconds, not {self.max_session_duration:,}.")

    def do(self, ctx: Context) -> AwsObject:
        boundary = {"PermissionsBoundary": self.permissions_boundary} if self.permissions_boundary else {}
        with principals_may_be_new():
            reply = self._api(ctx).create_role(
                RoleName=self.name,
                AssumeRolePolicyDocument=compact(self.assume_role_policy),
                Description=self.description,
                MaxSessionDuration=self.max_session_duration,
                Path=self.path,
                Tags=as_list(self._tags_for_create(ctx)),
                **boundary,
            )
        return self._result(ctx, reply["Role"])

    def locate(self, ctx: Context, made: AwsObject) -> str:
        """Identifies it by its account and name."""
        return self._locator(made, "DeleteRole", RoleName=self.name)

    def _result(self, ctx: Context, role: dict[str, Any]) -> AwsObject:
        return AwsObject(id=role["RoleName"], arn=role["Arn"], mark=role["RoleId"], **self._location(ctx))

    def _look_up(self, ctx: Context, api: Any) -> LiveObject | None:
        role = _get_role(api, self.name)
        return LiveObject(self._result(ctx, role), as_dict(role.get("Tags"))) if role else None

    def _live_fields(self, api: Any, made: AwsObject) -> dict[str, Any] | None:
        role = _get_role(api, self.name)
        if not role:
            return None
        trust = role["AssumeRolePolicyDocument"]
        return {
            "assume_role_policy": self.assume_role_policy if equivalent(trust, self.assume_role_policy) else trust,
            "description": role.get("Description", ""),
            "max_session_duration": role["MaxSessionDuration"],
            "path": role["Path"],
            "permissions_boundary": role.get("PermissionsBoundary", {}).get("PermissionsBoundaryArn"),
        }

    def _changes(self, ctx: Context, api: Any, old: Self, made: AwsObject) -> Iterator[Callable[[], object]]:
        name, boundary = self.name, self.permissions_boundary
        if self.path != old.path:
            message = f"IAM cannot move the role {name} from the path {old.path}. Keep it, or choose another name too."
            raise with_cause(ARGUMENT_NEEDED, RefusedError(message))
        if not equivalent(self.assume_role_policy, old.assume_role_policy):
            yield lambda: self._trust(api)
        if (self.description, self.max_session_duration) != (old.description, old.max_session_duration):
            settings = {"Description": self.description, "MaxSessionDuration": self.max_session_duration}
            yield lambda: api.update_role(RoleName=name, **settings)
        if boundary and boundary != old.permissions_boundary:
            yield lambda: api.put_role_permissions_boundary(RoleName=name, PermissionsBoundary=boundary)
        elif old.permissions_boundary and not boundary:
            yield lambda: send_delete(ctx, _GONE, api.delete_role_permissions_boundary, RoleName=name)

    def _trust(self, api: Any) -> None:
        with principals_may_be_new():
            api.update_assume_role_policy(RoleName=self.name, PolicyDocument=compact(self.assume_role_policy))

    def _delete(self, ctx: Context, api: Any, made: AwsObject) -> None:
        remedy = f"Remove the policies and instance profiles that others gave {self.name}."
        delete_once_empty(ctx, remedy, api.delete_role, RoleName=self.name)

    def _tag(self, api: Any, made: AwsObject, tags: Tags) -> None:
        api.tag_role(RoleName=self.name, Tags=as_list(tags))

    def _untag(self, api: Any, made: AwsObject, keys: list[str]) -> None:
        api.untag_role(RoleName=self.name, TagKeys=keys)


class _OfRole(AwsStep[AwsObject]):
    """A policy of a role. It bears no mark, so the result has the role's id, which tells it from a later role's."""

    _service, _regional = "iam", False
    identity = ("connection", "_name")
    lag = IAM_LAG
    """The seconds for which IAM's reads may miss a write."""

    role: str
    """The role's name, not its ARN."""

    @property
    def _policy(self) -> str:
        """What the role knows it by."""
        raise NotImplementedError

    def _put(self, api: Any) -> None:
        raise NotImplementedError

    def _take_off(self, ctx: Context, api: Any) -> None:
        raise NotImplementedError

    def _live(self, api: Any) -> Self | None:
        raise NotImplementedError

    @property
    def _name(self) -> str:
        return f"{self.role}:{self._policy}".lower()

    def update(self, ctx: Context, old: Self, made: AwsObject) -> AwsObject:
        api = self._api(ctx, made)
        live = self._result_for_live_role(ctx, api)
        require_shown(ctx, made, live)
        self._require_same_object(made, live)
        self._put(api)
        return made

    def undo(self, ctx: Context, made: AwsObject) -> None:
        api = self._api(ctx, made)
        live = self._result_for_live_role(ctx, api)
        require_shown(ctx, made, live)
        if not self._is_replaced(ctx, made, live):
            self._take_off(ctx, api)

    def find(self, ctx: Context) -> Found[AwsObject] | None:
        api = self._api(ctx)
        live = self._live(api)
        made = self._result_for_live_role(ctx, api) if live else None
        return Found(made, ours=None if live == self else False) if made else None

    def read(self, ctx: Context, made: AwsObject) -> tuple[Self, AwsObject] | None:
        api = self._api(ctx, made)
        live = self._live(api)
        if live is None or self._is_replaced(ctx, made, self._result_for_live_role(ctx, api)):
            return None
        return live, made

    def _add(self, ctx: Context) -> AwsObject:
        api = self._api(ctx)
        made = self._result(ctx, api.get_role(RoleName=self.role)["Role"])
        self._put(api)
        return made

    def _result(self, ctx: Context, role: dict[str, Any]) -> AwsObject:
        return AwsObject(id=f"{self.role}:{self._policy}", mark=role["RoleId"], **self._location(ctx))

    def _result_for_live_role(self, ctx: Context, api: Any) -> AwsObject | None:
        """The result that a policy of the present role of this name has, whether or not the policy exists."""
        role = _get_role(api, self.role)
        return self._result(ctx, role) if role else None


class IamRolePolicy(_OfRole):
    """An inline policy of a role, given as a dict or as JSON text. One that is already there is never overwritten."""

    name: str
    """Unique among the role's inline policies."""
    document: Document
    """The policy, as a dict or JSON text."""

    @property
    def _policy(self) -> str:
        return self.name

    def validate(self) -> None:
        check_name("role", self.role, 64)
        check_name("policy", self.name, 128)
        _check_policy(self.document, f"The policy {self.name}")
        size = len("".join(compact(self.document).split()))  # IAM does not count white space
        if size > _MAX_INLINE_POLICIES:
            raise ProgramError(
                f"The policy has {size:,} characters, and IAM allows a role {_MAX_INLINE_POLICIES:,} inline. "
                "Shorten it, or attach a managed policy."
            )

    def do(self, ctx: Context) -> AwsObject:
        return self._add(ctx)

    def locate(self, ctx: Context, made: AwsObject) -> str:
        """Identifies it by its account, role and name."""
        return self._locator(made, "DeleteRolePolicy", RoleName=self.role, PolicyName=self.name)

    def _put(self, api: Any) -> None:
        api.put_role_policy(RoleName=self.role, PolicyName=self.name, PolicyDocument=compact(self.document))

    def _take_off(self, ctx: Context, api: Any) -> None:
        send_delete(ctx, _GONE, api.delete_role_policy, RoleName=self.role, PolicyName=self.name)

    def _live(self, api: Any) -> Self | None:
        reply = call_ignoring(_GONE, api.get_role_policy, RoleName=self.role, PolicyName=self.name)
        if not reply:
            return None
        document = reply["PolicyDocument"]
        return self if equivalent(document, self.document) else dataclasses.replace(self, document=document)


class IamRolePolicyAttachment(_OfRole):
    """Attaches a managed policy to a role. The policy itself is never changed or deleted."""

    policy_arn: str
    """A managed policy that exists already, either AWS's or your own."""

    @property
    def _policy(self) -> str:
        return self.policy_arn

    def validate(self) -> None:
        check_name("role", self.role, 64)
        if not re.fullmatch(r"arn:aws[a-z-]*:iam::(aws|\d{12}):policy/\S+", self.policy_arn):
            raise ProgramError(f"policy_arn takes the ARN of a managed policy, not {self.policy_arn!r}.")

    def do(self, ctx: Context) -> AwsObject:
        return self._add(ctx)

    def locate(self, ctx: Context, made: AwsObject) -> str:
        """Identifies it by its account, role and policy."""
        return self._locator(made, "DetachRolePolicy", RoleName=self.role, PolicyArn=self.policy_arn)

    def _put(self, api: Any) -> None:
        api.attach_role_policy(RoleName=self.role, PolicyArn=self.policy_arn)

    def _take_off(self, ctx: Context, api: Any) -> None:
        send_delete(ctx, _GONE, api.detach_role_policy, RoleName=self.role, PolicyArn=self.policy_arn)

    def _live(self, api: Any) -> Self | None:
        with ignoring(*_GONE):
            pages = api.get_paginator("list_attached_role_policies").paginate(RoleName=self.role)
            if self.policy_arn.lower() in map(str.lower, pages.search("AttachedPolicies[].PolicyArn")):
                return self
        return None


def _check_policy(document: Document, name: str) -> None:
    if "Statement" not in parsed(document, name):
        raise ProgramError(f"{name} has no Statement. Give a whole policy, not one statement.")


def _get_role(api: Any, name: str) -> dict[str, Any] | None:
    reply = call_ignoring(_GONE, api.get_role, RoleName=name)
    return reply["Role"] if reply else None
