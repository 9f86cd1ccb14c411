"""`pulumi import`: makes the arguments and the state of a resource from objects that exist. It only reads."""

import inspect
from collections.abc import Iterator
from typing import Any

from pulumi_saga._codec.secrets import own_secrets
from pulumi_saga._codec.values import Json
from pulumi_saga._codec.wire import as_json, is_secret, to_wire
from pulumi_saga._errors import ProgramError
from pulumi_saga._ledger.formats import ledger_text
from pulumi_saga._ledger.ledger import Ledger
from pulumi_saga._ledger.record import new_token
from pulumi_saga._model.abilities import abilities_of
from pulumi_saga._model.args import Args
from pulumi_saga._model.definition import Definition
from pulumi_saga._model.step import Probe
from pulumi_saga._runner.calls import Caller
from pulumi_saga._runner.existing import TAKE_OVER, record_existing
from pulumi_saga._runner.host import BoundStep, Host
from pulumi_saga._service import remotes, renames, secrecy
from pulumi_saga._service.clients import Clients
from pulumi_saga._service.connections import connections_in
from pulumi_saga._service.failure import OperationError, reported
from pulumi_saga._service.plan_text import plan_messages
from pulumi_saga._service.preview import quiet_plan
from pulumi_saga._service.program import Program
from pulumi_saga._service.report import failure_report
from pulumi_saga._service.requests import Desired, Saved
from pulumi_saga._service.service import Service, declared_id


def imported(service: Service, definition: Definition, id: str, organization: str) -> tuple[Desired, Saved]:
    """Raises `OperationError`."""
    host = service.host
    with own_secrets(), reported("import"):
        take_over, id = id.startswith(TAKE_OVER), id.removeprefix(TAKE_OVER)
        _refuse_unless_importable(definition, id)
        defaults = _default_connections(definition)
        ledger, caller = _reading(host, defaults)
        desired = _desired(definition, _arguments(definition, id, caller), organization)
        program = Program(desired, host)
        if program.connections != defaults:  # or else the steps share its replies
            ledger, caller = _reading(host, program.connections)

        outcome, returned = record_existing(ledger, caller, program.steps, take_over=take_over)
        if outcome.failures:
            raise OperationError(failure_report("import", outcome))
        secrecy.record_program(ledger, program.secrets)
        outputs = secrecy.protected(program.outputs(returned), ledger, program.secrets.outputs)
        for message in plan_messages(quiet_plan(program, ledger), "What exists differs. The next `pulumi up` will do:"):
            host.log("warn", message)

        ledger.organization = organization
        ledger.revision = renames.new_revision(service._about("import", organization))
        service.hold(ledger, ledger.revision)  # so that no delete later in this command takes its objects
        ledger.recent.clear()
        secrecy.record_for_state(ledger, outputs)
        return desired, Saved(declared_id(outputs) or id, outputs, ledger_text(ledger, ledger.revision))


def _refuse_unless_importable(definition: Definition, id: str) -> None:
    name, from_id = definition.name, definition.from_id
    if not _is_hook(from_id):
        problem = "it has no from_id" if from_id is None else "its from_id has another form"
        raise ProgramError(
            f"{name} cannot be imported: {problem}. Define a @classmethod from_id(cls, ctx, id) that returns its "
            f"{definition.arguments.hint.__name__}. Or, where it offers that, declare the resource and have it adopt."
        )
    if not id.strip():
        raise ProgramError(f"The id is empty. Give the id of the {name} to import.")


def _is_hook(from_id: object) -> bool:
    if not inspect.ismethod(from_id):
        return False
    try:
        inspect.signature(from_id).bind("ctx", "id")
    except TypeError:
        return False
    return True


def _default_connections(definition: Definition) -> dict[str, Json]:
    shape = definition.arguments
    only_defaults = object.__new__(shape.hint)
    vars(only_defaults).update(shape.defaults)
    return connections_in(only_defaults, shape)


def _reading(host: Host, connections: dict[str, Json]) -> tuple[Ledger, Caller]:
    """An empty ledger on these connections, and a caller with no journal."""
    ledger = Ledger()
    clients = Clients(ledger, host)
    remotes.follow_program(ledger, clients, host, connections, preview=False, interrupted=False)
    return ledger, Caller(host, ledger, clients, write_journal=lambda: None)


def _arguments(definition: Definition, id: str, caller: Caller) -> Args:
    """`from_id` only reads, so it is called as a probe is, retries included."""
    probe: Probe[None] = Probe()
    bound = BoundStep("from_id", probe, abilities_of(probe), new_token())
    args = caller.retry(bound, lambda: caller.run_hook(bound, definition.from_id, id), after_lost_reply=True)
    wanted: type[Args] = definition.arguments.hint
    if not isinstance(args, wanted):
        raise ProgramError(f"{definition.name}.from_id must return a {wanted.__name__}, not a {type(args).__name__}.")
    return args


def _desired(definition: Definition, args: Args, organization: str) -> Desired:
    encoded = to_wire(vars(args), definition.arguments, "")
    # No program has passed these as secrets, and no annotation keeps them out of the state's inputs.
    unannotated = [[name] for name, value in encoded.items() if secrecy.holds_secret(list(_unmarked(value)))]
    return Desired(definition, as_json(encoded), secret_paths=unannotated, organization=organization)


def _unmarked(encoded: Any) -> Iterator[object]:
    """The keys and values that are outside any secret."""
    if is_secret(encoded):
        return
    if isinstance(encoded, dict):
        yield from encoded
        encoded = list(encoded.values())
    if isinstance(encoded, list):
        for item in encoded:
            yield from _unmarked(item)
    else:
        yield encoded
