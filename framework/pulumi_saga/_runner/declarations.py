"""Checks the steps that `steps` declares, before any of them runs."""

import threading
from collections.abc import Hashable
from datetime import datetime
from typing import Any, NamedTuple

from pulumi_saga._codec.names import name_of
from pulumi_saga._codec.shapes import shape_of
from pulumi_saga._codec.unknowns import has_pending
from pulumi_saga._codec.values import canonical
from pulumi_saga._errors import ProgramError
from pulumi_saga._ledger.ledger import Ledger
from pulumi_saga._ledger.record import Record, Role, new_token
from pulumi_saga._ledger.steps import name_values, result_shape
from pulumi_saga._model.abilities import Abilities, abilities_in_preview, abilities_of, is_runnable
from pulumi_saga._model.saga import Options
from pulumi_saga._model.step import Draft, Listing, Step

MAX_STEPS = 25_000
MAX_LEDGER = 64 * 2**20

THREADS_WARNING = (
    "`steps` declares steps from several threads, so their order, which is also the order of deletion, is a matter of "
    "chance. Use saga.each(..., parallel=N) instead."
)


class ResourceOptions(NamedTuple):
    create_first: bool = False
    """Whether Pulumi makes a replacement before it deletes the old resource."""
    protect: bool = False
    """Whether the resource has that option, or had it at the last `up`."""
    now: datetime | None = None
    """When the operation began. Without it, nothing has expired."""
    is_deleted: bool = False
    """Whether the whole resource goes."""


class Progress:
    """How far one walk through `steps` has come. A saga and its drafts share it."""

    def __init__(self, options: ResourceOptions, ledger: Ledger) -> None:
        self.options = options
        self.uncommitted = ledger.uncommitted()
        """The ids of the records that an unfinished run added. Nothing protects them."""
        self.changed = ledger.unfinished
        """Whether any step has changed so far, which makes probes run."""
        self.committed = False
        self.in_draft = False
        self.temporaries: dict[str, str] = {}
        """By key, the ids of the temporary steps whose blocks have not ended."""
        self.warnings: dict[str, None] = {}
        self.used_threads = False
        """Whether `steps` declared a step from another thread, which makes the order a matter of chance."""
        self._thread = threading.get_ident()
        self._steps = 0
        self._size = 0

    def count(self, *, steps: int = 0, size: int = 0) -> None:
        self.used_threads |= threading.get_ident() != self._thread
        self._steps += steps
        self._size += size
        if self._steps > MAX_STEPS:
            raise _over_the_limit(f"{MAX_STEPS:,} steps")
        if self._size > MAX_LEDGER:
            raise _over_the_limit("64 MiB of fields and results")

    def warn(self, text: str) -> None:
        self.warnings[text] = None

    def needs_of(self, options: Options) -> tuple[str, ...]:
        """Every block that has not ended counts, whichever saga the step is declared through."""
        for key in options.inside:
            if key not in self.temporaries:
                raise ProgramError(
                    f"The block of the temporary step {key} has ended. Declare its steps inside the block."
                )
        return tuple(self.temporaries.values())

    def commit(self) -> None:
        if self.in_draft:
            raise ProgramError("saga.commit() cannot be called inside a draft's block. Call it after the block.")
        self.committed = True

    def open_draft(self, draft: object) -> None:
        if not isinstance(draft, Draft):
            raise ProgramError(f"saga.draft takes a Draft, and {type(draft).__name__} is not one.")
        if self.in_draft:
            raise ProgramError("Drafts cannot be nested. End one block before the next begins.")
        self.in_draft = True

    def close_draft(self) -> None:
        self.in_draft = False


class Declared(NamedTuple):
    step: Step[Any]
    can: Abilities
    wanted: Record
    """As it would be recorded if it were new."""
    is_known: bool
    """`False` in a preview, when a field depends on a value that is not known until `up`."""
    identity: Hashable
    adopt: bool
    was: tuple[str, ...]
    """The keys that `was=` may stand for."""
    formerly: tuple[str, ...]
    """Its key in the scopes that `scope(was=...)` names."""


class Declarations:
    """The steps of one saga, or the children of one draft."""

    def __init__(self, progress: Progress, *, of_draft: bool) -> None:
        self.ids: dict[str, str] = {}
        """The id of the record that each key stands for in this run."""
        self.protected_keys: set[str] = set()
        self._progress = progress
        self._keys: set[str] = set()
        self._given_up: dict[str, str] = {}  # old keys, and the keys that have taken their records
        self._new_keys: dict[str, str] = {}  # by the key in a scope's old name
        self._of_draft = of_draft
        self._keys_by_identity: dict[Hashable, str] = {}

    def add(self, steps: dict[str, Step[Any]], options: Options, *, as_draft: bool = False) -> list[Declared]:
        self._progress.count(steps=len(steps))
        if options.within and options.within not in self.ids:
            raise ProgramError(f"within={options.within!r} is not the key of an earlier step.")
        if options.adopt and self._progress.options.create_first:
            raise ProgramError(
                "adopt=True cannot be used with delete_before_replace=False: a replacement would adopt the old "
                "resource's objects, which Pulumi then deletes. Remove one of the two."
            )
        return [self._add(key, step, options, as_draft) for key, step in steps.items()]

    def add_temporary(self, key: str, step: Step[Any], options: Options) -> Declared:
        self._progress.count(steps=1)
        return self._add(key, step, options, as_draft=False, role=Role.TEMPORARY)

    def has_identity(self, identity: Hashable) -> bool:
        return identity in self._keys_by_identity

    def give_up(self, old_key: str, *, to: str) -> None:
        """The record of the old key goes to another step, so no step may have that key in this run."""
        self._given_up[old_key] = to
        if old_key in self._keys:
            raise _still_in_use(old_key, to)

    def key_now(self, old_key: str) -> str:
        return self._new_keys.get(old_key, old_key)

    def _add(self, key: str, step: Step[Any], options: Options, as_draft: bool, role: Role = Role.STEP) -> Declared:
        if not is_runnable(step):
            raise ProgramError(f"{key} must be an instance of a Step class that defines do, not {step!r}.")
        if isinstance(step, Draft) and not as_draft:
            raise ProgramError(f"{key} is a Draft. Declare it with `with saga.draft(...)`.")
        if isinstance(step, Listing) and key != f"{options.group}:prune":
            raise ProgramError(f"{key} is a Listing. Pass it to each(..., prune=...).")
        if key in self._given_up:
            raise _still_in_use(key, self._given_up[key])
        if key in self._keys:
            raise ProgramError(f"The key {key!r} is used twice. Give each step its own, or use saga.scope(...).")
        self._keys.add(key)
        cls = type(step)
        step, fields = shape_of(cls).round_trip(step, key)
        wanted = Record(
            new_token(),
            key,
            name_of(cls),
            fields,
            retain=options.retain,
            protect=options.protect,
            within=self.ids[options.within] if options.within else None,
            group=options.group,
            parallel=options.parallel,
            role=role,
            needs=self._progress.needs_of(options),
        )
        is_known = not has_pending(fields)
        if is_known:
            self._progress.count(size=len(repr(fields)))
            _validate(key, step)
            can = abilities_of(step)
            if role is Role.TEMPORARY and not can.undo:
                raise ProgramError(f"{key} cannot be temporary: {cls.__name__} has no undo.")
            self._check_abilities(key, step, can, options)
        else:
            can = abilities_in_preview(step)
        identity = identity_of(wanted, step)
        if identity is not None and role is Role.STEP:  # several blocks may use one temporary object
            first_key = self._keys_by_identity.setdefault(identity, key)
            if first_key != key:
                raise ProgramError(f"{first_key} and {key} name the same {cls.__name__}. Declare it once.")
        was, formerly = options.was, options.formerly
        if options.group is not None:
            was, formerly = _in_groups(was, key, options.group), _in_groups(formerly, key, options.group)
        for old_key in formerly:
            self._new_keys[old_key] = key
        if options.protect:
            self.protected_keys.update((key, *was, *formerly))
        return Declared(step, can, wanted, is_known, identity, options.adopt, was, formerly)

    def _check_abilities(self, key: str, step: Step[Any], can: Abilities, options: Options) -> None:
        name = type(step).__name__
        goes_with_parent = self._of_draft or options.within is not None
        needs_no_undo = self._progress.committed or goes_with_parent or can.is_probe or can.is_draft
        if not can.undo and not needs_no_undo:
            raise ProgramError(
                f"{key} could not be rolled back: {name} has no undo. Define one, declare the step after "
                "saga.commit(), or put it within= a parent whose deletion also deletes it."
            )
        if options.adopt and not can.find:
            raise ProgramError(f"{key} cannot be adopted: {name} has no find.")


def identity_of(record: Record, step: Step[Any] | None = None) -> Hashable:
    """Equal for steps that name the same remote object; `None` while that is unknown."""
    values = name_values(record, step)
    if values is None:
        return None
    if not values:
        return record.step, record.key
    for value in values:
        if type(value) is not str:
            return record.step, canonical(values)
    return record.step, tuple(values)  # the usual case, and far quicker


def _validate(key: str, step: Step[Any]) -> None:
    result_shape(type(step))  # refuses a type of result that could not be stored
    try:
        step.validate()
    except (ProgramError, ValueError) as error:
        raise ProgramError(f"{key}: {error}") from error


def _in_groups(old_groups: tuple[str, ...], key: str, group: str) -> tuple[str, ...]:
    return tuple(old_group + key.removeprefix(group) for old_group in old_groups)


def _still_in_use(old_key: str, new_key: str) -> ProgramError:
    return ProgramError(
        f"{new_key} takes over the record of {old_key} by was=, but a step still has that key. Remove was= or, to give "
        "the key to a new step, do that in a later `pulumi up`."
    )


def _over_the_limit(limit: str) -> ProgramError:
    return ProgramError(f"The composite is over the limit of {limit}. Split it into several resources.")
