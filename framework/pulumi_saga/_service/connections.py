"""Connections as they are stored, and the clients that they open."""

import dataclasses
import json
import os
import threading
from collections.abc import Iterator
from typing import Any

from pulumi_saga._codec.names import class_named, name_of
from pulumi_saga._codec.secrets import secrets_kept_in
from pulumi_saga._codec.shapes import Shape, shape_of
from pulumi_saga._codec.unknowns import PENDING, has_pending
from pulumi_saga._codec.values import LEFT_OUT, Json, canonical, from_json, to_json
from pulumi_saga._errors import ProgramError
from pulumi_saga._model.args import Args, Connection, Source
from pulumi_saga._model.context import Settings

_lock = threading.Lock()
_clients: dict[str, tuple[threading.Lock, list[Any]]] = {}


def connections_in(args: Args, shape: Shape) -> dict[str, Json]:
    """The connections among the arguments by field path, without the settings that were left out."""
    stored: dict[str, Json] = {}
    for path, connection in _walk(args, shape, ""):
        if connection is PENDING:
            stored[path] = PENDING
        else:
            stored[path] = {"class": name_of(type(connection)), "fields": to_json(connection, path)}
    return stored


def resolve(path: str, stored: Json, settings: Settings) -> Connection[Any]:
    cls: Any = class_named(stored["class"])
    shape, fields = shape_of(cls), from_json(stored["fields"])
    defaults = {}
    for name, source in cls._sources.items():
        if name in fields:
            continue
        if text := _look_up(source, settings):
            structured = shape.fields[name].kind in ("list", "dict", "dataclass")
            fields[name] = _parse(text, f"{path}.{name}") if structured else text
        elif source.default is not LEFT_OUT:
            defaults[name] = source.default
        else:
            raise _no_value(f"{path}.{name}", source, secret=shape.fields[name].secret)
    connection: Connection[Any] = dataclasses.replace(shape.load(fields, path, stored=True), **defaults)
    return connection


def _look_up(source: Source, settings: Settings) -> str | None:
    texts = [settings(source.config)] if source.config else []
    texts += [os.environ.get(variable) for variable in source.env]
    for text in texts:
        if text and text.strip():
            return text.strip()  # pasted tokens and `$(cat file)` bring stray white space
    return None


def _no_value(field: str, source: Source, *, secret: bool) -> ProgramError:
    ways = ["pass it"]
    if source.config:
        flag = "--secret " if secret else ""
        ways.append(f"run `pulumi config set {flag}{source.config}`")
    if source.env:
        ways.append(f"set {source.env[0]}")
    return ProgramError(f"{field} has no value: {', or '.join(ways)}.")


def moved(old: dict[str, Json], new: dict[str, Json], settings: Settings) -> list[str]:
    """The connections that now name another remote, or may once their values are known."""
    found = []
    for path in old.keys() & new.keys():
        if new[path] is PENDING:
            changed = bool(resolve(path, old[path], settings).identity)
        elif not has_pending(new[path]) and old[path] == new[path]:
            changed = False
        else:
            now = _identity(path, new[path], settings)
            # Credentials may have moved out of config since, so the old ones must not be needed here.
            was = {**old[path], "fields": {**_credentials(new[path]), **old[path]["fields"]}}
            changed = has_pending(now) or now != _identity(path, was, settings)
        if changed:
            found.append(path)
    return sorted(found)


class Clients:
    def __init__(self, connections: dict[str, Json], settings: Settings) -> None:
        self._connections = connections
        self._settings = settings
        self._opened: dict[tuple[type, str | None], Any] = {}

    def client(self, cls: type, name: str | None) -> Any:
        if (cls, name) not in self._opened:
            self._opened[cls, name] = _open(self._find(cls, name))
        return self._opened[cls, name]

    def identities(self) -> list[str]:
        """Which remotes the connections lead to."""
        return sorted(
            {canonical(_identity(path, stored, self._settings)) for path, stored in self._connections.items()}
        )

    def _find(self, cls: type, name: str | None) -> Connection[Any]:
        for path, stored in self._connections.items():
            if name in (None, path) and issubclass(class_named(stored["class"]), cls):
                return resolve(path, stored, self._settings)
        raise ProgramError(
            f"The resource has no {cls.__name__} connection{f' named {name}' if name else ''}. "
            f"Add `{name or cls.__name__.lower()}: Arg[{cls.__name__}]` to its Args."
        )


def _open(connection: Connection[Any]) -> Any:
    key = canonical([name_of(type(connection)), to_json(connection, "connection")])
    with _lock:
        opening, opened = _clients.setdefault(key, (threading.Lock(), []))
    with opening:
        if not opened:
            with secrets_kept_in(None):  # the client outlives this operation, so what it knows must too
                opened.append(connection.open())
    return opened[0]


def _identity(path: str, stored: Json, settings: Settings) -> list[Json]:
    connection = resolve(path, stored, settings)
    return [to_json(getattr(connection, name), path) for name in connection.identity]


def _credentials(stored: Json) -> dict[str, Json]:
    cls: Any = class_named(stored["class"])
    return {name: value for name, value in stored["fields"].items() if name not in cls.identity}


def _parse(text: str, path: str) -> Json:
    try:
        return json.loads(text)
    except ValueError:
        raise ProgramError(f"The setting for {path} must be JSON: a list or an object.") from None


def _walk(value: object, shape: Shape, path: str) -> Iterator[tuple[str, Any]]:
    if isinstance(value, Connection):
        yield path, value
        return
    if value is PENDING:
        if shape.kind == "dataclass" and issubclass(shape.hint, Connection):
            yield path, value
        return
    parts: dict[str, object] = {}
    if isinstance(value, Args):
        parts = vars(value)
    elif isinstance(value, dict) and shape.kind == "dict":
        parts = value
    for name, part in parts.items():
        yield from _walk(part, shape.part(name), f"{path}.{name}" if path else name)
