"""`pulumi-saga state`, and the reports that name it. tests/engine/test_state.py has what needs the real CLI."""

import json
from typing import ClassVar

import pytest

import estate as estate_module
from estate import (
    Cluster,
    Database,
    Edition,
    Fail,
    Numbered,
    Page,
    Put,
    Readable,
    Server,
    Thing,
    estate,
)
from pulumi_saga import Probe, ProgramError, RefusedError, Secret, TransientError
from pulumi_saga.testing import KilledError, OperationError
from state_command import StateCommand, as_format_1


class Login(Thing):
    """Its update sends only what differs, and its read cannot see the password."""

    password: Secret[str]

    def do(self, ctx):
        super().do(ctx)
        estate.servers["one"][self.name]["password"] = self.password

    def update(self, ctx, old, result):
        held = self.objects(ctx, "update", self.name)[self.name]
        held.update(
            {name: getattr(self, name) for name in ("value", "password") if getattr(self, name) != getattr(old, name)}
        )


class Rigid(Database):
    delete_first = True


class Grant(Thing):
    """Its fields are all in its name, so it has no update."""

    def supports(self, member):
        return member != "update" and super().supports(member)


class Token(Numbered):
    supports = lambda self, member: member != "update" and Numbered.supports(self, member)  # noqa: E731


class Smoke(Probe[None]):
    def do(self, ctx):
        estate.calls.append("do smoke")


class Guard(Put):
    def undo(self, ctx, result):
        raise ProgramError("Set force_destroy first.")


class Fragile(Thing):
    down: ClassVar = set()

    def objects(self, ctx, hook, label):
        objects = super().objects(ctx, hook, label)
        if ctx.client(Server, self.on)[0] in self.down:
            raise TransientError("connection refused")
        return objects


@pytest.fixture
def state(site, monkeypatch, tmp_path):
    monkeypatch.setattr(Fragile, "down", set())
    return StateCommand(monkeypatch, tmp_path, site)


@pytest.fixture(params=["format 1", "format 2"])
def deploy(request, site):
    def deploy(body, **args):
        site.deploy(body, **args)
        if request.param == "format 1":
            as_format_1(site)

    return deploy


def one(step, **options):
    return lambda saga: saga.step("a", step, **options)


def tree(saga):
    saga.step("folder", Thing(name="folder"), protect=True)
    saga.step("file", Thing(name="file", parent="folder"), within="folder")
    saga.step("note", Put(name="note", parent="file"), within="file")
    saga.step("copy", Thing(name="copy", parent="folder"), within="folder", retain=True)
    with saga.draft("edition", Edition(on="second")) as edition:
        edition.step("page", Page(name="page", on="second"))


def two_servers(saga):
    saga.step("near", Fragile(name="near"))
    saga.step("far", Fragile(name="far", on="second"))
    saga.step("farther", Fragile(name="farther", on="second"))
    saga.step("last", Fragile(name="last"))


def fails(operation):
    with pytest.raises(OperationError) as caught:
        operation()
    return str(caught.value)


# show


def test_show_lists_the_composites(site, other_site, state):
    assert state("show").startswith("The stack has no composites. `pulumi-saga recover`")
    site.deploy(tree)
    other_site.deploy(one(Put(name="a")))
    state.harnesses.append(other_site)
    assert [line.split() for line in state("show").splitlines()] == [
        ["NAME", "TYPE", "STEPS", "STATUS"],
        ["test", "Site", "6", "ok"],
        ["other", "Site", "1", "ok"],
    ]
    assert [each["name"] for each in json.loads(state("show", "--json"))] == ["test", "other"]


def test_show_draws_the_steps_as_a_tree(site, state):
    site.deploy(tree)
    estate.calls.clear()
    assert state("show", site._urn).splitlines()[2:] == [
        "REMOTE  ADDRESS",
        "first   host=one",
        "second  host=two",
        "",
        "STEP        OBJECT                              STATE              REMOTE",
        "folder      Thing(name=folder)                  exists, protected  first",
        "├─ file     Thing(name=file)                    exists             first",
        "│  └─ note  Put(name=note)                      exists             first",
        "└─ copy     Thing(name=copy)                    exists, retained   first",
        'edition     Edition(on=second) = "edition#100"  exists             second',
        "└─ page     Page(name=page)                     exists             second",
    ]
    assert estate.calls == []


def test_show_fits_a_narrow_terminal(site, state):
    site.deploy(one(Thing(name="x" * 100)))
    lines = state("show", "test", "--live", columns=50).splitlines()[1:]
    assert max(map(len, lines)) <= 50
    assert "".join(lines).count("x") >= 100


@pytest.mark.parametrize("columns", [40, 60, 76, 77, 80])
def test_show_splits_no_word_that_fits_the_terminal(site, state, columns):
    site.deploy(tree)
    wide, narrow = (state("show", "test", columns=each).partition("\n")[2] for each in (None, columns))
    assert max(map(len, narrow.splitlines())) <= columns
    assert {word for word in wide.split() if not word.isupper()} <= set(narrow.split())


def test_show_stacks_the_cells_of_a_table_that_is_too_wide(site, state):
    site.deploy(tree)
    assert state("show", "test", columns=40).splitlines()[6:12] == [
        "folder",
        "    object: Thing(name=folder)",
        "    state: exists, protected",
        "    remote: first",
        "├─ file",
        "    object: Thing(name=file)",
    ]


def test_live_shows_drift_and_changes_nothing(site, deploy, state):
    deploy(tree)
    estate.servers["one"]["copy"]["value"] = "edited"
    del estate.servers["one"]["file"]
    before = json.dumps(site._state)
    assert {key: step["live"]["status"] for key, step in state.steps("--live").items()} == {
        "folder": "same",
        "file": "gone",
        "note": "gone",
        "copy": "drifted",
        "edition": "not read",
        "page": "not read",
    }
    assert 'copy:\n  value: "" => edited' in state("show", "test", "--live")
    assert "1 drifted, 2 gone, 2 not read, 1 same" in state("show", "--live")
    assert (estate.writes(), json.dumps(site._state), state.imports) == ([], before, 0)


def test_live_goes_on_after_a_step_that_cannot_be_read(site, state):
    site.deploy(two_servers)
    estate.refused.add(("read", "far"))
    live = {key: step["live"] for key, step in state.steps("--live", code=1).items()}
    assert live["far"] == {"status": "failed", "details": ["RefusedError: 400: cannot read far"]}
    assert live["last"]["status"] == "same"


def test_live_does_not_read_another_remote(site, state):
    site.deploy(one(Readable(name="a")))
    site.config["server:host"] = "other"
    estate.plant("a", "other")
    assert "state rebind test first" in state("show", "test", "--live", code=1)


def test_no_command_shows_a_secret(site, deploy, state):
    def body(saga):
        saga.step("a", Login(name="a", password="planted-password"))
        saga.step("key planted-argument", Thing(name="named planted-argument", value="planted-argument"))

    deploy(body, password="planted-argument")
    estate.servers["one"]["named planted-argument"]["value"] = "planted-rotated"
    said = state("show", "test", "--live") + state("show", "--json", "--live") + state.refused("redo", "test", "key")
    said += state("redo", "test", "a") + state("forget", "test", "key [secret]")
    assert "planted" not in said
    assert list(state.steps()) == ["a"]


# redo


def test_redo_sends_a_secret_and_what_drifted_through_an_update_that_compares(site, deploy, state):
    body = one(Login(name="a", value="ours", password="our-password"))
    deploy(body)
    estate.servers["one"]["a"].update(password="tampered", value="theirs")
    assert "a: Login(name=a) is sent again." in state("redo", "test", "a")
    assert estate.writes() == []
    site.refresh()
    estate.servers["one"]["a"]["value"] = "theirs again"
    assert "~ a: Login(name=a) (as `state redo` asked" in site.plan(body)
    site.up()
    assert estate.writes() == ["update a"]
    assert estate.servers["one"]["a"].items() >= {"password": "our-password", "value": "ours", "data": True}.items()
    assert not site.preview()


@pytest.mark.parametrize(
    ("step", "says", "sign", "writes"),
    [
        (Put(name="a"), "is sent again", "~", ["do a"]),
        (Smoke(), "runs again", ">", ["do smoke"]),
        (Token(name="a"), "the old object is DELETED", "+-", ["do a", "undo a"]),
        (Grant(name="a"), "is DELETED and made again.", "-+", ["undo a", "do a"]),
        (Rigid(name="a"), "This LOSES DATA", "-+", ["undo a", "do a"]),
    ],
)
def test_redo_does_what_it_says_once(site, deploy, state, step, says, sign, writes):
    deploy(one(step))
    assert says in state("redo", "test", "a")
    assert f"  {sign} a: " in site.plan(one(step))
    site.up()
    assert estate.writes() == writes
    assert not site.preview()
    site.destroy()
    assert not estate.names()


def test_redo_makes_an_object_that_is_gone(site, state):
    site.deploy(one(Thing(name="a")))
    estate.servers["one"].clear()
    state("redo", "test", "a")
    site.up()
    assert (estate.names(), site.preview()) == ({"a"}, False)


def test_redo_of_a_drafts_child_forks_the_draft(site, state):
    site.deploy(tree)
    estate.servers["two"]["edition#100"]["pages"]["page"] = "tampered"
    state("redo", "test", "page")
    assert site.preview()
    site.up()
    assert [held["pages"] for held in estate.servers["two"].values()] == [{"page": ""}]
    assert not site.preview()


def test_redo_takes_the_key_of_an_each(site, state):
    site.deploy(lambda saga: saga.each("rule", {name: Put(name=name) for name in "ab"}))
    state("redo", "test", "rule")
    site.up()
    assert estate.writes() == ["do a", "do b"]


@pytest.mark.parametrize("step", [Token(name="a"), Rigid(name="a")])
def test_redo_does_not_replace_what_is_protected(site, state, step):
    site.deploy(one(step, protect=True))
    assert "which is protected" in state.refused("redo", "test", "a")


def test_redo_heeds_a_protected_child_the_resource_option_and_retain(site, state):
    def body(saga):
        saga.step("parent", Grant(name="parent"))
        saga.step("child", Put(name="child", parent="parent"), within="parent", protect=True)
        saga.step("data", Rigid(name="data"))
        saga.step("kept", Grant(name="kept"), retain=True)

    site.protect = True
    site.deploy(body)
    assert "would delete child" in state.refused("redo", "test", "parent")
    assert "the resource is protected" in state.refused("redo", "test", "child", "data")
    assert "it is retained" in state.refused("redo", "test", "kept")
    state("redo", "test", "child")
    site.up()
    assert (estate.writes(), len(estate.kept())) == (["do child"], 4)


def test_protection_that_comes_after_a_redo_stops_it_and_names_the_way_out(site, state):
    site.deploy(one(Rigid(name="a")))
    state("redo", "test", "a")
    state.follow(site.fails(one(Rigid(name="a"), protect=True)), "--cancel")
    site.up()
    assert (estate.writes(), estate.kept()) == ([], {"a"})
    assert "nothing to cancel" in state.refused("redo", "test", "a", "--cancel")


def test_a_redo_outlives_a_failed_run_which_does_not_claim_to_have_changed_nothing(site, state):
    site.deploy(one(Put(name="a")))
    state("redo", "test", "a")
    report = site.fails(lambda saga: (saga.step("a", Put(name="a")), saga.step("test", Fail())))
    assert "Rolled back, except for what was sent again." in report
    estate.refused.add(("do", "a"))
    assert "`pulumi-saga state redo test a --cancel --stack=test`" in site.fails(one(Put(name="a")))
    estate.refused.clear()
    estate.calls.clear()
    site.up()
    assert estate.writes() == ["do a"]


@pytest.mark.parametrize("after", [False, True])
def test_a_killed_redo_is_finished(site, state, after):
    site.deploy(one(Login(name="a", password="our-password")))
    estate.servers["one"]["a"]["password"] = "tampered"
    state("redo", "test", "a")
    site.kill_at("update", "a", after=after)
    with pytest.raises(KilledError):
        site.up()
    site.up()
    assert (estate.servers["one"]["a"]["password"], site.preview()) == ("our-password", False)


# forget


def test_forget_leaves_the_object_and_what_is_within_it_and_says_so(site, deploy, state):
    deploy(lambda saga: (saga.step("a", Thing(name="a")), saga.step("b", Put(name="b", parent="a"), within="a")))
    said = state("forget", "test", "a")
    assert "a: Thing(name=a)" in said
    assert "b: Put(name=b)" in said
    site.destroy()
    assert estate.kept() == {"a", "b"}


def test_a_forgotten_step_can_be_adopted_again(site, state):
    site.deploy(one(Thing(name="a")))
    state("forget", "test", "a")
    assert "ClashError" in site.fails(one(Thing(name="a")))
    site.run(one(Thing(name="a"), adopt=True))
    assert (estate.kept(), list(state.steps())) == ({"a"}, ["a"])


def test_forget_does_not_leave_a_protected_object_to_go_with_its_parent(site, state):
    def body(saga):
        saga.step("a", Thing(name="a"))
        saga.step("b", Put(name="b", parent="a"), within="a", protect=True)
        saga.step("c", Put(name="c", parent="a"), within="a")

    site.deploy(body)
    assert "Forget a too" in state.refused("forget", "test", "b")
    assert "which is still removed if a is deleted" in state("forget", "test", "c")
    assert "(protected)" in state("forget", "test", "a")


def test_the_command_in_the_report_ends_a_destroy_that_is_stuck_on_a_dead_server(site, deploy, state):
    deploy(two_servers)
    Fragile.down.add("two")
    report = fails(site.destroy)
    assert estate.names() == {"near"}
    assert list(state.steps()) == ["near", "far", "farther"]  # only the journal knows that `last` is gone
    said = state.follow(report, "--connection=second")
    assert ("far:" in said, "farther:" in said, "near:" in said) == (True, True, False)
    site.destroy()
    assert (estate.names(), estate.kept("two"), site._journal.names()) == (set(), {"far", "farther"}, [])


def test_the_command_in_the_report_ends_a_stuck_rollback(site, state):
    site.deploy(one(Thing(name="a")))
    estate.refused.add(("undo", "b"))
    key = "-it's $odd"

    def body(saga):
        saga.step("a", Thing(name="a", value="new"))
        saga.step(key, Thing(name="b"))
        saga.step("test", Fail())

    state.follow(site.fails(body), "odd")
    site.fails(one(Fail()))
    assert estate.servers["one"]["a"]["value"] == ""
    site.destroy()
    assert estate.names() == {"b"}


def test_the_command_in_the_report_ends_a_stuck_refresh(site, state):
    site.deploy(two_servers)
    estate.refused.add(("read", "far"))
    state.follow(fails(site.refresh), "test far")
    site.refresh()
    assert list(state.steps()) == ["near", "farther", "last"]


def test_only_the_old_half_of_a_stuck_replacement_is_forgotten(site, state):
    site.deploy(one(Thing(name="old")))
    estate.refused.add(("undo", "old"))
    report = site.fails(one(Thing(name="new")))
    assert "a stands for several steps" in state.refused("forget", "test", "a")
    state.follow(report, "a@")
    site.up()
    site.destroy()
    assert estate.names() == {"old"}


def test_only_the_old_remote_of_a_stuck_move_is_forgotten(site, state):
    body = one(Thing(name="a", on="second"))
    site.deploy(body)
    estate.refused.add(("undo", "a"))
    report = site.fails(body, second=Server(host="three"))
    assert "second@old or second@new" in state.refused("forget", "test", "--connection=second")
    state.follow(report, "second@old")
    estate.refused.clear()
    site.up(second=Server(host="three"))
    site.destroy()
    assert (estate.names("two"), estate.names("three")) == ({"a"}, set())


def test_after_a_connection_is_forgotten_its_steps_are_made_on_the_new_server(site, deploy, state):
    deploy(two_servers)
    Fragile.down.add("two")
    state.follow(site.fails(two_servers, second=Server(host="three")), "forget")
    site.up(second=Server(host="three"))
    assert (estate.kept(), estate.names("three")) == ({"near", "last"}, {"far", "farther"})


def test_a_step_of_format_1_whose_connection_nothing_tells_is_kept_and_named(site, state):
    site.deploy(lambda saga: (saga.step("a", Put(name="a")), saga.step("b", Thing(name="b", on="second"))))
    as_format_1(site)
    assert "forget them by key if need be: a" in state("forget", "test", "--connection", "second")
    assert (list(state.steps()), estate.logins[-1][0], estate.writes()) == (["a"], "two", [])


def test_a_step_whose_class_is_gone_can_be_seen_and_forgotten(site, state, monkeypatch):
    site.deploy(lambda saga: (saga.step("a", Put(name="a")), saga.step("b", Readable(name="b", value="unsaid"))))
    monkeypatch.delattr(estate_module, "Readable")
    assert "unsaid" not in state("show", "--json", "--live")
    assert "cannot be imported" in state.refused("redo", "test", "b")
    assert "estate:Readable, which does not load" in state.follow(fails(site.destroy), "forget test b")
    site.destroy()
    assert estate.names() == {"b"}


def test_a_remedy_that_lets_go_of_an_object_names_its_step_and_not_the_whole_resource(site, monkeypatch):
    def refuse(self, ctx, result):
        raise RefusedError("api error BucketNotEmpty")

    site.deploy(one(Put(name="a")))
    monkeypatch.setattr(Put, "undo", refuse)
    report = fails(site.destroy)
    assert "keep the object with `pulumi-saga state forget test a --stack=test`" in report
    assert "state delete" not in report


def test_a_report_does_not_advise_forgetting_a_guard(site):
    site.deploy(one(Guard(name="a")))
    assert "state forget" not in fails(site.destroy)


# rebind


def test_rebind_accepts_the_programs_new_address_once(site, deploy, state):
    body = one(Put(name="a", on="second"))
    deploy(body)
    respelled = Server(host="two.internal")
    state.follow(site.fails(body, second=respelled), "rebind")
    site.refresh()
    assert "cannot be opened" in site.fails(body, second=Server(host="typo"))
    site.up(second=respelled)
    assert (estate.writes(), site.preview(second=respelled)) == ([], False)
    assert "RemoteError" in site.fails(body, second=Server(host="three"))
    site.destroy()
    assert not estate.names("two")


def test_a_rebind_that_was_not_needed_is_used_up_by_the_next_up(site, state):
    body = one(Put(name="a", on="second"))
    site.deploy(body)
    state("rebind", "test", "second")
    site.up()
    assert not site.preview()
    assert "RemoteError" in site.fails(body, second=Server(host="three"))


def test_rebind_holds_only_for_the_address_that_config_showed(site, state):
    site.deploy(one(Put(name="a")))
    site.config["server:host"] = "one.internal"
    assert "deleted on host=one.internal" in state.follow(fails(site.destroy), "rebind")
    assert "host=one, rebound to host=one.internal by the next `up`" in state("show", "test")
    site.config["server:host"] = "other"
    assert "RemoteError" in fails(site.destroy)
    site.config["server:host"] = "one.internal"
    site.destroy()
    assert not estate.names()


def test_a_rebind_of_an_unchanged_connection_does_not_hold_for_later_config(site, state):
    site.deploy(one(Put(name="a")))
    state("rebind", "test", "first")
    site.config["server:host"] = "other"
    assert "RemoteError" in fails(site.destroy)


def test_a_killed_create_with_a_dead_server_can_be_brought_into_state_and_destroyed(site, state):
    def body(saga):
        saga.step("a", Fragile(name="a"))
        saga.step("b", Fragile(name="b", on="second"))

    site.kill_at("do", "b", after=True)
    with pytest.raises(KilledError):
        site.deploy(body)
    Fragile.down = {"two"}
    fails(site.destroy)  # the harness undoes the interrupted create, as `recover --undo` does
    state.follow(site.fails(body), "--connection=second")
    site.destroy()
    assert not estate.names("one")


def test_rebind_accepts_a_new_fingerprint(site, state):
    site.deploy(one(Put(name="a")), first=Cluster())
    estate.servers["generations"]["one"] = " restored"
    state.follow(fails(site.refresh), "rebind")
    site.refresh()
    assert not site.preview(first=Cluster())
    assert "cluster one restored" in state("show", "test")


# Refusals


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (["show", "tset"], "no composite tset. Did you mean test?"),
        (["redo", "test", "foldr"], "no step foldr. Did you mean folder?"),
        (["forget", "test", "file", "zzz"], "It has folder, file, note, copy, edition, page."),
        (["forget", "test", "--connection", "secnd"], "Did you mean second?"),
        (["rebind", "test", "frist"], "Did you mean first?"),
    ],
)
def test_a_wrong_name_lists_the_near_ones(site, state, arguments, says):
    site.deploy(tree)
    assert says in state.refused(*arguments)


def test_a_name_that_two_resources_share_needs_the_urn(site, other_site, state):
    other_site._urn = site._urn.replace("::test::", "::test::my:Parent$", 1)
    state.harnesses.append(other_site)
    site.deploy(one(Put(name="a")))
    other_site.deploy(one(Put(name="b")))
    assert other_site._urn in state.refused("forget", "test", "a")
    assert "Put(name=b)" in state("forget", other_site._urn, "a")


def test_a_resource_and_its_replacement_are_told_apart(site, other_site, state):
    other_site._urn = site._urn
    state.harnesses.append(other_site)
    site.deploy(one(Put(name="a")))
    other_site.deploy(one(Put(name="b")))
    assert "several resources" in state.refused("forget", site._urn, "a")
    label = json.loads(state("show", "--json"))[1]["name"]
    assert "Put(name=b)" in state("forget", label, "a")


def test_forget_takes_keys_or_a_connection(site, state):
    site.deploy(tree)
    state("forget", "test", code=2)
    state("forget", "test", "file", "--connection", "first", code=2)
    assert state.imports == 0


@pytest.mark.parametrize("answer", ["n\n", ""])
def test_nothing_changes_without_a_yes(site, state, answer):
    site.deploy(tree)
    state("forget", "test", "file", answer=answer, code=1)
    assert state.imports == 0
    state("forget", "test", "file", "--yes", answer="")
    assert "file" not in state.steps()


@pytest.mark.parametrize("arguments", [["redo", "test", "a"], ["forget", "test", "a"], ["rebind", "test", "first"]])
def test_an_interrupted_run_refuses_every_edit(site, state, arguments):
    site.deploy(one(Thing(name="a")))
    site.kill_at("undo", "a")
    with pytest.raises(KilledError):
        site.destroy()
    assert "`pulumi-saga recover --stack=test`" in state.refused(*arguments)
    assert "interrupted" in state("show")


@pytest.mark.parametrize("then", ["up", "destroy"])
def test_after_a_kill_a_run_that_fails_at_a_dead_server_clears_the_way_for_an_edit(site, state, then):
    def with_one_more(saga):
        two_servers(saga)
        saga.step("more", Thing(name="more"))

    site.deploy(two_servers)
    site.kill_at("do", "more", after=True)
    with pytest.raises(KilledError):
        site.run(with_one_more)
    Fragile.down.add("two")
    state.refused("forget", "test", "--connection=second")
    state.follow(fails(getattr(site, then)), "--connection=second")
    site.destroy()
    assert (estate.names(), estate.kept("two")) == (set(), {"far", "farther"})


def test_pending_operations_are_not_dropped(site, state):
    site.deploy(tree)
    state.pending = [{"type": "creating", "resource": {"urn": "another"}}]
    assert "pending operations" in state.refused("forget", "test", "file")


def test_a_stack_that_changes_meanwhile_is_left_alone(site, state):
    site.deploy(one(Put(name="a")))
    exports = iter([None, None, lambda: site.run(one(Put(name="a", value="new")))])
    state.before_export = lambda: (next(exports) or int)()
    assert "changed while this command ran" in state.refused("forget", "test", "a")
