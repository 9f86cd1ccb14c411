"""A Fastly account on loopback, for tests and demos."""

from pulumi_saga_fastly.testing._quirks import Quirks
from pulumi_saga_fastly.testing._server import Call
from pulumi_saga_fastly.testing._simulator import FastlySimulator

__all__ = ["Call", "FastlySimulator", "Quirks"]
