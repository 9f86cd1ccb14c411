"""What `locate` returns: where an object is, and the call that removes it.

Some objects have no ARN, and an `AwsCall` need not know its object's. It does know that call, so a typed step and an
`AwsCall` agree on an object that both can make.
"""

import json
import re
from typing import Any


def locator(account: str, region: str | None, action: str, names: dict[str, Any]) -> str:
    """`action` is such as `sqs:DeleteQueue`, and `names` are those of its parameters that say which object."""
    service = action.partition(":")[0]
    plain = {key: _plain(service, key, value) if isinstance(value, str) else value for key, value in names.items()}
    return f"aws {account} {region or 'global'} {action} {json.dumps(plain, sort_keys=True, default=repr)}"


def _plain(service: str, key: str, name: str) -> str:
    """One of the spellings that the service takes for a name."""
    match service, key:
        case "iam", _:
            return name.lower()
        case "sqs", "QueueUrl":
            return "/".join(name.split("/")[-2:])  # the host is whichever endpoint was asked
        case "secretsmanager", "SecretId":
            return re.sub(r"^arn:.*?:secret:(.+)-\w{6}$", r"\1", name)
        case "ssm", "Name":
            return name.lstrip("/")
    return name
