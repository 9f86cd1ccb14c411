"""The arguments of a composite, and the connections among them."""

import copy
import dataclasses
from collections.abc import Awaitable, Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Generic, NamedTuple, TypeVar, dataclass_transform

from pulumi_saga._codec.annotations import ARG, annotations_of, refuse_unreadable
from pulumi_saga._codec.values import LEFT_OUT
from pulumi_saga._errors import ProgramError

T = TypeVar("T")
C = TypeVar("C")

if TYPE_CHECKING:
    from pulumi import Asset, Input

    class Arg(Generic[T]):
        """Takes an `Input[T]` in the program, and is a `T` in `steps`."""

        def __get__(self, instance: object, owner: type | None = None) -> T: ...
        def __set__(self, instance: object, value: Input[T | Asset]) -> None: ...

    class ListArg(Generic[T]):
        """Takes a list, whose items may be Outputs too, and is a `list[T]` in `steps`."""

        def __get__(self, instance: object, owner: type | None = None) -> list[T]: ...
        def __set__(self, instance: object, value: Input[Sequence[Input[T | Asset]]]) -> None: ...

    class MapArg(Generic[T]):
        """Takes a dict, whose values may be Outputs too, and is a `dict[str, T]` in `steps`."""

        def __get__(self, instance: object, owner: type | None = None) -> dict[str, T]: ...
        def __set__(self, instance: object, value: Input[Mapping[str, Input[T | Asset]]]) -> None: ...

else:
    Arg = Annotated[T, ARG]
    ListArg = Annotated[list[T], ARG]
    MapArg = Annotated[dict[str, T], ARG]


class Source(NamedTuple):
    """Where a connection's field gets its value when it is left out."""

    config: str | None
    env: tuple[str, ...]
    default: object


def arg(*, default: object = LEFT_OUT, config: str | None = None, env: str | Sequence[str] = ()) -> Any:
    """A field's default, which is copied for each use.

    A field of a `Connection` may name a stack config key and environment variables. When it is left out, they are
    tried in that order at call time, before `default`, and the value is never stored.
    """
    if config or env:
        source = Source(config, (env,) if isinstance(env, str) else tuple(env), default)
        return dataclasses.field(default=LEFT_OUT, metadata={ARG: source})
    if default is LEFT_OUT:
        return dataclasses.field()
    return dataclasses.field(default_factory=lambda: copy.deepcopy(default))


# Not declared frozen: mypy would then type an inherited field by what it takes, and not by what it gives.
@dataclass_transform(kw_only_default=True)
class Args:
    """Subclasses are frozen keyword-only dataclasses with fields of type `Arg`, `ListArg` or `MapArg`. They nest."""

    __pydantic_config__: ClassVar[dict[str, str]] = {"extra": "forbid"}
    _sources: ClassVar[dict[str, Source]] = {}

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        refuse_unreadable(cls, annotations_of(cls))
        # No generated repr: it would print credentials in tracebacks and logs.
        dataclasses.dataclass(frozen=True, kw_only=True, repr=False)(cls)
        fields = dataclasses.fields(cls)  # type: ignore[arg-type]
        cls._sources = {field.name: field.metadata[ARG] for field in fields if ARG in field.metadata}
        if cls._sources and not hasattr(cls, "open"):
            raise ProgramError(
                f"{cls.__name__}.{next(iter(cls._sources))} uses config= or env=, which only a Connection's fields "
                "can. Read the value with pulumi.Config in the program, and pass it as an argument."
            )

    def __repr__(self) -> str:
        return f"{type(self).__name__}(...)"


dataclasses.dataclass(frozen=True, repr=False)(Args)  # so that a composite with no arguments can use it as it is


class Connection(Args, Generic[C]):
    """An address and its credentials, held in a field of a composite's `Args`. Changing it runs no step.

    It may define `fingerprint(self, client)`, which returns what the remote calls itself, such as a cluster's id.
    """

    identity: ClassVar[tuple[str, ...]] = ()
    """The fields that say which remote this is. When one changes, the runner finds out if the remote is another."""

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        names = {field.name for field in dataclasses.fields(cls)}
        if not isinstance(cls.identity, tuple) or not names.issuperset(cls.identity):
            raise ProgramError(f'{cls.__name__}.identity must be a tuple of its field names, such as ("host",).')

    def open(self) -> C | Awaitable[C]:
        """Return a client that threads can share. It is kept for the life of the process. It may be `async`."""
        raise ProgramError(f"{type(self).__name__} needs an open() method that returns its client.")
