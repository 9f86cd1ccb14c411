"""Hand-written providers: tracing them, and moving from them."""

import pytest

TRACED = """
from pulumi.dynamic import CreateResult, Resource, UpdateResult
from pulumi_saga import TracedProvider, mark_secret, transaction

class Base(TracedProvider):
    def helper(self, method):
        if os.environ.get("BREAK") == method:
            [][len(mark_secret("hush-hush"))]

    def configure(self, req):
        self.helper("configure")

    def check(self, olds, news):
        self.helper("check")
        return super().check(olds, news)

    def create(self, props):
        disk = Disk(os.environ["DISK_ROOT"])
        with transaction() as tx:
            for id in "a", "b":
                tx.run(id, lambda: disk.put(id, name=id, value="1"), undo=disk.remove)
            tx.run("last", lambda: self.helper("create"), undo=print)
        return CreateResult("id", props)

class Plain(Base):
    def create(self, props):
        return super().create(props)

    def diff(self, id, olds, news):
        self.helper("diff")
        return super().diff(id, olds, news)

    def update(self, id, olds, news):
        self.helper("update")
        return UpdateResult(news)

    def read(self, id, props):
        self.helper("read")
        return super().read(id, props)

    def delete(self, id, props):
        self.helper("delete")

class WithInit(Plain):
    def __init__(self, size):
        self.size = size

class Thing(Resource):
    pass

Thing(PROVIDER, "t", {"n": os.environ.get("N", "1")})
"""


@pytest.mark.parametrize(
    ("provider", "methods"),
    [("Plain()", ["check", "update", "delete"]), ("WithInit(3)", ["configure", "diff", "read"])],
)
def test_a_traced_provider_in_main_logs_each_traceback_once(stack, disk, program, provider, methods):
    def breaks(method):
        stack.env["BREAK"] = method
        run = {"read": stack.refresh, "delete": stack.destroy}.get(method, stack.up)(ok=False)
        del stack.env["BREAK"]
        (logged,) = (d for d in run.diagnostics("error") if "Traceback" in d["message"])
        assert run.output.count("Traceback") == 1
        assert logged["urn"].endswith("::t")
        assert logged["message"].startswith(f"{provider.partition('(')[0]}.{method} failed: IndexError")
        assert "in helper" in logged["message"]
        assert "hush-hush" not in run.output
        return logged["message"]

    program(TRACED.replace("PROVIDER", provider))
    assert "The step that failed: last\nRollback:\n  b: undone\n  a: undone" in breaks("create")
    assert disk.listing() == []
    stack.up()
    stack.preview("--expect-no-changes")
    stack.env["N"] = "2"
    for method in methods:
        breaks(method)


OLD = """
import os
from pulumi.dynamic import CreateResult, Resource, ResourceProvider
from disk import Disk

class OldProvider(ResourceProvider):
    def create(self, props):
        id = Disk(os.environ["DISK_ROOT"]).put("old-id", name="a", value=props["value"], mark=None)
        return CreateResult(id, {"value": props["value"], "count": 1})

class Old(Resource):
    def __init__(self, name):
        super().__init__(OldProvider(), name, {"value": pulumi.Output.secret("old-secret")})
"""

NEW = """
from disk import Entries, Entry

class Unprepared(Entries, module="", name="Resource"):
    pass

class Aliased(Entries):
    @classmethod
    def migrate(cls, id, outputs):
        assert repr(outputs["count"]) == "1"
        return {"a": (Entry(name="a", value=outputs["value"]), id)}

class Kept(Aliased, module="", name="Resource"):
    pass
"""


@pytest.mark.parametrize("place", ["module", "main"])
def test_moving_from_a_hand_written_provider_makes_no_remote_change(stack, disk, program, place):
    stack.write("old.py", f"import pulumi\n{OLD}")
    program(f"{OLD if place == 'main' else 'from old import Old'}\nOld('r')")
    stack.up()
    (stack.project / "old.py").unlink()
    stack.write("new.py", NEW)
    values = "values={'a': pulumi.Output.secret('old-secret')}"
    program(f"from new import *\nUnprepared('r', {values})")
    assert "define Unprepared.migrate" in stack.up(ok=False).output
    alias = "opts=Options(aliases=[pulumi.Alias(type_='pulumi-python:dynamic:Resource')])"
    program("from new import *\n" + (f"Kept('r', {values})" if place == "main" else f"Aliased('r', {values}, {alias})"))
    assert stack.up().changes == {"update": 1}
    assert disk.writes() == []
    assert "old-secret" not in stack.pulumi("stack", "export").output
    stack.preview("--expect-no-changes")
    stack.destroy()
    assert disk.listing() == []
