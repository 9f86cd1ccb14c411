"""The composite: which steps make up a service, and in what order."""

from typing import Any

import pulumi

from pulumi_saga import Composite, Context, Saga
from pulumi_saga_fastly import _children, _declared, _live, _products, _prune
from pulumi_saga_fastly._args import ServiceVclArgs
from pulumi_saga_fastly._attributes import ArgumentsAsOutputs
from pulumi_saga_fastly._child import Child
from pulumi_saga_fastly._domains import DomainCheck, VersionlessDomain
from pulumi_saga_fastly._entries import AclEntries, DictionaryItems
from pulumi_saga_fastly._import import arguments_of
from pulumi_saga_fastly._service import Protection, Service
from pulumi_saga_fastly._smoke import SmokeTest
from pulumi_saga_fastly._version import Validation, Version, VersionInfo

# The outputs that have ids by name, and the kind of block of each.
_ID_OUTPUTS = {"acl_ids": "acl", "dictionary_ids": "dictionary", "ratelimiter_ids": "rate_limiter"}


class ServiceVcl(ArgumentsAsOutputs, Composite[ServiceVclArgs], module="fastly", name="ServiceVcl"):
    """A Fastly delivery service. A create that fails leaves nothing; an update that fails leaves the old version on.

    It takes the arguments of `pulumi_fastly.ServiceVcl`. The resource's `id` is the service's.
    """

    id: pulumi.Output[str]
    """The service's id in Fastly."""
    name: pulumi.Output[str]
    """The service's name in Fastly."""
    active_version: pulumi.Output[int | None]
    """The version that is serving, or `None` if none is."""
    cloned_version: pulumi.Output[int]
    """The version that holds the declared configuration, whether or not it is active."""
    staged_version: pulumi.Output[int | None]
    """The version that `stage` has put in the staging environment."""
    dynamic_snippet_ids: pulumi.Output[dict[str, str]]
    """The ids of the `dynamicsnippets`, by name."""
    acl_ids: pulumi.Output[dict[str, str] | None]
    """By name, if there are any `acls`."""
    dictionary_ids: pulumi.Output[dict[str, str] | None]
    """By name, if there are any `dictionaries`."""
    ratelimiter_ids: pulumi.Output[dict[str, str] | None]
    """By name, if there are any `rate_limiters`."""

    @classmethod
    def steps(cls, saga: Saga, args: ServiceVclArgs) -> dict[str, object]:
        args = _declared.checked(args)
        children = _declared.children_of(args)
        domains = [_children.Domain(**values) for values in _declared.domains_in(args.versionless_domains)]
        versionless = _declared.by_name("versionless_domains", domains)

        service = saga.step("service", Service(name=args.name, reuse=args.reuse), adopt=args.adopt)
        _switch_products_on(saga, args, service.id)  # first, since the version may need them
        draft = _write_version(saga, args, service.id, children)
        version = draft.number
        links_first = draft.links_first is not False  # a preview does not know it of a new version, which always does
        classic_only = sorted(children["domain"].keys() - versionless.keys())
        if classic_only and not args.activate and links_first:  # for a version of the first release, it would be a diff
            saga.step("domain_check", DomainCheck(service=service.id, classic_only=classic_only))
        _write_live_data(saga, args, service.id)  # before validation, which compiles the text of dynamic snippets too
        saga.step("validation", Validation(service=service.id, version=version))

        outputs: dict[str, object] = {"id": service.id, "name": service.name, "cloned_version": version}
        outputs["dynamic_snippet_ids"] = {}
        if args.dynamicsnippets:
            snippet_ids = _live.SnippetIds(service=service.id, version=version)
            outputs["dynamic_snippet_ids"] = saga.step("snippet_ids", snippet_ids)
        for output, kind in _ID_OUTPUTS.items():
            if children[kind]:
                outputs[output] = saga.step(output, _live.BlockIds(service=service.id, version=version, block=kind))

        links = {
            name: VersionlessDomain(name=name, comment=domain.comment, service=service.id)
            for name, domain in versionless.items()
        }
        # A name that moves here from `domains` must be linked while the old version still serves it.
        if links_first:
            saga.each("versionless_domain", links, adopt=args.adopt)
        if args.stage:
            staging = _live.Staging(service=service.id, version=version, active=version)
            saga.step("staging", staging, within="service", retain=True)
            outputs["staged_version"] = version
        if args.activate:
            activation = _live.Activation(service=service.id, version=version, active=version)
            saga.step("activation", activation, within="service", retain=True)
            outputs["active_version"] = version
        else:
            looking = _live.ActiveVersion(service=service.id)
            outputs["active_version"] = saga.step("active_version", looking, within="service")
        if not links_first:
            saga.each("versionless_domain", links, adopt=args.adopt)
        if args.smoke_test and args.activate:
            saga.step("smoke_test", SmokeTest(**vars(args.smoke_test)))

        saga.step("comment", _live.Comment(service=service.id, comment=args.comment), within="service")
        saga.step("protection", Protection(service=service.id, may_deactivate=args.force_destroy or args.reuse))
        return outputs

    @classmethod
    def from_id(cls, ctx: Context, id: str) -> ServiceVclArgs:
        """The id is the service's. Its active version is read or, if there is none, its latest."""
        return arguments_of(ctx, id)


def _switch_products_on(saga: Saga, args: ServiceVclArgs, service: str) -> None:
    enabled = _products.enabled_in(args.product_enablement)
    products = {
        name: _products.Product(service=service, name=name, first_configuration=configuration)
        for name, configuration in enabled.items()
    }
    # As in pulumi_fastly, a program with no such block says nothing of products.
    listing = _prune.Products(service=service) if args.prune and args.product_enablement else None
    saga.each("product", products, within="service", prune=listing)
    for name, configuration in enabled.items():
        if configuration:
            step = _products.ProductConfiguration(service=service, name=name, configuration=configuration)
            saga.step(f"product_configuration/{name}", step, within=f"product/{name}")


def _write_version(
    saga: Saga, args: ServiceVclArgs, service: str, children: dict[str, dict[str, Child]]
) -> VersionInfo:
    settings: dict[str, _children.Setting] = {}
    if args.version_comment:
        settings["version_comment"] = _children.VersionComment(comment=args.version_comment)
    settings["settings"] = _children.Settings(
        default_host=args.default_host,
        default_ttl=args.default_ttl,
        stale_if_error=args.stale_if_error,
        stale_if_error_ttl=args.stale_if_error_ttl,
    )
    if args.http3:
        settings["http3"] = _children.Http3()
    image_settings = {}
    if args.image_optimizer_default_settings:
        image_settings["image_optimizer"] = _products.ImageOptimizerSettings.of(args.image_optimizer_default_settings)

    def is_complete(ctx: Context, version: VersionInfo) -> bool:
        groups: list[dict[str, Any]] = [settings, *children.values(), image_settings]
        return all(step.live_in(ctx, version) == step for group in groups for step in group.values())

    with saga.draft(
        "version", Version(service=service).unless_adopted_as_it_is(is_complete), within="service"
    ) as draft:
        for key, setting in settings.items():
            draft.step(key, setting)
        if args.prune and not args.http3:
            draft.each("no_http3", {}, prune=_prune.UnwantedHttp3(service=service))
        for kind, steps in children.items():  # one at a time: concurrent writes to a service are not safe
            draft.each(kind, steps, adopt=args.adopt, prune=_prune.Blocks(block=kind) if args.prune else None)
        for key, setting in image_settings.items():  # after the backends, whose shields it needs
            draft.step(key, setting)
    return draft.result


def _write_live_data(saga: Saga, args: ServiceVclArgs, service: str) -> None:
    contents = {
        snippet.name: _live.SnippetContent(service=service, name=snippet.name, content=snippet.content)
        for snippet in args.dynamicsnippets
        if snippet.content is not None
    }
    # `retain`: leaving the text out hands it over as it is.
    saga.each("snippet_content", contents, within="service", retain=True)
    items = {name: DictionaryItems.of(service, name, items) for name, items in args.dictionary_items.items() if items}
    saga.each("dictionary_items", items, within="service")
    entries = {name: AclEntries.of(service, name, blocks) for name, blocks in args.acl_entries.items() if blocks}
    saga.each("acl_entries", entries, within="service")
