"""Fastly's products and their settings, as `pulumi_fastly` has them."""

from pulumi_saga import Arg, Args, arg


class ServiceVclProductEnablementBotManagementArgs(Args):
    """Bot Management."""

    enabled: Arg[bool]
    """Whether it is on."""
    contentguard: Arg[str]
    """`on` or `off`."""


class ServiceVclProductEnablementDdosProtectionArgs(Args):
    """DDoS Protection."""

    enabled: Arg[bool]
    """Whether it is on."""
    mode: Arg[str]
    """`off`, `log`, `block` or `client_challenge`."""


class ServiceVclProductEnablementNgwafArgs(Args):
    """The Next-Gen WAF."""

    enabled: Arg[bool]
    """Whether it is on."""
    workspace_id: Arg[str]
    """The workspace that has its rules."""
    traffic_ramp: Arg[int] = arg(default=100)
    """The percentage of requests that it inspects."""


class ServiceVclProductEnablementArgs(Args):
    """The products to switch on. They belong to no version, so each is live at once."""

    api_discovery: Arg[bool] = arg(default=False)
    """API Discovery."""
    bot_management: Arg[ServiceVclProductEnablementBotManagementArgs | None] = arg(default=None)
    """Bot Management."""
    brotli_compression: Arg[bool] = arg(default=False)
    """Compression with Brotli."""
    ddos_protection: Arg[ServiceVclProductEnablementDdosProtectionArgs | None] = arg(default=None)
    """DDoS Protection."""
    domain_inspector: Arg[bool] = arg(default=False)
    """Metrics for each domain."""
    image_optimizer: Arg[bool] = arg(default=False)
    """Image Optimizer, which needs backends with a `shield`."""
    log_explorer_insights: Arg[bool] = arg(default=False)
    """Log Explorer and Insights."""
    name: Arg[str] = arg(default="products")
    """Ignored."""
    ngwaf: Arg[ServiceVclProductEnablementNgwafArgs | None] = arg(default=None)
    """The Next-Gen WAF."""
    origin_inspector: Arg[bool] = arg(default=False)
    """Metrics for each origin."""
    websockets: Arg[bool] = arg(default=False)
    """WebSockets, passed through to the origin."""


class ServiceVclImageOptimizerDefaultSettingsArgs(Args):
    """What Image Optimizer does when a request does not say. The product must be on."""

    allow_video: Arg[bool] = arg(default=False)
    """Let a GIF be turned into an MP4."""
    jpeg_quality: Arg[int] = arg(default=85)
    """From 1 to 100."""
    jpeg_type: Arg[str] = arg(default="auto")
    """`auto`, `baseline` or `progressive`."""
    name: Arg[str] = arg(default="image_optimizer_default_settings")
    """Ignored."""
    resize_filter: Arg[str] = arg(default="lanczos3")
    """`lanczos3`, `lanczos2`, `bicubic`, `bilinear` or `nearest`."""
    upscale: Arg[bool] = arg(default=False)
    """Let an image be made larger than it is."""
    webp: Arg[bool] = arg(default=False)
    """Send WebP to the clients that take it."""
    webp_quality: Arg[int] = arg(default=85)
    """From 1 to 100."""
