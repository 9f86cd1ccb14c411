"""boto3 clients for one identity. boto3 is imported only when a connection opens."""

import functools
import os
import threading
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from pulumi_saga import ProgramError, RefusedError, mark_secret
from pulumi_saga_aws._roles import role_request

if TYPE_CHECKING:
    from pulumi_saga_aws._connection import Aws

# The names in `aws:endpoints` that are neither a service's boto3 name nor its id.
_ALIASES = {"s3api": "s3", "cloudwatchlog": "logs", "cloudwatchevents": "events"}

_lock = threading.RLock()  # clients can be shared between threads, but making one cannot


class AwsClient:
    """What `ctx.client(Aws)` returns."""

    account: str
    region: str
    partition: str
    default_tags: dict[str, str]

    def __init__(self, settings: "Aws") -> None:
        self._settings = settings
        self._clients: dict[tuple[str, str], Any] = {}
        self._endpoints = {_ALIASES.get(k, k): url.strip() for part in settings.endpoints for k, url in part.items()}
        self._session = self._new_session()
        self.default_tags = settings.default_tags.get("tags", {})
        self.region = settings.region.strip() or self._session.region_name
        if not self.region:
            raise RefusedError("No AWS region is set: run `pulumi config set aws:region`, or set AWS_REGION.")
        if settings.assume_role_with_web_identity:
            self._assume(
                "assume_role_with_web_identity", role_request(settings.assume_role_with_web_identity, web=True)
            )
        for role in filter(None, (*settings.assume_roles, settings.assume_role)):
            self._assume("assume_role", role_request(role))
        caller = self.service("sts").get_caller_identity()
        self.account, self.partition = caller["Account"], caller["Arn"].split(":")[1]
        if self.account in settings.forbidden_account_ids:
            raise RefusedError(f"The credentials are for account {self.account}, which aws:forbiddenAccountIds lists.")
        if settings.allowed_account_ids and self.account not in settings.allowed_account_ids:
            raise RefusedError(f"The credentials are for account {self.account}, which aws:allowedAccountIds lacks.")

    def service(self, name: str, region: str | None = None) -> Any:
        """A boto3 client that sends each request once: retries are the runner's, which looks before it resends."""
        with _lock:
            if (key := (name, region or "")) not in self._clients:
                self._clients[key] = self._client(name, region)
            return self._clients[key]

    def _client(self, name: str, region: str | None = None, **credentials: str) -> Any:
        from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

        from botocore.config import Config

        settings = self._settings
        s3 = {
            "addressing_style": "path" * settings.s3_use_path_style,
            "us_east_1_regional_endpoint": settings.s3_us_east1_regional_endpoint,
        }
        config = Config(
            retries={"mode": "standard", "total_max_attempts": 1},
            connect_timeout=10,
            max_pool_connections=64,
            s3={key: value for key, value in s3.items() if value},
            use_fips_endpoint=settings.use_fips_endpoint or None,
            use_dualstack_endpoint=settings.use_dualstack_endpoint or None,
        )
        with _lock:
            make = functools.partial(
                self._session.client,
                name,
                region_name=region or (name == "sts" and settings.sts_region) or self.region,
                endpoint_url=self._endpoint(name),
                verify=False if settings.insecure else os.path.expanduser(settings.custom_ca_bundle) or None,
                **credentials,
            )
            client = make(config=config)
            if settings.no_proxy and proxy_bypass_environment(
                urlsplit(client.meta.endpoint_url).netloc, {"no": settings.no_proxy}
            ):
                return make(config=config.merge(Config(proxies={})))
            if settings.http_proxy or settings.https_proxy:
                # As in pulumi-aws, httpProxy also serves for https unless that has its own.
                proxies = {"http": settings.http_proxy, "https": settings.https_proxy or settings.http_proxy}
                return make(config=config.merge(Config(proxies={k: url for k, url in proxies.items() if url})))
            return client

    def _endpoint(self, service: str) -> str | None:
        names = (service.replace("-", ""), service_model(service).service_id.replace(" ", "").lower())
        return next((self._endpoints[name] for name in names if self._endpoints.get(name)), None)

    def _new_session(self, credentials: Any = None) -> Any:
        models = loader()
        import boto3
        import botocore.session
        from botocore.credentials import CredentialResolver

        settings, core = self._settings, botocore.session.Session()
        core.register_component("data_loader", models)
        for variable, files in (
            ("config_file", settings.shared_config_files),
            ("credentials_file", settings.shared_credentials_files),
        ):
            if files:
                core.set_config_variable(variable, files[0])
        if settings.profile:
            core.set_config_variable("profile", settings.profile.strip())
        if credentials:
            source = SimpleNamespace(METHOD="assume-role", load=lambda: credentials)
            core.register_component("credential_provider", CredentialResolver([source]))
        elif settings.access_key:
            core.set_credentials(
                settings.access_key.strip(), settings.secret_key.strip(), settings.token.strip() or None
            )
        elif settings.skip_metadata_api_check:
            core.get_component("credential_provider").remove("iam-role")
        return boto3.Session(botocore_session=core)

    def _assume(self, operation: str, request: dict[str, Any]) -> None:
        """Go on as this role, whose credentials are renewed before they expire."""
        from botocore.credentials import DeferredRefreshableCredentials

        if operation == "assume_role":
            sts = self._client("sts")
        else:  # the request is not signed, so no other credentials are looked for
            sts = self._client("sts", aws_access_key_id="unused", aws_secret_access_key="unused")

        def renew() -> dict[str, str]:
            sent = dict(request)
            if file := sent.pop("WebIdentityTokenFile", None):
                sent["WebIdentityToken"] = mark_secret(Path(file).expanduser().read_text(encoding="utf-8-sig").strip())
            granted = getattr(sts, operation)(**sent)["Credentials"]
            return {
                "access_key": granted["AccessKeyId"],
                "secret_key": mark_secret(granted["SecretAccessKey"]),
                "token": mark_secret(granted["SessionToken"]),
                "expiry_time": granted["Expiration"].isoformat(),
            }

        self._session = self._new_session(DeferredRefreshableCredentials(renew, "assume-role"))


@functools.cache
def service_model(service: str) -> Any:
    from botocore.model import ServiceModel

    with _lock:
        return ServiceModel(loader().load_service_model(service, "service-2"), service)


@functools.cache
def loader() -> Any:
    """One for the process, since a service's model takes up to a tenth of a second to read."""
    try:
        import boto3  # noqa: F401
        from botocore.loaders import create_loader
    except ImportError:
        raise ProgramError("boto3 is not installed. Install pulumi-saga[aws].") from None
    return create_loader(os.environ.get("AWS_DATA_PATH"))
