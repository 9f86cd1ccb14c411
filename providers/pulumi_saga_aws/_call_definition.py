"""The fields of an `AwsCall`: what they mean, and which of them cannot go together. Nothing here calls AWS."""

import contextlib
import dataclasses
from datetime import timedelta
from typing import Any

from pulumi_saga import ProgramError
from pulumi_saga._model.members import has_attribute, member_field, member_fields
from pulumi_saga_aws import _models
from pulumi_saga_aws._call_failures import can_report_failure
from pulumi_saga_aws._call_permissions import iam_actions_of
from pulumi_saga_aws._call_result import CallResult, digest
from pulumi_saga_aws._model_checks import check_condition, check_parameters, check_path
from pulumi_saga_aws._operations import Call, Lookup, references
from pulumi_saga_aws._step import AwsStep

# Seconds for which a write may stay unseen. EC2's is from its guide, "Eventual consistency". The others name no
# figure, so these are what terraform-provider-aws allows. State holds the lag, so a change here shows as a diff.
_LAGS = {"ec2": 300, "iam": 120, "kms": 120, "secretsmanager": 120}
_USUAL_LAG = 60

_WAITERS = ("waiter", "delete_waiter")


class CallDefinition(AwsStep[CallResult]):
    identity = ("connection", "_object")

    on_create: Call | None = None
    """By default, `on_update`."""
    on_update: Call | None = None
    """Must be safe to repeat. Rollback sends the previous one."""
    on_delete: Call | None = None
    """The call that deletes the object. Without it, nothing is deleted or rolled back."""
    lookup: Lookup | None = None
    """Reads the object. Without it, the step cannot tell someone else's object from its own."""
    waiter: Call | None = None
    """Polled after a create or an update. Its `action` is a boto3 waiter or, with `until`, any operation."""
    delete_waiter: Call | None = None
    """The same, after a delete."""
    name: str | None = None
    """What the parameters call the object, and its id if there is no `id_path`. Another name is another object."""
    id_path: str | None = None
    """JMESPath to the id in the create's reply."""
    outputs: dict[str, str] = dataclasses.field(default_factory=dict)
    """JMESPath into the replies, by name."""
    secret_outputs: dict[str, str] = dataclasses.field(default_factory=dict)
    """Like `outputs`, for values that are secret. They go to the result's `secret_data`."""
    repeatable: bool = False
    """`on_create` is safe to resend, and serves as `on_update`."""
    restore_on_delete: bool = False
    """`on_update` changes a setting of someone else's object. A delete puts back what `lookup.drift` first read."""
    not_found_codes: list[str] | None = None
    """Errors of the lookup and the delete that mean "gone". By default, codes like NotFound and NoSuchEntity."""
    exists_codes: list[str] = dataclasses.field(default_factory=list)
    """Errors of the create that count as success. The object is then left alone on delete."""
    retry_codes: list[str] = dataclasses.field(default_factory=list)
    """Errors that mean "nothing happened, try again", such as a new role that cannot be assumed yet."""
    region: str | None = None
    """By default, the connection's. Another region means another object."""
    holds_data: bool = member_field(True)
    """Whether deleting the object loses something. A plan then warns of that, and `protect` refuses it."""
    lag: float | None = member_field(None)
    """Seconds for which a write may stay unseen. By default, what the service needs."""

    def __post_init__(self) -> None:
        if "lag" in member_fields(type(self)) and self.lag is None:
            # A float, as state gives it back. An older record gets it here too, and 60 against 60.0 is a diff.
            object.__setattr__(self, "lag", float(self._default_lag()))

    def _default_lag(self) -> int:
        call = self.on_update if self.on_create is None else self.on_create
        if call is None:
            return 0  # nothing is written before the delete
        if isinstance(call, Call) and isinstance(call.service, str):  # a preview may not know them
            with contextlib.suppress(ProgramError):  # `validate` says what is wrong
                return _LAGS.get(_models.service_name(call), _USUAL_LAG)
        return _USUAL_LAG

    @property
    def iam_actions(self) -> list[str]:
        """The actions that allow its operations. Some parameters need others too, such as iam:PassRole."""
        return sorted({action for _, _, model in self._calls() for action in iam_actions_of(model)})

    @property
    def _regional(self) -> bool:
        return not self.region

    @property
    def _lag_seconds(self) -> float:
        # A subclass may set it as any step does, or have a field of its own with this name.
        lag: object = self.lag if has_attribute(type(self), "lag") else None
        if isinstance(lag, timedelta):
            return lag.total_seconds()
        return lag if isinstance(lag, int | float) else 0

    @property
    def _only_deletes(self) -> bool:
        return self.on_create is None and self.on_update is None

    @property
    def _create_call(self) -> Call:
        """With `on_delete` alone nothing is sent, and that call only says which service it is."""
        call = self.on_create or self.on_update or self.on_delete
        if call is None:
            raise ProgramError("Give on_create, on_update or on_delete.")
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
    def _setting(self) -> dict[str, Any]:
        """With `restore_on_delete`: what is read, which says which setting it is."""
        assert self.lookup
        call, select, drift = self.lookup.call, self.lookup.select, self.lookup.drift
        action = f"{_models.service_name(call)}:{_models.operation(call).name}"
        return {"action": action, "parameters": call.parameters, "select": select, "drift": drift}

    @property
    def _object(self) -> str:
        if self.restore_on_delete:
            written_by = _models.operation(self._create_call).name
            return self._with_region(f"setting {self.name} {digest([written_by, self._setting])}")
        # Not the action, for a named one: making the same object another way must not delete it.
        if self.name:
            return self._with_region(f"{_models.service_name(self._create_call)} {self.name}")
        if self._only_deletes:
            return self._with_region("on_delete")  # not the action: correcting it must not send the wrong one
        if self._update_call:
            return self._create_label
        # Nothing can change it in place, so other parameters make another object.
        return f"{self._create_label} {digest(self._create_call.parameters)}"

    def supports(self, member: str) -> bool:
        match member:
            case "undo":
                return self.on_delete is not None or self.restore_on_delete
            case "read":
                return self.lookup is not None
            case "find":
                return self.lookup is not None and not self._needs_reply(self.lookup.call)
            case "wait":
                return self.waiter is not None or self._records_failure
            case "idempotent" if self.repeatable or self.on_create is None:
                return True
            case "idempotent":  # a token is remembered only for a while, so a lookup is the better evidence
                return not self.supports("find") and _models.token_parameter(self._create_call) is not None
        return super().supports(member)

    @property
    def _records_failure(self) -> bool:
        """Whether a create whose reply tells of a failure is recorded all the same, and fails in `wait`.

        That is how its id reaches the rollback, and it keeps `find` from taking half an object for a whole one.
        """
        is_tracked = self.supports("undo") or self.supports("find")
        return is_tracked and not self._only_deletes and can_report_failure(self._create_call)

    def validate(self) -> None:
        create = self._create_call
        if self._lag_seconds < 0:
            raise ProgramError("lag is a number of seconds, so it cannot be below zero.")
        self._check_calls()
        if self.delete_waiter and not self.supports("undo"):
            raise ProgramError("delete_waiter has no delete to wait for. Give on_delete.")
        if self.restore_on_delete:
            self._check_setting()
        if self._only_deletes:
            self._refuse_fields("on_delete alone", "lookup", "waiter", "id_path", "outputs", "secret_outputs")
            self._refuse_fields("on_delete alone", "repeatable", "exists_codes")
            return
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

    def _check_setting(self) -> None:
        if not (self.name and self.on_update and self.lookup and self.lookup.drift):
            raise ProgramError(
                "restore_on_delete needs a name for the setting, on_update to change it, and a lookup whose drift says "
                "where the value of each parameter to put back is."
            )
        self._refuse_fields("restore_on_delete", "on_create", "id_path", "repeatable")
        if self.lookup.mark_path or self._needs_reply(self.lookup.call):
            raise ProgramError("With restore_on_delete, the lookup can have no mark_path and refer to no output.")

    def _refuse_fields(self, subject: str, *fields: str) -> None:
        for field in fields:
            if getattr(self, field):
                raise ProgramError(f"{subject} cannot go with {field}. Remove one of the two.")

    def _check_calls(self) -> None:
        defined = {"mark"}
        if self.name or self.id_path:
            defined.add("id")
        for name in (*self.outputs, *self.secret_outputs):
            defined.add(f"output.{name}")
        for field, call, model in self._calls():
            try:
                check_parameters(call, model)
                _check_conditions(field, call, model)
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
        for field in _WAITERS:
            if waiter := getattr(self, field):
                found.append((field, waiter, _polled_by(waiter)))
        return found

    def _needs_reply(self, call: Call) -> bool:
        """Whether it refers to something that only the create's reply can give."""
        known_beforehand = {"mark"} if self.id_path else {"mark", "id"}
        return not known_beforehand.issuperset(references(call.parameters))

    def _with_region(self, label: str) -> str:
        return f"{label} in {self.region}" if self.region else label


def _polled_by(waiter: Call) -> Any:
    if waiter.until is not None:
        return _models.operation(waiter)
    try:
        return _models.waiter(waiter)[1]
    except ProgramError as error:
        raise ProgramError(f"{error} To poll an operation, give the Call an `until`.") from None


def _check_conditions(field: str, call: Call, model: Any) -> None:
    if call.until is not None and field not in _WAITERS:
        raise ProgramError("only a waiter or a delete_waiter takes `until`. Move it to one of those.")
    if call.check is not None and field == "lookup":
        raise ProgramError("its call takes no `check`. Use `select` to say whether the object is there.")
    if call.check is not None and field in _WAITERS and call.until is None:
        raise ProgramError("a boto3 waiter takes no `check`. Name an operation, and give `until` too.")
    for condition in call.check, call.until:
        if condition is not None:
            check_condition(condition, model.output_shape)
