"""A fault and a kill at every step of a service that has every kind of block."""

from fastly_blocks import LIMITER, PRODUCTS, every_kind, logs, vcl
from fastly_programs import config
from pulumi_saga.testing import sweep
from pulumi_saga_fastly import ServiceVcl


def test_the_sweep_passes(fastly):
    second = every_kind(
        stage=True,
        acl_entries={"office": [{"ip": "192.0.2.9"}, {"ip": "2001:db8::1"}]},
        dictionary_items={"redirects": {"/old": "/newer", "/blank": ""}},
        directors=[],
        image_optimizer_default_settings={"webp_quality": 50},
        product_enablement=PRODUCTS | {"bot_management": None, "ddos_protection": {"enabled": True, "mode": "log"}},
        rate_limiters=[LIMITER | {"rps_limit": 50}],
        vcls=[vcl(main=False), vcl("library")],
        **logs("logging_https", period=60),
    )
    cases = sweep(
        ServiceVcl, [every_kind(), second], fastly.snapshot, config=config(fastly), reset=fastly.reset, pairs=10
    )
    assert cases > 400
