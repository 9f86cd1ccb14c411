"""A composite with its checked arguments, and the outputs that it owes."""

from collections.abc import Mapping

from pulumi_saga._codec.names import name_of
from pulumi_saga._codec.spelling import fields_spelled
from pulumi_saga._codec.unknowns import PENDING, has_pending
from pulumi_saga._codec.values import Json, from_json, to_json
from pulumi_saga._codec.wire import from_wire, to_wire
from pulumi_saga._errors import ProgramError, StateError
from pulumi_saga._ledger.ledger import Ledger
from pulumi_saga._ledger.record import Origin, Record, new_token
from pulumi_saga._ledger.steps import encode_fields, encode_result
from pulumi_saga._model.saga import Saga
from pulumi_saga._runner.declarations import ResourceOptions
from pulumi_saga._runner.host import Host
from pulumi_saga._service import secrecy
from pulumi_saga._service.connections import connections_in, resolve
from pulumi_saga._service.requests import Desired, Saved


class Program:
    def __init__(self, desired: Desired, host: Host, *, was_protected: bool = False) -> None:
        """Raises `ProgramError` for wrong arguments."""
        self._definition, settings = desired.definition, host.settings
        given = from_json(desired.arguments)
        self.secrets = secrecy.learn_from_program(desired, given, settings)
        # Lifting the protection takes an `up` of its own.
        self.options = ResourceOptions(desired.create_first, desired.protect or was_protected, host.utc_now())
        self.has_unknowns = has_pending(to_json(given, "the arguments"))  # which also enforces the limit of size
        with fields_spelled(desired.spell):
            self._args = self._definition.arguments.load(given, "")
            self.connections = connections_in(self._args, self._definition.arguments)
            for path, stored in self.connections.items():
                if stored is not PENDING:
                    resolve(path, stored, settings)  # a missing setting fails here, before any change

    def steps(self, saga: Saga) -> object:
        return self._definition.steps(saga, self._args)

    def outputs(self, returned: object) -> dict[str, Json]:
        """Check what `steps` returned, and encode it. Outputs that hold an unknown are left out."""
        composite, shapes = self._definition.name, self._definition.outputs
        if returned is PENDING:
            return {}  # the result of a step that has not run
        if returned is None:
            returned = {}
        if not isinstance(returned, Mapping):
            raise ProgramError(f"{composite}.steps must return a dict of outputs, not a {type(returned).__name__}.")
        if extra := sorted(returned.keys() - shapes.keys()):
            raise ProgramError(
                f"{composite}.steps returns {extra[0]}. Declare it in the class: `{extra[0]}: pulumi.Output[...]`."
            )
        outputs = {}
        for name, shape in shapes.items():
            if name not in returned and not shape.optional:
                raise ProgramError(f"{composite} declares the output {name}, but its steps does not return it.")
            value, plain = shape.round_trip(returned.get(name), f"the output {name}")
            if not has_pending(plain):
                outputs[name] = to_wire(value, shape, name)
        return outputs

    def migrated(self, saved: Saved) -> Ledger:
        """The ledger for the state of a hand-written provider."""
        steps = self._definition.migrate(saved.id, from_wire(saved.outputs))
        if steps is None:
            raise StateError(
                f"The state of this resource was not written by pulumi-saga: it has no ledger. To take it over, "
                f"define {self._definition.name}.migrate(id, outputs). Or give the resource another name."
            )
        records = []
        remotes = {path: path for path in self.connections}
        for rank, (key, (step, result)) in enumerate(steps.items()):
            record = Record(new_token(), key, name_of(type(step)), encode_fields(key, step), rank=rank)
            record = record._replace(origin=Origin.UNKNOWN, remotes=remotes, remotes_guessed=bool(remotes))
            records.append(record.created(encode_result(key, step, result)))
        return Ledger(records)
