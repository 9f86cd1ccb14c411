"""SNS topics and subscriptions."""

import dataclasses
import functools
import re
from collections.abc import Callable, Iterator
from typing import Any, Literal, Self

from pulumi_saga import Context, Found, ProgramError
from pulumi_saga_aws import _attributes
from pulumi_saga_aws._error_codes import call_ignoring, has_code, ignoring
from pulumi_saga_aws._lag import send_delete
from pulumi_saga_aws._policies import Document, parsed
from pulumi_saga_aws._step import AwsObject, AwsStep
from pulumi_saga_aws._tags import OWNER, LiveObject, TaggedStep, Tags, as_dict, as_list

_GONE = ("NotFound", "ResourceNotFound")
_LAG = 120  # AWS gives no figure. This is terraform-provider-aws's, in sns/consts.go.
_TOPIC_FIELDS = ("display_name", "content_based_deduplication", "kms_master_key_id")
# The scope goes first, since a filter policy is checked against it.
_SUBSCRIPTION_FIELDS = (
    "raw_message_delivery",
    "filter_policy_scope",
    "filter_policy",
    "redrive_policy",
    "subscription_role_arn",
)


class SnsTopic(TaggedStep):
    """A topic, FIFO if its name ends in `.fifo`. The result's `id` is its ARN. Its subscriptions go with it."""

    _service = "sns"
    identity = ("connection", "name")
    holds_data = True
    """Deleting it deletes its subscriptions, which others may have made."""
    lag = _LAG
    """The seconds for which the reads of SNS may miss a write."""

    name: str
    """Unique in the account and region. A change makes a new topic, and then deletes the old one."""
    display_name: str = ""
    """The sender's name that recipients of an email see."""
    content_based_deduplication: bool = False
    """For FIFO only: messages with the same body count as duplicates."""
    kms_master_key_id: str | None = None
    """The KMS key that encrypts the messages."""

    def validate(self) -> None:
        super().validate()
        if not re.fullmatch(r"[\w-]+(\.fifo)?", self.name, re.ASCII) or len(self.name) > 256:
            raise ProgramError(f"A topic's name is 1 to 256 letters, digits, _ and - so {self.name!r} will not do.")

    def do(self, ctx: Context) -> AwsObject:
        api = self._api(ctx)
        attributes = _attributes.changed(self, None, _TOPIC_FIELDS)
        if self.name.endswith(".fifo"):
            attributes["FifoTopic"] = "true"
        api.create_topic(Name=self.name, Attributes=attributes, Tags=as_list(self._tags_for_create(ctx)))
        return self._confirm_created(ctx, api)

    def locate(self, ctx: Context, made: AwsObject) -> str:
        """Identifies it by its ARN."""
        return self._locator(made, "DeleteTopic", TopicArn=made.arn)

    def _look_up(self, ctx: Context, api: Any) -> LiveObject | None:
        arn = self._arn(ctx, self.name)
        reply = call_ignoring(_GONE, api.list_tags_for_resource, ResourceArn=arn)
        if not reply:
            return None
        tags = as_dict(reply.get("Tags"))
        return LiveObject(AwsObject(id=arn, arn=arn, mark=tags.get(OWNER), **self._location(ctx)), tags)

    def _live_fields(self, api: Any, made: AwsObject) -> dict[str, Any] | None:
        reply = call_ignoring(_GONE, api.get_topic_attributes, TopicArn=made.arn)
        if not reply:
            return None
        return _attributes.as_fields(self, reply["Attributes"], _TOPIC_FIELDS)

    def _changes(self, ctx: Context, api: Any, old: Self, made: AwsObject) -> Iterator[Callable[[], object]]:
        for name, text in _attributes.changed(self, old, _TOPIC_FIELDS).items():
            yield functools.partial(
                api.set_topic_attributes, TopicArn=made.arn, AttributeName=name, AttributeValue=text
            )

    def _delete(self, ctx: Context, api: Any, made: AwsObject) -> None:
        send_delete(ctx, _GONE, api.delete_topic, TopicArn=made.arn)

    def _tag(self, api: Any, made: AwsObject, tags: Tags) -> None:
        api.tag_resource(ResourceArn=made.arn, Tags=as_list(tags))

    def _untag(self, api: Any, made: AwsObject, keys: list[str]) -> None:
        api.untag_resource(ResourceArn=made.arn, TagKeys=keys)


class SnsSubscription(AwsStep[AwsObject]):
    """A subscription. The result's `id` is its ARN.

    One that awaits confirmation delivers nothing and cannot be removed. It is no conflict, and is left to expire.
    """

    _service = "sns"
    identity = ("connection", "topic_arn", "protocol", "endpoint")
    lag = _LAG
    """The seconds for which the reads of SNS may miss a write."""

    topic_arn: str
    """The topic whose messages are delivered."""
    protocol: Literal["sqs", "lambda", "firehose", "application", "sms", "http", "https", "email", "email-json"]
    """How messages are delivered, which decides what kind of address `endpoint` is."""
    endpoint: str
    """Where messages go: an ARN, a URL, an email address or a phone number."""
    raw_message_delivery: bool = False
    """Deliver the bare message, without the JSON in which SNS wraps it."""
    filter_policy: Document | None = None
    """Which messages are delivered, as a dict or JSON text. By default, all are."""
    filter_policy_scope: Literal["MessageAttributes", "MessageBody"] = "MessageAttributes"
    """The part of a message that `filter_policy` is applied to."""
    redrive_policy: Document | None = None
    """The dead-letter queue for messages that cannot be delivered, as a dict or JSON text."""
    subscription_role_arn: str | None = None
    """The role with which SNS writes to a Firehose stream."""

    def validate(self) -> None:
        for name in ("filter_policy", "redrive_policy"):
            parsed(getattr(self, name) or {}, name)
        if self.filter_policy_scope == "MessageBody" and not self.filter_policy:
            raise ProgramError("filter_policy_scope needs a filter_policy.")

    def do(self, ctx: Context) -> AwsObject:
        reply = self._api(ctx).subscribe(
            TopicArn=self.topic_arn,
            Protocol=self.protocol,
            Endpoint=self.endpoint,
            Attributes=_attributes.changed(self, None, _SUBSCRIPTION_FIELDS),
            ReturnSubscriptionArn=True,
        )
        return self._result(ctx, reply["SubscriptionArn"])

    def update(self, ctx: Context, old: Self, made: AwsObject) -> AwsObject:
        put = functools.partial(self._api(ctx, made).set_subscription_attributes, SubscriptionArn=made.arn)
        changes = _attributes.changed(self, old, _SUBSCRIPTION_FIELDS)
        names = list(changes)
        if self.filter_policy_scope == "MessageAttributes":
            names.reverse()  # a nested policy has to go before its scope does
        self._change_in_order([functools.partial(put, **_attribute(name, changes[name])) for name in names])
        return made

    def undo(self, ctx: Context, made: AwsObject) -> None:
        api = self._api(ctx, made)
        # It is sent with no look first, since a read may call a subscription pending after it has been confirmed.
        try:
            send_delete(ctx, _GONE, api.unsubscribe, SubscriptionArn=made.arn)
        except Exception as error:
            if not (has_code(error, "InvalidParameter") and "pending confirmation" in str(error).lower()):
                raise
            ctx.log.warn(f"{made.arn} awaits confirmation, so it cannot be removed. Unconfirmed, it expires by itself.")

    def find(self, ctx: Context) -> Found[AwsObject] | None:
        if self._is_in_another_region(ctx, self.topic_arn):
            return None  # SNS would call the ARN invalid
        api = self._api(ctx)
        masked_endpoint = re.sub(r"(://[^:/@]*:)[^/@]*@", r"\1****@", self.endpoint)  # SNS masks a password
        with ignoring(*_GONE):
            pages = api.get_paginator("list_subscriptions_by_topic").paginate(TopicArn=self.topic_arn)
            for listed in pages.search("Subscriptions"):
                if listed["Protocol"] != self.protocol or listed["Endpoint"] not in (self.endpoint, masked_endpoint):
                    continue
                if not listed["SubscriptionArn"].startswith("arn:"):  # such as "PendingConfirmation"
                    continue
                live = self.read(ctx, self._result(ctx, listed["SubscriptionArn"]))
                if live is None:
                    return None
                live_step, made = live
                return Found(made, ours=None if live_step == self else False)
        return None

    def read(self, ctx: Context, made: AwsObject) -> tuple[Self, AwsObject] | None:
        live = _live_attributes(self._api(ctx, made), made.arn)
        if not live:
            return None
        return dataclasses.replace(self, **_attributes.as_fields(self, live, _SUBSCRIPTION_FIELDS)), made

    def locate(self, ctx: Context, made: AwsObject) -> str:
        """Identifies it by its ARN."""
        return self._locator(made, "Unsubscribe", SubscriptionArn=made.arn)

    def _result(self, ctx: Context, arn: str) -> AwsObject:
        return AwsObject(id=arn, arn=arn, mark=arn, **self._location(ctx))


def _attribute(name: str, text: str) -> dict[str, str]:
    """The parameters that set an attribute of a subscription. SNS has a way to say "none" for each policy."""
    if name == "RedrivePolicy" and text in ("", "{}"):
        return {"AttributeName": name}
    if name == "FilterPolicy" and not text:
        return {"AttributeName": name, "AttributeValue": "{}"}
    return {"AttributeName": name, "AttributeValue": text}


def _live_attributes(api: Any, arn: str) -> dict[str, str]:
    reply = call_ignoring(_GONE, api.get_subscription_attributes, SubscriptionArn=arn)
    return reply["Attributes"] if reply else {}
