"""Runs one program, so that neither it nor its children outlive the reason for running it."""

import contextlib
import os
import selectors
import signal
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO, NamedTuple

from pulumi_saga._errors import DeadlineError, RefusedError

MAX_OUTPUT = 2**20  # bytes that are kept: the start of standard output, and the end of standard error
GRACE = 5.0  # seconds between SIGTERM and SIGKILL
TICK = 0.1  # seconds between two looks at the time

# It is told a process group, and kills that if its input ends with no further line. So it acts when this process is
# killed. Otherwise the program could make its object after the next run has looked for it.
_GUARD = 'read group && { read released || kill -s KILL -- "-$group"; }'


class Ended(NamedTuple):
    code: int
    """Negative for a signal."""
    stdout: bytes
    """One byte more than `MAX_OUTPUT` if it wrote too much."""
    stderr: bytes
    timed_out: bool
    interruption: DeadlineError | None
    """The resource's deadline, or a cancel."""


def run(
    arguments: Sequence[str],
    *,
    env: Mapping[str, str],
    folder: str | Path | None,
    input: bytes,
    timeout: float,
    check: Callable[[], None],
) -> Ended:
    """`check` raises when the program is to be stopped. `RefusedError` means that it never started."""
    with (
        _start(["/bin/sh", "-c", _GUARD], {}, None) as guard,
        _start(arguments, env, folder) as child,
    ):
        try:
            _tell(guard, str(child.pid))
            ended = _follow(child, input, timeout, check)
        finally:
            if child.returncode != 0:  # a program that succeeds may mean to leave a server running
                _end_group(child)
            _tell(guard, "released")
    return ended._replace(code=child.returncode)


def _start(arguments: Sequence[str], env: Mapping[str, str], folder: str | Path | None) -> subprocess.Popen[bytes]:
    pipe = subprocess.PIPE
    try:
        # A session of its own makes it a process group, and leaves it no terminal to prompt on.
        return subprocess.Popen(
            arguments, env=env, cwd=folder, stdin=pipe, stdout=pipe, stderr=pipe, bufsize=0, start_new_session=True
        )
    except (OSError, ValueError) as error:
        if folder is not None and not os.path.isdir(folder):
            reason = f"there is no folder {str(folder)!r}. Make it, or correct `folder`."
        elif isinstance(error, FileNotFoundError):
            reason = "could not find the executable. Install it, or give its path. Each argument is an item of its own."
        else:
            reason = str(error)
        raise RefusedError(f"Cannot start {arguments[0]!r}: {reason}") from None


def _tell(guard: subprocess.Popen[bytes], line: str) -> None:
    assert guard.stdin
    with contextlib.suppress(BrokenPipeError):
        guard.stdin.write(f"{line}\n".encode())


def _follow(child: subprocess.Popen[bytes], input: bytes, timeout: float, check: Callable[[], None]) -> Ended:
    stdout, stderr = bytearray(), bytearray()
    timed_out, interruption = False, None
    started = checked = time.monotonic()
    try:
        for pipe, data in _exchange(child, input):
            if pipe is child.stdout:
                stdout += data[: MAX_OUTPUT + 1 - len(stdout)]
            elif pipe is child.stderr:
                stderr += data
                del stderr[:-MAX_OUTPUT]
            now = time.monotonic()
            if child.returncode is not None:
                continue
            if timed_out := now - started >= timeout:
                break
            if now - checked >= TICK:
                checked = now
                check()
    except DeadlineError as error:
        interruption = error
    return Ended(0, bytes(stdout), bytes(stderr), timed_out, interruption)


def _exchange(child: subprocess.Popen[bytes], input: bytes) -> Iterator[tuple[IO[bytes] | None, bytes]]:
    """Feeds the input, and yields what is written until the program exits. It yields at least once in each `TICK`.

    `communicate` would keep all output, and wait for any process in the background that has inherited a pipe.
    """
    assert child.stdin
    assert child.stdout
    assert child.stderr
    unsent = memoryview(input)
    os.set_blocking(child.stdin.fileno(), False)
    with selectors.DefaultSelector() as selector:
        selector.register(child.stdin, selectors.EVENT_WRITE, child.stdin)
        for pipe in child.stdout, child.stderr:
            selector.register(pipe, selectors.EVENT_READ, pipe)
        has_exited = False
        while not has_exited:
            if not selector.get_map():
                with contextlib.suppress(subprocess.TimeoutExpired):
                    child.wait(TICK)
            has_exited = child.poll() is not None  # one more round then empties the pipes
            for key, _ in selector.select(0 if has_exited else TICK):
                if key.data is child.stdin:
                    unsent = _send(key.fd, unsent)
                    is_open = bool(unsent)
                else:
                    data = os.read(key.fd, MAX_OUTPUT)  # as much as a pipe can hold
                    is_open = bool(data)
                    yield key.data, data
                if not is_open:
                    selector.unregister(key.data)
                    key.data.close()
            yield None, b""


def _send(fd: int, unsent: memoryview) -> memoryview:
    try:
        return unsent[os.write(fd, unsent) :]
    except BrokenPipeError:  # it need not read its input
        return memoryview(b"")


def _end_group(child: subprocess.Popen[bytes]) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError, subprocess.TimeoutExpired):
        os.killpg(child.pid, signal.SIGTERM)
        child.wait(GRACE)
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(child.pid, signal.SIGKILL)
