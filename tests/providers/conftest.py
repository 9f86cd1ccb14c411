import os

import pytest


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    """A test that wants a proxy names its own."""
    for name in list(os.environ):
        if name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
