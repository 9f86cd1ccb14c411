"""The state of every composite names `pulumi_saga._host.provider.Provider`, so this path must keep resolving."""

from pulumi_saga._dynamic.provider import Provider

__all__ = ["Provider"]
