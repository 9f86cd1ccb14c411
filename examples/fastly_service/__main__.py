import pulumi

import pulumi_saga_fastly as fastly

config = pulumi.Config()
origin = config.get("origin", "example.com")
domains = [fastly.ServiceVclDomainArgs(name=config.require("domain"))]
classic = config.get_bool("classicDomains", False)  # only accounts from before September 2025 have them
smoke_url = config.get("smokeUrl")
dictionary = config.get("dictionary")

service = fastly.ServiceVcl(
    "shop",
    domains=domains if classic else [],
    versionless_domains=[] if classic else domains,
    backends=[
        fastly.ServiceVclBackendArgs(
            name="origin",
            address=origin,
            port=443,
            use_ssl=True,
            ssl_cert_hostname=origin,
            ssl_sni_hostname=origin,
            override_host=origin,
        )
    ],
    snippets=[
        fastly.ServiceVclSnippetArgs(name="requests", type="recv", content=config.get("vcl", "unset req.http.Cookie;"))
    ],
    dictionaries=[fastly.ServiceVclDictionaryArgs(name=dictionary)] if dictionary else [],
    smoke_test=fastly.ServiceVclSmokeTestArgs(
        url=smoke_url, delay=config.get_float("smokeDelay", 30), attempts=config.get_int("smokeAttempts", 5)
    )
    if smoke_url
    else None,
    force_destroy=True,
    opts=pulumi.ResourceOptions(protect=config.get_bool("protect", False)),
)

pulumi.export("service", service.id)
pulumi.export("version", service.active_version)
