"""Versionless domains."""

from typing import Any

from pulumi_saga_fastly.testing._replies import Json, Refusal, new_id, timestamps


def on_domains(
    domains: dict[str, Json], under_tls: set[str], customer_id: str, method: str, path: list[str], sent: Json
) -> Any:
    own = {key: entry for key, entry in domains.items() if entry["customer_id"] == customer_id}
    match method, path:
        case "GET", []:
            found = [_show_domain(entry) for entry in own.values() if _passes_filters(entry, sent)]
            start, limit = int(sent.get("cursor") or 0), min(int(sent.get("limit", 20)), 100)
            more = {"next_cursor": str(start + limit)} if start + limit < len(found) else {}
            return {"data": found[start : start + limit], "meta": {"total": len(found), "limit": limit, **more}}
        case "POST", []:
            if not sent.get("fqdn"):
                raise _domain_error(400, "Invalid value for fqdn", "fqdn can't be blank")
            if any(entry["fqdn"] == sent["fqdn"] for entry in domains.values()):
                raise _domain_error(400, "Invalid value for fqdn", "fqdn has already been taken")
            entry = timestamps() | {name: sent.get(name) for name in ("fqdn", "service_id", "description")}
            entry |= {"id": new_id(), "customer_id": customer_id, "activated": False, "verified": False}
            domains[str(entry["id"])] = entry
            return _show_domain(entry)
        case "GET" | "PATCH", [key] if key in own:
            if method == "PATCH":
                own[key].update({name: sent[name] for name in ("service_id", "description") if name in sent})
            return _show_domain(own[key])
        case "DELETE", [key] if key in own:
            if own[key]["fqdn"] in under_tls:
                detail = "This domain is linked to a Fastly-managed TLS subscription, which has to be removed first."
                raise _domain_error(400, "Invalid value for subscriptions", detail)
            del domains[key]
            return None
    raise _domain_error(404, "Not found", "The domain does not exist")


def _passes_filters(domain: Json, query: Json) -> bool:
    if query.get("service_id") not in (None, domain["service_id"]):
        return False
    if query.get("fqdn_match") == "exact":
        return bool(query.get("fqdn") == domain["fqdn"])
    return query.get("fqdn", "") in domain["fqdn"]


def _show_domain(entry: Json) -> Json:
    return {name: value for name, value in entry.items() if name not in ("customer_id", "deleted_at")}


def _domain_error(status: int, title: str, detail: str) -> Refusal:
    refusal = Refusal(status, title)
    refusal.body = {"errors": [{"title": title, "detail": detail}]}
    return refusal
