"""A simulated service and its versions."""

import copy
from dataclasses import dataclass, field

from pulumi_saga_fastly.testing._kinds import IMAGE_SETTINGS, KINDS, REFERENCES, SETTINGS
from pulumi_saga_fastly.testing._quirks import Quirks
from pulumi_saga_fastly.testing._replies import Json, new_id, timestamps
from pulumi_saga_fastly.testing._rules import NO_CERT_HOSTNAME, lacks_cert_hostname
from pulumi_saga_fastly.testing._vcl import compiles, forced_status

# The lists in a version's details, by kind. Logging and rate limiters have none.
_DETAILS = {kind: f"{kind.removesuffix('s')}s" for kind in KINDS if not kind.startswith(("logging/", "rate-"))}
_DETAILS["dictionary"] = "dictionaries"

# A snapshot has these kinds even when they are empty.
_ALWAYS_SHOWN = ("domain", "backend", "snippet", "condition", "header", "healthcheck", "logging/s3")


@dataclass
class Version:
    service_id: str
    number: int
    comment: str = ""
    locked: bool = False
    active: bool = False
    staged: bool = False
    http3: bool = False
    hidden_for: int = 0  # calls that will not find this fresh clone
    # A write replaces a child or the settings whole, so a clone can share them with its source.
    settings: Json = field(default_factory=SETTINGS.blank)
    image_settings: Json = field(default_factory=IMAGE_SETTINGS.blank)
    # By kind and name. Rate limiters go by id instead, as their names may repeat.
    children: dict[str, dict[str, Json]] = field(default_factory=lambda: {kind: {} for kind in KINDS})
    members: list[tuple[str, str]] = field(default_factory=list)  # a director and one of its backends
    times: Json = field(default_factory=timestamps)

    @property
    def address(self) -> Json:
        return {"service_id": self.service_id, "version": self.number}

    @property
    def environments(self) -> list[Json]:
        staging = {"name": "staging", "service_id": self.service_id, "active_version": self.number}
        return [staging] if self.staged else []

    def backends_of(self, director: str) -> list[str]:
        return [backend for owner, backend in self.members if owner == director]

    def bad_reference(self, child: Json) -> str | None:
        """What is wrong with the names of other objects in these fields."""
        for key, (kind, types) in REFERENCES.items():
            if name := child.get(key):
                target = self.children[kind].get(name)
                if target is None:
                    return f"refers to an unknown {kind} '{name}'"
                if types and target["type"] not in types.split():
                    return f"has the {target['type']} condition '{name}' as its {key}"
        return None

    def show(self) -> Json:
        return {
            "service_id": self.service_id,
            "number": self.number,
            "comment": self.comment,
            "active": self.active,
            "locked": self.locked,
            "environments": self.environments,
            **dict.fromkeys(("deployed", "staging", "testing"), False),
            **self.times,
        }

    def show_child(self, kind: str, child: Json) -> Json:
        if kind == "director":
            child = child | {"backends": self.backends_of(child["name"])}
        shown = KINDS[kind].show(child | self.address | self.times)
        if kind == "rate-limiters":
            del shown["deleted_at"]
        return shown

    def show_all(self, kind: str) -> list[Json]:
        return [self.show_child(kind, child) for child in self.children[kind].values()]

    def show_details(self) -> Json:
        lists = {label: self.show_all(kind) for kind, label in _DETAILS.items()}
        return self.show() | lists | {"wordpress": [], "settings": self.settings}


@dataclass
class Service:
    customer_id: str
    name: str
    comment: str
    type: str
    id: str = field(default_factory=new_id)
    versions: list[Version] = field(default_factory=list)
    dynamic_content: dict[str, str] = field(default_factory=dict)  # by snippet id
    # These three belong to no version.
    items: dict[str, dict[str, Json]] = field(default_factory=dict)  # by dictionary id and key
    entries: dict[str, dict[str, Json]] = field(default_factory=dict)  # by ACL id and entry id
    products: dict[str, Json] = field(default_factory=dict)  # the configuration of each that is on
    write_only: set[str] = field(default_factory=set)  # dictionary ids
    times: Json = field(default_factory=timestamps)

    @property
    def active(self) -> Version | None:
        return next((version for version in self.versions if version.active), None)

    @property
    def deleted(self) -> bool:
        return self.times["deleted_at"] is not None

    def add_version(self) -> Version:
        self.versions.append(Version(self.id, len(self.versions) + 1))
        return self.versions[-1]

    def clone(self, source: Version, quirks: Quirks) -> Version:
        clone = self.add_version()
        clone.comment, clone.settings, clone.http3 = source.comment, source.settings, source.http3
        clone.image_settings, clone.members = source.image_settings, list(source.members)
        clone.children = {kind: dict(children) for kind, children in source.children.items()}
        clone.times["created_at"] = source.times["created_at"]
        clone.hidden_for = quirks.clone_lag
        limiters = [limiter | {"id": new_id()} for limiter in source.children["rate-limiters"].values()]
        clone.children["rate-limiters"] = {limiter["id"]: limiter for limiter in limiters}
        for name, snippet in source.children["snippet"].items():
            if snippet["dynamic"] and not quirks.clones_keep_snippet_ids:
                renewed = snippet | {"id": new_id()}
                clone.children["snippet"][name] = renewed
                self.dynamic_content[renewed["id"]] = self.vcl(snippet)
        return clone

    def show(self) -> Json:
        return {
            "id": self.id,
            "name": self.name,
            "comment": self.comment,
            "type": self.type,
            "customer_id": self.customer_id,
            "versions": [version.show() for version in self.versions],
            "environments": [entry for version in self.versions for entry in version.environments],
            **self.times,
        }

    def vcl(self, snippet: Json) -> str:
        return self.dynamic_content[snippet["id"]] if snippet["dynamic"] else str(snippet["content"])

    def problem(self, version: Version) -> str | None:
        """Why a version does not validate."""
        for name, snippet in version.children["snippet"].items():
            if not compiles(self.vcl(snippet)):
                return f"Syntax error: Unexpected end of input\nat: (snippet '{name}' Line 1 Pos 1)"
        for name, vcl in version.children["vcl"].items():
            if not compiles(vcl["content"]):
                return f"Syntax error: Unexpected end of input\nat: ('{name}' Line 1 Pos 1)"
        for kind, children in version.children.items():
            for child in children.values():
                if fault := version.bad_reference(child):
                    return f"The {kind} '{child['name']}' {fault}"
        for director, backend in version.members:
            if backend not in version.children["backend"]:
                return f"The director '{director}' refers to an unknown backend '{backend}'"
        if any(map(lacks_cert_hostname, version.children["backend"].values())):
            return NO_CERT_HOSTNAME
        return None

    def status(self, version: Version) -> int:
        """The status that a version gives to a visitor."""
        for snippet in version.children["snippet"].values():
            if snippet["type"] == "recv" and (status := forced_status(self.vcl(snippet))):
                return status
        return 200

    def snapshot(self) -> Json:
        """What the service holds, with nothing that Fastly generates."""
        held: Json = {"comment": self.comment, "active": self.active and self._configuration(self.active)}
        for version in self.versions:
            if version.staged:
                held["staged"] = self._configuration(version)
        if self.products:
            held["products"] = self.products
        return copy.deepcopy(held)

    def _configuration(self, version: Version) -> Json:
        held: Json = {"comment": version.comment, "settings": version.settings, "http3": version.http3}
        if version.image_settings != IMAGE_SETTINGS.blank():
            held["image_optimizer_default_settings"] = version.image_settings
        held |= {kind: {} for kind in _ALWAYS_SHOWN}
        for kind, children in version.children.items():
            for child in sorted(children.values(), key=lambda child: child["name"]):
                key = child["name"]
                while key in held.setdefault(kind, {}):
                    key += " (duplicate)"
                held[kind][key] = self._contents(version, kind, child)
        return held

    def _contents(self, version: Version, kind: str, child: Json) -> Json:
        held = {name: value for name, value in child.items() if name != "id"}
        # Text that was cleared means the same as text that was never set.
        held |= {name: child[name] or None for name in KINDS[kind].nullable.split()}
        if kind == "snippet":
            held["content"] = self.vcl(child)
        elif kind == "director":
            held["backends"] = sorted(version.backends_of(child["name"]))
        elif kind == "dictionary":
            held["items"] = {key: item["item_value"] for key, item in self.items[child["id"]].items()}
        elif kind == "acl":
            names = ("ip", "subnet", "negated", "comment")
            entries = [{name: entry[name] for name in names} for entry in self.entries[child["id"]].values()]
            held["entries"] = sorted(entries, key=str)
        return held
