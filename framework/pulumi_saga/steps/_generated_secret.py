"""A random secret that is made once and kept in state."""

import dataclasses
import secrets
import string
from datetime import datetime, timedelta
from typing import Any

from pulumi_saga._codec.annotations import Secret
from pulumi_saga._errors import ProgramError
from pulumi_saga._model.context import Context
from pulumi_saga._model.members import member_field
from pulumi_saga._model.step import Step

SHORTEST, LONGEST = 8, 4096
LONGEST_LIFE = timedelta(days=36500)


@dataclasses.dataclass(frozen=True)
class Generated:
    """The result of a `GeneratedSecret`."""

    value: Secret[str] = dataclasses.field(repr=False)
    """The secret itself."""
    made_at: datetime
    """When it was made, in UTC."""


class GeneratedSecret(Step[Generated]):
    """Random text that stays the same until `keepers`, `length` or `alphabet` changes, or `rotate_after` has passed.

    Its key tracks it, so pass `was=` when you rename the key.
    """

    identity = ()
    replace_on = ("keepers", "length", "alphabet")
    """The fields whose change makes a new secret."""

    length: int = 32
    """How many characters it has, from 8 to 4096."""
    alphabet: str = string.ascii_letters + string.digits
    """The characters to choose from."""
    keepers: dict[str, Any] = dataclasses.field(default_factory=dict)
    """Any values. A change to them makes a new secret."""
    rotate_after: timedelta | float | None = None
    """The age, as a `timedelta` or in seconds, from which the next `up` makes a new one."""
    holds_data: bool = member_field(False)
    """Whether losing it loses data, as with an encryption key."""

    def validate(self) -> None:
        """Refuse a shape that would make a poor secret, and an age that makes no sense."""
        if not SHORTEST <= self.length <= LONGEST:
            raise ProgramError(f"length is {self.length}. Give a number from {SHORTEST} to {LONGEST}.")
        if len(self.alphabet) < 2 or len(set(self.alphabet)) != len(self.alphabet):
            raise ProgramError("alphabet needs two characters or more, and each of them only once.")
        if not self.alphabet.isprintable() or " " in self.alphabet:
            raise ProgramError("alphabet has white space or a control character, which gets lost in use. Remove it.")
        if self._seconds is not None and not 0 < self._seconds <= LONGEST_LIFE.total_seconds():
            raise ProgramError("rotate_after must be above zero and at most 100 years. To never rotate, leave it out.")

    def do(self, ctx: Context) -> Generated:
        """Draw the secret from the operating system's source of randomness."""
        return Generated("".join(secrets.choice(self.alphabet) for _ in range(self.length)), ctx.now())

    def undo(self, ctx: Context, result: Generated) -> None:
        """The secret exists only in its record, and is removed with it."""

    def find(self, ctx: Context) -> None:
        """A secret that was never recorded is nowhere: the journal has it before any later step is sent."""

    def expires(self, result: Generated) -> datetime | None:
        """When it is `rotate_after` old."""
        return None if self._seconds is None else result.made_at + timedelta(seconds=self._seconds)

    @property
    def _seconds(self) -> float | None:
        return self.rotate_after.total_seconds() if isinstance(self.rotate_after, timedelta) else self.rotate_after
