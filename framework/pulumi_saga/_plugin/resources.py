"""The engine's calls about resources, for one configured provider. Each becomes a request to the service."""

import contextlib
import functools
import threading
from collections.abc import Iterator
from typing import Any

import grpc
import pulumi
from google.protobuf.empty_pb2 import Empty
from pulumi.runtime.proto import provider_pb2 as proto

from pulumi_saga._codec.natural import natural
from pulumi_saga._codec.spelling import config_keys_spelled
from pulumi_saga._codec.unknowns import has_pending
from pulumi_saga._codec.values import same
from pulumi_saga._codec.wire import as_json
from pulumi_saga._dynamic import sdk
from pulumi_saga._dynamic.engine import attach_partial_state
from pulumi_saga._dynamic.properties import LEDGER, PROVIDER, Properties, arguments_differ
from pulumi_saga._dynamic.provider import import_ahead, log
from pulumi_saga._dynamic.status import Status
from pulumi_saga._errors import Abandoned, JournalError
from pulumi_saga._journal.journal import Journal
from pulumi_saga._journal.survey import Survey
from pulumi_saga._ledger.stack import Stack
from pulumi_saga._model.definition import Definition
from pulumi_saga._plugin import dialects
from pulumi_saga._plugin.config import Config
from pulumi_saga._plugin.notes import notes_on
from pulumi_saga._plugin.package import CURRENT_ID, Package
from pulumi_saga._plugin.structs import from_struct, to_struct
from pulumi_saga._runner.host import Host, Shared
from pulumi_saga._service.failure import ABANDONED, OperationError, reported
from pulumi_saga._service.requests import Desired, Saved
from pulumi_saga._service.secrecy import secret_dicts_differ
from pulumi_saga._service.service import Service


class Resources:
    def __init__(self, package: Package, config: Config) -> None:
        self._package, self._config = package, config
        self._cancelled = threading.Event()
        self._under_way: dict[Any, str] = {}  # the URN of each call
        self._stack = Stack()
        self._stack.stored = lambda: config.state.ledgers(log)
        self._shared = Shared()
        self._survey = Survey()
        self._checked: set[str] = set()
        self._created: list[str] = []  # the revisions whose entries no program removes from the journal

    def check(self, request: Any, context: Any) -> Any:
        olds, news = from_struct(request.olds), from_struct(request.news)
        self._checked.add(request.urn)
        with self._serving(request, context, "plan", news) as (service, definition):
            inputs = dialects.checked(olds, news, definition)
            has_state = olds or getattr(request, "old_outputs", None)  # a resource may have no inputs
            if not has_state:  # otherwise `diff` does the checking, with the ledger at hand
                service.check(self._desired(request, inputs, definition), preview=False, show_replacement=True)
                import_ahead()
        return proto.CheckResponse(inputs=to_struct(inputs))

    def diff(self, request: Any, context: Any) -> Any:
        olds, old_inputs, news = from_struct(request.olds), from_struct(request.old_inputs), from_struct(request.news)
        with self._serving(request, context, "plan", news) as (service, definition):
            saved = dialects.saved_in(request.id, olds, old_inputs, definition)
            desired = self._desired(request, news, definition)
            # After a check, only a preview has unknowns. Before one, the engine asks what replacing a remote means.
            diff = service.diff(saved, desired, preview=request.urn in self._checked, show=False)

        # A replacement would name the same objects, so the old resource goes first.
        reply = proto.DiffResponse(changes=proto.DiffResponse.DIFF_SOME, deleteBeforeReplace=not desired.create_first)
        if diff.replaces or saved.last is None or dialects.changes_dialect(olds, old_inputs, news):
            reply.replaces.extend(map(desired.spell, diff.replaces))
            return reply
        changed = _changed_inputs(old_inputs, news) if arguments_differ(saved.last.arguments, desired) else []
        if not changed and not diff.changes:
            reply.changes = proto.DiffResponse.DIFF_NONE
        elif changed and secret_dicts_differ(saved.last, desired):
            reply.diffs.extend(changed)  # the engine would also name the keys inside secrets
        elif changed:
            reply.changes = proto.DiffResponse.DIFF_UNKNOWN  # the engine compares them, and honours replaceOnChanges
        return reply

    def create(self, request: Any, context: Any) -> Any:
        inputs = from_struct(request.properties)
        with self._serving(request, context, "create", inputs) as (service, definition):
            desired = self._desired(request, inputs, definition)
            id, outputs = _applied(service, None, desired, inputs, preview=request.preview)
        if not request.preview and not dialects.is_from_python(inputs):
            self._created.append(outputs[dialects.REVISION])
        return proto.CreateResponse(id=id, properties=to_struct(outputs))

    def update(self, request: Any, context: Any) -> Any:
        olds, old_inputs, inputs = from_struct(request.olds), from_struct(request.old_inputs), from_struct(request.news)
        with self._serving(request, context, "update", inputs) as (service, definition):
            saved = dialects.saved_in(request.id, olds, old_inputs, definition)
            if not dialects.is_from_python(old_inputs) and PROVIDER not in old_inputs:  # no program has told us
                saved = saved._replace(was_protected=self._config.state.is_protected(request.id, log))
            desired = self._desired(request, inputs, definition)
            _, outputs = _applied(service, saved, desired, inputs, preview=request.preview)
        return proto.UpdateResponse(properties=to_struct(outputs))

    def read(self, request: Any, context: Any) -> Any:
        state, inputs = from_struct(request.properties), from_struct(request.inputs)
        if LEDGER not in state:
            return self._import(request, context)
        with self._serving(request, context, "refresh", inputs) as (service, definition):
            saved = service.read(dialects.saved_in(request.id, state, inputs, definition))
            if saved is None:
                return proto.ReadResponse()
            outputs = dialects.outputs_of(saved, inputs, definition)
        # Only a refresh can change the engine's id, which a create that was stuck or a replaced step leaves behind.
        declared = outputs.get(CURRENT_ID)
        id = declared if isinstance(declared, str) and declared else saved.id
        return proto.ReadResponse(id=id, properties=to_struct(outputs), inputs=request.inputs)

    def delete(self, request: Any, context: Any) -> Any:
        inputs = from_struct(request.old_inputs)
        with self._serving(request, context, "delete", inputs) as (service, definition):
            self._config.state.learn_of_other_providers(self._stack, log)
            service.delete(dialects.saved_in(request.id, from_struct(request.properties), inputs, definition))
        return Empty()

    def cancel(self) -> None:
        if self._cancelled.is_set():
            return
        self._cancelled.set()
        for urn in list(self._under_way.values()):
            sdk.log_under(lambda: urn)  # noqa: B023
            log("info", "Cancelled, so it stops after its current call, and rolls back what it has not committed.")

    def tidy_journal(self) -> None:
        """The entry of a finished create would stop a later one. The end of a run is no proof that state was saved."""
        created, self._created = self._created, []
        if not created:
            return
        shown = set(self._config.state.shown_of(created, secrets=False))
        with contextlib.suppress(JournalError):  # the next run that looks at the resource removes it
            Journal.configured(self._config.settings).tidy_all(shown)

    def _import(self, request: Any, context: Any) -> Any:
        from pulumi_saga._service.importing import imported

        with self._serving(request, context, "import", {}) as (service, definition):
            desired, saved = imported(service, definition, request.id, self._config.organization)
            inputs = dialects.inputs_of(desired)
            outputs = dialects.outputs_of(saved, inputs, definition)
        return proto.ReadResponse(id=saved.id, properties=to_struct(outputs), inputs=to_struct(inputs))

    def _desired(self, request: Any, inputs: Properties, definition: Definition) -> Desired:
        desired = dialects.desired_in(inputs, definition)
        organization = desired.organization or self._config.organization
        # An interrupted create may have begun on the dynamic host.
        urns = [request.urn, *desired.aliases]
        as_dynamic = [urn.replace(f"{request.type}::", f"{definition.type_token}::", 1) for urn in urns]
        aliases = [*desired.aliases, *as_dynamic]
        return desired._replace(organization=organization, secret_config=self._config.secret_keys, aliases=aliases)

    @contextlib.contextmanager
    def _serving(
        self, request: Any, context: Any, operation: str, inputs: Properties
    ) -> Iterator[tuple[Service, Definition]]:
        engine_log = sdk.log_under(lambda: request.urn)
        status = Status()
        host = Host(
            urn=request.urn,
            settings=self._config.settings,
            log=log,
            status=status.show,
            alive=context.is_active,
            cancelled=self._cancelled.is_set,
            timeout=getattr(request, "timeout", 0) or None,
            stack=self._stack,
            shared=self._shared,
        )

        def save_partial(saved: Saved, error: OperationError) -> bool:
            outputs = to_struct(dialects.outputs_of(saved, inputs, definition))
            return attach_partial_state(context, saved.id, outputs, error._reason_for_state)

        config = self._config
        journal = functools.partial(Journal.configured, config.settings, self._survey)
        service = Service(host, journal, config.backend, save_partial, config.stack_id, config.state.shows)
        self._under_way[context] = request.urn
        try:
            with sdk.without_pulumi_calls(), config_keys_spelled(config.key_for), reported(operation):
                definition = self._package.served(request.type).definition
                yield service, definition
            return
        except OperationError as error:
            pulumi.error(str(error))
            served = self._package.resources.get(request.type)
            in_camel_case = served.definition.arguments if served and not dialects.is_from_python(inputs) else None
            for note in notes_on(error, self._package, config, in_camel_case):
                log("info", note)
            # The engine shows the standard error of the dynamic host, but not that of a plugin.
            brief = str(error) if engine_log.has_failed else error._rendered.result
        except Abandoned:
            brief = ABANDONED
        finally:
            del self._under_way[context]
            status.close()
        context.abort(grpc.StatusCode.UNKNOWN, brief)


def _applied(
    service: Service, saved: Saved | None, desired: Desired, inputs: Properties, *, preview: bool
) -> tuple[str, Properties]:
    """The id and the outputs."""
    if preview:
        return "", dialects.previewed_outputs(service.preview(saved, desired), inputs, desired.definition)
    new = service.apply(saved, desired)
    return new.id, dialects.outputs_of(new, inputs, desired.definition)


def _changed_inputs(olds: Properties, news: Properties) -> list[str]:
    """As the engine sees them, which takes null for absent."""
    changed = []
    for name in sorted(olds.keys() | news.keys()):
        old, new = (natural(as_json(inputs.get(name))) for inputs in (olds, news))
        if not name.startswith("__") and (has_pending(new) or not same(old, new)):
            changed.append(name)
    return changed
