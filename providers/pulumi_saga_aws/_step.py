"""What all AWS steps share: their connection, the guard on account and region, and how they tell whose an object is."""

import contextlib
import dataclasses
from collections.abc import Callable, Iterator
from typing import Any, ClassVar, TypeVar

from pulumi_saga import Context, RefusedError, SagaError, Step, UncertainError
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
        return self.arn and self.arn.split(":")[1]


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

    def _aws(self, ctx: Context, made: AwsObject | None = None) -> AwsClient:
        """The connection, provided that it still leads to where `made` is or, with none yet, its fellows are."""
        aws = ctx.client(Aws, self.connection)
        for account, region in [(made.account, made.region)] if made else self._places(ctx):
            if account != aws.account or (self._regional and region not in (None, aws.region)):
                raise RefusedError(
                    f"This resource was created in account {account}{f', region {region}' if region else ''}, but the "
                    f"AWS settings now lead to account {aws.account}, region {aws.region}. Put them back and run "
                    "`pulumi up`. To move the resource, first destroy it where it is."
                )
        return aws

    def _api(self, ctx: Context, made: AwsObject | None = None) -> Any:
        return self._aws(ctx, made).service(self._service)

    def _place(self, ctx: Context) -> dict[str, Any]:
        aws = ctx.client(Aws, self.connection)
        return {"account": aws.account, "region": aws.region if self._regional else None, "connection": self.connection}

    def _arn(self, ctx: Context, resource: str) -> str:
        aws = ctx.client(Aws, self.connection)
        return f"arn:{aws.partition}:{self._service}:{aws.region}:{aws.account}:{resource}"

    def _places(self, ctx: Context) -> set[tuple[str, str | None]]:
        # Whatever this operation adds passes the guard, so one look is enough.
        if (key := (AwsStep, self.connection)) not in ctx.cache:
            results: list[AwsObject] = ctx.results(AwsStep)
            ctx.cache[key] = {(made.account, made.region) for made in results if made.connection == self.connection}
        places: set[tuple[str, str | None]] = ctx.cache[key]
        return places

    def _is_replaced(self, ctx: Context, made: AwsObject, live: AwsObject | None) -> bool:
        """Whether a stranger's object has taken the name."""
        if replaced := live is not None and live.mark != made.mark:
            ctx.log.warn(f"{made.id} is not the object that this resource made, and is left alone.")
        return replaced

    def _require(self, made: AwsObject, live: AwsObject | None) -> None:
        if live is None or live.mark != made.mark:
            raise RefusedError(
                f"{made.id} was deleted{', and another has its name' if live else ''}. Run `pulumi refresh`."
            )

    def _in_turn(self, *changes: Callable[[], object] | None) -> None:
        """Make several changes. Once one is made, the runner must not take a refusal for "nothing happened"."""
        for done, change in enumerate(filter(None, changes)):
            try:
                change()
            except Exception as error:
                if not done or (kind := self.classify(error)) is None:
                    raise
                raise (SagaError if isinstance(kind, RefusedError) else UncertainError)(str(error)) from error


def error_codes(error: BaseException) -> set[str]:
    """SQS and others have two codes for one error, and the class's name may be a third."""
    reply = getattr(error, "response", None)
    details = reply.get("Error") if isinstance(reply, dict) else None
    return {details.get("Code"), details.get("QueryErrorCode"), type(error).__name__} - {None} if details else set()


def has_code(error: BaseException, *codes: str) -> bool:
    return not error_codes(error).isdisjoint(codes)


@contextlib.contextmanager
def ignoring(*codes: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if not has_code(error, *codes):
            raise


def unless(codes: tuple[str, ...], call: Callable[..., T], **parameters: object) -> T | None:
    """The reply, or `None` for one of these errors."""
    with ignoring(*codes):
        return call(**parameters)
    return None
