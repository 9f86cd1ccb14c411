"""Opens the connections of one resource, each only if it still leads to the remote that the ledger has."""

import inspect
import threading
from collections.abc import Mapping
from typing import Any

from pulumi_saga._causes import WayOut
from pulumi_saga._codec.names import class_named, name_of
from pulumi_saga._codec.secrets import for_the_life_of_the_process, one_line
from pulumi_saga._codec.shapes import shape_of
from pulumi_saga._codec.values import canonical
from pulumi_saga._errors import ProgramError, RemoteError, with_ways_out
from pulumi_saga._ledger.labels import remote_label
from pulumi_saga._ledger.ledger import Ledger
from pulumi_saga._ledger.remote import Remote
from pulumi_saga._model.args import Connection
from pulumi_saga._model.members import has_method
from pulumi_saga._runner.event_loop import finished
from pulumi_saga._runner.host import Host
from pulumi_saga._service.connections import address_of, identities_differ, remote_at, resolve

_lock = threading.Lock()
_clients: dict[str, tuple[threading.Lock, list[Any]]] = {}


class Clients:
    """For one operation."""

    def __init__(self, ledger: Ledger, host: Host) -> None:
        self._ledger = ledger
        self._host = host
        self._checked: dict[str, tuple[Remote, Any]] = {}
        self._fingerprints: dict[str, str | None] = {}

    def remote_for(self, cls: type, name: str | None, own: Mapping[str, str]) -> tuple[str, str]:
        request = name or f"({cls.__name__})"
        remotes = self._ledger.remotes
        if own.get(request) in remotes and _is_of_class(remotes[own[request]], cls):
            return request, own[request]
        current = self._ledger.current_remotes()
        for path in dict.fromkeys(remote.path for remote in remotes.values()):
            if path in current and name in (None, path) and _is_of_class(remotes[current[path]], cls):
                # A record that has not moved yet is on the remote that this connection used to lead to.
                on_same_path = [each for each in own.values() if each in remotes and remotes[each].path == path]
                return request, on_same_path[0] if on_same_path else current[path]
        raise ProgramError(
            f"The resource has no {cls.__name__} connection{f' named {name}' if name else ''}. "
            f"Add `{name or cls.__name__.lower()}: Arg[{cls.__name__}]` to its Args."
        )

    def client(self, remote_id: str) -> Any:
        remote = self._ledger.remotes[remote_id]
        checked = self._checked.get(remote_id)
        if checked and checked[0] is remote:
            return checked[1]
        now = remote_at(remote.path, remote.connection, self._host.settings)
        label = remote_label(self._ledger, remote_id)
        if identities_differ(remote, now):
            raise leads_elsewhere(label, remote, now, "The old settings are no longer at hand.")
        client = self.open(remote)
        fingerprint = self.fingerprint(remote, is_needed=remote.fingerprint is not None)
        if fingerprint and remote.fingerprint is None:
            self._ledger.learn_fingerprint(remote_id, fingerprint)
        elif fingerprint and fingerprint != remote.fingerprint:
            raise leads_elsewhere(label, remote, now._replace(fingerprint=fingerprint), "That is another remote.")
        self._checked[remote_id] = self._ledger.remotes[remote_id], client
        return client

    def is_async(self, remote_id: str) -> bool:
        cls = class_named(self._ledger.remotes[remote_id].connection["class"])
        return any(inspect.iscoroutinefunction(getattr(cls, name, None)) for name in ("open", "fingerprint"))

    def open(self, remote: Remote) -> Any:
        """With no check of where it leads."""
        return _open(resolve(remote.path, remote.connection, self._host.settings))

    def fingerprint(self, remote: Remote, *, is_needed: bool) -> str | None:
        """What the remote calls itself now. One that is only being learnt may fail, with a warning."""
        if not has_method(class_named(remote.connection["class"]), "fingerprint", arguments=1):
            return None
        connection: Any = resolve(remote.path, remote.connection, self._host.settings)
        key = _key_of(connection)
        if key not in self._fingerprints:
            client = _open(connection)
            try:
                answer = finished(connection.fingerprint(client))
            except Exception as error:
                if is_needed:
                    raise
                self._host.log("warn", one_line(f"The fingerprint of {remote.path} is not recorded: {error!r}"))
                answer = None
            self._fingerprints[key] = answer if isinstance(answer, str) and answer else None
        return self._fingerprints[key]


def leads_elsewhere(label: str, old: Remote, now: Remote, why: str) -> RemoteError:
    """`label` is what the `state` commands call the old remote."""
    advice = [
        "If that is a mistake, put the settings back; refresh and destroy see new config only with --run-program.",
        "To move, put them back, destroy this resource, and then change them.",
    ]
    ways = [] if old.left else [WayOut("If both are one remote", "rebind", [old.path])]
    when = "If the old remote is gone, or its objects are to stay there"
    ways.append(WayOut(when, "forget", [], [f"--connection={label}"]))
    problem = f"The objects are on {address_of(old)}, but the connection {now.path} now leads to {address_of(now)}."
    return with_ways_out(RemoteError(" ".join([problem, why, *advice])), *ways)


def _is_of_class(remote: Remote, cls: type) -> bool:
    return issubclass(class_named(remote.connection["class"]), cls)


def _key_of(connection: Connection[Any]) -> str:
    return canonical([name_of(type(connection)), shape_of(type(connection)).dump(connection, "connection")])


def _open(connection: Connection[Any]) -> Any:
    with _lock:
        opening, opened = _clients.setdefault(_key_of(connection), (threading.Lock(), []))
    with opening:
        if not opened:
            with for_the_life_of_the_process():  # the client outlives this operation, so what it knows must too
                opened.append(finished(connection.open()))
    return opened[0]
