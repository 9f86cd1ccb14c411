"""IAM users, their inline policies and their access keys.

IAM refuses to delete a user who still has either, so name them after the user and never `within=` it.
"""

import dataclasses
import re
from collections.abc import Callable, Iterator
from typing import Any, Self

from pulumi_saga import Context, Found, Probe, ProgramError, RefusedError, Retry, Secret, TransientError
from pulumi_saga_aws._connection import Aws
from pulumi_saga_aws._policies import Document, compact, equivalent
from pulumi_saga_aws._step import AwsObject, AwsStep, has_code, ignoring, unless
from pulumi_saga_aws._tags import TaggedStep, Tags, as_dict, as_list

_GONE = ("NoSuchEntity",)
_MAX_INLINE_POLICY = 2048


class IamUser(TaggedStep):
    """A user. The result's `id` is its name."""

    _service, _regional = "iam", False
    identity = ("connection", "_name")

    name: str
    path: str = "/"
    permissions_boundary: str | None = None

    @property
    def _name(self) -> str:
        return self.name.lower()  # IAM ignores case

    def validate(self) -> None:
        super().validate()
        _check_name("user", self.name, 64)
        if not re.fullmatch(r"/|/[!-~]{1,510}/", self.path):
            raise ProgramError(f"A user's path starts and ends with a slash, and {self.path!r} does not.")

    def do(self, ctx: Context) -> AwsObject:
        boundary = {"PermissionsBoundary": self.permissions_boundary} if self.permissions_boundary else {}
        tags = as_list(self._first_tags(ctx))
        user = self._api(ctx).create_user(UserName=self.name, Path=self.path, Tags=tags, **boundary)["User"]
        return self._object(ctx, user)

    def update(self, ctx: Context, old: Self, made: AwsObject) -> AwsObject:
        super().update(ctx, old, made)
        arn = f"{made.arn.partition(':user/')[0]}:user{self.path}{self.name}"
        return dataclasses.replace(made, id=self.name, arn=arn)

    def wait(self, ctx: Context, made: AwsObject) -> None:
        if self._look(ctx, self._api(ctx, made)) is None:
            raise TransientError(f"IAM does not show the user {self.name} yet.")

    def _object(self, ctx: Context, user: dict[str, Any]) -> AwsObject:
        return AwsObject(id=user["UserName"], arn=user["Arn"], mark=user["UserId"], **self._place(ctx))

    def _look(self, ctx: Context, api: Any) -> tuple[AwsObject, Tags] | None:
        user = _user(api, self.name)
        return (self._object(ctx, user), as_dict(user.get("Tags"))) if user else None

    def _live_fields(self, api: Any, made: AwsObject) -> dict[str, Any] | None:
        if not (user := _user(api, self.name)):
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
            yield lambda: unless(_GONE, api.delete_user_permissions_boundary, UserName=name)

    def _delete(self, ctx: Context, api: Any, made: AwsObject) -> None:
        try:
            unless(_GONE, api.delete_user, UserName=self.name)
        except Exception as error:
            if has_code(error, "DeleteConflict"):  # IAM may still see a key or policy that has just been deleted
                raise TransientError(f"{error} Remove what was added to the user {self.name} by hand.") from error
            raise

    def _tag(self, api: Any, made: AwsObject, tags: Tags) -> None:
        api.tag_user(UserName=self.name, Tags=as_list(tags))

    def _untag(self, api: Any, made: AwsObject, keys: list[str]) -> None:
        api.untag_user(UserName=self.name, TagKeys=keys)


class IamUserPolicy(AwsStep[AwsObject]):
    """An inline policy of a user, given as a dict or as JSON text. One that is already there is never overwritten."""

    _service, _regional = "iam", False
    identity = ("connection", "_name")

    user: str
    name: str
    document: Document

    @property
    def _name(self) -> str:
        return f"{self.user}:{self.name}".lower()

    def validate(self) -> None:
        _check_name("user", self.user, 64)
        _check_name("policy", self.name, 128)
        if (size := len("".join(compact(self.document).split()))) > _MAX_INLINE_POLICY:
            raise ProgramError(
                f"The policy has {size:,} characters, and IAM allows a user {_MAX_INLINE_POLICY:,} inline. "
                "Shorten it, or attach a managed policy."
            )

    def do(self, ctx: Context) -> AwsObject:
        api = self._api(ctx)
        made = self._object(ctx, api.get_user(UserName=self.user)["User"])
        self._put(api)
        return made

    def update(self, ctx: Context, old: Self, made: AwsObject) -> AwsObject:
        api = self._api(ctx, made)
        self._require(made, self._on_user(ctx, api))
        self._put(api)
        return made

    def undo(self, ctx: Context, made: AwsObject) -> None:
        api = self._api(ctx, made)
        if not self._is_replaced(ctx, made, self._on_user(ctx, api)):
            unless(_GONE, api.delete_user_policy, UserName=self.user, PolicyName=self.name)

    def find(self, ctx: Context) -> Found[AwsObject] | None:
        api = self._api(ctx)
        if (document := self._document(api)) is None or (live := self._on_user(ctx, api)) is None:
            return None
        return Found(live, ours=None if equivalent(document, self.document) else False)

    def read(self, ctx: Context, made: AwsObject) -> tuple[Self, AwsObject] | None:
        api = self._api(ctx, made)
        if (document := self._document(api)) is None or self._is_replaced(ctx, made, self._on_user(ctx, api)):
            return None
        return self if equivalent(document, self.document) else dataclasses.replace(self, document=document), made

    def _object(self, ctx: Context, user: dict[str, Any]) -> AwsObject:
        return AwsObject(id=f"{self.user}:{self.name}", mark=user["UserId"], **self._place(ctx))

    def _on_user(self, ctx: Context, api: Any) -> AwsObject | None:
        return self._object(ctx, user) if (user := _user(api, self.user)) else None

    def _document(self, api: Any) -> Document | None:
        reply = unless(_GONE, api.get_user_policy, UserName=self.user, PolicyName=self.name)
        return reply["PolicyDocument"] if reply else None

    def _put(self, api: Any) -> None:
        api.put_user_policy(UserName=self.user, PolicyName=self.name, PolicyDocument=compact(self.document))


@dataclasses.dataclass(frozen=True, kw_only=True)
class IssuedKey(AwsObject):
    """The result of `IamAccessKey`. Its `id` is the access key id."""

    secret: Secret[str] = dataclasses.field(repr=False)


class IamAccessKey(AwsStep[IssuedKey]):
    """An access key. Another `serial` makes a new key, and the old one is deleted last, after the commit.

    Use it on a user that has no keys but this resource's. A key bears no mark, so one that the resource has no record
    of is a clash. After a lost reply it is ours, with its secret gone: it is deleted and made again.
    """

    _service, _regional = "iam", False
    identity = ("connection", "_user", "serial")

    user: str
    serial: int = 1
    active: bool = True

    @property
    def _user(self) -> str:
        return self.user.lower()

    def validate(self) -> None:
        _check_name("user", self.user, 64)  # with none, IAM would act on the caller

    def do(self, ctx: Context) -> IssuedKey:
        api, key = self._api(ctx), dict[str, str]()

        def create() -> None:
            try:
                key.update(api.create_access_key(UserName=self.user)["AccessKey"])
            except Exception as error:
                if has_code(error, "LimitExceeded"):
                    raise RefusedError(
                        f"The user {self.user} has two access keys, which is all that IAM allows. If an earlier "
                        "rotation did not finish, run `pulumi up` with its serial first, to retire the old key."
                    ) from error
                raise

        self._in_turn(create, None if self.active else lambda: self._set_status(api, key["AccessKeyId"]))
        return IssuedKey(id=key["AccessKeyId"], secret=key["SecretAccessKey"], **self._place(ctx))

    def update(self, ctx: Context, old: Self, key: IssuedKey) -> IssuedKey:
        self._set_status(self._api(ctx, key), key.id)
        return key

    def undo(self, ctx: Context, key: IssuedKey) -> None:
        unless(_GONE, self._api(ctx, key).delete_access_key, UserName=self.user, AccessKeyId=key.id)

    def find(self, ctx: Context) -> Found[IssuedKey] | None:
        api, recorded = self._api(ctx), {key.id for key in ctx.results(IamAccessKey)}
        if not (unknown := [id for id in self._statuses(api) if id not in recorded]):
            return None
        ctx.log.info(f"The user {self.user} has a key that this resource has no record of: {', '.join(unknown)}.")
        # Nobody ever saw the secret of a key whose reply was lost, so a key that has been used is a stranger's.
        unused = [id for id in unknown if not _was_used(api, id)]
        key = IssuedKey(id=(unused or unknown)[0], secret="", **self._place(ctx))
        return Found(key, lost=True, ours=None if len(unused) == 1 else False)

    def read(self, ctx: Context, key: IssuedKey) -> tuple[Self, IssuedKey] | None:
        status = self._statuses(self._api(ctx, key)).get(key.id)
        return (dataclasses.replace(self, active=status == "Active"), key) if status else None

    def _set_status(self, api: Any, id: str) -> None:
        api.update_access_key(UserName=self.user, AccessKeyId=id, Status="Active" if self.active else "Inactive")

    def _statuses(self, api: Any) -> dict[str, str]:
        with ignoring(*_GONE):
            keys = api.get_paginator("list_access_keys").paginate(UserName=self.user).search("AccessKeyMetadata")
            return {key["AccessKeyId"]: key["Status"] for key in keys}
        return {}


class AccessKeyWorks(Probe[None]):
    """Proves through STS that a key signs in as the user. A new key can take a while, so it tries for 90 seconds.

    It says nothing of the user's permissions, and other services may accept the key later than STS does.
    """

    retry = Retry(attempts=10, timeout=150)

    key_id: str
    secret: Secret[str]
    user_arn: str
    connection: str | None = None

    def do(self, ctx: Context) -> None:
        aws = ctx.client(Aws, self.connection)
        try:
            sts = aws._client("sts", aws_access_key_id=self.key_id, aws_secret_access_key=self.secret)
            arn = sts.get_caller_identity()["Arn"]
        except Exception as error:
            if has_code(error, "InvalidClientTokenId"):
                raise TransientError(f"STS does not accept the key {self.key_id}: {error}") from error
            raise
        if arn != self.user_arn:
            raise RefusedError(f"The key {self.key_id} signs in as {arn}, not as {self.user_arn}.")


def _user(api: Any, name: str) -> dict[str, Any] | None:
    reply = unless(_GONE, api.get_user, UserName=name)
    return reply["User"] if reply else None


def _was_used(api: Any, key_id: str) -> bool:
    return bool(api.get_access_key_last_used(AccessKeyId=key_id).get("AccessKeyLastUsed", {}).get("LastUsedDate"))


def _check_name(kind: str, name: str, longest: int) -> None:
    if not re.fullmatch(rf"[\w+=,.@-]{{1,{longest}}}", name, re.ASCII):
        raise ProgramError(f"An IAM {kind} name is 1 to {longest} letters, digits and _+=,.@- so {name!r} will not do.")
