"""What is made of the events, and how it is written."""

import io
import json
import shlex

import pytest
from rich.console import Console

from cloud_events import SECRET, answer, as_log, begun, done, failed, invoke, log, run, urn
from pulumi_saga._cli.explain import events, failures, render
from pulumi_saga._cli.explain.answer import Explanation, Operation

EXITED = log("an unhandled error occurred: Program exited with non-zero exit code: 1")


def messages(*logged, **options):
    return [failure["message"] for failure in answer(run(*logged, **options))["failures"]]


def stderr(text):
    return [log(line, severity="info#err") for line in text.split("\n")]


def written(logged, *flags):
    return invoke("--events", "-", *flags, input=as_log(logged))


def test_colour_and_control_sequences_are_removed():
    noisy = "<{%fg 1%}>it<{%reset%}> \x1b[2J\x1b[38;5;1mbroke\x1b]0;title\x07\x1b(B\x08\r\nbadly\x9b"
    assert messages(log(noisy, "a")) == ["it broke\nbadly"]


def test_closing_lines_are_dropped_unless_they_give_a_reason():
    closing = [log("Resource monitor has terminated, shutting down"), log("preview failed"), EXITED]
    assert messages(log("it broke", "a"), *closing) == ["it broke"]
    assert messages(log("update failed: no snapshot")) == ["update failed: no snapshot"]
    assert messages() == ["The error's text was not recorded."]


def test_repeats_are_grouped():
    logged = run(log("it broke", "a"), log("it broke", "a"), log("and again", "a"), log("x", "b"), log("x", "c"))
    assert [f["message"] for f in answer(logged)["failures"]] == ["it broke\n(logged 2 times)\nand again", "x", "x"]
    assert "    The same error as b.\n" in written(logged)


@pytest.mark.parametrize("ending", [[], [EXITED]])
def test_a_program_error_that_arrives_only_on_stderr(ending):
    lines = stderr("# shop\n./main.go:21:9: undefined: bucket")
    (failure,) = answer(run(lines[0], log("noise", severity="debug"), lines[1], *ending))["failures"]
    assert failure["message"].startswith("# shop\n./main.go:21:9: undefined: bucket")
    assert (failure["urn"], failure["cause"], failure["source"]) == (None, "program", "main.go:21")


def test_stderr_counts_beside_another_error_only_when_it_is_a_crash():
    assert messages(*stderr("a deprecation"), log("it broke", "a")) == ["it broke"]
    assert messages(*stderr("panic: nil map\ngoroutine 1"), log("EOF", "a")) == ["EOF", "panic: nil map\ngoroutine 1"]
    assert messages(*stderr("Traceback (most recent call last):"), result="succeeded") == []


def test_a_compiler_that_reports_on_stdout():
    logged = run(
        log("Restored.", severity="info"), log("Web.cs(4,9): error CS1002: ; expected", severity="info"), EXITED
    )
    assert [(f["cause"], f["source"]) for f in answer(logged)["failures"]] == [("program", "Web.cs:4")]


def test_only_a_mandatory_policy_is_a_failure():
    def violation(level):
        names = {"policyName": level, "policyPackName": "house", "enforcementLevel": level}
        return {"policyEvent": {"resourceUrn": urn("a"), "message": "<{%bold%}>No public buckets.\n", **names}}

    (failure,) = answer(run(violation("advisory"), violation("mandatory")))["failures"]
    assert (failure["message"], failure["cause"]) == ("No public buckets.", "program")
    assert "house/mandatory" in failure["evidence"]


def test_changed_inputs_hold_no_secret_and_no_provider():
    shown = {**SECRET, "plaintext": '"hunter2"'}
    old = {"__provider": "code1", "same": SECRET, "key": SECRET, "gone": 1, "tags": {"a": "1", "b": "2"}, "ports": [1]}
    new = {"__provider": "code2", "same": SECRET, "key": shown, "env": [{"k": shown}], "tags": {"a": "1", "b": "3"}}
    logged = run(*failed("update", "a", "no", old=old, new=new | {"ports": [2]}, diffs=["key", "__provider"]))
    assert [tuple(change.values()) for change in answer(logged)["failures"][0]["inputs"]] == [
        ("env", None, '[{"k": "[secret]"}]'),
        ("gone", "1", None),
        ("key", "[secret]", "[secret]"),
        ("ports[0]", "1", "2"),
        ("tags.b", '"2"', '"3"'),
    ]


def test_changes_are_those_that_finished():
    logged = run(
        *done("same", "kept"),
        *done("create", "default", type="pulumi:providers:aws"),
        *done("create-replacement", "db"),
        *done("replace", "db"),
        *done("delete", "old"),
        *failed("create", "a", "no"),
    )
    assert answer(logged)["operation"]["changes"] == [
        {"op": "create-replacement", "urn": urn("db")},
        {"op": "delete", "urn": urn("old")},
    ]


def test_a_canceled_run_names_the_step_that_it_left_open():
    found = answer(run(begun("update", "a"), log("update canceled"), result="canceled"))
    assert found["operation"]["result"] == "canceled"
    assert [(f["urn"], f["op"], f["cause"]) for f in found["failures"]] == [(urn("a"), "update", "state")]


def test_a_success_says_so_with_what_is_still_amiss():
    warning = log(f"with 1 pending operations.\n  * {urn('a')}, interrupted while creating\nMore.", severity="warning")
    text = written(run(warning, log("a hook failed", "a"), result="succeeded"))
    assert text.startswith("Update of project/dev succeeded\n")
    assert f"interrupted while creating {urn('a')}" in text
    assert "a hook failed" in text


@pytest.mark.parametrize(("closing", "result"), [([], "succeeded"), ([log("update failed")], "failed")])
def test_an_older_cli_that_records_no_result(closing, result):
    assert answer([*done("create", "a"), *closing, {"cancelEvent": {}}])["operation"]["result"] == result


def test_advice_after_a_destroy_never_says_up_and_quotes_the_urn():
    logged = run(*failed("delete", "it's $a", "api error NoSuchBucket"))
    (failure,) = answer(logged)["failures"]
    assert "then `pulumi destroy`" in failure["next"]
    assert shlex.split(failure["next"].split("`")[-2]) == ["pulumi", "state", "delete", urn("it's $a")]


def test_error_text_beyond_the_limit_is_counted(monkeypatch):
    monkeypatch.setattr(events, "MAX_ERROR_TEXT", 1_000)
    found = answer(run(*(log(f"error {n}", f"r{n}") for n in range(5))))
    assert len(found["failures"]) == 2
    assert found["operation"]["notes"][0].startswith("3 more errors")


def test_piped_text_is_plain_and_unwrapped():
    name = "[bold]" + "long" * 30
    assert written(run(*done("create", "logs"), *failed("update", name, "AccessDenied :x:", new={"a": 1}))) == (
        "Update of project/dev failed\n"
        "User not recorded, 2027-01-15 08:00:00 UTC.\n\n"
        f"{name} (aws:s3/bucket:Bucket): update\n"
        "    AccessDenied :x:\n\n"
        f"  URN       {urn(name)}\n"
        "  Inputs    + a: 1\n"
        "  Fix in    the environment\n"
        '  Evidence  The credentials lack a permission ("AccessDenied").\n'
        "  Next      Grant it, or use credentials that have it, then run `pulumi up`.\n\n"
        "Already changed\n"
        "  created logs (aws:s3/bucket:Bucket)\n"
    )


def test_a_terminal_gets_colour():
    screen = io.StringIO()
    console = Console(file=screen, force_terminal=True, color_system="standard", no_color=False)
    render.to_terminal(Explanation(Operation("s", result="failed"), []), console)
    assert screen.getvalue().startswith("\x1b[1;31mUpdate of s failed")


def test_a_long_message_keeps_both_ends_and_is_whole_in_json():
    logged = run(log("\n".join(f"line {n}" for n in range(500))))
    text = written(logged)
    assert all(part in text for part in ("line 0\n", "[440 more lines in --json]", "line 499\n"))
    assert json.loads(written(logged, "--json"))["failures"][0]["message"].count("\n") == 499


def test_markdown_keeps_users_text_as_text():
    text = written(run(*failed("create", "<b>@team_*", "a\n```\n# b", new={"k": "`x`"})), "--markdown")
    assert text.startswith("## Update of project/dev failed\n")
    assert "### \\<b\\>@<!-- -->team\\_\\* (aws" in text
    assert "````text\na\n```\n# b\n````" in text
    assert '- **Inputs:** `` + k: "`x`" ``' in text


@pytest.mark.parametrize("kind", ["aws:s3/bucket:Bucket", "pulumi-python:dynamic:Resource", "pulumi-nodejs:dynamic:R"])
def test_import_is_advised_only_for_what_can_be_imported(kind):
    advice = failures.logged(f"urn:pulumi:dev::project::{kind}::a", "it already exists").next
    assert ("pulumi import" in advice) == kind.startswith("aws")


def test_a_destroy_that_needs_an_up_first_is_sent_there():
    (failure,) = answer(run(*failed("delete", "a", "Set force_destroy=True")))["failures"]
    assert "`pulumi up` first" in failure["next"]
