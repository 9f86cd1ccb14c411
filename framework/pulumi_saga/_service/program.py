"""A composite as one request describes it: its class, its checked arguments, and the outputs that it owes."""

import json
from collections.abc import Mapping
from typing import Any

from pulumi_saga._codec.names import class_named, name_of
from pulumi_saga._codec.secrets import mark_secret, redact, secret_leaves
from pulumi_saga._codec.unknowns import PENDING, has_pending
from pulumi_saga._codec.values import Json, canonical, to_json
from pulumi_saga._codec.wire import META, from_wire, is_secret, secret, to_wire
from pulumi_saga._dynamic.composite import args_shape, output_shapes, wire_name
from pulumi_saga._errors import ProgramError, StateError
from pulumi_saga._ledger.ledger import Ledger, Record, new_token
from pulumi_saga._model.saga import Saga
from pulumi_saga._runner.stored import encode_fields, encode_result
from pulumi_saga._service.connections import Settings, connections_in, resolve


class Declared:
    def __init__(self, inputs: dict[str, Any], settings: Settings) -> None:
        """Raises `ProgramError` for wrong arguments."""
        meta, given = json.loads(inputs[META]), from_wire(visible(inputs))
        self.cls: Any = class_named(meta["class"])
        self.organization: str = meta["organization"]
        self.create_first: bool = meta["createFirst"]
        self.secret_config: list[str] = meta["secretConfig"]
        shapes = output_shapes(self.cls).items()
        self.secret_outputs = {wire_name(name) for name, shape in shapes if meta["secrets"] or shape.holds_secrets}
        leaves = secret_leaves([_at(given, path) for path in meta["secrets"]])
        self.secrets = mark_secret(sorted({leaf.decode(errors="backslashreplace") for leaf in leaves}))
        mark_secret([settings(key) for key in self.secret_config])
        self.unknowns = has_pending(to_json(given, "the arguments"))
        self.args = args_shape(self.cls).load(given, "")
        self.connections = connections_in(self.args, args_shape(self.cls))
        for path, stored in self.connections.items():
            if stored is not PENDING:
                resolve(path, stored, settings)

    def steps(self, saga: Saga) -> object:
        return self.cls.steps(saga, self.args)

    def outputs(self, returned: object) -> dict[str, Json]:
        """Check what `steps` returned, and encode it. Outputs that hold an unknown are left out."""
        shapes, name = output_shapes(self.cls), self.cls.__name__
        if not isinstance(returned := {} if returned is None else returned, Mapping):
            raise ProgramError(f"{name}.steps must return a dict of outputs, not a {type(returned).__name__}.")
        if extra := sorted(returned.keys() - shapes.keys()):
            raise ProgramError(
                f"{name}.steps returns {extra[0]}. Declare it in the class: `{extra[0]}: pulumi.Output[...]`."
            )
        encoded = {}
        for output, shape in shapes.items():
            if output not in returned and not shape.optional:
                raise ProgramError(f"{name} declares the output {output}, but its steps does not return it.")
            value, plain = shape.round_trip(returned.get(output), f"the output {output}")
            if not has_pending(plain):
                key, wired, text = wire_name(output), to_wire(value, shape, output), canonical(plain)
                hide = not is_secret(wired) and (key in self.secret_outputs or redact(text) != text)
                encoded[key] = secret(wired) if hide else wired
        return encoded

    def migrated(self, id: str, outputs: dict[str, Any]) -> Ledger:
        steps = self.cls.migrate(id, from_wire(visible(outputs)))
        if steps is None:
            raise StateError(
                f"The state of this resource was not written by pulumi-saga: it has no ledger. To take it over, "
                f"define {self.cls.__name__}.migrate(id, outputs). Or give the resource another name."
            )
        ledger = Ledger()
        for rank, (key, (step, result)) in enumerate(steps.items()):
            fields, encoded = encode_fields(key, step), encode_result(key, step, result)
            ledger.put(Record(new_token(), key, name_of(type(step)), fields, encoded, rank))
        return ledger


def visible(properties: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in properties.items() if not name.startswith("__")}


def _at(value: Any, path: list[str | int]) -> Any:
    try:
        for part in path:
            value = value[part]
    except (LookupError, TypeError):
        return None  # ignore_changes or a transform has changed the inputs since
    return value
