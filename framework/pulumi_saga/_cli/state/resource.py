"""A composite in a stack's exported state."""

import contextlib
import json
from collections import Counter
from pathlib import Path
from typing import Any

from pulumi_saga._cli.exported import in_clear, secrets_in
from pulumi_saga._cli.providers import Providers
from pulumi_saga._cli.state import choice
from pulumi_saga._codec.names import class_named
from pulumi_saga._codec.secrets import learn_secret
from pulumi_saga._codec.wire import is_secret
from pulumi_saga._dynamic import folders
from pulumi_saga._dynamic.composite import definition_of
from pulumi_saga._dynamic.properties import LEDGER, META, Meta, desired_in, folders_in, saved_in
from pulumi_saga._errors import ProgramError, SagaError
from pulumi_saga._ledger.formats import ledger_text, load_ledger
from pulumi_saga._ledger.labels import every_record
from pulumi_saga._ledger.ledger import Ledger
from pulumi_saga._ledger.record import Record
from pulumi_saga._ledger.steps import upgraded
from pulumi_saga._service.project import stack_config_as_stored
from pulumi_saga._service.renames import stack_of
from pulumi_saga._service.secrecy import learn_from_ledger, learn_from_stack_file, learn_from_state
from pulumi_saga._service.ways_out import name_in


class Resource:
    def __init__(self, stored: dict[str, Any], providers: Providers) -> None:
        self._stored = stored
        self._providers = providers
        self.settings = providers.settings_of(stored)
        self._inputs = in_clear(stored.get("inputs", {}))
        self._outputs = in_clear(stored["outputs"])
        self.urn: str = stored["urn"]
        self.name = name_in(self.urn)
        self.type: str = stored["type"].rpartition(":")[2]
        self.is_replaced = bool(stored.get("delete"))
        """Its replacement exists, under the same URN, and Pulumi has yet to delete it."""
        self.label = self.name
        """What commands call it. `composites_in` makes it unique."""

    @property
    def is_protected(self) -> bool:
        return bool(self._stored.get("protect"))

    def stored_ledger(self) -> Ledger:
        return load_ledger(self._outputs[LEDGER])

    def store(self, ledger: Ledger) -> None:
        """Only the text inside the secret changes, so it stays a secret."""
        self._stored["outputs"][LEDGER]["plaintext"] = json.dumps(ledger_text(ledger, ledger.revision))

    def prepare(self, ledger: Ledger) -> None:
        """Find its classes and learn its secrets, as the provider does. Nothing of it may be shown before."""
        folders.follow_state(folders_in(self._outputs) | folders_in(self._inputs))
        self._providers.make_importable(self.urn, ledger)
        learn_from_stack_file(stack_config_as_stored(Path.cwd(), stack_of(self.urn)), self._providers.config)
        learn_from_ledger(ledger, self.settings)
        saved = saved_in(self._stored.get("id", ""), self._outputs)
        if META in self._inputs:
            meta = Meta.of(self._inputs)
            with contextlib.suppress(ProgramError):
                saved = saved._replace(last=desired_in(self._inputs, meta, definition_of(class_named(meta.composite))))
        if saved.last is None:  # with no class to ask, go by Pulumi's marks
            inputs = self._stored.get("inputs", {})
            learn_secret(secrets_in([value for name, value in inputs.items() if not name.startswith("__")]))
        learn_from_state(saved, ledger, self.settings)
        for record in every_record(ledger).values():
            usable(record)


def composites_in(resources: list[dict[str, Any]], providers: Providers) -> list[Resource]:
    composites = [Resource(each, providers) for each in resources if is_secret((each.get("outputs") or {}).get(LEDGER))]
    names, urns = Counter(each.name for each in composites), Counter(each.urn for each in composites)
    for each in composites:
        if urns[each.urn] > 1:
            each.label = f"{each.name}@{each.stored_ledger().revision[-8:]}"
        elif names[each.name] > 1:
            each.label = each.urn
    return composites


def chosen_resource(composites: list[Resource], name: str) -> Resource:
    """By its name, its URN or its label."""
    found = [each for each in composites if name in (each.name, each.urn, each.label)]
    if len(found) == 1:
        return found[0]
    if found:
        raise choice.unclear(name, "resources", [each.label for each in found])
    known = [each.urn if name.startswith("urn:") else each.label for each in composites]
    error = choice.unknown(name, "The stack has no composite", known)
    raise SagaError(f"{error} If its first create was interrupted, `pulumi-saga recover` shows it.")


def usable(record: Record) -> Record | None:
    """In today's class, and without its children. `None` if that class is missing, or the record no longer fits it."""
    try:
        return upgraded(record._replace(children=()))
    except ProgramError:
        return None
