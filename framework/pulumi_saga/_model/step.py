"""What an author declares: steps, probes and drafts."""

import dataclasses
import inspect
from collections.abc import AsyncIterable, Awaitable, Iterable
from datetime import timedelta
from typing import Any, ClassVar, Generic, Self, TypeVar, dataclass_transform

from pulumi_saga._codec.annotations import annotations_of, refuse_unreadable
from pulumi_saga._codec.shapes import shape_of
from pulumi_saga._errors import ProgramError, RefusedError, TransientError, UncertainError
from pulumi_saga._model.classify import classify
from pulumi_saga._model.context import Context
from pulumi_saga._model.members import let_override_member_fields

R = TypeVar("R")


@dataclasses.dataclass(frozen=True)
class Found(Generic[R]):
    """What `find` returns for an object that exists."""

    result: R
    """The result that `do` would have returned for this object."""
    _: dataclasses.KW_ONLY
    ours: bool | None = None
    """Whether the object carries this resource's ownership mark, or `None` where that cannot be known."""
    lost: bool = False
    """A value that is shown only once is gone, so the object must be undone and made again."""


@dataclasses.dataclass(frozen=True, kw_only=True)
class Retry:
    """How often, and for how many seconds in all, one call is tried.

    An attempt that is throttled does not count, unless `attempts` is below its default.
    """

    attempts: int = 6
    """The most times that the call is tried, counting the first."""
    timeout: float | timedelta = 300
    """The time for all attempts together, in seconds or as a `timedelta`."""

    def __post_init__(self) -> None:
        if self.attempts < 1 or self._seconds <= 0:
            raise ProgramError("Retry needs at least one attempt and a timeout above zero.")

    @property
    def _seconds(self) -> float:
        return self.timeout.total_seconds() if isinstance(self.timeout, timedelta) else self.timeout


@dataclass_transform(kw_only_default=True, frozen_default=True, field_specifiers=(dataclasses.field,))
class Step(Generic[R]):
    """One remote change with result `R`, and the way back. Subclasses are frozen keyword-only dataclasses.

    Only `identity`, `do` and `undo` are needed. Each other member adds one ability. A hook that takes a context may
    be `async`. Five members are not defined here, so that their names stay free for a class that uses them otherwise:

    - `locate(self, ctx, result)` returns an ARN or a URL that is equal for one object, however it was spelled.
    - `holds_data = True` says that deleting the object loses something.
    - `replace_on`, a tuple of fields, says that only a change to one of these makes a new object.
    - `lag`, in seconds or as a `timedelta`, says how long a write may stay unseen by the remote's reads.
    - `expires(self, result)` returns the `datetime` from which `pulumi up` renews the object, or `None`.
    """

    identity: ClassVar[tuple[str, ...]]
    """The fields or properties that name the remote object. `()`: the server names it, and the key tracks it."""
    idempotent: ClassVar[bool] = False
    """Whether `do` is safe to send again. If it is, it also serves as `update`."""
    delete_first: ClassVar[bool] = False
    """Whether a change deletes the old object before it makes the new one. That can lose data."""
    retry: ClassVar[Retry] = Retry()
    """How often, and for how long, each call to a hook is tried."""
    _saga_checks_owner: ClassVar[bool] = False
    _saga_heeds_lag: ClassVar[bool] = False

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if cls.__module__ != __name__:
            _refuse_member_names(cls)
            refuse_unreadable(cls, annotations_of(cls))
        let_override_member_fields(cls)
        dataclasses.dataclass(cls, frozen=True, kw_only=True)
        if cls.__module__ != __name__ and vars(cls).get("__parameters__"):
            _heed_type_arguments(cls)
        if cls.do is not Step.do and cls.__module__ != __name__:
            _refuse_mistakes(cls)

    def do(self, ctx: Context) -> R | Awaitable[R]:
        """Make the object, with one remote change."""
        raise NotImplementedError

    def undo(self, ctx: Context, result: R, /) -> Awaitable[None] | None:
        """Remove the object, on rollback and on delete. It must succeed if the object is already gone."""
        raise NotImplementedError

    def update(self, ctx: Context, old: Self, result: R, /) -> R | Awaitable[R]:
        """Change the object in place. It must be safe to repeat. Rollback calls `old.update(ctx, self, result)`."""
        raise NotImplementedError

    def find(self, ctx: Context) -> Found[R] | Awaitable[Found[R] | None] | None:
        """Look the object up without a result. It is called before `do`, and after a `do` whose reply was lost."""
        raise NotImplementedError

    def read(self, ctx: Context, result: R, /) -> tuple[Self, R] | Awaitable[tuple[Self, R] | None] | None:
        """Return the live fields, as a step, and the result, or `None` if the object is gone. Let errors raise."""
        raise NotImplementedError

    def wait(self, ctx: Context, result: R, /) -> Awaitable[None] | None:
        """Return once the object is usable. Raise `TransientError` to be called again."""
        raise NotImplementedError

    def validate(self) -> None:
        """Raise `ProgramError` if the fields are wrong. Runs in preview once they are known, and makes no call."""

    def classify(self, error: BaseException) -> TransientError | UncertainError | RefusedError | None:
        """Which kind of failure this is, or `None` for a bug. Knows the standard library, httpx, requests, botocore."""
        return classify(error)

    def supports(self, member: str) -> bool:
        """Whether a hook, `idempotent` or `delete_first` applies. Override it where the fields decide that."""
        return _defines(type(self), member)

    @classmethod
    def upgrade(cls, fields: dict[str, Any]) -> dict[str, Any]:
        """Bring stored fields up to date. It sees every record, so it must leave current ones as they are."""
        return fields

    def _saga_respell(self, ctx: Context, old: Any, result: Any, /) -> tuple[Self, R] | None:
        """For the shipped steps, some of whose objects can be named in several ways.

        `old` is the step of a record that has this step's key, or this very step when its connection has changed. If
        it stands for the object that this step names, return it and its result, spelled as this step is.
        """
        return None

    def _saga_can_resend(self) -> bool:
        """`False` where `update` only records settings, so that `state redo` has to make the object again."""
        return True

    def _saga_overwrites_unseen(self) -> bool:
        """Whether an update replaces a value that `read` cannot see. If so, an adoption updates only after commit."""
        return False


class Probe(Step[R]):
    """A step that has only `do`, and changes nothing. It runs again when its fields or any earlier step changed.

    With `refreshes = True`, `pulumi refresh` runs it too, and a changed answer changes the steps that use it.
    """

    identity = ()


class Listing(Probe[None]):
    """Lists every object of a set, for `each(..., prune=...)`. Subclasses are frozen keyword-only dataclasses."""

    def objects(self, ctx: Context) -> "_Objects | Awaitable[_Objects] | AsyncIterable[tuple[Step[Any], object]]":
        """Each object on the remote, declared or not, as a step with its result. An error must be raised."""
        raise NotImplementedError

    def do(self, ctx: Context) -> None:
        """Nothing is made for a listing."""


_Objects = Iterable[tuple[Step[Any], object]]


class Draft(Step[R]):
    """A staged copy that children are written to, for APIs that stage changes and then switch.

    `do` makes the first draft and `fork` each later one. `undo` is optional: it drops a draft that was rolled back,
    superseded or destroyed. Without it, a spare draft is taken to be harmless, and a call with no reply is resent.
    """

    def fork(self, ctx: Context, result: R, /) -> R | Awaitable[R]:
        """Make a new draft that holds the same children as the one with this result."""
        raise NotImplementedError


_MAY_BE_ASYNC = ("do", "undo", "update", "find", "read", "wait", "fork")
_HOOKS = (*_MAY_BE_ASYNC, "validate", "classify", "supports", "upgrade")
_FLAGS = ("idempotent", "delete_first")


def _defines(cls: type, member: str) -> bool:
    found = getattr(cls, member, None)
    return bool(found) and found is not getattr(Draft, member)


def _heed_type_arguments(cls: Any) -> None:
    """`Holder[Secret[str]](...)` tells the step its type only by setting `__orig_class__`, and a step is frozen."""
    refuse = cls.__setattr__

    def set_attribute(step: Any, name: str, value: Any) -> None:
        if name == "__orig_class__":
            shape_of(value).mark_secrets(step)
        refuse(step, name, value)

    cls.__setattr__ = set_attribute


def _refuse_member_names(cls: type) -> None:
    for name, hint in annotations_of(cls).items():
        if name in (*_HOOKS, *_FLAGS, "identity", "retry") and "ClassVar" not in str(hint):
            raise ProgramError(
                f"{cls.__name__} has a field named {name}, which is a member of Step. "
                f"Rename the field or, to set the member, write `{name} = ...` with no annotation."
            )


def _refuse_mistakes(cls: Any) -> None:
    name, fields = cls.__name__, [field.name for field in dataclasses.fields(cls)]
    for hook in _HOOKS:
        method: Any = getattr(cls, hook, None)
        if inspect.isasyncgenfunction(method) or inspect.isgeneratorfunction(method):
            raise ProgramError(f"{name}.{hook} must be a plain function, which returns and does not yield.")
        if inspect.iscoroutinefunction(method) and hook not in _MAY_BE_ASYNC:
            raise ProgramError(f"{name}.{hook} must be a plain function. It makes no call, so it need not be async.")
    if issubclass(cls, Probe):
        if extra := [hook for hook in ("undo", "update", "find", "read", "wait") if _defines(cls, hook)]:
            raise ProgramError(f"{name} is a Probe, so its {extra[0]} would never run. Derive it from Step.")
        return
    if not isinstance(getattr(cls, "identity", None), tuple):
        raise ProgramError(
            f'{name} needs `identity`, a tuple of the fields that name the remote object, such as ("name",). '
            "Use () when the server names it."
        )
    for part in cls.identity:
        if part not in fields and not isinstance(getattr(cls, part, None), property):
            raise ProgramError(f"{name}.identity names {part!r}, which is not one of its fields: {', '.join(fields)}.")
    if issubclass(cls, Draft):
        if not _defines(cls, "fork") or any(_defines(cls, way) for way in ("update", *_FLAGS)):
            raise ProgramError(f"{name} is a Draft, so it needs fork(ctx, result), and no other way to change.")
        return
    changeable = [field for field in fields if field not in cls.identity]
    if cls.identity and changeable and not any(_defines(cls, way) for way in ("update", *_FLAGS)):
        raise ProgramError(
            f"{name} has no way to change {', '.join(changeable)}. Define update, set `idempotent = True` if do "
            "overwrites, or set `delete_first = True` to remove the object and make it again."
        )
