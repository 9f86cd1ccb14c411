"""boto3 clients for one identity. boto3 is imported only when a connection opens."""

import functools
import os
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from urllib.parse import urlsplit

from pulumi_saga import RefusedError, mark_secret
from pulumi_saga._causes import MISSING_CONFIG, OTHER_ACCOUNT
from pulumi_saga._errors import with_cause
from pulumi_saga_aws._error_codes import note_if_retryable
from pulumi_saga_aws._models import botocore_lock, loader, service_model
from pulumi_saga_aws._roles import role_request
from pulumi_saga_aws._settings import AwsSettings

# The names in `aws:endpoints` that are neither a service's boto3 name nor its id.
_ALIASES = {"s3api": "s3", "cloudwatchlog": "logs", "cloudwatchevents": "events"}
# In the order of pulumi-aws (aws-sdk-go-v2, config/env_config.go). botocore's own is the reverse.
_PROFILE_VARIABLES = ("AWS_PROFILE", "AWS_DEFAULT_PROFILE")


class AwsClient:
    """What `ctx.client(Aws)` returns."""

    account: str
    """The id of the account that the credentials lead to, as STS reports it."""
    region: str
    """The region from the settings, or else from the profile."""
    partition: str
    """Such as `aws` or `aws-cn`, for building ARNs."""
    default_tags: dict[str, str]
    """The tags that the connection adds to each new object."""

    def __init__(self, settings: AwsSettings[Any]) -> None:
        self._settings = settings
        # The runner reads it. A subclass of `Aws` may have a `max_retries` of its own, of any type.
        self._saga_attempts = settings.max_retries + 1 if isinstance(settings.max_retries, int) else None
        self._clients: dict[tuple[str, str], Any] = {}
        self._endpoints: dict[str, str] = {}
        for endpoints in settings.endpoints:
            for name, url in endpoints.items():
                self._endpoints[_ALIASES.get(name, name)] = url.strip()
        self._session = self._new_session()
        self.default_tags = settings.default_tags.get("tags", {})
        self.region = settings.region.strip() or self._session.region_name
        if not self.region:
            message = "No AWS region is set: run `pulumi config set aws:region`, or set AWS_REGION."
            raise with_cause(MISSING_CONFIG, RefusedError(message))
        if settings.assume_role_with_web_identity:
            request = role_request(settings.assume_role_with_web_identity, web=True)
            self._assume("assume_role_with_web_identity", request)
        for role in (*settings.assume_roles, settings.assume_role):
            if role:
                self._assume("assume_role", role_request(role))
        caller = self.service("sts").get_caller_identity()
        self.account = caller["Account"]
        self.partition = caller["Arn"].split(":")[1]
        self._check_account()

    def service(self, name: str, region: str | None = None) -> Any:
        """A boto3 client that sends each request once: retries are the runner's, which looks before it resends."""
        key = (name, region or "")
        with botocore_lock:
            if key not in self._clients:
                self._clients[key] = self._new_client(name, region)
            return self._clients[key]

    def _check_account(self) -> None:
        settings = self._settings
        if self.account in settings.forbidden_account_ids:
            message = f"The credentials are for account {self.account}, which aws:forbiddenAccountIds lists."
            raise with_cause(OTHER_ACCOUNT, RefusedError(message))
        if settings.allowed_account_ids and self.account not in settings.allowed_account_ids:
            message = f"The credentials are for account {self.account}, which aws:allowedAccountIds lacks."
            raise with_cause(OTHER_ACCOUNT, RefusedError(message))

    def _new_client(self, name: str, region: str | None = None, **credentials: str) -> Any:
        from botocore.config import Config

        config = _client_config(self._settings)
        with botocore_lock:
            make = functools.partial(
                self._session.client,
                name,
                region_name=region or self._default_region(name),
                endpoint_url=self._endpoint(name),
                verify=_verify(self._settings),
                **credentials,
            )
            # The proxy depends on the endpoint's URL, which only a client can tell.
            client = make(config=config)
            proxies = _proxies(self._settings, client.meta.endpoint_url)
            if proxies is None:
                return client
            return make(config=config.merge(Config(proxies=proxies)))

    def _default_region(self, service: str) -> str:
        if service == "sts" and self._settings.sts_region:
            return self._settings.sts_region
        return self.region

    def _endpoint(self, service: str) -> str | None:
        boto3_name = service.replace("-", "")
        service_id = service_model(service).service_id.replace(" ", "").lower()
        return self._endpoints.get(boto3_name) or self._endpoints.get(service_id) or None

    def _new_session(self, credentials: Any = None) -> Any:
        models = loader()  # first, since it says what to do if boto3 is missing
        import boto3
        import botocore.session
        from botocore.credentials import CredentialResolver

        settings = self._settings
        profile_variables = [name for name in _PROFILE_VARIABLES if os.environ.get(name)]
        core = botocore.session.Session(session_vars={"profile": (None, profile_variables, None, None)})
        core.register("after-call", note_if_retryable)
        core.register_component("data_loader", models)
        if settings.shared_config_files:
            core.set_config_variable("config_file", settings.shared_config_files[0])
        if settings.shared_credentials_files:
            core.set_config_variable("credentials_file", settings.shared_credentials_files[0])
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
            sts = self._new_client("sts")
        else:  # the request is not signed, so no other credentials are looked for
            sts = self._new_client("sts", aws_access_key_id="unused", aws_secret_access_key="unused")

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


def _client_config(settings: AwsSettings[Any]) -> Any:
    from botocore.config import Config

    s3 = {}
    if settings.s3_use_path_style:
        s3["addressing_style"] = "path"
    if settings.s3_us_east1_regional_endpoint:
        s3["us_east_1_regional_endpoint"] = settings.s3_us_east1_regional_endpoint
    return Config(
        retries={"mode": "standard", "total_max_attempts": 1},
        connect_timeout=10,
        max_pool_connections=64,
        s3=s3,
        use_fips_endpoint=settings.use_fips_endpoint or None,
        use_dualstack_endpoint=settings.use_dualstack_endpoint or None,
    )


def _verify(settings: AwsSettings[Any]) -> str | bool | None:
    """boto3's `verify`. `None` leaves it to boto3's own settings."""
    if settings.insecure:
        return False
    if settings.custom_ca_bundle:
        return os.path.expanduser(settings.custom_ca_bundle)
    return None


def _proxies(settings: AwsSettings[Any], endpoint_url: str) -> dict[str, str] | None:
    """By scheme. Empty means no proxy, and `None` leaves it to the environment."""
    from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

    if settings.no_proxy and proxy_bypass_environment(urlsplit(endpoint_url).netloc, {"no": settings.no_proxy}):
        return {}
    if settings.http_proxy:
        # As in pulumi-aws, httpProxy also serves for https unless that has its own.
        return {"http": settings.http_proxy, "https": settings.https_proxy or settings.http_proxy}
    if settings.https_proxy:
        return {"https": settings.https_proxy}
    return None
