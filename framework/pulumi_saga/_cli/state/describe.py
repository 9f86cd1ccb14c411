"""A composite as data, with its secrets hidden. This is what `--json` prints."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from pulumi_saga._cli.state.last_run import Latest
from pulumi_saga._cli.state.live import NOT_READ, Live
from pulumi_saga._cli.state.resource import Resource, usable
from pulumi_saga._codec.names import class_named
from pulumi_saga._codec.secret_parts import without_secrets
from pulumi_saga._codec.secrets import printable
from pulumi_saga._codec.shapes import shape_of
from pulumi_saga._ledger.labels import every_record, parents_of, remote_label, step_labels
from pulumi_saga._ledger.ledger import Ledger
from pulumi_saga._ledger.record import Record, Role
from pulumi_saga._ledger.steps import abilities_of_record, result_shape, step_of
from pulumi_saga._runner.expiry import expiry_of
from pulumi_saga._service.changes import object_text
from pulumi_saga._service.connections import address_of
from pulumi_saga._service.render import STATES

Data = dict[str, Any]


def described(resource: Resource, latest: Latest, live: dict[str, Live] | None) -> Data:
    ledger = latest.ledger
    labels = step_labels(ledger)
    only_in_log = {entry.id for entry in ledger.log.values()} - ledger.records.keys()
    steps = []
    for record, parent, depth in _as_tree(ledger):
        step: Data = {"key": printable(labels[record.id]), "parent": parent and printable(labels[parent.id])}
        step |= {"depth": depth, **_step(record, ledger, resource)}
        if record.id in only_in_log:
            step["state"] = "to be made again"
        if live is not None:
            status, details = live.get(record.id, Live(NOT_READ))
            step["live"] = {"status": status, "details": list(details)}
        steps.append(step)
    return {
        "name": printable(resource.label),
        "urn": printable(resource.urn),
        "type": resource.type,
        "status": _status(resource, latest),
        "protected": resource.is_protected,
        "journal_entry": latest.interrupted and str(latest.interrupted),
        "connections": [_connection(ledger, id) for id in ledger.remotes],
        "steps": steps,
    }


def object_of(record: Record) -> str:
    today = usable(record)
    return object_text(today) if today else f"{record.step}, which does not load"


def _status(resource: Resource, latest: Latest) -> str:
    ledger = latest.ledger
    if latest.interrupted:
        return "interrupted"
    if resource.is_replaced:
        return "replaced"
    if ledger.unfinished or not all(record.is_certain for record in ledger.ordered()):
        return "unfinished"
    return "ok"


def _connection(ledger: Ledger, id: str) -> Data:
    remote = ledger.remotes[id]
    rebound_to = None
    if remote.rebound:  # it is empty if only the program knows the new address
        identity = (remote.identity or {}) | remote.rebound
        rebound_to = address_of(remote._replace(identity=identity, fingerprint=None))
    return {
        "name": printable(remote_label(ledger, id)),
        "address": address_of(remote) if remote.identity is not None else None,
        "rebound": remote.rebound is not None,
        "rebound_to": rebound_to,
    }


def _step(record: Record, ledger: Ledger, resource: Resource) -> Data:
    today = usable(record)
    remotes = [remote_label(ledger, id) for id in dict.fromkeys(record.remotes.values()) if id in ledger.remotes]
    holds_data = today is not None and abilities_of_record(today).holds_data
    data: Data = {
        "class": record.step,
        "object": object_of(record),
        "state": _state(record, today),
        "remotes": list(map(printable, remotes)),
        "remotes_guessed": record.remotes_guessed,
        "protected": record.protect or (resource.is_protected and holds_data),
        "retained": record.retain,
        "redo": record.redo,
        "expires": None,
        "fields": None,  # only its class says which values are secret
        "result": None,
    }
    if today:
        cls = class_named(today.step)
        data["fields"] = without_secrets(today.fields, shape_of(cls))
        data["result"] = without_secrets(today.result, result_shape(cls))
        if expiry := expiry_of(step_of(today), abilities_of_record(today), today):
            data["expires"] = f"{expiry:%FT%TZ}"
    return data


def _state(record: Record, today: Record | None) -> str:
    if record.role is Role.TEMPORARY:
        return "temporary"
    if record.role is Role.OPENING:
        return f"{STATES[record.state]}, to be undone"
    if record.role is Role.STRAY:
        return f"{STATES[record.state]}, to be pruned"
    if today and abilities_of_record(today).is_probe:
        return "listing" if abilities_of_record(today).is_listing else "probe"
    return STATES[record.state]


def _as_tree(ledger: Ledger) -> Iterator[tuple[Record, Record | None, int]]:
    """Each record with its parent and its depth. It follows the record that it is `within`, or else its draft."""
    records = every_record(ledger)
    parents = parents_of(records.values())
    inside = defaultdict(list)
    for id, record in records.items():
        inside[parents[id] if parents.get(id) in records else None].append(record)
    waiting: list[tuple[Record, Record | None, int]] = [(record, None, 0) for record in reversed(inside[None])]
    while waiting:
        record, parent, depth = waiting.pop()
        yield record, parent, depth
        waiting += [(child, record, depth + 1) for child in reversed(inside[record.id])]
