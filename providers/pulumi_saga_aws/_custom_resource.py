"""One `AwsCall` as a resource, for programs."""

from typing import Any

import pulumi

from pulumi_saga import Arg, Args, Composite, ListArg, MapArg, Saga, Secret, arg
from pulumi_saga_aws._call import AwsCall
from pulumi_saga_aws._connection import Aws
from pulumi_saga_aws._operations import Call, Lookup


class AwsCustomResourceArgs(Args):
    """The fields of `AwsCall`, with `adopt` and the connection."""

    on_create: Arg[Call | None] = arg(default=None)
    """The call that makes the object. By default, `on_update`."""
    on_update: Arg[Call | None] = arg(default=None)
    """Sent when its own parameters or those of `on_create` change. It must be safe to repeat."""
    on_delete: Arg[Call | None] = arg(default=None)
    """The call that deletes the object. Without it, nothing is deleted or rolled back."""
    lookup: Arg[Lookup | None] = arg(default=None)
    """Reads the object. Without it, the resource cannot tell someone else's object from its own."""
    waiter: Arg[Call | None] = arg(default=None)
    """Polled after each create and update, until the object is ready."""
    delete_waiter: Arg[Call | None] = arg(default=None)
    """Polled after the delete, until the object no longer exists."""
    name: Arg[str | None] = arg(default=None)
    """For an object that the parameters name. Another name means another object."""
    id_path: Arg[str | None] = arg(default=None)
    """For an object that AWS names: JMESPath to the id in the create's reply."""
    outputs: MapArg[str] = arg(default={})
    """A JMESPath expression for each name in `data`. It is tried on each reply."""
    secret_outputs: MapArg[str] = arg(default={})
    """Like `outputs`, for values that are secret. They go to `secret_data`."""
    repeatable: Arg[bool] = arg(default=False)
    """Says that `on_create` is safe to send again, so that it also serves as the update."""
    restore_on_delete: Arg[bool] = arg(default=False)
    """`on_update` changes a setting of someone else's object, and a delete puts the old value back."""
    not_found_codes: Arg[list[str] | None] = arg(default=None)
    """Errors of the lookup and the delete that mean that the object does not exist. By default, the usual ones."""
    exists_codes: ListArg[str] = arg(default=[])
    """Errors of the create that count as success. That object is never deleted."""
    retry_codes: ListArg[str] = arg(default=[])
    """Further errors that mean that nothing happened, and that the call should be tried again."""
    region: Arg[str | None] = arg(default=None)
    """By default, the connection's. Another region means another object."""
    holds_data: Arg[bool] = arg(default=True)
    """A plan warns of the object's deletion, and the resource option `protect` refuses it."""
    lag: Arg[float | None] = arg(default=None)
    """The seconds for which reads may miss a write. The default depends on the service."""
    adopt: Arg[bool] = arg(default=False)
    """Take over the object that the `lookup` finds. A destroy then deletes it."""
    aws: Arg[Aws] = arg(default=Aws())
    """The connection to AWS. By default it uses the stack's `aws:` config."""


class AwsCustomResource(Composite[AwsCustomResourceArgs], module="aws"):
    """Something that pulumi-aws lacks, made of boto3 operations."""

    id: pulumi.Output[str]
    """What `id_path` selected from the create's reply, or else `name`."""
    data: pulumi.Output[dict[str, Any]]
    """The values that `outputs` selected, by name."""
    secret_data: pulumi.Output[Secret[dict[str, Any]]]
    """The values that `secret_outputs` selected, by name."""

    @classmethod
    def steps(cls, saga: Saga, args: AwsCustomResourceArgs) -> dict[str, object]:
        call = AwsCall(**{name: value for name, value in vars(args).items() if name not in ("adopt", "aws")})
        call.validate()  # the runner would wait until every parameter is known
        if not call.supports("undo"):
            saga.commit()
        made = saga.step("call", call, adopt=args.adopt or args.restore_on_delete)
        return {"id": made.id, "data": made.data, "secret_data": made.secret_data}
