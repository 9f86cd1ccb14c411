"""The resource that programs construct."""

import asyncio
import contextlib
import copy
import functools
import inspect
import json
import os
import sys
import types
from collections.abc import Awaitable, Mapping
from typing import Any, ClassVar, Generic, TypeVar, get_args, get_origin, overload

import pulumi

from pulumi_saga._codec.names import name_of, per_class
from pulumi_saga._codec.shapes import Shape, shape_of, type_argument, type_hints
from pulumi_saga._codec.wire import ID, LEDGER, META, PROVIDER, from_wire, is_secret, to_wire
from pulumi_saga._dynamic.sdk import secret_config_keys
from pulumi_saga._errors import JournalError, ProgramError
from pulumi_saga._model.args import Args
from pulumi_saga._model.saga import Saga
from pulumi_saga._model.step import Step

A = TypeVar("A", bound=Args)

# Base64 of a pickle that says `pulumi_saga._host.provider.Provider()`. State holds it, so that name must never change.
PICKLED_PROVIDER = "Y3B1bHVtaV9zYWdhLl9ob3N0LnByb3ZpZGVyClByb3ZpZGVyCih0Ui4="

# Starts the id of a resource whose create stopped before its `id` output was known.
UNFINISHED = "unfinished-"


class Composite(pulumi.CustomResource, Generic[A]):
    """A resource made of steps. Declare its outputs as `pulumi.Output[T]` annotations, and define `steps`.

    Its type is `pulumi-python:dynamic/saga:ClassName`. The class keywords `module=` and `name=` pin the last two parts.
    """

    _type_token: ClassVar[str]
    _annotations: ClassVar[dict[str, Any]]

    def __init_subclass__(cls, module: str = "saga", name: str | None = None, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        cls._type_token = f"pulumi-python:dynamic{module and '/'}{module}:{name or cls.__name__}"
        for hook in ("steps", "migrate"):
            if not inspect.ismethod(method := getattr(cls, hook)) or inspect.iscoroutinefunction(method):
                raise ProgramError(f"{cls.__name__}.{hook} must be a plain function marked @classmethod.")
        # Taken from the SDK's sight: it would check the encoded values against them.
        cls._annotations, cls.__annotations__ = inspect.get_annotations(cls), {}

    @overload
    def __init__(self, resource_name: str, args: A, opts: pulumi.ResourceOptions | None = None) -> None: ...
    @overload
    def __init__(self, resource_name: str, opts: pulumi.ResourceOptions | None = None, **kwargs: Any) -> None: ...
    def __init__(self, resource_name: str, args: Any = None, opts: Any = None, **kwargs: Any) -> None:  # type: ignore[misc]
        cls = type(self)
        if isinstance(args, pulumi.ResourceOptions) and opts is None:
            args, opts = None, args
        if args is not None and (kwargs or not isinstance(args, args_shape(cls).hint)):
            raise ProgramError(
                f"{cls.__name__}({resource_name!r}, ...) takes either one {args_shape(cls).hint.__name__} or keyword "
                "arguments. To pass a dict, write **the_dict."
            )
        opts = copy.copy(opts or pulumi.ResourceOptions())
        # Two composites of the same arguments would name the same objects, so the old one goes first.
        opts.delete_before_replace = opts.delete_before_replace is not False
        inputs = to_wire(kwargs if args is None else vars(args), args_shape(cls), "")
        secret_paths = asyncio.ensure_future(_secret_paths(inputs, []))
        meta = {
            "class": name_of(cls),
            "organization": pulumi.get_organization(),
            "createFirst": not opts.delete_before_replace,
            "preview": pulumi.runtime.is_dry_run(),
            "secretConfig": secret_config_keys(),
        }
        outputs = {wire_name(name): shape for name, shape in output_shapes(cls).items()}
        properties = {
            **dict.fromkeys([*outputs, LEDGER]),
            **inputs,
            META: asyncio.ensure_future(_meta_text(meta, secret_paths)),
            PROVIDER: PICKLED_PROVIDER,
        }
        super().__init__(self._type_token, resource_name, properties, opts)
        values = vars(self)
        for name, shape in outputs.items():
            values[name] = values[name].apply(functools.partial(_decode, shape))
            if name in inputs and pulumi.runtime.is_dry_run():
                values[name] = _secret_if(secret_paths, values[name])  # a preview echoes the input as it was given
        if ID in outputs:
            values["id"] = _declared_id(self.id, values[ID])
        if not pulumi.runtime.is_dry_run() and not os.environ.get("PULUMI_SKIP_CHECKPOINTS"):
            values[LEDGER].apply(_tidy_journal)

    @classmethod
    def steps(cls, saga: Saga, args: A) -> Mapping[str, object] | None:
        """Name the steps in order, and return the outputs. It also runs in preview, so it must have no effects."""
        raise ProgramError(f"{cls.__name__} needs a classmethod steps(cls, saga, args).")

    @classmethod
    def migrate(cls, id: str, outputs: dict[str, Any]) -> Mapping[str, tuple[Step[Any], object]] | None:
        """Turn the state of a hand-written provider into the steps that exist: `{key: (step, result)}`, in order."""
        return None


@per_class
def args_shape(cls: type[Composite[Any]]) -> Shape:
    declared = type_argument(cls, Composite)
    if not (isinstance(declared, type) and issubclass(declared, Args)):
        raise ProgramError(f"{cls.__name__} must name its arguments: derive it from Composite[YourArgs].")
    # A subclass takes more arguments by annotating its own `steps` with them.
    hints = type_hints(cls.steps).values()
    shape = shape_of(next((h for h in hints if isinstance(h, type) and issubclass(h, declared)), declared))
    if taken := shape.fields.keys() & {"resource_name", "args", "opts"}:
        raise ProgramError(f"{shape.hint.__name__}.{taken.pop()} clashes with the constructor's parameter. Rename it.")
    return shape


@per_class
def output_shapes(cls: type[Composite[Any]]) -> dict[str, Shape]:
    shapes = {}
    for owner in reversed(cls.__mro__):
        declared = types.SimpleNamespace(__name__=owner.__name__, __annotations__=vars(owner).get("_annotations", {}))
        for name, hint in type_hints(declared, vars(sys.modules[owner.__module__])).items():
            if (get_origin(hint) or hint) is pulumi.Output:
                shapes[name] = shape_of(next(iter(get_args(hint)), Any))
    return shapes


def wire_name(output: str) -> str:
    return ID if output == "id" else output


async def _secret_paths(value: Any, path: list[str | int]) -> list[list[str | int]]:
    """Where the secret Outputs are. The engine hands the host their values, but not that they were secret."""
    if isinstance(value, pulumi.Output):
        return [path] if await value.is_secret() else await _secret_paths(await value.future(), path)
    if is_secret(value):
        return await _secret_paths(value["value"], path)
    parts = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    return [found for key, part in parts for found in await _secret_paths(part, [*path, key])]


async def _meta_text(meta: dict[str, object], secret_paths: Awaitable[object]) -> str:
    """One string, which costs the SDK and the engine far less than an object."""
    return json.dumps({**meta, "secrets": await secret_paths})


def _decode(shape: Shape, value: object) -> object:
    value = from_wire(value)
    try:
        return shape.load(value, "", stored=True)
    except ProgramError:
        return value  # from a mock, or an input of the same name that a preview echoes


def _secret_if(condition: Any, output: pulumi.Output[Any]) -> pulumi.Output[Any]:
    return pulumi.Output.from_input(condition).apply(lambda secret: pulumi.Output.secret(output) if secret else output)


def _declared_id(assigned: pulumi.Output[str], declared: pulumi.Output[str]) -> pulumi.Output[str]:
    """The engine's id can never change, but unlike an output it is known while an update is previewed."""

    def choose(id: str) -> pulumi.Input[str]:
        if pulumi.runtime.is_dry_run() and not id.startswith(UNFINISHED):
            return id
        return declared.apply(lambda output: output or id)

    return assigned.apply(choose)


async def _tidy_journal(ledger: str | None) -> None:
    """Outputs resolve only once the engine has saved them, so the entry that led to them has done its job."""
    if isinstance(ledger, str):
        from pulumi_saga._journal.journal import Journal  # a preview need not load it

        with contextlib.suppress(JournalError):  # the next run removes it
            revision = json.loads(ledger)["revision"]
            await asyncio.to_thread(lambda: Journal.configured(pulumi.runtime.get_config).tidy(revision))
