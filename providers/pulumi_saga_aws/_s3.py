"""Where a bucket sends its events. Each step changes one part of the bucket's notification configuration."""

import dataclasses
import re
from typing import Any, ClassVar, Self

from pulumi_saga import Context, Found, ProgramError, Retry
from pulumi_saga._causes import NAMES_NOTHING, OBJECT_GONE, Cause
from pulumi_saga_aws._arns import check_arn
from pulumi_saga_aws._models import service_model
from pulumi_saga_aws._s3_configuration import (
    EVENT_BRIDGE,
    KINDS,
    S3_LAG,
    Configuration,
    destination_of,
    encoded,
    entries_to,
    events_of,
    filters_of,
    new_entry,
)
from pulumi_saga_aws._shared import no_owner
from pulumi_saga_aws._step import AwsObject, AwsStep


class _Notification(AwsStep[AwsObject]):
    """One entry. Its Id, which is the result's `id`, is `name` and then the ownership mark."""

    _service = "s3"
    _destination_field: ClassVar[str]
    identity = ("connection", "bucket", "name")
    lag = S3_LAG
    """The seconds for which a read of the bucket's notifications may miss a write."""
    retry = Retry(attempts=9)  # a destination's new policy can take a minute to apply

    bucket: str
    """The bucket's name, not its ARN."""
    events: list[str]
    """The types of S3 event to send, such as `s3:ObjectRemoved:*`."""
    prefix: str = ""
    """Only objects whose key starts with this send events. It is URL-encoded for you."""
    suffix: str = ""
    """Only objects whose key ends with this send events. It is URL-encoded for you."""
    name: str = "pulumi-saga"
    """The start of the entry's Id. Within a composite, each entry on one bucket needs its own."""

    @property
    def _destination(self) -> str:
        arn: str = getattr(self, self._destination_field)
        return arn

    @property
    def _filters(self) -> dict[str, str]:
        return {"prefix": self.prefix, "suffix": self.suffix}

    def validate(self) -> None:
        check_source(self.bucket, self.events)

    def update(self, ctx: Context, old: Self, made: AwsObject) -> AwsObject:
        return self._write(ctx, made, if_no_bucket=OBJECT_GONE)

    def undo(self, ctx: Context, made: AwsObject) -> None:
        self._configuration(ctx, made, validate=False).set(ctx, made.id, None)

    def find(self, ctx: Context) -> Found[AwsObject] | None:
        if self._is_in_another_region(ctx, self._destination):
            return None  # so is the bucket, though S3 would answer for it from any region
        made = self._result(ctx)
        return Found(made, ours=True) if self._configuration(ctx, None).look(made.id) else None

    def find_existing(self, ctx: Context) -> Found[AwsObject] | None:
        """Under any Id. S3 lets no two entries take the same events, so at most one fits."""
        spellings = (self._filters, {name: encoded(value) for name, value in self._filters.items()})
        for entry in entries_to(self._destination, self._configuration(ctx, None).get() or {}):
            if events_of(entry) == sorted(set(self.events)) and filters_of(entry) in spellings:
                mark = re.fullmatch(rf"{re.escape(self.name)}-([0-9a-f]{{32}})", entry["Id"])
                return Found(AwsObject(id=entry["Id"], mark=mark[1] if mark else None, **self._location(ctx)))
        return None

    def read(self, ctx: Context, made: AwsObject) -> tuple[Self, AwsObject] | None:
        entry = self._configuration(ctx, made).look(made.id)
        if not entry:
            return None
        fields: dict[str, Any] = {self._destination_field: destination_of(entry)}
        if events_of(entry) != sorted(set(self.events)):
            fields["events"] = events_of(entry)
        for name, live in filters_of(entry).items():
            own = self._filters[name]
            if live == encoded(own):
                continue
            fields[name] = live
            if live == own:  # release 1 sent it as it was given, and an upgrade alone writes nothing
                ctx.log.warn(
                    f"The {name} {own!r} on the bucket {self.bucket} matches no object, since S3 needs it URL-encoded. "
                    f"Change it to {encoded(own)!r}, and run `pulumi up`."
                )
        return dataclasses.replace(self, **fields), made

    def locate(self, ctx: Context, made: AwsObject) -> str:
        """Identifies it by its bucket and the entry's Id."""
        return self._locator(made, "PutBucketNotificationConfiguration", Bucket=self.bucket, Id=made.id)

    def _result(self, ctx: Context) -> AwsObject:
        self._checked_client(ctx)
        return AwsObject(id=f"{self.name}-{ctx.idempotency_key}", mark=ctx.idempotency_key, **self._location(ctx))

    def _configuration(self, ctx: Context, made: AwsObject | None, *, validate: bool = True) -> Configuration:
        aws = self._checked_client(ctx, made)
        return Configuration(aws.service("s3"), self.bucket, aws.account, validate=validate)

    def _write(self, ctx: Context, made: AwsObject, *, if_no_bucket: Cause) -> AwsObject:
        if "*" in self.prefix + self.suffix and not ctx.rolling_back:
            ctx.log.warn("S3 has no wildcards, so a * in prefix or suffix matches only keys that have a * there.")
        entry = new_entry(made.id, self._destination, self.events, self._filters)
        # S3 checks every destination, and somebody else's broken one must not stop us from going back.
        configuration = self._configuration(ctx, made, validate=not ctx.rolling_back)
        bucket_exists = configuration.set(ctx, made.id, entry)
        if not bucket_exists:
            raise no_owner(f"The bucket {self.bucket}", if_no_bucket)
        return made


class S3QueueNotification(_Notification):
    """Sends a bucket's events to a queue, and leaves the bucket's other notifications as they are."""

    _destination_field = "queue_arn"

    queue_arn: str
    """A queue in the bucket's region that already allows the bucket to send to it."""

    def do(self, ctx: Context) -> AwsObject:
        return self._write(ctx, self._result(ctx), if_no_bucket=NAMES_NOTHING)


class S3Notification(_Notification):
    """Sends a bucket's events to a Lambda function, a topic or a queue, beside the bucket's other notifications."""

    _destination_field = "destination_arn"

    destination_arn: str
    """A Lambda function, a topic or a queue that already allows the bucket to send to it."""

    def validate(self) -> None:
        super().validate()
        check_destination("destination_arn", self.destination_arn)

    def do(self, ctx: Context) -> AwsObject:
        return self._write(ctx, self._result(ctx), if_no_bucket=NAMES_NOTHING)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Switch(AwsObject):
    was_on: bool
    """Before this resource came to it."""


class S3EventBridge(AwsStep[Switch]):
    """Sends all of a bucket's events to EventBridge. A delete switches that off only if this step switched it on.

    Every bucket has the switch, so the step takes it over and updates it. That way, how it was is in the journal
    before anything is written.
    """

    _service, _regional = "s3", False
    identity = ("connection", "bucket")
    lag = S3_LAG
    """The seconds for which a read of the bucket's notifications may miss a write."""

    bucket: str
    """The bucket's name, not its ARN."""
    enabled: bool = True
    """For a refresh and a rollback to say that it is off."""

    def validate(self) -> None:
        check_source(self.bucket, None)
        if not self.enabled:
            raise ProgramError("Others may rely on the switch, so enabled cannot be False. Remove the step instead.")

    def do(self, ctx: Context) -> Switch:
        raise no_owner(f"The bucket {self.bucket}", NAMES_NOTHING)  # or `find` would have seen its switch

    def update(self, ctx: Context, old: Self, made: Switch) -> Switch:
        bucket_exists = self._configuration(ctx, made).set(ctx, EVENT_BRIDGE, {} if self.enabled else None)
        if not bucket_exists:
            raise no_owner(f"The bucket {self.bucket}", OBJECT_GONE)
        return made

    def undo(self, ctx: Context, made: Switch) -> None:
        if not made.was_on:
            self._configuration(ctx, made).set(ctx, EVENT_BRIDGE, None)

    def find(self, ctx: Context) -> Found[Switch] | None:
        document = self._configuration(ctx, None).get()
        if document is None:
            return None
        return Found(Switch(id=self.bucket, was_on=EVENT_BRIDGE in document, **self._location(ctx)), ours=True)

    def read(self, ctx: Context, made: Switch) -> tuple[Self, Switch] | None:
        document = self._configuration(ctx, made).get()
        if document is None:
            return None
        return dataclasses.replace(self, enabled=EVENT_BRIDGE in document), made

    def locate(self, ctx: Context, made: Switch) -> str:
        """Identifies it by its bucket, which has only one such switch."""
        return self._locator(made, "PutBucketNotificationConfiguration", Bucket=self.bucket, Id=EVENT_BRIDGE)

    def _configuration(self, ctx: Context, made: Switch | None) -> Configuration:
        aws = self._checked_client(ctx, made)
        # It adds no destination, so somebody else's broken one need not stop it.
        return Configuration(aws.service("s3"), self.bucket, aws.account, validate=False)


def check_source(bucket: object, events: object) -> None:
    """Checks as much as is known, so that a preview can before the destination exists."""
    if isinstance(bucket, str) and (not bucket or ":" in bucket or "/" in bucket):
        raise ProgramError(f"bucket takes the bucket's name, not {bucket!r}.")
    if isinstance(events, list):
        known = service_model("s3").shape_for("Event").enum
        wrong = [event for event in events if isinstance(event, str) and event not in known]
        if wrong or not events:
            raise ProgramError(f"events cannot be {wrong or 'empty'}. Give one or more of {', '.join(known)}.")


def check_destination(field: str, arn: str) -> None:
    check_arn(field, arn, tuple(KINDS))
    if arn.endswith(".fifo"):
        raise ProgramError("S3 cannot send to a FIFO queue or topic. Choose a standard one, or go through EventBridge.")
