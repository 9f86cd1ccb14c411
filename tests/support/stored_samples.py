"""Opens the samples in tests/formats."""

import json
import shutil

from pulumi_saga._journal.folder import Folder
from pulumi_saga._journal.journal import Journal
from pulumi_saga.testing import Harness
from pulumi_saga.testing._harness import EngineState
from tools.stack import REPOSITORY
from world import world

SAMPLES = REPOSITORY / "tests" / "formats"


def opened(composite, name, journal_folder):
    """A harness with the sample's state and journal entry. The world gets the sample's objects."""
    sample = json.loads((SAMPLES / f"{name}.json").read_text())
    world.reset()
    world.objects = sample["remote"]
    resource = Harness(composite)
    resource._state = EngineState(sample["id"], sample["outputs"])
    resource._journal = Journal(Folder(journal_folder), "sample key")
    if "entry" in sample:
        shutil.copy(SAMPLES / f"{name}.entry", journal_folder / f"{sample['entry']}.entry")
    return resource
