import pytest


@pytest.fixture(autouse=True)
def outside_any_project(monkeypatch, tmp_path):

    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")
