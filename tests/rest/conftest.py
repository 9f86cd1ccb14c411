import pytest

from rest_composites import One
from rest_server import Api


@pytest.fixture
def api():
    with Api() as api:
        yield api


@pytest.fixture
def elsewhere():
    """Another origin on loopback."""
    with Api() as api:
        yield api


@pytest.fixture
def one(api):
    return One(api.url)
