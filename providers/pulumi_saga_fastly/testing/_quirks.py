"""The switches for what is not known about the real API."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Quirks:
    """Behaviour of the real API that no recording or document settles. Test with each setting both ways."""

    unique_service_names: bool = True
    """A second service of the same name is refused."""
    search_ignores_case: bool = False
    """A search by name also finds a service whose name differs in case."""
    deleted_services_readable: bool = True
    """A deleted service can be read, with `deleted_at` set. Otherwise it is a 404."""
    repeats_refused: bool = False
    """Activating the active version, or deactivating another, is a 400."""
    activation_validates: bool = True
    """An invalid version cannot be activated."""
    drafts_claim_domains: bool = False
    """A classic domain is taken once any version of another service has it, not only the active one."""
    clones_keep_snippet_ids: bool = True
    """A dynamic snippet keeps its id in a clone, so the two versions share its content."""
    clone_lag: int = 0
    """How many calls on a fresh clone get a 404."""
    duplicate_status: int = 409
    """The status of a create whose name is taken."""
    retry_after_header: bool = False
    """A 429 carries `Retry-After` as well as `Fastly-RateLimit-Reset`."""
    search_miss_status: int = 404
    """The status of a search that finds no service. Fastly's Go client speaks of 400."""
    cert_hostname_checked_at_write: bool = True
    """A backend that checks certificates without `ssl_cert_hostname` is refused. Otherwise it fails validation."""
    referenced_deletes_refused: bool = False
    """An object that another names, such as a condition, cannot be deleted. Otherwise the version turns invalid."""
    staging_locks: bool = True
    """Staging a version locks it."""
    staging_needs_draft: bool = False
    """A locked version cannot be staged."""
