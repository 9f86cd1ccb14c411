"""What a reviewer reads: the objects, the old and new values, and the warnings."""

from typing import Any

import pulumi
import pytest

from estate import Database, Numbered, Thing, estate
from pulumi_saga import Secret, mark_secret


class Document(Thing):
    data: Any = None
    token: Secret[str] = ""
    tokens: dict[str, Secret[str]] | None = None


class Rigid(Database):
    delete_first = True


def document(**fields):
    return lambda saga: saga.step("d", Document(name="d", **fields))


@pytest.mark.parametrize(
    ("old", "new", "change"),
    [
        ({"policies": ["admin", "web"], "x": 1}, {"policies": ["web"], "x": 1}, "data.policies: [admin, web] => [web]"),
        ({"a": 1}, {"b": True}, "data.a: 1 => (none); data.b: (none) => true"),
        ([{"port": 80}, {"port": 1}], [{"port": 443}, {"port": 1}], "data[0].port: 80 => 443"),
        (1, "1", "data: 1 (int) => 1 (str)"),
        ("two\nlines", "<{%fg 1%}>", 'data: "two\\nlines" => "<{ %fg 1%}>"'),
        (b"\x00", b"\x01", "data: [bytes] => [bytes]"),
        ("x" * 500 + "old" + "y" * 500, "x" * 500 + "new", f"data: ...{'x' * 15}old{'y' * 36}... => ...{'x' * 15}new"),
    ],
)
def test_a_change_gives_its_path_and_both_values(site, old, new, change):
    site.deploy(document(data=old))
    assert site.plan(document(data=new)) == f"Steps:\n  ~ d: Document(name=d) ({change})"


def test_secret_fields_are_hidden_however_short(site):
    site.deploy(document(token="ab", tokens={"k": "cd"}))
    plan = site.plan(document(token="ef", tokens={"k": "gh"}))
    assert plan.endswith("(token: [secret] => [secret]; tokens.k: [secret] => [secret])")


@pytest.mark.parametrize("new", ["PLANTED-new", ""])
def test_a_rotated_secret_that_was_built_into_a_plain_field_is_hidden(site, new):
    def body(saga):
        document(value=f"db://app:{site._composite.args.password}@host")(saga)

    site.deploy(body, password="PLANTED-old")
    assert "PLANTED" not in site.plan(body, password=new)
    estate.servers["one"]["d"]["value"] = "db://app:PLANTED-by-hand@host"
    site.refresh()
    assert site.said == "Drift:\n  ~ d: Document(name=d) (value: [secret] => [secret])"


class Issuer(Numbered):
    def do(self, ctx):
        return mark_secret(super().do(ctx))


def test_a_secret_that_an_earlier_run_marked_is_hidden(site):
    site.deploy(lambda saga: document(value=f"Bearer {saga.step('key', Issuer(name='key'))}")(saga))
    plan = site.plan(document(value="none"))
    assert "key#100" not in plan
    assert "value: [secret] => [secret]" in plan


def test_deletions_come_first_and_are_never_cut(site):
    site.deploy(lambda saga: saga.each("old", {str(n): Database(name=f"old{n}") for n in range(1500)}))
    lines = site.plan(lambda saga: saga.each("new", {str(n): Thing(name=f"new{n}") for n in range(40)})).splitlines()
    assert {line.split()[1] for line in lines[1:1501]} == {f"old/{n}:" for n in range(1500)}
    assert lines[1531] == "  ... and 10 more"
    assert lines[1532].startswith("These hold data, and are deleted: old/1499: Database(name=old1499), ")


def test_a_replacement_is_one_line_and_warns_of_data(site):
    site.deploy(lambda saga: saga.step("db", Database(name="orders", value="1")))
    assert site.plan(lambda saga: saga.step("db", Database(name="invoices", value="2"))).splitlines() == [
        "Steps:",
        "  +- db: Database(name=orders) => Database(name=invoices) (value: 1 => 2)",
        "These hold data, and are deleted: db: Database(name=orders)",
    ]


@pytest.mark.parametrize(("cls", "field"), [(Rigid, "value"), (Database, "name")])
def test_an_unknown_value_that_may_replace_warns(site, cls, field):
    def body(saga):
        saga.step("db", cls(**{"name": "db", field: site._composite.args.text}))

    site.deploy(body, text="db")
    plan = site.plan(body, text=pulumi.UNKNOWN)
    assert "may be replaced" in plan
    assert f"These hold data, and may be deleted: db: {cls.__name__}(name=db)" in plan


def test_a_retained_child_that_goes_with_its_parent_is_listed_and_warned_of(site):
    def body(saga):
        folder = saga.step("folder", Numbered(name="folder"))
        saga.step("file", Thing(name="file", parent=folder), within="folder", retain=True)

    site.deploy(body)
    assert site.plan(lambda saga: None).splitlines() == [
        "Steps:",
        "  - file: Thing(name=file) (goes with folder)",
        '  - folder: Numbered(name=folder, value="") = "folder#100"',
        "These are retained, but go with their parent: file: Thing(name=file)",
    ]


def test_the_plan_of_an_adoption_shows_what_it_overwrites_or_says_that_it_cannot_read(site):
    def body(saga):
        saga.each("t", {name: Thing(name=name, value="ours") for name in "ab"}, adopt=True)

    estate.plant("a")
    assert site.plan(body).splitlines()[1:] == [
        "  + t/a: Thing(name=a) (exists, and is adopted; value: theirs => ours)",
        "  + t/b: Thing(name=b)",
    ]
    estate.refused.add(("find", "a"))
    assert site.plan(body).splitlines()[1:] == [
        "  + t/a: Thing(name=a) (adopted and overwritten, if it exists)",
        "  + t/b: Thing(name=b) (adopted and overwritten, if it exists)",
        "What exists could not be read: RefusedError: 400: cannot find a",
    ]
    assert estate.writes() == []
