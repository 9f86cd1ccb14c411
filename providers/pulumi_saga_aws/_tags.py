"""Tags. A step manages only the keys that it names, and one more says who made the object."""

import dataclasses
import functools
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, Self

from pulumi_saga import Context, Found, ProgramError, UncertainError
from pulumi_saga._errors import quoting
from pulumi_saga_aws._lag import require_shown
from pulumi_saga_aws._step import AwsObject, AwsStep

OWNER = "pulumi-saga"

Tags = dict[str, str]


class LiveObject(NamedTuple):
    result: AwsObject
    tags: Tags


class TaggedStep(AwsStep[AwsObject]):
    """A named object with tags. `_look_up` is all that a subclass needs for `find`, and to tell whose it is."""

    tags: Tags = dataclasses.field(default_factory=dict)
    """Only these tags are managed. Tags that others add are left alone."""

    def _look_up(self, ctx: Context, api: Any) -> LiveObject | None:
        raise NotImplementedError

    def _delete(self, ctx: Context, api: Any, made: AwsObject) -> None:
        raise NotImplementedError

    def _live_fields(self, api: Any, made: AwsObject) -> dict[str, Any] | None:
        raise NotImplementedError

    def _changes(self, ctx: Context, api: Any, old: Self, made: AwsObject) -> Iterable[Callable[[], object]]:
        raise NotImplementedError

    def _tag(self, api: Any, made: AwsObject, tags: Tags) -> None:
        raise NotImplementedError

    def _untag(self, api: Any, made: AwsObject, keys: list[str]) -> None:
        raise NotImplementedError

    def validate(self) -> None:
        if OWNER in self.tags:
            raise ProgramError(f"The tag {OWNER} marks who made the object. Choose another key.")

    def find(self, ctx: Context) -> Found[AwsObject] | None:
        live = self._look_up(ctx, self._api(ctx))
        if live is None:
            return None
        return Found(live.result, ours=live.tags.get(OWNER) == ctx.idempotency_key)

    def mark_on(self, ctx: Context, made: AwsObject) -> str | None:
        live = self._look_up(ctx, self._api(ctx))  # the result may hold an id of AWS's in place of the tag
        return live.tags.get(OWNER) if live else None

    def read(self, ctx: Context, made: AwsObject) -> tuple[Self, AwsObject] | None:
        api = self._api(ctx, made)
        live = self._look_up(ctx, api)
        if live and ctx.just_written and live.result.mark != made.mark:
            return None  # with no warning: its tags may not show yet, and the runner reads again
        if live is None or self._is_replaced(ctx, made, live.result):
            return None
        fields = self._live_fields(api, live.result)
        if fields is None:
            return None
        tags = {key: live.tags[key] for key in self.tags if key in live.tags}
        return dataclasses.replace(self, tags=tags, **fields), live.result

    def update(self, ctx: Context, old: Self, made: AwsObject) -> AwsObject:
        api = self._api(ctx, made)
        live = self._look_up(ctx, api)
        require_shown(ctx, made, live.result if live else None)
        self._require_same_object(made, live.result if live else None)
        assert live
        wanted = self._checked_client(ctx, made).default_tags | self.tags
        managed = self.tags.keys() | old.tags.keys()
        # A read that shows the wanted tag may be from before a rollback, so it never spares a write.
        differing = {key for key in managed for tags in (live.tags, old.tags) if tags.get(key) != wanted.get(key)}
        to_set = {key: value for key, value in wanted.items() if key in differing}
        to_remove = [key for key in old.tags if key not in wanted and key in differing]
        changes = list(self._changes(ctx, api, old, made))
        if to_set:
            changes.append(functools.partial(self._tag, api, made, to_set))
        if to_remove:
            changes.append(functools.partial(self._untag, api, made, to_remove))
        self._change_in_order(changes)
        return made

    def undo(self, ctx: Context, made: AwsObject) -> None:
        api = self._api(ctx, made)
        live = self._look_up(ctx, api)
        # A look just after a create may still miss the object, so only someone else's stops the delete.
        if live:
            require_shown(ctx, made, live.result)
            if self._is_replaced(ctx, made, live.result):
                return
        self._delete(ctx, api, made)

    def _confirm_created(self, ctx: Context, api: Any) -> AwsObject:
        """After a create that would have handed back someone else's object. In doubt, the runner's `find` decides."""
        try:
            live = self._look_up(ctx, api)
        except Exception as error:
            raise quoting("", UncertainError(f"It was made, but cannot be looked at: {error}")) from error
        if live is None or live.result.mark != ctx.idempotency_key:
            raise UncertainError("The object that the create returned does not show our mark.")
        return live.result

    def _tags_for_create(self, ctx: Context) -> Tags:
        return self._checked_client(ctx).default_tags | self.tags | {OWNER: ctx.idempotency_key}


def as_list(tags: Tags) -> list[dict[str, str]]:
    return [{"Key": key, "Value": value} for key, value in tags.items()]


def as_dict(tags: list[dict[str, str]] | None) -> Tags:
    return {tag["Key"]: tag.get("Value", "") for tag in tags or ()}
