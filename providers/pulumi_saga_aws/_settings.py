"""pulumi-aws's settings, read from the same config keys."""

import dataclasses
from typing import Any, TypeVar

from pulumi_saga import Arg, Connection, ListArg, ProgramError, Secret, arg
from pulumi_saga_aws._roles import role_request

C = TypeVar("C")

_CREDENTIALS = ("profile", "access_key", "secret_key", "token", "assume_role_with_web_identity")
_ROLES = ("assume_roles", "assume_role")


class AwsSettings(Connection[C]):
    """The fields of `Aws`, from which its client is built."""

    identity = ("region",)

    region: Arg[str] = arg(config="aws:region", env=("AWS_REGION", "AWS_DEFAULT_REGION"), default="")
    """Where regional objects are made. If it is set nowhere else, the profile's region is used."""
    profile: Arg[str] = arg(config="aws:profile", default="")
    """A profile in the shared config or credentials file. Keys take precedence over it."""
    access_key: Arg[Secret[str]] = arg(config="aws:accessKey", default="")
    """The id of an access key. Give `secret_key` with it."""
    secret_key: Arg[Secret[str]] = arg(config="aws:secretKey", default="")
    """The secret that belongs to `access_key`."""
    token: Arg[Secret[str]] = arg(config="aws:token", default="")
    """The session token, if the keys are temporary."""
    assume_roles: ListArg[dict[str, Any]] = arg(config="aws:assumeRoles", default=[])
    """Roles that are assumed in order, and renewed before they expire. Each has a `role_arn`."""
    assume_role: Arg[dict[str, Any]] = arg(config="aws:assumeRole", default={})
    """As in pulumi-aws 6."""
    assume_role_with_web_identity: Arg[Secret[dict[str, Any]]] = arg(config="aws:assumeRoleWithWebIdentity", default={})
    """A role and an OIDC token with which to sign in, instead of keys or a profile."""
    allowed_account_ids: ListArg[str] = arg(config="aws:allowedAccountIds", default=[])
    """If any are listed, credentials for another account are refused before any change."""
    forbidden_account_ids: ListArg[str] = arg(config="aws:forbiddenAccountIds", default=[])
    """Credentials for one of these accounts are refused before any change."""
    shared_config_files: ListArg[str] = arg(config="aws:sharedConfigFiles", default=[])
    """The file to read instead of `~/.aws/config`. More than one is refused."""
    shared_credentials_files: ListArg[str] = arg(config="aws:sharedCredentialsFiles", default=[])
    """The file to read instead of `~/.aws/credentials`. More than one is refused."""
    skip_metadata_api_check: Arg[bool] = arg(config="aws:skipMetadataApiCheck", default=False)
    """Do not ask the EC2 instance metadata service for credentials."""
    sts_region: Arg[str] = arg(config="aws:stsRegion", default="")
    """The region for calls to STS, if it differs from `region`."""
    endpoints: ListArg[dict[str, str]] = arg(config="aws:endpoints", default=[])
    """URLs to use instead of AWS's own, by the name of the service."""
    default_tags: Arg[dict[str, dict[str, str]]] = arg(config="aws:defaultTags", default={})
    """Its entry `tags` is added to objects when they are made. A later change does not reach existing objects."""
    custom_ca_bundle: Arg[str] = arg(config="aws:customCaBundle", default="")
    """The path of a file with the certificate authorities to trust."""
    insecure: Arg[bool] = arg(config="aws:insecure", default=False)
    """Skip the check of the server's TLS certificate."""
    http_proxy: Arg[str] = arg(config="aws:httpProxy", default="")
    """The URL of the proxy for HTTP requests, and for HTTPS too unless `https_proxy` is set."""
    https_proxy: Arg[str] = arg(config="aws:httpsProxy", default="")
    """The URL of the proxy for HTTPS requests. By default, `http_proxy`."""
    no_proxy: Arg[str] = arg(config="aws:noProxy", default="")
    """Host names, separated by commas, that are reached without a proxy. Address ranges are not supported."""
    s3_use_path_style: Arg[bool] = arg(config="aws:s3UsePathStyle", default=False)
    """Put the bucket's name in the URL's path instead of its host name."""
    s3_us_east1_regional_endpoint: Arg[str] = arg(config="aws:s3UsEast1RegionalEndpoint", default="")
    """`regional` or `legacy`: whether S3 in us-east-1 is reached at its regional or its global address."""
    use_fips_endpoint: Arg[bool] = arg(config="aws:useFipsEndpoint", default=False)
    """Use the addresses whose cryptography is validated under FIPS 140."""
    use_dualstack_endpoint: Arg[bool] = arg(config="aws:useDualstackEndpoint", default=False)
    """Use the addresses that serve both IPv4 and IPv6."""
    max_retries: Arg[int | None] = arg(config="aws:maxRetries", default=None)
    """How often a throttled call is sent again. By default, until the step's `retry` runs out of time."""
    ec2_metadata_service_endpoint: Arg[str] = arg(config="aws:ec2MetadataServiceEndpoint", default="")
    """Read only to be refused, like the next."""
    ec2_metadata_service_endpoint_mode: Arg[str] = arg(config="aws:ec2MetadataServiceEndpointMode", default="")
    """Refused if it is set. Set `AWS_EC2_METADATA_SERVICE_ENDPOINT_MODE` instead."""

    def __post_init__(self) -> None:
        # This runs in the program and in preview too, where a value may be an Output, unknown or left out.
        values = vars(self)
        defaults = {field.name: field.default for field in dataclasses.fields(self)}
        passed = {
            name for name, default in defaults.items() if values[name] is not default and values[name] is not None
        }
        for name in _closed_to_config(passed):
            if name not in passed:
                values[name] = _empty_value(name)
        known = {name: value for name, value in values.items() if isinstance(value, str | int | list | dict)}
        _refuse_mistakes(known)


def _closed_to_config(passed: set[str]) -> tuple[str, ...]:
    """The fields that the config must not fill, since that would mix its identity with the one that was passed."""
    if passed.intersection(_CREDENTIALS):
        return _CREDENTIALS + _ROLES
    if passed.intersection(_ROLES):
        return _ROLES  # the role is assumed with the config's credentials
    return ()


def _empty_value(name: str) -> object:
    if name == "assume_roles":
        return []
    if name in ("assume_role", "assume_role_with_web_identity"):
        return {}
    return ""


def _refuse_mistakes(known: dict[str, Any]) -> None:
    for name in ("ec2_metadata_service_endpoint", "ec2_metadata_service_endpoint_mode"):
        if known.get(name):
            raise ProgramError(
                f"{name} is not supported, and ignoring it could pick another identity than pulumi-aws has. "
                f"Remove it and set the variable AWS_{name.upper()}, which both obey."
            )
    for name in ("shared_config_files", "shared_credentials_files"):
        files = known.get(name)
        if isinstance(files, list) and len(files) > 1:
            raise ProgramError(f"{name} lists {len(files)} files, and boto3 reads only one. Merge them.")
    retries = known.get("max_retries")
    if isinstance(retries, int) and retries < 0:
        raise ProgramError(f"max_retries (aws:maxRetries) cannot be {retries}. Give 0 or more, or leave it out.")
    both_known = "access_key" in known and "secret_key" in known
    if both_known and bool(known["access_key"]) != bool(known["secret_key"]):
        raise ProgramError("access_key and secret_key go together. Set both or neither.")
    if known.get("assume_role") and known.get("assume_roles"):
        raise ProgramError("assume_role and assume_roles are both set. Keep assume_roles.")
    for role in (*known.get("assume_roles", ()), known.get("assume_role")):
        if isinstance(role, dict) and role:
            role_request(role)
    web_role = known.get("assume_role_with_web_identity")
    if isinstance(web_role, dict) and web_role:
        role_request(web_role, web=True)
