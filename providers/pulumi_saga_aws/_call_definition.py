"""The fields of an `AwsCall`: what they mean, and which of them cannot go together. Nothing here calls AWS."""

import dataclasses
from typing import Any

from pulumi_saga import ProgramError
from pulumi_saga._model.members import member_field
from pulumi_saga_aws import _models
from pulumi_saga_aws._call_result import CallResult, digest
from pulumi_saga_aws._model_checks import check_parameters, check_path
from pulumi_saga_aws._operations import Call, Lookup, references
from pulumi_saga_aws._step import AwsStep


class CallDefinition(AwsStep[CallResult]):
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
    holds_data: bool = member_field(True)
    """Whether deleting the object loses something. A plan then warns of that, and `protect` refuses it."""

    @property
    def iam_actions(self) -> list[str]:
        """The actions named after its operations. A few need other permissions, such as iam:PassRole."""
        models = [model for _, _, model in self._calls()]
        return sorted({f"{model.service_model.signing_name}:{model.name}" for model in models})

    @property
    def _regional(self) -> bool:
        return not self.region

    @property
    def _create_call(self) -> Call:
        call = self.on_create or self.on_update
        if call is None:
            raise ProgramError("Give on_create, on_update or both.")
        return call

    @property
    def _update_call(self) -> Call | None:
        if self.on_update:
            return self.on_update
        return self.on_create if self.repeatable else None

    @property
    def _mark_path(self) -> str | None:
        return self.lookup.mark_path if self.lookup else None

    @property
    def _output_paths(self) -> dict[str, str]:
        return self.outputs | self.secret_outputs

    @property
    def _create_label(self) -> str:
        create = self._create_call
        return self._with_region(f"{_models.service_name(create)}:{_models.operation(create).name}")

    @property
    def _object(self) -> str:
        # Not the action, for a named one: making the same object another way must not delete it.
        if self.name:
            return self._with_region(f"{_models.service_name(self._create_call)} {self.name}")
        if self._update_call:
            return self._create_label
        # Nothing can change it in place, so other parameters make another object.
        return f"{self._create_label} {digest(self._create_call.parameters)}"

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
                return not self.supports("find") and _models.token_parameter(self._create_call) is not None
        return super().supports(member)

    def validate(self) -> None:
        create = self._create_call
        self._check_calls()
        if self._needs_reply(create):
            raise ProgramError("The create refers to its own reply. Only Call.MARK, and Call.ID for a name, are known.")
        if self.on_delete:
            deletes_by_id = self.id_path and self._needs_reply(self.on_delete)
            if not (self.name or deletes_by_id):
                raise ProgramError(
                    "on_delete needs to know which object is ours. Give name, if the parameters name the object. If "
                    "AWS names it, give id_path and use Call.ID in on_delete."
                )
        if self.exists_codes and (self.id_path or self._update_call or self.lookup):
            raise ProgramError("exists_codes cannot go with id_path, a lookup or an update. Use a lookup and adopt.")
        if both := self.outputs.keys() & self.secret_outputs.keys():
            raise ProgramError(f"{both.pop()} is in both outputs and secret_outputs.")
        self._check_paths()
        self._check_drift()

    def _check_calls(self) -> None:
        defined = {"mark"}
        if self.name or self.id_path:
            defined.add("id")
        for name in (*self.outputs, *self.secret_outputs):
            defined.add(f"output.{name}")
        for field, call, model in self._calls():
            try:
                check_parameters(call, model)
            except ProgramError as error:
                raise ProgramError(f"{field}: {error}") from None
            if undefined := set(references(call.parameters)) - defined:
                raise ProgramError(f"{field} refers to the {min(undefined)}. Define it with name, id_path or outputs.")

    def _check_paths(self) -> None:
        create_reply = _models.operation(self._create_call).output_shape
        replies = [create_reply]
        if self.on_update:
            replies.append(_models.operation(self.on_update).output_shape)
        if self.id_path:
            check_path(self.id_path, create_reply)
        if self.lookup:
            selection = check_path(self.lookup.select, _models.operation(self.lookup.call).output_shape)
            replies.append(selection)
            for path in (self.lookup.mark_path, *self.lookup.drift.values()):
                if path:
                    check_path(path, selection)
        for path in (*self.outputs.values(), *self.secret_outputs.values()):
            check_path(path, *replies)

    def _check_drift(self) -> None:
        if not self.lookup:
            return
        parameters = (self._update_call or self._create_call).parameters
        for name in self.lookup.drift:
            if name not in parameters or any(references(parameters[name])):
                raise ProgramError(f"lookup.drift names {name}, which is not a plain parameter of the update.")

    def _calls(self) -> list[tuple[str, Call, Any]]:
        """Each call that was given, with the name of its field and the model of its operation."""
        calls = {"on_create": self.on_create, "on_update": self.on_update, "on_delete": self.on_delete}
        if self.lookup:
            calls["lookup"] = self.lookup.call
        found = [(field, call, _models.operation(call)) for field, call in calls.items() if call]
        if self.waiter:
            _, polled = _models.waiter(self.waiter)
            found.append(("waiter", self.waiter, polled))
        return found

    def _needs_reply(self, call: Call) -> bool:
        """Whether it refers to something that only the create's reply can give."""
        known_beforehand = {"mark"} if self.id_path else {"mark", "id"}
        return not known_beforehand.issuperset(references(call.parameters))

    def _with_region(self, label: str) -> str:
        return f"{label} in {self.region}" if self.region else label
