"""What `prune=True` has a refresh look for."""

from collections.abc import Iterator

from pulumi_saga import Context, Listing
from pulumi_saga_fastly._child import Child
from pulumi_saga_fastly._children import Http3
from pulumi_saga_fastly._declared import step_class
from pulumi_saga_fastly._kinds import KINDS
from pulumi_saga_fastly._products import Product, is_enabled, product_names
from pulumi_saga_fastly._version import Version


class Blocks(Listing):
    block: str

    def objects(self, ctx: Context) -> Iterator[tuple[Child, None]]:
        kind = KINDS[self.block]
        step = step_class(kind)
        for reply in ctx.draft(Version).children(ctx, kind.path).values():
            yield step.of(kind, step.values_in(kind, reply)), None


class UnwantedHttp3(Listing):
    service: str

    def objects(self, ctx: Context) -> Iterator[tuple[Http3, None]]:
        if Http3().is_in_draft(ctx):
            yield Http3(), None


class Products(Listing):
    service: str

    def objects(self, ctx: Context) -> Iterator[tuple[Product, None]]:
        for name in product_names():
            if is_enabled(ctx, self.service, name):
                yield Product(service=self.service, name=name, first_configuration={}), None
