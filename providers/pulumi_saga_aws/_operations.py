"""boto3 operations described as data, and the references among their parameters."""

from collections.abc import Callable, Iterator
from typing import Any, ClassVar

from pulumi_saga import Arg, Args, MapArg, arg

_REF = "$ref:saga"


class Call(Args):
    """One operation. `service` and `action` may be spelled as in boto3, the API reference or the CDK.

    Any value among the `parameters` may be `Call.ID`, `Call.MARK` or `Call.output(name)`.
    """

    ID: ClassVar[dict[str, str]] = {_REF: "id"}
    """Stands for the object's id."""
    MARK: ClassVar[dict[str, str]] = {_REF: "mark"}
    """Stands for 32 hex digits to store on the object, by which a `Lookup` knows it as this resource's."""

    service: Arg[str]
    """Such as `s3`, `S3` or `@aws-sdk/client-s3`."""
    action: Arg[str]
    """The operation, such as `put_object` or `PutObject`, or the name of a boto3 waiter."""
    parameters: MapArg[Any] = arg(default={})
    """The request, as boto3 takes it. A parameter that is `None` is left out."""
    check: Arg[str | None] = arg(default=None)
    """JMESPath that must hold of the reply. Otherwise the call has failed, though it may have had an effect."""
    until: Arg[str | None] = arg(default=None)
    """For a waiter: the operation is sent until this JMESPath holds of its reply. `check` then judges that reply."""

    @staticmethod
    def output(name: str) -> dict[str, str]:
        """Stands for one of the step's own `outputs` or `secret_outputs`."""
        return {_REF: f"output.{name}"}


class Lookup(Args):
    """How to see the object. All pages of the reply are fetched."""

    call: Arg[Call]
    """The read. If it refers to an id from `id_path` or to an output, it serves only for a refresh."""
    select: Arg[str] = arg(default="@")
    """JMESPath from the reply to something shaped like the create's reply, or to null when the object is not there."""
    mark_path: Arg[str | None] = arg(default=None)
    """JMESPath from the selection to where `Call.MARK` was stored."""
    drift: MapArg[str] = arg(default={})
    """For top-level parameters of the create and update, JMESPath from the selection to their live values."""


def references(value: object) -> Iterator[str]:
    if isinstance(value, dict) and _REF in value:
        yield value[_REF]
    elif isinstance(value, dict):
        for item in value.values():
            yield from references(item)
    elif isinstance(value, list):
        for item in value:
            yield from references(item)


def filled(value: Any, resolve: Callable[[str], object], leaf: Callable[[Any], object] = lambda item: item) -> Any:
    """With each reference resolved. As in Pulumi's SDKs, a parameter that is `None` is left out."""
    if isinstance(value, dict):
        if _REF in value:
            return resolve(value[_REF])
        return {key: filled(item, resolve, leaf) for key, item in value.items() if item is not None}
    if isinstance(value, list):
        return [filled(item, resolve, leaf) for item in value]
    return leaf(value)
