"""From the arguments to the steps inside a version, with the checks that span several blocks."""

import copy
import dataclasses
from collections.abc import Iterable
from typing import Any, TypeVar, get_type_hints

from pulumi_saga import ProgramError
from pulumi_saga_fastly import _block, _children, _containers
from pulumi_saga_fastly._args import ServiceVclArgs
from pulumi_saga_fastly._child import Child
from pulumi_saga_fastly._fields import fields_of
from pulumi_saga_fastly._kinds import KINDS, Kind
from pulumi_saga_fastly._service import Json

C = TypeVar("C", bound=Child)

_STEPS: dict[str, type[Child]] = {
    "acl": _containers.Acl,
    "backend": _children.Backend,
    "condition": _children.Condition,
    "dictionary": _containers.Dictionary,
    "director": _block.Director,
    "domain": _children.Domain,
    "header": _children.Header,
    "healthcheck": _children.Healthcheck,
    "logging_s3": _children.LoggingS3,
    "rate_limiter": _block.RateLimiter,
    "snippet": _children.Snippet,
    "vcl": _block.Vcl,
}

# The arguments of the first release. A subclass may have had any other name before `ServiceVclArgs` did.
_FIRST_ARGUMENTS = (
    "activate adopt backends comment conditions default_host default_ttl domains dynamicsnippets fastly force_destroy "
    "headers healthchecks http3 logging_s3s name reuse smoke_test snippets stage stale_if_error stale_if_error_ttl "
    "version_comment versionless_domains"
)


def step_class(kind: Kind) -> type[Child]:
    return _STEPS.get(kind.key, _block.Block)


def taken_by_subclass(cls: type[ServiceVclArgs]) -> set[str]:
    """The arguments that a subclass declares with a meaning of its own, which `ServiceVcl` must not act on."""
    if cls is ServiceVclArgs:
        return set()
    ours = {field.name: field for field in dataclasses.fields(ServiceVclArgs)}
    taken = set()
    for field in dataclasses.fields(cls):
        if ours.get(field.name, field) is field or field.name in _FIRST_ARGUMENTS.split():
            continue
        names_our_class = fields_of(ServiceVclArgs)[field.name].holds_blocks and (
            get_type_hints(cls)[field.name] == get_type_hints(ServiceVclArgs)[field.name]
        )
        if not names_our_class:
            taken.add(field.name)
    return taken


def checked(args: ServiceVclArgs) -> ServiceVclArgs:
    if taken := taken_by_subclass(type(args)):
        args = copy.copy(args)
        vars(args).update({name: fields_of(ServiceVclArgs)[name].default for name in taken})
    if args.force_destroy and args.reuse:
        raise ProgramError("force_destroy deletes the service and reuse keeps it. Set only one of them.")
    if args.name is not None and not args.name.strip():
        raise ProgramError("name is blank. Give one, or leave it out to have one made up.")
    if args.adopt and args.name is None:
        raise ProgramError("adopt=True needs name, the name of the service to take over.")
    if args.vcls and (mains := sum(1 for vcl in args.vcls if vcl.main)) != 1:
        raise ProgramError(f"vcls: {mains} files have main=True. Set it on exactly one.")
    for name in args.acl_entries:
        if name not in [acl.name for acl in args.acls]:
            raise ProgramError(f"acl_entries: there is no ACL named {name!r}. Add it to acls.")
    for name in args.dictionary_items:
        dictionary = next((each for each in args.dictionaries if each.name == name), None)
        if dictionary is None:
            raise ProgramError(f"dictionary_items: there is no dictionary named {name!r}. Add it to dictionaries.")
        if dictionary.write_only:
            raise ProgramError(
                f"dictionary_items: {name!r} is write_only, so its items could not be read or rolled back. "
                "Write them in another way."
            )
    return args


def children_of(args: ServiceVclArgs) -> dict[str, dict[str, Child]]:
    """By the key of their kind, and then by name."""
    children = {}
    for kind in KINDS.values():
        steps = [step_class(kind).of(kind, values) for values in _values_of(args, kind)]
        children[kind.key] = by_name(kind.argument, steps)
    return children


def domains_in(blocks: Iterable[Any]) -> list[Json]:
    return [{"name": block.name.strip().lower(), "comment": block.comment} for block in blocks]


def by_name(argument: str, steps: Iterable[C]) -> dict[str, C]:
    named: dict[str, C] = {}
    for step in steps:
        if step.name.strip() in ("", ".", ".."):  # in a URL, these would address the parent
            raise ProgramError(f"{argument}: {step.name!r} cannot be a name. Choose another.")
        if step.name in named:
            raise ProgramError(f"{argument}: the name {step.name!r} is used twice. Give each its own.")
        named[step.name] = step
    return named


def _values_of(args: ServiceVclArgs, kind: Kind) -> list[Json]:
    blocks = getattr(args, kind.argument)
    if kind.key == "domain":
        return domains_in(blocks)
    if kind.key == "snippet":
        return [vars(block) | {"dynamic": False} for block in blocks] + [
            {"name": block.name, "type": block.type, "priority": block.priority, "content": "", "dynamic": True}
            for block in args.dynamicsnippets
        ]
    if kind.key == "director":
        for name in (name for block in blocks for name in block.backends):
            if name.strip() in ("", ".", ".."):
                raise ProgramError(f"directors: {name!r} cannot be the name of a backend.")
    return [{name: _plain(value) for name, value in vars(block).items() if name != kind.id_field} for block in blocks]


def _plain(value: Any) -> Any:
    return dict(vars(value)) if dataclasses.is_dataclass(value) else value
