"""What an `AwsCall` keeps of its replies, and how its parameters refer to that."""

import dataclasses
import hashlib
import json
from typing import Any

from pulumi_saga import RefusedError, Secret
from pulumi_saga._errors import quoting
from pulumi_saga_aws._models import is_global
from pulumi_saga_aws._operations import Call, filled
from pulumi_saga_aws._step import AwsObject


@dataclasses.dataclass(frozen=True, kw_only=True)
class CallResult(AwsObject):
    """The result of `AwsCall`."""

    data: dict[str, Any] = dataclasses.field(default_factory=dict)
    """What `outputs` selected."""
    secret_data: Secret[dict[str, Any]] = dataclasses.field(default_factory=dict, repr=False)
    """What `secret_outputs` selected."""
    existed: bool = False
    """The create met one of the `exists_codes`, so the object is someone else's, and is never deleted."""
    creation: str = ""
    """The operation that made it."""
    removal: str | None = None
    """A digest of the call that deletes it. With `creation`, it shows when two records stand for one object."""
    reply_failure: str | None = None
    """How the create failed, if its reply said so. It may have had an effect, so it is recorded to be rolled back."""
    original_values: dict[str, Any] | None = None
    """With `restore_on_delete`: what the setting held before this step first changed it."""

    @property
    def _is_global(self) -> bool:
        return is_global(self.creation.partition(":")[0])

    @property
    def _needed_region(self) -> str | None:
        return None if self._is_global else self.region


def output_values(made: CallResult) -> dict[str, Any]:
    return made.data | made.secret_data


def parameters_to_send(call: Call, made: CallResult) -> dict[str, Any]:
    """With each reference resolved. One that has no value is refused."""
    values = _reference_values(made)

    def resolve(reference: str) -> object:
        if values.get(reference) is None:
            message = f"{call.action} refers to the {reference}, for which no reply had a value."
            raise quoting("", RefusedError(message))
        return values[reference]

    parameters: dict[str, Any] = filled(call.parameters, resolve)
    return parameters


def parameters_to_compare(call: Call, made: CallResult) -> dict[str, Any]:
    """With each reference resolved. One that has no value is `None`."""
    parameters: dict[str, Any] = filled(call.parameters, _reference_values(made).get)
    return parameters


def with_values(call: Call, values: dict[str, Any]) -> Call:
    """Only parameters that the call already has are changed, and 7.0 does not change to 7."""
    changes = {name: value for name, value in values.items() if call.parameters.get(name, value) != value}
    return dataclasses.replace(call, parameters=call.parameters | changes)


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=repr).encode()).hexdigest()[:16]


def _reference_values(made: CallResult) -> dict[str, Any]:
    outputs = {f"output.{name}": value for name, value in output_values(made).items()}
    return {"id": made.id, "mark": made.mark, **outputs}
