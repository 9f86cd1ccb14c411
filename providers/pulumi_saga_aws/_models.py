"""botocore's models of the services, and what a `Call` names in them."""

import difflib
import functools
import os
import re
import threading
from typing import Any

from pulumi_saga import ProgramError
from pulumi_saga_aws._operations import Call

# A client can be shared between threads, but making one, or loading a model, cannot.
botocore_lock = threading.RLock()

_TOKEN_LENGTH = 32  # of `ctx.idempotency_key`


@functools.cache
def service_model(service: str) -> Any:
    from botocore.model import ServiceModel

    with botocore_lock:
        return ServiceModel(loader().load_service_model(service, "service-2"), service)


@functools.cache
def loader() -> Any:
    """One for the process, since a service's model takes up to a tenth of a second to read."""
    try:
        import boto3  # noqa: F401
        from botocore.loaders import create_loader
    except ImportError as error:
        raise ProgramError("boto3 is not installed. Install pulumi-saga[aws].") from error
    return create_loader(os.environ.get("AWS_DATA_PATH"))


@functools.cache
def is_global(service: str) -> bool:
    """Whether a name means the same object in every region."""
    if service == "s3":
        return True  # a bucket is in one region, but a request to another is redirected to it
    with botocore_lock:
        partitions = loader().load_data("endpoints")["partitions"]
    prefix = service_model(service).endpoint_prefix
    return any(
        partition["partition"] == "aws" and partition["services"].get(prefix, {}).get("isRegionalized") is False
        for partition in partitions
    )


def service_name(call: Call) -> str:
    wanted = _normalised(call.service.removeprefix("@aws-sdk/client-"))
    return _pick(_services(), wanted, f"boto3 has no service {call.service!r}")


def operation(call: Call) -> Any:
    model = service_model(service_name(call))
    names = {_normalised(name): name for name in model.operation_names}
    wanted = _normalised(call.action)
    if wanted not in names:
        wanted = wanted.removesuffix("command")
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
    names = {_normalised(name): name for name in waiters}
    name = _pick(names, _normalised(call.action), f"{service} has no waiter {call.action!r}")
    return xform_name(name), service_model(service).operation_model(waiters[name]["operation"])


def token_parameter(call: Call) -> str | None:
    """The parameter that makes a resend harmless, if the operation has one that the call leaves to us."""
    model = operation(call)
    for name in model.idempotent_members:
        limits = model.input_shape.members[name].metadata
        token_fits = limits.get("min", 0) <= _TOKEN_LENGTH <= limits.get("max", _TOKEN_LENGTH)
        if name not in call.parameters and token_fits:
            return str(name)
    return None


def with_integers(value: Any, shape: Any) -> Any:
    """With an int for each whole float where the model wants one. Pulumi's engine makes every number a float."""
    kind = getattr(shape, "type_name", None)
    if kind in ("integer", "long") and isinstance(value, float) and value.is_integer():
        return int(value)
    if kind == "structure" and isinstance(value, dict):
        return {name: with_integers(item, shape.members.get(name)) for name, item in value.items()}
    if kind == "map" and isinstance(value, dict):
        return {key: with_integers(item, shape.value) for key, item in value.items()}
    if kind == "list" and isinstance(value, list):
        return [with_integers(item, shape.member) for item in value]
    return value


@functools.cache
def _services() -> dict[str, str]:
    """Each service's name in boto3, by that name and by its id."""
    names = loader().list_available_services("service-2")
    from botocore.utils import CLIENT_NAME_TO_HYPHENIZED_SERVICE_ID_OVERRIDES as IDS

    by_id = {_normalised(id): name for name, id in IDS.items() if name in names}
    by_name = {_normalised(name): name for name in names}
    return by_id | by_name


def _normalised(name: str) -> str:
    return re.sub(r"[-_\s]", "", name).lower()


def _pick(names: dict[str, str], wanted: str, problem: str) -> str:
    if wanted in names:
        return names[wanted]
    close = [names[name] for name in difflib.get_close_matches(wanted, names)]
    if close:
        raise ProgramError(f"{problem}. Did you mean {' or '.join(close)}?")
    raise ProgramError(f"{problem}.")
