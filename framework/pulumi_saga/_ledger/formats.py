"""The ledger as state and the journal store it. What a release has written, every later one must open."""

import json
from typing import Any

from pulumi_saga._codec.values import Json, canonical
from pulumi_saga._errors import StateError
from pulumi_saga._ledger.ledger import Ledger, LogEntry
from pulumi_saga._ledger.record import Origin, Record, Role, State
from pulumi_saga._ledger.remote import Remote

FORMAT = 2

_SETTINGS = ("revision", "unfinished", "organization", "secrets", "secret_config", "always_secret")
_STORED_ID = "__id"  # how the output `id` is spelt among the secret ones

# What a run may note of a record without changing its object.
_LEARNT = ("rank", "locator", "origin", "remotes", "remotes_guessed", "written_at")

# Three states share a mark. `other` and `update_token` tell them apart.
_MARKS = {
    State.EXISTS: None,
    State.CREATING: "doing",
    State.UPDATING: "check",
    State.REVERTING: "check",
    State.UNVERIFIED: "check",
    State.DELETING: "undoing",
    State.OPEN_DRAFT: "open",
}
_STATES = {None: State.EXISTS, "doing": State.CREATING, "undoing": State.DELETING, "open": State.OPEN_DRAFT}


def dump_record(record: Record, *, always_rank: bool = False) -> Json:
    """Whatever has its default is left out, which keeps state small."""
    data: dict[str, Json] = {"id": record.id, "key": record.key, "step": record.step, "fields": record.fields}
    if record.result is not None:
        data["result"] = record.result
    if record.rank or always_rank:
        data["rank"] = record.rank
    if record.state is not State.EXISTS:
        data["mark"] = _MARKS[record.state]
    if record.token:
        data["token"] = record.token
    if record.other_fields is not None:
        data["other"] = record.other_fields
    if record.update_token:
        data["update_token"] = record.update_token
    if record.adoption_pending:
        data["borrowed"] = True
    if record.retain:
        data["retain"] = record.retain
    if record.within:
        data["within"] = record.within
    if record.group:
        data["group"] = record.group
    if record.parallel != 1:
        data["parallel"] = record.parallel
    if record.children:
        data["children"] = [dump_record(child) for child in record.children]
    if record.origin is not Origin.MADE:
        data["origin"] = record.origin.value
    if record.protect:
        data["protect"] = True
    if record.locator:
        data["locator"] = record.locator
    if record.marked:
        data["marked"] = True
    if record.remotes:
        data["remotes"] = record.remotes
    if record.remotes_guessed:
        data["remotes_guessed"] = True
    if record.written_at is not None:
        data["written_at"] = record.written_at
    if record.redo:
        data["redo"] = True
    if record.role is not Role.STEP:
        data["role"] = record.role.value
    if record.source:
        data["source"] = record.source
    if record.needs:
        data["needs"] = record.needs
    return data


def load_record(data: Json) -> Record:
    """Raises for a key that is missing or unknown: a record is used whole or not at all."""
    named_alike = dict(data)
    for renamed in "mark", "other", "borrowed", "children", "origin":
        named_alike.pop(renamed, None)
    if "role" in data:
        named_alike["role"] = Role(data["role"])
    if "needs" in data:
        named_alike["needs"] = tuple(data["needs"])
    return Record(
        **named_alike,
        state=_state_of(data),
        other_fields=data.get("other"),
        adoption_pending=data.get("borrowed", False),
        children=tuple(map(load_record, data.get("children", ()))),
        origin=Origin(data.get("origin", "made")),
    )


def _state_of(data: Json) -> State:
    if data.get("mark") != "check":
        return _STATES[data.get("mark")]
    if data.get("other") is None:
        return State.UNVERIFIED
    return State.UPDATING if data.get("update_token") else State.REVERTING


def dump_edit(edit: tuple[Any, ...]) -> Json:
    return ["put", dump_record(edit[1])] if edit[0] == "put" else edit


def load_edit(data: Json, snapshot: Json) -> tuple[Any, ...]:
    """`snapshot` is the stored ledger that the edit follows, and has its format."""
    if data[0] != "put":
        return tuple(data)
    return "put", load_record(_record_from_format_1(data[1], snapshot) if snapshot["format"] == 1 else data[1])


def dump_ledger(ledger: Ledger) -> Json:
    """For the journal, where edits follow."""
    with ledger.lock:
        return _dump(ledger, [dump_record(record) for record in ledger.ordered()])


def ledger_text(ledger: Ledger, revision: str) -> str:
    """For state. Loading it and writing it again must give the same text, or a refresh would show a change."""
    with ledger.lock:
        data = _dump(ledger, [dump_record(record, always_rank=True) for record in ledger.renumbered()])
    data["revision"] = revision
    return json.dumps(data, separators=(",", ":"))


def _dump(ledger: Ledger, records: list[Json]) -> Json:
    log = []
    for position, entry in ledger.log.items():
        before = dump_record(entry.before) if entry.before else None
        log.append([position, entry.id, before, entry.suspect, entry.relabelled])
    settings = {name: getattr(ledger, name) for name in _SETTINGS}
    settings["secret_outputs"] = sorted(_STORED_ID if name == "id" else name for name in ledger.secret_outputs)
    settings["secret_values"] = sorted(ledger.secret_values)
    settings["secret_words"] = sorted(ledger.secret_words)
    settings["remotes"] = [_dump_remote(id, remote) for id, remote in ledger.remotes.items()]
    settings["recent"] = sorted(ledger.recent & ledger.records.keys())
    return {"format": FORMAT, **settings, "records": records, "log": log}


def load_ledger(data: Json) -> Ledger:
    """From what `ledger_text` or `dump_ledger` gave."""
    try:
        if isinstance(data, str):
            data = json.loads(data)
        if data["format"] > FORMAT:
            raise StateError(
                f"The ledger has format {data['format']}, from a newer pulumi-saga; this one reads up to "
                f"{FORMAT}. Upgrade pulumi-saga."
            )
        if data["format"] == 1:
            data = _from_format_1(data)
        ledger = Ledger(map(load_record, data["records"]))
        for name in _SETTINGS:
            setattr(ledger, name, data[name])
        ledger.secret_outputs = _output_names(data["secret_outputs"])
        ledger.secret_values = set(data["secret_values"])
        ledger.secret_words = set(data["secret_words"])
        ledger.remotes = {remote["id"]: _load_remote(remote) for remote in data["remotes"]}
        ledger.recent = set(data["recent"])
        for position, id, before, *flags in data["log"]:
            ledger.log[position] = LogEntry(id, load_record(before) if before else None, *flags)
    except (KeyError, TypeError, ValueError) as error:
        raise StateError(
            f"The ledger is damaged ({type(error).__name__}). Restore the stack's state from an earlier export, with "
            "`pulumi stack import --file FILE`."
        ) from None
    return ledger


def _output_names(stored: list[str]) -> list[str]:
    return ["id" if name == _STORED_ID else name for name in stored]


def _dump_remote(id: str, remote: Remote) -> Json:
    data = {"id": id, **remote._asdict()}
    if remote.rebound is None:
        del data["rebound"]
    return data


def _load_remote(data: Json) -> Remote:
    named_alike = {name: value for name, value in data.items() if name not in ("id", "seen")}
    return Remote(**named_alike, seen=tuple(data.get("seen", ())))


def _from_format_1(data: Json) -> Json:
    log = []
    for position, id, before, suspect in data["log"]:
        log.append([position, id, before and _record_from_format_1(before, data), suspect])
    return {
        **data,
        "records": [_record_from_format_1(record, data) for record in data["records"]],
        "log": log,
        "remotes": [{"id": path, "path": path, "connection": stored} for path, stored in data["connections"].items()],
        "recent": [record["id"] for record in data["records"] if record.get("borrowed")],
        "secret_values": [],
        "secret_words": [],
        "always_secret": _output_names(data["secret_outputs"]),
    }


def _record_from_format_1(record: Json, ledger: Json) -> Json:
    return {
        **record,
        "children": [_record_from_format_1(child, ledger) for child in record.get("children", ())],
        "origin": "adopted" if record.get("borrowed") else "unknown",
        "remotes": {path: path for path in ledger["connections"]},
        "remotes_guessed": bool(ledger["connections"]),
    }


def revision_in(text: str) -> str:
    revision: str = json.loads(text)["revision"]
    return revision


class Contents:
    """What a ledger says of the remote at one moment, to compare with a later one."""

    def __init__(self, ledger: Ledger) -> None:
        self._records = ledger.ordered()
        self._log_length = len(ledger.log)

    def same_objects(self, other: "Contents") -> bool:
        return self._text(_LEARNT) == other._text(_LEARNT)

    def same_but_for_results(self, other: "Contents") -> bool:
        """An object that rollback restored or made again may have a new result, such as a version id."""
        ignored = (*_LEARNT, "result", "token", "marked")
        return self._text(ignored) == other._text(ignored)

    def _text(self, ignored: tuple[str, ...]) -> str:
        return canonical([[_without(dump_record(record), ignored) for record in self._records], self._log_length])


def _without(record: Json, ignored: tuple[str, ...]) -> Json:
    kept = {name: value for name, value in record.items() if name not in ignored}
    return {**kept, "children": [_without(child, _LEARNT) for child in record.get("children", ())]}
