"""Route 53 records."""

import dataclasses
import hashlib
import re
from typing import Any, Self

from pulumi_saga import Context, Found, ProgramError, RefusedError, TransientError
from pulumi_saga._causes import ARGUMENT_NEEDED, CHANGED_OUTSIDE
from pulumi_saga._errors import quoting, with_cause
from pulumi_saga_aws._error_codes import call_ignoring, has_code
from pulumi_saga_aws._step import AwsObject, AwsStep

RecordSet = dict[str, Any]

_CNAME_CONFLICT = re.compile("conflicts with other records with the same DNS name|conflicting RRSet of type CNAME")


class Route53Record(AwsStep[AwsObject]):
    """A record set with simple routing: `values`, or an alias. The result's `id` is its name, with no final dot.

    A record cannot carry an ownership mark, so it counts as this resource's for as long as it holds what the step
    wrote. TXT values are quoted for you.

    A CNAME cannot share its name with another type, so a change of type to or from CNAME is an update, in one batch.
    """

    _service, _regional = "route53", False
    identity = ("connection", "_zone", "_name", "type")
    lag = 0  # ListResourceRecordSets "returns the most current version of the records", even those that are pending
    """Route 53 lists a change at once, even while it is pending."""

    zone_id: str
    """The hosted zone that holds the record."""
    name: str
    """The full domain name, such as `www.example.com`."""
    type: str
    """Such as `A`, `CNAME` or `TXT`."""
    values: list[str] = dataclasses.field(default_factory=list)
    """The record's data, unless it is an alias. TXT values are quoted and split for you."""
    ttl: int = 300
    """The seconds for which resolvers may cache `values`. An alias does not use it."""
    alias_name: str | None = None
    """The DNS name that an alias points to. Give it instead of `values`."""
    alias_zone_id: str | None = None
    """The hosted zone of the alias's target."""
    evaluate_target_health: bool = False
    """Whether an alias counts as healthy only while its target is."""

    @property
    def _zone(self) -> str:
        return self.zone_id.removeprefix("/hostedzone/")

    @property
    def _name(self) -> str:
        return plain_name(self.name)

    def validate(self) -> None:
        if not re.fullmatch(r"[!-~]+", self.name):
            raise ProgramError(f"The name {self.name!r} must be ASCII with no spaces. Use Punycode for other letters.")
        if not re.fullmatch("[A-Z]+", self.type):
            raise ProgramError(f"A record's type is written in capitals, like CNAME, not {self.type!r}.")
        only_values = self.values and not self.alias_name and not self.alias_zone_id
        only_alias = self.alias_name and self.alias_zone_id and not self.values
        if not (only_values or only_alias):
            raise ProgramError("Give either values, or both alias_name and alias_zone_id.")

    def do(self, ctx: Context) -> AwsObject:
        self._change(ctx, self._api(ctx), CREATE=self._record())
        return self._result(ctx)

    def update(self, ctx: Context, old: Self, made: AwsObject) -> AwsObject:
        api = self._api(ctx, made)
        live = self._live(api)
        if live is None and old.type != self.type:
            live = old._live(api)
        if live is None or _answers(live) not in (_answers(old._record()), _answers(self._record())):
            message = f"Someone else has changed or deleted {made.id}. Run `pulumi refresh`."
            raise with_cause(CHANGED_OUTSIDE, RefusedError(message))
        if self._as_step(live) != self:
            # The batch is atomic and the DELETE must match, so nothing written since the look is overwritten.
            self._change(ctx, api, DELETE=live, CREATE=self._record())
        return made

    def undo(self, ctx: Context, made: AwsObject) -> None:
        api = self._api(ctx, made)
        live = self._live(api)
        if live is None:
            return
        if _answers(live) != _answers(self._record()):
            ctx.log.warn(f"{made.id} no longer holds what this resource wrote, and is left alone.")
            return
        try:
            self._change(ctx, api, DELETE=live)
        except Exception as error:
            # One code stands for absent, different and forbidden, so look again to tell which.
            if has_code(error, "InvalidChangeBatch", "InvalidInput") and self._live(api) != live:
                raise quoting("", TransientError(f"{made.id} changed while it was being deleted.")) from error
            raise

    def find(self, ctx: Context) -> Found[AwsObject] | None:
        live = self._live(self._api(ctx))
        if live is None:
            return None
        return Found(self._result(ctx), ours=None if self._as_step(live) == self else False)

    def read(self, ctx: Context, made: AwsObject) -> tuple[Self, AwsObject] | None:
        api = self._api(ctx, made)
        live = self._live(api) or self._live_under_other_type(api, made)
        return (self._as_step(live), made) if live else None

    def wait(self, ctx: Context, made: AwsObject) -> None:
        change = ctx.cache.get(self._change_key())
        if change and self._api(ctx, made).get_change(Id=change)["ChangeInfo"]["Status"] != "INSYNC":
            raise quoting("", TransientError(f"{made.id} has not reached all of Route 53's servers yet."))

    def locate(self, ctx: Context, made: AwsObject) -> str:
        """Identifies it by its zone, name and type."""
        return self._locator(made, "ChangeResourceRecordSets", HostedZoneId=self._zone, Name=self._name, Type=self.type)

    def _restated(self, ctx: Context, old: Self) -> Self | None:
        before = self._with_fields_of(old)
        is_in_the_way = (before._zone, before._name) == (self._zone, self._name) and "CNAME" in (before.type, self.type)
        if is_in_the_way and before.type != self.type:
            return before  # with its old type, which `update` then changes
        return super()._restated(ctx, old)

    def _saga_respell(self, ctx: Context, old: Any, made: Any, /) -> tuple[Self, AwsObject] | None:
        respelled = super()._saga_respell(ctx, old, made)
        if respelled is None or respelled[0].type == self.type:
            return respelled
        # If the batch's outcome is unknown, `read` has to know our record under either type, and from a stranger's.
        before, result = respelled
        return before, dataclasses.replace(result, mark=f"{_digest(before._record())} {_digest(self._record())}")

    def _live_under_other_type(self, api: Any, made: AwsObject) -> RecordSet | None:
        for digest in (made.mark or "").split():
            other_type = digest.partition(":")[0]
            live = dataclasses.replace(self, type=other_type)._live(api) if other_type != self.type else None
            if live and _digest(live) == digest:
                return live
        return None

    def _result(self, ctx: Context) -> AwsObject:
        return AwsObject(id=self._name, **self._location(ctx))

    def _change_key(self) -> object:
        return Route53Record, self._zone, self._name, self.type

    def _change(self, ctx: Context, api: Any, **records: RecordSet) -> None:
        changes = [{"Action": action, "ResourceRecordSet": record} for action, record in records.items()]
        try:
            reply = api.change_resource_record_sets(HostedZoneId=self._zone, ChangeBatch={"Changes": changes})
        except Exception as error:
            if not has_code(error, "InvalidChangeBatch") or not _CNAME_CONFLICT.search(str(error)):
                raise
            message = (
                f"A CNAME cannot share the name {self._name} with another record. To change the type of a record, keep "
                f"the key of its step. Remove any other record of that name in an earlier `pulumi up`. {error}"
            )
            raise with_cause(ARGUMENT_NEEDED, RefusedError(message)) from error
        ctx.cache[self._change_key()] = reply["ChangeInfo"]["Id"]

    def _record(self) -> RecordSet:
        record = {"Name": f"{self._name}.", "Type": self.type}
        if self.alias_name:
            target = {"DNSName": self.alias_name, "HostedZoneId": self.alias_zone_id}
            return {**record, "AliasTarget": {**target, "EvaluateTargetHealth": self.evaluate_target_health}}
        values = map(quoted, self.values) if self.type in ("TXT", "SPF") else map(str.strip, self.values)
        return {**record, "TTL": self.ttl, "ResourceRecords": [{"Value": value} for value in dict.fromkeys(values)]}

    def _live(self, api: Any) -> RecordSet | None:
        start = {"StartRecordName": escaped_name(self._name), "StartRecordType": self.type, "MaxItems": "1"}
        reply = call_ignoring(("NoSuchHostedZone",), api.list_resource_record_sets, HostedZoneId=self._zone, **start)
        if not reply:
            return None
        for record in reply["ResourceRecordSets"]:  # the list starts at or after the name
            has_simple_routing = "SetIdentifier" not in record
            if plain_name(record["Name"]) == self._name and record["Type"] == self.type and has_simple_routing:
                return dict(record)
        return None

    def _as_step(self, live: RecordSet) -> Self:
        alias = live.get("AliasTarget", {})
        fields = {"evaluate_target_health": alias["EvaluateTargetHealth"]} if alias else {"ttl": live["TTL"]}
        fields["type"] = live["Type"]
        if _answers(live) != _answers(self._record()):
            fields["values"] = [record["Value"] for record in live.get("ResourceRecords", ())]
            fields |= {"alias_name": alias.get("DNSName"), "alias_zone_id": alias.get("HostedZoneId")}
        return dataclasses.replace(self, **fields)


def plain_name(name: str) -> str:
    return re.sub(r"\\([0-7]{3})", lambda match: chr(int(match[1], 8)), name).lower().removesuffix(".")


def escaped_name(name: str) -> str:
    return re.sub(r"[^a-z0-9_.*-]", lambda match: f"\\{ord(match[0]):03o}", name) + "."


def quoted(text: str) -> str:
    """As Route 53 wants text: in quoted strings of up to 255 bytes. What is already quoted stays as it is."""
    if re.fullmatch(r'"(?:[^"\\]|\\.)*"(?: ?"(?:[^"\\]|\\.)*")*', text):
        return text
    escaped = [_escaped_byte(byte) for byte in text.encode()]
    if not escaped:
        return '""'
    strings = ["".join(escaped[start : start + 255]) for start in range(0, len(escaped), 255)]
    return " ".join(f'"{string}"' for string in strings)


def _escaped_byte(byte: int) -> str:
    if byte in b'"\\':
        return f"\\{chr(byte)}"
    if 32 <= byte < 127:
        return chr(byte)
    return f"\\{byte:03o}"


def _digest(record: RecordSet) -> str:
    """Its type, and a hash of its answers."""
    return f"{record['Type']}:{hashlib.sha256(repr(_answers(record)).encode()).hexdigest()[:16]}"


def _answers(record: RecordSet) -> object:
    """What the record answers a query with, in a form that can be compared."""
    if alias := record.get("AliasTarget"):
        return plain_name(alias["DNSName"]), alias["HostedZoneId"]
    values = {one["Value"] for one in record.get("ResourceRecords", ())}
    return sorted(values if record["Type"] in ("TXT", "SPF", "CAA", "NAPTR") else set(map(plain_name, values)))
