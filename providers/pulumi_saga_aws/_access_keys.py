"""IAM access keys.

IAM refuses to delete a user who still has a key, so name it after the user and never `within=` it.
"""

import dataclasses
import functools
from datetime import datetime, timedelta
from typing import Any, ClassVar, Self, TypeVar

from pulumi_saga import Context, Found, Probe, RefusedError, Retry, Secret, TransientError
from pulumi_saga._errors import quoting
from pulumi_saga._model.members import member_field
from pulumi_saga.steps import GeneratedSecret
from pulumi_saga_aws._connection import Aws
from pulumi_saga_aws._error_codes import has_code, ignoring
from pulumi_saga_aws._iam import IAM_LAG, check_name
from pulumi_saga_aws._lag import outlast, send_delete
from pulumi_saga_aws._step import AwsObject, AwsStep

_GONE = ("NoSuchEntity",)


@dataclasses.dataclass(frozen=True, kw_only=True)
class IssuedKey(AwsObject):
    """The result of `IamAccessKey`. Its `id` is the access key id."""

    secret: Secret[str] = dataclasses.field(repr=False)
    """The secret access key, which IAM shows only when it makes the key."""


@dataclasses.dataclass(frozen=True, kw_only=True)
class DatedKey(IssuedKey):
    """The result of `IamRotatingAccessKey`."""

    made_at: datetime
    """When the key was made."""


K = TypeVar("K", bound=IssuedKey)


class AccessKey(AwsStep[K]):
    """What the two steps share. They are two because only a step with no name is renewed beside its old object."""

    _service, _regional = "iam", False
    identity: ClassVar[tuple[str, ...]] = ("connection", "_user", "serial")
    lag = IAM_LAG
    """The seconds for which IAM's reads may miss a write."""

    user: str
    """The name of the IAM user, which must have no other keys."""
    serial: int = 1
    """Raise it to make a new key. The old one is deleted after the commit."""
    active: bool = True
    """`False` disables the key without deleting it."""

    @property
    def _user(self) -> str:
        return self.user.lower()

    def validate(self) -> None:
        check_name("user", self.user, 64)  # with none, IAM would act on the caller

    def do(self, ctx: Context) -> K:
        api = self._api(ctx)
        try:
            key = api.create_access_key(UserName=self.user)["AccessKey"]
        except Exception as error:
            if has_code(error, "LimitExceeded") and ctx.just_written:
                message = f"IAM may still count a key of {self.user} that has been deleted: {error}"
                raise quoting("", TransientError(message)) from error
            if has_code(error, "LimitExceeded"):
                message = (
                    f"The user {self.user} has two access keys, which is all that IAM allows. If an earlier "
                    "rotation did not finish, run `pulumi up` with its serial first, to retire the old key."
                )
                raise quoting("", RefusedError(message)) from error
            raise
        if not self.active:
            # The runner could only repeat all of `do`, which would lose this key's secret.
            deactivate = functools.partial(self._set_status, api, key["AccessKeyId"])
            self._after_a_change(lambda: outlast(ctx, IAM_LAG, lambda error: has_code(error, *_GONE), deactivate))
        return self._result(ctx, key["AccessKeyId"], key["SecretAccessKey"])

    def update(self, ctx: Context, old: Self, key: K) -> K:
        self._set_status(self._api(ctx, key), key.id)
        return key

    def undo(self, ctx: Context, key: IssuedKey) -> None:
        send_delete(ctx, _GONE, self._api(ctx, key).delete_access_key, UserName=self.user, AccessKeyId=key.id)

    def find(self, ctx: Context) -> Found[K] | None:
        api = self._api(ctx)
        recorded = {key.id for key in recorded_keys(ctx)}
        unknown = [id for id in self._keys(api) if id not in recorded]
        if not unknown:
            return None
        ctx.log.info(f"The user {self.user} has a key that this resource has no record of: {', '.join(unknown)}.")
        # Nobody ever saw the secret of a key whose reply was lost, so a key that has been used is a stranger's.
        unused = [id for id in unknown if not _was_used(api, id)]
        may_be_ours = len(unused) == 1
        key = self._result(ctx, unused[0] if unused else unknown[0], secret="")
        return Found(key, lost=True, ours=None if may_be_ours else False)

    def read(self, ctx: Context, key: K) -> tuple[Self, K] | None:
        live = self._keys(self._api(ctx, key)).get(key.id)
        if not live:
            return None
        return dataclasses.replace(self, active=live["Status"] == "Active"), key

    def locate(self, ctx: Context, key: IssuedKey) -> str:
        """Identifies it by its account and access key id."""
        return self._locator(key, "DeleteAccessKey", AccessKeyId=key.id)

    def _saga_respell(self, ctx: Context, old: Any, made: Any, /) -> tuple[Self, K] | None:
        """Either step takes over the key of the other."""
        other = IamRotatingAccessKey if isinstance(self, IamAccessKey) else IamAccessKey
        if not issubclass(type(old), other):
            return super()._saga_respell(ctx, old, made)
        if (old.connection, old._user, old.serial) != (self.connection, self._user, self.serial):
            return None
        self._checked_client(ctx, made)
        return dataclasses.replace(self._with_fields_of(old), user=self.user), self._taken_over(ctx, made)

    def _result(self, ctx: Context, id: str, secret: str) -> K:
        raise NotImplementedError

    def _taken_over(self, ctx: Context, key: IssuedKey) -> K:
        return self._result(ctx, key.id, key.secret)

    def _set_status(self, api: Any, id: str) -> None:
        api.update_access_key(UserName=self.user, AccessKeyId=id, Status="Active" if self.active else "Inactive")

    def _keys(self, api: Any) -> dict[str, Any]:
        with ignoring(*_GONE):
            keys = api.get_paginator("list_access_keys").paginate(UserName=self.user).search("AccessKeyMetadata")
            return {key["AccessKeyId"]: key for key in keys}
        return {}


class IamAccessKey(AccessKey[IssuedKey]):
    """An access key. Another `serial` makes a new key, and the old one is deleted last, after the commit.

    Use it on a user that has no keys but this resource's. A key cannot carry an ownership mark, so one that the
    resource has no record of is a conflict. After a lost reply such a key counts as this resource's. Its secret cannot
    be read again, so it is deleted and made again.
    """

    def _result(self, ctx: Context, id: str, secret: str) -> IssuedKey:
        return IssuedKey(id=id, secret=secret, **self._location(ctx))


class IamRotatingAccessKey(AccessKey[DatedKey]):
    """Like `IamAccessKey`, and also replaced once it is `rotate_after` old. The step's key tracks it.

    Under the key of an `IamAccessKey` with the same user and serial, it takes that one over, with IAM's date for it.
    """

    identity = ()
    replace_on = ("connection", "user", "serial")
    """A change to one of these makes a new key, whatever the age of the old one."""

    rotate_after: timedelta | float | None = member_field(None)
    """The age, as a `timedelta` or in seconds, from which the next `up` makes a new key."""

    def validate(self) -> None:
        super().validate()
        GeneratedSecret(rotate_after=self.rotate_after).validate()  # so that the two take the same ages

    def do(self, ctx: Context) -> DatedKey:
        return self._key_of_unfinished_rotation(ctx) or super().do(ctx)

    def expires(self, key: DatedKey) -> datetime | None:
        """When it is `rotate_after` old."""
        age = self.rotate_after
        if age is None:
            return None
        return key.made_at + (age if isinstance(age, timedelta) else timedelta(seconds=age))

    def _key_of_unfinished_rotation(self, ctx: Context) -> DatedKey | None:
        """If it is due as well, IAM has no room for a third. This run retires the older key, and the next rotates."""
        recorded = {key.id: key for key in ctx.results(IamRotatingAccessKey)}
        if len(recorded) < 2:
            return None
        live = self._keys(self._api(ctx))
        keys = [key for id, key in recorded.items() if id in live]
        if len(keys) < 2:
            return None
        newest = max(keys, key=lambda key: key.made_at)
        expiry = self.expires(newest)
        is_as_wanted = (live[newest.id]["Status"] == "Active") == self.active
        return newest if expiry and expiry <= ctx.now() and is_as_wanted else None

    def _result(self, ctx: Context, id: str, secret: str) -> DatedKey:
        return DatedKey(id=id, secret=secret, made_at=ctx.now(), **self._location(ctx))

    def _taken_over(self, ctx: Context, key: IssuedKey) -> DatedKey:
        dated = super()._taken_over(ctx, key)
        live = self._keys(self._api(ctx, key)).get(key.id)  # it is missing if it is too new to show, or gone
        return dataclasses.replace(dated, made_at=live["CreateDate"]) if live else dated


def recorded_keys(ctx: Context) -> list[IssuedKey]:
    """Those of the resource, whichever step made them."""
    return [*ctx.results(IamAccessKey), *ctx.results(IamRotatingAccessKey)]


class AccessKeyWorks(Probe[None]):
    """Proves through STS that a key signs in as the user. A new key takes a while, so it tries for 90 seconds or more.

    It says nothing of the user's permissions, and other services may accept the key later than STS does.
    """

    retry = Retry(attempts=10, timeout=150)

    key_id: str
    """The `id` of an access key step's result."""
    secret: Secret[str]
    """The secret access key that belongs to `key_id`."""
    user_arn: str
    """The user that STS must report as the caller."""
    connection: str | None = None
    """The field of the composite's `Args` whose `Aws` says how to reach STS. By default, the first."""

    def do(self, ctx: Context) -> None:
        aws = ctx.client(Aws, self.connection)
        try:
            sts = aws._new_client("sts", aws_access_key_id=self.key_id, aws_secret_access_key=self.secret)
            arn = sts.get_caller_identity()["Arn"]
        except Exception as error:
            if has_code(error, "InvalidClientTokenId"):
                raise quoting("", TransientError(f"STS does not accept the key {self.key_id}: {error}")) from error
            raise
        if arn != self.user_arn:
            raise quoting("", RefusedError(f"The key {self.key_id} signs in as {arn}, not as {self.user_arn}."))


def _was_used(api: Any, key_id: str) -> bool:
    return bool(api.get_access_key_last_used(AccessKeyId=key_id).get("AccessKeyLastUsed", {}).get("LastUsedDate"))
