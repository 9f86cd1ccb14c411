"""Reads saved events as a stream: an event log, the output of `up --json` or `preview --json`, or an API reply."""

import io
import json
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

import ijson
from pydantic import TypeAdapter, ValidationError

from pulumi_saga._cli.explain.answer import ExplainError, Explanation
from pulumi_saga._cli.explain.cloud import operation_of
from pulumi_saga._cli.explain.events import Run
from pulumi_saga._cli.explain.failures import CAPTURE
from pulumi_saga._cli.explain.records import Diagnostic, EngineStep, Event, Update, mismatch, plain
from pulumi_saga._cli.explain.source import users_frames

MAX_DEPTH = 200
MAX_RECORD = 32_000_000
_CHUNK = 1 << 18
_PAYLOADS = {field.alias for name, field in Event.model_fields.items() if name.endswith("_event")}
_DIAGNOSTICS = TypeAdapter(list[Diagnostic])


class SavedEvents:
    def __init__(self, stream: io.BufferedReader, name: str) -> None:
        self.positions: dict[str, list[str]] = {}
        self._name = name
        self._run = Run()
        self._update: Update | None = None
        self._more_pages = False
        self._recognised = False
        self._first_text = ""
        self._line = 0
        self._record_size = 0
        # PowerShell's `>` writes UTF-16.
        text = io.TextIOWrapper(stream, json.detect_encoding(stream.peek(4)[:4]), errors="replace")
        self._tokens = self._tokenise(text)

    def explain(self) -> Explanation:
        try:
            for kind, _ in self._tokens:
                if kind == "start_array":
                    self._read_events()
                elif kind == "start_map":
                    self._read_object()
        except ValidationError as error:
            raise self._refusal(f"is not in Pulumi's format at line {self._line} ({mismatch(error)})") from None
        if not self._first_text:
            raise self._refusal("is empty. Pulumi writes no events when it stops before the engine starts")
        if not self._recognised:
            raise self._refusal(f"holds no Pulumi events. It begins with: {self._first_text}")
        if self._more_pages and not self._run.ended:
            raise ExplainError(f"{self._name} is cut off: it is one page of a longer reply. Use `pulumi api --all`.")
        operation = operation_of(self._update, self._run.stack) if self._update else self._run.operation()
        return self._run.explain(operation)

    def _read_object(self) -> None:
        """One top-level object. The arrays that can be long are never held whole."""
        rest: dict[str, Any] = {}
        for kind, key in self._tokens:
            if kind == "end_map":
                break
            kind, value = next(self._tokens)
            if kind == "start_array" and key == "events":
                self._more_pages = False
                self._read_events()
            elif kind == "start_array" and key == "steps":
                rest["steps"] = self._read_steps()
            else:
                rest[key] = self._value(kind, value)
        self._record_size = 0
        if rest.get("continuationToken"):
            self._more_pages = True
        if "updateID" in rest and "info" in rest:
            self._update = Update.model_validate(rest)
            self._recognised = True
        elif rest.get("steps") or "changeSummary" in rest or rest.get("diagnostics"):
            self._end_digest(_DIAGNOSTICS.validate_python(rest.get("diagnostics") or []))
        else:
            self._add_event(rest)

    def _read_events(self) -> None:
        for item in self._items():
            self._add_event(item)

    def _add_event(self, data: Any) -> None:
        if isinstance(data, dict) and not _PAYLOADS.isdisjoint(data):
            self._current_run().add(Event.model_validate(data))

    def _read_steps(self) -> int:
        count = 0
        for item in self._items():
            if isinstance(item, dict) and "urn" in item:
                step = EngineStep.model_validate(item)
                self._current_run().plan(step)
                if resource := step.new or step.old:
                    self.positions[step.urn] = users_frames(resource.positions)
                count += 1
        return count

    def _end_digest(self, diagnostics: list[Diagnostic]) -> None:
        run = self._current_run()
        for diagnostic in diagnostics:
            run.log(diagnostic)
        run.is_preview = run.ended = run.closed = True

    def _current_run(self) -> Run:
        """`up --json` prints its preview and then its update. The last one is the one to explain."""
        self._recognised = True
        if self._run.closed:
            self._run = Run()
        return self._run

    def _items(self) -> Iterator[Any]:
        for kind, value in self._tokens:
            if kind == "end_array":
                return
            yield self._value(kind, value)
            self._record_size = 0

    def _value(self, kind: str, value: Any) -> Any:
        if kind == "start_map":
            members = {}
            for key_kind, key in self._tokens:
                if key_kind == "end_map":
                    break
                members[key] = self._value(*next(self._tokens))
            return members
        if kind == "start_array":
            items = []
            for item_kind, item in self._tokens:
                if item_kind == "end_array":
                    break
                items.append(self._value(item_kind, item))
            return items
        return float(value) if isinstance(value, Decimal) else value

    def _tokenise(self, text: io.TextIOWrapper) -> Iterator[tuple[str, Any]]:
        tokens = ijson.sendable_list()
        parser = ijson.basic_parse_coro(tokens, multiple_values=True)
        depth, at_line_start, in_stderr = 0, True, False
        while chunk := text.readline(_CHUNK):
            self._first_text = self._first_text or plain(chunk[:80]).strip()
            if at_line_start:
                self._line += 1
                in_stderr = depth == 0 and not chunk.lstrip().startswith(("{", "[{", "[\n", "[ "))
            at_line_start = chunk.endswith("\n")
            if in_stderr:  # mixed in by `2>&1`
                if chunk.startswith("error: "):
                    self._run.log(Diagnostic(message=chunk, severity="error"))
                continue
            self._record_size += len(chunk)
            if self._record_size > MAX_RECORD:
                raise self._refusal(f"has a record of over {MAX_RECORD // 1_000_000} MB at line {self._line}")
            try:
                parser.send(chunk.encode())
            except (ijson.JSONError, UnicodeError):
                raise self._refusal(
                    f"is not valid JSON at or just before line {self._line}: it is damaged or cut off"
                ) from None
            for token in tokens:
                if token[0] in ("start_map", "start_array"):
                    depth += 1
                    if depth > MAX_DEPTH:
                        raise self._refusal(f"nests deeper than {MAX_DEPTH} levels at line {self._line}")
                elif token[0] in ("end_map", "end_array"):
                    depth -= 1
                yield token
            tokens.clear()
        if depth:
            raise ExplainError(
                f"{self._name} is cut off: it ends at line {self._line}, inside a record. "
                "Copy it again or, if the run was killed while writing it, remove that record."
            )

    def _refusal(self, problem: str) -> ExplainError:
        return ExplainError(f"{self._name} {problem}.\n{CAPTURE}")
