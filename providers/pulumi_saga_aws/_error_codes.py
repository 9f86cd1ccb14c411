"""The codes of AWS's errors."""

import contextlib
from collections.abc import Callable, Iterator
from typing import TypeVar

T = TypeVar("T")


def error_codes(error: BaseException) -> set[str]:
    """SQS and others have two codes for one error, and the class's name may be a third."""
    reply = getattr(error, "response", None)
    if not isinstance(reply, dict) or not reply.get("Error"):
        return set()
    codes = (reply["Error"].get("Code"), reply["Error"].get("QueryErrorCode"), type(error).__name__)
    return {code for code in codes if code is not None}


def has_code(error: BaseException, *codes: str) -> bool:
    return not error_codes(error).isdisjoint(codes)


@contextlib.contextmanager
def ignoring(*codes: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if not has_code(error, *codes):
            raise


def call_ignoring(codes: tuple[str, ...], call: Callable[..., T], **parameters: object) -> T | None:
    """The reply, or `None` for one of these errors."""
    with ignoring(*codes):
        return call(**parameters)
    return None
