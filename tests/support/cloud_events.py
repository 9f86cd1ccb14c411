"""Engine events in the shapes that the engine writes, and a way to explain them in process."""

import json

from click.testing import CliRunner

from pulumi_saga._cli.explain.command import explain

SECRET = {"4dabf18193072939515e22adb298388d": "1b47061264138c4ac30d75fd1eb44270", "ciphertext": "[secret]"}
BUCKET = "aws:s3/bucket:Bucket"


def urn(name, type=BUCKET):
    return f"urn:pulumi:dev::project::{type}::{name}"


def log(message, name=None, severity="error", **more):
    about = {"urn": urn(name)} if name else {}
    return {"diagnosticEvent": {"message": f"{message}\n", "color": "raw", "severity": severity, **about, **more}}


def step(event, op, name, old=None, new=None, type=BUCKET, **more):
    def state(inputs):
        return {"urn": urn(name, type), "type": type, "custom": True, "inputs": inputs or {}, "outputs": {}}

    metadata = {"op": op, "urn": urn(name, type), "type": type, "detailedDiff": None, **more}
    metadata |= {"old": None if op == "create" else state(old), "new": None if op == "delete" else state(new)}
    return {event: {"metadata": metadata}}


def begun(op, name, **more):
    return step("resourcePreEvent", op, name, **more)


def done(op, name, **more):
    return [begun(op, name, **more), step("resOutputsEvent", op, name, **more)]


def failed(op, name, message, **more):
    return [begun(op, name, **more), log(message, name), step("resOpFailedEvent", op, name, **more)]


def run(*events, result="failed"):
    closing = [log("update failed")] if result == "failed" else []
    return [
        {"timestamp": 1_800_000_000, "preludeEvent": {"config": {}}},
        *events,
        *closing,
        {"summaryEvent": {"isPreview": False, "resourceChanges": {}, "result": result}},
        {"cancelEvent": {}},
    ]


def as_log(events):
    return "".join(json.dumps(event, ensure_ascii=False) + "\n" for event in events)


def invoke(*arguments, input=None, ok=True):
    """Returns what the command printed."""
    result = CliRunner().invoke(explain, arguments, input=input, catch_exceptions=False)
    assert (result.exit_code == 0) == ok, result.output
    return result.stdout if ok else result.stderr


def answer(events):
    return json.loads(invoke("--events", "-", "--json", input=as_log(events)))
