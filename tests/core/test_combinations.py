"""Objects that must survive when several features meet. Each test judges by what the remote holds."""

from datetime import UTC, datetime, timedelta

import pytest

from estate import (
    Cluster,
    Fail,
    Local,
    LocalThing,
    Numbered,
    PatientUnmarked,
    Put,
    Readable,
    Server,
    Thing,
    Unmarked,
    estate,
)
from pulumi_saga import Listing, RefusedError
from pulumi_saga._ledger.stack import Stack
from pulumi_saga.testing import OperationError
from state_command import StateCommand


def in_one_stack(*resources):
    stack = Stack()
    stack.stored = lambda: [ledger for each in resources for ledger in each._stored_ledgers()]
    for each in resources:
        each._shared_stack = stack


class Guarded(Thing):
    def objects(self, ctx, hook, label):
        objects = super().objects(ctx, hook, label)
        if "gate" not in objects:
            raise RefusedError("403: the gate is shut")
        return objects


class Members(Listing):
    kind: str = "Thing"

    def objects(self, ctx):
        cls = globals()[self.kind]
        held = cls(name="").objects(ctx, "list", "")
        return [(cls(name=name, value=held[name]["value"]), None) for name in held if name.startswith("m")]


# A move that leaves a step on the old server


@pytest.mark.parametrize("cls", [Put, Thing])
def test_a_step_that_stays_on_the_old_server_through_another_connection_keeps_its_data(site, cls):
    site.deploy(lambda saga: saga.step("db", cls(name="db", on="first")), first=Cluster(host="one"))
    site.run(
        lambda saga: saga.step("db", cls(name="db", on="second"), adopt=cls is Thing),
        first=Cluster(host="three"),
        second=Cluster(host="one"),
    )
    assert estate.kept("one") == {"db"}


@pytest.mark.parametrize(("server", "cls"), [(Cluster, Put), (Cluster, Thing), (Server, Thing)])
def test_an_unfinished_move_that_is_taken_back_under_another_spelling_keeps_the_data(site, server, cls):
    def body(saga):
        saga.step("db", cls(name="db"), adopt=cls is Thing)

    site.deploy(body, first=server(host="one"))
    with pytest.raises(OperationError):
        site.run(lambda saga: (body(saga), saga.commit(), saga.step("test", Fail())), first=server(host="three"))
    assert estate.kept("one") == {"db"}
    site.run(body, first=server(host="one.internal"))
    assert estate.kept("one") == {"db"}


# Two resources that share an object


def test_a_renamed_resource_keeps_an_adopted_object_that_uses_no_connection(site, other_site):
    def body(saga):
        saga.step("file", LocalThing(name="file"), adopt=True)

    old, new = site, other_site
    old.deploy(body)
    in_one_stack(old, new)
    new.run(body)
    in_one_stack(old, new)  # a later command
    new.up()
    old.destroy()
    assert estate.kept("local") == {"file"}


def test_pruning_keeps_another_resources_object_that_uses_no_connection(site, other_site):
    owner, pruner = site, other_site
    owner.deploy(lambda saga: saga.step("a", LocalThing(name="m9")))
    pruner.deploy(lambda saga: saga.each("set", {}, prune=Members(kind="LocalThing")))
    pruner.refresh()
    in_one_stack(owner, pruner)
    pruner.up()
    assert estate.kept("local") == {"m9"}


def test_pruning_keeps_another_resources_object_on_a_respelled_server(site, other_site):
    owner, pruner = site, other_site
    owner.deploy(lambda saga: saga.step("a", Thing(name="m9")), first=Server(host="one.internal"))
    pruner.deploy(lambda saga: saga.each("set", {}, prune=Members()))
    pruner.refresh()
    in_one_stack(owner, pruner)
    pruner.up()
    assert estate.kept() == {"m9"}


# A step that asks the server for something, and keeps its object elsewhere


class Kubeconfig(Local, Readable):
    def do(self, ctx):
        ctx.client(Server)  # for what it writes into the file
        super().do(ctx)


def test_a_move_keeps_a_file_whose_step_only_reads_from_the_server(site):
    def body(saga):
        saga.step("file", Kubeconfig(name="file"))

    site.deploy(body, first=Cluster(host="one"))
    site.run(body, first=Cluster(host="three"))
    assert estate.kept("local") == {"file"}


# A record whose object has gone, and a new step of the same name


@pytest.mark.parametrize("old", [Unmarked, Put])
def test_following_the_advice_to_remove_the_object_does_not_lose_the_new_one(site, old):
    def edited(saga):
        saga.step("db", PatientUnmarked(name="db"))

    site.deploy(lambda saga: saga.step("db", old(name="db")))
    with pytest.raises(OperationError, match="or remove that object"):
        site.run(edited)
    del estate.servers["one"]["db"]
    site.run(edited)
    assert estate.names() == {"db"}


def test_a_stray_that_was_removed_by_hand_does_not_take_the_declared_object_along(site):
    site.deploy(lambda saga: saga.each("set", {}, prune=Members()))
    estate.plant("m9")
    site.refresh()
    del estate.servers["one"]["m9"]
    site.run(lambda saga: saga.each("set", {"a": Thing(name="M9")}, prune=Members()))
    assert estate.names() == {"m9"}


# Strays whose listing changes


class Suffixed(Put):
    """The server spells its name with a suffix."""

    def do(self, ctx):
        Put(name=f"{self.name}/32").do(ctx)


def test_a_stray_is_spared_for_a_new_step_though_its_scope_is_renamed(site):
    site.deploy(lambda saga: saga.scope("a").each("set", {}, prune=Members()))
    estate.plant("m9/32")
    site.refresh()
    site.run(lambda saga: saga.scope("b", was="a").each("set", {"x": Suffixed(name="m9")}, prune=Members()))
    assert estate.kept() == {"m9/32"}


def test_a_stray_is_pruned_inside_the_block_that_its_set_has_moved_into(site):
    def inside(saga):
        with saga.temporary("gate", Thing(name="gate")) as block:
            block.each("set", {}, prune=Members(kind="Guarded"))

    estate.plant("gate")  # the port used to be open for good
    site.deploy(lambda saga: saga.each("set", {}, prune=Members(kind="Guarded")))
    estate.plant("m9")
    site.refresh()
    del estate.servers["one"]["gate"]
    site.run(inside)
    site.refresh()
    site.up()
    assert estate.names() == set()


def test_the_plan_lists_a_stray_that_goes_unless_a_step_adopts_it(site):
    def members(*names):
        def body(saga):
            with saga.temporary("gate", Thing(name="gate")) as inside:
                inside.each("set", {name: Thing(name=name) for name in names}, adopt=True, prune=Members())

        return body

    site.deploy(members())
    estate.plant("m9")
    site.refresh()
    plan = site.plan(members("m1"))
    site.up()
    assert "Thing(name=m9) (not declared, so it is pruned)" in plan
    assert estate.names() == {"m1"}


# Renewal


class Token(Numbered):
    def expires(self, name):
        return datetime.now(UTC) + timedelta(days=30) if name.endswith("#100") else None


def test_a_token_is_renewed_though_was_names_its_own_key(site):
    site.deploy(lambda saga: saga.step("token", Token(name="token"), was="token"))
    site.advance(timedelta(days=31))
    site.up()
    assert estate.names() == {"token#101"}


# A temporary step that overwrites a lasting object


class LocatedPut(Put):
    def locate(self, ctx, result):
        return f"one/{self.name.lower()}"


def test_a_temporary_step_does_not_undo_a_protected_object_with_its_locator(site):
    def body(saga):
        saga.step("rule", LocatedPut(name="rule"), protect=True)
        with saga.temporary("gate", LocatedPut(name="Rule")) as inside:
            inside.step("db", Thing(name="db"))

    site.run(body)
    assert "rule" in estate.names()


def test_a_temporary_step_does_not_undo_another_resources_object(site, other_site):
    def body(saga):
        with saga.temporary("gate", LocatedPut(name="rule")) as inside:
            inside.step("db", Thing(name="db"))

    owner, other = site, other_site
    owner.deploy(lambda saga: saga.step("rule", LocatedPut(name="rule"), protect=True))
    in_one_stack(owner, other)
    owner.up()
    other.run(body)
    assert "rule" in estate.kept()


@pytest.mark.parametrize("name", ["rule", "Rule"])
def test_a_destroy_does_not_undo_a_retained_object_as_a_temporary_one(site, name):
    def body(saga):
        with saga.temporary("gate", LocatedPut(name=name)) as inside:
            inside.step("db", Thing(name="db"))
        saga.step("rule", LocatedPut(name="rule"), retain=True)

    site.deploy(body)
    site.destroy()
    assert estate.names() == estate.kept() == {"rule"}


# A listing that sees the temporary object that it needs


class GuardedByMember(Thing):
    def undo(self, ctx, result):
        if "mgate" not in estate.names():
            raise RefusedError("403: the gate is shut")
        super().undo(ctx, result)


def test_a_temporary_object_is_not_pruned_from_the_set_that_it_opens(site):
    def body(saga):
        with saga.temporary("gate", GuardedByMember(name="mgate")) as inside:
            inside.each("set", {}, prune=Members(kind="GuardedByMember"))

    site.deploy(body)
    estate.plant("m9")
    site.refresh()
    site.up()
    assert estate.names() == set()
    site.refresh()
    assert not site.preview()


# The state commands and pruning


@pytest.fixture
def state(site, monkeypatch, tmp_path):
    return StateCommand(monkeypatch, tmp_path, site)


@pytest.mark.parametrize("what", ["set/a", "--connection=first"])
def test_a_forgotten_object_outlives_a_refresh_and_a_destroy(site, state, what):
    site.deploy(lambda saga: saga.each("set", {"a": Thing(name="m1")}, protect=True, prune=Members()))
    said = state("forget", "test", what)
    site.refresh()
    site.destroy()
    assert estate.kept() == {"m1"}
    assert "Pruning of set stops until the next `pulumi up`" in said


def test_pruning_goes_on_with_the_up_after_a_forget(site, state):
    site.deploy(lambda saga: saga.each("set", {"a": Thing(name="m1")}, adopt=True, prune=Members()))
    estate.plant("m9")
    state("forget", "test", "set/a")
    site.up()
    site.refresh()
    site.up()
    assert estate.names() == {"m1"}


class Fixed(Thing):
    delete_first = True


def test_a_redo_of_a_set_does_not_replace_a_stray_that_is_then_declared(site, state):
    def members(*names):
        steps = {name: Fixed(name=name, value="theirs") for name in names}
        return lambda saga: saga.each("set", steps, prune=Members(kind="Fixed"))

    site.deploy(members("m1"))
    estate.plant("m9")
    site.refresh()
    state("redo", "test", "set")
    site.run(members("m1", "m9"))
    assert estate.kept() == {"m9"}


def test_a_redo_of_a_temporary_step_is_refused(site, state):
    def body(saga):
        with saga.temporary("gate", Thing(name="gate")) as inside:
            inside.step("db", Thing(name="db"))

    site.deploy(body)
    assert "cannot be done again" in state.refused("redo", "test", "gate")


# A stray that is declared in order to keep it


def test_a_declared_stray_is_not_deleted_to_change_it(site):
    def members(**steps):
        return lambda saga: saga.each("set", steps, prune=Members(kind="Fixed"))

    site.deploy(members())
    estate.plant("m9")
    site.refresh()
    with pytest.raises(OperationError, match="it is being adopted"):
        site.run(members(a=Fixed(name="m9", value="ours")))
    assert estate.kept() == {"m9"}
