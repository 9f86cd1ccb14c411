"""Dictionary items and ACL entries. They belong to no version, so a write is live at once and no lock stops it."""

import hashlib
import ipaddress
import json
from collections.abc import Callable
from typing import Any

from pulumi_saga_fastly.testing._fields import Kind
from pulumi_saga_fastly.testing._replies import OK, Json, Page, Refusal, bad_request, new_id, not_found, timestamps
from pulumi_saga_fastly.testing._service import Service

_LARGEST_BATCH = 1000
_LONGEST = {"item_key": 255, "item_value": 8000}
_ENTRY = Kind(
    "ACLEntry",
    "ip",
    {"comment": "", "negated": False},
    nullable_numbers="subnet",
    numbers_as_text=True,
    true_numbers="subnet",
)

_Rows = dict[str, Json]


def on_dictionary(service: Service, dictionary_id: str, method: str, path: list[str], sent: Json) -> Any:
    items = _find(service.items, "Dictionary", dictionary_id)
    address = {"service_id": service.id, "dictionary_id": dictionary_id}
    if method == "GET" and dictionary_id in service.write_only:
        raise bad_request("Not allowed to read contents of write_only dictionary")
    match method, path:
        case "GET", ["items"]:
            return Page([item | address for item in items.values()], sent, usual_size=100, largest=1000)
        case "PATCH", ["items"]:
            return _batch(items, sent.get("items"), _change_item)
        case "POST", ["item"]:
            return _change_item(items, "create", sent) | address
        case "GET", ["item", key]:
            return _find(items, "DictionaryItem", key) | address
        case "PUT" | "PATCH" | "DELETE", ["item", key]:
            operation = {"PUT": "upsert", "PATCH": "update", "DELETE": "delete"}[method]
            item = _change_item(items, operation, sent | {"item_key": key})
            return OK if method == "DELETE" else item | address
    raise Refusal(404, "Not found")


def dictionary_info(service: Service, dictionary_id: str) -> Json:
    items = _find(service.items, "Dictionary", dictionary_id)
    content = json.dumps({key: item["item_value"] for key, item in items.items()}, sort_keys=True)
    latest = max((item["updated_at"] for item in items.values()), default=None)
    return {
        "item_count": len(items),
        "digest": hashlib.sha256(content.encode()).hexdigest(),
        "last_updated": latest and latest.replace("T", " ").removesuffix("Z"),
    }


def on_acl(service: Service, acl_id: str, method: str, path: list[str], sent: Json) -> Any:
    entries = _find(service.entries, "ACL", acl_id)

    def show(entry: Json) -> Json:
        return _ENTRY.show(entry) | {"service_id": service.id, "acl_id": acl_id}

    match method, path:
        case "GET", ["entries"]:
            return Page([show(entry) for entry in entries.values()], sent, usual_size=20, largest=100)
        case "PATCH", ["entries"]:
            return _batch(entries, sent.get("entries"), _change_entry)
        case "POST", ["entry"]:
            return show(_change_entry(entries, "create", sent))
        case "GET", ["entry", entry_id]:
            return show(_find(entries, "ACLEntry", entry_id))
        case "PATCH", ["entry", entry_id]:
            return show(_change_entry(entries, "update", sent | {"id": entry_id}))
        case "DELETE", ["entry", entry_id]:
            _change_entry(entries, "delete", {"id": entry_id})
            return OK
    raise Refusal(404, "Not found")


def _find(held: _Rows, label: str, key: str) -> Json:
    if key not in held:
        raise not_found(f"Couldn't find {label} '{key}'")
    return held[key]


def _batch(rows: _Rows, changes: Any, apply: Callable[[_Rows, Any, Json], Json]) -> Json:
    """Make all the changes or none."""
    if not isinstance(changes, list) or not all(isinstance(change, dict) for change in changes):
        raise bad_request("A batch must be a list of operations")
    if len(changes) > _LARGEST_BATCH:
        raise bad_request(f"A batch holds at most {_LARGEST_BATCH} operations")
    changed = dict(rows)
    for change in changes:
        apply(changed, change.get("op"), change)
    rows.clear()
    rows.update(changed)
    return OK


def _change_item(items: _Rows, operation: str, sent: Json) -> Json:
    if operation not in ("create", "update", "upsert", "delete"):
        raise bad_request(f"Invalid value '{operation}' for op")
    key = sent.get("item_key")
    if not key or not isinstance(key, str):
        raise bad_request("item_key can't be blank")
    if operation in ("update", "delete"):
        _find(items, "DictionaryItem", key)
    if operation == "delete":
        return items.pop(key)
    if operation == "create" and key in items:
        raise Refusal(409, "Duplicate record", f"Duplicate dictionary_item: '{key}'")
    for name, longest in _LONGEST.items():
        if not isinstance(sent.get(name), str) or len(sent[name]) > longest:
            raise bad_request(f"{name} must be text of at most {longest} characters")
    items[key] = timestamps() | {"item_key": key, "item_value": sent["item_value"]}
    return items[key]


def _change_entry(entries: _Rows, operation: str, sent: Json) -> Json:
    if operation not in ("create", "update", "delete"):
        raise bad_request(f"Invalid value '{operation}' for op")
    if operation == "create":
        times = timestamps()
        current = _ENTRY.blank() | {
            "id": new_id(),
            "created_at": times["created_at"],
            "updated_at": times["updated_at"],
        }
    else:
        current = _find(entries, "ACLEntry", str(sent.get("id")))
    if operation == "delete":
        return entries.pop(current["id"])
    entry = _ENTRY.merge(current, sent)
    try:
        bits = ipaddress.ip_address(str(entry["ip"])).max_prefixlen
    except ValueError:
        raise bad_request(f"Invalid value '{entry['ip']}' for ip") from None
    if not 0 <= (entry["subnet"] or 0) <= bits:
        raise bad_request(f"Invalid value '{entry['subnet']}' for subnet")
    for other in entries.values():
        if other["ip"] == entry["ip"] and other["subnet"] == entry["subnet"] and other is not current:
            raise Refusal(409, "Duplicate record", f"Duplicate acl_entry: '{entry['ip']}'")
    entries[entry["id"]] = entry
    return entry
