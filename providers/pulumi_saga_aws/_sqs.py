"""SQS queues and their policies."""

import dataclasses
import functools
import re
from collections.abc import Callable, Iterator
from typing import Any, Self

from pulumi_saga import Context, Found, ProgramError, RefusedError, TransientError
from pulumi_saga._causes import NAMES_NOTHING, OBJECT_GONE, Cause
from pulumi_saga._errors import quoting, with_cause
from pulumi_saga_aws import _attributes
from pulumi_saga_aws._error_codes import call_ignoring, has_code, ignoring
from pulumi_saga_aws._lag import outlast, send_delete
from pulumi_saga_aws._policies import Document, compact, equivalent, parsed
from pulumi_saga_aws._shared import Part
from pulumi_saga_aws._shared_policy import SharedPolicy, policy_from
from pulumi_saga_aws._step import AwsObject, AwsStep
from pulumi_saga_aws._tags import OWNER, LiveObject, TaggedStep, Tags

_GONE = ("QueueDoesNotExist", "AWS.SimpleQueueService.NonExistentQueue")
_DELETED_RECENTLY = ("QueueDeletedRecently", "AWS.SimpleQueueService.QueueDeletedRecently")
_LAG = 60  # as the references of SetQueueAttributes and DeleteQueue say
_RETENTION_LAG = 900  # the same, for MessageRetentionPeriod
_DEFAULT_RETENTION = 345_600
_RANGES = {
    "visibility_timeout": (0, 43_200),
    "message_retention_period": (60, 1_209_600),
    "delay_seconds": (0, 900),
    "receive_message_wait_time_seconds": (0, 20),
}
_ATTRIBUTES = (*_RANGES, "content_based_deduplication", "kms_master_key_id", "redrive_policy")


class SqsQueue(TaggedStep):
    """A queue, FIFO if its name ends in `.fifo`. Times are in seconds. The result's `id` is its URL."""

    _service = "sqs"
    identity = ("connection", "name")
    holds_data = True
    """Deleting it loses its messages."""

    name: str
    """A change makes a new queue, and then deletes the old one with its messages."""
    visibility_timeout: int = 30
    """The seconds for which a received message is hidden from other consumers."""
    message_retention_period: int = _DEFAULT_RETENTION
    """The seconds for which the queue keeps a message that nobody deletes."""
    delay_seconds: int = 0
    """For how long a new message is hidden from consumers."""
    receive_message_wait_time_seconds: int = 0
    """For how long a receive waits for a message to arrive."""
    content_based_deduplication: bool = False
    """For FIFO only: messages with the same body count as duplicates."""
    kms_master_key_id: str | None = None
    """The KMS key that encrypts the messages."""
    redrive_policy: Document | None = None
    """The dead-letter queue and the number of receives before a message moves there, as a dict or JSON text."""

    @property
    def lag(self) -> int:
        """60 seconds, or 15 minutes if `message_retention_period` is not the default."""
        # A fault can cost the whole lag, so a queue that does not set its retention is spared the long one.
        return _LAG if self.message_retention_period == _DEFAULT_RETENTION else _RETENTION_LAG

    def validate(self) -> None:
        super().validate()
        if not re.fullmatch(r"[\w-]+(\.fifo)?", self.name, re.ASCII) or len(self.name) > 80:
            raise ProgramError(f"A queue's name is 1 to 80 letters, digits, _ and - so {self.name!r} will not do.")
        for field, (least, most) in _RANGES.items():
            if not least <= getattr(self, field) <= most:
                raise ProgramError(f"{field} is {least} to {most:,} seconds, not {getattr(self, field):,}.")
        if self.redrive_policy:
            parsed(self.redrive_policy, "redrive_policy")

    def do(self, ctx: Context) -> AwsObject:
        api = self._api(ctx)
        attributes = _attributes.changed(self, None, _ATTRIBUTES)
        if self.name.endswith(".fifo"):
            attributes["FifoQueue"] = "true"
        tags = self._tags_for_create(ctx)
        create = functools.partial(api.create_queue, QueueName=self.name, Attributes=attributes, tags=tags)
        outlast(ctx, _LAG, lambda error: has_code(error, *_DELETED_RECENTLY), create)
        ctx.sleep(1)  # SQS asks for it
        return self._confirm_created(ctx, api)

    def locate(self, ctx: Context, made: AwsObject) -> str:
        """Identifies it by its URL."""
        return self._locator(made, "DeleteQueue", QueueUrl=made.id)

    def _look_up(self, ctx: Context, api: Any) -> LiveObject | None:
        with ignoring(*_GONE):
            url = api.get_queue_url(QueueName=self.name)["QueueUrl"]
            tags = api.list_queue_tags(QueueUrl=url).get("Tags", {})
            result = AwsObject(id=url, arn=self._arn(ctx, self.name), mark=tags.get(OWNER), **self._location(ctx))
            return LiveObject(result, tags)
        return None

    def _live_fields(self, api: Any, made: AwsObject) -> dict[str, Any] | None:
        reply = call_ignoring(_GONE, api.get_queue_attributes, QueueUrl=made.id, AttributeNames=["All"])
        if not reply:
            return None
        return _attributes.as_fields(self, reply["Attributes"], _ATTRIBUTES)

    def _changes(self, ctx: Context, api: Any, old: Self, made: AwsObject) -> Iterator[Callable[[], object]]:
        if attributes := _attributes.changed(self, old, _ATTRIBUTES):
            if attributes.get("KmsMasterKeyId") == "":
                attributes["SqsManagedSseEnabled"] = "true"  # as a new queue is, not unencrypted
            yield lambda: api.set_queue_attributes(QueueUrl=made.id, Attributes=attributes)

    def _delete(self, ctx: Context, api: Any, made: AwsObject) -> None:
        send_delete(ctx, _GONE, api.delete_queue, QueueUrl=made.id)
        self._after_a_change(lambda: self._wait_until_gone(ctx, api, made))

    def _wait_until_gone(self, ctx: Context, api: Any, made: AwsObject) -> None:
        # For up to a minute it can still be seen, and the next create would take it for someone else's.
        for _ in range(30):
            live = self._look_up(ctx, api)
            if live is None or live.result.mark != made.mark:
                return
            ctx.sleep(2)

    def _tag(self, api: Any, made: AwsObject, tags: Tags) -> None:
        api.tag_queue(QueueUrl=made.id, Tags=tags)

    def _untag(self, api: Any, made: AwsObject, keys: list[str]) -> None:
        api.untag_queue(QueueUrl=made.id, TagKeys=keys)


class SqsQueueStatement(AwsStep[AwsObject]):
    """One statement of a queue's policy, known by its `sid`. The other statements stay as they are."""

    _service = "sqs"
    identity = ("connection", "queue_url", "sid")
    lag = _LAG
    """The seconds for which a read of the queue's policy may miss a write."""

    queue_url: str
    """The `id` of an `SqsQueue`, or the URL of any other queue that exists."""
    sid: str
    """Unique within the queue's policy. A statement that already has it is a conflict."""
    statement: Document
    """What is allowed or denied, as a dict or JSON text."""

    def validate(self) -> None:
        statement = parsed(self.statement, "The statement")
        if not self.sid or statement.get("Sid", self.sid) != self.sid:
            raise ProgramError("Give the statement's Sid as sid, and no other inside the statement.")
        if "Effect" not in statement:
            raise ProgramError("The statement has no Effect. Give one statement, not a whole policy.")

    def do(self, ctx: Context) -> AwsObject:
        return self._write(ctx, if_no_queue=NAMES_NOTHING)

    def update(self, ctx: Context, old: Self, made: AwsObject) -> AwsObject:
        self._checked_client(ctx, made)
        return self._write(ctx, if_no_queue=OBJECT_GONE)

    def undo(self, ctx: Context, made: AwsObject) -> None:
        queue_exists = _Policy(self._api(ctx, made), self.queue_url).set(ctx, self.sid, None)
        if not queue_exists and ctx.just_written:
            raise quoting("", TransientError(f"SQS does not show the queue {self.queue_url} yet."))

    def find(self, ctx: Context) -> Found[AwsObject] | None:
        live = _Policy(self._api(ctx), self.queue_url).look(self.sid)
        if not live:
            return None
        return Found(self._result(ctx), ours=None if equivalent(live, self._part()) else False)

    def read(self, ctx: Context, made: AwsObject) -> tuple[Self, AwsObject] | None:
        live = _Policy(self._api(ctx, made), self.queue_url).look(self.sid)
        if not live:
            return None
        if equivalent(live, self._part()):
            return self, made
        return dataclasses.replace(self, statement=live), made

    def locate(self, ctx: Context, made: AwsObject) -> str:
        """Identifies it by its queue and Sid."""
        return self._locator(made, "RemovePermission", QueueUrl=self.queue_url, Label=self.sid)

    def _write(self, ctx: Context, *, if_no_queue: Cause) -> AwsObject:
        policy = _Policy(self._api(ctx), self.queue_url)
        queue_exists = policy.set(ctx, self.sid, self._part())
        if not queue_exists:
            message = f"The queue {self.queue_url} does not exist. If it was deleted, run `pulumi refresh`."
            raise with_cause(if_no_queue, RefusedError(message)) from policy.not_found
        return self._result(ctx)

    def _part(self) -> Part:
        return {"Sid": self.sid, **parsed(self.statement)}

    def _result(self, ctx: Context) -> AwsObject:
        return AwsObject(id=self.sid, **self._location(ctx))


def statements_of(api: Any, queue_url: str) -> list[Part]:
    policy = _Policy(api, queue_url).get()
    return policy["Statement"] if policy else []


class _Policy(SharedPolicy):
    lag = _LAG

    def __init__(self, api: Any, url: str) -> None:
        self._api = api
        self.key = url
        self.not_found: Exception | None = None
        """SQS's own error, by which the runner knows to try again if the queue has just been made."""

    def get(self) -> dict[str, Any] | None:
        try:
            reply = self._api.get_queue_attributes(QueueUrl=self.key, AttributeNames=["Policy"])
        except Exception as error:
            if not has_code(error, *_GONE):
                raise
            self.not_found = error
            return None
        return policy_from(reply.get("Attributes", {}).get("Policy", ""))

    def put(self, document: dict[str, Any]) -> None:
        text = compact(document) if document["Statement"] else ""  # SQS refuses a policy with no statement
        try:
            self._api.set_queue_attributes(QueueUrl=self.key, Attributes={"Policy": text})
        except Exception as error:
            # SQS says no more than this of a role or user that IAM does not show yet.
            if "Invalid value for the parameter Policy" not in str(error) or ":iam::" not in text:
                raise
            message = f"{error} Check the statement, and that every principal in the queue's policy exists."
            raise quoting("", TransientError(message)) from error
