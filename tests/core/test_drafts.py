import pytest

from pulumi_saga import Args, Composite, Draft, Found, MapArg, Probe, RefusedError, Step
from pulumi_saga.testing import OperationError, sweep
from world import world


class Version(Draft[str]):
    """A draft that can be deleted. Its value is its rules."""

    identity = ()

    def do(self, ctx):
        return self._add("do", ctx, {})

    def fork(self, ctx, name):
        return self._add("fork", ctx, dict(world.objects[name]["value"]))

    def undo(self, ctx, name):
        world.call("undo", "version", lambda: world.remove(name))

    def find(self, ctx):
        return next((Found(name) for name, held in world.objects.items() if held["mark"] == ctx.idempotency_key), None)

    def _add(self, hook, ctx, rules):
        name = f"v{next(world.ids)}"
        world.call(hook, "version", lambda: world.add(name, rules, mark=ctx.idempotency_key))
        return name


class Rule(Step[None]):
    identity = ("name",)
    idempotent = True
    name: str
    text: str

    def do(self, ctx):
        world.call("do", self.name, lambda: rules(ctx).update({self.name: self.text}))

    def undo(self, ctx, result):
        world.call("undo", self.name, lambda: rules(ctx).pop(self.name, None))

    def read(self, ctx, result):
        return (Rule(name=self.name, text=rules(ctx)[self.name]), None) if self.name in rules(ctx) else None


class Valid(Probe[None]):
    version: str

    def do(self, ctx):
        if "broken" in world.objects[self.version]["value"].values():
            raise RefusedError("invalid")


def rules(ctx):
    return world.objects[ctx.draft(Version)]["value"]


def firewall(**texts):
    def body(saga):
        with saga.draft("version", Version()) as draft:
            draft.each("rule", {name: Rule(name=name, text=text) for name, text in texts.items()})
        saga.step("valid", Valid(version=draft.result))

    return body


class FirewallArgs(Args):
    texts: MapArg[str]


class Firewall(Composite[FirewallArgs]):
    @classmethod
    def steps(cls, saga, args):
        firewall(**args.texts)(saga)


def versions():
    return list(world.values().values())


@pytest.fixture
def deployed(script):
    script.run(firewall(a="1", b="1", c="1"))
    world.writes()
    return script


def test_a_draft_is_forked_once_and_only_what_differs_is_written(deployed):
    assert deployed.plan(firewall(a="1", b="2", d="1")).splitlines() == [
        "Steps:",
        "  - rule/c: Rule(name=c)",
        "  ~ version: Version (new draft)",
        "  ~ rule/b: Rule(name=b) (text: 1 => 2)",
        "  + rule/d: Rule(name=d)",
        "  > valid: Valid(version=[unknown])",
    ]
    deployed.run(firewall(a="1", b="2", d="1"))
    assert world.writes() == ["fork version", "do b", "do d", "undo c", "undo version"]
    assert versions() == [{"a": "1", "b": "2", "d": "1"}]


def test_a_removal_alone_forks_and_a_reordering_does_not(deployed):
    deployed.run(firewall(c="1", b="1", a="1"))
    assert world.writes() == []
    deployed.run(firewall(a="1"))
    assert (world.writes()[0], versions()) == ("fork version", [{"a": "1"}])


@pytest.mark.parametrize("text", ["broken", "refused"])
def test_rollback_drops_the_draft_with_no_call_for_a_child(deployed, text):
    world.fail("do", "b", *[RefusedError()] * (text == "refused"))
    with pytest.raises(OperationError, match="as it was"):
        deployed.run(firewall(a="2", b=text, c="1"))
    assert world.writes() == ["fork version", "do a", "do b", "undo version"]
    assert versions() == [{"a": "1", "b": "1", "c": "1"}]


def test_delete_makes_no_call_for_a_child(deployed):
    deployed.destroy()
    assert (world.writes(), world.objects) == (["undo version"], {})


def test_refresh_reads_children_and_up_repairs_them(deployed):
    del versions()[0]["b"]
    deployed.refresh()
    assert deployed.messages == ["Drift:\n  - rule/b: Rule(name=b) (gone)"]
    deployed.up()
    assert world.writes() == ["fork version", "do b", "undo version"]


def test_drafts_survive_the_sweep():
    assert sweep(Firewall, [{"texts": {"a": "1", "b": "1"}}, {"texts": {"a": "2", "c": "1"}}], versions) > 100


@pytest.mark.parametrize(
    ("inside", "message"),
    [
        (lambda saga, draft: saga.commit(), "inside a draft's block"),
        (lambda saga, draft: draft.result, "only after the `with` block"),
        (lambda saga, draft: saga.draft("inner", Version()).__enter__(), "cannot be nested"),
        (lambda saga, draft: saga.step("plain", Version()), "is a Draft"),
        (lambda saga, draft: saga.step("outside", Rule(name="a", text="1")), "needs a Version"),
    ],
)
def test_a_misused_draft_is_refused_and_leaves_nothing(script, inside, message):
    def body(saga):
        with saga.draft("version", Version()) as draft:
            inside(saga, draft)

    with pytest.raises(OperationError, match=message):
        script.run(body)
    assert world.objects == {}
