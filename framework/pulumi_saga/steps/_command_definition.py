"""The fields of `Command`, and what is wrong with them."""

import dataclasses
import os
from datetime import timedelta
from pathlib import Path
from typing import ClassVar, Literal

from pulumi_saga._codec.annotations import Secret
from pulumi_saga._errors import ProgramError
from pulumi_saga._model.members import member_field
from pulumi_saga._model.step import Step

COMMANDS = ("on_create", "on_delete", "on_update", "on_find", "on_read")


@dataclasses.dataclass(frozen=True)
class Placeholder:
    """An argument that is known only when the command runs. It is no text, so that no text can be taken for it."""

    of: Literal["result", "key"]


Arguments = list[str | Path | Placeholder]


class CommandDefinition(Step[str]):
    RESULT: ClassVar[Placeholder] = Placeholder("result")
    """As an argument of `on_delete`, `on_update` or `on_read`: what `on_create` printed."""
    KEY: ClassVar[Placeholder] = Placeholder("key")
    """As an argument: the idempotency key."""

    identity = ("name",)
    replace_on = ("on_create", "env", "input", "folder")
    """The fields that describe the object. A change to one of them has to be applied to it."""

    name: str
    """Says which object this is. Another name is another object: the new one is made, and then the old one deleted."""
    on_create: Arguments
    """The program and its arguments. What it prints, less the final line breaks, is the result."""
    on_delete: Arguments | None = None
    """Removes the object. Without it, the step belongs after `saga.commit()`."""
    on_update: Arguments | None = None
    """Changes the object in place. It must be safe to repeat."""
    on_find: Arguments | None = member_field(None)
    """Looks for the object without the result. If it is there, this exits with 0 and prints what `on_create` did."""
    on_read: Arguments | None = member_field(None)
    """Says whether the object is still there, and may use the result. `on_find` stands in for it."""
    absent_code: int | None = member_field(None)
    """The exit status of `on_find` and `on_read` that, with nothing on standard error, means "not there"."""
    absent_message: str | None = member_field(None)
    """For a program that says "not there" on standard error: text that only this message has."""
    refused_codes: list[int] | None = member_field(None)
    """The exit statuses that mean that nothing was changed. After any other failure, the outcome is unknown."""
    retry_codes: list[int] | None = member_field(None)
    """The exit statuses that mean that nothing was changed, and that a later attempt may work."""
    repeatable: bool = member_field(False)
    """Whether `on_create` overwrites, so that it is safe to run again and can stand in for `on_update`."""
    recreate: bool = member_field(False)
    """Whether a change runs `on_delete` and then `on_create`. That can lose data."""
    env: dict[str, str] = dataclasses.field(default_factory=dict)
    """Environment variables for all the commands."""
    credentials: dict[str, Secret[str]] | None = member_field(None)
    """More variables, which are secret and do not describe the object. A change to them runs nothing."""
    input: str | bytes = ""
    """The standard input of `on_create` and `on_update`."""
    folder: str | Path | None = None
    """The working folder, relative to the project's."""
    timeout: timedelta | float = member_field(600)
    """How long one command may run, as a `timedelta` or in seconds."""
    secret_output: bool = False
    """Whether the result is a secret."""
    holds_data: bool = member_field(False)
    """Whether deleting the object loses something."""
    lag: timedelta | float | None = member_field(None)
    """How long `on_find` and `on_read` may miss a change, as a `timedelta` or in seconds."""

    def __post_init__(self) -> None:
        # Here, since the check of the types comes before `validate`, and knows no remedy.
        for field in COMMANDS:
            arguments = getattr(self, field)
            if type(arguments) is list and any(type(argument) in (int, float, bool) for argument in arguments):
                raise ProgramError(f"{field} has a number or a boolean among its arguments. Make it text with str().")
            if type(arguments) in (str, bytes):
                raise ProgramError(
                    f'{field} is one text. Give a list of the program and its arguments, such as ["mkdir", path]. '
                    'For a shell, give ["sh", "-c", script], and pass values to the script in env.'
                )

    def validate(self) -> None:
        """Refuse what could not be run, and what would leave an exit status with two meanings."""
        if os.name != "posix":
            raise ProgramError("Command needs a POSIX system, such as Linux. Write a step that calls subprocess.run.")
        if not self.name:
            raise ProgramError("name is empty. Give a name for the object that the command makes.")
        for field in COMMANDS:
            self._validate_command(field, getattr(self, field))
        self._validate_variables()
        self._validate_codes()
        if self._seconds <= 0:
            raise ProgramError("timeout must be above zero.")
        if self.recreate and (self.on_update or not self.on_delete):
            raise ProgramError("recreate=True needs on_delete, and would never run on_update. Keep one way to change.")

    def _validate_command(self, field: str, arguments: Arguments | None) -> None:
        if arguments is None:
            return
        if not arguments or not arguments[0] or isinstance(arguments[0], Placeholder):
            raise ProgramError(f"{field} names no program. Give that as its first item.")
        if any("\0" in str(argument) for argument in arguments):
            raise ProgramError(f"{field} has a NUL character, which no argument can hold. Pass that value as input.")
        if self.RESULT in arguments and field in ("on_create", "on_find"):
            raise ProgramError(f"{field} runs when there is no result, so it cannot use Command.RESULT.")
        if self.RESULT in arguments and self.secret_output:
            raise ProgramError(
                f"{field} would show the secret result in the list of processes. Name the object in another way, "
                "such as by Command.KEY."
            )

    def _validate_variables(self) -> None:
        for name, value in [*self.env.items(), *(self.credentials or {}).items()]:
            if not name or "=" in name or "\0" in name + value:
                raise ProgramError(
                    f"The variable {name!r} cannot be set. Give it a name with no '=', and no NUL character anywhere."
                )
        if both := sorted(self.env.keys() & (self.credentials or {}).keys()):
            raise ProgramError(f"{both[0]} is in both env and credentials. Remove one.")

    def _validate_codes(self) -> None:
        if (self.on_find or self.on_read) and self.absent_code is None:
            raise ProgramError(
                "on_find and on_read need absent_code, the exit status by which they say that the object is not there."
            )
        if self.absent_message is not None and not self.absent_message.strip():
            raise ProgramError("absent_message is blank, so any error would match it. Leave it out, or give the text.")
        refused, retried = self.refused_codes or [], self.retry_codes or []
        for code in [*refused, *retried, self.absent_code]:
            if code is not None and not 1 <= code <= 255:
                raise ProgramError(f"{code} is not the exit status of a failure. Give one from 1 to 255.")
        if both := sorted(set(refused) & set(retried)):
            raise ProgramError(f"{both[0]} is in both refused_codes and retry_codes. Remove one.")

    @property
    def _seconds(self) -> float:
        return self.timeout.total_seconds() if isinstance(self.timeout, timedelta) else self.timeout
