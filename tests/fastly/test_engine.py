"""ServiceVcl on the real engine. The demo covers the plain life of a service."""

import json

import pytest

from fastly_programs import S3_SECRET, active_version, basic, edit_in_console, everything, serving, smoke_test, snippet

PROGRAM = """
    import json
    from pathlib import Path

    import pulumi
    import pulumi_saga_fastly as fastly

    service = fastly.ServiceVcl("shop", **json.loads(Path("../args.json").read_text()))
    pulumi.export("id", service.id)
    pulumi.export("version", service.active_version)
"""


@pytest.fixture
def declare(stack, fastly):
    stack.write("__main__.py", PROGRAM)
    stack.env["FASTLY_API_URL"] = fastly.url
    stack.configure("fastly:apiKey", fastly.api_key, secret=True)
    return lambda args: (stack.root / "args.json").write_text(json.dumps(args))


def test_faults_drift_and_secrets(stack, fastly, declare):
    declare(everything())
    fastly.inject("drop", "^POST /service$")
    fastly.inject("drop", "^POST .*/logging/s3$")
    runs = [stack.up()]
    created, (state,) = fastly.snapshot(), stack.resources()
    assert [service["id"] for service in fastly.console("GET", "/service")] == [state["id"]]
    assert (state["type"], state["outputs"]["active_version"]) == ("pulumi-python:dynamic/fastly:ServiceVcl", 1)
    runs.append(stack.preview("--refresh", "--expect-no-changes"))

    declare(everything(snippets=[snippet("other")], dynamicsnippets=[snippet("blocklist")], default_ttl=1))
    fastly.inject("refuse", "/activate$")
    runs.append(stack.up(ok=False))
    assert "activation: FastlyError: Fastly answered 400" in runs[-1].output
    assert (fastly.snapshot(), stack.resources()[0]["outputs"]) == (created, state["outputs"])

    declare(everything())
    edit_in_console(fastly, ("DELETE", "logging/s3/logs", {}))
    runs.append(stack.up("--refresh"))
    assert "Version 3 was activated outside Pulumi" in runs[-1].output
    assert (fastly.snapshot(), stack.outputs()) == (created, {"id": state["id"], "version": 4})

    kept = [
        file.read_bytes() for folder in (stack.backend, stack.journal) for file in folder.rglob("*") if file.is_file()
    ]
    said = [f"{run.output}{run.events}".encode() for run in runs]
    assert not [
        secret for secret in (S3_SECRET, fastly.api_key) if any(secret.encode() in text for text in kept + said)
    ]


def test_a_bad_version_that_went_live_before_a_kill_is_taken_back_by_the_next_run(stack, fastly, declare):
    good = basic(smoke_test=smoke_test(fastly))
    declare(good)
    stack.up()
    hotfix, before = edit_in_console(fastly, ("POST", "snippet", snippet("hotfix"))), fastly.snapshot()

    declare(good | {"snippets": [snippet(content="error 503;")]})
    with fastly.hold("/activate$", applied=True) as reached:
        stack.start("pulumi", "up", "--yes", "--skip-preview")
        assert reached.wait(120)
        stack.close()
    assert serving(fastly)["snippet"]["geo"]["content"] == "error 503;"

    stack.pulumi("cancel", "--yes")
    assert "answered 503, not 200" in stack.up(ok=False).output
    assert (active_version(fastly), fastly.snapshot()) == (hotfix, before)

    declare(good)
    stack.up()
    assert (active_version(fastly), fastly.snapshot()) == (hotfix, before)
    stack.destroy()
    assert fastly.snapshot() == {}
