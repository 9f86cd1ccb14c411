"""When the object of a step with `expires` is due for renewal. It makes no call."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from pulumi_saga._codec.secrets import one_line
from pulumi_saga._ledger.record import Record
from pulumi_saga._ledger.steps import result_of
from pulumi_saga._model.abilities import Abilities
from pulumi_saga._model.step import Step


def expiry_of(
    step: Step[Any], can: Abilities, record: Record, warn: Callable[[str], object] = lambda text: None
) -> datetime | None:
    """A mistake only warns: a class that is older than `expires` may have a method of that name for something else."""
    if not can.expires or not record.is_usable:
        return None
    name = type(step).__name__
    try:
        expiry = step.expires(result_of(record))  # type: ignore[attr-defined]
    except Exception as error:
        problem = f"{name}.expires failed with {error!r}"
    else:
        if expiry is None:
            return None
        if not isinstance(expiry, datetime) or expiry.utcoffset() is None:
            problem = f"{name}.expires must return None or a datetime with a time zone, such as one from ctx.now()"
        elif not can.can_replace and not can.change_in_place:
            problem = f"{name} has a name, so it needs update, `idempotent` or `delete_first` to be renewed"
        else:
            return expiry.astimezone(UTC)
    warn(one_line(f"{record.key} is never renewed: {problem}."))
    return None


def time_text(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M} UTC"
