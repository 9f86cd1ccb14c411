"""Fastly's own Python client can drive the simulator through a service's life."""

import pytest
from fastly import ApiClient, Configuration
from fastly.api.backend_api import BackendApi
from fastly.api.condition_api import ConditionApi
from fastly.api.domain_api import DomainApi
from fastly.api.header_api import HeaderApi
from fastly.api.healthcheck_api import HealthcheckApi
from fastly.api.logging_s3_api import LoggingS3Api
from fastly.api.service_api import ServiceApi
from fastly.api.settings_api import SettingsApi
from fastly.api.snippet_api import SnippetApi
from fastly.api.version_api import VersionApi
from fastly.exceptions import ApiException


def test_a_service_from_create_to_delete(fastly):
    configuration = Configuration(host=fastly.url)
    configuration.api_token = fastly.api_key
    with ApiClient(configuration) as client:
        services, versions = ServiceApi(client), VersionApi(client)
        service = services.create_service(name="shop").id
        DomainApi(client).create_domain(service, 1, name="shop.example.com")
        BackendApi(client).create_backend(service, 1, name="a/b c", address="origin.example.com", use_ssl=True)
        ConditionApi(client).create_condition(service, 1, name="api", statement="req.is_ssl", type="REQUEST")
        HeaderApi(client).create_header_object(service, 1, name="h", action="delete", type="cache", dst="http.Age")
        HealthcheckApi(client).create_healthcheck(service, 1, name="up", host="origin.example.com", path="/")
        # The client's schema refuses the unset values of the last three, so they are given.
        LoggingS3Api(client).create_log_aws_s3(
            service, 1, name="logs", bucket_name="bucket", compression_codec="zstd", file_max_bytes=2**20, acl="private"
        )
        SettingsApi(client).update_service_settings(service, 1, general_default_ttl=60)
        snippet = SnippetApi(client).create_snippet(service, 1, name="s", type="recv", content="esi;", dynamic="1")
        assert SnippetApi(client).get_snippet_dynamic(service, snippet.id).content == "esi;"
        assert versions.validate_service_version(service, 1).status == "ok"
        assert versions.activate_service_version(service, 1).locked

        with pytest.raises(ApiException, match="Version locked"):
            BackendApi(client).delete_backend(service, 1, "a/b c")
        assert versions.clone_service_version(service, 1).number == 2
        assert BackendApi(client).update_backend(service, 2, "a/b c", weight=50).use_ssl
        versions.activate_service_version(service, 2)
        active = fastly.snapshot()["service/shop"]["active"]
        assert active["backend"]["a/b c"]["weight"] == 50
        assert active["settings"]["general.default_ttl"] == 60
        assert services.search_service("shop").id == service

        with pytest.raises(ApiException, match="active version"):
            services.delete_service(service)
        versions.deactivate_service_version(service, 2)
        services.delete_service(service)
    assert fastly.snapshot() == {}
