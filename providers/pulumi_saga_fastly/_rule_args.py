"""The blocks that shape requests, responses and caching, as `pulumi_fastly` has them."""

from pulumi_saga import Arg, Args, ListArg, arg


class ServiceVclAclArgs(Args):
    """A list of addresses for VCL to match. Its entries belong to no version."""

    name: Arg[str]
    """A new name makes a new, empty list."""
    acl_id: Arg[str] = arg(default="")
    """Set in the output, and ignored as an argument."""
    force_destroy: Arg[bool] = arg(default=False)
    """Let it be removed though it has entries."""


class ServiceVclAclEntryArgs(Args):
    """An address or a network in an ACL."""

    ip: Arg[str]
    """An IPv4 or IPv6 address."""
    subnet: Arg[int | None] = arg(default=None)
    """The length of the network's prefix, in bits."""
    negated: Arg[bool] = arg(default=False)
    """Make it an exception to a wider entry."""
    comment: Arg[str] = arg(default="")
    """A note on the entry."""


class ServiceVclCacheSettingArgs(Args):
    """How long a response is cached."""

    name: Arg[str]
    """Its name in the service."""
    action: Arg[str] = arg(default="")
    """`cache`, `pass` or `restart`."""
    cache_condition: Arg[str] = arg(default="")
    """The name of a `CACHE` condition."""
    stale_ttl: Arg[int | None] = arg(default=None)
    """For how many seconds a stale object may be served."""
    ttl: Arg[int | None] = arg(default=None)
    """For how many seconds the object is fresh."""


class ServiceVclDictionaryArgs(Args):
    """A table for VCL to look keys up in. Its items belong to no version."""

    name: Arg[str]
    """A new name makes a new, empty dictionary."""
    dictionary_id: Arg[str] = arg(default="")
    """Set in the output, and ignored as an argument."""
    force_destroy: Arg[bool] = arg(default=False)
    """Let it be removed though it has items, or may have."""
    write_only: Arg[bool] = arg(default=False)
    """Hide its items from the API. A change makes a new, empty dictionary."""


class ServiceVclDirectorArgs(Args):
    """A group of backends that share the load."""

    name: Arg[str]
    """Its name in the service."""
    backends: ListArg[str]
    """The names of its members."""
    comment: Arg[str] = arg(default="")
    """A note on the director."""
    quorum: Arg[int] = arg(default=75)
    """The percentage of its capacity that must be up."""
    retries: Arg[int] = arg(default=5)
    """How many backends are tried."""
    shield: Arg[str] = arg(default="")
    """The site that shields its backends."""
    type: Arg[int] = arg(default=1)
    """1 chooses at random, 3 by the cache key, and 4 by the client."""


class ServiceVclGzipArgs(Args):
    """Which responses are compressed. Fastly fills in a list that is left out."""

    name: Arg[str]
    """Its name in the service."""
    cache_condition: Arg[str] = arg(default="")
    """The name of a `CACHE` condition."""
    content_types: ListArg[str] = arg(default=[])
    """Such as `text/html`."""
    extensions: ListArg[str] = arg(default=[])
    """Such as `css`."""


class ServiceVclRateLimiterResponseArgs(Args):
    """What a client that is over the limit is sent."""

    content: Arg[str]
    """The body."""
    content_type: Arg[str]
    """The body's media type."""
    status: Arg[int]
    """Such as 429."""


class ServiceVclRateLimiterArgs(Args):
    """A limit on the requests of each client."""

    name: Arg[str]
    """Its name in the service."""
    action: Arg[str]
    """`log_only`, `response` or `response_object`."""
    client_key: Arg[str]
    """The VCL variables that tell clients apart, with commas between them."""
    http_methods: Arg[str]
    """The methods that count, with commas between them."""
    penalty_box_duration: Arg[int]
    """For how many minutes a client stays limited."""
    rps_limit: Arg[int]
    """The requests a second that are allowed."""
    window_size: Arg[int]
    """Over how many seconds the rate is measured: 1, 10 or 60."""
    feature_revision: Arg[int] = arg(default=1)
    """The revision of Fastly's rate limiting."""
    logger_type: Arg[str] = arg(default="")
    """The kind of logging endpoint, for the action `log_only`."""
    ratelimiter_id: Arg[str] = arg(default="")
    """Set in the output, and ignored as an argument."""
    response: Arg[ServiceVclRateLimiterResponseArgs | None] = arg(default=None)
    """Needed for the action `response`."""
    response_object_name: Arg[str] = arg(default="")
    """Needed for the action `response_object`."""
    uri_dictionary_name: Arg[str] = arg(default="")
    """A dictionary whose keys are the only paths that count."""


class ServiceVclRequestSettingArgs(Args):
    """How a request is handled."""

    name: Arg[str]
    """Its name in the service."""
    action: Arg[str] = arg(default="")
    """`lookup` or `pass`, which ends the handling there."""
    bypass_busy_wait: Arg[bool] = arg(default=False)
    """Do not wait for an equal request that is on its way to the origin."""
    default_host: Arg[str] = arg(default="")
    """Replaces the `Host` header."""
    force_miss: Arg[bool] = arg(default=False)
    """Ignore what is cached."""
    force_ssl: Arg[bool] = arg(default=False)
    """Redirect HTTP to HTTPS."""
    hash_keys: Arg[str] = arg(default="")
    """The variables of the cache key, with commas between them."""
    max_stale_age: Arg[int | None] = arg(default=None)
    """How many seconds old a stale object may be."""
    request_condition: Arg[str] = arg(default="")
    """The name of a `REQUEST` condition."""
    timer_support: Arg[bool] = arg(default=False)
    """Add the `X-Timer` header."""
    xff: Arg[str] = arg(default="")
    """What is done to `X-Forwarded-For`: `clear`, `leave`, `append`, `append_all` or `overwrite`."""


class ServiceVclResponseObjectArgs(Args):
    """A response that Fastly gives without asking an origin."""

    name: Arg[str]
    """Its name in the service."""
    cache_condition: Arg[str] = arg(default="")
    """The name of a `CACHE` condition."""
    content: Arg[str] = arg(default="")
    """The body."""
    content_type: Arg[str] = arg(default="")
    """The body's media type."""
    request_condition: Arg[str] = arg(default="")
    """The name of a `REQUEST` condition."""
    response: Arg[str] = arg(default="OK")
    """The words after the status."""
    status: Arg[int] = arg(default=200)
    """The HTTP status."""


class ServiceVclVclArgs(Args):
    """A file of custom VCL."""

    name: Arg[str]
    """The name by which other files include it."""
    content: Arg[str]
    """Its text."""
    main: Arg[bool] = arg(default=False)
    """Exactly one file is the main one."""
