"""The simulated API: what each call does to an account, and what it answers."""

from dataclasses import dataclass
from typing import Any

from pulumi_saga_fastly.testing._kinds import KINDS, SETTINGS, write
from pulumi_saga_fastly.testing._replies import Json, Refusal, bad_request, new_id, not_found, timestamp, timestamps
from pulumi_saga_fastly.testing._service import Service, Version
from pulumi_saga_fastly.testing._vcl import forced_status

_OK = {"status": "ok"}


@dataclass(frozen=True, kw_only=True)
class Quirks:
    """Behaviour of the real API that no recording or document settles. Test with each setting both ways."""

    unique_service_names: bool = True
    """A second service of the same name is refused."""
    search_ignores_case: bool = False
    """A search by name also finds a service whose name differs in case."""
    deleted_services_readable: bool = True
    """A deleted service can be read, with `deleted_at` set. Otherwise it is a 404."""
    repeats_refused: bool = False
    """Activating the active version, or deactivating another, is a 400."""
    activation_validates: bool = True
    """An invalid version cannot be activated."""
    drafts_claim_domains: bool = False
    """A classic domain is taken once any version of another service has it, not only the active one."""
    clones_keep_snippet_ids: bool = True
    """A dynamic snippet keeps its id in a clone, so the two versions share its content."""
    clone_lag: int = 0
    """How many calls on a fresh clone get a 404."""
    duplicate_status: int = 409
    """The status of a create whose name is taken."""
    retry_after_header: bool = False
    """A 429 carries `Retry-After` as well as `Fastly-RateLimit-Reset`."""


@dataclass(frozen=True)
class Token:
    customer_id: str
    services: tuple[str, ...] = ()  # none: all of them


class Account:
    def __init__(self, quirks: Quirks, classic_domains: bool) -> None:
        self.quirks = quirks
        self.classic_domains = classic_domains
        self.services: dict[str, Service] = {}
        self.domains: dict[str, Json] = {}  # versionless, by id

    def handle(self, token: Token, method: str, path: list[str], sent: Json) -> Any:
        match method, path:
            case "GET", ["tokens", "self"]:
                return {"customer_id": token.customer_id, "services": list(token.services), "scope": "global"}
            case _, ["domain-management", "v1", "domains", *rest]:
                return self._versionless(token, method, rest, sent)
            case "POST", ["service"]:
                if token.services:
                    raise not_found("Cannot find 'service'")
                service = Service(token.customer_id, "", "", sent.get("type", "vcl"))
                self._describe(service, sent)
                service.add_version()
                self.services[service.id] = service
                return self._on_service(service, "GET", [], {})
            case "GET", ["service"]:
                found = self.visible(token)
                if sent.get("direction") == "descend":
                    found.reverse()
                size, page = int(sent.get("per_page", 20)), int(sent.get("page", 1))
                return [
                    service.show() | {"paused": False, "version": (service.active or service.versions[-1]).number}
                    for service in found[size * (page - 1) : size * page]
                ]
            case "GET", ["service", "search"]:
                name = sent.get("name", "")
                fold = str.lower if self.quirks.search_ignores_case else str
                for service in self.visible(token):
                    if fold(service.name) == fold(name):
                        return service.show()
                raise not_found(f"Cannot load service '{token.customer_id}'-'{name}'")
            case _, ["service", service_id, *rest]:
                return self._on_service(self._service(token, method, service_id), method, rest, sent)
        raise Refusal(404, "Not found")

    def visible(self, token: Token) -> list[Service]:
        return [
            service
            for service in self.services.values()
            if not service.deleted
            and service.customer_id == token.customer_id
            and (not token.services or service.id in token.services)
        ]

    def serve(self, domain: str) -> tuple[int, str]:
        """What a visitor to a domain gets."""
        linked = {entry["service_id"] for entry in self.domains.values() if entry["fqdn"] == domain}
        for service in self.services.values():
            version = service.active
            if version is None:
                continue
            if service.id in linked or domain in version.children["domain"]:
                return _status_served(service, version), f"{service.name}, version {version.number}"
        return 500, f"Fastly error: unknown domain {domain}"

    def _service(self, token: Token, method: str, service_id: str) -> Service:
        if token.services and service_id not in token.services:
            raise not_found("Cannot find 'nil_class'")
        service = self.services.get(service_id)
        if service and service.customer_id == token.customer_id:
            if service.deleted and method != "GET":
                raise bad_request(f"Service '{service_id}' is deleted")
            if not service.deleted or self.quirks.deleted_services_readable:
                return service
        raise not_found(f"Cannot find service '{service_id}'")

    def _describe(self, service: Service, sent: Json) -> None:
        name = sent.get("name", service.name)
        if not name:
            raise bad_request("name can't be blank")
        others = (other for other in self.visible(Token(service.customer_id)) if other is not service)
        if self.quirks.unique_service_names and any(other.name == name for other in others):
            raise Refusal(self.quirks.duplicate_status, "Duplicate record", f"Duplicate service: '{name}'")
        service.name, service.comment = name, sent.get("comment", service.comment)

    def _on_service(self, service: Service, method: str, path: list[str], sent: Json) -> Any:
        match method, path:
            case "GET" | "PUT", []:
                if method == "PUT":
                    self._describe(service, sent)
                return service.show() | {"paused": False, "publish_key": ""}
            case "DELETE", []:
                if service.active:
                    raise bad_request("Cannot delete service with active version")
                service.times["deleted_at"] = timestamp()
                return _OK
            case "GET", ["details"]:
                shown = self._version(service, sent["version"]) if "version" in sent else service.versions[-1]
                active = service.active and service.active.show_details()
                return service.show() | {"version": shown.show_details(), "active_version": active}
            case "GET" | "PUT", ["snippet", snippet_id]:
                if snippet_id not in service.dynamic_content:
                    raise not_found(f"Couldn't find Snippet '{snippet_id}'")
                if method == "PUT" and "content" in sent:
                    service.dynamic_content[snippet_id] = sent["content"]
                content = service.dynamic_content[snippet_id]
                times = dict.fromkeys(("created_at", "updated_at"), timestamp())
                return {"service_id": service.id, "snippet_id": snippet_id, "content": content, **times}
            case "GET", ["version"]:
                return [version.show() for version in service.versions]
            case "POST", ["version"]:
                version = service.add_version()
                version.comment = sent.get("comment", "")
                comment = {"comment": version.comment} if "comment" in sent else {}
                return {"service_id": service.id, "number": version.number, **comment}
            case _, ["version", number, *rest]:
                return self._on_version(service, self._version(service, number), method, rest, sent)
        raise Refusal(404, "Not found")

    def _version(self, service: Service, number: str) -> Version:
        for version in service.versions:
            if str(version.number) == number:
                if not version.hidden_for:
                    return version
                version.hidden_for -= 1
        raise not_found(f"Couldn't find Version '{{ number => {number}, service => {service.id} }}'")

    def _on_version(self, service: Service, version: Version, method: str, path: list[str], sent: Json) -> Any:
        match method, path:
            case "GET", []:
                return version.show()
            case "PUT", []:
                version.comment = sent.get("comment", version.comment)
                return version.show()
            case "PUT", ["lock"]:
                version.locked = True
                return version.show()
            case "PUT", ["clone"]:
                return self._clone(service, version).show()
            case "GET", ["validate"]:
                problem = service.problem(version)
                return {"status": "error", "msg": problem} if problem else _OK
            case "PUT", ["activate"]:
                self._activate(service, version)
                return version.show() | {"msg": None if version.children["backend"] else "Warning: No default director"}
            case "PUT", ["deactivate"]:
                if not version.active and self.quirks.repeats_refused:
                    raise bad_request(f"Version '{version.number}' is not active")
                version.active = False
                return version.show()
        if method != "GET" and version.locked:
            raise Refusal(422, "Version locked", f"Version '{version.number}' for service '{service.id}' is locked")
        match method, path:
            case "GET" | "PUT", ["settings"]:
                if method == "PUT":
                    version.settings = SETTINGS.merge(version.settings, sent)
                return version.settings | version.address
            case "GET" | "POST" | "DELETE", ["http3"]:
                if method != "POST" and not version.http3:
                    raise not_found(f"Couldn't find Http3 '{{ service => {service.id} }}'")
                version.http3 = method != "DELETE"
                if not version.http3:
                    return _OK
                return version.address | version.times | {"feature_revision": 1}
            case _, ["logging", "s3", *rest]:
                return self._on_children(service, version, "logging/s3", method, rest, sent)
            case _, [kind, *rest] if kind in KINDS and "/" not in kind:
                return self._on_children(service, version, kind, method, rest, sent)
        raise Refusal(404, "Not found")

    def _clone(self, service: Service, source: Version) -> Version:
        clone = service.add_version()
        clone.comment, clone.settings, clone.http3 = source.comment, source.settings, source.http3
        clone.children = {kind: dict(children) for kind, children in source.children.items()}
        clone.times["created_at"] = source.times["created_at"]
        clone.hidden_for = self.quirks.clone_lag
        for name, snippet in source.children["snippet"].items():
            if snippet["dynamic"] and not self.quirks.clones_keep_snippet_ids:
                copy = snippet | {"id": new_id()}
                clone.children["snippet"][name] = copy
                service.dynamic_content[copy["id"]] = service.vcl(snippet)
        return clone

    def _activate(self, service: Service, version: Version) -> None:
        if version.active and self.quirks.repeats_refused:
            raise bad_request(f"Version '{version.number}' is already active")
        problem = service.problem(version)
        if problem and self.quirks.activation_validates:
            raise bad_request(problem)
        for domain in version.children["domain"]:
            self._claim(service, domain)
        for other in service.versions:
            other.active = other is version
        version.locked = True

    def _claim(self, service: Service, domain: str) -> None:
        for other in self.services.values():
            if other is service or other.deleted:
                continue
            claiming = (version for version in other.versions if version.active or self.quirks.drafts_claim_domains)
            if any(domain in version.children["domain"] for version in claiming):
                owner = f"service '{other.name}'" if other.customer_id == service.customer_id else "another customer"
                raise bad_request(f"Domain '{domain}' is already taken by {owner}")

    def _on_children(
        self, service: Service, version: Version, kind: str, method: str, path: list[str], sent: Json
    ) -> Any:
        children = version.children[kind]
        match method, path:
            case "GET", []:
                return version.show_all(kind)
            case "POST", []:
                return self._store(service, version, kind, None, sent)
            case _, [name] if name not in children:
                where = f"name => {name}, service => {service.id}, version => {version.number}"
                raise not_found(f"Couldn't find {KINDS[kind].label} '{{ deleted => 0000-00-00 00:00:00, {where} }}'")
            case "GET", [name]:
                return version.show_child(kind, children[name])
            case "PUT", [name]:
                return self._store(service, version, kind, children[name], sent)
            case "DELETE", [name]:
                del children[name]
                return _OK
        raise Refusal(404, "Not found")

    def _store(self, service: Service, version: Version, kind: str, current: Json | None, sent: Json) -> Json:
        children = version.children[kind]
        child = write(kind, current, sent)
        name = child["name"]
        if name in children and children[name] is not current:
            label = "logging_syslog" if kind == "logging/s3" else kind
            raise Refusal(self.quirks.duplicate_status, "Duplicate record", f"Duplicate {label}: '{name}'")
        if kind == "domain":
            if not self.classic_domains:
                raise bad_request("The classic domains APIs are deprecated")
            self._claim(service, name)
        if kind == "snippet":
            if current:
                child["id"], child["dynamic"] = current["id"], current["dynamic"]
            else:
                child["id"] = new_id()
            if child["dynamic"]:
                service.dynamic_content.setdefault(child["id"], child["content"])
                child["content"] = None
        if current:
            del children[current["name"]]
        children[name] = child
        return version.show_child(kind, child)

    def _versionless(self, token: Token, method: str, path: list[str], sent: Json) -> Any:
        own = {key: entry for key, entry in self.domains.items() if entry["customer_id"] == token.customer_id}
        if method != "GET" and sent.get("service_id"):
            self._service(token, method, sent["service_id"])
        match method, path:
            case "GET", []:
                found = [_show_domain(entry) for entry in own.values() if _passes_filters(entry, sent)]
                start, limit = int(sent.get("cursor") or 0), min(int(sent.get("limit", 20)), 100)
                more = {"next_cursor": str(start + limit)} if start + limit < len(found) else {}
                return {"data": found[start : start + limit], "meta": {"total": len(found), "limit": limit, **more}}
            case "POST", []:
                if not sent.get("fqdn"):
                    raise _domain_error(400, "Invalid value for fqdn", "fqdn can't be blank")
                if any(entry["fqdn"] == sent["fqdn"] for entry in self.domains.values()):
                    raise _domain_error(400, "Invalid value for fqdn", "fqdn has already been taken")
                entry = timestamps() | {name: sent.get(name) for name in ("fqdn", "service_id", "description")}
                entry |= {"id": new_id(), "customer_id": token.customer_id, "activated": False, "verified": False}
                self.domains[str(entry["id"])] = entry
                return _show_domain(entry)
            case "GET" | "PATCH", [key] if key in own:
                if method == "PATCH":
                    own[key].update({name: sent[name] for name in ("service_id", "description") if name in sent})
                return _show_domain(own[key])
            case "DELETE", [key] if key in own:
                del self.domains[key]
                return None
        raise _domain_error(404, "Not found", "The domain does not exist")


def _status_served(service: Service, version: Version) -> int:
    for snippet in version.children["snippet"].values():
        if snippet["type"] != "recv":
            continue
        status = forced_status(service.vcl(snippet))
        if status:
            return status
    return 200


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
