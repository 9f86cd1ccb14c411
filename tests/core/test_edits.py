"""Edits of steps that must keep their objects, and the ways to say what is meant."""

import threading
from collections import UserDict
from concurrent.futures import ThreadPoolExecutor

import pytest

from estate import (
    Database,
    Edition,
    Fail,
    Located,
    Numbered,
    Page,
    Put,
    Readable,
    Site,
    Thing,
    Unmarked,
    estate,
    patient,
)
from pulumi_saga import Found, RefusedError, Step
from pulumi_saga._ledger.stack import Stack
from pulumi_saga.testing import Harness, KilledError, OperationError


def one(step, key="a", **options):
    return lambda saga: saga.step(key, step, **options)


def then_fail(body):
    return lambda saga: (body(saga), saga.step("test", Fail()))


def nothing(saga):
    pass


class Other(Thing):
    """A subclass for another kind of object."""

    def objects(self, ctx, hook, label):
        super().objects(ctx, hook, label)
        return estate.servers["others"]


class OtherLocated(Located):
    def objects(self, ctx, hook, label):
        super().objects(ctx, hook, label)
        return estate.servers["others"]

    def locate(self, ctx, result):
        return f"others/{self.name}"


class LocatedUnmarked(Unmarked):
    locate = Located.locate


class Answering(Step[str | int | bool]):
    identity = ("name",)
    idempotent = True
    name: str
    answer: str | int | bool

    def do(self, ctx):
        estate.servers["one"].setdefault(self.name.lower(), {})
        return self.answer

    def undo(self, ctx, result):
        estate.servers["one"].pop(self.name.lower(), None)


class Addressed(Answering):
    answer: str = ""

    def do(self, ctx):
        super().do(ctx)
        return f"arn:thing:{self.name.lower()}"


class Regional(Put):
    identity = ("name", "on")


class Setting(Put):
    identity = ()


class PatientSetting(Setting):
    pass


# Which object is it?


@pytest.mark.parametrize("cls", [Put, Located, Thing, LocatedUnmarked])
@pytest.mark.parametrize("key", ["a", "renamed"])
def test_a_subclass_keeps_the_object_and_destroy_still_removes_it(site, cls, key):
    site.deploy(one(cls(name="a")))
    site.run(one(SUBCLASSES[cls](name="a", value="2"), key))
    assert (estate.kept(), estate.servers["one"]["a"]["value"]) == ({"a"}, "2")
    assert ("may hold the same object" in site.said) == (cls is Put)
    assert not site.preview()
    site.destroy()
    assert not estate.names()


class PatientLocatedUnmarked(LocatedUnmarked):
    pass


SUBCLASSES = {cls: patient(cls) for cls in (Put, Located, Thing)} | {LocatedUnmarked: PatientLocatedUnmarked}


@pytest.mark.parametrize("cls", list(SUBCLASSES))
def test_the_rollback_of_a_subclass_keeps_the_object_and_restores_it(site, cls):
    site.deploy(one(cls(name="a", value="1")))
    report = site.fails(then_fail(one(SUBCLASSES[cls](name="a", value="2"))))
    assert (estate.kept(), estate.servers["one"]["a"]["value"]) == ({"a"}, "1")
    assert ("everything is as it was" in report) == (cls is not Put)
    assert site.plan(one(cls(name="a", value="1"))) == ""


@pytest.mark.parametrize("hook", ["do", "undo"])
def test_the_object_is_kept_when_the_cleanup_comes_in_a_later_run(site, hook):
    site.deploy(lambda saga: (saga.step("a", Put(name="a")), saga.step("b", Thing(name="b"))))
    site.kill_at(hook, "a" if hook == "do" else "b", after=True)
    with pytest.raises(KilledError):
        site.run(one(patient(Put)(name="a")))
    site.up()
    assert estate.kept() == estate.names() == {"a"}


def test_a_takeover_by_find_makes_no_change_and_the_plan_says_so(site):
    site.deploy(one(Thing(name="a")))
    body = one(patient(Thing)(name="a"))
    assert site.plan(body) == "Steps:\n  = a: PatientThing(name=a) (was a Thing; no call)"
    site.run(body)
    assert estate.writes() == []


def test_with_no_mark_and_no_locator_the_clash_advises_was_and_both_ways_keep_the_object(site):
    site.deploy(one(Unmarked(name="a")))
    assert "say so with was='a'" in site.fails(one(patient(Unmarked)(name="a")))
    site.run(one(patient(Unmarked)(name="a"), was="a"))
    site.run(one(Unmarked(name="a"), adopt=True))
    assert (estate.kept(), estate.writes()) == ({"a"}, [])


@pytest.mark.parametrize(("old", "new"), [(Thing, Other), (Located, OtherLocated)])
def test_a_subclass_for_another_kind_of_object_is_a_replacement(site, old, new):
    site.deploy(one(old(name="a")))
    assert ("unless a turns out to hold" in site.plan(one(new(name="a")))) == (old is Located)
    site.up()
    assert (estate.names(), estate.names("others")) == (set(), {"a"})


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (Located(name="Queue"), Located(name="queue")),
        (Thing(name="Queue"), Thing(name="queue")),
        (Addressed(name="Queue"), Addressed(name="queue")),
        (Regional(name="queue"), Regional(name="queue", on="first")),
        (Setting(name="queue"), PatientSetting(name="queue", value="2")),
    ],
)
def test_another_spelling_of_a_name_keeps_the_object(site, old, new):
    site.deploy(one(old))
    site.run(one(new))
    assert estate.kept() == {"queue"}


def test_a_new_key_for_an_upsert_that_only_its_key_tracks_keeps_the_object(site):
    site.deploy(one(Setting(name="a")))
    site.run(one(Setting(name="a"), "renamed"))
    assert estate.kept() == {"a"}


@pytest.mark.parametrize("answer", [True, 1, 200, "OK", "the content"])
def test_an_equal_result_that_tells_nothing_does_not_keep_a_renamed_upsert(site, answer):
    site.deploy(one(Answering(name="a", answer=answer)))
    site.run(one(Answering(name="b", answer=answer)))
    assert (estate.names(), site.said) == ({"b"}, "")


def test_upserts_with_one_name_that_are_declared_side_by_side_are_two_objects(site):
    def both(saga):
        saga.step("other", OtherPut(name="a"))
        saga.step("test", Fail()) if failing else None
        saga.step("a", Put(name="a"))

    site.deploy(one(Put(name="a")))
    failing = True
    site.fails(both)
    assert not estate.names("others")
    failing = False
    site.run(both)
    site.run(one(Put(name="a")))
    assert (estate.kept(), estate.names("others")) == ({"a"}, set())


class OtherPut(Put):
    def objects(self, ctx, hook, label):
        return estate.servers["others"]


class Aliased(Readable):
    def objects(self, ctx, hook, label):
        return Aliases(super().objects(ctx, hook, label))


class Aliases(UserDict):
    """Every name means the one queue."""

    def __init__(self, objects):
        self.data = objects

    def setdefault(self, name, held):
        return self.data.setdefault("queue", held)

    def pop(self, name, default):
        return self.data.pop("queue", default)

    def get(self, name):
        return self.data.get("queue")


def test_a_loss_that_nothing_foretold_fails_the_run_and_state_says_so(site):
    site.deploy(one(Aliased(name="jobs")))
    assert "Could not keep a: LostError: Aliased(name='tasks') is gone" in site.fails(one(Aliased(name="tasks")))
    assert "+ a: Aliased(name=tasks)" in site.plan(one(Aliased(name="tasks")))
    site.up()
    assert estate.names() == {"queue"}


@pytest.mark.parametrize(("cls", "options"), [(Put, {}), (Unmarked, {"adopt": True}), (Thing, {})])
def test_a_name_in_another_case_is_kept_by_the_run_and_by_its_rollback(site, cls, options):
    site.deploy(one(cls(name="db")))
    site.fails(then_fail(one(cls(name="DB"), "renamed", **options)))
    site.run(one(cls(name="DB"), "renamed", **options))
    assert estate.kept() == {"db"}


def test_a_rollback_spares_a_protected_object_that_a_second_step_may_name(site):
    protected = one(Put(name="db"), protect=True)
    site.deploy(protected)
    site.fails(then_fail(lambda saga: (protected(saga), saga.step("b", Put(name="DB")))))
    assert estate.kept() == {"db"}


def test_a_subclass_of_a_step_that_the_server_names_finds_its_object_by_the_old_mark(site):
    site.deploy(one(Numbered(name="n")))
    assert "(was a Numbered; no call)" in site.plan(one(patient(Numbered)(name="n")))
    site.up()
    assert (estate.writes(), estate.kept()) == ([], {"n#100"})


def test_a_child_cannot_drop_its_within_as_its_parent_goes(site):
    site.deploy(lambda s: (s.step("f", Thing(name="f")), s.step("a", Thing(name="a"), within="f")))
    assert "first remove its within=" in site.fails(one(Thing(name="a")))
    site.run(lambda s: (s.step("f", Thing(name="f")), s.step("a", Thing(name="a"))))
    site.run(one(Thing(name="a")))
    assert estate.kept() == {"a"}


def test_a_parent_is_not_deleted_around_a_child_that_is_still_declared_in_it(site):
    def folder_and_file(name):
        return lambda saga: (
            saga.step("folder", Thing(name=name)),
            saga.step("file", Thing(name="file", parent="old"), within="folder"),
        )

    site.deploy(folder_and_file("old"))
    assert "its fields have not changed" in site.fails(one(Thing(name="file", parent="old"), "file"))
    assert "its fields have not changed" in site.fails(folder_and_file("new"))
    assert estate.kept() == estate.names() == {"old", "file"}


def test_a_parent_stays_when_another_step_may_have_taken_its_child(site):
    site.deploy(lambda s: (s.step("f", Thing(name="f")), s.step("a", Put(name="a", parent="f"), within="f")))
    site.run(one(patient(Put)(name="a", parent="f")))
    assert estate.kept() == {"f", "a"}
    assert "f is not deleted: Thing(name='f'), with what is within it, is forgotten" in site.said


def test_an_object_that_another_resource_holds_is_not_deleted_first(site, other_site):
    site.deploy(one(Rigid(name="a")))
    other_site.run(one(Rigid(name="a"), adopt=True))
    site._shared_stack = other_site._shared_stack = Stack()
    other_site.up()
    assert "may hold the same object" in site.fails(one(Rigid(name="a", value="2")))
    assert estate.kept() == {"a"}


# was=


def test_was_takes_over_a_record_of_any_class_with_no_call_and_can_stay(site):
    site.deploy(one(Numbered(name="n"), "db"))
    body = one(patient(Numbered)(name="n"), "store", was="db")
    assert "= store: PatientNumbered" in site.plan(body)
    site.run(body)
    assert (estate.calls, site.preview()) == ([], False)
    site.run(one(patient(Numbered)(name="n", value="2"), "store", was="db"))
    assert (estate.writes(), estate.kept()) == (["update n"], {"n#100"})


def test_was_is_taken_back_by_a_rollback(site):
    site.deploy(one(Numbered(name="n", value="1"), "db"))
    assert "as it was" in site.fails(then_fail(one(patient(Numbered)(name="n", value="2"), "store", was="db")))
    assert estate.servers["one"]["n#100"]["value"] == "1"
    assert site.plan(one(Numbered(name="n", value="1"), "db")) == ""


def test_was_renames_scopes_groups_and_drafts_with_no_call(site):
    def body(outer, inner, group, draft, /, **was):
        def steps(saga):
            scope = saga.scope(outer, was=was.get("outer")).scope(inner, was=was.get("inner"))
            parent = scope.step("n", Numbered(name="n"))
            scope.each(group, {"x": Numbered(name="x", parent=parent)}, within="n", was=was.get("group"))
            with scope.draft(draft, Edition(), was=was.get("draft")) as edition:
                edition.step("page", Page(name="page"))

        return steps

    site.deploy(body("a", "b", "c", "d"))
    site.run(body("e", "f", "g", "h", outer="a", inner="b", group="c", draft="d"))
    assert (estate.calls, site.preview()) == ([], False)


@pytest.mark.parametrize("cls", [Thing, Unmarked, LocatedUnmarked])
def test_was_with_another_name_is_checked_by_find(site, cls):
    site.deploy(one(cls(name="Queue")))
    assert "no object has the new name" in site.fails(one(cls(name="other"), "b", was="a"))
    site.run(one(cls(name="queue"), "b", was="a"))
    assert estate.kept() == estate.names() == {"queue"}


@pytest.mark.parametrize("cls", [Thing, Unmarked, LocatedUnmarked])
def test_was_does_not_take_a_strangers_object(site, cls):
    site.deploy(one(cls(name="a")))
    estate.plant("b")
    assert "the object with the new name is another" in site.fails(one(cls(name="b"), "b", was="a"))
    assert estate.writes() == []


def test_was_with_its_own_key_respells_an_upsert_and_warns(site):
    site.deploy(one(Aliased(name="jobs"), protect=True))
    assert "they are left over: a: Aliased(name=jobs)" in site.plan(one(Aliased(name="tasks"), was="a", protect=True))
    site.up()
    assert (estate.kept(), site.preview()) == ({"queue"}, False)


@pytest.mark.parametrize(("scope_was", "step_was"), [("/", None), (None, "/a")])
def test_was_brings_a_step_into_a_scope(site, scope_was, step_was):
    site.deploy(one(Numbered(name="n")))
    site.run(lambda saga: saga.scope("inner", was=scope_was).step("a", Numbered(name="n"), was=step_was))
    assert estate.calls == []


class Sized(Put):
    size: int


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (one(Numbered(name="a"), "b", was="a"), "no object has the new name"),
        (one(Addressed(name="a"), "b", was="a"), "its result is of another type"),
        (one(Fail(), "b", was="a"), "only one of them is a probe"),
        (one(Sized(name="a", size=1), "b", was="a"), "a.size: required"),
        (lambda s: (s.step("a", Put(name="x")), s.step("b", Put(name="y"), was="a")), "a step still has that key"),
        (lambda s: (s.step("b", Thing(name="a"), was="a"), s.step("a", Put(name="x"))), "a step still has that key"),
        (one(Put(name="a"), "b", was=""), "must be text that is not empty"),
    ],
)
def test_a_was_that_cannot_hold_is_refused_before_any_change(site, body, message):
    site.deploy(one(Put(name="a")))
    assert message in site.fails(body)
    assert estate.writes() == []


def test_the_plan_warns_of_a_was_that_names_nothing(site):
    site.deploy(one(Numbered(name="n"), "db"))
    assert "names no step that exists, so they are made anew: b" in site.plan(one(Numbered(name="n"), "b", was="bd"))


# protect


def guarded(saga):
    saga.step("folder", Thing(name="folder"))
    saga.each("file", {"a": Thing(name="a", parent="folder")}, within="folder", protect=True)


class Rigid(Thing):
    delete_first = True


@pytest.mark.parametrize(
    "edit",
    [
        nothing,
        one(Thing(name="folder"), "folder"),
        lambda s: (s.step("new", Thing(name="new")), s.step("folder", Thing(name="folder"))),
        lambda s: s.step("folder", Rigid(name="folder", value="2"), was="folder"),
    ],
)
def test_a_protected_step_stops_the_preview_and_the_run_before_any_change(site, edit):
    site.deploy(guarded)
    with pytest.raises(OperationError, match=r"would delete file/a \(Thing\(name='a'\)\), which is protected"):
        site.plan(edit)
    assert "file/a" in site.messages[0]
    assert "ProtectedError" in site.fails(edit)
    with pytest.raises(OperationError, match="ProtectedError"):
        site.destroy()
    assert (estate.writes(), estate.kept()) == ([], {"folder", "a"})


def test_protect_is_lifted_by_an_up_of_its_own_and_counts_at_once_when_added(site):
    site.deploy(one(Thing(name="a")))
    assert "ProtectedError" in site.fails(one(Thing(name="b"), protect=True))
    site.run(one(Thing(name="a"), protect=True))
    assert "ProtectedError" in site.fails(one(Thing(name="b")))
    assert "(no call; protect: True => False)" in site.plan(one(Thing(name="a")))
    site.up()
    site.run(one(Thing(name="b")))
    assert estate.names() == {"b"}


def test_a_deletion_that_only_the_run_can_see_is_refused_and_rolled_back(site):
    def body(saga):
        if saga.step("n", Numbered(name="n")).endswith("never"):
            saga.step("a", Thing(name="a"), protect=True)

    site.deploy(one(Database(name="a"), protect=True))
    assert "hold data, and the plan ends before it shows whether they stay: a" in site.plan(body)
    assert "ProtectedError" in site.fails(body)
    assert estate.kept() == estate.names() == {"a"}


def test_a_protected_child_of_a_draft_survives_forks_but_not_removal(site):
    def body(value):
        def steps(saga):
            with saga.draft("edition", Edition()) as edition:
                edition.step("page", Page(name="page", value=value), protect=True)

        return steps

    site.deploy(body("1"))
    site.run(body("2"))
    assert "would delete page" in site.fails(nothing)


def test_an_uncommitted_create_is_not_protected(site):
    site.fails(then_fail(one(Thing(name="a"), protect=True)))
    assert not estate.names()
    estate.refused.add(("undo", "a"))
    site.fails(then_fail(one(Thing(name="a"), protect=True)))
    estate.refused.clear()
    site.destroy()
    assert not estate.names()


def test_the_resource_option_protects_only_what_holds_data(site):
    def body(database, role):
        return lambda saga: (saga.step("db", Database(name=database)), saga.step("role", Thing(name=role)))

    site.protect = True
    site.deploy(body("orders", "app"))
    site.run(body("orders", "web"))
    assert "holds data, and the resource is protected" in site.fails(body("invoices", "web"))
    with pytest.raises(OperationError, match="protected"):
        site.destroy()
    site.protect = False
    assert "ProtectedError" in site.fails(body("invoices", "web"))
    site.run(body("orders", "web"))
    site.run(body("invoices", "web"))
    assert estate.names() == {"invoices", "web"}


# replace_on


class Script(Step[None]):
    identity, delete_first, replace_on = (), True, ("up",)
    up: str
    down: str = ""

    def do(self, ctx):
        estate.calls.append(f"do {self.up}")

    def undo(self, ctx, result):
        estate.calls.append(f"undo {self.down}")


class Volume(Numbered):
    replace_on = ("name",)


class Table(Thing):
    delete_first, replace_on = True, ("parent",)


class Careless(Thing):
    replace_on = ("value",)


def test_a_field_outside_replace_on_is_only_recorded_and_a_rollback_takes_that_back(site):
    site.deploy(one(Script(up="1", down="a")))
    site.fails(then_fail(one(Script(up="1", down="wrong"))))
    assert site.plan(one(Script(up="1", down="a"))) == ""
    assert site.plan(one(Script(up="1", down="b"))) == "Steps:\n  = a: Script (no call; down: a => b)"
    site.up()
    site.run(one(Script(up="2", down="c")))
    assert estate.writes() == ["undo b", "do 2"]


def test_replace_on_leaves_other_fields_to_update(site):
    def body(volume, parent, value):
        return lambda saga: (
            saga.step("p", Thing(name="p")),
            saga.step("v", Volume(name=volume, value=value)),
            saga.step("t", Table(name="t", parent=parent, value=value)),
        )

    site.deploy(body("v", None, "1"))
    site.run(body("v", None, "2"))
    assert estate.writes() == ["update v", "update t"]
    site.run(body("w", "p", "2"))
    assert estate.writes() == ["do w", "undo t", "do t", "undo v"]


@pytest.mark.parametrize(("cls", "warning"), [(Rigid, "`update` is used only if"), (Careless, "has no effect")])
def test_the_plan_says_when_update_or_replace_on_is_not_used(site, cls, warning):
    site.deploy(one(cls(name="a")))
    assert warning in site.plan(one(cls(name="a", value="2")))


class Older(Put):
    """Its members were named before the framework gave those names a meaning."""

    holds_data: bool
    replace_on: list[str]

    def locate(self, ctx):
        raise AssertionError("this is a helper of its own")


class OlderStill(Put):
    replace_on = "weekends"

    def locate(self, ctx, name):
        return {"name": name}

    def holds_data(self):
        return True


@pytest.mark.parametrize("make", [lambda name: Older(name=name, holds_data=True, replace_on=["value"]), OlderStill])
def test_a_step_that_uses_the_new_names_otherwise_keeps_working(site, make):
    site.protect = True
    site.deploy(one(make(name="a")))
    site.run(one(make(name="b")))
    assert (estate.names(), site.said) == ({"b"}, "")


class Unlocatable(Put):
    def locate(self, ctx, result):
        raise KeyError("arn")


def test_a_locate_that_fails_only_warns(site):
    site.run(one(Unlocatable(name="a")))
    assert "Unlocatable.locate failed for a: KeyError('arn')" in site.said


# Whose object is it?


@pytest.fixture
def replaced(site):
    site.deploy(one(Thing(name="a", value="ours")))
    estate.plant("a")
    return site


@pytest.mark.parametrize("operation", ["destroy", "remove", "refresh"])
def test_an_object_that_someone_put_in_the_place_of_ours_is_left_alone(replaced, operation):
    replaced.run(nothing) if operation == "remove" else getattr(replaced, operation)()
    assert "is not the object that this resource made, and is left alone" in replaced.said
    replaced.destroy()
    assert (estate.writes(), estate.kept()) == ([], {"a"})


@pytest.mark.parametrize("cls", [Thing, Rigid])
def test_it_is_changed_only_once_it_is_adopted(site, cls):
    site.deploy(one(cls(name="a")))
    estate.plant("a", value="2")
    assert "adopt=True" in site.fails(one(cls(name="a", value="2")))
    assert estate.writes() == []
    if cls is Thing:
        site.run(one(cls(name="a", value="3"), adopt=True))
        assert (estate.writes(), estate.kept()) == (["update a"], {"a"})


def test_a_child_with_no_mark_is_left_alone_in_a_parent_that_someone_replaced(site):
    def body(*values):
        def steps(saga):
            saga.step("f", Thing(name="f"))
            for value in values:
                saga.step("a", Unmarked(name="a", parent="f", value=value), within="f")

        return steps

    site.deploy(body("1"))
    estate.plant("f")
    estate.plant("a")
    assert "Someone else has replaced" in site.fails(body("2"))
    site.run(body())
    assert (estate.writes(), estate.kept()) == ([], {"f", "a"})


class Restamping(Thing):
    def update(self, ctx, old, result):
        super().update(ctx, old, result)
        estate.servers["one"][self.name]["mark"] = ctx.idempotency_key


@pytest.mark.parametrize("interruption", ["none", "rollback", "kill"])
def test_a_step_whose_update_rewrites_its_mark_still_owns_its_object(site, interruption):
    site.deploy(one(Restamping(name="a")))
    if interruption == "rollback":
        site.fails(then_fail(one(Restamping(name="a", value="1"))))
    if interruption == "kill":
        site.kill_at("update", "a", after=True)
        with pytest.raises(KilledError):
            site.run(one(Restamping(name="a", value="1")))
    for value in "23":
        site.run(one(Restamping(name="a", value=value)))
    site.destroy()
    assert not estate.names()


# Destroy and rollback end


def test_destroy_ends_after_a_link_was_not_moved(site):
    def body(cert):
        def steps(saga):
            saga.step("cert", Thing(name=cert))
            saga.commit()
            saga.step("listener", Thing(name="listener", uses=cert))

        return steps

    site.deploy(body("old"))
    estate.refused.add(("update", "listener"))
    site.fails(body("new"))
    site.destroy()
    assert not estate.names()


class Grant(Put):
    def supports(self, member):
        return member != "undo" and super().supports(member)


@pytest.mark.parametrize("ending", ["destroy", "rollback", "stuck rollback"])
@pytest.mark.parametrize(("cls", "options"), [(Thing, {}), (Grant, {}), (Thing, {"retain": True})])
def test_all_goes_though_a_child_uses_a_later_step(site, cls, options, ending):
    def body(saga):
        saga.step("project", Thing(name="project"))
        saga.step("base", Thing(name="base"))
        saga.step("key", Thing(name="key", uses="base"))
        saga.step("hook", cls(name="hook", parent="project", uses="key"), within="project", **options)

    if ending == "stuck rollback":
        estate.refused |= {("undo", "project"), ("undo", "hook")}
    site.run(body) if ending == "destroy" else site.fails(then_fail(body))
    estate.refused.clear()
    assert bool(estate.names()) == (ending != "rollback")
    site.destroy()
    assert not estate.names()


def test_a_refused_undo_guards_all_that_comes_before_it_and_the_children_of_that(site):
    def body(saga):
        saga.step("service", Thing(name="service"))
        saga.step("guard", Thing(name="guard", uses="service"))
        saga.step("domain", Thing(name="domain", parent="service"), within="service")

    site.deploy(body)
    estate.refused.add(("undo", "guard"))
    with pytest.raises(OperationError):
        site.destroy()
    assert estate.kept() == {"service", "guard", "domain"}


@pytest.mark.parametrize("ending", ["destroy", "up"])
def test_what_an_unfinished_run_adopted_is_given_back_as_it_was(site, ending):
    def body(saga):
        saga.step("made", Thing(name="made"), retain=ending == "destroy")
        saga.step("a", Thing(name="a", value="ours", uses="made"), adopt=True)
        saga.step("stuck", Thing(name="stuck"))

    estate.plant("a")
    estate.refused.add(("undo", "stuck"))
    site.fails(then_fail(body))
    estate.refused.clear()
    site.destroy() if ending == "destroy" else site.run(nothing)
    assert {name: held["value"] for name, held in estate.servers["one"].items()} == {"a": "theirs"}


def test_a_run_that_did_not_commit_does_not_lift_retain(site):
    site.deploy(one(Thing(name="a"), retain=True))
    estate.refused.add(("undo", "b"))
    site.fails(then_fail(lambda saga: (saga.step("a", Thing(name="a")), saga.step("b", Thing(name="b")))))
    estate.refused.clear()
    site.destroy()
    assert estate.kept() == estate.names() == {"a"}


# "As it was" is checked


class User(Thing):
    def update(self, ctx, old, result):
        super().update(ctx, old, result)
        estate.servers["one"].pop("rule", None)  # as a server does that erases a user's rules with its role


def user_with_a_rule(role):
    return lambda saga: (
        saga.step("user", User(name="user", value=role)),
        saga.step("rule", Thing(name="rule", parent="user"), within="user"),
    )


def test_children_are_read_again_after_their_parent_is_updated_or_restored(site):
    site.deploy(user_with_a_rule("reader"))
    site.run(user_with_a_rule("writer"))
    assert estate.names() == {"user", "rule"}
    report = site.fails(then_fail(user_with_a_rule("admin")))
    assert (estate.names(), estate.servers["one"]["user"]["value"]) == ({"user", "rule"}, "writer")
    assert "rule: made again" in report


def test_recovery_reads_what_it_finds(site):
    site.kill_at("do", "a", after=True)
    with pytest.raises(KilledError):
        site.run(one(Thing(name="a", value="wanted")))
    estate.servers["one"]["a"]["value"] = "half made"
    site.up()
    assert estate.servers["one"]["a"]["value"] == "wanted"


# The rest


class NeverReady(Thing):
    def wait(self, ctx, result):
        while True:
            ctx.sleep(5)


def test_a_wait_that_loops_on_sleep_is_bounded(site):
    assert "not ready after 30 minutes" in site.fails(one(NeverReady(name="a")))
    assert (site.waited <= 1800, estate.names()) == (True, set())


def test_steps_from_several_threads_warn_and_leave_no_diff(site):
    def body(order):
        def steps(saga):
            with ThreadPoolExecutor(1) as pool:
                list(pool.map(lambda name: saga.step(name, Thing(name=name)), order))

        return steps

    site.run(body("abc"))
    assert "from several threads" in site.said
    site.plan(body("cab"))
    assert not site.preview()


def test_steps_from_several_threads_still_run_side_by_side(site):
    meeting = threading.Barrier(3, timeout=60)
    site._intercept = lambda bound, hook, call: (hook == "do" and meeting.wait(), call())[1]

    def body(saga):
        with ThreadPoolExecutor(3) as pool:
            list(pool.map(lambda name: saga.step(name, Thing(name=name)), "abc"))

    site.run(body)
    assert estate.names() == set("abc")


class Unreadable(Thing):
    def supports(self, member):
        return member != "read" and super().supports(member)


class Hasty(Put):
    idempotent = False
    delete_first = True

    def do(self, ctx):
        raise TimeoutError


def test_adoption_is_advised_only_where_it_can_work(site):
    estate.plant("a")
    assert "adopt" in site.fails(one(Thing(name="a")))
    assert "adopt" not in site.fails(one(Unreadable(name="a"))).rpartition("ClashError:")[2]
    assert "adopt" not in site.fails(one(Hasty(name="b"))).partition("In doubt")[2]


class Greedy(Thing):
    def find(self, ctx):
        return super().find(ctx) and Found(None, ours=True, lost=True)


class PatientGreedy(Greedy):
    pass


def test_an_object_with_a_lost_secret_is_not_removed_while_another_record_may_hold_it(site):
    site.deploy(one(Greedy(name="a")))
    assert "was='a'" in site.fails(one(PatientGreedy(name="a")))
    assert estate.kept() == {"a"}


class Shy(Thing):
    def find(self, ctx):
        if estate.names():
            raise RefusedError("404: no such list")


def test_a_find_that_is_refused_does_not_stop_a_destroy():
    Site.body = one(Shy(name="a"))
    resource = Harness(Site)
    resource.up()
    resource.destroy()
    assert not estate.names()
