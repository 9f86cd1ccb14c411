"""What follows an interrupted run, and the commands for deciding on it."""

import json
import re
import shutil

import pytest

from moto_server import moto  # noqa: F401
from servers import wait_until


def killed(stack, disk, point="after do b"):
    disk.fail(point, "kill")
    stack.up(ok=False)


def saga(stack, *words, ok=True):
    return stack.run("pulumi-saga", "journal", *words, ok=ok).output


def test_the_program_may_be_edited_before_the_next_run(stack, disk, program):
    program(a="1", b="1", c="1")
    killed(stack, disk)
    program(f"Entries('r', values={{'b': '2'}}, server=Server(root={str(stack.root / 'elsewhere')!r}))")
    assert "cannot move until a run has finished there" in stack.up(ok=False).output
    program(b="2", z="1")
    stack.up()
    assert disk.listing() == ["b=2", "z=1"]


def test_an_interrupted_update_is_a_diff_even_if_the_program_is_put_back(stack, disk, program):
    program(a="1")
    stack.up()
    program(b="1")
    killed(stack, disk)
    program(a="1")
    disk.remove(next(id for id, held in disk.objects().items() if held["name"] == "a"))
    stack.refresh()
    assert stack.resources(), "refresh must not drop a resource while an entry applies"
    assert stack.up().changes == {"update": 1}
    assert disk.listing() == ["a=1"]


def test_a_new_run_waits_for_the_host_of_a_killed_engine(stack, disk, program):
    program(a="1", b="1", c="1")
    disk.fail("before do b", "hold")
    engine = stack.start("pulumi", "up", "--yes", "--skip-preview")
    wait_until(disk.held)
    engine.kill()
    stack.finish(engine)
    stack.pulumi("cancel", "--yes")
    second = stack.start("pulumi", "up", "--yes", "--skip-preview")
    wait_until(lambda: "Waiting for another run" in (stack.root / "output.txt").read_text())
    disk.release()
    assert stack.finish(second).code == 0
    assert disk.writes() == ["do a", "do b", "do c"]


def test_of_two_runs_at_once_the_second_stops(stack, disk, program):
    program(a="1", b="1")
    disk.fail("before do b", "hold")
    first = stack.start("pulumi", "up", "--yes", "--skip-preview")
    wait_until(disk.held)
    stack.pulumi("cancel", "--yes")  # as someone does who thinks that the first has died
    second = stack.start("pulumi", "up", "--yes", "--skip-preview")
    wait_until(lambda: "Waiting for another run" in (stack.root / "output.txt").read_text())
    disk.release()
    assert second.wait() != 0
    first.wait()
    assert "Another run has just worked on this resource" in (stack.root / "output.txt").read_text()
    assert disk.writes() == ["do a", "do b"]


def test_a_torn_write_is_dropped_and_any_other_unreadable_entry_stops_the_run(stack, disk, program):
    program(a="1", b="1", c="1")
    killed(stack, disk)
    (entry,) = stack.journal.glob("*.entry")
    whole, key = entry.read_bytes(), (stack.journal / "key").read_bytes()
    disk.writes()
    for file, content, message in [
        (entry, whole.replace(b"pulumi-saga 2", b"pulumi-saga 3"), "format 3, from a newer pulumi-saga"),
        (entry, whole[:-9] + b"AAAAAAAA\n", f"pulumi-saga journal forget {entry.stem}"),
        (stack.journal / "key", b"another key", "does not open with the key file"),
    ]:
        file.write_bytes(content)
        assert message in stack.up(ok=False).output
        entry.write_bytes(whole)
    assert "unreadable" in saga(stack, "list")
    assert disk.writes() == []
    (stack.journal / "key").write_bytes(key)
    entry.write_bytes(whole + whole.splitlines()[-1][:40])
    stack.up()
    assert disk.listing() == ["a=1", "b=1", "c=1"]


def test_a_journal_that_cannot_be_written_fails_before_any_change(stack, disk, program):
    program(a="1")
    stack.journal.parent.write_text("a file, where a folder should be")
    assert "set PULUMI_SAGA_JOURNAL" in stack.up(ok=False).output
    assert disk.writes() == []
    stack.env["PULUMI_SAGA_JOURNAL"] = str(stack.root / "elsewhere")
    stack.up()
    assert (stack.root / "elsewhere" / "key").stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("decision", ["resume", "undo", "forget"])
def test_a_leftover_entry_never_deletes_a_retained_resource_until_a_person_decides(stack, disk, program, decision):
    program("Entries('r', values={'a': '1'}, opts=Options(retain_on_delete=True))")
    stack.env["PULUMI_SKIP_CHECKPOINTS"] = "true"  # the program then leaves the replied entry in place
    stack.up()
    del stack.env["PULUMI_SKIP_CHECKPOINTS"]
    (entry,) = stack.journal.glob("*.entry")
    assert "has saved this resource" in saga(stack, "undo", entry.stem, "--yes", ok=False)
    stack.destroy()
    program(b="1")
    output = stack.up(ok=False).output
    assert disk.listing() == ["a=1"]
    command = re.search(rf"`(pulumi-saga journal {decision} \S+)`", output)[1]
    stack.run(*command.split(), *["--yes"] * (decision != "resume"))
    stack.up()
    assert disk.listing() == (["a=1", "b=1"] if decision == "forget" else ["b=1"])


def test_the_commands_show_an_entry_without_its_secrets_and_ask_before_they_delete(stack, disk, program):
    program("Entries('r', values={'a': pulumi.Output.secret('hidden-value'), 'b': 'shown [bold]value'})")
    killed(stack, disk)
    (listed,) = json.loads(saga(stack, "list", "--json"))
    assert (listed["operation"], listed["status"], listed["urn"][-3:]) == ("create", "unfinished", "::r")
    name = saga(stack, "list").splitlines()[1].split()[0]
    steps = json.loads(saga(stack, "show", name, "--json"))["steps"]
    assert [(s["key"], s["state"], s["fields"]["value"]) for s in steps] == [
        ("a", "exists", "[secret]"),
        ("b", "may exist", "shown [bold]value"),
    ]
    asked = saga(stack, "undo", name, ok=False)
    assert ("Delete these objects" in asked, "shown [bold]value" in asked, "hidden-value" in asked) == (
        True,
        True,
        False,
    )
    stack.pulumi("stack", "init", "other")
    assert "needs that stack's config" in saga(stack, "undo", name, "--yes", ok=False)
    assert len(disk.listing()) == 2
    saga(stack, "undo", name, "--yes", "--stack", "dev")
    assert disk.listing() == []
    assert "no entries" in saga(stack, "list")


def test_another_machine_picks_up_from_the_shared_journal(stack, disk, program, moto):  # noqa: F811
    s3 = moto.client("s3")
    s3.create_bucket(Bucket="journal")
    stack.configure("saga:journal", f"s3://journal/team/?endpoint={moto.url}&region=us-east-1")
    program(a="1", b="1", c="1")
    assert "needs a key" in stack.up(ok=False).output
    stack.configure("saga:journalKey", "the right key", secret=True)
    killed(stack, disk)
    shutil.copytree(stack.root / "home/.pulumi", stack.root / "other/.pulumi")
    stack.env |= {"HOME": str(stack.root / "other"), "PULUMI_HOME": str(stack.root / "other/.pulumi")}
    del stack.env["XDG_STATE_HOME"]
    stack.env["PULUMI_SAGA_JOURNAL_KEY"] = "a wrong key"
    assert "does not open with saga:journalKey" in stack.up(ok=False).output
    del stack.env["PULUMI_SAGA_JOURNAL_KEY"]
    stack.up()
    assert disk.writes() == ["do a", "do b", "do c"]
    assert "Contents" not in s3.list_objects_v2(Bucket="journal")
    assert not stack.journal.exists()
