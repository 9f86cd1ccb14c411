"""A journal in a local folder: a private file for each entry, a line for each chunk."""

import contextlib
import errno
import os
import threading
from collections.abc import Collection, Iterator
from pathlib import Path

from pulumi_saga._journal.store import BusyError

_SUFFIX = ".entry"
_WRITE = os.O_WRONLY | getattr(os, "O_BINARY", 0)
_NO_TIMEOUT = -1


class Folder:
    def __init__(self, path: Path) -> None:
        self.location = str(path)
        self._path = path
        self._written: dict[str, int] = {}

    def names(self) -> list[str]:
        return sorted(self.names_starting([""]))

    def names_starting(self, prefixes: Collection[str]) -> list[str]:
        try:
            return [name.removesuffix(_SUFFIX) for name in os.listdir(self._path) if name.endswith(_SUFFIX)]
        except (FileNotFoundError, NotADirectoryError):
            return []

    def read(self, name: str) -> list[bytes]:
        try:
            *lines, _unended = Path(self._file(name)).read_bytes().split(b"\n")
        except FileNotFoundError:
            return []
        # After a power cut, a block that never reached the disk reads as zeros.
        return lines[:-1] if lines and b"\0" in lines[-1] else lines

    def append(self, name: str, index: int, chunk: bytes) -> None:
        in_step = self._written.pop(name, None) == index
        if not in_step:
            self._make()
        # Only the first chunk makes the file: a later one alone would be a damaged entry.
        file = os.open(self._file(name), _WRITE | os.O_APPEND | (0 if index else os.O_CREAT), 0o600)
        try:
            if not in_step:
                os.ftruncate(file, sum(len(line) + 1 for line in self.read(name)[:index]))  # a torn write
            rest = chunk + b"\n"
            while rest:
                rest = rest[os.write(file, rest) :]
            os.fsync(file)
        finally:
            os.close(file)
        if index == 0:
            self._sync_names()
        self._written[name] = index + 1

    def remove(self, name: str) -> None:
        self._written.pop(name, None)
        Path(self._file(name)).unlink(missing_ok=True)

    @contextlib.contextmanager
    def lock(self, name: str, timeout: float) -> Iterator[threading.Event]:
        import filelock

        self._make()
        path = self._path / f"{name}.lock"
        try:
            held = filelock.FileLock(path, timeout=timeout, mode=0o600).acquire()
        except filelock.Timeout:
            raise BusyError from None
        with held:
            try:
                yield threading.Event()
            finally:
                with contextlib.suppress(OSError):
                    path.unlink()  # while it is held: a waiter sees that its file is gone, and takes a new one

    def default_key(self) -> bytes:
        path = self._path / "key"
        if not path.exists():
            # With a lock and a rename, since not every file system has hard links.
            with self.lock("key", _NO_TIMEOUT):
                if not path.exists():
                    _write_whole(path, os.urandom(32))
        return path.read_bytes()

    def _file(self, name: str) -> str:
        return f"{self.location}{os.sep}{name}{_SUFFIX}"

    def _make(self) -> None:
        self._path.mkdir(mode=0o700, parents=True, exist_ok=True)

    def _sync_names(self) -> None:
        if os.name == "posix":
            descriptor = os.open(self._path, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            except OSError as error:
                if error.errno != errno.EINVAL:  # how a file system says that it cannot sync a folder
                    raise
            finally:
                os.close(descriptor)


def _write_whole(path: Path, content: bytes) -> None:
    unfinished = path.with_suffix(".new")
    with open(os.open(unfinished, _WRITE | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    unfinished.replace(path)
