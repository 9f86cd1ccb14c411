"""What the runner needs from the process around it."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from pulumi_saga._ledger.stack import Stack
from pulumi_saga._model.abilities import Abilities
from pulumi_saga._model.context import Level, Settings
from pulumi_saga._model.step import Step

Hook = Literal["do", "fork", "update", "undo", "find", "read", "wait"]
CHANGING_HOOKS = ("do", "fork", "update", "undo")


@dataclass
class BoundStep:
    """A step with all that a call of its hooks needs. It lasts through the retries of one change."""

    key: str
    step: Step[Any]
    can: Abilities
    token: str
    """The idempotency key."""
    draft: tuple[Step[Any], Any] | None = None
    """The draft that it is a child of, and that draft's result."""
    remotes: Mapping[str, str] = field(default_factory=dict)
    """Its record's, which its requests for clients keep to."""
    used_remotes: dict[str, str] = field(default_factory=dict)
    """Those that its hooks have asked for."""
    wait_until: float | None = None
    """While `wait` runs with no deadline, when its time is up."""
    adopting: bool = False
    outcome_unknown: bool = False
    """A change was sent, and neither succeeded nor was turned down."""


@dataclass(kw_only=True)
class Host:
    urn: str
    settings: Settings
    log: Callable[[Level, str], None]
    status: Callable[[str], None] = lambda text: None
    alive: Callable[[], bool] = lambda: True
    """Whether anybody still waits for the operation."""
    timeout: float | None = None
    now: Callable[[], float] = time.monotonic
    sleep: Callable[[float], None] = time.sleep
    stack: Stack = field(default_factory=Stack)
    """All resources of one Pulumi command share it."""
    intercept: Callable[[BoundStep, Hook, Callable[[], Any]], Any] = lambda bound, hook, call: call()
    """Surrounds every call of a hook. The test kit injects its faults here."""


class Connections(Protocol):
    """Those of one resource."""

    def remote_for(self, cls: type, name: str | None, own: Mapping[str, str]) -> tuple[str, str]:
        """A word for this request, and the id of the remote that answers it. `own` has the record's earlier ones."""

    def client(self, remote_id: str) -> Any: ...
