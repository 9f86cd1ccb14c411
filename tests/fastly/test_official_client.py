"""Fastly's own Python client can drive the simulator through a service's life."""

import importlib
import re

import pytest
from fastly import ApiClient, Configuration
from fastly.api.acl_api import AclApi
from fastly.api.acl_entry_api import AclEntryApi
from fastly.api.backend_api import BackendApi
from fastly.api.cache_settings_api import CacheSettingsApi
from fastly.api.condition_api import ConditionApi
from fastly.api.dictionary_api import DictionaryApi
from fastly.api.dictionary_info_api import DictionaryInfoApi
from fastly.api.dictionary_item_api import DictionaryItemApi
from fastly.api.domain_api import DomainApi
from fastly.api.header_api import HeaderApi
from fastly.api.healthcheck_api import HealthcheckApi
from fastly.api.logging_s3_api import LoggingS3Api
from fastly.api.product_websockets_api import ProductWebsocketsApi
from fastly.api.service_api import ServiceApi
from fastly.api.settings_api import SettingsApi
from fastly.api.snippet_api import SnippetApi
from fastly.api.version_api import VersionApi
from fastly.exceptions import ApiException
from fastly.model.acl_entry import AclEntry
from fastly.model.environment_name import EnvironmentName

from pulumi_saga_fastly.testing._logging import LOGGING


def test_a_service_from_create_to_delete(fastly):
    configuration = Configuration(host=fastly.url)
    configuration.api_token = fastly.api_key
    with ApiClient(configuration) as client:
        services, versions = ServiceApi(client), VersionApi(client)
        service = services.create_service(name="shop").id
        DomainApi(client).create_domain(service, 1, name="shop.example.com")
        origin = "origin.example.com"
        BackendApi(client).create_backend(
            service, 1, name="a/b c", address=origin, use_ssl=True, ssl_cert_hostname=origin
        )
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


def test_data_products_and_staging(fastly):
    configuration = Configuration(host=fastly.url)
    configuration.api_token = fastly.api_key
    with ApiClient(configuration) as client:
        service = ServiceApi(client).create_service(name="shop").id
        assert CacheSettingsApi(client).create_cache_settings(service, 1, name="c", ttl="6", stale_ttl="9").ttl == "6"
        dictionary = DictionaryApi(client).create_dictionary(service, 1, name="flags").id
        DictionaryItemApi(client).upsert_dictionary_item(service, dictionary, "a/b", item_value="on")
        assert DictionaryInfoApi(client).get_dictionary_info(service, 1, dictionary).item_count == 1
        acl = AclApi(client).create_acl(service, 1, name="office").id
        # The client's schema wants a number for `negated`, where the recordings have text.
        AclEntryApi(client).create_acl_entry(
            service, acl, acl_entry=AclEntry(ip="192.0.2.0", subnet=24), _preload_content=False
        )
        # Nor can it read the `_links.self` of a product.
        ProductWebsocketsApi(client).enable_product_websockets(service, _preload_content=False)
        VersionApi(client).activate_service_version_environment(service, 1, EnvironmentName("staging"))
    held = fastly.snapshot()["service/shop"]
    assert (held["active"], held["products"]) == (None, {"websockets": {}})
    assert held["staged"]["dictionary"]["flags"]["items"] == {"a/b": "on"}
    assert held["staged"]["acl"]["office"]["entries"][0]["subnet"] == 24


@pytest.mark.parametrize("kind", LOGGING)
def test_logging_has_every_field_that_the_client_can_send(kind):
    provider = kind.removeprefix("logging/")
    module = importlib.import_module(f"fastly.api.logging_{provider}_api")
    (api,) = (value for name, value in vars(module).items() if re.fullmatch(r"Logging\w+Api", name))
    (create,) = (value for name, value in vars(api(ApiClient())).items() if name.startswith("create_"))
    assert create.settings["endpoint_path"].endswith(kind)
    fields = {name for name, place in create.location_map.items() if place == "form"}
    assert fields
    assert fields - LOGGING[kind].blank().keys() == set()
