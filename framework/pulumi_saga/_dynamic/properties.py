"""Between the properties of a dynamic resource and the requests of the service."""

import inspect
import json
from typing import Any, NamedTuple

import pulumi

from pulumi_saga._codec.shapes import Shape
from pulumi_saga._codec.unknowns import has_pending
from pulumi_saga._codec.values import Json, from_json, same
from pulumi_saga._codec.wire import as_json, secret, to_wire
from pulumi_saga._errors import ProgramError
from pulumi_saga._model.definition import Definition
from pulumi_saga._service.requests import Desired, Saved

Properties = dict[str, Any]

# The keys that are ours. The engine does not display keys that start with two underscores.
PROVIDER = "__provider"
META = "__saga"
LEDGER = "__ledger"
ID = "__id"  # the engine keeps `id` for itself


class Meta(NamedTuple):
    """What the program tells the provider beside the arguments. The engine passes on none of it."""

    composite: str
    organization: str = ""
    create_first: bool = False
    preview: bool = False
    secret_config: list[str] = []  # noqa: RUF012
    secret_paths: list[list[str | int]] = []  # noqa: RUF012
    protect: bool = False
    aliases: list[str] = []  # noqa: RUF012

    def text(self) -> str:
        """One string, which costs the SDK and the engine far less than an object."""
        data = {
            "class": self.composite,
            "organization": self.organization,
            "createFirst": self.create_first,
            "secretConfig": self.secret_config,
            "secrets": self.secret_paths,
        }
        optional = {"protect": self.protect, "aliases": self.aliases, "preview": self.preview}
        return json.dumps(data | {name: value for name, value in optional.items() if value})

    @staticmethod
    def of(inputs: Properties) -> "Meta":
        data = json.loads(inputs[META])
        return Meta(
            composite=data["class"],
            organization=data["organization"],
            create_first=data["createFirst"],
            preview=data.get("preview", False),
            secret_config=data["secretConfig"],
            secret_paths=data["secrets"],
            protect=data.get("protect", False),
            aliases=data.get("aliases", []),
        )


def encode_arguments(arguments: dict[str, Any], shape: Shape) -> Properties:
    encoded: Properties = to_wire(arguments, shape, "", sdk=_encode_sdk_object)
    return encoded


def _encode_sdk_object(value: Any, shape: Shape, path: str, depth: int) -> Any:
    if inspect.isawaitable(value):
        value = pulumi.Output.from_input(value)
    if isinstance(value, pulumi.Output):
        return value.apply(lambda resolved: to_wire(resolved, shape, path, depth, _encode_sdk_object))
    if isinstance(value, pulumi.Resource | pulumi.Asset | pulumi.Archive):
        raise ProgramError(f"{path} is a {type(value).__name__}. Pass one of its outputs, or the content itself.")
    if value is pulumi.UNKNOWN:
        return value
    return None


def decode(value: Any) -> Any:
    return from_json(_as_json(value))


def desired_in(inputs: Properties, meta: Meta, definition: Definition) -> Desired:
    return Desired(
        definition,
        _as_json(_visible(inputs)),
        secret_paths=meta.secret_paths,
        secret_config=meta.secret_config,
        organization=meta.organization,
        create_first=meta.create_first,
        protect=meta.protect,
        aliases=meta.aliases,
    )


def arguments_differ(old_inputs: Properties, new_inputs: Properties) -> bool:
    old, new = _as_json(_visible(old_inputs)), _as_json(_visible(new_inputs))
    return has_pending(old) or has_pending(new) or not same(old, new)


def saved_in(id: str, properties: Properties) -> Saved:
    outputs = _visible(properties)
    if ID in properties:
        outputs["id"] = properties[ID]
    return Saved(id, outputs, properties.get(LEDGER))


def properties_of(saved: Saved) -> Properties:
    outputs = {property_name(name): value for name, value in saved.outputs.items()}
    return {**outputs, LEDGER: secret(saved.ledger)}


def property_name(output: str) -> str:
    return ID if output == "id" else output


def _visible(properties: Properties) -> Properties:
    return {name: value for name, value in properties.items() if not name.startswith("__")}


def _as_json(value: Any) -> Json:
    return as_json(value, unknown=type(pulumi.UNKNOWN))
