"""What all AWS steps share: their connection, the guard on account and region, and how they know their object."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Self, TypeVar

from pulumi_saga import Context, RefusedError, SagaError, Step, TransientError, UncertainError
from pulumi_saga._causes import CHANGED_OUTSIDE, OTHER_ACCOUNT
from pulumi_saga._errors import quoting, with_cause
from pulumi_saga_aws._client import AwsClient
from pulumi_saga_aws._connection import Aws
from pulumi_saga_aws._error_codes import is_retryable
from pulumi_saga_aws._locators import locator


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
    """The id of the account that it was made in."""
    region: str | None
    """`None` for a global service."""
    connection: str | None = None
    """The `connection` of the step that made it, or `None` for the default one."""

    @property
    def partition(self) -> str:
        """Such as `aws` or `aws-cn`, for building other ARNs. Empty when `arn` is."""
        return self.arn.split(":")[1] if self.arn else ""

    @property
    def _needed_region(self) -> str | None:
        """The region that a connection must have to reach it. `None` if any will do."""
        return self.region


R = TypeVar("R", bound=AwsObject)
T = TypeVar("T")


class AwsStep(Step[R]):
    _service: ClassVar[str]
    # Each step checks its mark itself, goes by an id that AWS gave, or has no mark that the runner could look for.
    _saga_checks_owner = True

    connection: str | None = None
    """The field of the composite's `Args` that holds the `Aws` to use. By default, the first."""

    @property
    def _regional(self) -> bool:
        """Whether the connection's region decides where the object is."""
        return True

    def classify(self, error: BaseException) -> TransientError | UncertainError | RefusedError | None:
        kind = super().classify(error)
        # A fault of the server may be retryable too, but there the change may have been made.
        return TransientError() if isinstance(kind, RefusedError) and is_retryable(error) else kind

    def mark_on(self, ctx: Context, made: R) -> str | None:
        """The `mark` that the result recorded. It makes no call."""
        return made.mark

    def _saga_respell(self, ctx: Context, old: Any, made: Any, /) -> tuple[Self, R] | None:
        restated = self._restated(ctx, old) if _are_of_one_kind(type(self), type(old)) else None
        if restated is None:
            return None
        aws = ctx.client(Aws, self.connection)
        if made.account != aws.account and old == self:  # so it is the connection that has changed
            message = f"Objects do not move from account {made.account} to account {aws.account}."
            raise with_cause(OTHER_ACCOUNT, RefusedError(message))
        if made.account != aws.account or not self._is_in_its_region(aws, old, made):
            return None
        return restated, restated._restated_result(ctx, made)

    def _restated(self, ctx: Context, old: Self) -> Self | None:
        """`old` in this class and on this connection, if it has this step's name. Where it is does not count yet."""
        restated = self._with_fields_of(old)
        has_same_name = all(getattr(restated, name) == getattr(self, name) for name in self.identity)
        return restated if has_same_name else None

    def _with_fields_of(self, old: Self) -> Self:
        fields = {}
        for field in dataclasses.fields(self):
            if not field.init or field.name == "connection":
                continue
            if field.name in vars(old):
                fields[field.name] = getattr(old, field.name)
            elif field.default is not dataclasses.MISSING:  # a subclass has added it
                fields[field.name] = field.default
        return dataclasses.replace(self, **fields)

    def _is_in_its_region(self, aws: AwsClient, old: Self, made: R) -> bool:
        """Whether the object that `old` made is in the region that this step works in."""
        return made._needed_region in (None, aws.region)

    def _restated_result(self, ctx: Context, made: R) -> R:
        return dataclasses.replace(made, **self._location(ctx))

    def _locator(self, made: AwsObject, action: str, **names: str) -> str:
        return locator(made.account, made.region, f"{self._service}:{action}", names)

    def _is_in_another_region(self, ctx: Context, arn: str) -> bool:
        """For `find`, which a move asks in the new region with the ARNs of the old one."""
        parts = arn.split(":")
        return len(parts) > 3 and parts[3] != self._checked_client(ctx).region

    def _checked_client(self, ctx: Context, made: AwsObject | None = None) -> AwsClient:
        """The connection, provided that it still leads to `made` or, with none yet, to the resource's other objects.

        The runner's check of the fingerprint comes first. But a ledger of format 1 has none, and learns it from
        wherever the settings lead today, so there only the results tell where the objects are.
        """
        aws = ctx.client(Aws, self.connection)
        locations = {(made.account, made._needed_region)} if made else self._recorded_locations(ctx)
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
            ctx.cache[key] = {
                (made.account, made._needed_region) for made in results if made.connection == self.connection
            }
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


def _are_of_one_kind(one: type[Step[Any]], other: type[Step[Any]]) -> bool:
    """A subclass that has its own `do` and its own `undo`, or another identity, may address another kind of object."""
    shares_a_hook = one.do is other.do or one.undo is other.undo
    return _shipped_base(one) is _shipped_base(other) and shares_a_hook and one.identity == other.identity


def _shipped_base(cls: type) -> type | None:
    return next((base for base in cls.__mro__ if base.__module__.startswith(f"{__package__}.")), None)
