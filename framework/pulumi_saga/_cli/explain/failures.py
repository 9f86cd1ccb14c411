"""Makes a `Failure` from each kind of record that shows one."""

from pulumi_saga._causes import Place
from pulumi_saga._cli.explain import composites
from pulumi_saga._cli.explain.answer import Failure
from pulumi_saga._cli.explain.records import Urn, Violation
from pulumi_saga._service.diagnosis import diagnose

CAPTURE = (
    "To capture a run's events, set PULUMI_DEBUG_COMMANDS=true and run `pulumi up --event-log events.json`. "
    "Then run `pulumi-saga explain --events events.json`."
)
_ELSEWHERE = (
    "Read what the run printed, standard error included. `preview --json` leaves out policy violations unless "
    "PULUMI_ENABLE_STREAMING_JSON_PREVIEW=true is set."
)


def logged(urn: str | None, message: str, op: str | None = None) -> Failure:
    if urn and (report := composites.reported(urn, message)):
        return report
    is_dynamic = Urn.parse(urn or "").type.startswith(("pulumi-python:dynamic", "pulumi-nodejs:dynamic"))
    found = diagnose(message, existing=op in ("update", "delete", "delete-replaced"), importable=not is_dynamic)
    return failure(urn, message, found.cause, found.evidence, found.next)


def violated(violation: Violation) -> Failure:
    return failure(
        violation.resource_urn or None,
        violation.message.strip(),
        "program",
        f"The mandatory policy {violation.policy_pack_name}/{violation.policy_name} forbids it.",
        "Change the resource to meet the policy, then run `pulumi preview`.",
    )


def interrupted(urn: str, op: str, *, is_composite: bool) -> Failure:
    if is_composite:
        remedy = composites.resume(op)
    elif op.startswith("create"):
        remedy = (
            "Check whether the object exists. If it does not, run `pulumi refresh --clear-pending-creates`. "
            "If it does, run `pulumi refresh` and give its id when asked."
        )
    else:
        remedy = "Run `pulumi refresh`, then `pulumi up`."
    return failure(
        urn,
        f"The {op} began, and its end was never recorded.",
        "state",
        "The run was interrupted, so the state may not show what the provider did.",
        f"{composites.RELEASE_LOCK} {remedy}",
    )


def unrecorded(
    urn: str | None, evidence: str = "No error in the events names a cause.", next: str = _ELSEWHERE
) -> Failure:
    return failure(urn, "The error's text was not recorded.", "unknown", evidence, next)


def still_pending(urn: str, doing: str) -> str:
    refresh = "`pulumi refresh --clear-pending-creates`" if doing == "creating" else "`pulumi refresh`"
    return f"A run was interrupted while {doing} {urn}, and the state still says so. {refresh} ends that."


def failure(urn: str | None, message: str, cause: Place, evidence: str, next: str) -> Failure:
    return Failure(urn, Urn.parse(urn).type if urn else None, message, cause, evidence, next)
