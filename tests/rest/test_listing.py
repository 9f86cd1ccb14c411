"""Pruning with `RestListing`."""

import re

import pytest

from pulumi_saga.testing import Harness, KilledError, OperationError, sweep
from pulumi_saga.testing._loopback import Reply
from pulumi_saga_rest import RestCall, RestListing, RestObject, RestSearch
from rest_composites import thing
from rest_lagging import LaggingApi
from rest_pruned import Pruned

IN_THE_BODY = RestCall(method="POST", path="/remove", id_field="id")


class Set(Harness):
    def __init__(self, api):
        super().__init__(Pruned)
        self.api = api

    def declare(self, *objects, others=(), adopt=False, fail=False, **listing):
        self.args = {
            "rest": {"url": self.api.url},
            "objects": {str(number): step for number, step in enumerate(objects)},
            "others": {str(number): step for number, step in enumerate(others)},
            "listing": RestListing(**{"path": "/things"} | listing),
            "adopt": adopt,
            "fail": fail,
        }
        self.up(self.args)

    def prune(self):
        """Returns the names that are left."""
        self.refresh()
        self.said = "".join(self.messages)
        self.up(self.args)
        self.said += "".join(self.messages)
        return sorted(each["name"] for each in self.api.things.values())


@pytest.fixture
def things(api):
    return Set(api)


def also_answers(api, answer):
    """`answer` gets the request and the usual answer, and may return `None` for that."""
    usual = api.answer
    api.answer = lambda request: answer(request, usual) or usual(request)


def deletes_through_a_body(api):
    def answer(request, usual):
        if request.path == "/remove":
            return Reply(204 if api.things.pop(str(request.data["id"]), None) else 404)
        return None

    also_answers(api, answer)


def also_by_name(api):
    """`/things/NAME` leads to the same object as `/things/ID`, and so does `/v2/things/ID`."""

    def answer(request, usual):
        target = request.target.removeprefix("/v2")
        for id, each in api.things.items():
            if target.lower() == f"/things/{each['name']}":
                target = f"/things/{id}"
        return usual(type(request)(request.method, target, request.headers, request.body))

    also_answers(api, answer)


@pytest.mark.parametrize(
    "search",
    [
        RestSearch(),
        RestSearch(items="items", next="next"),
        RestSearch(items="items", next="cursor", cursor_param="after"),
        RestSearch(items="items", page_param="page"),
        RestSearch(items="items", offset_param="offset", method="POST", path="/things/search", data={}),
        RestSearch(items="[].id", read_each=True),
    ],
)
def test_what_was_added_by_hand_goes_from_every_page(api, things, search):
    api.paging = "body" if search.items == "items" else "link"
    api.add(name="first")
    declared = [thing(name, search=search, outputs={"name": "name"}) for name in "abc"]
    things.declare(*declared, search=search, label="name", keep="builtin")
    for name in "x", "y", "z":
        api.add(name=name)
    api.add(name="root", builtin=True)
    things.refresh()
    assert not api.sent("DELETE")
    assert things.preview(things.args)
    assert "name = z" in "".join(things.messages)
    assert things.prune() == ["a", "b", "c", "root"]
    assert "not pruned" not in things.said
    things.refresh()
    assert not things.preview(things.args)


def test_an_empty_set_prunes_everything_and_a_destroy_takes_what_was_found(api, things):
    things.declare()
    assert things.prune() == []
    api.add(name="x")
    assert things.prune() == []
    api.add(name="y")
    things.refresh()
    things.destroy()
    assert not api.things


def test_keep_may_cover_a_declared_object_and_spares_what_it_cannot_judge(api, things):
    things.declare(thing("a", {"kind": "system"}), keep="starts_with(kind, 'sys')")
    api.add(name="x", kind="custom")
    api.add(name="kindless")
    assert things.prune() == ["a", "kindless"]
    assert "lacks a value of the type that keep needs" in things.said


@pytest.mark.parametrize("list_shows_marks", [True, False])
@pytest.mark.parametrize("named_by", ["the listing", "the steps"])
def test_another_resources_mark_spares_its_object(api, things, one, named_by, list_shows_marks):
    if not list_shows_marks:

        def without_marks(request, usual):
            if (request.method, request.path) == ("GET", "/things"):
                return Reply(200, [{"id": each["id"], "name": each["name"]} for each in api.things.values()])
            return None

        also_answers(api, without_marks)
    one.make(thing("theirs", mark_field="mark"))
    if named_by == "the listing":
        things.declare(thing("a"), mark_field="mark")
    else:
        things.declare(thing("a", mark_field="mark"))
    api.add(name="x", mark="a note")
    assert things.prune() == ["a", "theirs"]


def test_an_object_that_gets_a_mark_after_the_refresh_stays(api, things):
    things.declare(mark_field="mark")
    stray = api.add(name="x")
    things.refresh()
    stray["mark"] = "0123456789abcdef" * 2
    things.up(things.args)
    assert api.held() == [{"name": "x"}]
    assert "is not pruned" in "".join(things.messages)


OWN_STEPS = {
    "the same way": (thing("own"), True),
    "by its name": (RestObject(path="/things", object_id="own", data={"name": "own"}), True),
    "by its name in capitals": (RestObject(path="/things", object_id="OWN", data={"name": "own"}), True),
    "by another id": (thing("own", id_field="name"), True),
    "with a final slash": (thing("own", path="/things/"), True),
    "through a body": (thing("own", on_delete=IN_THE_BODY, outputs={"name": "name"}), True),
    "from the list": (thing("own", on_read=None), True),
    "with a query": (thing("own", path="/things?v=2"), False),
    "by another path": (thing("own", path="/v2/things"), False),
    "with no read": (thing("own", on_read=None, search=None, on_delete=IN_THE_BODY), False),
}


@pytest.mark.parametrize("in_the_set", [True, False])
@pytest.mark.parametrize("way", OWN_STEPS)
def test_our_own_object_is_never_a_stray(api, things, way, in_the_set):
    step, is_certain = OWN_STEPS[way]
    deletes_through_a_body(api)
    also_by_name(api)
    things.declare(*[step] * in_the_set, others=[step] * (not in_the_set))
    api.add(name="x")
    # The runner prunes nothing from a set whose listing lacks a member.
    assert things.prune() == (["own", "x"] if in_the_set and not is_certain else ["own"])
    assert ("may be one of this resource's" in things.said) is not is_certain


def test_a_copy_of_a_declared_object_goes(api, things):
    things.declare(thing("a"))
    api.add(name="a")
    assert things.prune() == ["a"]
    assert list(api.things) == ["1"]


def test_a_delete_through_a_body(api, things):
    deletes_through_a_body(api)
    things.declare(thing("a", on_delete=IN_THE_BODY), on_delete=IN_THE_BODY)
    api.add(name="x")
    api.add(name="wanted")
    things.refresh()
    wanted = thing("wanted", on_delete=IN_THE_BODY, outputs={"name": "name"})
    things.declare(thing("a", on_delete=IN_THE_BODY), wanted, on_delete=IN_THE_BODY, adopt=True)
    assert things.prune() == ["a", "wanted"]
    assert list(api.things) == ["1", "3"]


@pytest.mark.parametrize("on_read", [RestCall(), None])
def test_a_delete_that_misses_is_an_error(api, things, on_read):
    things.declare(on_read=on_read, on_delete=RestCall(path="/thing/{id}"))
    api.add(name="x")
    with pytest.raises(OperationError, match="Check on_delete"):
        things.prune()


def test_declaring_a_stray_adopts_it_and_a_rollback_gives_it_back(api, things):
    things.declare()
    api.add(name="x", size=1)
    things.refresh()
    with pytest.raises(OperationError, match="a later step failed"):
        things.declare(thing("x", {"size": 2}), fail=True)
    assert [request.data["size"] for request in api.sent("PUT")] == [2, 1]
    assert api.held() == [{"name": "x", "size": 1}]
    things.declare(thing("x", {"size": 2}))
    assert things.prune() == ["x"]
    assert api.things == {"1": {"id": 1, "name": "x", "size": 2}}


def test_a_rollback_after_a_kill_never_blanks_a_stray(api, things):
    things.declare()
    api.add(name="x", size=1)
    things.refresh()
    things.kill_at("do", "failure")
    with pytest.raises(KilledError):
        things.declare(thing("x", {"size": 2}), fail=True)
    with pytest.raises(OperationError, match="a later step failed"):
        things.declare(thing("x", {"size": 2}), fail=True)
    assert api.held() == [{"name": "x", "size": 2}]
    assert "may keep its declared data" in "".join(things.messages)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"on_update": RestCall(data={"size": 2}, merge=False)}, "cannot be adopted"),
        ({"on_update": None}, "cannot be changed in place"),
        ({"shown_once": {"key": "key"}}, "shown only when the object was made"),
    ],
)
def test_a_stray_that_cannot_be_adopted_is_left_as_it_is(api, things, options, message):
    things.declare()
    api.add(name="x", size=1)
    things.refresh()
    with pytest.raises(OperationError, match=message):
        things.declare(thing("x", {"size": 2}, **options))
    assert "may keep" not in "".join(things.messages)
    assert api.held() == [{"name": "x", "size": 1}]


def test_a_stray_with_no_update_is_adopted_by_way_of_keep(api, things):
    things.declare()
    api.add(name="x")
    things.refresh()
    things.declare(keep="name == 'x'")
    things.declare(thing("x", on_update=None), adopt=True)
    assert things.prune() == ["x"]
    assert list(api.things) == ["1"]


def test_a_stray_is_not_deleted_for_a_step_with_recreate(api, things):
    things.declare()
    api.add(name="x", size=1)
    things.refresh()
    with pytest.raises(OperationError, match="it is being adopted"):
        things.declare(thing("x", {"size": 2}, recreate=True))
    assert api.held() == [{"name": "x", "size": 1}]
    things.declare()
    things.declare(thing("x", {"size": 2}, recreate=True))
    assert api.held() == [{"name": "x", "size": 2}]


@pytest.mark.parametrize("on_second_page", [False, True])
@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (Reply(401), "401"),
        (Reply(404), "404"),
        (Reply(500), "500"),
        (Reply(204), "has no list"),
        (Reply(200, {}), "has no list"),
        (Reply(200, {"error": "try later"}), "has no list"),
        (Reply(200, [1, 2]), "are not objects"),
        (Reply(200, [{"name": "no id"}]), "no usable id"),
        (Reply(200, [{"id": ".."}]), "no usable id"),
        (Reply(200, [{"id": 99}]), "lists 99, which cannot be read"),
    ],
)
def test_a_list_that_is_not_whole_fails_the_refresh(api, things, reply, message, on_second_page):
    things.declare(thing("a"))
    api.add(name="x")
    api.add(name="y")
    page = "/things?after=2" if on_second_page else "/things"
    also_answers(api, lambda request, usual: reply if request.target == page else None)
    with pytest.raises(OperationError, match=message):
        things.refresh()
    assert not things.preview(things.args)


def test_an_api_that_leaves_an_empty_list_out_must_be_declared_so(api, things):
    api.answer = lambda request: Reply(200, {"total": 0})
    things.declare(search=RestSearch(items="items"))
    with pytest.raises(OperationError, match=r"end search.items with \|\| `\[\]`"):
        things.refresh()
    things.declare(search=RestSearch(items="items || `[]`"))
    assert things.prune() == []


def test_what_the_list_shows_as_deleted_is_no_stray(api, things):
    things.declare(gone_when="state == 'deleted'")
    api.add(name="x", state="deleted")
    assert things.prune() == ["x"]
    assert not api.sent("DELETE")


def test_on_an_api_that_lags():
    with LaggingApi(lag=20) as api:
        things = Set(api)
        api.add(name="x")
        things.declare(thing("a", lag=30), lag=30)
        assert things.prune() == ["a"]
        assert things.prune() == ["a"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"path": "things"}, "must start with one slash"),
        ({"path": "/boards/{board}/things"}, "Add it to params"),
        ({"keep": "name =="}, "keep has"),
        ({"keep": 'name == "root"'}, "Put text in single quotes"),
        ({"keep": ""}, "keep has"),
        ({"label": "a-b"}, "label has"),
        ({"id_field": "a-b"}, "id_field has"),
        ({"on_delete": RestCall(path="/things")}, "does not say which object goes"),
        ({"search": RestSearch(next="next", page_param="page")}, "one way of paging"),
    ],
)
def test_wrong_fields_are_refused_before_any_request(api, things, options, message):
    with pytest.raises(OperationError, match=message):
        things.declare(thing("a"), **options)
    assert not api.sent("POST")


@pytest.mark.parametrize("hook", ["before", "after"])
def test_a_kill_while_it_prunes(api, things, hook):
    things.declare(thing("a"))
    api.add(name="x")
    things.refresh()
    (key,) = set(re.findall(r"object/undeclared-\w+", "".join(things.messages)))
    things.kill_at("undo", key, after=hook == "after")
    with pytest.raises(KilledError):
        things.up(things.args)
    things.up(things.args)
    assert api.held() == [{"name": "a"}]


def test_it_survives_every_fault(api):
    def reset():
        api.things.clear()
        api.add(name="root", builtin=True)

    def args(*names):
        objects = {name: thing(name, mark_field="mark", lag=0) for name in names}
        return {"rest": {"url": api.url}, "objects": objects, "listing": RestListing(path="/things", keep="builtin")}

    assert sweep(Pruned, [args("a", "b"), args("b", "c")], api.held, reset=reset, pairs=10) > 30
