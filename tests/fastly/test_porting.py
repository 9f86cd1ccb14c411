"""Moving a service from pulumi_fastly, as docs/fastly-porting.md has it."""

import pytest

from fastly_blocks import KEY, every_kind, logs
from fastly_programs import (
    HOST,
    active_version,
    backend,
    basic,
    both_ways,
    fails,
    harness,
    serving,
    smoke_test,
    snippet,
    writes,
)

# Stands in for pulumi-fastly's plugin. It calls nothing, and notes each change that the engine asks of it.
UPSTREAM_PLUGIN = """
    import os
    from concurrent.futures import ThreadPoolExecutor

    import grpc
    from google.protobuf.empty_pb2 import Empty
    from pulumi.runtime import proto


    def note(verb, request):
        with open(os.environ["UPSTREAM_CALLS"], "a") as file:
            print(verb, request.urn.rpartition("::")[2], file=file)


    class Provider(proto.ResourceProviderServicer):
        def GetPluginInfo(self, request, context):
            return proto.PluginInfo(version="12.8.1")

        def Configure(self, request, context):
            return proto.ConfigureResponse()

        def Check(self, request, context):
            return proto.CheckResponse(inputs=request.news)

        def Diff(self, request, context):
            changed = [key for key in request.news if request.news[key] != request.old_inputs[key]]
            return proto.DiffResponse(changes="DIFF_SOME" if changed else "DIFF_NONE", replaces=changed)

        def Create(self, request, context):
            note("create", request)
            if "dictionaries" in request.properties:
                request.properties["dictionaries"][0]["dictionaryId"] = os.environ["DICTIONARY_ID"]
            return proto.CreateResponse(id=os.environ["SERVICE_ID"], properties=request.properties)

        def Delete(self, request, context):
            note("delete", request)
            return Empty()


    server = grpc.server(ThreadPoolExecutor(8))
    proto.add_ResourceProviderServicer_to_server(Provider(), server)
    print(server.add_insecure_port("127.0.0.1:0"), flush=True)
    server.start()
    server.wait_for_termination()
"""

PROGRAM = """
    import os

    import pulumi
    import pulumi_fastly
    import pulumi_saga_fastly as fastly

    step = int(os.environ["STEP"])
    token, url = pulumi.Config().require_secret("token"), os.environ["URL"]
    provider = pulumi_fastly.Provider("edge", api_key=token, base_url=url)


    def arguments(sdk):
        return dict(
            name="shop",
            domains=[sdk.ServiceVclDomainArgs(name="shop.example.com")],
            backends=[{"name": "origin", "address": "origin.example.com", "maxConn": 50}],
            dictionaries=[sdk.ServiceVclDictionaryArgsDict(name="redirects")],
            logging_datadogs=[sdk.ServiceVclLoggingDatadogArgs(name="logs", token="planted-log-secret")],
            product_enablement={"brotliCompression": True},
        )


    if step < 2:
        opts = pulumi.ResourceOptions(provider=provider, protect=step == 0, retain_on_delete=step == 1)
        service = pulumi_fastly.ServiceVcl("shop", **arguments(pulumi_fastly), opts=opts)
    if step > 0:
        connection = fastly.Fastly(api_key=token, base_url=url)
        opts = pulumi.ResourceOptions(protect=True)
        ported = fastly.ServiceVcl("shop", **arguments(fastly), adopt=True, fastly=connection, opts=opts)
    if step == 2:
        service = ported

    opts = pulumi.ResourceOptions(provider=provider, protect=True)
    names = service.domains.apply(lambda domains: [domain.name for domain in domains])
    pulumi_fastly.TlsSubscription("tls", certificate_authority="certainly", domains=names, opts=opts)
    dictionary_id = service.dictionaries[0].dictionary_id
    pulumi_fastly.ServiceDictionaryItems("items", service_id=service.id, dictionary_id=dictionary_id, opts=opts)
"""


def test_a_protected_service_with_dependents_and_an_explicit_provider(stack, fastly):
    made = harness(fastly).up(
        name="shop",
        domains=[{"name": HOST}],
        backends=[backend(max_conn=50)],
        dictionaries=[{"name": "redirects"}],
        product_enablement={"brotli_compression": True},
        **logs("logging_datadogs", format="upstream's default"),
    )
    before, calls = fastly.snapshot(), stack.root / "upstream-calls"
    fastly.calls.clear()
    stack.add_plugin("fastly", UPSTREAM_PLUGIN)
    stack.write("__main__.py", PROGRAM)
    stack.configure("token", fastly.api_key, secret=True)
    stack.env |= {"SERVICE_ID": made["id"], "DICTIONARY_ID": made["dictionary_ids"]["redirects"]}
    stack.env |= {"URL": fastly.url, "UPSTREAM_CALLS": str(calls), "STEP": "0"}
    stack.up()
    for step in "12":
        stack.env["STEP"] = step
        run = stack.pulumi("up", "--yes")  # with its preview, which would refuse to replace a protected dependent
        assert KEY not in run.output
    stack.preview("--expect-no-changes")

    assert sorted(calls.read_text().splitlines()) == ["create items", "create shop", "create tls"]
    assert "fastly:index/serviceVcl:ServiceVcl" not in stack.pulumi("stack", "export").output
    (state,) = stack.resources()
    assert (state["id"], state["protect"]) == (made["id"], True)
    assert (writes(fastly), fastly.snapshot()) == ([], before)


@both_ways
def test_adopting_what_does_not_differ_writes_nothing(fastly, shop):
    harness(fastly, name="elsewhere").up(every_kind())
    before, args = fastly.snapshot(), every_kind(adopt=True)
    fastly.calls.clear()
    with fails("Rolled back"):
        shop.up(args | {"smoke_test": smoke_test(fastly, status=204)})
    assert shop.up(args)["cloned_version"] == 1
    assert (writes(fastly), fastly.snapshot()) == ([], before)
    assert shop.up(args | {"default_ttl": 1})["active_version"] == 2


@pytest.mark.parametrize("change", [{"default_ttl": 1}, {"http3": True}, {"backends": [backend(weight=1)]}])
def test_adopting_what_differs_makes_one_version(fastly, shop, change):
    harness(fastly, name="elsewhere").up(basic())
    statuses = fastly.watch(HOST)
    shop.up(basic(adopt=True, **change))
    assert (active_version(fastly), statuses) == (2, [200] * 4)


def test_empty_dynamic_text_and_a_keepalive_time_that_is_left_out_claim_nothing(fastly, shop):
    harness(fastly, name="elsewhere").up(basic(backends=[backend(keepalive_time=9)], dynamicsnippets=[snippet("waf")]))
    args = basic(adopt=True, backends=[backend(weight=1)], dynamicsnippets=[snippet("waf", "")])
    shop.up(args)
    shop.refresh()
    assert not shop.preview(args)
    held = serving(fastly)
    assert (held["snippet"]["waf"]["content"], held["backend"]["origin"]["keepalive_time"]) == ("esi;", 9)
