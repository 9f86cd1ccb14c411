"""Exceptions as redacted text."""

import traceback
from pathlib import Path
from types import TracebackType

from pulumi_saga._redact import one_line, printable

_PACKAGE = Path(__file__).parent


def traceback_of(error: BaseException) -> str:
    """The traceback and its chain, from the first frame that is not the library's. Empty if it would add nothing."""
    start = error.__traceback__
    while start and _is_ours(start):
        start = start.tb_next
    if start is None and not error.__cause__ and type(error).__module__.startswith("pulumi_saga."):
        return "" if one_line(str(error), 600) == str(error) else printable(str(error))
    return printable("".join(traceback.format_exception(type(error), error, start))).rstrip()


def headline(error: BaseException) -> str:
    return f"{type(error).__name__}: {one_line(str(error), 600)}".removesuffix(": ")


def chain_of(error: BaseException | None) -> list[BaseException]:
    chain: list[BaseException] = []
    while error is not None and error not in chain:
        chain.append(error)
        error = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
    return chain


def _is_ours(frame: TracebackType) -> bool:
    code = frame.tb_frame
    return Path(code.f_code.co_filename).is_relative_to(_PACKAGE) or code.f_globals.get("__name__", "").startswith(
        ("tenacity", "concurrent.futures", "contextlib")
    )
