"""Any boto3 operation as a step."""

import dataclasses
import hashlib
import json
import re
from typing import Any, Self

from pulumi_saga import Context, Found, ProgramError, RefusedError, Secret, TransientError, UncertainError, mark_secret
from pulumi_saga_aws import _operations as operations
from pulumi_saga_aws._operations import Call, Lookup, references, search
from pulumi_saga_aws._step import AwsObject, AwsStep, error_codes

_NOT_FOUND = re.compile(r"NotFound|NoSuch|NonExistent|DoesNotExist|^404$")


@dataclasses.dataclass(frozen=True, kw_only=True)
class CallResult(AwsObject):
    """The result of `AwsCall`."""

    data: dict[str, Any] = dataclasses.field(default_factory=dict)
    """What `outputs` selected."""
    secret_data: Secret[dict[str, Any]] = dataclasses.field(default_factory=dict, repr=False)
    """What `secret_outputs` selected."""
    existed: bool = False
    """The create met one of the `exists_codes`, so the object is not ours to delete."""
    creation: str = ""
    """The operation that made it."""
    removal: str | None = None
    """A digest of the call that deletes it. With `creation`, it shows when two records stand for one object."""


class AwsCall(AwsStep[CallResult]):
    """An object made, changed and removed by any boto3 operations. `AwsCustomResource` is one of these as a resource.

    With no `on_delete` it cannot be rolled back, so name it after `saga.commit()`.
    """

    identity = ("connection", "_object")

    on_create: Call | None = None
    """By default, `on_update`."""
    on_update: Call | None = None
    """Must be safe to repeat. Rollback sends the previous one."""
    on_delete: Call | None = None
    lookup: Lookup | None = None
    waiter: Call | None = None
    """Its `action` is the name of a boto3 waiter."""
    name: str | None = None
    """What the parameters call the object, and its id if there is no `id_path`. Another name is another object."""
    id_path: str | None = None
    """JMESPath to the id in the create's reply."""
    outputs: dict[str, str] = dataclasses.field(default_factory=dict)
    """JMESPath into the replies, by name."""
    secret_outputs: dict[str, str] = dataclasses.field(default_factory=dict)
    repeatable: bool = False
    """`on_create` is safe to resend, and serves as `on_update`."""
    not_found_codes: list[str] | None = None
    """Errors of the lookup and the delete that mean "gone". By default, codes like NotFound and NoSuchEntity."""
    exists_codes: list[str] = dataclasses.field(default_factory=list)
    """Errors of the create that count as success. The object is then left alone on delete."""
    retry_codes: list[str] = dataclasses.field(default_factory=list)
    """Errors that mean "nothing happened, try again", such as a new role that cannot be assumed yet."""
    region: str | None = None

    @property
    def iam_actions(self) -> list[str]:
        """The actions named after its operations. A few need other permissions, such as iam:PassRole."""
        models = [model for _, _, model in self._calls()]
        return sorted({f"{model.service_model.signing_name}:{model.name}" for model in models})

    @property
    def _regional(self) -> bool:
        return not self.region

    @property
    def _create(self) -> Call:
        if (call := self.on_create or self.on_update) is None:
            raise ProgramError("Give on_create, on_update or both.")
        return call

    @property
    def _update(self) -> Call | None:
        return self.on_update or (self.on_create if self.repeatable else None)

    @property
    def _operation(self) -> str:
        service, action = operations.service_name(self._create), operations.operation(self._create).name
        return f"{service}:{action}{f' in {self.region}' if self.region else ''}"

    @property
    def _object(self) -> str:
        # Not the action, for a named one: making the same object another way must not delete it.
        if self.name:
            return f"{operations.service_name(self._create)} {self.name}{f' in {self.region}' if self.region else ''}"
        if self._update:
            return self._operation
        # Nothing can change it in place, so other parameters make another object.
        return f"{self._operation} {_digest(self._create.parameters)}"

    def supports(self, member: str) -> bool:
        match member:
            case "undo":
                return self.on_delete is not None
            case "read":
                return self.lookup is not None
            case "find":
                return self.lookup is not None and not self._needs_reply(self.lookup.call)
            case "wait":
                return self.waiter is not None
            case "idempotent" if self.repeatable or self.on_create is None:
                return True
            case "idempotent":  # a token is remembered only for a while, so a lookup is the better evidence
                return not self.supports("find") and operations.token_member(self._create) is not None
        return super().supports(member)

    def validate(self) -> None:
        known = {"mark", *["id"] * bool(self.name or self.id_path)}
        known |= {f"output.{name}" for name in (*self.outputs, *self.secret_outputs)}
        create = self._create
        for field, call, model in self._calls():
            try:
                operations.check_parameters(call, model)
            except ProgramError as error:
                raise ProgramError(f"{field}: {error}") from None
            if unknown := sorted({*references(call.parameters)} - known):
                raise ProgramError(f"{field} refers to the {unknown[0]}. Define it with name, id_path or outputs.")
        if self._needs_reply(create):
            raise ProgramError("The create refers to its own reply. Only Call.MARK, and Call.ID for a name, are known.")
        if self.on_delete and not self.name and not (self.id_path and self._needs_reply(self.on_delete)):
            raise ProgramError(
                "on_delete needs to know which object is ours. Give name, if the parameters name the object. If AWS "
                "names it, give id_path and use Call.ID in on_delete."
            )
        if self.exists_codes and (self.id_path or self._update or self.lookup):
            raise ProgramError("exists_codes cannot go with id_path, a lookup or an update. Use a lookup and adopt.")
        if both := self.outputs.keys() & self.secret_outputs.keys():
            raise ProgramError(f"{both.pop()} is in both outputs and secret_outputs.")
        self._check_paths()
        if self.lookup:
            for name in self.lookup.drift:
                given = (self._update or create).parameters
                if name not in given or any(references(given[name])):
                    raise ProgramError(f"lookup.drift names {name}, which is not a plain parameter of the update.")

    def classify(self, error: BaseException) -> TransientError | UncertainError | RefusedError | None:
        return TransientError() if error_codes(error) & {*self.retry_codes} else super().classify(error)

    def do(self, ctx: Context) -> CallResult:
        made = self._blank(ctx)
        try:
            reply = self._send(ctx, self._create, made)
        except Exception as error:
            if error_codes(error) & {*self.exists_codes}:
                return dataclasses.replace(self._with(made, {}), existed=True)
            raise
        return self._with(self._identified(made, reply), reply)

    def update(self, ctx: Context, old: Self, made: CallResult) -> CallResult:
        self._aws(ctx, made)
        old_paths = old.outputs | old.secret_outputs
        stale = {name for name, path in (self.outputs | self.secret_outputs).items() if old_paths.get(name) != path}
        changed = not _same(self._update or self._create, old._update or old._create)
        changed |= not _same(self._create, old._create)
        update = self._update if (changed or stale) and not made.existed else None
        if changed and not update:
            problem = f"The parameters of {made.id} differ, and nothing says how to apply that."
            if ctx.rolling_back:
                ctx.log.warn(f"{problem} It keeps the new ones.")
            elif not _same(self._create, old._create):
                raise RefusedError(
                    f"{problem} Give on_update, set repeatable if on_create overwrites, or give it another name."
                )
        if self.lookup and self.lookup.mark_path:
            if not (old.lookup and old.lookup.mark_path == self.lookup.mark_path):
                # The object was made before this path was given, so whatever is there now is what it is known by.
                made = self._as_marked(made, live) if (live := self._see(ctx, made)) else made
            elif update:
                live = self._see(ctx, made)
                self._require(made, live and self._as_marked(made, live))
        replies: list[Any] = []
        self._in_turn(
            (lambda: replies.append(self._send(ctx, update, made))) if update else None,
            (lambda: replies.append(self._see(ctx, made))) if stale and self.lookup else None,
        )
        self._warn_if_left_behind(ctx, old, made)
        updated = self._with(made, None, forget=stale)
        for reply in replies:
            updated = self._with(updated, reply)
        if missing := sorted(name for name in stale if (updated.data | updated.secret_data)[name] is None):
            ctx.log.warn(f"No reply has a value for {', '.join(missing)}. The create's is not kept: add a lookup.")
        return updated

    def undo(self, ctx: Context, made: CallResult) -> None:
        assert self.on_delete
        if made.existed or self._is_made_again(ctx, made):
            return
        live = self._see(ctx, made) if self.lookup and self.lookup.mark_path else None
        if live and self._is_replaced(ctx, made, self._as_marked(made, live)):
            return
        self._unless_gone(ctx, self.on_delete, made)

    def find(self, ctx: Context) -> Found[CallResult] | None:
        assert self.lookup
        made = self._blank(ctx)
        if (live := self._see(ctx, made)) is None:
            return None
        made = self._with(self._as_marked(self._identified(made, live), live), live)
        ours = made.mark == ctx.idempotency_key if self.lookup.mark_path else None
        return Found(made, ours=ours, lost=None in made.secret_data.values())

    def read(self, ctx: Context, made: CallResult) -> tuple[Self, CallResult] | None:
        assert self.lookup
        if (live := self._see(ctx, made)) is None or self._is_replaced(ctx, made, self._as_marked(made, live)):
            return None
        drift = {name: search(path, live) for name, path in self.lookup.drift.items()}

        def drifted(call: Call | None) -> Call | None:
            if call is None:
                return None
            changes = {name: value for name, value in drift.items() if name in call.parameters}
            return dataclasses.replace(call, parameters=call.parameters | changes)

        # With no name and no update, the parameters are the identity, and must not move.
        on_create = drifted(self.on_create) if self.name or self._update else self.on_create
        return dataclasses.replace(self, on_create=on_create, on_update=drifted(self.on_update)), self._with(made, live)

    def wait(self, ctx: Context, made: CallResult) -> None:
        from botocore.exceptions import ClientError, WaiterError

        assert self.waiter
        name, model = operations.waiter(self.waiter)
        waiter = self._client(ctx, self.waiter, made).get_waiter(name)
        try:
            # One look at a time: the runner does the waiting, and keeps to the deadline.
            waiter.wait(**self._parameters(self.waiter, made), WaiterConfig={"MaxAttempts": 1})
        except WaiterError as error:
            if "Max attempts exceeded" in str(error):
                raise TransientError(f"{made.id or self._operation} is not ready: waiting for {name}.") from error
            if "Error" in (error.last_response or {}):
                raise ClientError(error.last_response, model.name) from error
            raise RefusedError(str(error)) from error

    def _check_paths(self) -> None:
        replies = [operations.operation(call).output_shape for call in (self._create, self.on_update) if call]
        if self.id_path:
            operations.check_path(self.id_path, replies[0])
        if lookup := self.lookup:
            replies.append(operations.check_path(lookup.select, operations.operation(lookup.call).output_shape))
            for path in filter(None, (lookup.mark_path, *lookup.drift.values())):
                operations.check_path(path, replies[-1])
        for path in (*self.outputs.values(), *self.secret_outputs.values()):
            operations.check_path(path, *replies)

    def _warn_if_left_behind(self, ctx: Context, old: Self, made: CallResult) -> None:
        """No refusal, since some deletes must repeat what the update sent, as for a DNS record's value."""
        if not (old.on_delete and self.on_delete):
            return
        before, now = (operations.filled(c.parameters, _referents(made).get) for c in (old.on_delete, self.on_delete))
        # Flags and numbers, such as a recovery window, name nothing.
        if any(value != now.get(key) and not isinstance(value, int | float) for key, value in before.items()):
            ctx.log.warn(
                f"on_delete no longer names what it did. If that was another object, it is left behind: remove it with "
                f"{old.on_delete.action} {before}. To have the old object deleted, change `name` too."
            )

    def _calls(self) -> list[tuple[str, Call, Any]]:
        calls = {name: getattr(self, name) for name in ("on_create", "on_update", "on_delete")}
        calls["lookup"] = self.lookup and self.lookup.call
        found = [(field, call, operations.operation(call)) for field, call in calls.items() if call]
        return [*found, ("waiter", self.waiter, operations.waiter(self.waiter)[1])] if self.waiter else found

    def _needs_reply(self, call: Call) -> bool:
        return bool({*references(call.parameters)} - ({"mark"} if self.id_path else {"mark", "id"}))

    def _blank(self, ctx: Context) -> CallResult:
        self._aws(ctx)
        return CallResult(id=self.name or "", mark=ctx.idempotency_key, creation=self._operation, **self._place(ctx))

    def _identified(self, made: CallResult, reply: Any) -> CallResult:
        if not self.id_path:
            return made
        if not isinstance(id := search(self.id_path, reply), str | int) or id == "":
            raise ProgramError(f"id_path {self.id_path!r} finds no id in the reply, which has {', '.join(reply)}.")
        return dataclasses.replace(made, id=str(id))

    def _with(self, made: CallResult, reply: Any, forget: set[str] | None = None) -> CallResult:
        """What a reply lacks, such as a secret that was shown once, keeps its value."""
        kept = {name: value for name, value in (made.data | made.secret_data).items() if name not in (forget or ())}

        def select(paths: dict[str, str]) -> dict[str, Any]:
            values = {name: search(path, reply) if reply else None for name, path in paths.items()}
            return {name: kept.get(name) if value is None else value for name, value in values.items()}

        made = dataclasses.replace(
            made, secret_data=mark_secret(select(self.secret_outputs)), data=select(self.outputs)
        )
        if self.on_delete is None:
            return dataclasses.replace(made, removal=None)
        parameters = operations.filled(self.on_delete.parameters, _referents(made).get)
        removal = _digest([operations.operation(self.on_delete).name, self.region, parameters])
        return dataclasses.replace(made, removal=removal)

    def _is_made_again(self, ctx: Context, made: CallResult) -> bool:
        """A create may overwrite or hand back the object that exists. The record that goes must not take it along."""
        return any(
            other.removal == made.removal or (self.id_path and (other.id, other.creation) == (made.id, made.creation))
            for other in ctx.results(type(self))
            if other.mark != made.mark and (other.account, other.region) == (made.account, made.region)
        )

    def _as_marked(self, made: CallResult, live: Any) -> CallResult:
        path = self.lookup and self.lookup.mark_path
        return dataclasses.replace(made, mark=search(path, live)) if path else made

    def _see(self, ctx: Context, made: CallResult) -> Any:
        assert self.lookup
        reply = self._unless_gone(ctx, self.lookup.call, made, all_pages=True)
        if reply is None or self.lookup.select == "@":
            return reply
        return search(self.lookup.select, reply) or None

    def _unless_gone(self, ctx: Context, call: Call, made: CallResult, *, all_pages: bool = False) -> Any:
        client = self._client(ctx, call, made)
        try:
            return operations.send(client, call, self._parameters(call, made), all_pages=all_pages)
        except Exception as error:
            codes, listed = error_codes(error), self.not_found_codes
            if any(map(_NOT_FOUND.search, codes)) if listed is None else codes & {*listed}:
                return None
            raise

    def _send(self, ctx: Context, call: Call, made: CallResult) -> Any:
        parameters = self._parameters(call, made)
        if token := operations.token_member(call):
            parameters[token] = ctx.idempotency_key
        return operations.send(self._client(ctx, call, made), call, parameters)

    def _client(self, ctx: Context, call: Call, made: CallResult) -> Any:
        return self._aws(ctx, made).service(operations.service_name(call), self.region)

    def _parameters(self, call: Call, made: CallResult) -> dict[str, Any]:
        values = _referents(made)

        def resolve(reference: str) -> object:
            if values.get(reference) is None:
                raise RefusedError(f"{call.action} refers to the {reference}, for which no reply had a value.")
            return values[reference]

        parameters: dict[str, Any] = operations.filled(call.parameters, resolve)
        return parameters


def _same(a: Call | None, b: Call | None) -> bool:
    if a is None or b is None:
        return a is b
    return operations.operation(a) is operations.operation(b) and a.parameters == b.parameters


def _referents(made: CallResult) -> dict[str, Any]:
    outputs = {f"output.{name}": value for name, value in (made.data | made.secret_data).items()}
    return {"id": made.id, "mark": made.mark, **outputs}


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=repr).encode()).hexdigest()[:16]
