"""SSM Parameter Store."""

import functools
import re
from collections.abc import Callable, Iterator
from typing import Any, Self

from pulumi_saga import Context, ProgramError, Secret
from pulumi_saga_aws._error_codes import call_ignoring, has_code
from pulumi_saga_aws._lag import outlast, send_delete
from pulumi_saga_aws._step import AwsObject
from pulumi_saga_aws._tags import OWNER, LiveObject, TaggedStep, Tags, as_dict, as_list

_GONE = ("ParameterNotFound", "InvalidResourceId")
_DEFAULT_KEY = "alias/aws/ssm"
_NAME_IS_HELD = 30  # seconds after a delete, as the reference of DeleteParameter says


class SsmParameter(TaggedStep):
    """A parameter: a String or StringList given as `value`, or a SecureString as `secure_value`.

    `allow_advanced_tier` lets a value over 4 KB move it to the paid tier, which it can never leave.
    """

    _service = "ssm"
    identity = ("connection", "name")
    holds_data = True
    """Deleting it loses its value and the history of that."""
    lag = 120  # AWS gives no figure. This is terraform-provider-aws's, in ssm/consts.go.
    """The seconds for which the reads of SSM may miss a write."""

    name: str
    """It may be a path, such as `/app/url`. A change makes a new parameter, and then deletes the old one."""
    value: str | list[str] | None = None
    """Text makes a String, and a list makes a StringList. Give either this or `secure_value`."""
    secure_value: Secret[str] | None = None
    """The text of a SecureString, which SSM encrypts."""
    description: str = ""
    """Free text, which is not encrypted."""
    kms_key_id: str | None = None
    """The KMS key that encrypts `secure_value`. By default, the one that AWS manages."""
    allow_advanced_tier: bool = False
    """Lets a value over 4 KB move the parameter to the paid tier, which it can never leave."""

    def validate(self) -> None:
        super().validate()
        if not re.fullmatch(r"[\w.-]+|(/[\w.-]+){1,15}", self.name, re.ASCII):
            raise ProgramError(
                "A parameter's name is letters, digits and _.- or a path of up to 15 such parts that starts with a "
                f"slash, so {self.name!r} will not do."
            )
        if (self.value is None) == (self.secure_value is None):
            raise ProgramError("Give either value or secure_value.")
        if self.kms_key_id and self.secure_value is None:
            raise ProgramError("kms_key_id applies only to a secure_value.")
        if isinstance(self.value, list) and any("," in item for item in self.value):
            raise ProgramError("An item of a list cannot hold a comma, which is what SSM separates them with.")
        text = self._request()["Value"]
        size = len(text.encode())
        most = 8192 if self.allow_advanced_tier else 4096
        if not 0 < size <= most:
            raise ProgramError(
                f"The value has {size:,} bytes. SSM takes 1 to 4,096, or 8,192 with allow_advanced_tier."
            )
        if re.search(r"\{\{.*\}\}", text):
            raise ProgramError("SSM refuses a value that holds {{ }}. Encode it, in base64 for example.")

    def do(self, ctx: Context) -> AwsObject:
        def name_may_be_held(error: Exception) -> bool:
            return has_code(error, "ParameterAlreadyExists") and self.find(ctx) is None

        tags = as_list(self._tags_for_create(ctx))
        create = functools.partial(self._api(ctx).put_parameter, **self._request(), Tags=tags)
        outlast(ctx, _NAME_IS_HELD, name_may_be_held, create)
        return self._result(ctx, ctx.idempotency_key)

    def locate(self, ctx: Context, made: AwsObject) -> str:
        """Identifies it by its account, region and name."""
        return self._locator(made, "DeleteParameter", Name=self.name)

    def _request(self) -> dict[str, str]:
        request = {"Name": self.name, "Description": self.description}
        if self.allow_advanced_tier:
            request["Tier"] = "Intelligent-Tiering"
        if self.secure_value is not None:
            key = self.kms_key_id or _DEFAULT_KEY
            return request | {"Type": "SecureString", "Value": self.secure_value, "KeyId": key}
        if isinstance(self.value, list):
            return request | {"Type": "StringList", "Value": ",".join(self.value)}
        return request | {"Type": "String", "Value": self.value or ""}

    def _result(self, ctx: Context, mark: str | None) -> AwsObject:
        arn = self._arn(ctx, f"parameter/{self.name.lstrip('/')}")
        return AwsObject(id=self.name, arn=arn, mark=mark, **self._location(ctx))

    def _look_up(self, ctx: Context, api: Any) -> LiveObject | None:
        reply = call_ignoring(_GONE, api.list_tags_for_resource, ResourceType="Parameter", ResourceId=self.name)
        if not reply:
            return None
        tags = as_dict(reply.get("TagList"))
        return LiveObject(self._result(ctx, tags.get(OWNER)), tags)

    def _live_fields(self, api: Any, made: AwsObject) -> dict[str, Any] | None:
        reply = call_ignoring(_GONE, api.get_parameter, Name=self.name, WithDecryption=True)
        if not reply:
            return None
        kind, text = reply["Parameter"]["Type"], reply["Parameter"]["Value"]
        fields: dict[str, Any] = {"value": None, "secure_value": None}
        if kind == "String":
            fields["value"] = text
        elif kind == "StringList":
            fields["value"] = text.split(",")
        elif kind == "SecureString":
            fields["secure_value"] = text
        metadata = self._metadata(api)
        if metadata is not None:
            key = metadata.get("KeyId") if kind == "SecureString" else None
            is_our_key = key == (self.kms_key_id or _DEFAULT_KEY)
            fields["kms_key_id"] = self.kms_key_id if is_our_key else key
            fields["description"] = metadata.get("Description", "")
        return fields

    def _metadata(self, api: Any) -> dict[str, Any] | None:
        by_name = [{"Key": "Name", "Option": "Equals", "Values": [self.name]}]
        pages = api.get_paginator("describe_parameters").paginate(ParameterFilters=by_name)
        return next(pages.search("Parameters"), None)

    def _changes(self, ctx: Context, api: Any, old: Self, made: AwsObject) -> Iterator[Callable[[], object]]:
        request = self._request()
        if request == old._request():
            return  # every write uses up one of the 100 versions that SSM keeps
        if old.allow_advanced_tier:
            request["Tier"] = "Intelligent-Tiering"
        yield lambda: api.put_parameter(**request, Overwrite=True)

    def _delete(self, ctx: Context, api: Any, made: AwsObject) -> None:
        send_delete(ctx, _GONE, api.delete_parameter, Name=self.name)

    def _tag(self, api: Any, made: AwsObject, tags: Tags) -> None:
        api.add_tags_to_resource(ResourceType="Parameter", ResourceId=self.name, Tags=as_list(tags))

    def _untag(self, api: Any, made: AwsObject, keys: list[str]) -> None:
        api.remove_tags_from_resource(ResourceType="Parameter", ResourceId=self.name, TagKeys=keys)
