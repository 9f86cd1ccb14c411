"""IAM users and their inline policies.

IAM refuses to delete a user who still has a policy, so name it after the user and never `within=` it.
"""

import dataclasses
import functools
import re
from collections.abc import Callable, Iterator
from typing import Any, Self

from pulumi_saga import Context, Found, ProgramError, RefusedError, TransientError
from pulumi_saga._errors import quoting
from pulumi_saga_aws._error_codes import call_ignoring, has_code
from pulumi_saga_aws._lag import outlast, require_shown, send_delete
from pulumi_saga_aws._policies import Document, compact, equivalent
from pulumi_saga_aws._step import AwsObject, AwsStep
from pulumi_saga_aws._tags import LiveObject, TaggedStep, Tags, as_dict, as_list

IAM_LAG = 120  # IAM's guide gives no figure. This is terraform-provider-aws's, in iam/consts.go.

_GONE = ("NoSuchEntity",)
_MAX_INLINE_POLICY = 2048


class IamUser(TaggedStep):
    """A user. The result's `id` is its name."""

    _service, _regional = "iam", False
    identity = ("connection", "_name")
    lag = IAM_LAG
    """The seconds for which IAM's reads may miss a write."""

    name: str
    """Unique in the account. A change other than of case makes a new user, and then deletes the old one."""
    path: str = "/"
    """The IAM path, such as `/ci/`. It is changed in place."""
    permissions_boundary: str | None = None
    """The ARN of a managed policy that limits what its other policies can allow."""

    @property
    def _name(self) -> str:
        return self.name.lower()  # IAM ignores case

    def validate(self) -> None:
        super().validate()
        check_name("user", self.name, 64)
        check_iam_path("user", self.path)

    def do(self, ctx: Context) -> AwsObject:
        boundary = {"PermissionsBoundary": self.permissions_boundary} if self.permissions_boundary else {}
        tags = as_list(self._tags_for_create(ctx))
        user = self._api(ctx).create_user(UserName=self.name, Path=self.path, Tags=tags, **boundary)["User"]
        return self._result(ctx, user)

    def update(self, ctx: Context, old: Self, made: AwsObject) -> AwsObject:
        super().update(ctx, old, made)
        arn = f"{made.arn.partition(':user/')[0]}:user{self.path}{self.name}"
        return dataclasses.replace(made, id=self.name, arn=arn)

    def wait(self, ctx: Context, made: AwsObject) -> None:
        if self._look_up(ctx, self._api(ctx, made)) is None:
            raise quoting("", TransientError(f"IAM does not show the user {self.name} yet."))

    def locate(self, ctx: Context, made: AwsObject) -> str:
        """Identifies it by its account and name."""
        return self._locator(made, "DeleteUser", UserName=self.name)

    def _result(self, ctx: Context, user: dict[str, Any]) -> AwsObject:
        return AwsObject(id=user["UserName"], arn=user["Arn"], mark=user["UserId"], **self._location(ctx))

    def _look_up(self, ctx: Context, api: Any) -> LiveObject | None:
        user = _get_user(api, self.name)
        return LiveObject(self._result(ctx, user), as_dict(user.get("Tags"))) if user else None

    def _live_fields(self, api: Any, made: AwsObject) -> dict[str, Any] | None:
        user = _get_user(api, self.name)
        if not user:
            return None
        boundary = user.get("PermissionsBoundary", {}).get("PermissionsBoundaryArn")
        return {"name": user["UserName"], "path": user["Path"], "permissions_boundary": boundary}

    def _changes(self, ctx: Context, api: Any, old: Self, made: AwsObject) -> Iterator[Callable[[], object]]:
        name, boundary = self.name, self.permissions_boundary
        if (name, self.path) != (old.name, old.path):
            renamed = {"NewUserName": name} if name != old.name else {}
            yield lambda: api.update_user(UserName=old.name, NewPath=self.path, **renamed)
        if boundary and boundary != old.permissions_boundary:
            yield lambda: api.put_user_permissions_boundary(UserName=name, PermissionsBoundary=boundary)
        elif old.permissions_boundary and not boundary:
            yield lambda: send_delete(ctx, _GONE, api.delete_user_permissions_boundary, UserName=name)

    def _delete(self, ctx: Context, api: Any, made: AwsObject) -> None:
        remedy = f"Remove what was added to the user {self.name} by hand."
        delete_once_empty(ctx, remedy, api.delete_user, UserName=self.name)

    def _tag(self, api: Any, made: AwsObject, tags: Tags) -> None:
        api.tag_user(UserName=self.name, Tags=as_list(tags))

    def _untag(self, api: Any, made: AwsObject, keys: list[str]) -> None:
        api.untag_user(UserName=self.name, TagKeys=keys)


class IamUserPolicy(AwsStep[AwsObject]):
    """An inline policy of a user, given as a dict or as JSON text. One that is already there is never overwritten."""

    _service, _regional = "iam", False
    identity = ("connection", "_name")
    lag = IAM_LAG
    """The seconds for which IAM's reads may miss a write."""

    user: str
    """The user's name, not its ARN."""
    name: str
    """Unique among the user's inline policies."""
    document: Document
    """The policy, as a dict or JSON text."""

    @property
    def _name(self) -> str:
        return f"{self.user}:{self.name}".lower()

    def validate(self) -> None:
        check_name("user", self.user, 64)
        check_name("policy", self.name, 128)
        size = len("".join(compact(self.document).split()))  # IAM does not count white space
        if size > _MAX_INLINE_POLICY:
            raise ProgramError(
                f"The policy has {size:,} characters, and IAM allows a user {_MAX_INLINE_POLICY:,} inline. "
                "Shorten it, or attach a managed policy."
            )

    def do(self, ctx: Context) -> AwsObject:
        api = self._api(ctx)
        made = self._result(ctx, api.get_user(UserName=self.user)["User"])
        self._put(api)
        return made

    def update(self, ctx: Context, old: Self, made: AwsObject) -> AwsObject:
        api = self._api(ctx, made)
        live = self._result_for_live_user(ctx, api)
        require_shown(ctx, made, live)
        self._require_same_object(made, live)
        self._put(api)
        return made

    def undo(self, ctx: Context, made: AwsObject) -> None:
        api = self._api(ctx, made)
        live = self._result_for_live_user(ctx, api)
        require_shown(ctx, made, live)
        if not self._is_replaced(ctx, made, live):
            send_delete(ctx, _GONE, api.delete_user_policy, UserName=self.user, PolicyName=self.name)

    def find(self, ctx: Context) -> Found[AwsObject] | None:
        api = self._api(ctx)
        document = self._live_document(api)
        if document is None:
            return None
        live = self._result_for_live_user(ctx, api)
        if live is None:
            return None
        return Found(live, ours=None if equivalent(document, self.document) else False)

    def read(self, ctx: Context, made: AwsObject) -> tuple[Self, AwsObject] | None:
        api = self._api(ctx, made)
        document = self._live_document(api)
        if document is None or self._is_replaced(ctx, made, self._result_for_live_user(ctx, api)):
            return None
        if equivalent(document, self.document):
            return self, made
        return dataclasses.replace(self, document=document), made

    def locate(self, ctx: Context, made: AwsObject) -> str:
        """Identifies it by its account, user and name."""
        return self._locator(made, "DeleteUserPolicy", UserName=self.user, PolicyName=self.name)

    def _result(self, ctx: Context, user: dict[str, Any]) -> AwsObject:
        return AwsObject(id=f"{self.user}:{self.name}", mark=user["UserId"], **self._location(ctx))

    def _result_for_live_user(self, ctx: Context, api: Any) -> AwsObject | None:
        """The result that a policy of the present user of this name has, whether or not the policy exists."""
        user = _get_user(api, self.user)
        return self._result(ctx, user) if user else None

    def _live_document(self, api: Any) -> Document | None:
        reply = call_ignoring(_GONE, api.get_user_policy, UserName=self.user, PolicyName=self.name)
        return reply["PolicyDocument"] if reply else None

    def _put(self, api: Any) -> None:
        api.put_user_policy(UserName=self.user, PolicyName=self.name, PolicyDocument=compact(self.document))


def _get_user(api: Any, name: str) -> dict[str, Any] | None:
    reply = call_ignoring(_GONE, api.get_user, UserName=name)
    return reply["User"] if reply else None


def delete_once_empty(ctx: Context, remedy: str, delete: Callable[..., object], **name: str) -> None:
    """For a user or a role. IAM may still see a key or policy that has just been taken from it."""
    send = functools.partial(send_delete, ctx, _GONE, delete, **name)
    try:
        outlast(ctx, IAM_LAG, lambda error: has_code(error, "DeleteConflict"), send)
    except Exception as error:
        if has_code(error, "DeleteConflict"):
            raise quoting("", RefusedError(f"{error} {remedy}")) from error
        raise


def check_iam_path(kind: str, path: str) -> None:
    if not re.fullmatch(r"/|/[!-~]{1,510}/", path):
        raise ProgramError(f"A {kind}'s path starts and ends with a slash, and {path!r} does not.")


def check_name(kind: str, name: str, longest: int) -> None:
    if not re.fullmatch(rf"[\w+=,.@-]{{1,{longest}}}", name, re.ASCII):
        raise ProgramError(f"An IAM {kind} name is 1 to {longest} letters, digits and _+=,.@- so {name!r} will not do.")
