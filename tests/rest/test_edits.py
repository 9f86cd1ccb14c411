"""Edits to the program, and to the API by someone else, that must not delete or overwrite by surprise."""

import pytest

from pulumi_saga import Arg, Args, Composite, Retry, arg
from pulumi_saga._ledger.stack import Stack
from pulumi_saga.testing import Harness, OperationError
from pulumi_saga.testing._loopback import Reply
from pulumi_saga_rest import Rest, RestCall, RestObject
from rest_composites import Objects, thing

MARKED = {"mark_field": "mark"}
BY_NAME = {"object_id": "a", "match": {}, "on_create": RestCall(method="PUT")}
KEYED = {"search": None, "idempotency_header": "Idempotency-Key"}
LEFT_ALONE = "left alone"


class Patient(RestObject):
    retry = Retry(attempts=20)


class Disposable(RestObject):
    holds_data = False


class WithOwnMeaning(RestObject):
    @property
    def holds_data(self):
        return list(self.data)


class OfClassArgs(Args):
    rest: Arg[Rest]
    cls: Arg[str]
    step: Arg[RestObject]


class OfClass(Composite[OfClassArgs]):
    """A step that is passed as an argument gets the class of its annotation, so the subclass is chosen here."""

    @classmethod
    def steps(cls, saga, args):
        fields = {name: value for name, value in vars(args.step).items() if name != "holds_data"}
        saga.step("it", globals()[args.cls](**fields))


class Configured(Rest):
    url: Arg[str] = arg(config="things:url")


class Tenant(Rest):
    tenant: Arg[str]

    def open(self):
        client = super().open()
        client.headers["X-Tenant"] = self.tenant
        return client


def fails(match):
    return pytest.raises(OperationError, match=match)


def said(harness):
    return "\n".join(harness.messages)


def writes(api):
    return [f"{request.method} {request.path}" for request in api.requests if request.method != "GET"]


def localhost(api):
    return api.url.replace("127.0.0.1", "localhost")


def rename(old, step):
    """As Pulumi does it: the new resource is made, and then the old one is deleted."""
    new = Harness(Objects, name="renamed")
    old._shared_stack = new._shared_stack = Stack()
    new.up(old.args(step, adopt=True))
    old.destroy()
    old._shared_stack = new._shared_stack = None
    return new


@pytest.mark.parametrize(
    ("options", "same_id"),
    [({}, True), ({}, False), (BY_NAME, True), ({"on_read": None}, True), ({"recreate": True}, True)],
    ids=["id used again", "new id", "named by the caller", "read from a list", "recreated"],
)
@pytest.mark.parametrize("their_mark", [{}, {"mark": "f" * 32}], ids=["unmarked", "marked"])
class TestSomeoneReplacesOurObject:
    @pytest.fixture
    def step(self, api, one, options, same_id, their_mark):
        def step(size):
            return thing(data={"size": size}, **MARKED | options)

        id = one.make(step(1)).id if same_id else one.make(step(1)).id + 1
        api.things = {str(id): {"id": id, "name": "a", "size": 7, **their_mark}}
        return step

    def test_destroy_leaves_theirs(self, api, one, step):
        one.destroy()
        assert (api.held(), one.exists) == ([{"name": "a", "size": 7}], False)
        assert LEFT_ALONE in said(one)

    def test_refresh_reports_ours_as_gone(self, one, step):
        one.refresh()
        assert "(gone)" in said(one)

    def test_update_refuses_and_its_advice_works(self, api, one, step):
        with fails("pulumi refresh|adopt=True") as failure:
            one.make(step(2))
        assert "Nothing was changed" in str(failure.value)
        one.refresh()
        with fails("adopt=True"):
            one.make(step(2))
        assert api.held() == [{"name": "a", "size": 7}]
        one.make(step(7), adopt=True)
        one.make(step(2))
        assert api.held() == [{"name": "a", "size": 2}]
        one.destroy()
        assert api.things == {}


class TestAnObjectThatIsStillOurs:
    def lives_on(self, api, one, **options):
        one.refresh()
        one.make(thing(data={"size": 2}, **options))
        assert [each["size"] for each in api.things.values()] == [2]
        one.destroy()
        assert api.things == {}

    @pytest.mark.parametrize("mark", [{}, {"mark": "any text"}, {"mark": "f" * 32}])
    def test_adopted(self, api, one, mark):
        api.add(name="a", **mark)
        one.make(thing(**MARKED), adopt=True)
        self.lives_on(api, one, **MARKED)

    @pytest.mark.parametrize(("before", "after"), [({}, MARKED), (MARKED, {}), ({"mark_field": "label"}, MARKED)])
    def test_after_a_change_to_mark_field(self, api, one, before, after):
        one.make(thing(**before))
        one.make(thing(**after))
        self.lives_on(api, one, **after)

    @pytest.mark.parametrize("lists_show_it", [True, False])
    def test_where_the_api_hides_the_mark(self, api, one, lists_show_it):
        answer = api.answer

        def without_marks(request):
            reply = answer(request)
            if isinstance(reply.body, dict):
                return Reply(reply.status, {key: value for key, value in reply.body.items() if key != "mark"})
            return Reply(200, api.held()) if reply.body and not lists_show_it else reply

        api.answer = without_marks
        one.make(thing(**MARKED))
        assert ("Choose another mark_field" in said(one)) != lists_show_it
        self.lives_on(api, one, **MARKED)


class TestAnotherUrl:
    @pytest.mark.parametrize("options", [{}, BY_NAME, {"recreate": True}])
    def test_of_the_same_server_changes_nothing_where_a_mark_tells(self, api, one, options):
        one.make(step := thing(**MARKED | options))
        api.requests.clear()
        one.rest["url"] = localhost(api)
        one.preview(one.args(step))
        assert "which is the same remote" in said(one)
        one.make(step)
        assert (writes(api), one.drifts(step)) == ([], False)
        one.destroy()
        assert api.things == {}

    def test_the_mark_of_an_adopted_object_tells_too(self, api, one):
        api.add(name="a", mark="f" * 32)
        one.make(thing(**MARKED), adopt=True)
        one.rest["url"] = localhost(api)
        one.make(thing(**MARKED))
        assert writes(api) == []

    @pytest.mark.parametrize("options", [{}, BY_NAME, KEYED, KEYED | {"on_read": None}])
    @pytest.mark.parametrize("operation", ["preview", "up"])
    def test_of_the_same_server_is_refused_where_nothing_tells(self, api, one, options, operation):
        one.make(step := thing(**options))
        api.requests.clear()
        one.rest["url"] = localhost(api)
        with fails(f"{api.url}.*{localhost(api)}.*nothing tells"):
            getattr(one, operation)(one.args(step))
        assert writes(api) == []
        one.rest["url"] = api.url
        assert not one.preview(one.args(step))

    @pytest.mark.parametrize("options", [{}, MARKED, BY_NAME, KEYED])
    def test_of_another_server_is_a_move(self, api, elsewhere, one, options):
        one.make(step := thing(**options))
        one.rest["url"] = elsewhere.url
        one.preview(one.args(step))
        assert "These hold data, and are deleted" in said(one)
        one.make(step)
        assert (api.held(), elsewhere.held()) == ([], [{"name": "a"}])
        one.destroy()
        assert elsewhere.things == {}

    @pytest.mark.parametrize("options", [{}, MARKED, BY_NAME, KEYED])
    @pytest.mark.parametrize("typo", [lambda url: url + "/x", lambda url: url.replace("http:", "htp:")])
    def test_with_a_typo_deletes_nothing(self, api, one, options, typo):
        one.make(step := thing(**options))
        before = dict(api.things)
        one.rest["url"] = typo(api.url)
        with fails("404|cannot be opened"):
            one.make(step)
        assert api.things == before
        one.rest["url"] = api.url
        assert not one.preview(one.args(step))

    @pytest.mark.parametrize("options", [{}, MARKED])
    @pytest.mark.parametrize("operation", ["destroy", "refresh"])
    def test_in_config_is_refused_by_a_destroy(self, api, elsewhere, options, operation):
        things = Harness(Objects, config={"things:url": api.url})
        things.up(rest=Configured(), objects={"it": thing(**options)})
        elsewhere.add(name="a", theirs=True)
        things.config["things:url"] = elsewhere.url
        with fails(f"{api.url}.*{elsewhere.url}"):
            getattr(things, operation)()
        assert (api.held(), elsewhere.held()) == ([{"name": "a"}], [{"name": "a", "theirs": True}])
        things.config["things:url"] = api.url
        things.destroy()
        assert api.things == {}


def test_a_subclass_of_the_connection_acts_as_itself(api):
    things = Harness(Objects)
    things.up(rest=Tenant(url=api.url, tenant="north"), objects={"it": thing()})
    things.refresh()
    things.destroy()
    assert ({request.headers["X-Tenant"] for request in api.requests}, api.things) == ({"north"}, {})


@pytest.mark.parametrize("options", [{}, MARKED, BY_NAME, KEYED, {"recreate": True}, {"on_update": None}])
class TestTheSameObjectIsKept:
    def test_by_a_subclass(self, api, one, options):
        things, args = Harness(OfClass), {"rest": one.rest, "step": thing(**options)}
        things.up(args, cls="RestObject")
        api.requests.clear()
        things.preview(args, cls="Patient")
        assert "was a RestObject; no call" in said(things)
        things.up(args, cls="Patient")
        assert (writes(api), things.preview(args, cls="Patient")) == ([], False)
        things.destroy()
        assert api.things == {}

    def test_when_its_connection_is_spelled_out(self, api, one, options):
        one.make(thing(**options))
        api.requests.clear()
        one.make(thing(**options, connection="rest"))
        assert writes(api) == []
        one.destroy()
        assert api.things == {}


def test_on_another_connection_it_is_another_object(api, elsewhere, one):
    second = {"url": elsewhere.url}
    one.make(thing(), second=second)
    one.make(thing(connection="second"), second=second)
    assert (api.held(), elsewhere.held()) == ([], [{"name": "a"}])


def test_another_match_for_the_same_object_keeps_it(api, one):
    one.make(thing(data={"size": 1}))
    one.make(thing(data={"size": 1}, match={"name": "a", "size": 1}))
    assert writes(api) == ["POST /things"]


def test_an_object_adopted_under_another_path_is_kept(api, one):
    one.make(thing())
    one.make(step := thing(path="/things?api-version=2"), adopt=True)
    assert writes(api) == ["POST /things"]
    assert "just adopted under another path" in said(one)
    one.refresh()
    assert not one.preview(one.args(step, adopt=True))
    one.destroy()
    assert api.things == {}


@pytest.mark.parametrize("options", [{}, MARKED, BY_NAME])
def test_a_renamed_resource_that_adopts_keeps_the_object(api, one, options):
    one.make(step := thing(**options))
    api.requests.clear()
    renamed = rename(one, step)
    assert writes(api) == []
    renamed.destroy()
    assert api.things == {}


def test_a_part_of_an_object_is_not_taken_for_the_object(api, one):
    clear = RestCall(method="PATCH", data={"flag": None})
    flag = RestObject(
        path="/things",
        match={"part": "flag"},
        search=None,
        data={"flag": True},
        on_delete=clear,
        on_create=RestCall(method="PATCH", path="/things/1"),
    )
    one.make(thing())
    one.up(rest=one.rest, objects={"it": thing(), "flag": flag})
    assert api.held() == [{"name": "a", "flag": True}]
    one.make(thing())
    assert api.held() == [{"name": "a"}]


class TestHoldsData:
    def test_protect_refuses_to_delete_it(self, api, one):
        one.protect = True
        one.make(thing())
        for operation in one.preview, one.up:
            with fails("holds data, and the resource is protected"):
                operation(one.args(thing("b")))
        assert writes(api) == ["POST /things"]

    def test_without_it_the_object_may_go(self, api, one):
        one.protect = True
        one.make(thing(holds_data=False))
        one.make(thing("b"))
        assert api.held() == [{"name": "b"}]

    @pytest.mark.parametrize("cls", ["Disposable", "WithOwnMeaning"])
    def test_a_subclass_may_define_it(self, api, one, cls):
        things = Harness(OfClass, protect=True)
        for name in "ab":
            things.up(rest=one.rest, cls=cls, step=thing(name))
        assert api.held() == [{"name": "b"}]

    @pytest.mark.parametrize(
        "options",
        [
            {},
            MARKED,
            KEYED,
            KEYED | {"on_update": None},
            {"recreate": True},
            KEYED | {"recreate": True, "on_update": None},
            {"on_update": None},
        ],
    )
    def test_a_change_to_it_sends_no_call(self, api, one, options):
        one.make(thing(**options))
        api.requests.clear()
        with fails("a later step"):
            one.make(thing(**options, holds_data=False), fail=True)
        one.make(step := thing(**options, holds_data=False))
        assert (api.requests, one.preview(one.args(step))) == ([], False)
