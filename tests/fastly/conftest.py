import httpx
import pytest

from fastly_programs import harness
from pulumi_saga_fastly.testing import FastlySimulator, Quirks

OTHER_WAY = Quirks(
    unique_service_names=False,
    search_ignores_case=True,
    deleted_services_readable=False,
    repeats_refused=True,
    activation_validates=False,
    drafts_claim_domains=True,
    clones_keep_snippet_ids=False,
    clone_lag=2,
    duplicate_status=400,
    retry_after_header=True,
    search_miss_status=400,
    cert_hostname_checked_at_write=False,
    staging_locks=False,
    staging_needs_draft=True,
)


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture(scope="module")
def simulators():
    # Kept from test to test, because a new address means a new client, which takes longer to make than most tests run.
    with FastlySimulator() as usual, FastlySimulator(quirks=OTHER_WAY) as other:
        yield {"usual": usual, "quirky": other}


@pytest.fixture
def fastly(request, simulators):
    """An empty account. Parametrize it indirectly with "quirky" to have every unconfirmed behaviour the other way."""
    simulator = simulators[getattr(request, "param", "usual")]
    simulator.reset()
    return simulator


@pytest.fixture
def shop(fastly):
    return harness(fastly, name="shop")


@pytest.fixture
def http(fastly):
    with httpx.Client(base_url=fastly.url, headers={"Fastly-Key": fastly.api_key}) as client:
        yield client
