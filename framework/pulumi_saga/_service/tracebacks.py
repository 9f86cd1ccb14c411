"""Exceptions as redacted text."""

import contextlib
import itertools
import traceback

from pulumi_saga._codec.secrets import one_line, printable
from pulumi_saga._errors import SagaError

_RUNNER = ("pulumi_saga", "tenacity", "concurrent", "contextlib")


def traceback_of(error: BaseException) -> str:
    """The traceback and its chain, each from the first frame that is not the library's. Empty if it adds nothing."""
    chain = chain_of(error)
    if all(_is_raised_by_the_library(link) for link in chain):
        fits_the_headline = one_line(str(error), 600) == str(error)
        return "" if fits_the_headline else printable(str(error))
    whole = traceback.TracebackException.from_exception(error)
    part: traceback.TracebackException | None = whole
    for link in chain:
        if part:
            del part.stack[: _own_frames(link)]
            part = part.__cause__ or part.__context__
    return printable("".join(whole.format())).rstrip()


def headline(error: BaseException) -> str:
    text = str(error).partition("\nFor more information check: https://developer.mozilla.org")[0]  # httpx
    line = f"{type(error).__name__}: {one_line(text, 600)}".removesuffix(": ")
    # `raise_for_status` leaves out the server's reason, which is in the body.
    with contextlib.suppress(Exception):
        if body := one_line(getattr(error, "response").text[:100_000]):  # noqa: B009
            line += f" Reply: {body}"
    return line


def chain_of(error: BaseException | None) -> list[BaseException]:
    chain: list[BaseException] = []
    while error is not None and error not in chain:
        chain.append(error)
        error = error.__cause__ if error.__suppress_context__ else error.__context__
    return chain


def _is_raised_by_the_library(error: BaseException) -> bool:
    return isinstance(error, SagaError) and _own_frames(error) == len(traceback.extract_tb(error.__traceback__))


def _own_frames(error: BaseException) -> int:
    """How many frames at the start of its traceback are the runner's."""
    modules = (frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_tb(error.__traceback__))
    return len(list(itertools.takewhile(lambda module: module.partition(".")[0] in _RUNNER, modules)))
