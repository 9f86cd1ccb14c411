"""The simulated API: what each call does to an account, and what it answers."""

from dataclasses import dataclass
from typing import Any

from pulumi_saga_fastly.testing._domains import on_domains
from pulumi_saga_fastly.testing._draft import Draft
from pulumi_saga_fastly.testing._entries import on_acl, on_dictionary
from pulumi_saga_fastly.testing._products import on_product
from pulumi_saga_fastly.testing._quirks import Quirks
from pulumi_saga_fastly.testing._replies import OK, Json, Page, Refusal, bad_request, not_found, timestamp
from pulumi_saga_fastly.testing._service import Service, Version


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
        self.under_tls: set[str] = set()  # host names
        self.withheld_products: set[str] = set()
        self.watches: list[tuple[str, list[int]]] = []

    def handle(self, token: Token, method: str, path: list[str], sent: Json) -> Any:
        reply = self._route(token, method, path, sent)
        if method != "GET":
            for domain, statuses in self.watches:
                statuses.append(self.serve(domain)[0])
        return reply

    def _route(self, token: Token, method: str, path: list[str], sent: Json) -> Any:
        match method, path:
            case "GET", ["tokens", "self"]:
                return {"customer_id": token.customer_id, "services": list(token.services), "scope": "global"}
            case _, ["domain-management", "v1", "domains", *rest]:
                if method != "GET" and sent.get("service_id"):
                    self._service(token, method, sent["service_id"])
                return on_domains(self.domains, self.under_tls, token.customer_id, method, rest, sent)
            case _, ["enabled-products", "v1", product, "services", service_id, *rest]:
                service = self._service(token, method, service_id)
                return on_product(service, product, product not in self.withheld_products, method, rest, sent)
            case _, ["rate-limiters", limiter_id]:
                return self._on_rate_limiter(token, method, limiter_id, sent)
            case "POST", ["service"]:
                if token.services:
                    raise not_found("Cannot find 'service'")
                service = Service(token.customer_id, "", "", sent.get("type", "vcl"))
                self._describe(service, sent)
                service.add_version()
                self.services[service.id] = service
                return self._on_service(service, "GET", [], {})
            case "GET", ["service"]:
                page = Page(self.visible(token), sent, usual_size=20)
                page[:] = [
                    service.show() | {"paused": False, "version": (service.active or service.versions[-1]).number}
                    for service in page
                ]
                return page
            case "GET", ["service", "search"]:
                name = sent.get("name", "")
                fold = str.lower if self.quirks.search_ignores_case else str
                for service in self.visible(token):
                    if fold(service.name) == fold(name):
                        return service.show()
                detail = f"Cannot load service '{token.customer_id}'-'{name}'"
                raise Refusal(self.quirks.search_miss_status, "Record not found", detail)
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
                return service.status(version), f"{service.name}, version {version.number}"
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
                return OK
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
            case _, ["dictionary", dictionary_id, *rest]:
                return on_dictionary(service, dictionary_id, method, rest, sent)
            case _, ["acl", acl_id, *rest]:
                return on_acl(service, acl_id, method, rest, sent)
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
                return service.clone(version, self.quirks).show()
            case "GET", ["validate"]:
                problem = service.problem(version)
                return {"status": "error", "msg": problem} if problem else OK
            case "PUT", ["activate"]:
                self._activate(service, version)
                return version.show() | {"msg": None if version.children["backend"] else "Warning: No default director"}
            case "PUT", ["deactivate"]:
                if not version.active and self.quirks.repeats_refused:
                    raise bad_request(f"Version '{version.number}' is not active")
                version.active = False
                return version.show()
            case "PUT", ["activate", "staging"]:
                self._stage(service, version)
                return version.show() | {"msg": None}
            case "PUT", ["deactivate", "staging"]:
                if not version.staged and self.quirks.repeats_refused:
                    raise bad_request(f"Version '{version.number}' is not staged")
                version.staged = False
                return version.show()
        return self._draft(service, version).handle(method, path, sent)

    def _draft(self, service: Service, version: Version) -> Draft:
        return Draft(service, version, self.quirks, lambda domain: self._admit(service, domain))

    def _on_rate_limiter(self, token: Token, method: str, limiter_id: str, sent: Json) -> Any:
        for service in self.visible(token):
            for version in service.versions:
                if limiter_id in version.children["rate-limiters"]:
                    return self._draft(service, version).on_rate_limiter(method, limiter_id, sent)
        raise not_found("Cannot find vclmodule ''")

    def _stage(self, service: Service, version: Version) -> None:
        if version.staged and self.quirks.repeats_refused:
            raise bad_request(f"Version '{version.number}' is already staged")
        if version.locked and self.quirks.staging_needs_draft:
            raise bad_request(f"Version '{version.number}' is not a draft")
        self._require_valid(service, version)
        for other in service.versions:
            other.staged = other is version
        version.locked |= self.quirks.staging_locks

    def _require_valid(self, service: Service, version: Version) -> None:
        problem = service.problem(version)
        if problem and self.quirks.activation_validates:
            raise bad_request(problem)

    def _activate(self, service: Service, version: Version) -> None:
        if version.active and self.quirks.repeats_refused:
            raise bad_request(f"Version '{version.number}' is already active")
        self._require_valid(service, version)
        for domain in version.children["domain"]:
            self._claim(service, domain)
        for other in service.versions:
            other.active = other is version
        version.locked = True

    def _admit(self, service: Service, domain: str) -> None:
        if not self.classic_domains:
            raise bad_request("The classic domains APIs are deprecated")
        self._claim(service, domain)

    def _claim(self, service: Service, domain: str) -> None:
        for other in self.services.values():
            if other is service or other.deleted:
                continue
            claiming = (version for version in other.versions if version.active or self.quirks.drafts_claim_domains)
            if any(domain in version.children["domain"] for version in claiming):
                owner = f"service '{other.name}'" if other.customer_id == service.customer_id else "another customer"
                raise bad_request(f"Domain '{domain}' is already taken by {owner}")
