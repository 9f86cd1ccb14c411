"""Secrets Manager."""

import re
from collections.abc import Callable, Iterator
from typing import Any, Self

from pulumi_saga import Context, ProgramError, RefusedError, Secret
from pulumi_saga._causes import NAME_HELD_BY_DELETED_SECRET
from pulumi_saga._errors import quoting, with_cause
from pulumi_saga_aws._error_codes import call_ignoring, has_code
from pulumi_saga_aws._lag import outlast, send_delete
from pulumi_saga_aws._step import AwsObject
from pulumi_saga_aws._tags import LiveObject, TaggedStep, Tags, as_dict, as_list

_GONE = ("ResourceNotFoundException",)
_MAX_VALUE = 65_536
_LAG = 120  # The API's reference gives no figure. This is terraform-provider-aws's, in secretsmanager/consts.go.


class SecretsManagerSecret(TaggedStep):
    """A secret and its current value. The result's `id` is its ARN.

    A delete can be taken back for `recovery_window_days`, and the name is taken until then. 0 deletes at once, as does
    the rollback of a create. The rollback of an update writes the old value as a new version.
    """

    _service = "secretsmanager"
    identity = ("connection", "name")
    holds_data = True
    """Deleting it loses its value, once the recovery window has passed."""
    lag = _LAG
    """The seconds for which the reads of Secrets Manager may miss a write."""

    name: str
    """Unique in the account and region. A change makes a new secret, and then deletes the old one."""
    value: Secret[str]
    """The secret text. A change writes a new version."""
    description: str = ""
    """Free text, which is not encrypted."""
    kms_key_id: str | None = None
    """The KMS key that encrypts the value. By default, the one that AWS manages."""
    recovery_window_days: int = 30
    """For how long a deleted secret can be restored, and keeps its name. 0 deletes it at once."""

    def validate(self) -> None:
        super().validate()
        if not re.fullmatch(r"[\w/+=.@-]{1,512}", self.name, re.ASCII):
            raise ProgramError(f"A secret's name is 1 to 512 letters, digits and /_+=.@- so {self.name!r} will not do.")
        if not 0 < len(self.value.encode()) <= _MAX_VALUE:
            raise ProgramError(f"A secret's value is 1 to {_MAX_VALUE:,} bytes, not {len(self.value.encode()):,}.")
        if self.recovery_window_days and not 7 <= self.recovery_window_days <= 30:
            raise ProgramError("recovery_window_days is 7 to 30, or 0 to delete at once.")

    def do(self, ctx: Context) -> AwsObject:
        api = self._api(ctx)

        def name_may_be_held(error: Exception) -> bool:
            return has_code(error, "InvalidRequestException", "ResourceExistsException") and not self._describe(api)

        try:
            # Even a forced delete frees the name only after a while.
            return self._result(ctx, outlast(ctx, _LAG, name_may_be_held, lambda: self._create(ctx, api)))
        except Exception as error:
            if not (name_may_be_held(error) and self._awaits_deletion(api)):
                raise
            message = (
                f"The deleted secret {self.name} keeps its name until its recovery window ends. Choose another "
                "name or, if its value is not needed, free this one with `aws secretsmanager delete-secret "
                f"--force-delete-without-recovery --secret-id {self.name}`."
            )
            raise with_cause(NAME_HELD_BY_DELETED_SECRET, RefusedError(message)) from error

    def locate(self, ctx: Context, made: AwsObject) -> str:
        """Identifies it by its ARN."""
        return self._locator(made, "DeleteSecret", SecretId=made.arn)

    def _create(self, ctx: Context, api: Any) -> str:
        encryption = {"KmsKeyId": self.kms_key_id} if self.kms_key_id else {}
        reply = api.create_secret(
            Name=self.name,
            SecretString=self.value,
            Description=self.description,
            ClientRequestToken=ctx.idempotency_key,
            Tags=as_list(self._tags_for_create(ctx)),
            **encryption,
        )
        return str(reply["ARN"])

    def _awaits_deletion(self, api: Any) -> bool:
        reply = call_ignoring(_GONE, api.describe_secret, SecretId=self.name)
        return bool(reply and reply.get("DeletedDate"))

    def _result(self, ctx: Context, arn: str) -> AwsObject:
        return AwsObject(id=arn, arn=arn, mark=arn, **self._location(ctx))  # the ARN ends in six random characters

    def _describe(self, api: Any) -> dict[str, Any] | None:
        reply = call_ignoring(_GONE, api.describe_secret, SecretId=self.name)
        # A name that ends like an ARN can match another secret's.
        return reply if reply and reply["Name"] == self.name and not reply.get("DeletedDate") else None

    def _look_up(self, ctx: Context, api: Any) -> LiveObject | None:
        live = self._describe(api)
        return LiveObject(self._result(ctx, live["ARN"]), as_dict(live.get("Tags"))) if live else None

    def _live_fields(self, api: Any, made: AwsObject) -> dict[str, Any] | None:
        live = self._describe(api)
        if not live:
            return None
        key = live.get("KmsKeyId") or None
        if key and self.kms_key_id and key.endswith(self.kms_key_id):
            key = self.kms_key_id  # the same key, which AWS spells as an ARN
        value = _current_version(api, made).get("SecretString", "")
        return {"value": value, "description": live.get("Description", ""), "kms_key_id": key}

    def _changes(self, ctx: Context, api: Any, old: Self, made: AwsObject) -> Iterator[Callable[[], object]]:
        changes: dict[str, str] = {}
        # The value is empty only when giving back an adopted secret that had none. A read that shows the wanted value
        # may be from before a rollback, so only the version that this very update made spares the write.
        if self.value not in ("", old.value) and _current_version(api, made).get("VersionId") != ctx.idempotency_key:
            changes |= {"SecretString": self.value, "ClientRequestToken": ctx.idempotency_key}
        if self.description != old.description:
            changes["Description"] = self.description
        if self.kms_key_id != old.kms_key_id:
            changes["KmsKeyId"] = self.kms_key_id or ""
        if changes:
            # The token is this update's own, so a version that has it shows that an earlier attempt arrived.
            arrived = ("ResourceExistsException",) if "ClientRequestToken" in changes and ctx.just_written else ()
            yield lambda: call_ignoring(arrived, api.update_secret, SecretId=made.arn, **changes)

    def _delete(self, ctx: Context, api: Any, made: AwsObject) -> None:
        at_once = ctx.rolling_back or not self.recovery_window_days
        when = {"ForceDeleteWithoutRecovery": True} if at_once else {"RecoveryWindowInDays": self.recovery_window_days}

        def may_await_deletion(error: Exception) -> bool:
            return has_code(error, "InvalidRequestException")

        def delete() -> None:
            try:
                send_delete(ctx, _GONE, api.delete_secret, SecretId=made.arn, **when)
            except Exception as error:
                if not may_await_deletion(error) or self._describe(api):
                    raise

        outlast(ctx, _LAG, may_await_deletion, delete)  # an earlier delete, whose reply was lost, may not show yet

    def _tag(self, api: Any, made: AwsObject, tags: Tags) -> None:
        api.tag_resource(SecretId=made.arn, Tags=as_list(tags))

    def _untag(self, api: Any, made: AwsObject, keys: list[str]) -> None:
        api.untag_resource(SecretId=made.arn, TagKeys=keys)


def _current_version(api: Any, made: AwsObject) -> dict[str, Any]:
    version = call_ignoring(_GONE, api.get_secret_value, SecretId=made.arn, VersionStage="AWSCURRENT") or {}
    if "SecretBinary" in version:
        message = f"{made.arn} holds a binary value, which could not be put back. Store text in it first."
        raise quoting("", RefusedError(message))
    return version
