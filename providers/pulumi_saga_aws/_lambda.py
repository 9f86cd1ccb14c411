"""One statement in a Lambda function's policy."""

import threading
from typing import Self

from pulumi_saga import Context, Found, ProgramError, TransientError
from pulumi_saga._errors import quoting
from pulumi_saga_aws._arns import Arn, check_arn
from pulumi_saga_aws._error_codes import call_ignoring, has_code
from pulumi_saga_aws._policies import marked_sid, parsed
from pulumi_saga_aws._step import AwsObject, AwsStep

_GONE = "ResourceNotFoundException"  # the function, its policy or the statement
_CONFLICT = "ResourceConflictException"

# Lambda can lose one of two changes that reach a function's policy at once (terraform-provider-aws, permission.go).
_one_at_a_time = threading.Lock()


class LambdaPermission(AwsStep[AwsObject]):
    """Lets a service or an account invoke a function, or one of its aliases or versions.

    Its Sid, which is the result's `id`, carries the ownership mark. Lambda cannot change a statement, so a change adds
    a new one, and the old one is removed after the commit.
    """

    _service = "lambda"
    identity = ("connection", "function_arn", "principal", "action", "source_arn", "source_account")
    lag = 300  # terraform-provider-aws, `lambdaPropagationTimeout`
    """The seconds for which a read of the function's policy may miss a write."""

    function_arn: str
    """It may end in an alias or a version."""
    principal: str
    """Who may call: a service, such as `s3.amazonaws.com`, or an account."""
    action: str = "lambda:InvokeFunction"
    """The Lambda action that the principal is allowed."""
    source_arn: str | None = None
    """Allows calls only on behalf of this resource. A service needs this or `source_account`."""
    source_account: str | None = None
    """Allows calls only on behalf of resources in this account."""

    def validate(self) -> None:
        check_arn("function_arn", self.function_arn, ("lambda",))
        if self.principal.endswith(".amazonaws.com") and not (self.source_arn or self.source_account):
            raise ProgramError(
                f"Any account could have {self.principal} invoke the function. Give source_arn or source_account."
            )

    def do(self, ctx: Context) -> AwsObject:
        Arn.of(self.function_arn).require_reached_by(self._checked_client(ctx))
        api, made = self._api(ctx), self._result(ctx)
        sources = {"SourceArn": self.source_arn, "SourceAccount": self.source_account}
        try:
            with _one_at_a_time:
                api.add_permission(
                    FunctionName=self.function_arn,
                    StatementId=made.id,
                    Principal=self.principal,
                    Action=self.action,
                    **{name: value for name, value in sources.items() if value},
                )
        except Exception as error:
            if not has_code(error, _CONFLICT):
                raise
            if "already exists" not in str(error):  # one that does has our mark, so an earlier attempt made it
                raise quoting("", TransientError(str(error))) from error
        return made

    def undo(self, ctx: Context, made: AwsObject) -> None:
        api = self._api(ctx, made)
        try:
            with _one_at_a_time:
                api.remove_permission(FunctionName=self.function_arn, StatementId=made.id)
        except Exception as error:
            if has_code(error, _CONFLICT):  # the function is being updated
                raise quoting("", TransientError(str(error))) from error
            if not has_code(error, _GONE) or ctx.just_written:
                raise

    def find(self, ctx: Context) -> Found[AwsObject] | None:
        if not Arn.of(self.function_arn).is_reached_by(self._checked_client(ctx)):
            return None
        made = self._result(ctx)
        return Found(made, ours=True) if self.read(ctx, made) else None

    def read(self, ctx: Context, made: AwsObject) -> tuple[Self, AwsObject] | None:
        reply = call_ignoring((_GONE,), self._api(ctx, made).get_policy, FunctionName=self.function_arn)
        statements = parsed(reply["Policy"])["Statement"] if reply else []
        return (self, made) if any(statement.get("Sid") == made.id for statement in statements) else None

    def locate(self, ctx: Context, made: AwsObject) -> str:
        """Identifies it by its function and Sid."""
        return self._locator(made, "RemovePermission", FunctionName=self.function_arn, StatementId=made.id)

    def _result(self, ctx: Context) -> AwsObject:
        mark = ctx.idempotency_key
        return AwsObject(id=marked_sid("PulumiSaga", mark), mark=mark, **self._location(ctx))
