"""Arguments, outputs, secrets and resource options on the real engine."""

import base64
import json


def test_outputs_feed_arguments_at_any_depth_and_values_survive(stack, disk, program):
    stack.write(
        "typed.py",
        """
        import dataclasses, datetime, pulumi
        from pulumi_saga import Arg, Args, Composite

        @dataclasses.dataclass
        class Stamp:
            day: datetime.date
            data: bytes
            port: int
            ratio: float

        class TypedArgs(Args):
            stamp: Arg[Stamp]

        class Typed(Composite[TypedArgs]):
            id: pulumi.Output[str]
            same: pulumi.Output[Stamp]
            nothing: pulumi.Output[str | None]

            @classmethod
            def steps(cls, saga, args):
                return {"same": args.stamp, "id": "my-own-id"}
        """,
    )
    program("""
        import datetime
        from typed import Stamp, Typed

        value = {"": [], "__x": {}, "big": 2**60 + 1, "n": 443, "none": [None, {"a": None}], "x": 1.0, "雪": b"\\xff"}
        stamp = Stamp(datetime.date(2020, 1, 2), b"\\0", 443, 2.0)
        deep = 1
        for _ in range(22):
            deep = {"in": deep}
        first = Entries("first", values={"a": "é"}, echo=value)
        typed = Typed("typed", stamp=stamp)
        second = Entries("second", values={"b": first.ids["a"]}, echo=[{"k": first.echo}, typed.nothing, deep])
        pulumi.export("same", [
            second.echo.apply(lambda echo: repr(echo) == repr([{"k": value}, None, deep])),
            typed.same.apply(lambda same: repr(same) == repr(stamp)),
            typed.id,
        ])
    """)
    stack.pulumi("up", "--yes")
    assert stack.outputs()["same"] == [True, True, "my-own-id"]
    first = next(id for id, held in disk.objects().items() if held["name"] == "a")
    assert disk.listing() == ["a=é", f"b={first}"]
    stack.preview("--expect-no-changes", "--refresh")


def test_wrong_arguments_fail_in_preview_beside_unknowns(stack, disk, program):
    program("""
        first = Entries("first", values={"a": "1"})
        Entries("second", values={"b": first.ids["a"], "c": pulumi.Output.secret(31337)}, server={"rot": "x"})
    """)
    output = stack.preview(ok=False).output
    assert "values.c: Input should be a valid string" in output
    assert "server.rot: Server has no such field (did you mean root?)" in output
    assert "values.b" not in output
    assert "31337" not in output


def test_a_composite_in_main_is_refused_with_the_remedy(stack, program):
    program("class Mine(Entries): pass\nMine('r', values={})")
    assert "Mine is defined in __main__.py" in stack.preview(ok=False).output


def test_a_planted_secret_is_found_nowhere(stack, disk, program):
    planted = {name: f'{name} p/l"a+n ted' for name in ("output", "marked", "rotated", "configured")}
    seen = []

    def deploy(value, extra="", ok=True, token=f"token={planted['marked']!r}"):
        program(f"""
            r = Entries("r", values={{"a": pulumi.Output.secret({planted[value]!r}) {extra}}}, server=Server({token}))
            pulumi.export("echo", r.ids)
        """)
        run = stack.pulumi("up", "--yes", "--diff", ok=ok)
        seen.extend(
            [run.output, json.dumps(run.events), *(file.read_text("latin-1") for file in stack.journal.iterdir())]
        )
        return run.output

    disk.fail("after do a", "bug")
    assert "value='[secret]'" in deploy("output", ok=False)
    deploy("output")
    assert "ciphertext" in stack.pulumi("stack", "export").output.partition('"echo"')[2][:200]
    disk.fail("before do b", "refuse")
    disk.fail("before update a", "pass")
    disk.fail("before update a", "refuse")
    assert "rollback is unfinished" in deploy("rotated", ", 'b': '1'", ok=False)
    stack.configure("token", planted["configured"], secret=True)
    deploy("rotated", token="")
    disk.fail("before undo a", "refuse")
    for run in stack.refresh(), stack.destroy(ok=False), stack.run("pulumi-saga", "explain"), stack.destroy():
        seen += run.output, json.dumps(run.events)
    seen += [file.read_text("latin-1") for file in stack.backend.rglob("*") if file.is_file()]
    everything = "\n".join(seen)
    assert "a+n ted" not in everything
    assert not any(base64.b64encode(secret.encode()).decode()[:-4] in everything for secret in planted.values())


def test_an_argument_that_becomes_secret_makes_the_outputs_secret(stack, disk, program):
    program("Entries('r', values={}, echo='plain at first')")
    stack.up()
    program("Entries('r', values={}, echo=pulumi.Output.secret('plain at first'))")
    stack.up()
    stack.refresh()
    assert "plain at first" not in stack.pulumi("stack", "export").output


def test_a_preview_does_not_show_a_secret_output_through_the_argument_of_its_name(stack, disk, program):
    program("pulumi.export('echo', Entries('r', values={'a': pulumi.Output.secret('hush')}, echo='same name').echo)")
    assert "echo: [secret]" in stack.preview().output


def test_resource_options(stack, disk, program):
    def deploy(value, options, name="r", ok=True):
        parent = "parent = pulumi.ComponentResource('my:index:Parent', 'p')"
        program(f"{parent}\nEntries({name!r}, values={{'a': {value!r}}}, opts=Options({options}))")
        disk.writes()
        return stack.up(ok=ok)

    deploy("1", "")
    deploy("1", "parent=parent, aliases=[pulumi.Alias(name='r', parent=pulumi.ROOT_STACK_RESOURCE)]", name="renamed")
    assert disk.writes() == []
    assert deploy("2", "parent=parent, ignore_changes=['values.a'], protect=True", name="renamed").changes == {}
    assert "protect" in stack.destroy(ok=False).output
    deploy("1", "parent=parent", name="renamed")
    assert (
        "replace"
        in deploy("3", "parent=parent, replace_on_changes=['values'], retain_on_delete=False", "renamed").changes
    )
    assert disk.writes() == ["undo a", "do a"]
    stack.up("--replace", stack.resources()[0]["urn"])
    assert disk.writes() == ["undo a", "do a"]
    deploy("3", "parent=parent, retain_on_delete=True", name="renamed")
    stack.destroy()
    assert disk.listing() == ["a=3"]


def test_a_connection_to_another_remote_is_a_move(stack, disk, program):
    other = type(disk)(stack.root / "other")
    for remote in disk, other:
        program(f"Entries('r', values={{'a': '1'}}, server={{'root': {str(remote.root)!r}}})")
        stack.up()
    assert (disk.listing(), other.listing()) == ([], ["a=1"])
