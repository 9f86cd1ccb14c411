"""A composite with a pruned set, and other steps beside it."""

from pulumi_saga import Arg, Args, Composite, MapArg, arg
from pulumi_saga_rest import Rest, RestListing, RestObject
from rest_composites import Failure


class PrunedArgs(Args):
    rest: Arg[Rest]
    objects: MapArg[RestObject]
    listing: Arg[RestListing]
    others: MapArg[RestObject] = arg(default={})
    adopt: Arg[bool] = arg(default=False)
    fail: Arg[bool] = arg(default=False)


class Pruned(Composite[PrunedArgs]):
    @classmethod
    def steps(cls, saga, args):
        saga.each("other", args.others)
        saga.each("object", args.objects, prune=args.listing, adopt=args.adopt)
        if args.fail:
            saga.step("failure", Failure())
