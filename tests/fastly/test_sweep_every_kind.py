"""A fault and a kill at every step of a service that has every kind of block."""

from fastly_blocks import LIMITER, LOGGING, PRODUCTS, every_kind, logs, vcl
from fastly_programs import config
from pulumi_saga.testing import sweep
from pulumi_saga_fastly import ServiceVcl


def swept(fastly, *series):
    return sweep(ServiceVcl, series, fastly.snapshot, config=config(fastly), reset=fastly.reset, pairs=10)


def test_with_every_class_of_step(fastly):
    """All logging endpoints but S3's share one class, so one stands for them."""
    ddos = {"image_optimizer": True, "ddos_protection": PRODUCTS["ddos_protection"]}
    first = every_kind(**{name: [] for name in LOGGING} | logs("logging_https"), product_enablement=ddos)
    second = first | {
        "stage": True,
        "acl_entries": {"office": [{"ip": "192.0.2.9"}, {"ip": "2001:db8::1"}]},
        "dictionary_items": {"redirects": {"/old": "/newer", "/blank": ""}},
        "directors": [],
        "product_enablement": {"image_optimizer": True, "websockets": True},
        "rate_limiters": [LIMITER | {"rps_limit": 50}],
        "vcls": [vcl(main=False), vcl("library")],
    }
    assert swept(fastly, first, second) > 300


def test_with_all_28_kinds_of_logging_too(fastly):
    assert swept(fastly, every_kind()) > 300
