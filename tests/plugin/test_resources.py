"""What only a plugin has, on the real engine. The contract suite in tests/engine has what both hosts share."""

import json
import signal
import textwrap
from pathlib import Path

import pytest

import disk as disk_module
import mailbox_package
from servers import wait_until

SERVE = "from mailbox_package import Mailbox\nfrom pulumi_saga.plugin import serve\nserve('acme', '1.0.0', [Mailbox])"
DYNAMIC_TYPE = "pulumi-python:dynamic/saga:Mailbox"
PASSWORD = "planted-s3cr3t"

# It sends what a generated SDK does.
HEADER = f"""
import pulumi
from pulumi import Alias, ResourceOptions as Options
import mailbox_package
from pulumi_saga.plugin import use

def Mailbox(name, opts=None, **inputs):
    opts = Options.merge(Options(aliases=[Alias(type_={DYNAMIC_TYPE!r})]), opts)
    return pulumi.CustomResource("acme:index:Mailbox", name, dict(currentId=None, sizeId=None, **inputs), opts)

def Provider(name, **config):
    return pulumi.ProviderResource("acme", name, config)
"""


@pytest.fixture
def disk(stack):
    for module in disk_module, mailbox_package:
        stack.copy(Path(module.__file__))
    stack.add_plugin("acme", SERVE)
    stack.env["DISK_ROOT"] = str(stack.root / "disk")
    return disk_module.Disk(stack.root / "disk")


@pytest.fixture
def program(stack, disk):
    return lambda code: stack.write("__main__.py", HEADER + textwrap.dedent(code))


def outputs(stack):
    (resource,) = stack.resources()
    return {name: value for name, value in resource["outputs"].items() if not name.startswith("__")}


def id_of(disk, name):
    return next(id for id, held in disk.objects().items() if held["name"] == name)


def stored(stack):
    return "".join(file.read_text("latin-1") for file in stack.backend.rglob("*") if file.is_file())


def test_values_are_natural_and_in_camel_case_and_a_nested_secret_stays_one(stack, disk, program):
    program(f"""
        Mailbox("r", boxName="a", maxSize=3, extraLabels={{"cost_centre": "x"}}, openedOn="2026-03-02", seal="aGk=",
                logins=[{{"userName": "ann", "passWord": {PASSWORD!r}}}])
    """)
    disk.fail("before do ann", "refuse")
    seen = stack.pulumi("up", "--yes", "--diff", ok=False).output + stack.pulumi("up", "--yes", "--diff").output
    assert disk.listing() == ["a-size=3", "a=box", f"ann={PASSWORD}"]
    assert PASSWORD not in seen + stored(stack)
    assert "$saga" not in seen + stored(stack)
    found = outputs(stack)
    login = json.loads(found.pop("firstLogin")["plaintext"])
    assert (login["userName"], json.loads(login["passWord"]["plaintext"])) == ("ann", PASSWORD)
    assert found == {
        "currentId": id_of(disk, "a"),
        "sizeId": id_of(disk, "a-size"),
        "extraLabels": {"cost_centre": "x"},
        "openedOn": "2026-03-02",
        "sealLength": 2,
    }
    assert stack.refresh().changes == {}
    stack.preview("--expect-no-changes")
    stack.destroy()
    assert (disk.listing(), list(stack.journal.glob("*.entry"))) == ([], [])


def test_a_secret_input_makes_the_outputs_secret_and_its_keys_stay_out_of_the_diff(stack, disk, program):
    for key in "first-hidden-key", "second-hidden-key":
        program(f"Mailbox('r', boxName='a', extraLabels=pulumi.Output.secret({{{key!r}: 'x'}}))")
        run = stack.pulumi("up", "--yes", "--diff")
        assert "hidden-key" not in run.output + json.dumps(run.events) + stored(stack)
    assert run.changes == {"update": 1}
    assert "plaintext" in outputs(stack)["sizeId"]


def test_errors_name_fields_as_the_program_spells_them(stack, disk, program):
    program("""
        Mailbox("wrong", maxSize="big", logins=[{"usrName": "ann"}])
        Mailbox("zero", boxName="a", maxSize=0)
        Mailbox("asset", boxName=pulumi.StringAsset("a"))
        Mailbox("nowhere", boxName="a")
    """)
    del stack.env["DISK_ROOT"]
    said = ""
    for name in "wrong", "zero", "asset", "nowhere":
        said += stack.preview("--target", f"**::{name}", ok=False).output
    for words in (
        "maxSize: Input should be a valid integer",
        "logins[0].usrName: LoginArgs has no such field (did you mean userName?)",
        "boxName: required",
        "In this program, max_size is maxSize.",
        "boxName holds an asset",
        "`pulumi config set acme:diskRoot`",
    ):
        assert words in said


@pytest.mark.parametrize("language", ["schema", "python"])
def test_outputs_of_unchanged_steps_stay_known_in_preview(stack, disk, program, language):
    def deploy(name, labels):
        if language == "schema":
            first = f"size = Mailbox('r', boxName={name!r}, extraLabels={labels}).sizeId"
        else:
            first = "use('acme', [mailbox_package.Mailbox])\n"
            first += f"size = mailbox_package.Mailbox('r', box_name={name!r}, extra_labels={labels}).size_id"
        program(f"{first}\nMailbox('dependent', boxName='z', extraLabels={{'size': size}})")

    deploy("a", {})
    stack.up()
    deploy("a", {"new": "label"})
    assert stack.preview().changes == {"update": 1}
    deploy("b", {})
    assert stack.preview().changes == stack.up().changes == {"update": 2}


def test_the_current_id_follows_a_create_that_was_stuck(stack, disk, program):
    program("Mailbox('r', boxName='a')")
    disk.fail("before do a-size", "refuse")
    disk.fail("before undo a", "refuse")
    stack.up(ok=False)
    stack.up()
    assert outputs(stack)["currentId"] == id_of(disk, "a")
    stack.refresh()
    assert stack.resources()[0]["id"] == id_of(disk, "a")


@pytest.mark.parametrize("fault", ["hold", "busy"])
def test_one_ctrl_c_rolls_back(stack, disk, program, fault):
    program("Mailbox('r', boxName='a', logins=[{'userName': 'ann'}])")
    for _ in range(1 if fault == "hold" else 5):
        disk.fail("before do a-size", fault)
    engine = stack.start("pulumi", "up", "--yes", "--skip-preview")
    wait_until(disk.listing)
    if fault == "hold":
        wait_until(disk.held)
    engine.send_signal(signal.SIGINT)
    if fault == "hold":
        wait_until(lambda: "Cancelled, so it stops" in (stack.root / "output.txt").read_text())
        disk.release()
    run = stack.finish(engine)
    assert run.code != 0
    assert "CancelError" in run.output
    assert "Traceback" not in run.output
    assert "Next: run the same command again" in run.output
    assert "Rolled back: nothing is left." in run.output
    assert (disk.listing(), stack.resources()) == ([], [])
    assert "do ann" not in disk.writes()


def test_explicit_providers_have_their_own_settings_and_a_rotated_credential_touches_no_resource(stack, disk, program):
    far = disk_module.Disk(stack.root / "far")
    journal = stack.root / "journal"

    def deploy(password, root=str(far.root)):
        (far.root / "password").write_text(password)
        program(f"""
            far = Provider("far", diskRoot={root!r}, diskToken={password!r}, journal={str(journal)!r})
            Mailbox("near", boxName="a")
            Mailbox("far", Options(provider=far), boxName="b")
        """)

    deploy(PASSWORD)
    stack.up()
    assert (disk.listing(), far.listing()) == (["a-size=1", "a=box"], ["b-size=1", "b=box"])
    assert (journal / "key").exists()
    before = stack.resources()
    far.writes()
    deploy(f"new-{PASSWORD}")
    assert stack.up().changes == {"update": 1}
    assert (sorted(stack.resources(), key=str), far.writes()) == (sorted(before, key=str), [])
    assert PASSWORD not in stored(stack)

    other = disk_module.Disk(stack.root / "other")
    deploy(f"new-{PASSWORD}", root=str(other.root))
    assert "The old settings are no longer at hand" in stack.preview(ok=False).output
    assert (other.writes(), far.writes()) == ([], [])
    deploy(f"new-{PASSWORD}", root=f"{far.root}/.")
    stack.up()
    assert far.writes() == []
    stack.destroy()
    assert disk.listing() + far.listing() == []


def test_a_key_that_the_plugin_cannot_see_is_named(stack, disk, program):
    program("Mailbox('r', boxName='a')")
    stack.configure("disk:root", "/elsewhere")
    (warning,) = stack.preview().diagnostics("warning")
    assert "sets disk:root, which the plugin acme cannot see. Set acme:diskRoot" in warning["message"]
    stack.configure("acme:diskRoot", "")
    assert stack.preview().diagnostics("warning") == []


def test_the_entry_of_a_create_goes_only_once_the_state_shows_it(stack, disk, program):
    program("Mailbox('r', boxName='a')")
    stack.up()
    assert list(stack.journal.glob("*.entry")) == []
    program("Mailbox('r', boxName='a')\nMailbox('unsaved', boxName='b')")
    stack.env["PULUMI_SKIP_CHECKPOINTS"] = "true"
    stack.up()
    assert len(list(stack.journal.glob("*-create-*.entry"))) == 1


def test_an_import_keeps_a_secret_that_no_annotation_names(stack, disk, program):
    disk.put("box", name="a", value="box", mark=None)
    disk.put("size", name="a-size", value="1", mark=None)
    stack.configure("acme:label", PASSWORD, secret=True)
    program("")
    run = stack.pulumi("import", "acme:index:Mailbox", "r", "a", "--yes", "--generate-code=false")
    assert "without knowing" not in run.output
    assert PASSWORD in stack.resources()[0]["inputs"]["extraLabels"]["plaintext"]
    assert PASSWORD not in run.output + stored(stack)


def test_a_get_can_be_repeated_and_holds_nothing(stack, disk, program):
    disk.put("box", name="a", value="box", mark=None)
    disk.put("size", name="a-size", value="1", mark=None)
    stack.configure("acme:label", "x")
    get = "pulumi.export('size', Mailbox('get', Options(id='a')).sizeId)"
    program(get)
    for _ in range(2):
        stack.up()
        assert stack.outputs() == {"size": "size"}
    program(f"{get}\nMailbox('owner', boxName='z')")
    stack.up()
    program(f"{get}\nMailbox('owner', boxName='z')\nMailbox('owned', Options(id='take-over:z'))")
    output = stack.up(ok=False).output
    assert "is managed by urn:pulumi:dev::project::acme:index:Mailbox::owner" in output
    assert "If this is a `get`, leave the owner as it is" in output

    # In this order, since a `get` that came second would see the owner.
    program(
        "got = Mailbox('get', Options(id='a'))\nMailbox('adopter', Options(depends_on=[got]), boxName='a', adopt=True)"
    )
    stack.up()
    program(get.replace("'a'", "'take-over:a'"))  # an adopted object has no mark, so nothing is certain
    stack.up()
    assert disk.listing() == []


def test_the_option_protect_guards_data_until_an_up_has_lifted_it(stack, disk, program):
    def resource(name, protect):
        program(f"Mailbox('r', Options(protect={protect}), boxName={name!r})")

    resource("a", True)
    stack.up()
    for protect in True, False:
        resource("b", protect)
        assert "ProtectedError" in stack.preview(ok=False).output
    assert "ProtectedError" in stack.up(ok=False).output
    assert disk.writes() == ["do a", "do a-size"]
    for name in "a", "b":
        resource(name, False)
        stack.up()
    assert disk.listing() == ["b-size=1", "b=box"]


def test_a_replacement_that_creates_first_changes_nothing_and_names_the_option(stack, disk, program):
    program("Mailbox('r', boxName='a')")
    stack.env["PULUMI_SKIP_CHECKPOINTS"] = "true"  # so that the entry of the create stays
    stack.up()
    del stack.env["PULUMI_SKIP_CHECKPOINTS"]
    assert list(stack.journal.glob("*-create-*.entry"))
    disk.writes()
    assert "deleteBeforeReplace" in stack.up("--replace", "**::r", ok=False).output
    program("Mailbox('r', boxName='a', adopt=True)")
    stack.up("--replace", "**::r")
    assert (disk.writes(), disk.listing()) == ([], ["a-size=1", "a=box"])
    program("Mailbox('r', Options(delete_before_replace=True), boxName='a')")
    stack.pulumi("up", "--yes", "--replace", "**::r")
    assert disk.writes() == ["undo a-size", "undo a", "do a", "do a-size"]


def test_a_resource_moves_between_the_hosts_and_dialects_with_no_remote_call(stack, disk, program):
    logins = f"[{{'user_name': 'ann', 'pass_word': {PASSWORD!r}}}]"
    back = "opts=Options(aliases=[Alias(type_='acme:index:Mailbox')])"
    in_python = f"pulumi.export('size', mailbox_package.Mailbox('r', box_name='a', logins={logins}, {back}).size_id)"
    camel_logins = logins.replace("_n", "N").replace("_w", "W")
    by_schema = f"pulumi.export('size', Mailbox('r', boxName='a', logins={camel_logins}).sizeId)"
    program(in_python)
    stack.up()
    (before,) = stack.resources()
    disk.writes()
    with_use = f"use('acme', [mailbox_package.Mailbox])\n{in_python}"
    for code in by_schema, in_python, with_use, by_schema, with_use, in_python:
        program(code)
        stack.up()
        (now,) = stack.resources()
        assert (now["id"], now["type"] == DYNAMIC_TYPE) == (before["id"], code is in_python)
        assert (disk.writes(), stack.outputs()) == ([], {"size": id_of(disk, "a-size")})
        stack.preview("--expect-no-changes")
    assert PASSWORD not in stored(stack)
    stack.destroy()
    assert disk.listing() == []


@pytest.mark.parametrize("language", ["schema", "python"])
def test_a_create_that_was_killed_on_the_dynamic_host_is_picked_up(stack, disk, program, language):
    in_python = "mailbox_package.Mailbox('r', box_name='a')"
    program(in_python)
    disk.fail("after do a", "kill")
    stack.up(ok=False)
    with_use = f"use('acme', [mailbox_package.Mailbox])\n{in_python}"
    program(with_use if language == "python" else "Mailbox('r', boxName='a')")
    stack.up()
    assert (disk.writes(), list(stack.journal.glob("*.entry"))) == (["do a", "do a-size"], [])


def test_an_object_that_a_resource_of_another_provider_has_adopted_is_not_deleted(stack, disk, program):
    for code in (
        "mailbox_package.Mailbox('dynamic', box_name='a')",
        "Mailbox('default', boxName='a', adopt=True)",
        "Mailbox('explicit', Options(provider=Provider('p')), boxName='a', adopt=True)",
        "mailbox_package.Mailbox('dynamic', box_name='a', adopt=True)",
    ):
        program(code)
        stack.up()
    assert disk.writes() == ["do a", "do a-size"]
    stack.destroy()
    assert disk.listing() == []


def test_a_resource_with_no_inputs_is_not_taken_for_a_replacement(stack, disk, program):
    fixed = """
        from mailbox_package import *
        from pulumi_saga.plugin import serve

        class FixedArgs(Args):
            server: Arg[Configured] = arg(default=Configured())

        class Fixed(Composite[FixedArgs]):
            @classmethod
            def steps(cls, saga, args):
                saga.step("a", Entry(name="a", value="1"), protect=True)
    """
    stack.write("fixed.py", fixed)
    stack.add_plugin("acme", "from fixed import *\nserve('acme', '1.0.0', [Fixed])")
    program("pulumi.CustomResource('acme:index:Fixed', 'r')")
    stack.up()
    assert "Pulumi replaces" not in stack.up("--refresh").output
    assert disk.writes() == ["do a"]


def test_the_plugin_says_what_it_is_when_run_by_hand_and_refuses_a_type_that_it_lacks(stack, disk, program):
    assert "Pulumi starts by itself" in stack.run(str(stack.add_plugin("acme", SERVE)), ok=False).output
    program("pulumi.CustomResource('acme:index:Other', 'r')")
    assert "has no resource acme:index:Other. It has acme:index:Mailbox." in stack.preview(ok=False).output
