"""What a `RestObject` is told about one operation, and what it gives back."""

from dataclasses import dataclass, field
from typing import Any

from pulumi_saga import Secret


@dataclass(frozen=True, kw_only=True)
class RestJob:
    """For a write that is answered with a job, which is then read until it has ended. Expressions are JMESPath."""

    done_when: str
    """True of a job that has succeeded."""
    failed_when: str | None = None
    """True of a job that has failed, which rolls the run back."""
    link: str | None = None
    """The job's URL in the write's reply or, with `path`, its id. By default, the URL is taken from the headers."""
    path: str | None = None
    """Where a job is read, with `{id}` for what `link` selects."""
    result: str | None = None
    """The object, in the job that is done."""


@dataclass(frozen=True, kw_only=True)
class RestCall:
    """What one operation does differently from the usual."""

    method: str | None = None
    """The HTTP method, if it is not the operation's usual one."""
    path: str | None = None
    """Used instead of the usual path. It may hold `{id}`, and `{name}` for a value in `params`."""
    data: dict[str, Any] | None = None
    """Merged over the object's `data` in a create or update, and the whole body otherwise. Never compared."""
    headers: dict[str, str] = field(default_factory=dict)
    """Sent with this request, in addition to the connection's."""
    merge: bool = True
    """`False` sends this call's `data` in place of the object's."""
    id_field: str | None = None
    """A dotted path in the body, at which the object's id is sent."""
    job: RestJob | None = None
    """For a write that is answered with a job: how to follow that until it has ended."""


@dataclass(frozen=True, kw_only=True)
class RestResult:
    """What a `RestObject` or a `RestLookup` returns to later steps."""

    id: str | int
    """What the API calls the object, which is what `{id}` stands for in a path."""
    outputs: dict[str, Any] = field(default_factory=dict)
    """The values that the step's `outputs` selected, by name."""
    secrets: Secret[dict[str, Any]] = field(default_factory=dict)
    """The values that `shown_once` selected, or the `secrets` of a look-up."""
    mark: str | None = None
    """What `mark_field` holds, which each update sends again."""
