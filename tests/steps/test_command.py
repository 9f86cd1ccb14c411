"""What a `Command` runs, and when. The remote is a folder."""

import dataclasses
from pathlib import Path

import pytest

from command_composites import Notes, sh
from pulumi_saga import ProgramError
from pulumi_saga._codec.names import name_of
from pulumi_saga.steps import Command, GeneratedSecret
from pulumi_saga.testing import Harness, OperationError, sweep
from world import Script

REFUSED = Command(name="refused", on_create=["false"], on_delete=["true"], refused_codes=[1])


def file(path="a", text="1", **fields):
    usual = {
        "name": path,
        "on_create": sh('echo create >> ../calls; cat > "$1"', path),
        "on_delete": sh('echo delete >> ../calls; rm "$1"', path),
        "input": text,
    }
    return Command(**usual | fields)


def findable(path="a", **fields):
    return file(path, **{"on_find": ["test", "-e", path], "absent_code": 1} | fields)


def held():
    return {path.name: path.read_text() for path in Path().iterdir()}


def calls():
    log = Path("../calls")
    made = log.read_text().split() if log.exists() else []
    log.unlink(missing_ok=True)
    return made


def test_it_survives_every_fault(here):
    series = [{"folder": str(here), "notes": notes} for notes in ({"a": "1", "b": "1"}, {"a": "2", "c": "1"})]
    assert sweep(Notes, series, lambda: sorted((path.stem, path.read_text()) for path in here.iterdir()), pairs=20)


def test_the_stored_names_do_not_depend_on_a_file():
    assert name_of(Command) == "pulumi_saga.steps:Command"
    assert name_of(GeneratedSecret) == "pulumi_saga.steps:GeneratedSecret"


@pytest.mark.parametrize("text", ["a b", "$(touch b); `touch c` > d", "*", "{result}", 'it\'s "é"\n😀'])
def test_text_stays_text(resource, text):
    step = Command(name="x", on_create=["printf", "%s\n\n", text], on_delete=["touch", "--", Command.RESULT])
    assert resource.run(x=step) == {"x": text}
    assert held() == {}
    resource.destroy()
    assert held() == {text: ""}


def test_a_preview_runs_nothing_and_a_second_up_neither(resource):
    assert "a" in resource.plan(a=file())
    assert calls() == []
    resource.run(a=file(on_create=["touch", Path("a")]))
    assert resource.plan(a=file(on_create=["touch", Path("a")])) == ""


def test_an_update_gets_the_result_and_is_rolled_back(resource, here):
    notes = Harness(Notes)
    notes.up(folder=".", notes={"a": "1"})
    (name,) = held()
    notes.up(folder=".", notes={"a": "2"})
    assert held() == {name: "2"}
    with pytest.raises(OperationError, match="a: restored"):
        notes.up(folder=".", notes={"a": "3", "no/such": "1"})
    assert held() == {name: "2"}


@pytest.mark.parametrize(
    ("way", "expected"),
    [
        ({"on_update": sh("echo update >> ../calls; cat > a")}, ["update"]),
        ({"repeatable": True}, ["create"]),
        ({"recreate": True}, ["delete", "create"]),
        ({"recreate": True, "repeatable": True}, ["delete", "create"]),
    ],
)
def test_each_way_to_change(resource, way, expected):
    resource.run(a=file(**way))
    calls()
    resource.run(a=file(text="2", **way))
    assert (calls(), held()) == (expected, {"a": "2"})
    resource.fails(a=file(text="3", **way), b=REFUSED)
    assert held() == {"a": "2"}


def test_a_change_with_no_way_to_apply_it_is_refused(resource):
    resource.run(a=file())
    assert "input of 'a' changed, and nothing says how" in resource.fails(a=file(text="2"))
    assert (calls(), held()) == (["create"], {"a": "1"})


def test_an_update_that_cannot_be_taken_back_is_not_called_restored(resource):
    resource.run(a=file())
    updated = file(text="2", on_update=["tee", "a"])
    assert "The rollback is unfinished" in resource.fails(a=updated, b=REFUSED)
    resource.run(a=updated)
    assert held() == {"a": "2"}


@pytest.mark.parametrize("way", [{}, {"repeatable": True}, {"recreate": True}, {"on_update": ["touch", "updated"]}])
def test_edits_that_say_nothing_of_the_object_are_only_recorded(resource, way):
    resource.run(a=file(**way))
    calls()
    edited = findable(on_delete=sh('mv a "$TOKEN"'), credentials={"TOKEN": "second"}, timeout=5, **way)
    resource.fails(a=edited, b=REFUSED)
    resource.run(a=edited)
    assert (calls(), held()) == ([], {"a": "1"})
    resource.destroy()
    assert held() == {"second": "1"}


def test_another_name_is_another_object(resource):
    resource.run(a=file("a"))
    resource.run(a=file("b"))
    assert (calls(), held()) == (["create", "create", "delete"], {"b": "1"})


def test_another_name_with_the_same_delete_keeps_the_object(resource):
    resource.run(a=file())
    resource.run(a=file(on_delete=["rm", "a"]))
    resource.run(a=file(on_delete=["rm", "a"], name="renamed", text="2"))
    assert held() == {"a": "2"}
    resource.fails(a=file(on_delete=["rm", "a"], name="again", text="2"), b=REFUSED)
    assert held() == {"a": "2"}
    resource.destroy()
    assert held() == {}


def test_the_key_is_an_argument_and_a_variable(resource):
    step = Command(name="1", on_create=sh('touch "$PULUMI_SAGA_IDEMPOTENCY_KEY"'), on_delete=["rm", Command.KEY])
    resource.run(a=step)
    (first,) = held()
    resource.run(a=dataclasses.replace(step, name="2"))
    (second,) = held()
    assert (len(first), first != second) == (32, True)


def test_an_empty_result_is_never_an_argument(resource):
    resource.run(a=file(on_delete=sh('rm -r ./"$1"*', Command.RESULT)))
    with pytest.raises(OperationError, match="is empty"):
        resource.destroy()
    assert held() == {"a": "1"}


def test_an_object_that_exists_is_a_clash_unless_adopted(resource):
    Path("a").write_text("theirs")
    assert "already exists" in resource.fails(a=findable())
    Script.body = lambda saga: saga.step("a", findable(), adopt=True) and None
    resource.up()
    assert (calls(), held()) == ([], {"a": "theirs"})


def test_a_refresh_sees_that_it_is_gone(resource):
    steps = {"a": findable(), "b": file("b", on_read=["test", "-e", "b"], absent_code=1), "c": findable("c")}
    resource.run(**steps)
    Path("a").unlink()
    Path("b").unlink()
    calls()
    resource.refresh()
    resource.run(**steps)
    assert (calls(), sorted(held())) == (["create", "create"], ["a", "b", "c"])


@pytest.mark.parametrize(
    ("script", "message", "is_absent"),
    [
        ("exit 1", None, True),
        ("echo Error: NoSuchThing >&2; exit 1", "NoSuchThing", True),
        ("echo denied >&2; exit 1", None, False),
        ("echo denied >&2; exit 1", "NoSuchThing", False),
        ("exit 1", "NoSuchThing", False),
        ("echo NoSuchThing >&2; exit 2", "NoSuchThing", False),
        ("exit 2", None, False),
        ("kill -TERM $$", None, False),
        ("no-such-program", None, False),
    ],
)
def test_an_error_is_never_absence(resource, script, message, is_absent):
    resource.run(a=file(on_read=sh(script), absent_code=1, absent_message=message))
    if is_absent:
        resource.refresh()
    else:
        with pytest.raises(OperationError, match="Could not read a"):
            resource.refresh()
    assert resource.exists is not is_absent


def test_a_failed_delete_counts_only_if_the_object_is_seen_to_be_gone(resource):
    resource.run(a=findable(on_delete=sh("echo busy >&2; exit 1")))
    with pytest.raises(OperationError, match="Standard error: busy"):
        resource.destroy()
    Path("a").unlink()
    resource.run(a=findable())
    Path("a").unlink()
    resource.destroy()
    assert not resource.exists


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"on_create": ["no-such-program"]}, "could not find the executable"),
        ({"on_create": ["touch a"]}, "Each argument is an item of its own"),
        ({"on_create": ["/"]}, "Permission denied"),
        ({"on_create": ["touch", "a" * 3_000_000]}, "Argument list too long"),
        ({"folder": "missing"}, "there is no folder 'missing'"),
        ({"on_create": sh("exit 4"), "refused_codes": [4]}, "exit status 4"),
    ],
)
def test_a_refusal_leaves_no_doubt(resource, fields, reason):
    report = resource.fails(a=file(**fields))
    assert reason in report
    assert "Nothing was changed" in report
    assert calls() == []


@pytest.mark.parametrize("ending", ["exit 1", "exit 127", "kill -KILL $$"])
def test_any_other_failure_leaves_the_outcome_unknown(resource, ending):
    assert "In doubt" in resource.fails(a=file(on_create=sh(f"echo create >> ../calls; touch a; {ending}")))
    assert calls() == ["create"]


def test_find_settles_an_unknown_outcome(resource):
    assert "nothing is left" in resource.fails(a=findable(on_create=sh("touch a; exit 1")))
    assert (calls(), held()) == (["delete"], {})
    resource.run(a=findable(on_create=sh("echo create >> ../calls; touch a; kill -KILL $$")))
    assert (calls(), held()) == (["create"], {"a": ""})


def test_a_retry_code_is_tried_again(resource):
    resource.run(a=file(on_create=sh("test -e ../tried || { touch ../tried; exit 75; }; touch a"), retry_codes=[75]))
    assert held() == {"a": ""}


def test_a_secret_that_was_lost_with_its_program_is_made_again(resource):
    script = "touch a; test -e ../tried || { touch ../tried; kill -KILL $$; }; echo second-token"
    assert resource.run(a=findable(on_create=sh(script), secret_output=True)) == {"a": "second-token"}
    assert calls() == ["delete"]


@pytest.mark.parametrize("field", ["on_create", "on_delete", "on_update", "on_find", "on_read"])
def test_one_text_is_refused_with_the_remedy(field):
    with pytest.raises(ProgramError, match=rf'{field} is one text. Give a list.*\["sh", "-c", script\]'):
        file(**{field: "rm -r a"})


def test_a_number_is_refused_with_the_remedy():
    with pytest.raises(ProgramError, match=r"Make it text with str\(\)"):
        file(on_create=["sleep", 1])


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"name": ""}, "name is empty"),
        ({"on_delete": []}, "on_delete names no program"),
        ({"on_delete": [Command.RESULT]}, "on_delete names no program"),
        ({"on_create": ["echo", "a\0"]}, "NUL"),
        ({"on_create": ["echo", Command.RESULT]}, "there is no result"),
        ({"on_delete": ["rm", Command.RESULT], "secret_output": True}, "list of processes"),
        ({"env": {"A=B": "c"}}, "cannot be set"),
        ({"env": {"A": "b"}, "credentials": {"A": "c"}}, "both env and credentials"),
        ({"on_find": ["true"]}, "need absent_code"),
        ({"absent_code": 0}, "from 1 to 255"),
        ({"absent_message": " "}, "blank"),
        ({"refused_codes": [2], "retry_codes": [2]}, "both refused_codes and retry_codes"),
        ({"timeout": 0}, "above zero"),
        ({"recreate": True, "on_update": ["true"]}, "never run on_update"),
        ({"on_delete": None}, "undo"),
    ],
)
def test_wrong_fields_fail_the_preview(resource, fields, reason):
    with pytest.raises(OperationError, match=reason):
        resource.plan(a=file(**fields))
