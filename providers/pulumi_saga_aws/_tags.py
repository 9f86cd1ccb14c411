"""Tags. A step manages only the keys that it names, and one more says who made the object."""

import dataclasses
import functools
from collections.abc import Callable, Iterable
from typing import Any, Self

from pulumi_saga import Context, Found, ProgramError, UncertainError
from pulumi_saga_aws._step import AwsObject, AwsStep

OWNER = "pulumi-saga"

Tags = dict[str, str]


class TaggedStep(AwsStep[AwsObject]):
    """A named object with tags. `_look` is all that a subclass needs for `find`, and for telling strangers apart."""

    tags: Tags = dataclasses.field(default_factory=dict)

    def _look(self, ctx: Context, api: Any) -> tuple[AwsObject, Tags] | None:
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
        live = self._look(ctx, self._api(ctx))
        return live and Found(live[0], ours=live[1].get(OWNER) == ctx.idempotency_key)

    def read(self, ctx: Context, made: AwsObject) -> tuple[Self, AwsObject] | None:
        api = self._api(ctx, made)
        live = self._look(ctx, api)
        if not live or self._is_replaced(ctx, made, live[0]) or (fields := self._live_fields(api, live[0])) is None:
            return None
        tags = {key: live[1][key] for key in self.tags if key in live[1]}
        return dataclasses.replace(self, tags=tags, **fields), live[0]

    def update(self, ctx: Context, old: Self, made: AwsObject) -> AwsObject:
        api = self._api(ctx, made)
        live = self._look(ctx, api)
        self._require(made, live and live[0])
        assert live
        wanted = self._aws(ctx, made).default_tags | self.tags
        changed = {
            key: wanted[key] for key in wanted.keys() & {*self.tags, *old.tags} if wanted[key] != live[1].get(key)
        }
        removed = [key for key in old.tags if key not in wanted and key in live[1]]
        self._in_turn(
            *self._changes(ctx, api, old, made),
            functools.partial(self._tag, api, made, changed) if changed else None,
            functools.partial(self._untag, api, made, removed) if removed else None,
        )
        return made

    def undo(self, ctx: Context, made: AwsObject) -> None:
        api = self._api(ctx, made)
        live = self._look(ctx, api)
        # A look just after a create may still miss the object, so only a stranger's stops the delete.
        if not self._is_replaced(ctx, made, live and live[0]):
            self._delete(ctx, api, made)

    def _confirmed(self, ctx: Context, api: Any) -> AwsObject:
        """After a create that would have handed back a stranger's object. In doubt, the runner's `find` decides."""
        try:
            live = self._look(ctx, api)
        except Exception as error:
            raise UncertainError(f"It was made, but cannot be looked at: {error}") from error
        if live is None or live[0].mark != ctx.idempotency_key:
            raise UncertainError("The object that the create returned does not bear our mark.")
        return live[0]

    def _first_tags(self, ctx: Context) -> Tags:
        return self._aws(ctx).default_tags | self.tags | {OWNER: ctx.idempotency_key}


def as_list(tags: Tags) -> list[dict[str, str]]:
    return [{"Key": key, "Value": value} for key, value in tags.items()]


def as_dict(tags: list[dict[str, str]] | None) -> Tags:
    return {tag["Key"]: tag.get("Value", "") for tag in tags or ()}
