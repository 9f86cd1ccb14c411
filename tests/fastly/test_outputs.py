"""What a Python program reads from a service."""

import json

import pytest

from fastly_programs import HOST, service_path, serving

PROGRAM = """
    import pulumi
    import pulumi_saga_fastly as fastly
    from pulumi_saga.plugin import use

    if pulumi.Config().get_bool("plugin"):
        use("saga-fastly", [fastly.ServiceVcl])

    async def later():
        return [{"name": "tls", "forceSsl": True}]

    service = fastly.ServiceVcl(
        "shop",
        fastly.ServiceVclArgs(
            name="shop",
            domains=[fastly.ServiceVclDomainArgs(name=pulumi.Output.from_input("shop.example.com"))],
            backends=[pulumi.Output.from_input({"name": "origin", "address": "o.example.com", "maxConn": 5.0})],
            request_settings=later(),
            acls=[fastly.ServiceVclAclArgsDict(name="office")],
            dictionaries=[{"name": "redirects"}],
            dictionary_items={"redirects": {"keptAsItIs": "1"}},
            dynamicsnippets=[{"name": "live", "type": "recv"}],
            snippets=[{"name": "asset", "type": "recv", "content": pulumi.StringAsset("esi;")}],
            logging_logglies=[{"name": "logs", "token": "planted-log-secret"}],
            product_enablement=fastly.ServiceVclProductEnablementArgs(ngwaf={"enabled": True, "workspaceId": "w"}),
        ),
    )
    pulumi.export("domain", [service.domains[0].name, service.domains[0]["name"], service.domains[0].comment])
    pulumi.export("domains", service.domains)
    origin = service.backends[0]
    pulumi.export("origin", [origin.max_conn.apply(repr), origin["maxConn"], origin.port, origin["use_ssl"]])
    pulumi.export("left out", [service.gzips, service.default_ttl, service.activate, service.imported])
    pulumi.export("nested", [service.product_enablement.ngwaf.traffic_ramp, service.snippets[0].content])
    ids = [service.acls[0].acl_id, service.dictionaries[0].dictionary_id, service.dynamicsnippets[0].snippet_id]
    pulumi.export("ids", ids)
    pulumi.export("token", service.logging_logglies[0].token)
"""


@pytest.mark.parametrize("plugin", [False, True])
def test_every_argument_is_an_output_with_attributes_and_keys(stack, fastly, plugin):
    code = "from pulumi_saga.plugin import serve\nfrom pulumi_saga_fastly import ServiceVcl\n"
    stack.add_plugin("saga-fastly", f"{code}serve('saga-fastly', '0.1.0', [ServiceVcl])")
    stack.write("__main__.py", PROGRAM)
    stack.configure("plugin", plugin)
    stack.env |= {"FASTLY_API_URL": fastly.url, "FASTLY_API_KEY": fastly.api_key}
    stack.up()
    version = f"{service_path(fastly)}/version/1"
    assert stack.outputs() == {
        "domain": [HOST, HOST, ""],
        "domains": [{"name": HOST}],
        "origin": ["5", 5, 80, False],
        "left out": [[], 3600, True, False],
        "nested": [100, "esi;"],
        "ids": [
            fastly.console("GET", f"{version}/{path}")["id"]
            for path in ("acl/office", "dictionary/redirects", "snippet/live")
        ],
        "token": "planted-log-secret",
    }
    shown = json.loads(stack.pulumi("stack", "output", "--json").output)
    assert (shown["token"], shown["domains"]) == ("[secret]", [{"name": HOST}])
    held = serving(fastly)
    assert (held["backend"]["origin"]["max_conn"], held["request_settings"]["tls"]["force_ssl"]) == (5, 1)
    assert held["dictionary"]["redirects"]["items"] == {"keptAsItIs": "1"}
    stack.preview("--expect-no-changes")
