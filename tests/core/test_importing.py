"""An import only reads, gives a state that the program then agrees with, and refuses the rest with the reason."""

import dataclasses
from typing import ClassVar

import pulumi
import pytest

from estate import Cluster, Located, OnServer, Server, Thing, estate
from pulumi_saga import (
    Arg,
    Args,
    Composite,
    Draft,
    Found,
    Probe,
    ProgramError,
    Secret,
    Step,
    TransientError,
    arg,
    mark_secret,
)
from pulumi_saga._ledger.stack import Stack
from pulumi_saga.testing import Harness, OperationError

PASSWORD = "planted-password"


class Marked(Thing):
    locate = Located.locate

    def mark_on(self, ctx, result):
        return self.objects(ctx, "read", self.name)[self.name]["mark"]


class Length(Probe[int]):
    text: str

    def do(self, ctx):
        return len(self.text)


class ShopArgs(Args):
    name: Arg[str]
    value: Arg[str] = arg(default="")
    password: Arg[Secret[str]] = arg(default="")
    server: Arg[Server] = arg(default=Cluster())


def usual_steps(saga, args):
    saga.step("shop", Marked(name=args.name, value=args.value))
    saga.each("part", {"a": Marked(name=f"{args.name}-a", value=args.password, parent=args.name)}, within="shop")


def usual_arguments(ctx, id):
    host, _ = ctx.client(Server)
    held = estate.servers[host]
    return ShopArgs(name=id, value=held[id]["value"], password=held[f"{id}-a"]["value"])


class Shop(Composite[ShopArgs]):
    id: pulumi.Output[str]
    length: pulumi.Output[int]
    login: pulumi.Output[str]
    body: ClassVar = None
    arguments: ClassVar = None

    @classmethod
    def steps(cls, saga, args):
        cls.body(saga, args)
        length = saga.step("length", Length(text=args.value))
        return {"id": f"id-{args.name}", "length": length, "login": f"me:{args.password}"}

    @classmethod
    def from_id(cls, ctx, id):
        return cls.arguments(ctx, id)


@pytest.fixture
def shop():
    Shop.body, Shop.arguments = usual_steps, usual_arguments
    plant()
    return Harness(Shop)


def plant(host="one"):
    estate.plant("shop", host, value="open")
    estate.plant("shop-a", host, value=PASSWORD)
    estate.servers[host]["shop-a"]["parent"] = "shop"


def refusal(harness, id="shop"):
    with pytest.raises(OperationError) as caught:
        harness.import_(id)
    assert "Nothing was changed." in str(caught.value)
    assert not harness.exists
    assert estate.writes() == []
    return str(caught.value)


def test_it_only_reads_and_the_next_preview_is_clean(shop, monkeypatch):
    hooks = set()

    def intercept(bound, hook, call):
        hooks.add("probe" if bound.can.is_probe else hook)
        return call()

    with monkeypatch.context() as patch:
        patch.setattr(shop, "_intercept", intercept)
        patch.setattr(shop, "_journal", None)  # any use of it fails
        args = shop.import_("shop")
    assert hooks == {"find", "read", "probe"}
    assert args == {"name": "shop", "value": "open", "password": PASSWORD}
    assert shop.outputs == {"id": "id-shop", "length": 4, "login": f"me:{PASSWORD}"}
    assert (shop._state.id, shop.secret_outputs, shop.messages) == ("id-shop", {"login"}, [])
    assert not shop.preview(args)
    shop.refresh()
    assert not shop.preview(args)
    assert estate.writes() == []


def test_updates_roll_back_and_destroy_deletes(shop):
    args = shop.import_("shop")
    estate.refused.add(("update", "shop-a"))
    with pytest.raises(OperationError, match="shop: restored") as caught:
        shop.up(args | {"value": "closed", "password": "another-password"})
    assert PASSWORD not in str(caught.value)
    assert estate.servers["one"]["shop"]["value"] == "open"
    shop.up(args | {"value": "closed"})
    assert estate.kept() == {"shop", "shop-a"}
    estate.writes()
    shop.destroy()
    assert (estate.writes(), estate.names()) == (["undo shop"], set())


def test_the_ledger_knows_the_remote_and_the_secrets(shop):
    shop.import_("shop")
    plant("two")
    shop.config["server:host"] = "two"
    with pytest.raises(OperationError, match=r"cluster one.*cluster two"):
        shop.destroy()
    del shop.config["server:host"]
    estate.servers["one"]["shop"]["value"] = f"leaked {PASSWORD}"
    shop.refresh()
    assert shop.messages == ["Drift:\n  ~ shop: Marked(name=shop) (value: [secret] => [secret])"]


def test_a_respelled_name_deletes_nothing(shop):
    Shop.body = lambda saga, args: saga.step("shop", Marked(name=args.name, value=args.value))
    args = shop.import_("shop")
    shop.up(args | {"name": "SHOP"})
    assert "shop" in estate.kept()


def test_from_id_has_config_a_log_and_retries_and_may_choose_the_connection(shop):
    plant("two")
    failures = [TransientError("busy")]

    def arguments(ctx, id):
        if failures:
            raise failures.pop()
        ctx.log.info(f"default: {ctx.client(Server)[0]}")
        return dataclasses.replace(usual_arguments(ctx, id), server=Server(host=ctx.config.require("where")))

    Shop.arguments, shop.config["where"] = arguments, "two"
    args = shop.import_("shop")
    assert (args["server"], shop.messages) == ({"host": "two"}, ["default: one"])
    assert not shop.preview(args)
    shop.destroy()
    assert (estate.names("one"), estate.names("two")) == ({"shop", "shop-a"}, set())


def test_what_differs_is_recorded_as_it_is(shop):
    Shop.arguments = lambda ctx, id: ShopArgs(name=id, value="declared", password=PASSWORD)
    args = shop.import_("shop")
    assert "What exists differs" in shop.messages[0]
    assert shop.preview(args)
    assert "open => declared" in shop.messages[0]
    shop.up(args)
    assert estate.writes() == ["update shop"]


def test_a_secret_in_a_plain_argument_makes_the_outputs_secret(shop):
    Shop.arguments = lambda ctx, id: ShopArgs(name=id, value=mark_secret("planted-value"), password=PASSWORD)
    shop.import_("shop")
    assert shop.secret_outputs == {"id", "length", "login"}
    assert "planted-value" not in "".join(shop.messages)


# Drafts


class Edition(Draft[str]):
    identity = ()
    on = None
    objects = OnServer.objects

    def do(self, ctx):
        raise AssertionError("an imported draft is only ever forked")

    def fork(self, ctx, result):
        objects = self.objects(ctx, "fork", result)
        objects[f"{result}+"] = dict(objects[result])
        return f"{result}+"

    def find_existing(self, ctx):
        return Found("edition") if "edition" in self.objects(ctx, "find", "edition") else None


class Title(Step[None]):
    """It has no `find`, and needs none: `read` takes no result."""

    identity = ()
    idempotent = True
    text: str

    def do(self, ctx):
        estate.servers["one"][ctx.draft(Edition)]["value"] = self.text

    def read(self, ctx, result):
        return Title(text=estate.servers["one"][ctx.draft(Edition)]["value"]), None


def test_a_draft_comes_with_its_children(shop):
    def body(saga, args):
        with saga.draft("edition", Edition()) as draft:
            draft.step("title", Title(text=args.value))

    Shop.body = body
    estate.plant("edition", value="open")
    args = shop.import_("shop")
    assert not shop.preview(args)
    shop.up(args | {"value": "closed"})
    assert [estate.servers["one"][name]["value"] for name in ("edition", "edition+")] == ["open", "closed"]


# Other resources


def made_by_another():
    estate.reset()
    first = Harness(Shop, name="first")
    first.up(name="shop", value="open", password=PASSWORD)
    estate.writes()
    return first


def test_another_resources_mark_is_taken_over_only_on_request(shop):
    made_by_another()
    said = refusal(shop)
    assert "Could not import shop" in said
    assert "has the ownership mark of another resource" in said
    assert "take-over: before the id" in said

    assert not shop.preview(shop.import_("take-over:shop"))
    estate.plant("shop")  # the mark guards it as it did for the first resource
    shop.destroy()
    assert "shop" in estate.names()


@pytest.mark.parametrize(
    ("kind", "id", "words"), [(Marked, "take-over:shop", "is managed by"), (Thing, "shop", "may be managed by")]
)
def test_what_the_stack_holds_already_is_refused(shop, kind, id, words):
    Shop.body = lambda saga, args: saga.step("shop", kind(name=args.name, value=args.value))
    first = made_by_another()
    estate.plant("shop-a")
    shop._shared_stack = Stack()
    shop._shared_stack.stored = first._stored_ledgers
    assert f"{words} {first._urn}" in refusal(shop, id)


def test_one_command_does_not_import_an_object_twice(shop):
    other = Harness(Shop, name="other")
    shop._shared_stack = other._shared_stack = Stack()
    shop.import_("shop")
    assert f"is managed by {shop._urn}" in refusal(other)


# Refusals


class NoFind(Step[int]):
    identity = ()

    def do(self, ctx): ...
    def undo(self, ctx, result): ...


class OnlyRead(Step[None]):
    identity = ()

    def do(self, ctx): ...
    def undo(self, ctx, result): ...
    def read(self, ctx, result): ...


class NoRead(Thing):
    def supports(self, member):
        return member != "read" and super().supports(member)


class ShownOnce(Thing):
    def find(self, ctx):
        return Found(None, lost=True)


class Rigid(Thing):
    delete_first = True


class BadLook(Thing):
    def find_existing(self, ctx):
        return "it"


@pytest.mark.parametrize(
    ("step", "words"),
    [
        (NoFind(), "NoFind has no way to look for its object. Give it find"),
        (NoRead(name="shop"), "NoRead has no way to learn what its object holds now. Give it read"),
        (Thing(name="absent"), "Thing(name='absent') was not found"),
        (OnlyRead(), "OnlyRead() was not found"),
        (ShownOnce(name="shop"), "shown only once"),
        (Rigid(name="shop", value="other"), "differs in value, so the next `pulumi up` would delete it"),
        (BadLook(name="shop"), "find_existing must return Found"),
    ],
)
def test_a_step_that_cannot_be_imported(shop, step, words):
    Shop.body = lambda saga, args: saga.step("it", step)
    said = refusal(shop)
    assert "Could not import it" in said
    assert words in said


def malformed(ctx, id):
    raise ProgramError(f"The id is a name, not {id!r}.")


@pytest.mark.parametrize(
    ("arguments", "id", "words"),
    [
        (lambda ctx, id: {"name": id}, "shop", "Shop.from_id must return a ShopArgs, not a dict"),
        (lambda ctx, id: None, "shop", "not a NoneType"),
        (lambda ctx, id: ShopArgs(name=[id]), "shop", "name: "),
        (malformed, "a/b", "The id is a name, not 'a/b'"),
        (usual_arguments, " ", "The id is empty"),
        (usual_arguments, "take-over:", "The id is empty"),
    ],
)
def test_a_bad_id_or_bad_arguments(shop, arguments, id, words):
    Shop.arguments = arguments
    assert words in refusal(shop, id)


class Plain(Composite[Args]):
    @classmethod
    def steps(cls, saga, args):
        return None


class Older(Plain):
    @classmethod
    def from_id(cls, id):
        raise AssertionError("it means something else")


class Nameless(Plain):
    @classmethod
    def from_id(cls, ctx, id):
        return Args()


def test_a_composite_needs_from_id_in_its_documented_form():
    assert "Plain cannot be imported: it has no from_id. Define" in refusal(Harness(Plain))
    assert "its from_id has another form" in refusal(Harness(Older))
    assert Harness(Older).up() == {}


def test_with_no_declared_id_the_given_one_is_kept():
    harness = Harness(Nameless)
    assert harness.import_("take-over:given") == {}
    assert harness._state.id == "given"
    with pytest.raises(ProgramError, match="in state already"):
        harness.import_("given")
