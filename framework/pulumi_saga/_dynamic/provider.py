"""The dynamic provider of every composite. It has no attributes, so state holds only its name."""

import contextlib
import contextvars
import functools
import hashlib
import importlib
import json
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pulumi
from pulumi import dynamic

from pulumi_saga._codec.secrets import one_line, printable
from pulumi_saga._codec.wire import META
from pulumi_saga._dynamic.sdk import Rpc
from pulumi_saga._errors import Abandoned, SagaError
from pulumi_saga._journal.journal import Journal
from pulumi_saga._runner.calls import Host, Level
from pulumi_saga._service.project import backend_of
from pulumi_saga._service.report import Report
from pulumi_saga._service.service import Lifecycle, OperationError, Properties, State


class Provider(dynamic.ResourceProvider):
    _preview = False

    def configure(self, req: dynamic.ConfigureRequest) -> None:
        self._config = req.config
        self._directory = Path.cwd()
        self._adopted: dict[str, str] = {}

    def check(self, _olds: Properties, news: Properties) -> dynamic.CheckResult:
        # Only the program knows of a preview, and `diff` follows in this process. The flag must not reach state.
        meta = json.loads(news[META])
        self._preview, news[META] = meta.pop("preview", False), json.dumps(meta)
        if not _olds:  # otherwise `diff` does the checking, with the ledger at hand
            with self._serving(Rpc(), news) as lifecycle:
                lifecycle.check(news, preview=self._preview)
            if not self._preview:
                _import_for_the_journal()
        return dynamic.CheckResult(news, [])

    def diff(self, _id: str, _olds: Properties, _news: Properties) -> dynamic.DiffResult:
        with self._serving(rpc := Rpc(), _news) as lifecycle:
            diff = lifecycle.diff(State(_id, _olds), rpc.old_inputs(), _news, preview=self._preview)
        if diff.inputs_changed and not diff.replaces:
            # No verdict: the engine then compares the inputs itself, which shows them and honours replace_on_changes.
            return dynamic.DiffResult()
        return dynamic.DiffResult(changes=diff.steps_changed, replaces=diff.replaces)

    def create(self, props: Properties) -> dynamic.CreateResult:
        with self._serving(Rpc(), props) as lifecycle:
            return dynamic.CreateResult(*lifecycle.apply(None, props))

    def update(self, _id: str, _olds: Properties, _news: Properties) -> dynamic.UpdateResult:
        with self._serving(Rpc(), _news) as lifecycle:
            return dynamic.UpdateResult(lifecycle.apply(State(_id, _olds), _news).outputs)

    def read(self, id_: str, props: Properties) -> dynamic.ReadResult:
        with self._serving(Rpc(), props) as lifecycle:
            return dynamic.ReadResult(*lifecycle.read(State(id_, props)) or ("", {}))

    def delete(self, _id: str, _props: Properties) -> None:
        with self._serving(Rpc(), _props) as lifecycle:
            lifecycle.delete(State(_id, _props))

    @contextlib.contextmanager
    def _serving(self, rpc: Rpc, properties: Properties) -> Iterator[Lifecycle]:
        def save_partial(state: State, report: Report) -> bool:
            return rpc.save_despite_failure(*state, one_line(f"{report.summary} {report.result}", 1000))

        status = _Status()
        host = Host(
            urn=rpc.urn or _stand_in_urn(properties),
            settings=self._setting,
            log=_log,
            status=status.show,
            alive=rpc.alive,
            timeout=rpc.timeout,
            adopted=self._adopted,
        )
        journal = functools.partial(Journal.configured, self._setting)
        try:
            yield Lifecycle(host, journal, functools.partial(_backend, self._directory), save_partial)
            return
        except OperationError as error:
            pulumi.error(str(error))
            brief = error._report.result
        except Abandoned:
            brief = "Stopped: another run has taken this resource over, or the engine is gone."
        finally:
            status.close()
        rpc.fail_briefly(brief)
        raise SagaError(brief)  # outside the handler, so that nothing unredacted is chained to it

    def _setting(self, key: str) -> Any:
        return self._config.get(key)


class _Status:
    """The text in the resource's row. Only what lasts long enough to be read is sent."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._text = ""
        self._timer: threading.Timer | None = None
        self._sent = self._closed = False

    def show(self, text: str) -> None:
        with self._lock:
            self._text = text
            if self._timer is None and not self._closed:
                self._timer = threading.Timer(0.5, contextvars.copy_context().run, [self._send])
                self._timer.start()

    def close(self) -> None:
        with self._lock:
            self._closed = True
            if self._timer:
                self._timer.cancel()
            if self._sent:
                pulumi.info("", ephemeral=True)  # or the row keeps the last step

    def _send(self) -> None:
        with self._lock:
            self._timer = None
            if not self._closed:
                self._sent = True
                pulumi.info(one_line(self._text, 120), ephemeral=True)


_backend = functools.cache(backend_of)


@functools.cache
def _import_for_the_journal() -> None:
    """While the engine writes its checkpoint, and not once it is waiting for the create."""
    threading.Thread(
        target=lambda: list(map(importlib.import_module, ("filelock", "pulumi_saga._journal.cipher")))
    ).start()


def _log(level: Level, message: str) -> None:
    getattr(pulumi.log, level)(printable(message))


def _stand_in_urn(properties: Properties) -> str:
    """For an SDK that hides the URN: the journal still needs a name that a rerun of the same create gets too."""
    return "urn:unknown:" + hashlib.sha256(json.dumps(properties, sort_keys=True, default=str).encode()).hexdigest()
