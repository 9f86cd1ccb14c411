"""What all AWS steps share: their connection, the guard on account and region, and how they tell whose an object is."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, TypeVar

from pulumi_saga import Context, RefusedError, SagaError, Step, UncertainError
from pulumi_saga._causes import CHANGED_OUTSIDE, OTHER_ACCOUNT
from pulumi_saga._errors import quoting, with_cause
from pulumi_saga_aws._client import AwsClient
from pulumi_saga_aws._connection import Aws


@dataclasses.dataclass(frozen=True, kw_only=True)
class AwsObject:
    """The result of an AWS step."""

    id: str
    """What the service's API calls it by: a name, an ARN or, for a queue, the URL."""
    arn: str = ""
    """Empty for what has none."""
    mark: str | None = None
    """What tells it from a later object of the same name: its owner tag, or an id that AWS never reuses."""
    account: str
    region: str | None
    """`None` for a global service."""
    connection: str | None = None

    @property
    def partition(self) -> str:
        """Such as `aws` or `aws-cn`, for building other ARNs. Empty when `arn` is."""
        return self.arn.split(":")[1] if self.arn else ""


R = TypeVar("R", bound=AwsObject)
T = TypeVar("T")


class AwsStep(Step[R]):
    _service: ClassVar[str]

    connection: str | None = None
    """The field of the composite's `Args` that holds the `Aws` to use. By default, the first."""

    @property
    def _regional(self) -> bool:
        """Whether the connection's region decides where the object is."""
        return True

    def _checked_client(self, ctx: Context, made: AwsObject | None = None) -> AwsClient:
        """The connection, provided that it still leads to `made` or, with none yet, to the resource's other objects."""
        aws = ctx.client(Aws, self.connection)
        locations = {(made.account, made.region)} if made else self._recorded_locations(ctx)
        for account, region in locations:
            region_differs = self._regional and region is not None and region != aws.region
            if account != aws.account or region_differs:
                where = f"account {account}, region {region}" if region else f"account {account}"
                message = (
                    f"This resource was created in {where}, but the AWS settings now lead to account {aws.account}, "
                    f"region {aws.region}. Put them back and run `pulumi up`. To move the resource, first destroy it "
                    "where it is."
                )
                raise with_cause(OTHER_ACCOUNT, RefusedError(message))
        return aws

    def _api(self, ctx: Context, made: AwsObject | None = None) -> Any:
        return self._checked_client(ctx, made).service(self._service)

    def _location(self, ctx: Context) -> dict[str, Any]:
        """The fields of an `AwsObject` that say where it is."""
        aws = ctx.client(Aws, self.connection)
        return {"account": aws.account, "region": aws.region if self._regional else None, "connection": self.connection}

    def _arn(self, ctx: Context, resource: str) -> str:
        aws = ctx.client(Aws, self.connection)
        return f"arn:{aws.partition}:{self._service}:{aws.region}:{aws.account}:{resource}"

    def _recorded_locations(self, ctx: Context) -> set[tuple[str, str | None]]:
        # Whatever this operation adds passes the guard, so one look is enough.
        key = (AwsStep, self.connection)
        if key not in ctx.cache:
            results: list[AwsObject] = ctx.results(AwsStep)
            ctx.cache[key] = {(made.account, made.region) for made in results if made.connection == self.connection}
        locations: set[tuple[str, str | None]] = ctx.cache[key]
        return locations

    def _is_replaced(self, ctx: Context, made: AwsObject, live: AwsObject | None) -> bool:
        """Whether someone else's object has taken the name. If so, it warns."""
        if live is None or live.mark == made.mark:
            return False
        ctx.log.warn(f"{made.id} is not the object that this resource made, and is left alone.")
        return True

    def _require_same_object(self, made: AwsObject, live: AwsObject | None) -> None:
        if live is None:
            raise with_cause(CHANGED_OUTSIDE, RefusedError(f"{made.id} was deleted. Run `pulumi refresh`."))
        if live.mark != made.mark:
            message = f"{made.id} was deleted, and another has its name. Run `pulumi refresh`."
            raise with_cause(CHANGED_OUTSIDE, RefusedError(message))

    def _change_in_order(self, changes: Sequence[Callable[[], object]]) -> None:
        if changes:
            changes[0]()
        for change in changes[1:]:
            self._after_a_change(change)

    def _after_a_change(self, call: Callable[[], T]) -> T:
        """Make a further call. Something has changed, so the runner must not take a failure for "nothing happened"."""
        try:
            return call()
        except Exception as error:
            kind = self.classify(error)
            if kind is None:
                raise
            if isinstance(kind, RefusedError):
                raise quoting("", SagaError(str(error))) from error
            raise quoting("", UncertainError(str(error))) from error
