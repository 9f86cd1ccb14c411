"""The items of a dictionary and the entries of an ACL, which are live as soon as they are written."""

import hashlib
import ipaddress
import itertools
import json
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

from pulumi_saga import Context, Found, ProgramError, RefusedError, SagaError, Step, UncertainError
from pulumi_saga._causes import CHANGED_OUTSIDE
from pulumi_saga._errors import restating, with_cause
from pulumi_saga_fastly._api import Fastly
from pulumi_saga_fastly._fields import as_type
from pulumi_saga_fastly._rule_args import ServiceVclAclEntryArgs
from pulumi_saga_fastly._service import Json, write
from pulumi_saga_fastly._version import newest_version

BATCH = 1000  # the most operations that Fastly takes in one call
_PAGE = 100
_LONGEST_KEY, _LONGEST_VALUE = 256, 8000


@dataclass(frozen=True)
class Claim:
    """The keys that one step looks after."""

    service: str
    name: str
    keys: list[str]


class Entries(Step[Claim]):
    """Some keys of a dictionary or an ACL. A value of `None` is a key that is absent.

    Another set of keys is another step, and `find` always sees it. So the runner reads and journals what each key
    holds before the first write, which is what a rollback restores, after a kill too. The keys that are dropped are
    deleted with the old step, once the version that may still use them has been replaced.
    """

    identity = ("service", "name", "key_set")
    idempotent = True
    lag = 0
    service: str
    name: str
    entries: dict[str, Any]

    container: ClassVar[str]
    rows: ClassVar[str]

    @property
    def key_set(self) -> str:
        return hashlib.sha256(json.dumps(sorted(self.entries)).encode()).hexdigest()[:12]

    def key_of(self, row: Json) -> str:
        raise NotImplementedError

    def value_of(self, row: Json) -> Any:
        raise NotImplementedError

    def operation(self, key: str, value: Any, row: Json | None) -> Json:
        """What gives a key this value. `row` is what Fastly has for it."""
        raise NotImplementedError

    def find(self, ctx: Context) -> Found[Claim]:
        return Found(self._claim(), ours=True)

    def read(self, ctx: Context, result: Claim) -> tuple[Self, Claim]:
        if "renamed" in ctx.cache and not ctx.adopting:  # see `Overwrite`
            return self, result
        return replace(self, entries=self._values(self._rows(ctx))), result

    def do(self, ctx: Context) -> Claim:
        # The ledger is only as new as the last refresh, so what this run saw is the better value to go back to.
        first_seen, rows = (type(self), self.service, self.name, self.key_set), self._rows(ctx)
        if ctx.rolling_back:
            self._send(ctx, ctx.cache.get(first_seen, self.entries), rows)
            ctx.cache.pop(first_seen, None)
        elif self._path(ctx) is None:
            message = f"The {self.container} {self.name!r} was removed outside Pulumi. Run `pulumi refresh`."
            raise with_cause(CHANGED_OUTSIDE, RefusedError(message))
        else:
            ctx.cache.setdefault(first_seen, self._values(rows))
            self._send(ctx, self.entries, rows)
        return self._claim()

    def undo(self, ctx: Context, result: Claim) -> None:
        claims = [claim for claim in ctx.results(type(self)) if claim != result]
        kept = {
            key for claim in claims if (claim.service, claim.name) == (self.service, self.name) for key in claim.keys
        }
        self._send(ctx, {key: None for key in self.entries if key not in kept}, self._rows(ctx))

    def locate(self, ctx: Context, result: Claim) -> str:
        return f"fastly:service/{self.service}/{self.container}/{self.name}/{self.key_set}"

    def _claim(self) -> Claim:
        return Claim(self.service, self.name, sorted(self.entries))

    def _values(self, rows: dict[str, Json]) -> dict[str, Any]:
        return {key: self.value_of(rows[key]) if key in rows else None for key in self.entries}

    def _path(self, ctx: Context) -> tuple[str, ...] | None:
        """It is `None` once the container has left the service, or has been replaced by one that cannot be read."""
        held = newest_version(ctx, self.service).children(ctx, (self.container,)).get(self.name)
        if held is None or held.get("write_only"):
            return None
        return "service", self.service, self.container, held["id"], self.rows

    def _rows(self, ctx: Context) -> dict[str, Json]:
        return self._rows_at(ctx, self._path(ctx))

    def has_undeclared(self, ctx: Context, id: str) -> bool:
        """Whether the container of this id holds a key that the resource does not write."""
        claims = [
            claim for claim in ctx.results(type(self)) if (claim.service, claim.name) == (self.service, self.name)
        ]
        rows = self._rows_at(ctx, ("service", self.service, self.container, id, self.rows))
        return bool(rows.keys() - {key for claim in claims for key in claim.keys})

    def _rows_at(self, ctx: Context, path: tuple[str, ...] | None) -> dict[str, Json]:
        rows: dict[str, Json] = {}
        if path:
            for number in itertools.count(1):
                page = ctx.client(Fastly).get(*path, page=number, per_page=_PAGE)
                rows |= {self.key_of(row): row for row in page}
                if len(page) < _PAGE:
                    break
        return rows

    def _send(self, ctx: Context, wanted: dict[str, Any], rows: dict[str, Json]) -> None:
        path, held = self._path(ctx), self._values(rows)
        changed = [key for key, value in wanted.items() if value != held[key]] if path else []
        operations = [self.operation(key, wanted[key], rows.get(key)) for key in changed]
        for start in range(0, len(operations), BATCH):
            try:
                write(ctx, self.service, "PATCH", *path or (), fields={self.rows: operations[start : start + BATCH]})
            except SagaError as error:
                if start == 0:
                    raise
                # The runner would take a refusal to mean that nothing has changed, and so would restore nothing.
                raise restating(error, UncertainError(f"{error}, after {start} changes had been made")) from error


class DictionaryItems(Entries):
    container, rows = "dictionary", "items"

    @classmethod
    def of(cls, service: str, name: str, items: dict[str, str]) -> Self:
        """It checks them here, since `validate` would wait until the service has been made."""
        for key, value in items.items():
            is_too_long = isinstance(value, str) and len(value) > _LONGEST_VALUE  # a preview may not know it
            if is_too_long or not 0 < len(key) <= _LONGEST_KEY:
                raise ProgramError(
                    f"dictionary_items: the item {key[:40]!r} of {name} does not fit. A key has 1 to {_LONGEST_KEY} "
                    f"characters, and a value at most {_LONGEST_VALUE}."
                )
        return cls(service=service, name=name, entries=items)

    def key_of(self, row: Json) -> str:
        return str(row["item_key"])

    def value_of(self, row: Json) -> str:
        return str(row["item_value"] or "")

    def operation(self, key: str, value: str | None, row: Json | None) -> Json:
        if value is None:
            return {"op": "delete", "item_key": key}
        return {"op": "upsert", "item_key": key, "item_value": value}


class AclEntries(Entries):
    """A key is an address, with its prefix length if it has one."""

    container, rows = "acl", "entries"

    @classmethod
    def of(cls, service: str, name: str, blocks: list[ServiceVclAclEntryArgs]) -> Self:
        entries: dict[str, Any] = {}
        for block in blocks:
            try:
                key = _address(block.ip, block.subnet)
            except ValueError:
                raise ProgramError(
                    f"acl_entries: {name} has ip={block.ip!r} and subnet={block.subnet}, which is no address. "
                    "Give the address alone as ip, and the length of its prefix as subnet."
                ) from None
            if key in entries:
                raise ProgramError(f"acl_entries: {name} has {key} twice. Keep one.")
            entries[key] = {"comment": block.comment, "negated": block.negated}
        return cls(service=service, name=name, entries=entries)

    def key_of(self, row: Json) -> str:
        return _address(row["ip"], None if row.get("subnet") in (None, "") else int(row["subnet"]))

    def value_of(self, row: Json) -> Json:
        return {"comment": row.get("comment") or "", "negated": as_type(bool, row.get("negated"))}

    def operation(self, key: str, value: Json | None, row: Json | None) -> Json:
        if row and value is None:
            return {"op": "delete", "id": row["id"]}
        assert value is not None
        fields = {"comment": value["comment"], "negated": "1" if value["negated"] else "0"}
        if row:
            return {"op": "update", "id": row["id"], **fields}
        ip, _, subnet = key.partition("/")
        return {"op": "create", "ip": ip, **fields} | ({"subnet": int(subnet)} if subnet else {})


def _address(ip: str, subnet: int | None) -> str:
    """One spelling for each, so that an entry is recognised however it was written."""
    address = ipaddress.ip_address(ip.strip())
    if subnet is None or subnet == address.max_prefixlen:
        return str(address)
    if not 0 <= subnet < address.max_prefixlen:
        raise ValueError(subnet)
    return f"{address}/{subnet}"
