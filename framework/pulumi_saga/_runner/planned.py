"""A plan, as data. `_service.plan_text` has the words for it."""

import enum
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pulumi_saga._errors import SagaError
from pulumi_saga._ledger.ledger import Ledger
from pulumi_saga._ledger.record import Record


class Verb(enum.Enum):
    CREATE = enum.auto()
    ADOPT = enum.auto()
    UPDATE = enum.auto()
    RECORD = enum.auto()
    """New fields are stored, with no call."""
    FORK = enum.auto()
    """A draft is forked because its children change."""
    REPLACE = enum.auto()
    RECREATE = enum.auto()
    MAY_CHANGE = enum.auto()
    PROBE = enum.auto()
    RENAME = enum.auto()
    """The record gets another key, class or spelling, with no call."""
    OPTIONS = enum.auto()
    """`retain` or `protect` changes."""
    TEMPORARY = enum.auto()
    """Its object is made for other steps, and undone again."""
    DELETE = enum.auto()
    FORGET = enum.auto()


class Note(enum.Enum):
    NONE = enum.auto()
    MAY_ADOPT = enum.auto()
    NOT_READ = enum.auto()
    """The step may take over an object of ours, and the plan could not look."""
    CLASHES = enum.auto()
    UNFINISHED = enum.auto()
    MAY_BE_REPLACED = enum.auto()
    WITH_PARENT = enum.auto()
    MOVED = enum.auto()
    HELD = enum.auto()
    UNLESS_HELD = enum.auto()
    EXPIRED = enum.auto()
    PRUNED = enum.auto()
    NO_LONGER_PRUNED = enum.auto()
    LEFT_OPEN = enum.auto()


class Planned(NamedTuple):
    verb: Verb
    record: Record
    """As it will be or, for one that leaves, as it is."""
    old: Record | None = None
    note: Note = Note.NONE
    detail: str = ""
    """For the note: the key of the parent or the holder, or the time of expiry."""

    @property
    def makes_a_call(self) -> bool:
        has_no_call = self.verb in (Verb.RECORD, Verb.RENAME, Verb.OPTIONS, Verb.FORGET)
        return not has_no_call and not (self.verb is Verb.DELETE and self.note is Note.WITH_PARENT)

    @property
    def may_delete(self) -> bool:
        return self.verb in (Verb.DELETE, Verb.REPLACE, Verb.RECREATE) or self.note is Note.MAY_BE_REPLACED


@dataclass
class Plan:
    ledger: Ledger = field(default_factory=Ledger)
    """A copy, with the new records too. Their results are placeholders."""
    steps: list[Planned] = field(default_factory=list)
    bookkeeping: bool = False
    """The ledger changes though no step runs: an option, a dropped probe."""
    reordered: bool = False
    used_threads: bool = False
    complete: bool = True
    """`False` when `steps` looked at a value that is not known until `up`."""
    has_placeholders: bool = False
    may_move: bool = False
    """Only `up` can tell whether a connection leads to another remote."""
    returned: Any = None
    """By `steps`."""
    refusal: SagaError | None = None
    """Why the run must not start."""

    # What to warn of.
    lost: list[Record] = field(default_factory=list)
    maybe_lost: list[Record] = field(default_factory=list)
    not_reached: list[Record] = field(default_factory=list)
    """Of a plan that is not complete: those that no step had claimed where it ended."""
    deleted_first: list[str] = field(default_factory=list)
    maybe_deleted_first: list[str] = field(default_factory=list)
    update_unused: list[Record] = field(default_factory=list)
    replace_on_unused: list[Record] = field(default_factory=list)
    taken_on_trust: list[Record] = field(default_factory=list)
    """Those that `was=` gives another name, with no `find` to confirm it."""
    idle_was: list[str] = field(default_factory=list)
    """The keys of new steps whose `was=` names no record."""
    cannot_look: str = ""
    warnings: list[str] = field(default_factory=list)

    @property
    def changes(self) -> bool:
        has_new_order = self.reordered and not self.used_threads
        return bool(self.steps) or self.bookkeeping or has_new_order or not self.complete
