import httpx
import pytest

from pulumi_saga_fastly.testing import FastlySimulator


@pytest.fixture
def fastly():
    with FastlySimulator() as simulator:
        yield simulator


@pytest.fixture
def http(fastly):
    with httpx.Client(base_url=fastly.url, headers={"Fastly-Key": fastly.api_key}, trust_env=False) as client:
        yield client
