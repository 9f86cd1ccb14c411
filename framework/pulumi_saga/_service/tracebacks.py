"""Exceptions as redacted text."""

import contextlib
import itertools
import subprocess
import textwrap
import traceback

from pulumi_saga._codec.secrets import one_line, printable
from pulumi_saga._errors import SagaError

_RUNNER = ("pulumi_saga", "tenacity", "concurrent", "contextlib")

# How much of the end of a program's standard error, in characters and in lines.
STDERR_SEARCHED = 100_000
STDERR_SHOWN = 4000
STDERR_IN_HEADLINE = 300
STDERR_LINES = 40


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
    sections = [printable("".join(whole.format())).rstrip()]
    sections += [stderr_section(said) for said in map(_stderr_of, chain) if said]
    return "\n".join(sections)


def headline(error: BaseException) -> str:
    text = str(error).partition("\nFor more information check: https://developer.mozilla.org")[0]  # httpx
    line = f"{type(error).__name__}: {one_line(text, 600)}".removesuffix(": ")
    # `raise_for_status` leaves out the server's reason, which is in the body.
    with contextlib.suppress(Exception):
        if body := one_line(getattr(error, "response").text[:100_000]):  # noqa: B009
            line += f" Reply: {body}"
    if said := " ".join(_stderr_of(error).split()):
        line += f" Standard error: {_end(said, STDERR_IN_HEADLINE)}"
    return line


def end_of_stderr(stderr: str | bytes) -> str:
    """Redacted. The end is where a program says why it failed."""
    text = stderr.decode(errors="replace") if isinstance(stderr, bytes) else stderr
    if len(text) > STDERR_SEARCHED:
        # Whole lines only: a secret that is cut is not recognised.
        text = text[-STDERR_SEARCHED:].partition("\n")[2].strip() or "[its last line is too long to show]"
    lines = printable(text).strip().splitlines()
    if len(lines) > STDERR_LINES:
        lines = ["...", *lines[-STDERR_LINES:]]
    return _end("\n".join(lines), STDERR_SHOWN)


def stderr_section(said: str) -> str:
    """With a margin, so that none of its lines is taken for one of the report's."""
    return "Standard error:\n" + textwrap.indent(said, "  | ", lambda line: True)


def _stderr_of(error: BaseException) -> str:
    """The messages of these errors leave it out."""
    is_of_a_program = isinstance(error, subprocess.CalledProcessError | subprocess.TimeoutExpired)
    stderr = getattr(error, "stderr", None) if is_of_a_program else None
    return end_of_stderr(stderr) if isinstance(stderr, str | bytes) else ""


def _end(text: str, length: int) -> str:
    return text if len(text) <= length else "..." + text[3 - length :]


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
