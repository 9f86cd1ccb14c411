"""A connection that changes: the same remote, a move, or a refusal."""

import json

import pulumi
import pytest

from estate import (
    Cluster,
    Database,
    Edition,
    Fail,
    Local,
    LocalThing,
    Numbered,
    Page,
    Production,
    Put,
    Readable,
    Server,
    Site,
    Thing,
    Unmarked,
    estate,
)
from pulumi_saga import Arg, Args, Composite, Found, arg
from pulumi_saga.testing import Harness, KilledError, OperationError


def on_both(*classes, fail=False, **options):
    def body(saga):
        saga.step("db", Thing(name="db", on="first"))
        for cls in classes:
            saga.step(cls.__name__, cls(name=cls.__name__.lower(), on="second"), **options)
        if fail:
            saga.step("test", Fail())

    return body


def as_format_1(site):
    """Leave out of the ledger all that format 1 lacks."""
    stored = site._state.outputs["__ledger"]
    ledger = json.loads(stored["value"])
    ledger["format"] = 1
    ledger["connections"] = {remote["path"]: remote["connection"] for remote in ledger.pop("remotes")}
    for record in ledger["records"]:
        for name in "origin", "locator", "marked", "remotes", "remotes_guessed":
            record.pop(name, None)
    stored["value"] = json.dumps(ledger)


@pytest.fixture(params=["format 1", "format 2"])
def deploy(request, site):
    def deploy(body, **args):
        site.deploy(body, **args)
        if request.param == "format 1":
            as_format_1(site)

    return deploy


@pytest.mark.parametrize(("server", "cls"), [(Server, Thing), (Cluster, Put), (Cluster, Unmarked)])
def test_another_spelling_of_a_server_runs_no_step(site, deploy, server, cls):
    deploy(on_both(cls), second=server(host="two"))
    respelled = server(host="two.internal")
    assert "which is the same remote" in site.plan(on_both(cls), second=respelled)
    site.up(second=respelled)
    assert (estate.writes(), site.preview(second=respelled)) == ([], False)
    site.destroy()
    assert not estate.names("two")


@pytest.mark.parametrize("cls", [Put, Readable, Unmarked])
def test_a_spelling_that_nothing_can_confirm_is_refused_naming_both(site, cls):
    site.deploy(on_both(cls))
    report = site.fails(on_both(cls), second=Server(host="two.internal"))
    assert "are on host=two, but the connection second now leads to host=two.internal" in report
    assert estate.writes() == []
    assert site.plan(on_both(cls)) == ""


@pytest.mark.parametrize("server", [Server, Cluster])
def test_a_mistyped_server_fails_and_deletes_nothing(site, deploy, server):
    deploy(on_both(Thing), second=server(host="two"))
    with pytest.raises(OperationError, match="The new one cannot be opened or read"):
        site.plan(on_both(Thing), second=server(host="typo"))
    assert "Nothing was changed" in site.fails(on_both(Thing), second=server(host="typo"))
    assert estate.writes() == []


@pytest.mark.parametrize(
    ("server", "cls"),
    [(Server, Thing), (Server, Unmarked), (Server, Numbered), (Cluster, Database), (Cluster, Readable)],
)
def test_a_move_makes_only_that_connections_steps_again_and_deletes_last(site, deploy, server, cls):
    name = cls.__name__.lower()
    deploy(on_both(cls), second=server(host="two"))
    plan = site.plan(on_both(cls), second=server(host="three"))
    assert "moves to the new remote" in plan
    assert ("These hold data, and are deleted" in plan) == (cls is Database)
    site.up(second=server(host="three"))
    assert estate.writes() == [f"do {name}", f"undo {name}"]
    assert (estate.kept(), len(estate.names("two")), len(estate.names("three"))) == ({"db"}, 0, 1)
    assert not site.preview(second=server(host="three"))
    site.destroy()
    assert not estate.names("three")


class OneServerArgs(Args):
    server: Arg[Cluster]


class OneServer(Composite[OneServerArgs]):
    body = None

    @classmethod
    def steps(cls, saga, args):
        saga.step("db", Thing(name="db"))
        OneServer.body(saga)


class LocalPut(Local, Put):
    pass


class LocalOverwrite(LocalPut):
    idempotent = False
    delete_first = True


def adopt_inside_a_temporary_step(saga):
    with saga.temporary("gate", LocalThing(name="gate")) as inside:
        inside.step("file", LocalThing(name="file"), adopt=True)


@pytest.mark.parametrize(
    ("body", "convert"),
    [
        (adopt_inside_a_temporary_step, lambda resource: None),
        (lambda saga: saga.step("file", LocalPut(name="file")), as_format_1),
        (lambda saga: saga.step("file", LocalOverwrite(name="file")), as_format_1),
    ],
)
def test_a_move_keeps_an_object_that_was_never_shown_to_be_on_the_old_remote(site, monkeypatch, body, convert):
    monkeypatch.setattr(OneServer, "body", body)
    estate.plant("file", host="local")
    resource = Harness(OneServer)
    resource.up(server=Cluster(host="two"))
    convert(resource)
    resource.up(server=Cluster(host="three"))
    assert (estate.kept("local"), estate.names("two"), estate.names("three")) == ({"file"}, set(), {"db"})
    assert any("file is not deleted" in message for message in resource.messages)
    resource.destroy()
    assert (estate.names("local"), estate.names("three")) == (set(), set())


def test_a_move_takes_children_and_drafts_along(site):
    def body(saga):
        saga.step("folder", Thing(name="folder", on="second"))
        saga.step("file", Put(name="file", parent="folder", on="second"), within="folder")
        with saga.draft("edition", Edition(on="second")) as edition:
            edition.step("page", Page(name="page", on="second"))

    site.deploy(body, second=Cluster(host="two"))
    site.run(body, second=Cluster(host="three"))
    assert (estate.names("two"), estate.names("three")) == (set(), {"folder", "file", "edition#101"})


def test_a_move_deletes_only_what_it_saw(site):
    site.deploy(on_both(Thing, Put))
    site.run(on_both(Thing, Put), second=Server(host="three"))
    assert (estate.names("two"), estate.names("three")) == ({"put"}, {"thing", "put"})
    assert "Put is not deleted: Put(name='put') is forgotten" in site.said


def test_another_fingerprint_shows_that_upserts_are_other_objects(site):
    site.deploy(on_both(Put), second=Cluster(host="two"))
    site.run(on_both(Put), second=Cluster(host="three"))
    assert (estate.names("two"), estate.names("three")) == (set(), {"put"})


def test_a_failed_move_leaves_the_old_remote_as_it_was(site, deploy):
    deploy(on_both(Thing))
    site.fails(on_both(Thing, fail=True), second=Server(host="three"))
    assert (estate.kept("two"), estate.names("three")) == ({"thing"}, set())
    assert site.plan(on_both(Thing)) == ""


def test_a_move_does_not_take_a_strangers_object(site):
    site.deploy(on_both(Thing))
    estate.plant("thing", "three")
    assert "ClashError" in site.fails(on_both(Thing), second=Server(host="three"))
    assert estate.kept("two") == estate.kept("three") == {"thing"}


def test_a_restored_copy_is_carried_on_with_and_the_originals_are_named(site):
    site.deploy(on_both(Thing), second=Cluster(host="two"))
    estate.servers["three"].update(estate.servers["two"])
    assert "the same remote" not in site.plan(on_both(Thing), second=Cluster(host="three"))
    site.up(second=Cluster(host="three"))
    assert "If they are copies, the originals are left on host=two (cluster two)" in site.said
    assert estate.writes() == []


class AlwaysOurs(Thing):
    def find(self, ctx):
        return Found(None, ours=True)

    def read(self, ctx, result):
        return self, result


def test_a_step_that_calls_any_object_ours_is_no_evidence(site):
    site.deploy(on_both(AlwaysOurs))
    assert "RemoteError" in site.fails(on_both(AlwaysOurs), second=Server(host="three"))


@pytest.mark.parametrize("then", ["three", "two", "destroy"])
def test_a_killed_move_goes_on_or_back(site, then):
    site.deploy(on_both(Thing, Unmarked))
    site.kill_at("do", "Unmarked", after=True)
    with pytest.raises(KilledError):
        site.up(second=Server(host="three"))
    assert "cannot move until a run has finished" in site.fails(on_both(Thing, Unmarked), second=Server(host="four"))
    if then == "destroy":
        site.destroy()
    else:
        site.plan(on_both(Thing, Unmarked), second=Server(host=then))
        site.up(second=Server(host=then))
    for host in "two", "three":
        assert estate.names(host) == ({"thing", "unmarked"} if host == then else set())
    assert bool(estate.kept("two")) == (then == "two")


def test_protect_stops_a_move_before_any_change(site):
    site.deploy(on_both(Thing, protect=True))
    assert "ProtectedError" in site.fails(on_both(Thing, protect=True), second=Server(host="three"))
    assert estate.writes() == []


def default_connection(cls):
    return lambda saga: saga.step("a", cls(name="a"))


@pytest.mark.parametrize("operation", ["up", "preview", "refresh", "destroy"])
@pytest.mark.parametrize("cls", [Put, Thing])
def test_config_that_points_at_another_server_is_refused_naming_both(site, cls, operation):
    site.deploy(default_connection(cls))
    estate.plant("a", "other")
    estate.logins.clear()
    site.config |= {"server:host": "other", "server:token": "for-other"}
    with pytest.raises(OperationError, match=r"are on host=one, but the connection first now leads to host=other"):
        getattr(site, operation)()
    assert (estate.writes(), estate.kept(), estate.kept("other")) == ([], {"a"}, {"a"})
    assert ("one", "for-other") not in estate.logins


def test_config_that_respells_the_server_is_followed(site):
    site.deploy(default_connection(Thing))
    site.config["server:host"] = "one.internal"
    site.refresh()
    assert not site.preview()
    site.config["server:host"] = "one"
    site.destroy()
    assert not estate.names()


def test_new_credentials_in_config_are_not_sent_to_the_old_remote(site):
    site.config["server:token"] = "for-one"
    site.deploy(default_connection(Thing), first=Server(host="one"))
    site.config["server:token"] = "for-three"
    assert "are not sent to the old remote" in site.fails(default_connection(Thing), first=Server(host="three"))
    assert ("one", "for-three") not in estate.logins


@pytest.mark.parametrize("operation", ["refresh", "destroy"])
def test_another_remote_behind_the_same_address_is_refused(site, operation):
    site.deploy(default_connection(Put), first=Cluster())
    estate.servers["generations"]["one"] = " rebuilt"
    with pytest.raises(OperationError, match=r"host=one \(cluster one\), but .* \(cluster one rebuilt\)"):
        getattr(site, operation)()
    assert estate.kept() == {"a"}


def test_a_subclass_of_a_connection_acts_as_itself(site):
    site.config["production:host"] = "live"
    site.run(default_connection(Put), first=Production())
    assert (estate.names(), estate.names("live")) == (set(), {"a"})
    site.destroy()
    assert not estate.names("live")


def test_objects_that_release_1_put_on_the_base_classs_server_are_not_moved_by_the_upgrade(site):
    site.config["production:host"] = "live"
    site.deploy(default_connection(Thing))
    as_format_1(site)
    assert "taken for its base class" in site.fails(default_connection(Thing), first=Production())
    assert estate.writes() == []


def test_a_secret_address_stays_hidden_when_the_config_no_longer_has_it(site):
    site.config["server:host"] = "https://admin:planted@one"
    site.deploy(default_connection(Put))
    site.config["server:host"] = "other"
    assert "planted" not in site.fails(default_connection(Put))


def test_an_unknown_address_is_an_update_in_preview_and_warns_of_data(site):
    site.deploy(on_both(Database))
    plan = site.plan(on_both(Database), second={"host": pulumi.UNKNOWN})
    assert "is not known until `up`" in plan
    assert "These hold data, and may be deleted: Database" in plan
    assert estate.calls == []


class RenamedArgs(Args):
    mirror: Arg[Server] = arg(default=Server(host="two"))
    first: Arg[Server] = arg(default=Server())


class Renamed(Composite[RenamedArgs]):
    @classmethod
    def steps(cls, saga, args):
        Site.body(saga)


def test_records_keep_their_remotes_when_the_fields_are_renamed_and_reordered():
    resource = Harness(Site)
    Site.body = lambda saga: (saga.step("a", Put(name="a")), saga.step("b", Put(name="b", on="second")))
    resource.up()
    estate.plant("a", "two")
    resource._composite = Renamed
    Site.body = lambda saga: (saga.step("a", Put(name="a")), saga.step("b", Put(name="b", on="mirror")))
    resource.up()
    resource.destroy()
    assert (estate.names(), estate.names("two")) == (set(), {"a"})
