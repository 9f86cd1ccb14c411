"""Brings the ledger's remotes to the connections as they resolve now. Nothing here changes an object."""

import contextlib

from pulumi_saga._codec.names import class_named
from pulumi_saga._codec.unknowns import PENDING, has_pending
from pulumi_saga._codec.values import Json
from pulumi_saga._errors import ProgramError
from pulumi_saga._ledger.ledger import Ledger
from pulumi_saga._ledger.record import Record
from pulumi_saga._ledger.remote import Remote
from pulumi_saga._model.context import Settings
from pulumi_saga._runner.host import Host
from pulumi_saga._service.clients import Clients
from pulumi_saga._service.connections import identities_differ, remote_at
from pulumi_saga._service.move import Move, Permission, users_of


def learn_identities(ledger: Ledger, connections: dict[str, Json], settings: Settings) -> None:
    """Format 1 has none, so where its settings lead today is the best that is known."""
    for id, remote in ledger.remotes.items():
        if remote.identity is not None:
            continue
        stored = remote.connection
        # Credentials may have moved out of config since, so the old ones must not be needed here.
        if isinstance(wanted := connections.get(remote.path), dict) and wanted["class"] == stored["class"]:
            names = class_named(stored["class"]).identity  # type: ignore[attr-defined]
            credentials = {name: value for name, value in wanted["fields"].items() if name not in names}
            stored = {**stored, "fields": {**credentials, **stored["fields"]}}
        with contextlib.suppress(ProgramError):  # it fails later, if it is used
            now = remote_at(remote.path, stored, settings)
            ledger.remotes[id] = remote._replace(identity=now.identity, is_secret=now.is_secret, is_assumed=True)


def readdressed(ledger: Ledger, connections: dict[str, Json], settings: Settings) -> tuple[list[str], list[str]]:
    """With no call: the paths of the connections whose identity differs, and of those whose identity is not known."""
    differing, unknown = [], []
    for path, id in ledger.current_remotes().items():
        old = ledger.remotes[id]
        if path not in connections or not old.identity:
            continue
        now = None if connections[path] is PENDING else remote_at(path, connections[path], settings)
        if now is None or has_pending(now.identity):
            unknown.append(path)
        elif identities_differ(old, now):
            differing.append(path)
    return differing, unknown


def awaits_rebinding(ledger: Ledger, connections: dict[str, Json]) -> bool:
    """An update must use up what `state rebind` said, or that would still hold for a real move much later."""
    current = ledger.current_remotes()
    return any(ledger.remotes[current[path]].rebound is not None for path in connections if path in current)


def follow_program(
    ledger: Ledger, clients: Clients, host: Host, connections: dict[str, Json], *, preview: bool, interrupted: bool
) -> list[str]:
    """Returns the paths of the connections that have moved. Raises `RemoteError` where that cannot be told."""
    moved = []
    for path, stored in connections.items():
        if has_pending(stored):
            continue
        now = remote_at(path, stored, host.settings)
        id = ledger.current_remotes().get(path) or _renamed_field(ledger, now, connections)
        if id is None:
            ledger.remotes[ledger.new_remote_id(path)] = now
            continue
        permission = Permission.UNFINISHED if interrupted or ledger.log else Permission.GRANTED
        if _settle(ledger, clients, host, id, now, permission, ask_fingerprint=not preview):
            moved.append(path)
    # A request with no name gets the first connection of its class. Those that left the arguments come last.
    places = {path: place for place, path in enumerate(connections)}
    ordered = sorted(ledger.remotes.items(), key=lambda item: places.get(item[1].path, len(places)))
    ledger.remotes.clear()
    ledger.remotes.update(ordered)
    return moved


def confirm(ledger: Ledger, clients: Clients, host: Host) -> None:
    """For a refresh or a delete, which have no program, and never move."""
    for id in ledger.current_remotes().values():
        old = ledger.remotes[id]
        try:
            now = remote_at(old.path, old.connection, host.settings)
        except ProgramError:
            continue  # it fails later, if it is used
        now = now._replace(looked_up_secrets=old.looked_up_secrets or now.looked_up_secrets)
        _settle(ledger, clients, host, id, now, Permission.NO_PROGRAM, ask_fingerprint=True)


def forget_unused(ledger: Ledger, connections: dict[str, Json]) -> None:
    """After a run that finished."""
    used: set[str] = set()
    for record in ledger.ordered():
        for each in (record, *record.children):
            if not each.remotes_guessed:
                used.update(each.remotes.values())
    for id, remote in list(ledger.remotes.items()):
        if id not in used and (remote.left or remote.path not in connections):
            del ledger.remotes[id]


def _settle(
    ledger: Ledger, clients: Clients, host: Host, id: str, now: Remote, permission: Permission, *, ask_fingerprint: bool
) -> bool:
    """Returns whether it is a move."""
    old = ledger.remotes[id]
    if not users_of(ledger, id):
        ledger.remotes[id] = now
        return False
    if identities_differ(old, now):
        if old.is_assumed and old.connection["class"] != now.connection["class"]:
            permission = Permission.SUBCLASS
        return Move(ledger, clients, host, id, now).decide(permission)

    fingerprint = None
    is_reachable = any(not record.needs for record in users_of(ledger, id))  # without a temporary object
    if (ask_fingerprint and is_reachable) or old.rebound is not None:
        with contextlib.suppress(Exception):  # it is asked again, and must answer, before any step uses it
            fingerprint = clients.fingerprint(now, is_needed=True)
    if fingerprint and old.fingerprint and fingerprint != old.fingerprint:
        return Move(ledger, clients, host, id, now).decide(Permission.SAME_ADDRESS)
    rebound = old.rebound if permission is Permission.NO_PROGRAM else None  # the new address may be in the program
    ledger.remotes[id] = now._replace(fingerprint=old.fingerprint or fingerprint, rebound=rebound)
    return False


def _renamed_field(ledger: Ledger, now: Remote, connections: dict[str, Json]) -> str | None:
    """The remote of a connection that has left the arguments, if this new one of its class takes its place."""
    cls = class_named(now.connection["class"])
    for path, id in ledger.current_remotes().items():
        old_cls = class_named(ledger.remotes[id].connection["class"])
        if path not in connections and (issubclass(cls, old_cls) or issubclass(old_cls, cls)):
            return id
    return None


def records_on(ledger: Ledger, paths: list[str]) -> list[Record]:
    current = ledger.current_remotes()
    return list({record.id: record for path in paths for record in users_of(ledger, current[path])}.values())
