"""What makes a value secret, and what follows from that.

A value is a known secret when any of these holds:

1. Its annotation is `Secret[T]`, or lies inside one. `Shape.load` marks it as it is built.
2. The program passed it as a secret Output.
3. It is a secret value of the stack's config, or the key of the journal.
4. A step or a connection passed it to `mark_secret`.

The engine hands everything back in clear, and each command is a new process. So the ledger remembers the values of (2),
the keys of (3), and every known secret that its records hold. Any other lasts only as long as the process.

Known secrets are cut out of all text by `_codec.secrets`. In state, the ledger is secret as a whole, an argument is
secret for (1) and (2), and `protect_output` decides for each output.
"""

from collections.abc import Sequence
from typing import Any

from pulumi_saga._codec.secrets import mark_secret, redact, secret_leaves, secrets_in
from pulumi_saga._codec.shapes import Shape
from pulumi_saga._codec.values import Json, canonical, leaves_of
from pulumi_saga._codec.wire import is_secret, secret
from pulumi_saga._ledger.ledger import Ledger
from pulumi_saga._model.context import Settings
from pulumi_saga._service.requests import Desired, Saved


def learn_from_program(desired: Desired, arguments: dict[str, Any], settings: Settings) -> list[str]:
    """Returns the values of the secret Outputs among these decoded arguments, for the ledger to remember."""
    values = [_value_at(arguments, path) for path in desired.secret_paths]
    texts = marked_texts(values)
    mark_secret([settings(key) for key in desired.secret_config])
    return texts


def marked_texts(values: object) -> list[str]:
    """Marks them, and returns them as the ledger remembers them."""
    return mark_secret(sorted({leaf.decode(errors="backslashreplace") for leaf in secret_leaves(values)}))


def learn_from_ledger(ledger: Ledger, settings: Settings) -> None:
    mark_secret([ledger.secrets, ledger.secret_values])
    mark_secret([settings(key) for key in ledger.secret_config])


def secrets_in_records(ledger: Ledger) -> list[str]:
    """A later plan or drift shows these fields and results, in a process that may not know their secrets."""
    records = [*ledger.ordered(), *(entry.before for entry in ledger.log.values() if entry.before)]
    records += [child for record in records for child in record.children]
    values = [[record.fields, record.other_fields, record.result] for record in records]
    if not holds_known_secret(canonical(values)):
        return []
    return sorted({found for leaf in leaves_of(values) for found in secrets_in(str(leaf))})


def always_secret_outputs(desired: Desired) -> set[str]:
    """Whatever their values. Any output may derive from a secret Output, so one of those makes them all secret."""
    outputs = desired.definition.outputs
    if desired.secret_paths:
        return set(outputs)
    return {name for name, shape in outputs.items() if shape.holds_secrets}


def protect_output(encoded: Json, plain: Json, *, always: bool) -> Json:
    if is_secret(encoded):
        return encoded
    if always or holds_known_secret(canonical(plain)):
        return secret(encoded)
    return encoded


def holds_known_secret(text: str) -> bool:
    return redact(text) != text


def secret_output_names(outputs: dict[str, Json]) -> list[str]:
    return sorted(name for name, value in outputs.items() if is_secret(value))


def outputs_protected_again(saved: Saved, ledger: Ledger) -> dict[str, Json]:
    """Outputs from state, secret where they were. Those of a hand-written provider could be anything."""
    names = saved.outputs.keys() if saved.ledger is None else ledger.secret_outputs
    return {name: secret(value) if name in names else value for name, value in saved.outputs.items()}


def without_secrets(value: Json, shape: Shape) -> Json:
    """For showing a stored value. It hides by annotation too, which covers what is too short to redact."""
    if shape.secret and value is not None:
        return "[secret]"
    if isinstance(value, dict):
        return {redact(name): without_secrets(item, shape.part(name)) for name, item in value.items()}
    if isinstance(value, list):
        return [without_secrets(item, shape.item) for item in value]
    return redact(str(value)) if holds_known_secret(str(value)) else value


def _value_at(value: Any, path: Sequence[str | int]) -> Any:
    try:
        for part in path:
            value = value[part]
    except (LookupError, TypeError):
        return None  # ignore_changes or a transform has changed the inputs since
    return value
