"""Finds the user's own line: the one that declares a resource, and the one that raised an error."""

import functools
import linecache
import os
import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from pulumi_saga._cli.explain.records import Urn, plain

MAX_FILES = 5_000
MAX_FILE_SIZE = 1_000_000

_LIBRARY = re.compile(
    r"(?:^|[/\\])(?:site-packages|dist-packages|node_modules|pulumi_saga(?:_aws|_fastly|_github|_rest)?|\.nuget"
    r"|lib(?:64)?[/\\]python[\d.]+|Python[\d.]+[/\\]Lib|pkg[/\\]mod)[/\\]|pulumi-language-|^<|^node:|^internal/"
)
_OUR_FRAME = re.compile(r'File "[^"\n]*[/\\]pulumi_saga_(?:aws|fastly|github|rest)[/\\]')
_EMPTY_TRACEBACK = re.compile(r"^Traceback \(most recent call last\):\n(?! )", re.MULTILINE)
_POSITION = re.compile(r"project:///(.+)#(\d+)(?:,\d+)?")
_PYTHON_FRAME = re.compile(r'^([ |]*)File "([^"\n]+)", line (\d{1,9})[^\n]*\n?(?:\1  [^\n]*\n?)*', re.MULTILINE)
_NODE_FRAME = re.compile(r"^([ \t]+)at (?:[^(\n]*\()?([^()\n]+):(\d{1,9}):\d+\)?$\n?", re.MULTILINE)
_COMPILER_LINE = re.compile(r"^\s{0,8}(\S+\.(?:go|ts|cs|java))[:(](\d{1,9})[:,]\d+", re.MULTILINE)
_CALLS_BASE_CLASS = re.compile(r"\bsuper\(|\.__init__\(")
_SUFFIXES = (".py", ".ts", ".js", ".mjs", ".go", ".cs", ".java")


def users_frames(positions: list[str]) -> list[str]:
    return [position for position in positions if not _LIBRARY.search(unquote(position))]


def without_library_frames(message: str) -> str:
    """The message with only the user's frames. With none, other libraries' stay, as the only clue to the place."""

    def keep(frame: re.Match[str]) -> str:
        return "" if _LIBRARY.search(frame[2]) else frame[0]

    if _raising_frame(message) is None and not _OUR_FRAME.search(message):
        return message
    return _EMPTY_TRACEBACK.sub("", _NODE_FRAME.sub(keep, _PYTHON_FRAME.sub(keep, message))).rstrip()


def _raising_frame(message: str) -> tuple[str, str] | None:
    frames = [frame[1:] for frame in (*reversed(_PYTHON_FRAME.findall(message)), *_NODE_FRAME.findall(message))]
    return next((frame for frame in frames + _COMPILER_LINE.findall(message) if not _LIBRARY.search(frame[0])), None)


class Sources:
    """The project's code, when it is at hand, and the positions that Pulumi recorded in it."""

    def __init__(self, root: Path | None, positions: dict[str, list[str]]) -> None:
        self._root = root
        self._positions = positions

    def raised_at(self, message: str) -> str | None:
        if (frame := _raising_frame(message)) is None:
            return None
        path = Path(os.path.normpath(frame[0]))
        if self._root and path.is_relative_to(self._root):
            path = path.relative_to(self._root)
        return f"{path.as_posix()}:{frame[1]}"

    def declared_at(self, urn: str) -> str | None:
        return self._recorded(urn) or self._searched(Urn.parse(urn))

    def _recorded(self, urn: str) -> str | None:
        matches = map(_POSITION.fullmatch, users_frames(self._positions.get(urn, [])))
        frames = [(plain(unquote(match[1])), int(match[2])) for match in matches if match]
        for path, line in [frame for frame in frames if not frame[0].startswith("..")] or frames:
            # A resource class in the project is a library too: its constructor is not the declaration.
            if not (self._root and _CALLS_BASE_CLASS.search(linecache.getline(str(self._root / path), line))):
                return f"{path}:{line}"
        return None

    def _searched(self, urn: Urn) -> str | None:
        """Pulumi records no position for a failed create, so look for the one call that can be its declaration."""
        kind, name = re.escape(urn.type.rpartition(":")[2]), re.escape(urn.name)
        opening = r"\(\s*(?:ctx,\s*|resource_name\s*=\s*)?"
        for call in (
            rf"""\b(?:New)?{kind}{opening}(["'`]){name}\1\s*[,)]""",
            # A dynamic resource's type need not be its class's name.
            rf"""\b[A-Z]\w*{opening}(["'`]){name}\1\s*[,)]""" if ":dynamic" in urn.type else None,
            # A computed name.
            rf"""(?<!class )\b(?:New)?{kind}{opening}(?:f["']|`|\w+\s*[,.+\[])""",
        ):
            found = list(self._find(call)) if call and kind else []
            if found:
                return found[0] if len(found) == 1 else None
        return None

    def _find(self, pattern: str) -> Iterator[str]:
        for path, text in self._code.items():
            for match in re.finditer(pattern, text):
                before = text[text.rfind("\n", 0, match.start()) + 1 : match.start()]
                if not before.lstrip().startswith(("#", "//")):
                    line = text.count("\n", 0, match.start()) + 1
                    yield f"{path}:{line}"

    @functools.cached_property
    def _code(self) -> dict[str, str]:
        code: dict[str, str] = {}
        if self._root is None:
            return code
        for folder, folders, names in os.walk(self._root):
            folders[:] = [
                name
                for name in folders
                if not name.startswith(".") and name not in ("test", "tests") and not _LIBRARY.search(f"{name}/")
            ]
            for path in (Path(folder, name) for name in names if name.endswith(_SUFFIXES)):
                if path.is_file() and os.access(path, os.R_OK) and path.stat().st_size <= MAX_FILE_SIZE:
                    code[path.relative_to(self._root).as_posix()] = path.read_text("utf-8", errors="replace")
            if len(code) > MAX_FILES:
                return {}  # a match in a part of the project may not be the only one
        return code
