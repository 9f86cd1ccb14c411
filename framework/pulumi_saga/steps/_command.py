"""Programs as the hooks of a step. Its fields are in `CommandDefinition`."""

import hashlib
import json
import os
from typing import Self

from pulumi_saga._causes import BAD_PROGRAM
from pulumi_saga._codec.secrets import mark_secret, own_secrets_in
from pulumi_saga._errors import RefusedError, SagaError, TransientError, UncertainError, quoting, with_cause
from pulumi_saga._model.context import Context
from pulumi_saga._model.step import Found
from pulumi_saga._service.tracebacks import end_of_stderr, stderr_section
from pulumi_saga.steps._command_definition import Arguments, CommandDefinition
from pulumi_saga.steps._process import MAX_OUTPUT, Ended, run

KEY_VARIABLE = "PULUMI_SAGA_IDEMPOTENCY_KEY"


class CommandError(SagaError):
    """A program failed, perhaps after it had changed something. It is not run again."""


class Command(CommandDefinition):
    """An object that programs make, change and remove. The result is what `on_create` prints.

    Each command is a list of arguments, which no shell reads.
    """

    _saga_checks_owner = True  # `find` never tells a stranger's object from ours, so asking it first is no use

    def do(self, ctx: Context) -> str:
        """Run `on_create`."""
        ended = self._run(ctx, self.on_create, with_input=True)
        self._require_success(self.on_create, ended)
        return self._result(ctx, self.on_create, ended)

    def undo(self, ctx: Context, result: str) -> None:
        """Run `on_delete`. Its failure is forgiven if a look then shows that the object is gone."""
        assert self.on_delete
        ended = self._run(ctx, self.on_delete, result)
        if not (_has_failed_by_itself(ended) and self._is_seen_gone(ctx, result)):
            self._require_success(self.on_delete, ended)

    def update(self, ctx: Context, old: Self, result: str) -> str:
        """Run `on_update`, or a repeatable `on_create`. An edit that says nothing of the object runs neither."""
        if self.secret_output:
            mark_secret(result)
        changed = [field for field in self.replace_on if getattr(self, field) != getattr(old, field)]
        if self.on_update:
            if changed or self.on_update != old.on_update or ctx._saga_redoing:
                self._require_success(self.on_update, self._run(ctx, self.on_update, result, with_input=True))
            return result
        takes_back_an_update = ctx.rolling_back and old.on_update
        if not (changed or takes_back_an_update or ctx._saga_redoing):
            return result
        if self.repeatable:
            return self.do(ctx)
        message = (
            f"{', '.join(changed or ['on_update'])} of {self.name!r} changed, and nothing says how to apply that. "
            "Give on_update, set repeatable=True if on_create overwrites, or set recreate=True to delete it first."
        )
        raise with_cause(BAD_PROGRAM, RefusedError(message))

    def find(self, ctx: Context) -> Found[str] | None:
        """Run `on_find`. If it prints nothing where the result is a secret, that secret is lost."""
        assert self.on_find
        ended = self._look(ctx, self.on_find)
        if ended is None:
            return None
        result = self._result(ctx, self.on_find, ended)
        return Found(result, lost=self.secret_output and not result)

    def read(self, ctx: Context, result: str) -> tuple[Self, str] | None:
        """Run `on_read`, or else `on_find`, to learn whether the object is still there."""
        arguments = self.on_read or self.on_find
        assert arguments
        return None if self._look(ctx, arguments, result) is None else (self, result)

    def locate(self, ctx: Context, result: str) -> str | None:
        """Return a digest of the delete command. Two steps with the same one stand for the same object."""
        if not self.on_delete:
            return None
        delete = [self._filled(ctx, self.on_delete, result), sorted(self.env.items()), str(self.folder or ".")]
        return f"command:{hashlib.sha256(json.dumps(delete).encode()).hexdigest()}"

    def supports(self, member: str) -> bool:
        """The fields decide what the step can do."""
        by_fields = {
            "undo": self.on_delete,
            "find": self.on_find,
            "read": self.on_read or self.on_find,
            "idempotent": self.repeatable,
            "delete_first": self.recreate,
        }
        return bool(by_fields[member]) if member in by_fields else super().supports(member)

    def _saga_can_resend(self) -> bool:
        return bool(self.on_update) or (self.repeatable and not self.recreate)

    def _look(self, ctx: Context, arguments: Arguments, result: str = "") -> Ended | None:
        """`None` when the object is not there."""
        ended = self._run(ctx, arguments, result)
        if self._says_absent(ended):
            return None
        self._require_success(arguments, ended)
        return ended

    def _says_absent(self, ended: Ended) -> bool:
        if not _has_failed_by_itself(ended) or ended.code != self.absent_code:
            return False
        # A program that crashes or is denied often has the same status, but it also says why.
        said = ended.stderr.decode(errors="replace")
        return self.absent_message in said if self.absent_message else not said.strip()

    def _is_seen_gone(self, ctx: Context, result: str) -> bool:
        if not self.supports("read") or ctx.just_written:
            return False
        try:
            return self.read(ctx, result) is None
        except (CommandError, RefusedError, TransientError, UncertainError):
            return False  # the delete's own failure is the one to report

    def _run(self, ctx: Context, arguments: Arguments, result: str = "", *, with_input: bool = False) -> Ended:
        if self.RESULT in arguments and not result:
            message = f"The result of {self.name!r} is empty, so Command.RESULT names nothing. Give the object's name."
            raise with_cause(BAD_PROGRAM, RefusedError(message))
        filled = self._filled(ctx, arguments, result)
        if own_secrets_in(filled):
            ctx.log.warn(
                f"An argument of {filled[0]!r} holds a secret, which any user of this machine can see in the list of "
                "processes. Pass it in env, credentials or input."
            )
        # Pulumi's variables hold the stack's config, its passphrase and the token of the backend.
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("PULUMI_")}
        input = self.input if with_input else b""
        ended = run(
            filled,
            env={**inherited, **self.env, **(self.credentials or {}), KEY_VARIABLE: ctx.idempotency_key},
            folder=self.folder,
            input=input.encode() if isinstance(input, str) else input,
            timeout=self._seconds,
            check=lambda: ctx.sleep(0.001),  # which raises at the deadline, on a cancel and when the engine is gone
        )
        if self.secret_output and arguments in (self.on_create, self.on_find):
            mark_secret(_text(ended.stdout))  # also after a failure, since standard error may repeat it
        return ended

    def _filled(self, ctx: Context, arguments: Arguments, result: str) -> list[str]:
        values: dict[object, str] = {self.RESULT: result, self.KEY: ctx.idempotency_key}
        return [values.get(argument, str(argument)) for argument in arguments]

    def _require_success(self, arguments: Arguments, ended: Ended) -> None:
        kind: type[SagaError]
        if ended.interruption:
            kind, what = type(ended.interruption), f"was stopped. {ended.interruption}"
        elif ended.timed_out:
            kind, what = UncertainError, f"was stopped after its timeout of {self._seconds:g} seconds."
        elif ended.code < 0:
            kind, what = UncertainError, f"was killed by signal {-ended.code}."
        elif ended.code > 0:
            kind, what = self._kind_of(ended.code), f"ended with exit status {ended.code}."
        else:
            return
        message = f"{str(arguments[0])!r} {what}"
        if said := end_of_stderr(ended.stderr):
            message += f" {stderr_section(said)}" if "\n" in said else f" Standard error: {said}"
        raise quoting(f"{what} {said[-500:]}", kind(message))

    def _kind_of(self, code: int) -> type[SagaError]:
        if code in (self.refused_codes or []):
            return RefusedError
        return TransientError if code in (self.retry_codes or []) else CommandError

    def _result(self, ctx: Context, arguments: Arguments, ended: Ended) -> str:
        program = repr(str(arguments[0]))
        if len(ended.stdout) > MAX_OUTPUT:
            raise CommandError(f"{program} printed more than 1 MiB, the limit of a result. Have it print less.")
        result = _text(ended.stdout)
        if not ended.stdout.startswith(result.encode()):
            ctx.log.warn(f"{program} printed bytes that are not UTF-8. The result has U+FFFD in their place.")
        return result


def _has_failed_by_itself(ended: Ended) -> bool:
    return ended.code > 0 and not ended.timed_out and not ended.interruption


def _text(output: bytes) -> str:
    return output.decode(errors="replace").rstrip("\r\n")
