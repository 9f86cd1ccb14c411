"""What a `RestObject` is told about one operation, and what it gives back."""

from dataclasses import dataclass, field
from typing import Any

from pulumi_saga import Secret


@dataclass(frozen=True, kw_only=True)
class RestCall:
    """What one operation does differently from the usual."""

    method: str | None = None
    path: str | None = None
    data: dict[str, Any] | None = None
    """Merged over the object's `data` in a create or update, and the whole body otherwise. Never compared."""
    headers: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class RestResult:
    id: str | int
    outputs: dict[str, Any] = field(default_factory=dict)
    secrets: Secret[dict[str, Any]] = field(default_factory=dict)
    """The values that `shown_once` selected."""
    mark: str | None = None
    """What `mark_field` holds, which each update sends again."""
