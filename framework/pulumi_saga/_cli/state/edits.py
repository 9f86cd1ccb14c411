"""The edits of a ledger. Each returns the lines that say what it means, and none changes an object."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence

from pulumi_saga._cli.state.choice import chosen_remotes, chosen_steps
from pulumi_saga._cli.state.describe import object_of
from pulumi_saga._cli.state.live import remotes_used_by
from pulumi_saga._cli.state.resource import usable
from pulumi_saga._codec.values import same
from pulumi_saga._errors import ProgramError, ProtectedError, SagaError
from pulumi_saga._ledger.labels import every_record, parents_of, remote_label, step_labels
from pulumi_saga._ledger.ledger import Ledger
from pulumi_saga._ledger.record import Record, Role
from pulumi_saga._ledger.steps import abilities_of_record, upgraded
from pulumi_saga._runner import guards
from pulumi_saga._runner.declarations import Progress, ResourceOptions
from pulumi_saga._runner.host import Host
from pulumi_saga._runner.match import Action, redo_action
from pulumi_saga._service.connections import address_of, remote_at


def redo(ledger: Ledger, names: Sequence[str], *, is_protected: bool) -> list[str]:
    chosen, labels = [record for record in chosen_steps(ledger, names) if record.role is Role.STEP], step_labels(ledger)
    if not chosen:
        raise SagaError("A temporary step, or an object that is to be pruned, cannot be done again. Name another step.")
    lines = ["The next `pulumi up` does these steps again:"]
    has_update = False
    for record in map(upgraded, chosen):
        how = _how_it_is_redone(record, ledger, ResourceOptions(protect=is_protected))
        lines.append(f"  {labels[record.id]}: {object_of(record)} {how}")
        can = abilities_of_record(record)
        has_update |= can.update and redo_action(can) is Action.UPDATE
    if has_update:
        lines.append("An `update` that sends only what differs will send the secrets and what `read` shows as drift.")
    _set_redo(ledger, chosen, True)
    return lines


def cancel_redo(ledger: Ledger, names: Sequence[str]) -> list[str]:
    chosen, labels = [record for record in chosen_steps(ledger, names) if record.redo], step_labels(ledger)
    if not chosen:
        raise SagaError("None of these steps is waiting to be done again, so there is nothing to cancel.")
    _set_redo(ledger, chosen, False)
    return ["The next `pulumi up` no longer does these steps again:", *(f"  {labels[each.id]}" for each in chosen)]


def forget(ledger: Ledger, names: Sequence[str]) -> list[str]:
    return _forget(ledger, chosen_steps(ledger, names))


def forget_connection(ledger: Ledger, name: str, host: Host) -> list[str]:
    ids, labels = set(chosen_remotes(ledger, name)), step_labels(ledger)
    used = {id: remotes_used_by(record, ledger, host) for id, record in every_record(ledger).items()}
    on_it = [record for id, record in every_record(ledger).items() if ids & (used[id] or set())]
    lines = _forget(ledger, on_it) if on_it else []

    unsure = [labels[id] for id, record in every_record(ledger).items() if used[id] is None and _has_object(record)]
    doubt = (
        f"It is not recorded which connection these steps use, so forget them by key if need be: {', '.join(unsure)}"
    )
    if not on_it:
        raise SagaError(f"No step is known to use the connection {name}. {doubt if unsure else ''}".strip())

    def elsewhere(record: Record) -> Record:
        if used[record.id] is None:
            return record
        return record._replace(remotes={request: id for request, id in record.remotes.items() if id not in ids})

    _change_all(ledger, elsewhere)  # a guess that it uses this remote would keep the resource tied to it
    return [*lines, doubt] if unsure else lines


def rebind(ledger: Ledger, name: str, host: Host) -> list[str]:
    # Its old remote is known to be another, so a connection's name can only mean the new one.
    id = ledger.current_remotes().get(name) or chosen_remotes(ledger, name)[0]
    old = ledger.remotes[id]
    if old.left:
        raise SagaError(f"The connection has moved away from {remote_label(ledger, id)}, so that cannot be rebound.")
    try:
        now = remote_at(old.path, old.connection, host.settings)
    except ProgramError:
        now = old  # the program may pass what is missing
    before = old.identity or {}
    differing = {
        field: value for field, value in (now.identity or {}).items() if not same(value, before.get(field, value))
    }
    ledger.remotes[id] = old._replace(rebound=differing, is_secret=old.is_secret or now.is_secret)
    there = address_of(now) if differing else "that address, or whichever the program passes in the next `pulumi up`"
    was = address_of(old) if old.identity is not None else "an address that is not recorded"
    return [
        f"The objects of the connection {old.path} were made on {was}.",
        f"They will be looked for, changed and deleted on {there}, with no check that it is the same remote.",
        "If it is another remote, that can change or delete someone else's objects of the same names.",
        "If config or the environment is to give another address, set that first, and run this command again.",
    ]


def _has_object(record: Record) -> bool:
    today = usable(record)
    return today is None or not abilities_of_record(today).is_probe


def _is_for_pruning(record: Record) -> bool:
    today = usable(record)
    return record.role is Role.STRAY or (today is not None and abilities_of_record(today).is_listing)


def _how_it_is_redone(record: Record, ledger: Ledger, options: ResourceOptions) -> str:
    """Raises for a step that the run would refuse to do again."""
    can = abilities_of_record(record)
    action = redo_action(can)
    if action is Action.UPDATE:
        return "runs again." if can.is_probe else "is forked." if can.is_draft else "is sent again."
    problem = f"{record.key} can be sent again only by deleting its object first"
    if action is Action.RECREATE and record.retain:
        raise SagaError(f"{problem}, but it is retained. First remove retain=True, and run `pulumi up`.")
    if action is Action.RECREATE and not can.undo and can.find:
        raise SagaError(f"{problem}, but it has no undo. Remove the object, and run `pulumi up --refresh`.")
    if not can.undo or record.retain:
        return "is made again, and the old object stays."

    lost = [upgraded(each) for each in _with_all_within(ledger, [record])]
    guards.refuse_protected([each._replace(redo=False) for each in lost], Progress(options, ledger))
    how = "is DELETED and made again" if action is Action.RECREATE else "is made anew, and the old object is DELETED"
    if len(lost) > 1:
        how += f", with {', '.join(each.key for each in lost if each.id != record.id)}"
    if any(abilities_of_record(each).holds_data for each in lost):
        how += ". This LOSES DATA"
    return f"{how}."


def _set_redo(ledger: Ledger, records: list[Record], redo: bool) -> None:
    ids = {record.id for record in records}
    _change_all(ledger, lambda record: record._replace(redo=redo) if record.id in ids else record)


def _forget(ledger: Ledger, chosen: list[Record]) -> list[str]:
    records, labels = every_record(ledger), step_labels(ledger)
    going = {record.id: record for record in _with_all_within(ledger, chosen)}
    parents = parents_of(records.values())
    protected = any(record.protect for record in going.values())
    lines = ["These are no longer tracked. Nothing is deleted, so whichever of them exists is left behind:"]
    for id, record in going.items():
        line = f"  {labels[id]}: {object_of(record)}"
        if remotes := [remote for remote in ledger.remotes_of(record) if remote.identity]:
            line += f" on {' and '.join(dict.fromkeys(map(address_of, remotes)))}"
        if parents.get(id) in records and parents[id] not in going:
            parent = labels[parents[id]]
            if protected:
                _refuse_to_expose(record, parent, going.values())
            line += f", which is still removed if {parent} is deleted"
        lines.append(f"{line} (protected)" if record.protect else line)
    if any(record.role in (Role.STEP, Role.STRAY) and _has_object(record) for record in going.values()):
        # Otherwise a refresh would list what was just forgotten, and a destroy would then delete it with no plan.
        pruning = {id: record for id, record in records.items() if _is_for_pruning(record)}
        going |= pruning
        if sets := sorted({record.group for record in pruning.values() if record.group}):
            lines.append(
                f"Pruning of {', '.join(sets)} stops until the next `pulumi up`. After that, a forgotten object "
                "that is in such a set is PRUNED like any other. To keep it, declare it, or remove prune= from the set."
            )

    def without_them(record: Record) -> Record:
        return record._replace(children=tuple(child for child in record.children if child.id not in going))

    ledger.records = {id: record for id, record in ledger.records.items() if id not in going}
    ledger.log = {position: entry for position, entry in ledger.log.items() if entry.id not in going}
    ledger.rewrite(without_them)
    lines.append(
        "The next `pulumi up` makes a step again if the program still declares it. An object that is still there may "
        "then cause a conflict, unless the step has adopt=True."
    )
    return lines


def _refuse_to_expose(record: Record, parent: str, going: Collection[Record]) -> None:
    """A protected record is all that keeps its parent from being deleted."""
    for each in _within(going, [record]):
        if each.protect:
            raise ProtectedError(
                f"{each.key} is protected, and once it is forgotten, deleting {parent} would delete it with no "
                f"warning. Forget {parent} too, or first declare it without protect=True and run `pulumi up`."
            )


def _with_all_within(ledger: Ledger, chosen: list[Record]) -> list[Record]:
    return _within(every_record(ledger).values(), chosen)


def _within(records: Collection[Record], chosen: list[Record]) -> list[Record]:
    """The chosen records, and those of `records` that are inside them."""
    parents, inside = parents_of(records), defaultdict(list)
    for record in records:
        inside[parents.get(record.id)].append(record)
    found = {record.id: record for record in chosen}
    waiting = list(found)
    while waiting:
        for child in inside.pop(waiting.pop(), []):
            found[child.id] = child
            waiting.append(child.id)
    return list(found.values())


def _change_all(ledger: Ledger, change: Callable[[Record], Record]) -> None:
    ledger.rewrite(lambda record: change(record)._replace(children=tuple(map(change, record.children))))
