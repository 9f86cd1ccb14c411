"""From a role as pulumi-aws's settings describe it to the request that STS takes."""

import re
from typing import Any

from pulumi_saga import ProgramError

_COMMON = {
    "roleArn": "RoleArn",
    "sessionName": "RoleSessionName",
    "duration": "DurationSeconds",
    "policy": "Policy",
    "policyArns": "PolicyArns",
}
_ASSUMED = {
    "externalId": "ExternalId",
    "sourceIdentity": "SourceIdentity",
    "tags": "Tags",
    "transitiveTagKeys": "TransitiveTagKeys",
}
_WEB = {"webIdentityToken": "WebIdentityToken", "webIdentityTokenFile": "WebIdentityTokenFile"}

_UNITS = {"h": 3600, "ms": 1e-3, "m": 60, "s": 1, "us": 1e-6, "µs": 1e-6, "ns": 1e-9}
_TERM = rf"(\d+(?:\.\d*)?|\.\d+)({'|'.join(_UNITS)})"


def role_request(role: dict[str, Any], *, web: bool = False) -> dict[str, Any]:
    """Keys may be spelled as in config or as in Python. Values that are not known yet pass through."""
    names = _COMMON | (_WEB if web else _ASSUMED)
    request: dict[str, Any] = {"RoleSessionName": "pulumi-saga"}
    for key, value in role.items():
        name = names.get(re.sub(r"_(.)", lambda match: match[1].upper(), key))
        if name is None:
            raise ProgramError(f"A role has the setting {key!r}, which is not supported. It takes {', '.join(names)}.")
        is_empty = isinstance(value, str | list | dict) and not value
        if value is not None and not is_empty:
            request[name] = value
    if "RoleArn" not in request:
        raise ProgramError("A role to assume needs its roleArn.")
    if web and len(request.keys() & _WEB.values()) != 1:
        raise ProgramError("A web identity needs either webIdentityToken or webIdentityTokenFile.")
    if isinstance(duration := request.get("DurationSeconds"), str | int | float):
        request["DurationSeconds"] = _seconds(str(duration).strip())
    if isinstance(arns := request.get("PolicyArns"), list):
        request["PolicyArns"] = [{"arn": arn} for arn in arns]
    if isinstance(tags := request.get("Tags"), dict):
        request["Tags"] = [{"Key": key, "Value": value} for key, value in tags.items()]
    return request


def _seconds(duration: str) -> int:
    seconds = round(sum(float(number) * _UNITS[unit] for number, unit in re.findall(_TERM, duration)))
    if not re.fullmatch(f"(?:{_TERM})+", duration) or not 15 * 60 <= seconds <= 12 * 3600:
        raise ProgramError(f"A role's duration must be from 15m to 12h, written like 1h30m, not {duration!r}.")
    return seconds
