"""The resource that programs construct."""

import asyncio
import copy
import inspect
import os
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, ClassVar, Generic, TypeVar, overload

import pulumi

from pulumi_saga._codec.names import name_of, per_class
from pulumi_saga._codec.natural import notes_of
from pulumi_saga._dynamic import folders, options, packages, sdk
from pulumi_saga._dynamic.arguments import Resolved, encode_arguments, secret_fields, shown
from pulumi_saga._dynamic.leftovers import warn_of_leftovers
from pulumi_saga._dynamic.outputs import Decoder
from pulumi_saga._dynamic.properties import ID, LEDGER, META, PROVIDER, Meta, property_name
from pulumi_saga._dynamic.signature import args_shape, hide_annotations, output_shapes
from pulumi_saga._dynamic.tidying import tidy_journal
from pulumi_saga._errors import ProgramError
from pulumi_saga._model.args import Args
from pulumi_saga._model.definition import Definition
from pulumi_saga._model.saga import Saga
from pulumi_saga._model.step import Step
from pulumi_saga._service.requests import UNFINISHED_ID

A = TypeVar("A", bound=Args)

# Base64 of a pickle that says `pulumi_saga._host.provider.Provider()`. State holds it, so that name must never change.
PICKLED_PROVIDER = "Y3B1bHVtaV9zYWdhLl9ob3N0LnByb3ZpZGVyClByb3ZpZGVyCih0Ui4="


class Composite(pulumi.CustomResource, Generic[A]):
    """A resource made of steps. Declare its outputs as `pulumi.Output[T]` annotations, and define `steps`.

    Its type is `pulumi-python:dynamic/saga:ClassName`. The class keywords `module=` and `name=` pin the last two parts.
    """

    _type_token: ClassVar[str]
    _annotations: ClassVar[dict[str, Any]]

    def __init_subclass__(cls, module: str = "saga", name: str | None = None, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        package = f"dynamic/{module}" if module else "dynamic"
        cls._type_token = f"pulumi-python:{package}:{name or cls.__name__}"
        for hook in ("steps", "migrate"):
            method = getattr(cls, hook)
            if not inspect.ismethod(method) or inspect.iscoroutinefunction(method):
                raise ProgramError(f"{cls.__name__}.{hook} must be a plain function marked @classmethod.")
        hide_annotations(cls)
        if not sdk.in_host():
            folders.announce_script()
            sdk.after_each_program(warn_of_leftovers)

    @overload
    def __init__(self, resource_name: str, args: A, opts: pulumi.ResourceOptions | None = None) -> None:
        """Declare the resource, with its arguments as one `Args`. `delete_before_replace` defaults to `True`."""

    @overload
    def __init__(self, resource_name: str, opts: pulumi.ResourceOptions | None = None, **kwargs: Any) -> None:
        """Declare the resource, with its arguments as keywords. `delete_before_replace` defaults to `True`."""

    def __init__(self, resource_name: str, args: Any = None, opts: Any = None, **kwargs: Any) -> None:  # type: ignore[misc]
        """Declare the resource, with its arguments as one `Args` or as keywords."""
        cls = type(self)
        sdk.refuse_in_provider(f"The resource {cls.__name__}")
        definition = definition_of(cls)
        args_class = definition.arguments.hint
        if isinstance(args, pulumi.ResourceOptions) and opts is None:
            args, opts = None, args
        if args is not None and (kwargs or not isinstance(args, args_class)):
            raise ProgramError(
                f"{cls.__name__}({resource_name!r}, ...) takes either one {args_class.__name__} or keyword "
                "arguments. To pass a dict, write **the_dict."
            )
        opts = copy.copy(opts or pulumi.ResourceOptions())
        package = packages.package_of(cls)
        if package:
            token = packages.plugin_token(package, cls._type_token)
            opts.aliases = options.with_dynamic_type(opts.aliases, cls._type_token)
        else:
            token = cls._type_token
            options.refuse_import(definition, opts)
        # Two composites of the same arguments would name the same objects, so the old one goes first.
        opts.delete_before_replace = opts.delete_before_replace is not False
        inputs = encode_arguments(kwargs if args is None else vars(args), definition.arguments)
        resolved = asyncio.ensure_future(Resolved.of(inputs))
        meta = Meta(
            composite=name_of(cls),
            organization=pulumi.get_organization(),
            create_first=not opts.delete_before_replace,
            preview=pulumi.runtime.is_dry_run(),
            secret_config=sdk.secret_config_keys(),
            secret_fields=secret_fields(inputs, definition.arguments),
            program_folders={} if package or sdk.is_mocked() else folders.program_folders(),
        )
        outputs = {property_name(name): shape for name, shape in definition.outputs.items()}
        properties = {
            **dict.fromkeys([*outputs, LEDGER]),
            **dict.fromkeys(inputs),  # `shown` leaves out what is None, and every input is an attribute too
            **shown(inputs),
            META: asyncio.ensure_future(_completed(meta, self, sdk.final_options(self, opts), resolved)),
        }
        if not package:
            properties[PROVIDER] = PICKLED_PROVIDER
        super().__init__(token, resource_name, properties, opts)
        options.warn_of_other_providers(self, definition, opts, package or "pulumi-python")
        values = vars(self)
        decoder = Decoder(values[META], values[LEDGER], resolved)
        for name, shape in outputs.items():
            values[name] = decoder.decoded(values[name], name, shape)
            if name in inputs and pulumi.runtime.is_dry_run():
                values[name] = _secret_if_any_is(resolved, values[name])  # a preview echoes the input as it was given
        if ID in outputs:
            values["id"] = _declared_id(self.id, values[ID])
        if not pulumi.runtime.is_dry_run() and not os.environ.get("PULUMI_SKIP_CHECKPOINTS"):
            values[LEDGER].apply(lambda ledger: tidy_journal(ledger, packages.settings_for(package)))

    @classmethod
    def steps(cls, saga: Saga, args: A) -> Mapping[str, object] | None:
        """Declare the steps in order, and return the outputs. It also runs in preview, so it must have no effects."""
        raise ProgramError(f"{cls.__name__} needs a classmethod steps(cls, saga, args).")

    @classmethod
    def migrate(cls, id: str, outputs: dict[str, Any]) -> Mapping[str, tuple[Step[Any], object]] | None:
        """Turn the state of a hand-written provider into the steps that exist: `{key: (step, result)}`, in order."""
        return None


@per_class
def definition_of(cls: type[Composite[Any]]) -> Definition:
    arguments = args_shape(cls, Composite)
    from_id = getattr(cls, "from_id", None)
    return Definition(cls.__name__, cls._type_token, arguments, output_shapes(cls), cls.steps, cls.migrate, from_id)


async def _completed(
    meta: Meta,
    resource: Composite[Any],
    final_options: Callable[[], pulumi.ResourceOptions],
    resolving: Awaitable[Resolved],
) -> object:
    """It runs after the constructor, when the SDK has added what the resource inherits from its parent."""
    opts = final_options()
    resolved = await resolving
    dynamic_type = resource._type_token if packages.package_of(type(resource)) else ""
    return meta._replace(
        secret_paths=resolved.secret_paths,
        protect=sdk.is_protected(resource) or bool(opts.protect),
        aliases=await sdk.alias_urns(resource, opts, dynamic_type),
        notes=notes_of(resolved.arguments),
        # Release 1 passed a whole number from an Output on as a float, and an upgrade must change nothing.
        kept_paths=options.ignored_paths(opts) + resolved.whole_numbers,
        may_replace=bool(opts.replace_on_changes) or await sdk.may_have_transforms(opts),
    ).as_property()


def _secret_if_any_is(arguments: pulumi.Input[Resolved], output: pulumi.Output[Any]) -> pulumi.Output[Any]:
    def choose(resolved: Resolved) -> pulumi.Output[Any]:
        return pulumi.Output.secret(output) if resolved.secret_paths else output

    resolving: pulumi.Output[Resolved] = pulumi.Output.from_input(arguments)
    return resolving.apply(choose)


def _declared_id(assigned: pulumi.Output[str], declared: pulumi.Output[str]) -> pulumi.Output[str]:
    """The engine's id can never change, but unlike an output it is known while an update is previewed."""

    def choose(id: str) -> pulumi.Input[str]:
        if pulumi.runtime.is_dry_run() and not id.startswith(UNFINISHED_ID):
            return id
        return declared.apply(lambda output: output or id)

    return assigned.apply(choose)
