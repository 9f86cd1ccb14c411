"""The shapes that Fastly's replies share."""

import math
import secrets
import string
import time
from typing import Any

Json = dict[str, Any]

OK = {"status": "ok"}


class Refusal(Exception):
    def __init__(self, status: int, msg: str, detail: str | None = None) -> None:
        self.status = status
        self.body: Json = {"msg": msg} if detail is None else {"msg": msg, "detail": detail}


class Page(list[Any]):
    """The part of a list that a query asks for."""

    def __init__(self, everything: list[Any], query: Json, *, usual_size: int, largest: int | None = None) -> None:
        size, number = str(query.get("per_page", usual_size)), str(query.get("page", 1))
        if not (size.isdecimal() and number.isdecimal() and int(size) and int(number)):
            raise bad_request("page and per_page must be positive numbers")
        self.size, self.number = min(int(size), largest or int(size)), int(number)
        self.last = math.ceil(len(everything) / self.size)
        ordered = everything[::-1] if query.get("direction") == "descend" else everything
        super().__init__(ordered[self.size * (self.number - 1) : self.size * self.number])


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
