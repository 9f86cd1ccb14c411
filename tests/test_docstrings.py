"""The API reference matches the code."""

import re

import pulumi_saga
from tools.stack import REPOSITORY


def test_the_reference_has_every_public_name():
    text = (REPOSITORY / "docs/api.md").read_text(encoding="utf-8")
    members = [name for cls in (pulumi_saga.Context, pulumi_saga.Saga) for name in dir(cls) if name[0] != "_"]
    assert [name for name in [*pulumi_saga.__all__, *members] if not re.search(rf"`{name}\b", text)] == []
