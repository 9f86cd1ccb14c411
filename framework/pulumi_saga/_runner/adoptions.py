"""When a resource is renamed with no alias, the new one adopts the objects, and then the old one is deleted."""

from pulumi_saga._codec.secrets import one_line
from pulumi_saga._codec.values import canonical, to_json
from pulumi_saga._ledger.record import Record
from pulumi_saga._ledger.steps import step_of
from pulumi_saga._runner.calls import Caller


def announce_adoptions(caller: Caller, adopted: list[Record]) -> None:
    """Tell the user, and the other resources of this Pulumi run."""
    for record in adopted:
        caller.host.adopted[_object_name(caller, record)] = caller.urn
    if adopted:
        caller.log("info", one_line(f"Adopted: {', '.join(record.key for record in adopted)}"))


def adopted_elsewhere(caller: Caller, records: list[Record]) -> set[str]:
    """The ids of the records whose objects another resource has adopted in this Pulumi run. It warns of each."""
    ids: set[str] = set()
    if not caller.host.adopted:
        return ids
    for record in records:
        owner = caller.host.adopted.get(_object_name(caller, record))
        if owner is not None and owner != caller.urn:
            caller.log("warn", f"{record.key} is not deleted: {owner} has just adopted it.")
            ids.add(record.id)
    return ids


def _object_name(caller: Caller, record: Record) -> str:
    """Equal for records of the same remote object, whichever resource holds them."""
    step = step_of(record)
    names = record.fields
    if step.identity:
        names = to_json([getattr(step, name) for name in step.identity], record.key)
    return canonical([record.step, names, caller.connections.identities()])
