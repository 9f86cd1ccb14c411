"""A journal in a local folder: a private file for each entry, a line for each chunk."""

import contextlib
import os
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path

from pulumi_saga._journal.store import BusyError

_SUFFIX = ".entry"
_APPEND = os.O_WRONLY | os.O_CREAT | os.O_APPEND | getattr(os, "O_BINARY", 0)


class Folder:
    def __init__(self, path: Path) -> None:
        self.location = str(path)
        self._path = path
        self._written: dict[str, int] = {}

    def names(self) -> list[str]:
        try:
            return sorted(name.removesuffix(_SUFFIX) for name in os.listdir(self._path) if name.endswith(_SUFFIX))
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
        file = os.open(self._file(name), _APPEND, 0o600)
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
            self._make()
            with tempfile.NamedTemporaryFile(dir=self._path) as file:
                file.write(os.urandom(32))
                file.flush()
                os.fsync(file.fileno())
                with contextlib.suppress(FileExistsError):
                    os.link(file.name, path)  # whole or not at all, and the first of two processes wins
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
            finally:
                os.close(descriptor)
