"""The steps that state names as `pulumi_saga_fastly:Name`, so that they can move between files. None is public."""

from pulumi_saga_fastly._block import Block, Director, RateLimiter, Vcl
from pulumi_saga_fastly._containers import Acl, Dictionary
from pulumi_saga_fastly._domains import DomainCheck
from pulumi_saga_fastly._entries import AclEntries, DictionaryItems
from pulumi_saga_fastly._live import BlockIds, Staging
from pulumi_saga_fastly._products import ImageOptimizerSettings, Product, ProductConfiguration
from pulumi_saga_fastly._prune import Blocks, Products, UnwantedHttp3

_STEPS = (
    Acl,
    AclEntries,
    Block,
    BlockIds,
    Blocks,
    Dictionary,
    DictionaryItems,
    Director,
    DomainCheck,
    ImageOptimizerSettings,
    Product,
    ProductConfiguration,
    Products,
    RateLimiter,
    Staging,
    UnwantedHttp3,
    Vcl,
)


def step_named(name: str) -> type:
    for step in _STEPS:
        if step.__name__ == name:
            return step
    raise AttributeError(
        f"module {__package__!r} has no attribute {name!r}. It has only ServiceVcl and its arguments. Provider, "
        "outputs, the get_ functions and the other resources stay in pulumi_fastly, so import that package for them."
    )
