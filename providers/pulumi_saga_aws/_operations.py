"""boto3 operations described as data: found in botocore's models, checked against them, and sent."""

import datetime
import difflib
import functools
import re
from collections.abc import Callable, Iterator
from typing import Any, ClassVar

from pulumi_saga import Arg, Args, MapArg, ProgramError, arg
from pulumi_saga_aws._client import loader, service_model

ANY_SHAPE = object()

_REF = "$ref:saga"
_MAX_STREAM = 16 * 2**20


class Call(Args):
    """One operation. `service` and `action` may be spelled as in boto3, the API reference or the CDK.

    Any value among the `parameters` may be `Call.ID`, `Call.MARK` or `Call.output(name)`.
    """

    ID: ClassVar[dict[str, str]] = {_REF: "id"}
    """Stands for the object's id."""
    MARK: ClassVar[dict[str, str]] = {_REF: "mark"}
    """Stands for 32 hex digits to store on the object, by which a `Lookup` knows it for ours."""

    service: Arg[str]
    action: Arg[str]
    parameters: MapArg[Any] = arg(default={})

    @staticmethod
    def output(name: str) -> dict[str, str]:
        """Stands for one of the step's own `outputs` or `secret_outputs`."""
        return {_REF: f"output.{name}"}


class Lookup(Args):
    """How to see the object. All pages of the reply are fetched."""

    call: Arg[Call]
    select: Arg[str] = arg(default="@")
    """JMESPath from the reply to something shaped like the create's reply, or to null when the object is not there."""
    mark_path: Arg[str | None] = arg(default=None)
    """JMESPath from the selection to where `Call.MARK` was stored."""
    drift: MapArg[str] = arg(default={})
    """For top-level parameters of the create and update, JMESPath from the selection to their live values."""


def service_name(call: Call) -> str:
    wanted = _squeezed(call.service.removeprefix("@aws-sdk/client-"))
    return _pick(_services(), wanted, f"boto3 has no service {call.service!r}")


def operation(call: Call) -> Any:
    model = service_model(service_name(call))
    names = {_squeezed(name): name for name in model.operation_names}
    wanted = _squeezed(call.action)
    wanted = wanted if wanted in names else wanted.removesuffix("command")
    return model.operation_model(_pick(names, wanted, f"{model.service_name} has no action {call.action!r}"))


def waiter(call: Call) -> tuple[str, Any]:
    """The waiter's name in boto3, and the operation that it polls."""
    from botocore import xform_name
    from botocore.exceptions import DataNotFoundError

    service = service_name(call)
    try:
        waiters = loader().load_service_model(service, "waiters-2")["waiters"]
    except DataNotFoundError:
        waiters = {}
    name = _pick({_squeezed(n): n for n in waiters}, _squeezed(call.action), f"{service} has no waiter {call.action!r}")
    return xform_name(name), service_model(service).operation_model(waiters[name]["operation"])


def token_member(call: Call) -> str | None:
    """The parameter that makes a resend harmless, if the operation has one that the call leaves to us."""
    model = operation(call)
    for name in model.idempotent_members:
        limits = model.input_shape.members[name].metadata
        if name not in call.parameters and limits.get("min", 0) <= 32 <= limits.get("max", 32):
            return str(name)
    return None


def references(value: object) -> Iterator[str]:
    if isinstance(value, dict) and _REF in value:
        yield value[_REF]
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from references(item)


def filled(value: Any, resolve: Callable[[str], object], leaf: Callable[[Any], object] = lambda item: item) -> Any:
    """With each reference resolved. As in Pulumi's SDKs, a parameter that is `None` is left out."""
    if isinstance(value, dict):
        if _REF in value:
            return resolve(value[_REF])
        return {key: filled(item, resolve, leaf) for key, item in value.items() if item is not None}
    return [filled(item, resolve, leaf) for item in value] if isinstance(value, list) else leaf(value)


class _Later:
    def __repr__(self) -> str:
        return "<later>"


def check_parameters(call: Call, model: Any) -> None:
    """References, and values that a preview does not know, fit any parameter."""
    from botocore.validate import ParamValidator

    def known(value: object) -> object:
        return value if isinstance(value, str | bytes | int | float | datetime.date | None) else _Later()

    if not isinstance(parameters := filled(call.parameters, lambda _: _Later(), known), dict):
        return
    if model.input_shape is None:
        problems = ["it takes no parameters"] * bool(parameters)
    else:
        for name in model.idempotent_members:
            parameters.setdefault(name, _Later())
        report = ParamValidator().validate(parameters, model.input_shape).generate_report()
        # The report quotes values, which may be secret.
        report = re.sub(r", value: (?!<later>, type).*?, type: <", ", type: <", report, flags=re.S)
        problems = [line for line in report.splitlines() if "value: <later>, type" not in line]
    if problems:
        raise ProgramError(f"{model.name}: {'; '.join(problems)}")


def check_path(path: str, *replies: Any) -> Any:
    """Refuse bad JMESPath, and names that lead nowhere in any of these shapes of reply. Returns the shape selected.

    Only names, indexes, filters and `||` are followed. Anything else selects `ANY_SHAPE`.
    """
    import jmespath

    try:
        jmespath.compile(path)
    except jmespath.exceptions.JMESPathError as error:
        raise ProgramError(f"{path!r} is not JMESPath: {error}") from None
    choices = re.sub(r"\[(?:[-\d*:]*|\?[^\[\]]*)\]", "", path).split("||")
    if not all(re.fullmatch(r"[\w\s.@|]*" if len(choices) == 1 else r"[\w\s.@]*", choice) for choice in choices):
        return ANY_SHAPE
    for choice in choices:
        shapes = list(replies)
        for name in re.findall(r"\w+", choice):
            known = list(map(_members, shapes))
            shapes = [ANY_SHAPE if one is None else one[name] for one in known if one is None or name in one]
            if not shapes:
                there = ", ".join(dict.fromkeys(member for one in known for member in one or ())) or "nothing"
                raise ProgramError(f"The reply has no {path}. In place of {name} it has {there}.")
    return shapes[0] if len(choices) == len(shapes) == 1 else ANY_SHAPE


def _members(shape: Any) -> dict[str, Any] | None:
    """Of a structure, or of a list's items. `None` where botocore's model does not say."""
    if shape is None:  # an operation with no reply
        return {}
    kind = getattr(shape, "type_name", None)
    if kind == "list":
        return _members(shape.member)
    return shape.members if kind == "structure" and not shape.is_document_type else None


def search(path: str, reply: object) -> Any:
    import jmespath

    return jmespath.search(path, reply)


def send(client: Any, call: Call, parameters: dict[str, Any], *, all_pages: bool = False) -> Any:
    from botocore import xform_name

    method = xform_name(operation(call).name)
    if all_pages and client.can_paginate(method):
        reply = client.get_paginator(method).paginate(**parameters).build_full_result()
    else:
        reply = getattr(client, method)(**parameters)
    return _plain({key: value for key, value in reply.items() if key != "ResponseMetadata"})


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if isinstance(value, datetime.datetime):
        return value.astimezone(datetime.UTC).isoformat()
    if not hasattr(value, "read"):
        return value
    body = value.read(_MAX_STREAM + 1)  # one byte more than can be stored, so that it is refused and not cut short
    value.close()
    try:
        return body.decode()
    except UnicodeDecodeError:
        return body


@functools.cache
def _services() -> dict[str, str]:
    names = loader().list_available_services("service-2")
    from botocore.utils import CLIENT_NAME_TO_HYPHENIZED_SERVICE_ID_OVERRIDES as IDS

    return {_squeezed(id): name for name, id in IDS.items() if name in names} | {_squeezed(n): n for n in names}


def _squeezed(name: str) -> str:
    return re.sub(r"[-_\s]", "", name).lower()


def _pick(names: dict[str, str], wanted: str, problem: str) -> str:
    if wanted not in names:
        close = [names[name] for name in difflib.get_close_matches(wanted, names)]
        raise ProgramError(problem + (f". Did you mean {' or '.join(close)}?" if close else "."))
    return names[wanted]
