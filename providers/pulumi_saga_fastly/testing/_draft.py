"""The calls that read and write what is inside one version."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from pulumi_saga_fastly.testing._entries import dictionary_info
from pulumi_saga_fastly.testing._kinds import KINDS, REFERENCES, SETTINGS
from pulumi_saga_fastly.testing._products import on_image_settings
from pulumi_saga_fastly.testing._quirks import Quirks
from pulumi_saga_fastly.testing._replies import OK, Json, Refusal, bad_request, not_found
from pulumi_saga_fastly.testing._rules import NO_CERT_HOSTNAME, echo, lacks_cert_hostname, write
from pulumi_saga_fastly.testing._service import Service, Version


@dataclass(frozen=True)
class Draft:
    """A version as the target of calls. Once it is locked it can only be read."""

    service: Service
    version: Version
    quirks: Quirks
    admit_domain: Callable[[str], None]  # refuses a classic domain that the service may not have

    def handle(self, method: str, path: list[str], sent: Json) -> Any:
        version = self.version
        self._check_lock(method)
        match method, path:
            case "GET" | "PUT", ["settings"]:
                if method == "PUT":
                    version.settings = SETTINGS.merge(version.settings, sent)
                return version.settings | version.address
            case "GET" | "POST" | "DELETE", ["http3"]:
                if method != "POST" and not version.http3:
                    raise not_found(f"Couldn't find Http3 '{{ service => {self.service.id} }}'")
                version.http3 = method != "DELETE"
                return version.address | version.times | {"feature_revision": 1} if version.http3 else OK
            case "GET" | "PATCH", ["image_optimizer_default_settings"]:
                return on_image_settings(self.service, version, method, sent)
            case "GET", ["dictionary", dictionary_id, "info"]:
                return dictionary_info(self.service, dictionary_id)
            case "PUT", ["vcl", name, "main"]:
                return self._on_children("vcl", method, [name], {"main": True})
            case "GET" | "POST" | "DELETE", ["director", director, "backend", backend]:
                return self._on_member(method, director, backend)
            case _, ["rate-limiters", _]:
                pass  # one of these has an address of its own, outside the version
            case _, ["logging", provider, *rest] if f"logging/{provider}" in KINDS:
                return self._on_children(f"logging/{provider}", method, rest, sent)
            case _, [kind, *rest] if kind in KINDS and "/" not in kind:
                return self._on_children(kind, method, rest, sent)
        raise Refusal(404, "Not found")

    def on_rate_limiter(self, method: str, limiter_id: str, sent: Json) -> Any:
        self._check_lock(method)
        return self._on_children("rate-limiters", method, [limiter_id], sent)

    def _check_lock(self, method: str) -> None:
        if method != "GET" and self.version.locked:
            detail = f"Version '{self.version.number}' for service '{self.service.id}' is locked"
            raise Refusal(422, "Version locked", detail)

    def _missing(self, label: str, **keys: str) -> Refusal:
        keys |= {"deleted": "0000-00-00 00:00:00", "service": self.service.id, "version": str(self.version.number)}
        where = ", ".join(f"{key} => {value}" for key, value in sorted(keys.items()))
        return not_found(f"Couldn't find {label} '{{ {where} }}'")

    def _duplicate(self, kind: str, name: str) -> Refusal:
        label = "logging_syslog" if kind.startswith("logging/") else kind
        return Refusal(self.quirks.duplicate_status, "Duplicate record", f"Duplicate {label}: '{name}'")

    def _on_children(self, kind: str, method: str, path: list[str], sent: Json) -> Any:
        children = self.version.children[kind]
        match method, path:
            case "GET", []:
                return self.version.show_all(kind)
            case "POST", []:
                return self._store(kind, None, sent)
            case _, [key] if key not in children:
                raise self._missing(KINDS[kind].label, name=key)
            case "GET", [key]:
                return self.version.show_child(kind, children[key])
            case "PUT", [key]:
                before = children[key]
                return self._store(kind, before, sent) | echo(kind, before, sent)
            case "DELETE", [key]:
                self._delete(kind, key)
                return OK
        raise Refusal(404, "Not found")

    def _store(self, kind: str, current: Json | None, sent: Json) -> Json:
        children = self.version.children[kind]
        child = write(kind, current, sent)
        key = "id" if kind == "rate-limiters" else "name"
        if children.get(child[key], current) is not current:
            raise self._duplicate(kind, child["name"])
        if fault := self.version.bad_reference({name: child[name] for name in sent if name in child}):
            raise bad_request(f"The {kind} '{child['name']}' {fault}")

        if kind == "domain":
            self.admit_domain(child["name"])
        elif kind == "backend" and self.quirks.cert_hostname_checked_at_write and lacks_cert_hostname(child):
            raise bad_request(NO_CERT_HOSTNAME)
        elif kind == "snippet" and child["dynamic"]:
            self.service.dynamic_content.setdefault(child["id"], child["content"])
            child["content"] = None
        elif kind == "vcl" and child["main"]:
            children.update({name: other | {"main": False} for name, other in children.items()})
        elif kind == "acl":
            self.service.entries.setdefault(child["id"], {})
        elif kind == "dictionary":
            self.service.items.setdefault(child["id"], {})
            if child["write_only"]:
                self.service.write_only.add(child["id"])

        if current:
            del children[current[key]]
        children[child[key]] = child
        return self.version.show_child(kind, child)

    def _delete(self, kind: str, key: str) -> None:
        version = self.version
        if self.quirks.referenced_deletes_refused and self._is_referenced(kind, key):
            raise bad_request(f"The {kind} '{key}' is in use")
        del version.children[kind][key]
        if kind == "director":
            version.members = [(director, backend) for director, backend in version.members if director != key]
        elif kind == "backend":
            version.members = [(director, backend) for director, backend in version.members if backend != key]

    def _is_referenced(self, kind: str, name: str) -> bool:
        if kind == "backend":
            return any(backend == name for _, backend in self.version.members)
        fields = [field for field, (target, _) in REFERENCES.items() if target == kind]
        others = [child for children in self.version.children.values() for child in children.values()]
        return any(other.get(field) == name for other in others for field in fields)

    def _on_member(self, method: str, director: str, backend: str) -> Json:
        # Fastly takes the pair even when neither exists.
        version, pair = self.version, (director, backend)
        if method == "POST":
            if pair in version.members:
                raise self._duplicate("director_backend", backend)
            version.members.append(pair)
        elif pair not in version.members:
            raise self._missing("DirectorBackend", backend=backend, director=director)
        elif method == "DELETE":
            version.members.remove(pair)
            return OK
        return {"director_name": director, "backend_name": backend} | version.address | version.times
