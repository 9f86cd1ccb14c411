"""What the runner needs from the process around it."""

import threading
import time
from collections.abc import Callable, Collection, Hashable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal, Protocol

from pulumi_saga._ledger.record import Record
from pulumi_saga._ledger.stack import Stack
from pulumi_saga._model.abilities import Abilities
from pulumi_saga._model.context import Level, Settings
from pulumi_saga._model.step import Step
from pulumi_saga._runner.pace import Pace

Hook = Literal["do", "fork", "update", "undo", "find", "read", "wait", "objects"]
CHANGING_HOOKS = ("do", "fork", "update", "undo")

NEVER = float("-inf")
"""A moment that has always passed."""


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
    needs: tuple[str, ...] = ()
    """Its record's."""
    is_temporary: bool = False
    opened_ahead: dict[str, Any] = field(default_factory=dict)
    """For an async hook: by remote, the client or the error that opening it gave."""
    used_remotes: dict[str, str] = field(default_factory=dict)
    """Those that its hooks have asked for."""
    wait_until: float | None = None
    """While `wait` runs with no deadline, when its time is up."""
    adopting: bool = False
    redoing: bool = False
    outcome_unknown: bool = False
    """A change was sent, and neither succeeded nor was turned down."""
    lag_ends: float = NEVER
    """Until then, its last create or update may be unseen."""
    name_held_until: float = NEVER
    """For a create: until then, the remote may hold the name for an object that has been deleted."""
    arguments: tuple[object, ...] = ()
    """What the hook that is being called gets after its context."""
    own_cache: dict[Any, Any] | None = None
    """While it looks again, since the shared cache would give the same answer."""
    turns: dict[Pace, float] = field(default_factory=dict)
    """The connections that the current call uses, and when it got its turn on each."""
    most_throttled: int | None = None
    """How many throttled attempts the settings of its connection allow."""


@dataclass
class Shared:
    """What the operations of one process know together."""

    paces: dict[int, Pace] = field(default_factory=dict)
    """By the `id` of the client, which lasts as long as the process."""
    deleted_at: dict[Hashable, float] = field(default_factory=dict)
    """By identity, for the steps with a lag."""
    turns: dict[Hashable, threading.Lock] = field(default_factory=dict)
    """By identity, for temporary steps. The operation that uses the object holds the lock."""


@dataclass(kw_only=True)
class Host:
    urn: str
    settings: Settings
    log: Callable[[Level, str], None]
    status: Callable[[str], None] = lambda text: None
    alive: Callable[[], bool] = lambda: True
    """Whether anybody still waits for the operation."""
    cancelled: Callable[[], bool] = lambda: False
    """Whether the operation is to stop going forward. Somebody still waits for its rollback."""
    timeout: float | None = None
    now: Callable[[], float] = time.monotonic
    time_of_day: Callable[[], float] = time.time
    utc_now: Callable[[], datetime] = lambda: datetime.now(UTC)
    """Objects expire by this clock."""
    sleep: Callable[[float], None] = time.sleep
    shared: Shared = field(default_factory=Shared)
    stack: Stack = field(default_factory=Stack)
    """All resources of one Pulumi command share it."""
    intercept: Callable[[BoundStep, Hook, Callable[[], Any]], Any] = lambda bound, hook, call: call()
    """Surrounds every call of a hook. The test kit injects its faults here."""


class TemporaryObjects(Protocol):
    """Those of one operation."""

    def make(self, needs: Collection[str]) -> None: ...
    def undo_all_but(self, records: Collection[Record]) -> None: ...


class Connections(Protocol):
    """Those of one resource."""

    def remote_for(self, cls: type, name: str | None, own: Mapping[str, str]) -> tuple[str, str]:
        """A word for this request, and the id of the remote that answers it. `own` has the record's earlier ones."""

    def client(self, remote_id: str) -> Any: ...

    def is_async(self, remote_id: str) -> bool:
        """Whether getting its client runs on the event loop."""
