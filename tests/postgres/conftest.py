import importlib
import os

import pytest
from psycopg.sql import SQL, Identifier

from postgres_example import EXAMPLE, held, run
from postgres_server import running_postgres
from pulumi_saga.testing import Harness


@pytest.fixture(scope="module")
def server():
    with running_postgres() as running:
        yield running


@pytest.fixture(autouse=True)
def variables(server, monkeypatch):
    for name in os.environ:
        if name.startswith("PG"):
            monkeypatch.delenv(name)
    for name, value in server[0].items():
        monkeypatch.setenv(name, value)
    monkeypatch.syspath_prepend(EXAMPLE)
    yield server[0]
    for kind, names in held().items():
        for name in names:
            run(SQL("DROP {} {}").format(SQL(kind), Identifier(name)))


@pytest.fixture
def example():
    return importlib.import_module("test_app_database")


@pytest.fixture
def app(example):
    return Harness(example.AppDatabase)
