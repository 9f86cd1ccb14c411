"""The shapes that Fastly's replies share."""

import secrets
import string
import time
from typing import Any

Json = dict[str, Any]


class Refusal(Exception):
    def __init__(self, status: int, msg: str, detail: str | None = None) -> None:
        self.status = status
        self.body: Json = {"msg": msg} if detail is None else {"msg": msg, "detail": detail}


def bad_request(detail: str) -> Refusal:
    return Refusal(400, "Bad request", detail)


def not_found(detail: str) -> Refusal:
    return Refusal(404, "Record not found", detail)


def new_id() -> str:
    return "".join(secrets.choice(string.ascii_letters + string.digits) for _ in range(22))


def timestamp() -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())


def timestamps() -> Json:
    now = timestamp()
    return {"created_at": now, "updated_at": now, "deleted_at": None}
