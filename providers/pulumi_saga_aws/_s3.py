"""One entry in a bucket's notification configuration."""

import dataclasses
from typing import Any, Self

from pulumi_saga import Context, Found, ProgramError, RefusedError, Retry, TransientError
from pulumi_saga._causes import ARGUMENT_NEEDED, NAMES_NOTHING, OBJECT_GONE, Cause
from pulumi_saga._errors import quoting, with_cause
from pulumi_saga_aws._error_codes import call_ignoring, has_code
from pulumi_saga_aws._models import service_model
from pulumi_saga_aws._shared import Part, SharedDocument
from pulumi_saga_aws._step import AwsObject, AwsStep

_QUEUES = "QueueConfigurations"


class S3QueueNotification(AwsStep[AwsObject]):
    """Sends a bucket's events to a queue, and leaves the bucket's other notifications as they are.

    The entry's Id, which is the result's `id`, is `name` and then our mark.
    """

    _service = "s3"
    identity = ("connection", "bucket", "name")
    retry = Retry(attempts=9)  # a queue's new policy can take a minute to apply

    bucket: str
    queue_arn: str
    events: list[str]
    prefix: str = ""
    suffix: str = ""
    name: str = "pulumi-saga"

    def validate(self) -> None:
        check_source(self.bucket, self.events)

    def do(self, ctx: Context) -> AwsObject:
        return self._write(ctx, self._result(ctx), if_no_bucket=NAMES_NOTHING)

    def update(self, ctx: Context, old: Self, made: AwsObject) -> AwsObject:
        return self._write(ctx, made, if_no_bucket=OBJECT_GONE)

    def undo(self, ctx: Context, made: AwsObject) -> None:
        self._configuration(ctx, made, validate=False).set(ctx, made.id, None)

    def find(self, ctx: Context) -> Found[AwsObject] | None:
        if self._is_in_another_region(ctx, self.queue_arn):
            return None  # so is the bucket, though S3 would answer for it from any region
        made = self._result(ctx)
        return Found(made, ours=True) if self._configuration(ctx, None).look(made.id) else None

    def read(self, ctx: Context, made: AwsObject) -> tuple[Self, AwsObject] | None:
        entry = self._configuration(ctx, made).look(made.id)
        if not entry:
            return None
        fields = _fields(entry)
        if fields["events"] == sorted(set(self.events)):
            fields["events"] = self.events
        return dataclasses.replace(self, **fields), made

    def locate(self, ctx: Context, made: AwsObject) -> str:
        return self._locator(made, "PutBucketNotificationConfiguration", Bucket=self.bucket, Id=made.id)

    def _result(self, ctx: Context) -> AwsObject:
        self._checked_client(ctx)
        return AwsObject(id=f"{self.name}-{ctx.idempotency_key}", mark=ctx.idempotency_key, **self._location(ctx))

    def _configuration(self, ctx: Context, made: AwsObject | None, *, validate: bool = True) -> "Configuration":
        aws = self._checked_client(ctx, made)
        return Configuration(aws.service("s3"), self.bucket, aws.account, validate=validate)

    def _write(self, ctx: Context, made: AwsObject, *, if_no_bucket: Cause) -> AwsObject:
        entry: Part = {"Id": made.id, "QueueArn": self.queue_arn, "Events": sorted(set(self.events))}
        filters = {"prefix": self.prefix, "suffix": self.suffix}
        rules = [{"Name": name, "Value": value} for name, value in filters.items() if value]
        if rules:
            entry["Filter"] = {"Key": {"FilterRules": rules}}
        # S3 checks every destination, and somebody else's broken one must not stop us from going back.
        configuration = self._configuration(ctx, made, validate=not ctx.rolling_back)
        bucket_exists = configuration.set(ctx, made.id, entry)
        if not bucket_exists:
            raise with_cause(if_no_bucket, RefusedError(f"The bucket {self.bucket} does not exist."))
        return made


class Configuration(SharedDocument):
    lag = 8

    def __init__(self, api: Any, bucket: str, owner: str, *, validate: bool) -> None:
        self._api = api
        self._bucket = {"Bucket": bucket, "ExpectedBucketOwner": owner}
        self._validate = validate
        self.key = ("s3", bucket)

    def get(self) -> dict[str, Any] | None:
        reply = call_ignoring(("NoSuchBucket",), self._api.get_bucket_notification_configuration, **self._bucket)
        if not reply:
            return None
        return {section: value for section, value in reply.items() if section != "ResponseMetadata"}

    def put(self, document: dict[str, Any]) -> None:
        try:
            self._api.put_bucket_notification_configuration(
                **self._bucket, NotificationConfiguration=document, SkipDestinationValidation=not self._validate
            )
        except Exception as error:
            if has_code(error, "InvalidArgument") and "Unable to validate" in str(error):
                message = (
                    f"{error} S3 checks all of the bucket's destinations. Each must exist in the bucket's region and "
                    "let S3 send to it, as must its KMS key."
                )
                raise quoting("", TransientError(message)) from error
            if has_code(error, "InvalidArgument") and "overlap" in str(error):
                message = f"{error} Another entry of the bucket takes the same events. Choose another prefix or suffix."
                raise with_cause(ARGUMENT_NEEDED, RefusedError(message)) from error
            raise

    def part(self, document: dict[str, Any], id: str) -> Part | None:
        return next((entry for entry in document.get(_QUEUES, ()) if entry.get("Id") == id), None)

    def merged(self, document: dict[str, Any], id: str, part: Part | None) -> dict[str, Any]:
        others = [entry for entry in document.get(_QUEUES, ()) if entry.get("Id") != id]
        return {**document, _QUEUES: [*others, part] if part else others}

    def equal(self, a: Part, b: Part) -> bool:
        return _fields(a) == _fields(b)


def check_source(bucket: object, events: object) -> None:
    """Checks as much as is known, so that a preview can before the queue exists."""
    if isinstance(bucket, str) and (not bucket or ":" in bucket or "/" in bucket):
        raise ProgramError(f"bucket takes the bucket's name, not {bucket!r}.")
    if isinstance(events, list):
        known = service_model("s3").shape_for("Event").enum
        wrong = [event for event in events if isinstance(event, str) and event not in known]
        if wrong or not events:
            raise ProgramError(f"events takes one or more of {', '.join(known)}; not {wrong or 'none'}.")


def _fields(entry: Part) -> dict[str, Any]:
    rules = entry.get("Filter", {}).get("Key", {}).get("FilterRules", ())
    values = {rule["Name"].lower(): rule["Value"] for rule in rules}
    filters = {name: values.get(name, "") for name in ("prefix", "suffix")}
    return {"queue_arn": entry["QueueArn"], "events": sorted(entry["Events"]), **filters}
