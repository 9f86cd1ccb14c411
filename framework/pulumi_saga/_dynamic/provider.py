"""The dynamic provider of every composite. It has no attributes, so state holds only its name."""

import contextlib
import functools
import gc
import hashlib
import importlib
import json
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pulumi
from pulumi import dynamic

from pulumi_saga._codec.names import class_named
from pulumi_saga._codec.secrets import printable
from pulumi_saga._dynamic import folders
from pulumi_saga._dynamic.composite import PICKLED_PROVIDER, definition_of
from pulumi_saga._dynamic.properties import (
    META,
    PROVIDER,
    Meta,
    Properties,
    arguments_differ,
    arguments_in,
    checked,
    desired_in,
    folders_in,
    properties_of,
    saved_in,
)
from pulumi_saga._dynamic.sdk import Rpc, in_host, without_pulumi_calls
from pulumi_saga._dynamic.status import Status
from pulumi_saga._dynamic.stored_state import StoredState
from pulumi_saga._errors import Abandoned, ProgramError, SagaError
from pulumi_saga._journal.journal import Journal
from pulumi_saga._journal.survey import Survey
from pulumi_saga._ledger.stack import Stack
from pulumi_saga._model.context import Level
from pulumi_saga._runner.host import Host, Shared
from pulumi_saga._service.failure import ABANDONED, OperationError, reported
from pulumi_saga._service.project import backend_of, names_plugins, stack_config_as_stored, stack_id_of
from pulumi_saga._service.renames import stack_of
from pulumi_saga._service.requests import Desired, Saved
from pulumi_saga._service.secrecy import learn_from_stack_file, secret_dicts_differ
from pulumi_saga._service.service import Service

_backend = functools.cache(backend_of)
_stack_id = functools.cache(stack_id_of)


class Provider(dynamic.ResourceProvider):
    def configure(self, req: dynamic.ConfigureRequest) -> None:
        if in_host():
            gc.freeze()  # what is imported stays, so no collection need walk it: least of all the one at exit
        self._config = req.config
        self._directory = Path.cwd()
        self._stack = Stack()
        self._shared = Shared()
        self._survey = Survey()
        self._stored_state: StoredState | None = None
        self._previewed: set[str] = set()
        self._may_be_replaced: set[str] = set()
        self._has_plugins = functools.cache(lambda: names_plugins(self._directory))
        self._learn_config = functools.cache(self._learn_secret_parts_of_config)

    def check(self, _olds: Properties, news: Properties) -> dynamic.CheckResult:
        # Only the program knows of a preview, and `diff` follows in this process. The flag must not reach state.
        meta = Meta.of(news)
        if meta.program_folders:
            meta = meta._replace(folders=folders.follow_program(meta.program_folders))
        news = checked(_olds, news, meta)
        rpc = Rpc()
        if meta.preview:
            self._previewed.add(rpc.urn)
        if meta.may_replace:
            self._may_be_replaced.add(rpc.urn)
        if not _olds:  # otherwise `diff` does the checking, with the ledger at hand
            with self._serving(rpc, news) as service:
                service.check(_desired(news, "plan"), preview=meta.preview)
            if not meta.preview:
                import_ahead()
        return dynamic.CheckResult(news, [])

    def diff(self, _id: str, _olds: Properties, _news: Properties) -> dynamic.DiffResult:
        rpc = Rpc()
        old_inputs = rpc.old_inputs()
        # With no check before it, this follows a refresh, or asks what a replacement of the remote would mean.
        preview = rpc.urn in self._previewed
        with self._serving(rpc, _news, old_inputs, _olds) as service:
            saved, desired = _saved(_id, _olds, old_inputs), _desired(_news, "plan")
            diff = service.diff(saved, desired, preview=preview)
        if PROVIDER not in _olds and not diff.replaces:
            return dynamic.DiffResult(changes=True)  # it comes from a plugin, and a delete will need that property
        if diff.replaces or old_inputs is None or not arguments_differ(arguments_in(old_inputs), desired):
            return dynamic.DiffResult(changes=diff.changes, replaces=diff.replaces)
        # With no verdict, the engine compares the inputs itself. That honours replace_on_changes, but names every key
        # that differs, inside secrets too.
        if rpc.urn not in self._may_be_replaced and secret_dicts_differ(saved.last, desired):
            return dynamic.DiffResult(changes=True)
        return dynamic.DiffResult()

    def create(self, props: Properties) -> dynamic.CreateResult:
        with self._serving(Rpc(), props) as service:
            saved = service.apply(None, _desired(props, "create"))
        return dynamic.CreateResult(saved.id, properties_of(saved))

    def update(self, _id: str, _olds: Properties, _news: Properties) -> dynamic.UpdateResult:
        rpc = Rpc()
        old_inputs = rpc.old_inputs()
        with self._serving(rpc, _news, old_inputs, _olds) as service:
            saved = service.apply(_saved(_id, _olds, old_inputs), _desired(_news, "update"))
        return dynamic.UpdateResult(properties_of(saved))

    def read(self, id_: str, props: Properties) -> dynamic.ReadResult:
        rpc = Rpc()
        old_inputs = rpc.old_inputs()
        with self._serving(rpc, None, old_inputs, props) as service:
            saved = service.read(_saved(id_, props, old_inputs))
        if saved is None:
            return dynamic.ReadResult("", {})
        return dynamic.ReadResult(saved.id, properties_of(saved, folders_in(props)))

    def delete(self, _id: str, _props: Properties) -> None:
        rpc = Rpc()
        old_inputs = rpc.old_inputs()
        with self._serving(rpc, None, old_inputs, _props) as service:
            if self._has_plugins() and old_inputs and META in old_inputs:
                self._state(rpc.urn, old_inputs).learn_of_other_providers(self._stack, log)
            service.delete(_saved(_id, _props, old_inputs))

    @contextlib.contextmanager
    def _serving(
        self,
        rpc: Rpc,
        inputs: Properties | None,
        old_inputs: Properties | None = None,
        old_outputs: Properties | None = None,
    ) -> Iterator[Service]:
        # Steps that only the old state names may be in a folder that the program no longer uses.
        searched = folders_in(inputs or old_inputs or {})
        for properties in old_inputs, old_outputs:
            searched |= {folder: False for folder in folders_in(properties or {}) if folder not in searched}
        folders.follow_state(searched)

        def save_partial(saved: Saved, error: OperationError) -> bool:
            outputs = properties_of(saved, searched)
            outputs[PROVIDER] = PICKLED_PROVIDER  # after a success, the SDK adds it
            return rpc.save_despite_failure(saved.id, outputs, error._reason_for_state)

        if inputs:
            self._stack.stored = lambda: self._state(rpc.urn, inputs).ledgers(log)
        status = Status()
        host = Host(
            urn=rpc.urn or _stand_in_urn(inputs or old_outputs or {}),
            settings=self._setting,
            log=log,
            status=status.show,
            alive=rpc.alive,
            timeout=rpc.timeout,
            stack=self._stack,
            shared=self._shared,
        )
        journal = functools.partial(Journal.configured, self._setting, self._survey)
        backend, stack_id = functools.partial(_backend, self._directory), functools.partial(_stack_id, self._directory)
        try:
            self._learn_config(stack_of(host.urn))
            with without_pulumi_calls():
                yield Service(host, journal, backend, save_partial, stack_id)
            return
        except OperationError as error:
            pulumi.error(str(error))
            brief = error._rendered.result
        except Abandoned:
            brief = ABANDONED
        finally:
            status.close()
        rpc.fail_briefly(brief)
        raise SagaError(brief)  # outside the handler, so that nothing unredacted is chained to it

    def _learn_secret_parts_of_config(self, stack: str) -> None:
        learn_from_stack_file(stack_config_as_stored(self._directory, stack), self._setting)

    def _state(self, urn: str, inputs: Properties) -> StoredState:
        if self._stored_state is None:
            stack, _, project = urn.removeprefix("urn:pulumi:").partition("::")
            name = f"{Meta.of(inputs).organization}/{project.partition('::')[0]}/{stack}"
            self._stored_state = StoredState(self._directory, [name], self._setting)
        return self._stored_state

    def _setting(self, key: str) -> Any:
        return self._config.get(key)


def _desired(inputs: Properties, operation: str) -> Desired:
    with reported(operation):
        meta = Meta.of(inputs)
        return desired_in(inputs, meta, definition_of(class_named(meta.composite)))


def _saved(id: str, outputs: Properties, old_inputs: Properties | None) -> Saved:
    saved = saved_in(id, outputs)
    if not old_inputs or META not in old_inputs:
        return saved  # a hand-written provider's
    meta = Meta.of(old_inputs)
    with contextlib.suppress(ProgramError):  # its class may have been renamed since
        saved = saved._replace(last=desired_in(old_inputs, meta, definition_of(class_named(meta.composite))))
    return saved._replace(was_protected=meta.protect)


@functools.cache
def import_ahead() -> None:
    """Load what a create needs while the engine writes its checkpoint, and not once it is waiting for the create."""

    def load() -> None:
        for module in "filelock", "pulumi_saga._journal.cipher":
            importlib.import_module(module)

    threading.Thread(target=load).start()


def log(level: Level, message: str) -> None:
    getattr(pulumi.log, level)(printable(message))


def _stand_in_urn(properties: Properties) -> str:
    """For an SDK that hides the URN: the journal still needs a name that a rerun of the same create gets too."""
    return "urn:unknown:" + hashlib.sha256(json.dumps(properties, sort_keys=True, default=str).encode()).hexdigest()
