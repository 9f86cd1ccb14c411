"""One step's object, and the states that it goes through. docs/architecture.md has the table."""

import enum
import os
from collections.abc import Mapping
from typing import NamedTuple

from pulumi_saga._codec.values import Json

Fields = dict[str, Json]


class State(enum.Enum):
    EXISTS = "exists"
    """The object is there, with the recorded fields."""
    CREATING = "creating"
    """A create is about to be sent, or was sent and its outcome is unknown."""
    UPDATING = "updating"
    """The object has either `fields` or, if the update arrived, `other_fields`."""
    REVERTING = "reverting"
    """The object has either `other_fields` or, if the update back arrived, `fields`."""
    UNVERIFIED = "unverified"
    """It existed, but may have changed or gone since: a run crashed, or an earlier object was deleted first."""
    DELETING = "deleting"
    """A delete was sent, and its outcome is unknown."""
    OPEN_DRAFT = "open draft"
    """A draft whose block has not ended, so its children are not recorded. It can only be finished or dropped."""


class Origin(enum.Enum):
    """How the record came by its object. Only one that was made is known to be no other record's too."""

    MADE = "made"
    ADOPTED = "adopted"
    BLIND = "blind"
    """By an idempotent `do` with no `find`, which may have overwritten it, or under a name that an old record has."""
    UNKNOWN = "unknown"
    """Format 1 did not say."""


class Role(enum.Enum):
    """What a record stands for."""

    STEP = "step"
    TEMPORARY = "temporary"
    """The declaration of a temporary step. It has no object."""
    OPENING = "opening"
    """The object that was made for a temporary step, until it is undone."""
    STRAY = "stray"
    """An object that a listing has found, and no step declares."""


class IllegalTransition(AssertionError):
    """A bug in the runner. It is raised before the call that the transition stands for."""


def new_token() -> str:
    return os.urandom(16).hex()


class Record(NamedTuple):
    """A new record is `CREATING`. Its state changes only through the methods below."""

    id: str
    key: str
    step: str
    """The name of the step's class."""
    fields: Fields
    result: Json = None
    rank: int = 0
    """Its place in the order. A record depends only on records of lower rank."""
    state: State = State.CREATING
    token: str | None = None
    """The idempotency key that made the object, when that is not `id`."""
    other_fields: Fields | None = None
    """What the object may have instead of `fields`, while the outcome of an update is unknown."""
    update_token: str | None = None
    """The idempotency key of that update."""
    adoption_pending: bool = False
    """The object was adopted by a run that has not committed, so it is not ours yet."""
    retain: bool = False
    within: str | None = None
    """The id of its parent."""
    group: str | None = None
    """The `each` that declared it."""
    parallel: int = 1
    children: "tuple[Record, ...]" = ()
    """Of a draft."""
    protect: bool = False
    locator: str | None = None
    origin: Origin = Origin.MADE
    marked: bool = False
    """Whether `find` should see our mark on the object. If it then sees another, the object is not ours."""
    remotes: Mapping[str, str] = {}
    """The id of the remote that answered each request for a client."""
    remotes_guessed: bool = False
    """Its requests are not known, so `remotes` has all that it could have used, by path."""
    written_at: int | None = None
    """For a step with a `lag`: when its last create or update arrived, in seconds since 1970."""
    redo: bool = False
    """`state redo` has asked for the step to be sent again, whether or not its fields change."""
    role: Role = Role.STEP
    source: str | None = None
    """For an opening, the id of its declaration. For a stray, that of its listing."""
    needs: tuple[str, ...] = ()
    """The ids of the temporary steps whose objects must exist during its calls, the outermost first."""

    @property
    def idempotency_key(self) -> str:
        return self.token or self.id

    @property
    def is_certain(self) -> bool:
        return self.state is State.EXISTS

    @property
    def is_usable(self) -> bool:
        """Whether a run can go on from it. An unfinished update is no obstacle: the next one is sent regardless."""
        return self.state in (State.EXISTS, State.UPDATING, State.REVERTING)

    def created(self, result: Json) -> "Record":
        self._require("created", State.CREATING)
        return self._replace(state=State.EXISTS, result=result)

    def adopted(self, result: Json) -> "Record":
        self._require("adopted", State.CREATING)
        return self._replace(state=State.EXISTS, result=result, adoption_pending=True, origin=Origin.ADOPTED)

    def draft_opened(self, result: Json) -> "Record":
        self._require("draft_opened", State.CREATING)
        return self._replace(state=State.OPEN_DRAFT, result=result)

    def draft_closed(self) -> "Record":
        self._require("draft_closed", State.OPEN_DRAFT)
        return self._replace(state=State.EXISTS)

    def begin_update(self, fields: Fields, token: str) -> "Record":
        self._require("begin_update", State.EXISTS, State.UPDATING, State.REVERTING)
        return self._replace(state=State.UPDATING, other_fields=fields, update_token=token)

    def begin_revert(self, fields: Fields, *, leaving: Fields) -> "Record":
        self._require("begin_revert", State.EXISTS, State.UPDATING, State.REVERTING)
        return self._replace(state=State.REVERTING, fields=fields, other_fields=leaving, update_token=None)

    def updated(self, fields: Fields, result: Json) -> "Record":
        self._require("updated", State.UPDATING, State.REVERTING)
        return self._certain()._replace(fields=fields, result=result, redo=False)

    def begin_delete(self) -> "Record":
        self._require("begin_delete", State.EXISTS, State.UPDATING, State.REVERTING, State.UNVERIFIED, State.DELETING)
        return self._replace(state=State.DELETING)

    def distrusted(self) -> "Record":
        self._require("distrusted", State.EXISTS)
        return self._replace(state=State.UNVERIFIED)

    def verified(self) -> "Record":
        self._require("verified", State.UPDATING, State.REVERTING, State.UNVERIFIED, State.DELETING)
        return self._certain()

    def still_undecided(self, other_fields: Fields) -> "Record":
        """The object is there, but reading it did not show which of the two sets of fields it has."""
        self._require("still_undecided", State.UPDATING, State.REVERTING, State.DELETING)
        state = State.UPDATING if self.update_token else State.REVERTING
        return self._replace(state=state, other_fields=other_fields)

    def restored(self, before: "Record") -> "Record":
        """The record that rollback leaves: as it was before the run, for the object that is there now."""
        self._require("restored", State.EXISTS, State.UPDATING, State.REVERTING)
        return before._certain()._replace(
            result=self.result, token=self.token, locator=self.locator, marked=self.marked, written_at=self.written_at
        )

    def begin_create_again(self) -> "Record":
        """For rollback, on a record of the undo log whose object is gone."""
        self._require(
            "begin_create_again", State.EXISTS, State.UPDATING, State.REVERTING, State.UNVERIFIED, State.DELETING
        )
        return self._certain()._replace(state=State.CREATING, result=None, token=new_token(), written_at=None)

    def _certain(self) -> "Record":
        return self._replace(state=State.EXISTS, other_fields=None, update_token=None)

    def _require(self, transition: str, *starts: State) -> None:
        if self.state not in starts:
            raise IllegalTransition(
                f"The record of {self.key} is in the state '{self.state.value}', which {transition} cannot start from. "
                "This is a bug in pulumi-saga. Please report it."
            )
