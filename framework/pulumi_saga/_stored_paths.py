"""Keeps the module paths that stacks hold in their state.

Pulumi pickles a hand-written provider, and a pickle names each class and function that it uses by its `__module__`. So
those paths must keep resolving, and must stay as they are: other bytes would be a diff after an upgrade.
"""

import importlib
import sys
from collections.abc import Iterable

_MOVED_TO = {
    "pulumi_saga._args": "pulumi_saga._model.args",
    "pulumi_saga._context": "pulumi_saga._model.context",
    "pulumi_saga._host.composite": "pulumi_saga._dynamic.composite",
    "pulumi_saga._host.traced": "pulumi_saga._dynamic.traced",
    "pulumi_saga._redact": "pulumi_saga._codec.secrets",
    "pulumi_saga._saga": "pulumi_saga._model.saga",
    "pulumi_saga._step": "pulumi_saga._model.step",
}


def keep_stored_paths(exported: Iterable[str]) -> None:
    for stored_path, path in _MOVED_TO.items():
        module = sys.modules[stored_path] = sys.modules[path]
        package, _, attribute = stored_path.rpartition(".")
        setattr(importlib.import_module(package), attribute, module)
        for name in exported:
            thing = getattr(module, name, None)
            if getattr(thing, "__module__", None) == path:
                thing.__module__ = stored_path
