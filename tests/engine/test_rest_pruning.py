"""`RestListing` on the real engine."""

from rest_server import Api

THINGS = """
from pulumi_saga import Arg, Args, Composite
from pulumi_saga_rest import Rest, RestListing, RestObject


class ThingsArgs(Args):
    rest: Arg[Rest]


class Things(Composite[ThingsArgs]):
    @classmethod
    def steps(cls, saga, args):
        things = {name: RestObject(path="/things", match={"name": name}, data={"name": name}) for name in "ab"}
        saga.each("thing", things, prune=RestListing(path="/things", keep="builtin", label="name"))
"""


def test_a_refresh_shows_what_was_added_by_hand_and_up_removes_it(stack, host):
    with Api() as api:
        stack.write("things.py", THINGS)
        stack.write("__main__.py", f"from things import *\nThings('things', rest=Rest(url={api.url!r}))")
        api.add(name="root", builtin=True)
        stack.up()
        api.add(name="intruder")
        assert "intruder" in stack.preview("--refresh").output
        assert not api.sent("DELETE")
        stack.up("--refresh")
        assert [thing["name"] for thing in api.held()] == ["root", "a", "b"]
        stack.preview("--refresh", "--expect-no-changes")
        stack.destroy()
        assert api.held() == [{"name": "root", "builtin": True}]
