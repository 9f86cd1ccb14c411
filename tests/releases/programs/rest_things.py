from pulumi_saga import Arg, Args, Composite
from pulumi_saga_rest import Rest, RestObject


class ThingsArgs(Args):
    rest: Arg[Rest]
    serial: Arg[int]


class Things(Composite[ThingsArgs]):
    @classmethod
    def steps(cls, saga, args):
        parent = RestObject(path="/things", match={"name": "parent"}, data={"name": "parent", "serial": args.serial})
        parent_id = saga.step("parent", parent).id
        child = RestObject(
            path="/things",
            match={"name": "child"},
            data={"name": "child", "parent": parent_id},
            secret_data={"password": "dummy-password"},
        )
        saga.step("child", child)
        return {}
